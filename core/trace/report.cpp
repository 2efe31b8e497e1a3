#include "core/trace/report.h"

#include <algorithm>
#include <map>

#include "core/ir/evaluate.h"
#include "core/ir/polyhedral.h"
#include "core/support/table.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

std::string amount(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

Size volume(const Size3& extents) {
  int64_t product = 1;
  for (const Size& extent : extents) {
    if (!extent || __builtin_mul_overflow(product, std::max<int64_t>(0, *extent), &product)) return {};
  }
  return product;
}

/// "32×10 = 320 threads".
std::string shape_and_volume(const Size3& extents, std::string_view noun) {
  const Size total = volume(extents);
  if (!total) return fmt::format("{} {}s, varying from launch to launch", format_shape(extents), noun);
  return (extents[1] == 1 && extents[2] == 1 ? "" : format_shape(extents) + " = ") + amount(*total, noun);
}

std::string line_of(const SourceRange& where) {
  return where.known() ? fmt::format("line {}", where.line) : "";
}

std::string describe_interface(const Program& program) {
  Table table("<<");
  const auto add_values = [&](const char* label, const std::vector<std::string>& values) {
    if (!values.empty()) table.add_row({label, join(values, ", ")});
  };
  std::vector<std::string> constants;
  constants.reserve(program.constants.size());
  for (const Constant& constant : program.constants) {
    constants.push_back(constant.name + " = " + to_string(constant.value));
  }
  add_values("const", constants);
  std::vector<std::string> params;
  params.reserve(program.params.size());
  for (const Param& param : program.params) params.push_back(param.var.name() + " = " + to_string(param.value));
  add_values("param", params);

  const Bindings bindings = param_bindings(program);
  for (const Argument& argument : program.arguments) {
    std::vector<std::string> extents;
    for (const Expr& extent : argument.extents) {
      const Size value = evaluate_integer(extent, bindings);
      extents.push_back(value ? std::to_string(*value) : to_string(extent));
    }
    const Direction way = argument.direction;
    const char* label = way == Direction::Input ? "input" : way == Direction::Output ? "output" : "inout";
    const Buffer& buffer = argument.buffer;
    table.add_row({label, fmt::format("{}: {}[{}]", buffer.name(), to_string(buffer.type()), join(extents, ", "))});
  }
  return table.text("  ");
}

std::string describe_block(const KernelFacts& kernel) {
  std::string text = shape_and_volume(kernel.block, "thread");
  if (const Size threads = volume(kernel.block)) {
    text += ", " + amount((*threads + Architecture::warp_size - 1) / Architecture::warp_size, "warp");
  }
  std::map<int, std::vector<std::string>> axes_by_stage;
  for (int axis = 0; axis < 3; ++axis) {
    const int stage = kernel.set_by[axis];
    if (stage >= 0 && stage < std::ssize(kernel.stages) && kernel.block[axis] != 1) {
      axes_by_stage[stage].emplace_back(1, axis_names[axis]);
    }
  }
  for (const auto& [stage, axes] : axes_by_stage) {
    text += fmt::format("; {} sets {}", kernel.stages[stage].name, list_of(axes));
  }
  return text;
}

std::string describe_shared_memory(const KernelFacts& kernel, const Architecture& architecture) {
  if (kernel.shared_bytes == 0) return "none";
  if (!kernel.shared_bytes) return kernel.packing ? "varies from launch to launch" : "not known";
  return fmt::format("{} of the {} that {} allows", amount(*kernel.shared_bytes, "byte"),
                     with_commas(architecture.shared_bytes_per_block), architecture.name);
}

/// "offsets, at the lower bound; none 1,320, slots 1,060".
std::string describe_packing(const PackingFacts& packing, const Size& bytes) {
  std::string text = packing.strategy;
  if (!bytes || !packing.peak_live_bytes) return text;
  const int64_t excess = *bytes - *packing.peak_live_bytes;
  text += excess == 0 ? ", at the lower bound"
                      : fmt::format(", {} above the lower bound of {}", with_commas(excess),
                                    format_size(packing.peak_live_bytes));
  if (!packing.strategies) return text;
  std::vector<std::string> others;
  for (const StrategyFacts& other : *packing.strategies) {
    if (other.name != packing.strategy && other.bytes != bytes)
      others.push_back(other.name + " would need " + format_size(other.bytes));
  }
  return others.empty() ? text : text + "; " + join(others, ", ");
}

std::string describe_launch(const KernelFacts& kernel, const Architecture& architecture) {
  Table table("<<");
  table.add_row({"grid", shape_and_volume(kernel.grid, "block")});
  table.add_row({"block", describe_block(kernel)});
  table.add_row({"shared", describe_shared_memory(kernel, architecture)});
  if (kernel.packing && kernel.shared_bytes > 0)
    table.add_row({"packing", describe_packing(*kernel.packing, kernel.shared_bytes)});
  if (kernel.pool_bytes || kernel.pool_packing) {
    const std::string size = kernel.pool_bytes ? amount(*kernel.pool_bytes, "byte") + " of global memory a block"
                                               : "varies from launch to launch";
    table.add_row(
        {"pool", kernel.pool_packing ? size + "; " + describe_packing(*kernel.pool_packing, kernel.pool_bytes) : size});
  }
  table.add_row({"barriers", kernel.barriers.empty() ? "none" : with_commas(std::ssize(kernel.barriers))});
  return table.text("  ");
}

std::string share_of_block(const StageFacts& stage, const KernelFacts& kernel) {
  const Size working = volume(stage.threads);
  const Size all = volume(kernel.block);
  if (!working || !all || *all == 0) return "";
  return *working * 100 < *all && *working > 0 ? "<1%" : fmt::format("{}%", *working * 100 / *all);
}

std::string describe_access(const AccessFacts& access) {
  return fmt::format("stage {} {} {}", access.stage, access.is_write ? "writes" : "reads", access.text);
}

/// The stages in order, with the loops around them and the barriers between them.
std::string describe_stages(const KernelFacts& kernel) {
  std::multimap<int, std::string> lines_before;
  for (const BarrierFacts& barrier : kernel.barriers) {
    const std::string kind = barrier.on_back_edge ? "barrier between iterations" : "barrier";
    lines_before.emplace(barrier.after_stage + 1,
                         "── " + (barrier.reason.empty() ? kind : kind + ": " + barrier.reason));
    if (!barrier.hazard) continue;
    lines_before.emplace(barrier.after_stage + 1,
                         fmt::format("   {}, then {}", describe_access(barrier.hazard->earlier),
                                     describe_access(barrier.hazard->later)));
  }
  for (const LoopFacts& loop : kernel.loops) {
    lines_before.emplace(
        loop.stages.first,
        fmt::format("── loop {} around stages {} to {}{}", loop.name, loop.stages.first, loop.stages.last,
                    loop.iterations ? ", " + amount(*loop.iterations, "iteration") : ""));
  }
  Table table("><>><");
  table.add_row({"stage", "computes", "threads", "working", "reads"});
  for (int i = 0; i <= std::ssize(kernel.stages); ++i) {
    for (auto [line, end] = lines_before.equal_range(i); line != end; ++line) table.add_line("       " + line->second);
    if (i == std::ssize(kernel.stages)) break;
    const StageFacts& stage = kernel.stages[i];
    table.add_row({std::to_string(i), stage.name, format_shape(stage.threads), share_of_block(stage, kernel),
                   list_of(stage.reads)});
  }
  return table.text("  ");
}

std::string describe_allocations(const KernelFacts& kernel) {
  Table table("<<<>><");
  table.add_row({"buffer", "memory", "type", "bytes", "offset", "live in stages"});
  for (const AllocationFacts& allocation : kernel.allocations) {
    const bool in_registers = allocation.memory == Memory::Register;
    const char* memory = !in_registers                     ? keyword_of(allocation.memory)
                         : allocation.scope == Scope::Warp ? "registers, shuffled"
                                                           : "registers";
    const auto [first, last] = allocation.live;
    table.add_row({allocation.name, memory, to_string(allocation.type),
                   format_size(allocation.bytes) + (in_registers ? " a thread" : ""),
                   allocation.offset ? with_commas(*allocation.offset) : "",
                   first == last ? std::to_string(first) : fmt::format("{} to {}", first, last)});
  }
  return table.text("  ");
}

std::string describe_kernel(const KernelFacts& kernel, const Architecture& architecture) {
  std::string text = "Kernel " + kernel.name;
  if (kernel.origin && kernel.origin->source.known()) text += ", " + line_of(kernel.origin->source);
  text += "\n" + describe_launch(kernel, architecture);
  if (!kernel.stages.empty()) text += "\n" + describe_stages(kernel);
  if (!kernel.allocations.empty()) text += "\n" + describe_allocations(kernel);
  return text;
}

}  // namespace

