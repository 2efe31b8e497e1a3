#include "passes/gpu/register_layout.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "core/analysis/simplify.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

constexpr int warp_size = Architecture::warp_size;

/// A constant with the lanes of `like`.
Expr number(int64_t value, const Expr& like) {
  return constant(like->type, value);
}

/// A formula that closes the gaps in a set of offsets: {0, 1, 64, 65} becomes {0, 1, 2, 3}.
struct Compaction {
  explicit Compaction(std::set<int64_t> offsets) {
    while (true) {
      Digit digit{.first = *offsets.begin()};
      for (const int64_t offset : offsets) digit.step = std::gcd(digit.step, offset - digit.first);
      digit.step = std::max<int64_t>(digit.step, 1);
      std::vector<int64_t> dense;
      dense.reserve(offsets.size());
      for (const int64_t offset : offsets) dense.push_back((offset - digit.first) / digit.step);
      while (std::cmp_less(digit.run, dense.size()) && dense[digit.run] == digit.run) ++digit.run;
      if (std::cmp_less(digit.run, dense.size())) digit.period = dense[digit.run];
      if (digit.period != 0 && std::ranges::any_of(dense, [&](int64_t i) { return i % digit.period >= digit.run; })) {
        digit.period = 0;
        digit.run = dense.back() + 1;
      }
      digits.push_back(digit);
      size *= digit.run;
      if (digit.period == 0) return;
      offsets.clear();
      for (const int64_t i : dense) offsets.insert(i / digit.period);
    }
  }

  Expr operator()(Expr offset) const {
    Expr result = number(0, offset);
    int64_t weight = 1;
    for (const Digit& digit : digits) {
      offset = (offset - number(digit.first, offset)) / number(digit.step, offset);
      result = result + (digit.period == 0 ? offset : offset % number(digit.period, offset)) * number(weight, offset);
      offset = offset / number(digit.period, offset);
      weight *= digit.run;
    }
    return result;
  }

  /// In units of `step` from `first`: runs of `run` offsets, one every `period`, or just one if that is 0.
  struct Digit {
    int64_t first = 0;
    int64_t step = 0;
    int64_t run = 0;
    int64_t period = 0;
  };
  std::vector<Digit> digits;
  int64_t size = 1;
};

/// Rows of `row` elements, in which each of `lanes` lanes in turn has `run` elements.
struct LaneRule {
  int64_t run = 1;
  int64_t lanes = 1;
  int64_t row = 0;

  [[nodiscard]] Expr owner(const Expr& i) const { return i % number(row, i) / number(run, i) % number(lanes, i); }
  [[nodiscard]] Expr slot(const Expr& i) const {
    const Expr column = i % number(row, i);
    const int64_t per_row = (row + run * lanes - 1) / (run * lanes) * run;
    return column % number(run, i) + column / number(run * lanes, i) * number(run, i) +
           i / number(row, i) * number(per_row, i);
  }
};

std::string text_of(ThreadPosition thread) {
  if (thread[2] != 0) return fmt::format("({}, {}, {})", thread[0], thread[1], thread[2]);
  return thread[1] != 0 ? fmt::format("({}, {})", thread[0], thread[1]) : std::to_string(thread[0]);
}

class Dealer {
 public:
  Dealer(const Stmt& allocation, Touches& touches, Region& region)
      : allocation_(allocation),
        name_(allocation.as<Allocate>()->buffer.name()),
        size_(*as_integer(flat_size(allocation))),
        touches_(touches),
        region_(region) {}

  RegisterLayout run() {
    for (const Touch& touch : touches_.all) {
      if (!touch.offset) throw cannot_tell(touch);
    }
    if (touches_.all.empty()) return {Scope::Thread, 0, [](const Expr& index) { return index; }};
    const std::optional<Split> split = split_off_thread();
    if (!split || !is_disjoint(*split)) {
      const bool crosses_lanes = find_owners();
      if (crosses_lanes && first_unneeded_) throw Error(*first_unneeded_);
      if (crosses_lanes) return across_lanes();
    }
    if (!split || !unneeded_.empty())
      return {Scope::Thread, static_cast<int>(size_), [](const Expr& index) { return index; }, unneeded_};
    const Compaction compaction(split->rests);
    return {Scope::Thread, static_cast<int>(compaction.size), [compaction, part = split->part](const Expr& index) {
              return compaction(index - broadcast(part, index->type.lanes));
            }};
  }

 private:
  /// Every offset as `part + rest`, where the part is one function of the thread, and the rest is the same in all.
  struct Split {
    Expr part;
    std::set<int64_t> rests;
    /// The most threads on each axis.
    Touch widest;
  };

