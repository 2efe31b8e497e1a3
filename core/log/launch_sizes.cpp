#include "core/log/launch_sizes.h"

#include <algorithm>

#include "core/exec/simulator.h"
#include "core/ir/traverse.h"
#include "core/ir/verifier.h"

namespace stepwell {

void fill_launch_sizes(const Program& program, std::vector<KernelFacts>& kernels, const Cancellation& cancellation) {
  constexpr double patience_seconds = 2;
  const Buffer largest("largest sizes", types::i32);
  std::vector<Size*> wanted;
  auto kernel = kernels.begin();
  const Block body = map_stmts(program.body, [&](const Stmt& stmt, Block& out) {
    const auto* region = stmt.as<GpuRegion>();
    if (region == nullptr) return out.push_back(stmt);
    const auto record = [&](Size& size, const Expr& value) {
      if (size || !value) return;
      const Expr place = static_cast<int>(wanted.size());
      wanted.push_back(&size);
      out.emplace_back(stmt.origin(), Store{largest, {place}, max(load(largest, {place}), value)});
    };
    for (int axis = 0; axis < 3; ++axis) record(kernel->block[axis], region->block[axis]);
    record(kernel->shared_bytes, region->shared_bytes);
    auto facts = kernel++->allocations.begin();
    for_each_stmt(region->body, [&](const Stmt& inner) {
      const auto* allocate = inner.as<Allocate>();
      if (allocate != nullptr && allocate->memory != Memory::Auto) record(facts++->offset, allocate->offset);
    });
  });
  if (wanted.empty()) return;
  const Origin origin = source_origin({});
  Program host = program.with_body({});
  host.arguments.push_back({largest, Direction::Output, {static_cast<int>(wanted.size())}, "", origin});
  for (int place = 0; place < std::ssize(wanted); ++place) host.body.emplace_back(origin, Store{largest, {place}, -1});
  append(host.body, body);
  try {
    verify(host);
    const RunResult run =
        simulate(host, complete_inputs(host),
                 {.budget = {.seconds = patience_seconds}, .cancellation = cancellation, .checks = false});
    for (int place = 0; place < std::ssize(wanted); ++place) {
      if (const int64_t value = run.find_output(largest.name())->at(place).integer(); value >= 0)
        *wanted[place] = value;
    }
  } catch (const Error& error) {
    // They stay unknown.
    if (error.kind != ErrorKind::Budget && error.kind != ErrorKind::Refused) throw;
  }
}

}  // namespace stepwell
