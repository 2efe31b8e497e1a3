#include "tests/gpu/cuda_shim/host_build.h"

#include <algorithm>

#include "core/codegen/cuda/source.h"

namespace stepwell::test {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

/// In a namespace, and with its includes before that.
std::string for_the_host(const Trace& trace, size_t number) {
  std::string text = generate_cuda_source(trace).text;
  replace_all(text, "<<<", " * shim::Launch(");
  replace_all(text, ">>>(", ")(");
  replace_all(text, "extern __shared__ __align__(16) unsigned char", "unsigned char* const");
  replace_all(text, "[];", " = stand_in_shared;");
  text.insert(text.find('\n', text.rfind("#include")), fmt::format("\nnamespace program{} {{", number));
  return text + "}\n";
}

/// The launcher's arguments, in order. Outputs start as garbage, and a negative extent counts as 0.
std::vector<Array> arguments_of(const Program& program, const Inputs& inputs) {
  const Bindings params = param_bindings(program, inputs);
  std::vector<Array> arguments;
  for (const Param& param : program.params) {
    arguments.emplace_back(Array::zeros(param.var.type(), {1})).set(0, params.at(param.var));
  }
  for (const Argument& argument : program.arguments) {
    if (argument.direction != Direction::Output) {
      arguments.push_back(inputs.arrays.at(argument.buffer.name()));
      continue;
    }
    Extents extents;
    for (const Expr& extent : argument.extents)
      extents.push_back(std::max<int64_t>(*evaluate_integer(extent, params), 0));
    std::ranges::fill(arguments.emplace_back(Array::zeros(argument.buffer.type(), extents)).bytes, std::byte{0xCD});
  }
  return arguments;
}

}  // namespace

HostBuild::HostBuild(std::vector<Trace> traces, Overflow overflow) : traces_(std::move(traces)) {
  std::string text = "#include <cstdlib>\n";
  std::string main = "int main(int, char** argv) {\n  switch (std::atoi(argv[1])) {\n";
  for (size_t i = 0; i < traces_.size(); ++i) {
    text += for_the_host(traces_[i], i);
    main += fmt::format("    case {0}: return shim::serve(std::atoi(argv[2]), program{0}::{1});\n", i,
                        cuda_launcher_name(traces_[i]));
  }
  const std::string path = folder_.path() + "/programs";
  write_file(path + ".cpp", text + main + "  }\n}\n");
  const ChildOutcome compiler = run_program(
      {STEPWELL_CXX_COMPILER, "-std=c++20", "-w", "-ffp-contract=off", "-fsanitize=undefined",
       "-fsanitize-trap=undefined", overflow == Overflow::Wraps ? "-fwrapv" : "-fno-wrapv", "-I", STEPWELL_SOURCE_DIR,
       "-I", STEPWELL_SHIM_DIR, path + ".cpp", STEPWELL_SHIM_LIBRARY, STEPWELL_BOOST_CONTEXT, "-o", path},
      {}, [](size_t) {});
  if (compiler.status != 0 || compiler.signal != 0)
    throw internal_error("cannot compile CUDA C++ for the host: {}", compiler.errors);
}

ChildOutcome HostBuild::attempt(size_t which, const Inputs& inputs, int failing_call) const {
  std::string request;
  for (const Array& argument : arguments_of(traces_[which].result().program, inputs)) {
    const uint64_t size = argument.bytes.size();
    request.append(reinterpret_cast<const char*>(&size), sizeof(size));
    request.append(reinterpret_cast<const char*>(argument.bytes.data()), size);
  }
  write_file(folder_.path() + "/request", request);
  return run_program({"/bin/sh", "-c", R"(exec "$0/programs" "$1" "$2" < "$0/request")", folder_.path(),
                      std::to_string(which), std::to_string(failing_call)},
                     {}, [](size_t) {});
}

RunResult HostBuild::run(size_t which, const Inputs& inputs) const {
  const ChildOutcome outcome = attempt(which, inputs);
  if (outcome.status != 0 || outcome.signal != 0)
    throw internal_error("program {} {}: {}", which, outcome.ending(), outcome.errors);
  const Program& program = traces_[which].result().program;
  std::vector<Array> arguments = arguments_of(program, inputs);
  size_t offset = 0;
  for (Array& argument : arguments)
    offset += outcome.output.copy(reinterpret_cast<char*>(argument.bytes.data()), argument.bytes.size(), offset);

  RunResult result;
  for (size_t i = 0; i < program.arguments.size(); ++i) {
    const Argument& argument = program.arguments[i];
    if (argument.direction != Direction::Input)
      result.outputs.push_back({argument.buffer.name(), std::move(arguments[program.params.size() + i])});
  }
  return result;
}

}  // namespace stepwell::test
