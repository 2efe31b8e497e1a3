// A statement's instances in the plane of two loops, few enough to draw.

#include <numeric>

#include "core/analysis/linear.h"
#include "passes/polyhedral/loops/kernel_writer.h"
#include "passes/wording.h"

namespace stepwell::poly {
namespace {

using Coordinates = std::vector<int64_t>;

isl::set with_values(const isl::set& set, int loop, int64_t first, int64_t count) {
  const isl::space space = set.space();
  return set.intersect(between(number(space, first), coordinate(space, loop), number(space, first + count)));
}

IterationSlice::Fixed range_of(const isl::set& set, int loop) {
  const int64_t lowest = integer_of(set.dim_min_val(loop));
  return {loop, lowest, lowest, integer_of(set.dim_max_val(loop))};
}

/// Of the first, middle and last value of a loop, the one that leaves the most of the plane. In a triangle they differ.
int64_t roomiest_value(const isl::set& set, const IterationSlice::Fixed& range, const IterationSlice& plane) {
  const auto area_at = [&](int64_t value) {
    const isl::set rest = with_values(set, range.loop, value, 1);
    if (rest.is_empty()) return 0.0;
    const IterationSlice::Fixed across = range_of(rest, plane.across);
    const IterationSlice::Fixed down = range_of(rest, plane.down);
    return static_cast<double>(across.highest - across.lowest + 1) *
           static_cast<double>(down.highest - down.lowest + 1);
  };
  return std::ranges::max({range.lowest, std::midpoint(range.lowest, range.highest), range.highest}, {}, area_at);
}

/// The first value of a loop at which a step along it enters another tile.
std::optional<int64_t> first_border(const isl::set& set, int loop, std::span<const isl::pw_aff> tile_loops) {
  const isl::multi_aff same = set.space().identity_multi_aff_on_domain();
  const isl::multi_aff previous = same.set_at(loop, same.at(loop).add_constant(-1));
  isl::set entering = isl::set::empty(set.space());
  for (const isl::pw_aff& tile : tile_loops) entering = entering.unite(tile.ne_set(tile.pullback(previous)));
  entering = entering.intersect(set).intersect(set.preimage(previous));
  return entering.is_empty() ? std::nullopt : std::optional(integer_of(entering.dim_min_val(loop)));
}

class Slicer {
 public:
  Slicer(const State& state, const SliceRequest& request)
      : state_(state),
        scop_(*state.scop),
        request_(request),
        statement_(scop_.statements.at(request.statement)),
        iterators_(scop_.iterators_of(statement_)),
        sizes_(scop_.present_sizes(statement_.domain.ctx())),
        values_(scop_.values) {}

  IterationSlice run() {
    if (iterators_.empty()) return slice_;
    choose_plane();
    const isl::set present = statement_.domain.intersect_params(sizes_);
    if (present.is_empty()) return slice_;
    sizes_ = present.params();
    window_ = present.project_out_all_params();
    enter_loops();
    // A param that is read from memory has no present value, and a picture for a guess would mislead.
    slice_.is_cut = !window_.intersect_params(sizes_).is_subset(present) || !read_loop_values();
    if (slice_.is_cut) return slice_;
    cut_window();
    window_.foreach_point([&](const isl::point& point) { instances_[coordinates_of(point)].loops = loops_at(point); });
    for (auto& [coordinates, instance] : instances_) {
      instance.number = static_cast<int>(slice_.points.size());
      slice_.points.push_back(describe(coordinates, instance.loops));
    }
    place_as_scheduled();
    slice_.steps =
        rank(&IterationSlice::Point::step, [&](size_t at) { return members_[at]->role == LoopRole::Sequential; });
    if (tile_loops_ > 0) rank(&IterationSlice::Point::tile, [&](size_t at) { return at < host_loops_ + tile_loops_; });
    if (state_.dependences) add_arrows();
    return slice_;
  }

 private:
  struct Instance {
    /// The values of the schedule's loops.
    Coordinates loops;
    int number = 0;
  };

