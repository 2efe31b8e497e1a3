#include "app/kit/kit.h"

#include <algorithm>
#include <filesystem>

#include "app/kit/benchmark.h"
#include "core/device/runner.h"
#include "core/exec/input_files.h"
#include "core/run/make_bundle.h"
#include "passes/compile.h"

namespace stepwell {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_kit_bytes = 30'000'000;
constexpr size_t sampled_output_bytes = size_t{256} << 10;

std::vector<fs::path> source_files(const fs::path& folder) {
  std::vector<fs::path> files;
  if (!fs::is_directory(folder)) return files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (std::ranges::count(std::array{".pipe", ".c", ".mlir"}, entry.path().extension()) > 0)
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

Trace compile_for_oldest_gpu(const SourceFile& source, const std::map<std::string, std::string>& values) {
  Trace trace;
  for (const Architecture& architecture : architectures()) {
    trace = compile(source, {.values = values, .architecture = &architecture});
    if (!trace.failure) return trace;
  }
  throw Error(*trace.failure);
}

/// Such a program races, so it has no right outputs.
bool makes_false_claim(const Trace& trace) {
  return std::ranges::any_of(trace.snapshots, [](const Snapshot& snapshot) {
    return snapshot.name == "find-parallel-loops" &&
           std::ranges::count(snapshot.remarks, Severity::Warning, &Remark::severity) > 0;
  });
}

template <class Action>
auto in_the_name_of(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (Error& error) {
    error.diagnostic.message = fmt::format("{}: {}", name, error.diagnostic.message);
    throw;
  }
}

}  // namespace

KitProgram prepare_for_kit(const KitRequest& request, const std::string& source_folder) {
  return in_the_name_of(request.file, [&] {
    const InputRequest files{.values = request.values, .source_path = source_folder + "/" + request.file};
    // The PTX names its source, and should not name this machine's folders.
    const SourceFile source = SourceFile::from_text(request.file, read_file(files.source_path));
    std::map<std::string, std::string> values = request.values;
    values.merge(implied_values(compile_for_oldest_gpu(source, values).result().program, files));
    Trace trace = compile_for_oldest_gpu(source, values);
    Inputs inputs = load_inputs(trace.result().program, files);
    return KitProgram{request.name, std::move(trace), std::move(inputs)};
  });
}

std::vector<KitProgram> kit_programs(const std::string& source_folder) {
  std::vector<KitProgram> programs;
  for (const char* folder : {"samples", "tests/programs"}) {
    for (const fs::path& file : source_files(fs::path(source_folder) / folder)) {
      const std::string name = fmt::format("{}-{}", file.parent_path().filename().string(), file.stem().string());
      KitProgram program = prepare_for_kit({name, fs::relative(file, source_folder)}, source_folder);
      if (!program.trace.result().program.kernels.empty() && !makes_false_claim(program.trace))
        programs.push_back(std::move(program));
    }
  }
  return programs;
}

size_t write_kit(const std::vector<KitProgram>& programs, const std::vector<KitRequest>& benchmarks,
                 const std::string& source_folder, const std::string& kit_folder) {
  fs::create_directories(kit_folder + "/bundles");
  size_t total = 0;
  const auto add = [&](const std::string& name, const std::string& bytes) {
    write_file(kit_folder + "/" + name, bytes);
    total += bytes.size();
  };
  const auto add_executable = [&](const std::string& name, const std::string& from) {
    add(name, read_file(from));
    fs::permissions(kit_folder + "/" + name, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                    fs::perm_options::add);
  };
  add_executable("stepwell-run", runner_path());
  add_executable("run.sh", source_folder + "/app/kit/run.sh");
  for (const KitProgram& program : programs) {
    add("bundles/" + program.name + ".bundle", in_the_name_of(program.name, [&] {
          return make_bundle(program.trace, program.inputs, {.output_bytes = sampled_output_bytes});
        }));
  }
  fs::create_directories(kit_folder + "/bench");
  for (const KitRequest& request : benchmarks) {
    const KitProgram program = prepare_for_kit(request, source_folder);
    for (const auto& [name, bytes] : in_the_name_of(request.file, [&] { return benchmark_files(program); }))
      add("bench/" + name, bytes);
  }
  if (total >= most_kit_bytes) {
    throw refusal({}, "the kit has {} bytes, and may have {}", total, most_kit_bytes)
        .help("give large inputs as random data, which is stored as a seed");
  }
  return total;
}

}  // namespace stepwell
