// A statement's instances in the plane of two loops, few enough to draw.

#include <numeric>

#include "core/analysis/linear.h"
#include "passes/polyhedral/model/model.h"
#include "passes/wording.h"

namespace stepwell::poly {
namespace {

using Coordinates = std::vector<int64_t>;

class Slicer {
 public:
  Slicer(const State& state, const SliceRequest& request)
      : state_(state),
        scop_(*state.scop),
        request_(request),
        statement_(scop_.statements.at(request.statement)),
        iterators_(scop_.iterators_of(statement_)),
        members_(members_around(state.tree, statement_)),
        values_(scop_.values) {}

  IterationSlice run() {
    if (iterators_.empty() || statement_.domain.is_empty()) return slice_;
    choose_sizes();
    choose_plane();
    for (const Member* member : members_) member_values_.push_back(expr_in(scop_, *member, statement_));
    choose_scheduled_loops();
    cut_window();
    window_.foreach_point([&](const isl::point& point) { numbers_[coordinates_of(point)] = 0; });
    for (auto& [coordinates, number] : numbers_) {
      number = static_cast<int>(slice_.points.size());
      slice_.points.push_back(describe(coordinates));
    }
    slice_.steps = number_in_order(times_, &IterationSlice::Point::step);
    if (root_ != nullptr) number_in_order(tiles_, &IterationSlice::Point::tile);
    if (state_.dependences) add_arrows();
    return slice_;
  }

 private:
  /// The present ones. A param whose value is in memory gets some value at which the statement runs.
  void choose_sizes() {
    const isl::set present = statement_.domain.intersect_params(scop_.present_sizes(statement_.domain.ctx()));
    sizes_ = present.is_empty() ? present.params() : isl::set(present.params().sample_point());
    window_ = without_params(statement_.domain);
  }

  [[nodiscard]] isl::set without_params(const isl::set& set) const {
    return set.intersect_params(sizes_).project_out_all_params();
  }

  void choose_plane() {
    const int count = static_cast<int>(iterators_.size());
    const auto is_loop = [&](int loop) { return loop >= 0 && loop < count; };
    slice_.across = is_loop(request_.across) ? request_.across : count - 1;
    slice_.down = is_loop(request_.down) && request_.down != slice_.across
                      ? request_.down
                      : count - (slice_.across == count - 1 ? 2 : 1);
  }

  /// For each loop of the plane, a loop of the schedule that moves with it, so that the two are independent.
  void choose_scheduled_loops() {
    std::ignore = state_.tree.any([&](const Tree& node) {
      const bool is_tiled = node.kernel >= 0 && !state_.kernels[node.kernel].tile.empty();
      if (is_tiled && std::ranges::count(members_, node.members.data()) > 0) root_ = &node;
      return root_ != nullptr;
    });
    const Expr across = iterators_[slice_.across];
    const Expr down = slice_.down < 0 ? Expr(0) : iterators_[slice_.down];
    std::vector<Expr> chosen;
    std::array<int64_t, 2> first = {};
    for (size_t i = 0; i < members_.size() && chosen.size() < 2; ++i) {
      const Linear value(member_values_[i]);
      const std::array<int64_t, 2> slope = {value.coefficient_of(across), value.coefficient_of(down)};
      const bool is_new = chosen.empty() ? slope != first : slope[0] * first[1] != slope[1] * first[0];
      if (!is_new || is_tile_loop(members_[i])) continue;
      if (chosen.empty()) first = slope;
      chosen.push_back(member_values_[i]);
    }
    // The outer loop runs down the page, as in the text.
    scheduled_ = chosen.size() == 2 ? std::array{chosen[1], chosen[0]} : std::array{across, down};
    slice_.scheduled_names = {brief(scheduled_[0]), slice_.down < 0 ? "" : brief(scheduled_[1])};
  }

  [[nodiscard]] bool is_tile_loop(const Member* member) const {
    return root_ != nullptr && std::ranges::any_of(root_->members, [&](const Member& tile) { return &tile == member; });
  }

  void keep(int loop, int64_t low, int64_t end) {
    const isl::space space = window_.space();
    window_ = window_.intersect(between(number(space, low), coordinate(space, loop), number(space, end)));
  }

  void cut_window() {
    for (int loop = 0; loop < std::ssize(iterators_) && !window_.is_empty(); ++loop) {
      if (loop == slice_.across || loop == slice_.down) continue;
      const isl::set values = values_of(window_, loop);
      IterationSlice::Fixed fixed{loop, 0, integer_of(values.dim_min_val(0)), integer_of(values.dim_max_val(0))};
      const auto given = request_.fixed.find(loop);
      // In a triangle the first and last values have few instances.
      const int64_t wanted = given != request_.fixed.end()
                                 ? given->second
                                 : std::min(std::midpoint(fixed.lowest, fixed.highest), fixed.lowest + request_.side);
      const isl::pw_aff least = number(values.space(), std::clamp(wanted, fixed.lowest, fixed.highest));
      fixed.value = integer_of(values.intersect(coordinate(values.space(), 0).ge_set(least)).dim_min_val(0));
      keep(loop, fixed.value, fixed.value + 1);
      slice_.fixed.push_back(fixed);
    }
    for (const int loop : {slice_.down, slice_.across}) {
      if (loop < 0 || window_.is_empty()) continue;
      const int64_t low = integer_of(window_.dim_min_val(loop));
      slice_.is_cut |= integer_of(window_.dim_max_val(loop)) >= low + request_.side;
      keep(loop, low, low + request_.side);
    }
  }