  void choose_plane() {
    const int count = static_cast<int>(iterators_.size());
    const auto is_loop = [&](int loop) { return loop >= 0 && loop < count; };
    const int innermost = count - (count > 1 && request_.down == count - 1 ? 2 : 1);
    slice_.across = is_loop(request_.across) ? request_.across : innermost;
    const int next = count - (slice_.across == count - 1 ? 2 : 1);
    slice_.down = is_loop(request_.down) && request_.down != slice_.across ? request_.down : next;
  }

  /// Goes down to the statement as generate_body does, so that blocks are counted from where its grid starts.
  void enter_loops() {
    members_ = members_around(state_.tree, statement_);
    const auto holds = [&](const Tree& node) { return std::ranges::count(node.statements(), request_.statement) > 0; };
    Parameters names = scop_.parameters;
    Inside inside{state_.tree.instances, all_params(sizes_.ctx())};
    const Tree* node = &state_.tree;
    for (; node->has_kernel(); node = &*std::ranges::find_if(node->children, holds)) {
      inside.instances = inside.instances.intersect(node->instances);
      if (node->kernel >= 0) break;
      for (const Member& member : node->members) {
        inside.enter(member, host_param(host_loops_), names);
        names.bind(host_param(host_loops_++), host_variables_.emplace_back(member.name));
      }
    }
    if (node->kernel < 0) return;
    kernel_ = &state_.kernels[node->kernel];
    tile_loops_ = kernel_->tile.size();
    inside.enter_guard(names, true);
    for (const Axis& axis : kernel_->axes) {
      first_tiles_.push_back(Inside(inside).enter(node->members[axis.member], tile_param(axis.member), names).begin);
    }
  }

  /// Returns whether the present sizes settle them all.
  bool read_loop_values() {
    return std::ranges::all_of(members_, [&](const Member* member) {
      const isl::map value = without_params(value_in(*member, statement_).as_map()).intersect_domain(window_);
      if (!value.is_single_valued()) return false;
      loop_values_.push_back(value.as_pw_multi_aff().at(0));
      return true;
    });
  }

  [[nodiscard]] isl::map without_params(const isl::map& map) const {
    return map.intersect_params(sizes_).project_out_all_params();
  }

  /// The plane's loops come last, so that their ranges are those within it.
  void cut_window() {
    for (int loop = 0; loop < std::ssize(iterators_); ++loop) {
      if (loop != slice_.across && loop != slice_.down) cut(loop, 1);
    }
    if (slice_.down >= 0) cut(slice_.down, request_.side);
    cut(slice_.across, request_.side);
  }

  void cut(int loop, int count) {
    if (window_.is_empty()) return;
    IterationSlice::Fixed range = range_of(window_, loop);
    const bool is_in_plane = loop == slice_.across || loop == slice_.down;
    if (const auto given = request_.fixed.find(loop); given != request_.fixed.end()) {
      range.value = given->second;
    } else if (!is_in_plane) {
      range.value = roomiest_value(window_, range, slice_);
    } else {
      const auto border = first_border(window_, loop, std::span(loop_values_).subspan(host_loops_, tile_loops_));
      if (border && *border >= range.lowest + count - 1) range.value = *border - count / 2;
    }
    range.value = std::max(range.lowest, std::min(range.value, range.highest - count + 1));
    slice_.is_cut |= is_in_plane && range.highest - range.lowest >= count;
    slice_.fixed.push_back(range);
    window_ = with_values(window_, loop, range.value, count);
  }

  [[nodiscard]] Coordinates loops_at(const isl::point& point) const {
    Coordinates values;
    for (const isl::pw_aff& loop : loop_values_) values.push_back(integer_of(loop.eval(point)));
    return values;
  }

