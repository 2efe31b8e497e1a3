#include <set>

#include "core/ir/traverse.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/stages.h"
#include "passes/requirements.h"

namespace stepwell {
namespace {

void add_contents(const Block& body, const Bindings& bindings, KernelFacts& facts) {
  int stages = 0;
  for_each_stmt(body, [&](const Stmt& stmt) {
    const For* threads = as_loop(stmt, LoopKind::GpuThread);
    if (threads != nullptr && !holds_loop(threads->body, LoopKind::GpuThread)) ++stages;
    if (const auto* barrier = stmt.as<Barrier>()) {
      // Once the stages are fused, only the barriers show where they were.
      const int after = facts.stages.empty() ? static_cast<int>(facts.barriers.size()) : stages - 1;
      facts.barriers.push_back({stmt.origin(), after, false, "written in the program", std::nullopt, *barrier});
    }
    const auto* allocate = stmt.as<Allocate>();
    if (allocate != nullptr && allocate->memory != Memory::Auto) {
      facts.allocations.push_back(allocation_facts(stmt, allocate->live.value_or(Lifetime()), bindings));
    }
  });
}

KernelFacts facts_of(Region& region) {
  KernelFacts facts{region.node.name, region.stmt.origin(), sizes(region.grid(), region.bindings()),
                    sizes(region.block(), region.bindings())};
  facts.shared_bytes = region.value(region.node.shared_bytes);
  facts.pool_bytes = region.value(region.node.pool_bytes);
  if (holds_loop(region.stmt, LoopKind::GpuThread)) record_shape(region, BlockOutline(region), facts);
  add_contents(region.node.body, region.bindings(), facts);
  return facts;
}

KernelFacts facts_of(const Kernel& kernel, const Launch& launch, const Bindings& host) {
  KernelFacts facts{kernel.name, kernel.origin, sizes(launch.grid, host), sizes(launch.block, host)};
  facts.shared_bytes = evaluate_integer(launch.shared_bytes, host);
  facts.pool_bytes = evaluate_integer(launch.pool_bytes, host);
  Bindings arguments;
  for (size_t i = 0; i < kernel.scalars.size(); ++i) {
    if (const std::optional<Scalar> value = evaluate(launch.scalars[i], host)) arguments[kernel.scalars[i]] = *value;
  }
  add_contents(kernel.body, arguments, facts);
  return facts;
}

}  // namespace

Facts recover_facts(const Program& program) {
  Facts facts;
  map_regions(program, [&](Region& region) {
    if (region.node.block[0]) facts.kernels.push_back(facts_of(region));
    return region.stmt;
  });
  const Bindings host = host_bindings(program, program.body);
  std::set<std::string> seen;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto* launch = stmt.as<Launch>();
    if (launch == nullptr || !seen.insert(launch->kernel).second) return;
    facts.kernels.push_back(facts_of(*program.find_kernel(launch->kernel), *launch, host));
  });
  return facts;
}

}  // namespace stepwell