  [[nodiscard]] int64_t value_of(const Expr& expr) const { return evaluate_integer(expr, values_).value_or(0); }
  [[nodiscard]] int64_t value_of(const Member& member) const {
    return value_of(member_values_[std::ranges::find(members_, &member) - members_.begin()]);
  }

  IterationSlice::Point describe(const Coordinates& coordinates) {
    for (size_t i = 0; i < iterators_.size(); ++i)
      values_[iterators_[i]] = Scalar::from_integer(types::i32, coordinates[i]);
    IterationSlice::Point point{{coordinates[slice_.across], slice_.down < 0 ? 0 : coordinates[slice_.down]},
                                {value_of(scheduled_[0]), value_of(scheduled_[1])}};
    Coordinates& time = times_.emplace_back();
    for (const Member* member : members_) {
      if (member->role == LoopRole::Sequential) time.push_back(value_of(*member));
    }
    Coordinates& tile = tiles_.emplace_back();
    for (const Member& member : root_ != nullptr ? std::span(root_->members) : std::span<const Member>())
      tile.push_back(value_of(member));
    if (root_ != nullptr && state_.is_mapped) place_on_gpu(point);
    for (const int index : statement_.references) {
      const Reference& reference = scop_.references[index];
      Coordinates element;
      for (const Expr& subscript : reference.subscripts) element.push_back(subscript ? value_of(subscript) : 0);
      const std::string access =
          (reference.is_write ? "writes " : "reads ") +
          (reference.is_exact() ? element_text(scop_.arrays[reference.array], element) : reference.text);
      if (std::ranges::count(point.accesses, access) == 0) point.accesses.push_back(access);
    }
    return point;
  }

  void place_on_gpu(IterationSlice::Point& point) const {
    const KernelPlan& kernel = state_.kernels[root_->kernel];
    point.block = point.thread = {0, 0, 0};
    for (size_t a = 0; a < kernel.axes.size(); ++a) {
      const Axis& axis = kernel.axes[a];
      const int64_t tile = value_of(root_->members[axis.member]);
      (*point.block)[a] = tile;
      (*point.thread)[a] =
          (value_of(root_->children[0].members[axis.member]) - tile * kernel.tile[axis.member]) % axis.threads;
    }
  }

  /// Returns how many different keys there are.
  int number_in_order(const std::vector<Coordinates>& keys, int IterationSlice::Point::* field) {
    std::map<Coordinates, int> ranks;
    for (const Coordinates& key : keys) ranks[key] = 0;
    int next = 0;
    for (auto& [key, rank] : ranks) rank = next++;
    for (size_t i = 0; i < keys.size(); ++i) slice_.points[i].*field = ranks[keys[i]];
    return next;
  }

  void add_arrows() {
    const std::vector<std::vector<const Dependence*>> all = merged_dependences(state_);
    std::set<std::pair<int, int>> drawn;
    for (int index = 0; index < std::ssize(all); ++index) {
      const int ends = int{scop_.references[all[index][0]->source].statement == request_.statement} +
                       int{scop_.references[all[index][0]->sink].statement == request_.statement};
      bool is_seen = false;
      for (const Dependence* dependence : ends == 2 ? all[index] : std::vector<const Dependence*>())
        is_seen |= add_arrows(*dependence, drawn);
      if (ends > 0 && !is_seen) slice_.unseen_dependences.push_back(index);
    }
  }

  bool add_arrows(const Dependence& dependence, std::set<std::pair<int, int>>& drawn) {
    isl::map pairs =
        without_params(dependence.pairs.wrap()).unwrap().intersect_domain(window_).intersect_range(window_);
    // Where data decide, every pair may depend; the nearest stands for the rest.
    const Reference& source = scop_.references[dependence.source];
    const Reference& sink = scop_.references[dependence.sink];
    if (!source.is_exact() || !sink.is_exact() || source.is_conditional || sink.is_conditional) pairs = pairs.lexmin();
    pairs.wrap().flatten().foreach_point([&](const isl::point& pair) {
      const Coordinates both = coordinates_of(pair);
      const auto middle = both.begin() + std::ssize(iterators_);
      const int from = numbers_.at({both.begin(), middle});
      const int to = numbers_.at({middle, both.end()});
      if (drawn.emplace(from, to).second)
        slice_.arrows.push_back({from, to, dependence.kind, scop_.arrays[source.array].name()});
    });
    return !pairs.is_empty();
  }

  const State& state_;
  const Scop& scop_;
  const SliceRequest& request_;
  const Statement& statement_;
  std::vector<Var> iterators_;
  std::vector<const Member*> members_;
  std::vector<Expr> member_values_;
  /// The band of tile loops around the statement, if any.
  const Tree* root_ = nullptr;
  std::array<Expr, 2> scheduled_;
  Bindings values_;
  isl::set sizes_;
  isl::set window_;
  std::map<Coordinates, int> numbers_;
  /// For each point, the values of the sequential loops and of the tile loops.
  std::vector<Coordinates> times_;
  std::vector<Coordinates> tiles_;
  IterationSlice slice_;
};

}  // namespace

IterationSlice Model::slice(const SliceRequest& request) const {
  const auto held = isl_->lock();
  return state_->scop ? Slicer(*state_, request).run() : IterationSlice();
}

}  // namespace stepwell::poly
