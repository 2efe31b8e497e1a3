#include "passes/schedule/inner_producers.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/schedule/iterations.h"
#include "passes/statements.h"

namespace stepwell {
namespace {

class Fitter {
 public:
  Fitter(const ValueBounds& values, StorageSizer& sizer, Prover& prover, PassContext& context)
      : values_(values), sizer_(sizer), prover_(prover), context_(context) {}

  /// Outer producers first, since cutting one leaves less for those inside it to supply.
  Stmt visit(const Stmt& stmt) {
    return map_bodies(stmt, [&](const Block& body) {
      const Prover::Scope scope(prover_);
      assume_entry(stmt, body, prover_);
      Block block = fitted(body);
      for (Stmt& inner : block) {
        if (inner.as<For>() != nullptr) enter(inner);
        inner = visit(inner);
        sizer_.leave(inner);
      }
      return block;
    });
  }

  Block shrunk;

 private:
  void enter(const Stmt& stmt) {
    prover_.learn(stmt);
    sizer_.enter(stmt);
  }

  /// From consumers to producers, as in bounds inference. The block itself if no shared buffer gets smaller.
  Block fitted(const Block& original) {
    Footprints touched(prover_, values_);
    std::unordered_map<Buffer, size_t> places;
    bool has_shared = false;
    for (size_t i = 0; i < original.size(); ++i) {
      if (original[i].as<For>() == nullptr) enter(original[i]);
      if (const auto* let = original[i].as<Let>()) touched.hide(*let);
      if (const auto* allocate = original[i].as<Allocate>()) {
        places[allocate->buffer] = i;
        touched.watch(allocate->buffer);
        has_shared |= sizer_.is_shared(allocate->buffer);
      }
    }
    if (!has_shared) return original;

    Block block = original;
    const std::vector<Producer> producers = Producer::all_in(block);
    size_t unseen = block.size();
    for (const Producer& producer : std::views::reverse(producers)) {
      while (&block[unseen - 1] != &producer.definitions().back()) touched.add(block[--unseen]);
      const std::vector<Buffer> own = components_of(producer.last());
      if (!std::ranges::all_of(own, [&](const Buffer& buffer) { return places.contains(buffer); })) continue;
      // Shorter thread loops would hand a register to another thread than the one that reads it.
      const Allocate& storage = *block[places[own[0]]].as<Allocate>();
      if (storage.wanted != Memory::Register) cut(producer, storage.shape, touched.box(own));
    }
    while (unseen > 0) touched.add(block[--unseen]);

    const size_t earlier = shrunk.size();
    for (Stmt& stmt : block) {
      const auto* allocate = stmt.as<Allocate>();
      if (allocate == nullptr || !sizer_.is_shared(allocate->buffer)) continue;
      Allocate smaller = around(*allocate, touched.box({allocate->buffer}));
      if (!sizer_.is_smaller(smaller.shape, allocate->shape)) continue;
      stmt = stmt.rewritten(std::move(smaller));
      shrunk.push_back(stmt);
    }
    return shrunk.size() > earlier ? block : original;
  }

  /// The part of `stored` that `used` may reach.
  [[nodiscard]] Range overlap(const Range& stored, const Interval& used) const {
    return used.bounded() ? intersect({used.low, simplify_bound(used.high + 1, prover_)}, stored, prover_) : stored;
  }

  void cut(const Producer& producer, const std::vector<Range>& stored, const std::vector<Interval>& read) {
    for (int dimension = 0; read.size() == stored.size() && dimension < std::ssize(read); ++dimension) {
      if (!producer.obstacle_to_cutting(dimension).empty()) continue;
      const Range needed = overlap(stored[dimension], read[dimension]);
      if (!equal(needed.begin, stored[dimension].begin))
        producer.cut({dimension, needed.begin, true}, prover_, context_);
      if (!equal(needed.end, stored[dimension].end)) producer.cut({dimension, needed.end, false}, prover_, context_);
    }
  }

  [[nodiscard]] Allocate around(Allocate allocate, const std::vector<Interval>& touched) const {
    for (size_t i = 0; touched.size() == allocate.shape.size() && i < touched.size(); ++i) {
      Range range = overlap(allocate.shape[i], touched[i]);
      const Expr extent = extent_of(range, prover_);
      if (const std::optional<int64_t> most = prover_.maximum(extent); most && *most >= 0 && *most <= INT32_MAX)
        range.end = simplify(range.begin + sizer_.rounded(allocate.buffer, extent, static_cast<int>(*most)));
      if (sizer_.is_smaller({range}, {allocate.shape[i]}) || !as_integer(extent_of(allocate.shape[i])))
        allocate.shape[i] = range;
    }
    return allocate;
  }

  const ValueBounds& values_;
  StorageSizer& sizer_;
  Prover& prover_;
  PassContext& context_;
};

}  // namespace

Block fit_inner_producers(const Producer& producer, const ValueBounds& values, StorageSizer& sizer, Prover& prover,
                          PassContext& context) {
  Fitter fitter(values, sizer, prover, context);
  for (Stmt& definition : producer.definitions()) {
    if (holds_any<Allocate>({definition})) definition = fitter.visit(definition);
  }
  return std::move(fitter.shrunk);
}

void explain_fitted(const Block& allocations, PassContext& context) {
  for (const Stmt& stmt : allocations) {
    context.note({stmt.origin()}, fmt::format("{} computes and keeps only what its sliding consumer's new edge reads",
                                              stmt.as<Allocate>()->buffer.name()));
  }
}

}  // namespace stepwell
