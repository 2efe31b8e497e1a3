#include "passes/gpu/barriers/hazards.h"

#include <algorithm>
#include <utility>

namespace stepwell::barriers {
namespace {

using Kind = Point::Kind;

bool may_overlap(const Storage& a, const Storage& b) {
  if (&a == &b) return true;
  if (!a.offset || !b.offset || a.memory() != b.memory()) return false;
  const auto ends_before = [](const Storage& low, const Storage& high) -> std::optional<bool> {
    const Size begin = as_integer(low.offset);
    const Size size = as_integer(flat_size(*low.allocation->stmt));
    const Size limit = as_integer(high.offset);
    if (!begin || !size || !limit) return std::nullopt;
    return *begin + *size * low.buffer.type().bytes() <= *limit;
  };
  const std::optional<bool> below = ends_before(a, b);
  const std::optional<bool> above = ends_before(b, a);
  if (below && above) return !*below && !*above;
  // Packing keeps apart those that are live together.
  return a.allocation->live.last < b.allocation->live.first || b.allocation->live.last < a.allocation->live.first;
}

/// Finds the hazards in one kind of memory. Each stage looks back only as far as the nearest hazard, so a long chain
/// costs no more for each stage than a short one.
class HazardFinder {
 public:
  HazardFinder(const Flow& flow, const Accesses& accesses, Fence fence, Hazards& found)
      : flow_(flow), accesses_(accesses), fence_(fence), found_(found), proofs_left_(4096 + 8 * accesses.count) {}

  void run() {
    struct Body {
      int opening;
      int floor;
      size_t users;
    };
    std::vector<Body> open;
    for (int at = 0; std::cmp_less(at, flow_.points.size()); ++at) {
      const Point& point = flow_.points[at];
      if (point.kind == Kind::Stage) add_stage(point.stage);
      if (point.kind == Kind::Else || point.kind == Kind::End) {
        const Body body = open.back();
        open.pop_back();
        if (flow_.points[body.opening].kind == Kind::Loop) look_across_back_edge(body.opening, body.users);
        if (!flow_.points[body.opening].always_runs) floor_ = body.floor;
      }
      if (point.kind == Kind::Loop || point.kind == Kind::If || point.kind == Kind::Else)
        open.push_back({at, floor_, users_.size()});
    }
  }

 private:
  /// A stage that touches this kind of memory.
  struct User {
    int stage;
    /// floor_, as the stage begins.
    int floor;
  };

  void add_stage(int stage) {
    const auto is_here = [&](const Touch& touch) { return touch.storage->fence() == fence_; };
    if (std::ranges::none_of(accesses_.touches[stage], is_here)) return;
    floor_ = look_back(stage, -1, floor_);
    users_.push_back({stage, floor_});
  }

  /// Only the stages before the body's first hazard can meet those after its last.
  void look_across_back_edge(int loop, size_t first_user) {
    const int first_stage = flow_.points[loop].stage;
    for (size_t i = first_user; i < users_.size(); ++i) {
      if (users_[i].floor <= first_stage) look_back(users_[i].stage, loop, std::max(floor_, first_stage));
    }
  }

  /// Compares a stage with the users from the latest down to `floor`, and returns the new floor.
  int look_back(int later, int loop, int floor) {
    constexpr int furthest = 2048;
    const int to = flow_.stages[later];
    int compared = 0;
    int ceiling = INT32_MAX;
    for (auto user = users_.rbegin(); user != users_.rend() && user->stage >= floor; ++user) {
      const int from = flow_.stages[user->stage];
      if (++compared > furthest) {
        found_.needs.push_back({{to - 2, to}, fence_});
        return later;
      }
      if (user->stage >= ceiling || (loop < 0 && flow_.are_alternatives(from, to))) continue;
      if (!compare(user->stage, later, {from, to, loop})) continue;
      // Whatever must pass this stage on its way is now dealt with: all of it, unless its body can be skipped.
      const int body = flow_.points[from].optional_body;
      if (body <= loop || (loop < 0 && flow_.points[body].end > to)) return user->stage + 1;
      ceiling = flow_.points[body].stage;
    }
    return floor;
  }

  /// Records one hazard between two stages, if there is any. A value that is passed on explains a barrier best.
  bool compare(int earlier, int later, const Journey& journey) {
    for (const bool later_reads : {true, false}) {
      for (const Touch& second : accesses_.touches[later]) {
        if (second.storage->fence() != fence_ || (later_reads ? second.reads : second.writes).empty()) continue;
        for (const Touch& first : accesses_.touches[earlier]) {
          if (!may_overlap(*first.storage, *second.storage)) continue;
          const bool clashes = later_reads ? any_hazard(first.writes, second.reads, journey)
                                           : any_hazard(first.reads, second.writes, journey) ||
                                                 any_hazard(first.writes, second.writes, journey);
          if (clashes) return true;
        }
      }
    }
    return false;
  }

  bool any_hazard(const std::vector<Access>& earlier, const std::vector<Access>& later, const Journey& journey) {
    const Point* loop = journey.loop < 0 ? nullptr : &flow_.points[journey.loop];
    // A stencil's last tap is seldom the thread's own element, and its first often is.
    for (size_t i = later.size(); i-- > 0;) {
      const Access& second = later[i];
      for (const Access& first : earlier) {
        const Relation relation = --proofs_left_ < 0 ? Relation::Hazard : relate(accesses_, first, second, loop);
        if (relation == Relation::Hazard) {
          found_.needs.push_back({journey, fence_, &first, &second});
          return true;
        }
        Clearance& clearance = found_.clearances[second.stage];
        const bool are_neighbours = loop == nullptr && first.stage + 1 == second.stage;
        if (are_neighbours && relation > clearance.relation) clearance = {relation, second.storage};
      }
    }
    return false;
  }

  const Flow& flow_;
  const Accesses& accesses_;
  Fence fence_;
  Hazards& found_;
  /// When they run out, accesses to overlapping storage count as hazards.
  int64_t proofs_left_;
  std::vector<User> users_;
  /// Every way here from a stage before this one takes in the whole journey of a known hazard.
  int floor_ = 0;
};

}  // namespace

Hazards find_hazards(const Flow& flow, const Accesses& accesses) {
  Hazards found{.clearances = std::vector<Clearance>(flow.stages.size())};
  for (const Fence fence : {Fence::Shared, Fence::Global}) HazardFinder(flow, accesses, fence, found).run();
  return found;
}

}  // namespace stepwell::barriers
