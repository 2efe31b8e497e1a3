#include <charconv>

#include "core/analysis/constant_range.h"
#include "core/support/table.h"
#include "passes/polyhedral/footprints.h"
#include "passes/polyhedral/polyhedral_passes.h"
#include "passes/polyhedral/strides.h"

namespace stepwell {
namespace poly {
namespace {

/// For one group, in one thread.
constexpr int64_t most_registers = 64;

class Promoter {
 public:
  Promoter(State& state, const KernelSite& site, int64_t shared_bytes, PassContext& context)
      : state_(state),
        scop_(*state.scop),
        root_(*site.node),
        kernel_(state.kernels[root_.kernel]),
        footprints_(state, site),
        limit_(shared_bytes),
        context_(context) {}

  void run() {
    for (Group& group : kernel_.groups) {
      group.origin = context_.derive(scop_.references[group.references[0]].origin);
      const std::string outcome = decide(group);
      const std::string references = text_of_references(scop_, group.references);
      const std::string& first = scop_.references[group.references[0]].text;
      const bool are_several = any_reference(group, [&](const Reference& other) { return other.text != first; });
      context_.note({group.origin}, fmt::format("in {}, {}{} {}", kernel_.name, are_several ? "the group of " : "",
                                                references, outcome));
    }
  }

 private:
  [[nodiscard]] bool any_reference(const Group& group, FunctionRef<bool(const Reference&)> test) const {
    return std::ranges::any_of(group.references, [&](int reference) { return test(scop_.references[reference]); });
  }

  std::string decide(Group& group) {
    const std::string stays = "is not promoted, and stays in global memory: ";
    if (any_reference(group, [](const Reference& reference) { return !reference.is_exact(); }))
      return stays + "its subscripts are not affine";
    if (any_reference(group, [](const Reference& reference) { return reference.is_conditional; }))
      return stays + "data decide whether it is touched";
    if (!group.box) return stays + "no box of a constant size holds what a tile touches";

    const isl::union_set point = footprints_.point(group.depth);
    const bool is_reused_by_a_thread = !footprints_.accesses(group.references, point).is_injective();
    if (is_reused_by_a_thread && into_registers(group, point))
      return "is promoted to registers, because a thread uses each element many times" + traffic(group);

    const Member& along_x = root_.children[0].members[kernel_.axes[0].member];
    const bool is_scattered = any_reference(group, [&](const Reference& reference) {
      return stride_along(state_, root_, along_x, reference) == Stride::Far;
    });
    const bool is_shared_by_threads = is_used_by_several_threads(group);
    const int64_t row = group.box->sides.empty() ? 1 : group.box->sides.back().size;
    if (group.box->elements() == 1) return stays + "a tile touches one element, which the cache can serve";
    if (!is_shared_by_threads && !is_reused_by_a_thread && (!is_scattered || row == 1)) {
      return stays + (is_scattered ? "it is not reused, and a copy would be no better coalesced"
                                   : "it is not reused, and its accesses are coalesced");
    }
    if (is_mostly_empty(group))
      return stays + fmt::format("a tile uses few elements of its {} box", shape_of(*group.box));
    // A column then falls in every bank, and not all in one.
    group.padding = is_scattered && row % 2 == 0 && row < group.box->elements() ? 1 : 0;
    const Array& array = scop_.arrays[group.array];
    const int64_t bytes =
        saturating_multiply(group.box->elements() / row, (row + group.padding) * array.buffer.type().bytes());
    const int64_t rounded = bytes > limit_ ? bytes : (bytes + 7) / 8 * 8;
    if (rounded > limit_ - used_) {
      return stays + fmt::format("it needs {} bytes, and promote.max-shared leaves {}", with_commas(bytes),
                                 with_commas(limit_ - used_));
    }
    used_ += rounded;
    place(group, Memory::Shared, footprints_.tile(group.depth));
    return fmt::format("is promoted to {} bytes of shared memory, because {}{}{}", with_commas(bytes),
                       is_shared_by_threads    ? "several threads use each element"
                       : is_reused_by_a_thread ? "a thread uses its elements many times"
                                               : "its accesses are not coalesced, and those of a copy are",
                       group.padding > 0 ? "; each row is padded by one element against bank conflicts" : "",
                       traffic(group));
  }

  static std::string traffic(const Group& group) {
    const bool comes_in = !group.copied_in.is_empty();
    const bool goes_out = !group.copied_out.is_empty();
    return comes_in && goes_out ? "; it is copied in and out"
           : comes_in           ? "; it is only copied in"
           : goes_out           ? "; it is only copied out, since the tile writes it before reading it"
                                : "; no value crosses the tile's border, so nothing is copied";
  }

  [[nodiscard]] bool is_used_by_several_threads(const Group& group) const {
    const isl::union_set& tile = footprints_.tile(group.depth);
    isl::union_map thread = to_nothing(tile);
    for (const Axis& axis : kernel_.axes)
      thread = with_coordinate(thread, root_.children[0].members[axis.member].value);
    return !footprints_.accesses(group.references, tile).apply_domain(thread).is_injective();
  }