std::string schedule_text(const Trace& trace) {
  const Snapshot* scheduled = trace.find("schedule");
  const Polyhedral* model = scheduled != nullptr ? scheduled->program.polyhedral.get() : nullptr;
  std::string text = model != nullptr ? model->tree_text() : "";
  if (text.empty()) {
    throw refusal({}, "this program has no schedule tree").help("the schedule pass makes one for a loop nest in C");
  }
  return text;
}

std::string format_size(const Size& size) {
  return size ? with_commas(*size) : "varies";
}

std::string format_shape(const Size3& shape) {
  std::vector<std::string> parts;
  for (const Size& extent : shape) parts.push_back(extent ? std::to_string(*extent) : "?");
  while (parts.size() > 1 && parts.back() == "1") parts.pop_back();
  return join(parts, "×");
}

std::string describe_remarks(std::span<const Snapshot> snapshots) {
  Table table("<<");
  for (const Snapshot& snapshot : snapshots) {
    if (!snapshot.remarks.empty()) table.add_line(snapshot.name);
    for (const Remark& remark : snapshot.remarks) {
      const char* label = remark.severity == Severity::Warning ? "warning: " : "";
      table.add_row({"  " + line_of(remark.where), label + remark.message});
    }
  }
  return table.text("  ");
}

std::string report(const Trace& trace, const Snapshot& snapshot) {
  const bool lowered = snapshot.program.next_pass.empty();
  std::string text = fmt::format("{} for {}{}\n", trace.source.path, trace.architecture->name,
                                 lowered ? "" : ", as far as " + snapshot.name);
  text += describe_interface(snapshot.program);
  for (const KernelFacts& kernel : snapshot.facts->kernels) text += "\n" + describe_kernel(kernel, *trace.architecture);
  if (snapshot.facts->kernels.empty()) {
    text += lowered ? "\nNo kernels: all of it runs on the host.\n" : "\nNo kernels have been measured yet.\n";
  }
  const std::string remarks = describe_remarks({trace.snapshots.data(), &snapshot + 1});
  if (!remarks.empty()) text += "\nRemarks\n" + remarks;
  return text;
}

}  // namespace stepwell
