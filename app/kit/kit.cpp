#include "app/kit/kit.h"

#include <algorithm>
#include <filesystem>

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

KitProgram prepare(const fs::path& file, const fs::path& source_folder) {
  // The PTX names its source, and should not name this machine's folders.
  const SourceFile source = SourceFile::from_text(fs::relative(file, source_folder), read_file(file));
  const InputRequest request{.source_path = file};
  Trace trace = compile_for_oldest_gpu(source, {});
  trace = compile_for_oldest_gpu(source, implied_values(trace.result().program, request));
  Inputs inputs = load_inputs(trace.result().program, request);
  return {fmt::format("{}-{}", file.parent_path().filename().string(), file.stem().string()), std::move(trace),
          std::move(inputs)};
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

std::vector<KitProgram> kit_programs(const std::string& source_folder) {
  std::vector<KitProgram> programs;
  for (const char* folder : {"samples", "tests/programs"}) {
    for (const fs::path& file : source_files(fs::path(source_folder) / folder)) {
      KitProgram program = in_the_name_of(file, [&] { return prepare(file, source_folder); });
      if (!program.trace.result().program.kernels.empty() && !makes_false_claim(program.trace))
        programs.push_back(std::move(program));
    }
  }
  return programs;
}

size_t write_kit(const std::vector<KitProgram>& programs, const std::string& source_folder,
                 const std::string& kit_folder) {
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
  if (total >= most_kit_bytes) {
    throw refusal({}, "the kit has {} bytes, and may have {}", total, most_kit_bytes)
        .help("give large inputs as random data, which is stored as a seed");
  }
  return total;
}

}  // namespace stepwell