  /// As for a diagonal, whose box is a square.
  [[nodiscard]] bool is_mostly_empty(const Group& group) const {
    const int long_sides =
        static_cast<int>(std::ranges::count_if(group.box->sides, [](const Box::Side& side) { return side.size > 8; }));
    return std::ranges::all_of(group.references, [&](int reference) {
      isl::set elements = footprints_.elements({reference}, footprints_.tile(group.depth)).affine_hull();
      // Fixing one coordinate after another shows how many are free.
      int free = 0;
      for (int d = 0; std::cmp_less(d, elements.tuple_dim()); ++d) {
        free += values_of(elements, d).is_singleton() ? 0 : 1;
        elements = elements.intersect(
            coordinate(elements.space(), d).eq_set(parameter(elements.space(), fmt::format("_e{}", d))));
      }
      return free < long_sides;
    });
  }

  bool into_registers(Group& group, const isl::union_set& point) {
    const std::optional<Box> box = box_around(footprints_.elements(group.references, point));
    if (!box || (box->elements() > 1 && scop_.arrays[group.array].private_loops.empty()) ||
        footprints_.depth_of(*box) > group.depth)
      return false;
    int64_t count = box->elements();
    int64_t steps = 1;
    for (const Axis& axis : kernel_.axes) steps = saturating_multiply(steps, axis.steps());
    count = saturating_multiply(count, steps);
    if (count > most_registers) return false;
    group.box = box;
    place(group, Memory::Register, point);
    return true;
  }

  void place(Group& group, Memory memory, const isl::union_set& instances) {
    const Array& array = scop_.arrays[group.array];
    group.memory = memory;
    group.buffer = Buffer(array.name() + (memory == Memory::Shared ? ".shared" : ".own"), array.buffer.type());
    group.copied_in = group.copied_out = isl::set::empty(array.elements.space());
    for (const int index : group.references) {
      const bool is_write = scop_.references[index].is_write;
      isl::union_set crossing = is_write && !array.is_live_out ? isl::union_set::empty(instances.ctx()) : instances;
      for (const Dependence& value : state_.dependences->flow.values) {
        const isl::union_map pairs = value.pairs;
        if (value.sink == index && has(group, value.source))
          crossing = crossing.subtract(pairs.intersect_domain(instances).range());
        if (value.source != index || array.is_live_out) continue;
        const isl::union_map leaving = has(group, value.sink) ? pairs.subtract_range(instances) : pairs;
        crossing = crossing.unite(leaving.domain().intersect(instances));
      }
      isl::set& copied = is_write ? group.copied_out : group.copied_in;
      copied = coalesced(copied.unite(footprints_.elements({index}, crossing)));
    }
    group.fills_box = memory == Memory::Shared && may_read_more(group) && group.copied_in.n_basic_set() > 1;
  }

  static bool has(const Group& group, int reference) { return std::ranges::count(group.references, reference) > 0; }

  /// Whether copying a stencil's unused corners too is harmless.
  [[nodiscard]] bool may_read_more(const Group& group) const {
    const Array& array = scop_.arrays[group.array];
    const Argument* argument = state_.source.find_argument(array.buffer);
    const auto writes_it = [&](const Group& other) {
      return other.array == group.array && has_write(scop_, other.references);
    };
    const bool can_clamp =
        array.strides.empty() && array.private_loops.empty() && std::ranges::none_of(array.extents, std::logical_not());
    return argument != nullptr && !argument->overwritten && can_clamp &&
           truth(isl_set_is_bounded(array.elements.get())) && std::ranges::none_of(kernel_.groups, writes_it);
  }

  const State& state_;
  const Scop& scop_;
  const Tree& root_;
  KernelPlan& kernel_;
  Footprints footprints_;
  int64_t limit_;
  int64_t used_ = 0;
  PassContext& context_;
};

/// "49152", "48K" or "48KiB".
int64_t shared_limit(const std::string& text, const Architecture& architecture) {
  int bytes = -1;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), bytes);
  const std::string_view unit(end, text.data() + text.size());
  const bool in_kibibytes = unit == "K" || unit == "k" || unit == "KiB" || unit == "KB";
  if (problem != std::errc() || bytes < 0 || (!unit.empty() && !in_kibibytes)) {
    throw refusal({}, "promote.max-shared is a number of bytes, such as 16384 or 48K, not '{}'", text);
  }
  return std::min<int64_t>(int64_t{bytes} * (in_kibibytes ? 1024 : 1), architecture.shared_bytes_per_block);
}

}  // namespace
}  // namespace poly

Program promote_groups(const Program& program, PassContext& context) {
  using namespace poly;
  const int64_t limit = shared_limit(context.option("max-shared"), context.architecture());
  return transform(program, context, [&](State& state) {
    bool promoted = false;
    for (const KernelSite& site : kernel_sites(state.tree)) {
      const std::vector<Group>& groups = state.kernels[site.node->kernel].groups;
      if (groups.empty()) continue;
      Promoter(state, site, limit, context).run();
      promoted |= std::ranges::any_of(groups, [](const Group& group) { return group.memory != Memory::Auto; });
    }
    return promoted ? Change::Loops : Change::Nothing;
  });
}

}  // namespace stepwell