  [[nodiscard]] Error cannot_tell(const Touch& touch) const {
    return refusal(allocation_.where(), "{} is in registers, but there is no telling which thread owns {}[{}]", name_,
                   name_, brief(touch.index))
        .note(fmt::format("{} {} it on line {}", touch.stage->name, touch.is_write ? "writes" : "reads",
                          touch.stmt->where().line))
        .help("use store_in(MemoryType::GPUShared), or leave out store_in");
  }

  void for_each_value(const Touch& touch, const Expr& expr, bool one_thread,
                      FunctionRef<void(ThreadPosition, int64_t)> action) {
    if (!touches_.for_each_value(touch, expr, one_thread, action)) throw cannot_tell(touch);
  }

  /// `offset - part`, where an axis that the stage does not use has index 0.
  [[nodiscard]] Expr rest_of(const Touch& touch, const Expr& part) const {
    Substitution unused;
    for (int axis = 0; axis < 3; ++axis) {
      if (touch.extents[axis] == 1) unused[touches_.threads[axis]] = 0;
    }
    return simplify(substitute(touch.offset - part, unused));
  }

  std::optional<Split> split_off_thread() {
    Split split;
    Linear longest;
    for (const Touch& touch : touches_.all) {
      const Linear part = touches_.thread_part(touch.offset);
      if (part.terms.size() > longest.terms.size()) longest = part;
      for (int axis = 0; axis < 3; ++axis)
        split.widest.extents[axis] = std::max(split.widest.extents[axis], touch.extents[axis]);
    }
    split.part = longest.to_expr();
    for (const Touch& touch : touches_.all) {
      const Expr rest = rest_of(touch, split.part);
      if (touches_.depends_on_thread(rest)) return std::nullopt;
      for_each_value(touch, rest, true, [&](ThreadPosition, int64_t value) { split.rests.insert(value); });
    }
    return split.rests.empty() ? std::nullopt : std::optional(split);
  }

  /// The quick proof, which needs no guards.
  bool is_disjoint(const Split& split) {
    constexpr int64_t largest_table = 1 << 20;
    if (size_ > largest_table) return false;
    std::vector<bool> taken(size_);
    bool disjoint = true;
    const auto take = [&](ThreadPosition, int64_t start) {
      for (auto rest = split.rests.lower_bound(-start); disjoint && rest != split.rests.end() && start + *rest < size_;
           ++rest) {
        disjoint = !taken[start + *rest];
        taken[start + *rest] = true;
      }
    };
    return touches_.for_each_value(split.widest, split.part, false, take) && disjoint;
  }

  /// Returns whether some lane reads what another wrote.
  bool find_owners() {
    bool crosses_lanes = false;
    for (const Touch& touch : touches_.all) {
      for_each_value(touch, touch.offset, false, [&](ThreadPosition thread, int64_t element) {
        if (element < 0 || element >= size_) return;
        const auto owner = touch.is_write ? owners_.try_emplace(element, thread, &touch).first : owners_.find(element);
        if (owner == owners_.end() || owner->second.first == thread) return;
        const auto& [writer, write] = owner->second;
        const bool same_row = writer[1] == thread[1] && writer[2] == thread[2];
        const bool on_lanes = (touch.stage->nest.on_lanes() || write->stage->nest.on_lanes()) &&
                              std::max(thread[0], writer[0]) < warp_size;
        if (!touch.is_write && same_row && on_lanes) {
          crosses_lanes = true;
          return;
        }
        if (is_needed(element)) throw shared_by(element, thread, touch);
        if (!first_unneeded_) first_unneeded_ = shared_by(element, thread, touch);
        unneeded_.insert(element);
      });
    }
    return crosses_lanes;
  }

  /// Whether its value may reach anything but the element itself.
  bool is_needed(int64_t element) {
    if (!needed_) {
      needed_.emplace();
      for (const Touch& touch : touches_.all) {
        if (touch.is_write || touch.feeds_itself) continue;
        for_each_value(touch, touch.offset, false, [&](ThreadPosition, int64_t read) { needed_->insert(read); });
      }
    }
    return needed_->contains(element);
  }

  [[nodiscard]] Error shared_by(int64_t element, ThreadPosition thread, const Touch& touch) const {
    const auto& [writer, write] = owners_.at(element);
    return refusal(allocation_.where(), "{} is in registers, but {} {} another thread's part of it", name_,
                   touch.stage->name, touch.is_write ? "writes" : "reads")
        .note(fmt::format("thread {} {} element {} on line {}, and thread {} writes it on line {}", text_of(thread),
                          touch.is_write ? "writes" : "reads", element, touch.stmt->where().line, text_of(writer),
                          write->stmt->where().line))
        .note("a register belongs to one thread; only the lanes of one row can read each other's, by shuffles")
        .help(
            "use store_in(MemoryType::GPUShared); or tile every stage that touches it alike; or put its loop on "
            "gpu_lanes");
  }