  IterationSlice::Point describe(const Coordinates& coordinates, const Coordinates& loops) {
    const auto bind = [&](const std::vector<Var>& variables, const Coordinates& values) {
      for (size_t i = 0; i < variables.size(); ++i) values_[variables[i]] = Scalar::from_integer(types::i32, values[i]);
    };
    bind(iterators_, coordinates);
    bind(host_variables_, loops);
    IterationSlice::Point point{{coordinates[slice_.across], slice_.down < 0 ? 0 : coordinates[slice_.down]}};
    if (kernel_ != nullptr && state_.is_mapped) place_on_gpu(point, std::span(loops).subspan(host_loops_));
    for (const int index : statement_.references) {
      const std::string access = access_text(scop_.references[index]);
      if (std::ranges::count(point.accesses, access) == 0) point.accesses.push_back(access);
    }
    return point;
  }

  [[nodiscard]] std::string access_text(const Reference& reference) const {
    const std::string verb = reference.is_conditional ? (reference.is_write ? "may write " : "may read ")
                                                      : (reference.is_write ? "writes " : "reads ");
    Coordinates element;
    for (const Expr& subscript : reference.subscripts) {
      const std::optional<int64_t> value = subscript ? evaluate_integer(subscript, values_) : std::nullopt;
      if (!value) return verb + reference.text;
      element.push_back(*value);
    }
    return verb + element_text(scop_.arrays[reference.array], element);
  }

  /// As the hardware counts them, from 0 in each launch. `loops` are the tile loops, then the point loops.
  void place_on_gpu(IterationSlice::Point& point, std::span<const int64_t> loops) const {
    std::array<int64_t, 3> block = {};
    std::array<int64_t, 3> thread = {};
    for (size_t a = 0; a < kernel_->axes.size(); ++a) {
      const Axis& axis = kernel_->axes[a];
      const std::optional<int64_t> first = evaluate_integer(first_tiles_[a], values_);
      if (!first) return;
      const int64_t tile = loops[axis.member];
      block[a] = axis.blocks > 0 ? (tile - *first) % axis.blocks : tile - *first;
      thread[a] = (loops[tile_loops_ + axis.member] - tile * kernel_->tile[axis.member]) % axis.threads;
    }
    point.block = block;
    point.thread = thread;
  }

  /// The outermost loops of the schedule that move with those of the plane, and independently of each other.
  [[nodiscard]] std::vector<size_t> loops_for_the_plane() const {
    std::vector<size_t> chosen;
    std::array<int64_t, 2> first = {};
    for (size_t at = 0; at < members_.size() && chosen.size() < 2; ++at) {
      if (at >= host_loops_ && at < host_loops_ + tile_loops_) continue;
      const Linear value(expr_in(scop_, *members_[at], statement_));
      const std::array<int64_t, 2> slope = {value.coefficient_of(iterators_[slice_.across]),
                                            slice_.down < 0 ? 0 : value.coefficient_of(iterators_[slice_.down])};
      if (chosen.empty() ? slope == first : slope[0] * first[1] == slope[1] * first[0]) continue;
      if (chosen.empty()) first = slope;
      // The outer loop runs down the page, as in the text.
      chosen.insert(chosen.begin(), at);
    }
    return chosen;
  }

  void place_as_scheduled() {
    const std::vector<size_t> chosen = loops_for_the_plane();
    std::set<std::array<int64_t, 2>> places;
    for (const auto& [coordinates, instance] : instances_) {
      std::array<int64_t, 2>& place = slice_.points[instance.number].scheduled;
      for (size_t axis = 0; axis < chosen.size(); ++axis) place[axis] = instance.loops[chosen[axis]];
      places.insert(place);
    }
    if (chosen.size() == (slice_.down < 0 ? 1U : 2U) && places.size() == instances_.size()) {
      for (size_t axis = 0; axis < chosen.size(); ++axis)
        slice_.scheduled_names[axis] = brief(expr_in(scop_, *members_[chosen[axis]], statement_));
      return;
    }
    // No two loops tell the points apart, as where a loaded schedule has tiles of its own.
    for (IterationSlice::Point& point : slice_.points) point.scheduled = point.written;
    slice_.scheduled_names = {iterators_[slice_.across].name(), slice_.down < 0 ? "" : iterators_[slice_.down].name()};
  }

