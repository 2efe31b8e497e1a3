#include "passes/gpu/barriers/flow.h"

#include <algorithm>
#include <utility>

#include "core/ir/traverse.h"

namespace stepwell::barriers {
namespace {

using Kind = Point::Kind;

bool is_part(const Stmt& stmt) {
  bool found = stmt.as<Barrier>() != nullptr || as_loop(stmt, LoopKind::GpuThread) != nullptr;
  for_each_body(stmt, [&](const Block& body) { found = found || std::ranges::any_of(body, is_part); });
  return found;
}

bool always_runs(const Range& range, Region& region) {
  const Size begin = as_integer(range.begin);
  const Size end = as_integer(range.end);
  return begin && end ? *begin < *end : region.prover().less_equal(range.begin + 1, range.end);
}

}  // namespace

Flow::Flow(Region& region) : body_(region.block_body()) {
  add_body(body_, {}, region);
}

int Flow::add(Kind kind, const Stmt* stmt, Point like) {
  points.push_back({kind, stmt, static_cast<int>(stages.size()), like.depth, 0, false, like.optional_body});
  return static_cast<int>(points.size()) - 1;
}

void Flow::add_body(const Block& body, Point around, Region& region) {
  if (std::ranges::none_of(body, is_part)) return;
  add(Kind::Gap, around.stmt, around);
  for (const Stmt& stmt : body) {
    if (!is_part(stmt)) continue;
    const auto* loop = stmt.as<For>();
    if (stmt.as<Barrier>() != nullptr) {
      add(Kind::Barrier, &stmt, around);
    } else if (loop == nullptr) {
      add_branches(stmt, around, region);
    } else if (loop->kind == LoopKind::GpuThread) {
      stages.push_back(add(Kind::Stage, &stmt, around));
    } else {
      const int opening = add(Kind::Loop, &stmt, around);
      const bool runs = points[opening].always_runs = always_runs(loop->range, region);
      add_body(loop->body,
               {.stmt = &stmt, .depth = around.depth + 1, .optional_body = runs ? around.optional_body : opening},
               region);
      const int end = add(Kind::End, &stmt, around);
      points[opening].end = end;
    }
    add(Kind::Gap, around.stmt, around);
  }
}

void Flow::add_branches(const Stmt& stmt, const Point& around, Region& region) {
  const auto* branch = stmt.as<If>();
  if (branch == nullptr) throw not_ready(stmt.where(), "this stands around stages", "flatten-storage");
  const int first = add(Kind::If, &stmt, around);
  add_body(branch->then_body, {.stmt = &stmt, .depth = around.depth, .optional_body = first}, region);
  const int second = add(Kind::Else, &stmt, around);
  add_body(branch->else_body, {.stmt = &stmt, .depth = around.depth, .optional_body = second}, region);
  const int end = add(Kind::End, &stmt, around);
  points[first].end = second;
  points[second].end = end;
}

bool Flow::ends_loop(int gap) const {
  return std::cmp_less(gap + 1, points.size()) && points[gap + 1].kind == Kind::End &&
         points[gap + 1].stmt->as<For>() != nullptr;
}

bool Flow::are_alternatives(int earlier_point, int later_point) const {
  for (int body = points[earlier_point].optional_body; body >= 0; body = points[body].optional_body) {
    const int end = points[body].end;
    if (points[body].kind == Kind::If && end < later_point && later_point < points[end].end) return true;
  }
  return false;
}

bool Flow::is_open(const Journey& journey, Fence fence, FunctionRef<bool(int)> is_barred,
                   std::vector<int>& gaps) const {
  gaps.clear();
  if (journey.loop < 0) return walk(journey.from, journey.to, fence, is_barred, gaps);
  return walk(journey.from, points[journey.loop].end, fence, is_barred, gaps) &&
         walk(journey.loop, journey.to, fence, is_barred, gaps);
}

bool Flow::walk(int from, int to, Fence fence, FunctionRef<bool(int)> is_barred, std::vector<int>& gaps) const {
  for (int at = from + 1; at < to; ++at) {
    const Point& point = points[at];
    switch (point.kind) {
      case Kind::Gap:
        if (is_barred(at)) return false;
        gaps.push_back(at);
        break;
      case Kind::Barrier:
        if (Barrier written = *point.stmt->as<Barrier>(); fence_of(written, fence)) return false;
        break;
      case Kind::Loop:
        if (point.end < to && !point.always_runs) at = point.end;
        break;
      case Kind::If: {
        // Either branch will do, unless the journey ends in one.
        const int end = points[point.end].end;
        if (to <= point.end) break;
        const size_t mark = gaps.size();
        const bool passes = end < to && walk(at, point.end, fence, is_barred, gaps);
        if (!passes) gaps.resize(mark);
        at = passes ? end : point.end;
        break;
      }
      case Kind::Else: at = point.end; break;
      case Kind::Stage:
      case Kind::End: break;
    }
  }
  return true;
}

Block Flow::rebuild(FunctionRef<void(int, Block&)> fill) const {
  int gap = -1;
  const auto fill_next_gap = [&](Block& out) {
    for (++gap; points[gap].kind != Kind::Gap;) ++gap;
    fill(gap, out);
  };
  const auto rebuild_body = [&](const auto& self, const Block& body) -> Block {
    if (std::ranges::none_of(body, is_part)) return body;
    Block out;
    fill_next_gap(out);
    for (const Stmt& stmt : body) {
      const bool is_leaf = !is_part(stmt) || as_loop(stmt, LoopKind::GpuThread) != nullptr;
      out.push_back(is_leaf ? stmt : map_bodies(stmt, [&](const Block& inner) { return self(self, inner); }));
      if (is_part(stmt)) fill_next_gap(out);
    }
    return out;
  };
  return rebuild_body(rebuild_body, body_);
}

}  // namespace stepwell::barriers