  RegisterLayout across_lanes() {
    const Dim3 block = region_.node.block[0] ? region_.block() : Dim3{warp_size, 1, 1};
    const int64_t width = region_.value(block[0]).value_or(warp_size);
    if (width % warp_size != 0 && warp_size % width != 0) {
      throw not_ready(region_.stmt.where(), "this block's rows straddle warps", "measure-block");
    }
    // Each row of threads has its own part of the buffer, so offsets are measured from that part's start.
    Linear row_part;
    LaneRule rule;
    for (const Touch& touch : touches_.all) {
      Linear part = touches_.thread_part(touch.offset);
      const int64_t stride = part.coefficient_of(touches_.threads[0]);
      if (touch.is_write && stride > 0 && touch.extents[0] > rule.lanes) rule = {stride, touch.extents[0]};
      std::erase_if(part.terms, [&](const Linear::Term& term) { return uses(term.atom, touches_.threads[0]); });
      if (part.terms.size() > row_part.terms.size()) row_part = part;
    }
    const Expr row_start = row_part.to_expr();
    std::map<int64_t, int> lane_of_offset;
    for (const Touch& touch : touches_.all) {
      if (!touch.is_write) continue;
      for_each_value(touch, rest_of(touch, row_start), false, [&](ThreadPosition thread, int64_t offset) {
        if (offset < 0 || lane_of_offset.try_emplace(offset, thread[0]).first->second != thread[0]) throw irregular();
      });
    }
    if (rule.lanes > warp_size) throw irregular();
    rule.row = row_length(rule, lane_of_offset);

    std::set<int64_t> slots;
    for (const auto& [offset, lane] : lane_of_offset)
      slots.insert(*as_integer(simplify(rule.slot(static_cast<int>(offset)))));
    const Compaction compaction(slots);
    const Expr first_lane = first_lane_of_row(block, touches_.threads[1], touches_.threads[2]);
    return {Scope::Warp, static_cast<int>(compaction.size), [=](const Expr& index) {
              const Expr offset = index - broadcast(row_start, index->type.lanes);
              return compaction(rule.slot(offset)) * number(warp_size, index) +
                     broadcast(first_lane, index->type.lanes) + rule.owner(offset);
            }};
  }

  /// A row starts with an element of lane 0; or else the whole buffer is one row.
  [[nodiscard]] int64_t row_length(LaneRule rule, const std::map<int64_t, int>& lane_of_offset) const {
    const int64_t turn = rule.run * rule.lanes;
    std::vector<int64_t> lengths = {(size_ + turn) / turn * turn};
    for (const auto& [offset, lane] : lane_of_offset) {
      if (lane == 0 && offset > 0) lengths.push_back(offset);
    }
    for (const int64_t row : lengths) {
      const auto fits = [&](const auto& entry) { return entry.first % row / rule.run % rule.lanes == entry.second; };
      if (std::ranges::all_of(lane_of_offset, fits)) return row;
    }
    throw irregular();
  }

  [[nodiscard]] Error irregular() const {
    return refusal(allocation_.where(), "{} is in registers, but its elements are not dealt out to the lanes in turn",
                   name_)
        .note("a shuffle needs a formula for the lane that holds each element")
        .help("put the same loop on gpu_lanes in each of its definitions, or use store_in(MemoryType::GPUShared)");
  }

  const Stmt& allocation_;
  const std::string& name_;
  int64_t size_;
  Touches& touches_;
  Region& region_;
  /// The thread that writes each element, and where.
  std::unordered_map<int64_t, std::pair<ThreadPosition, const Touch*>> owners_;
  std::optional<std::set<int64_t>> needed_;
  std::set<int64_t> unneeded_;
  /// Shuffles need one owner for every element, so with lanes this is still the refusal.
  std::optional<Error> first_unneeded_;
};

}  // namespace

RegisterLayout lay_out_registers(const Stmt& allocation, Touches& touches, Region& region) {
  std::optional<Error> first;
  for (;; touches.heed_whole_guards()) {
    try {
      return Dealer(allocation, touches, region).run();
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Refused) throw;
      // The second try may only have run out of budget, which tells the user less.
      if (first) throw Error(*first);
      first = error;
    }
  }
}

bool fits_in_registers(const Stmt& allocation, Region& region) {
  if (!as_integer(flat_size(allocation))) return false;
  const Buffer& buffer = allocation.as<Allocate>()->buffer;
  try {
    const BlockOutline outline(region);
    Touches touches(region, outline, buffer);
    return int64_t{Dealer(allocation, touches, region).run().elements} * buffer.type().bytes() <= most_register_bytes;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Refused) throw;
    return false;
  }
}

Expr first_lane_of_row(const Dim3& block, const Expr& y, const Expr& z) {
  const int64_t width = as_integer(block[0]).value_or(warp_size);
  if (width < 1 || width >= warp_size) return 0;
  return simplify((y + z * block[1]) % static_cast<int>(warp_size / width) * block[0]);
}

}  // namespace stepwell