  /// Numbers the points in the order of some of the schedule's loops, and returns how many numbers that takes.
  int rank(int IterationSlice::Point::* field, FunctionRef<bool(size_t loop)> counts) {
    std::map<Coordinates, std::vector<int>> by_key;
    for (const auto& [coordinates, instance] : instances_) {
      Coordinates key;
      for (size_t at = 0; at < members_.size(); ++at) {
        if (counts(at)) key.push_back(instance.loops[at]);
      }
      by_key[key].push_back(instance.number);
    }
    int next = 0;
    for (const auto& [key, numbers] : by_key) {
      for (const int number : numbers) slice_.points[number].*field = next;
      ++next;
    }
    return next;
  }

  void add_arrows() {
    const auto is_here = [&](int reference) { return scop_.references[reference].statement == request_.statement; };
    const std::vector<std::vector<const Dependence*>> all = merged_dependences(state_);
    for (int index = 0; index < std::ssize(all); ++index) {
      const Dependence& first = *all[index][0];
      std::set<std::pair<int, int>> pairs;
      bool is_whole = is_here(first.source) && is_here(first.sink);
      if (is_whole) {
        for (const Dependence* dependence : all[index]) is_whole &= gather_pairs(*dependence, pairs);
      }
      for (const auto& [from, to] : pairs)
        slice_.arrows.push_back({from, to, first.kind, scop_.arrays[scop_.references[first.source].array].name()});
      if (!is_whole && (is_here(first.source) || is_here(first.sink))) slice_.unseen_dependences.push_back(index);
    }
  }

  /// Returns whether there are any.
  bool gather_pairs(const Dependence& dependence, std::set<std::pair<int, int>>& out) const {
    isl::map pairs = without_params(dependence.pairs).intersect_domain(window_).intersect_range(window_);
    if (!is_sparse(dependence)) pairs = nearest(pairs);
    pairs.wrap().flatten().foreach_point([&](const isl::point& pair) {
      const Coordinates both = coordinates_of(pair);
      const auto middle = both.begin() + std::ssize(iterators_);
      out.emplace(instances_.at({both.begin(), middle}).number, instances_.at({middle, both.end()}).number);
    });
    return !pairs.is_empty();
  }

  /// Whether an instance at one end has a single partner at the other. Where data decide, every pair may depend.
  [[nodiscard]] bool is_sparse(const Dependence& dependence) const {
    const Reference& source = scop_.references[dependence.source];
    const Reference& sink = scop_.references[dependence.sink];
    const bool is_anti = dependence.kind == DependenceKind::Anti;
    return source.is_exact() && sink.is_exact() && (is_anti ? sink : source).is_certain;
  }

  /// From each source to the first of its sinks in the written order.
  [[nodiscard]] isl::map nearest(const isl::map& pairs) const {
    isl::multi_aff upwards = window_.space().identity_multi_aff_on_domain();
    for (int loop = 0; loop < std::ssize(iterators_); ++loop) {
      if (scop_.loops[statement_.loops[loop]].is_descending) upwards = upwards.set_at(loop, upwards.at(loop).neg());
    }
    return pairs.preimage_range(upwards).lexmin().preimage_range(upwards);
  }

  const State& state_;
  const Scop& scop_;
  const SliceRequest& request_;
  const Statement& statement_;
  std::vector<Var> iterators_;
  isl::set sizes_;
  Bindings values_;

  /// The schedule's loops around the statement, outermost first: the host's, the kernel's tile loops, and the rest.
  std::vector<const Member*> members_;
  std::vector<isl::pw_aff> loop_values_;
  size_t host_loops_ = 0;
  size_t tile_loops_ = 0;
  const KernelPlan* kernel_ = nullptr;
  /// For each of its axes, the tile that block 0 takes, in terms of the host's loops.
  std::vector<Expr> first_tiles_;
  std::vector<Var> host_variables_;

  isl::set window_;
  std::map<Coordinates, Instance> instances_;
  IterationSlice slice_;
};

}  // namespace

IterationSlice Model::slice(const SliceRequest& request) const {
  const auto held = isl_->lock();
  return state_->scop ? Slicer(*state_, request).run() : IterationSlice();
}

}  // namespace stepwell::poly
