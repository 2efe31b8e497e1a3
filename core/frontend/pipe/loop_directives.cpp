#include "core/frontend/pipe/loop_directives.h"

#include "core/support/text.h"

namespace stepwell::pipe_frontend::loop_directives {
namespace {

/// One for each split, from none, one for all, or one each.
std::vector<Tail> for_each_split(std::vector<Tail> tails, size_t splits, const Directive& directive) {
  if (tails.size() > 1 && tails.size() != splits) {
    throw refusal(directive.where(), "{} makes {}, but has {} tail strategies", directive.name(),
                  count_of(splits, "split"), tails.size());
  }
  const Tail common = tails.empty() ? Tail::Guard : tails[0];
  tails.resize(splits, common);
  return tails;
}

Tail take_tail(Directive& directive) {
  return for_each_split(directive.take_tails(), 1, directive)[0];
}

/// For the inner loop of a split that gives it none: `x.u`.
LoopName inner_name(const LoopName& whole, const char* suffix, const LoopSchedule& loops) {
  LoopName inner = {whole.text + suffix, whole.where};
  while (loops.has(inner.text)) inner.text += suffix;
  return inner;
}

}  // namespace

void split(Directive& directive, LoopSchedule& loops) {
  const Tail tail = take_tail(directive);
  directive.need(directive.count() == 4);
  const std::vector<LoopName> names = {directive.loop(0), directive.new_loop(1), directive.new_loop(2)};
  loops.split(names[0], names[1], names[2], directive.factor(3), tail, directive.where());
}

/// n loops, optionally n outer names, n inner names and n factors.
void tile(Directive& directive, LoopSchedule& loops) {
  std::vector<Tail> tails = directive.take_tails();
  const bool on_gpu = directive.name() == "gpu_tile";
  const size_t count = directive.count();
  const size_t rank = directive.list_length().value_or(count / (count == 12 || count % 3 != 0 ? 4 : 3));
  const bool is_overload = directive.list_length() || (rank >= (on_gpu ? 1 : 2) && rank <= 3);
  directive.need(is_overload && rank > 0 && (count == 3 * rank || count == 4 * rank));
  tails = for_each_split(std::move(tails), rank, directive);
  const size_t group = count / rank;
  std::vector<LoopName> inner;
  std::vector<LoopName> outer;
  for (size_t i = 0; i < rank; ++i) {
    outer.push_back(group == 4 ? directive.new_loop(rank + i) : directive.loop(i));
    inner.push_back(directive.new_loop((group - 2) * rank + i));
    loops.split(directive.loop(i), outer[i], inner[i], directive.factor((group - 1) * rank + i), tails[i],
                directive.where());
  }
  std::vector<LoopName> order = inner;
  order.insert(order.end(), outer.begin(), outer.end());
  loops.reorder(order, directive.where());
  for (size_t i = 0; i < rank && on_gpu; ++i) {
    loops.mark(outer[i], LoopKind::GpuBlock, directive.where());
    loops.mark(inner[i], LoopKind::GpuThread, directive.where());
  }
}

void fuse(Directive& directive, LoopSchedule& loops) {
  directive.need(directive.count() == 3);
  const std::vector<LoopName> names = {directive.loop(0), directive.loop(1), directive.new_loop(2)};
  loops.fuse(names[0], names[1], names[2], directive.where());
}

void reorder(Directive& directive, LoopSchedule& loops) {
  directive.need(directive.count() > 0);
  std::vector<LoopName> names;
  names.reserve(directive.count());
  for (size_t i = 0; i < directive.count(); ++i) names.push_back(directive.loop(i));
  loops.reorder(names, directive.where());
}

void rename(Directive& directive, LoopSchedule& loops) {
  directive.need(directive.count() == 2);
  const std::vector<LoopName> names = {directive.loop(0), directive.new_loop(1)};
  loops.rename(names[0], names[1], directive.where());
}

void expand(Directive& directive, LoopSchedule& loops) {
  const Tail tail = take_tail(directive);
  directive.need(directive.count() == 1 || directive.count() == 2);
  const bool unrolls = directive.name() == "unroll";
  const LoopName whole = directive.loop(0);
  LoopName part = whole;
  if (directive.count() == 2) {
    part = inner_name(whole, unrolls ? ".u" : ".v", loops);
    loops.split(whole, whole, part, directive.factor(1), tail, directive.where());
  }
  loops.mark(part, unrolls ? LoopKind::Unrolled : LoopKind::Vectorized, directive.where());
}

void serial(Directive& directive, LoopSchedule& loops) {
  directive.need(directive.count() == 1);
  loops.mark(directive.loop(0), LoopKind::Serial, directive.where());
}

void parallel(Directive& directive, LoopSchedule& loops) {
  const Tail tail = take_tail(directive);
  directive.need(directive.count() == 1 || directive.count() == 2);
  const LoopName whole = directive.loop(0);
  if (directive.count() == 2) {
    const LoopName part = inner_name(whole, ".p", loops);
    loops.split(whole, whole, part, directive.factor(1, "a task's size"), tail, directive.where());
  }
  loops.mark(whole, LoopKind::Cores, directive.where());
}

void gpu_axes(Directive& directive, LoopSchedule& loops) {
  directive.take_device();
  const size_t count = directive.count();
  const bool has_both = directive.name() == "gpu";
  directive.need(count > 0 && (has_both ? count % 2 == 0 && count <= 6 : count <= 3));
  const size_t blocks = has_both ? count / 2 : directive.name() == "gpu_blocks" ? count : 0;
  for (size_t i = 0; i < count; ++i)
    loops.mark(directive.loop(i), i < blocks ? LoopKind::GpuBlock : LoopKind::GpuThread, directive.where());
}

void gpu_lanes(Directive& directive, LoopSchedule& loops) {
  directive.take_device();
  directive.need(directive.count() == 1);
  loops.mark(directive.loop(0), LoopKind::GpuThread, directive.where()).on_lanes = true;
}

void gpu_single_thread(Directive& directive, LoopSchedule& loops) {
  directive.take_device();
  directive.need(directive.count() == 0);
  loops.enclose("only_thread", LoopKind::GpuThread, directive.where());
  loops.enclose("only_block", LoopKind::GpuBlock, directive.where());
}

/// Halide's flag waives its test of associativity. That could change a result, so the test stays.
void atomic(Directive& directive, LoopSchedule& loops) {
  directive.take_flag();
  directive.need(directive.count() == 0);
  loops.make_atomic(directive.where());
}

void allow_race_conditions(Directive& directive, LoopSchedule& loops) {
  directive.need(directive.count() == 0);
  loops.allow_races();
}

void unscheduled(Directive& directive, LoopSchedule& /*loops*/) {
  directive.need(directive.count() == 0);
}

}  // namespace stepwell::pipe_frontend::loop_directives
