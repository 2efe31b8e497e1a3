#include <algorithm>
#include <functional>
#include <unordered_map>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/packing/tie_break.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

using namespace packing;

/// Packs one arena by every strategy, so that they can be compared, and explains the one that was asked for.
class ArenaPacker {
 public:
  ArenaPacker(Region& region, const BlockOutline& outline, Memory memory, PassContext& context)
      : region_(region), outline_(outline), arena_(region, outline, memory), context_(context) {
    facts_.strategy = context.option("strategy");
  }

  [[nodiscard]] bool empty() const { return arena_.tenants.empty(); }
  [[nodiscard]] const PackingFacts& facts() const { return facts_; }

  /// Returns the arena's size. Each tenant is added to `allocations`, and its new declaration to `placed`.
  Expr pack(const barriers::Host& host, std::vector<AllocationFacts>& allocations,
            std::unordered_map<const void*, Stmt>& placed) {
    measure();
    // Only for comparison, numbers will do, and a sum of a thousand run-time sizes is slow to build.
    const Layout apart = lay_out_apart(facts_.strategy == "none" ? arena_ : arena_.at_current_sizes());
    const Layout slots = lay_out_in_slots(arena_);
    const auto break_tie = [&](Puzzle& puzzle) { spare_barriers(arena_, outline_, host, puzzle); };
    const std::pair<const char*, Layout> layouts[] = {
        {"none", apart}, {"slots", slots}, {"offsets", lay_out_at_offsets(arena_, slots, break_tie)}};
    const Layout& chosen = std::ranges::find(layouts, facts_.strategy, [](const auto& l) { return l.first; })->second;
    check_limit(region_.value(chosen.bytes));

    auto strategies = std::make_shared<std::vector<StrategyFacts>>();
    for (const auto& [name, layout] : layouts) {
      strategies->push_back(describe(name, layout, static_cast<int>(allocations.size())));
    }
    facts_.strategies = std::move(strategies);
    for (size_t i = 0; i < arena_.tenants.size(); ++i) {
      const Tenant& tenant = arena_.tenants[i];
      Allocate allocate = *tenant.stmt->as<Allocate>();
      allocate.offset = chosen.offsets[i];
      allocate.live = tenant.live;
      const Stmt stmt = tenant.stmt->rewritten(std::move(allocate));
      allocations.push_back(allocation_facts(stmt, tenant.live, region_.bindings()));
      placed.emplace(tenant.stmt->identity(), stmt);
    }
    explain_places(chosen, std::span(allocations).last(arena_.tenants.size()));
    explain_size(region_.value(chosen.bytes), region_.value(slots.bytes));
    return chosen.bytes;
  }

 private:
  [[nodiscard]] bool is_shared() const { return arena_.memory == Memory::Shared; }

  /// In 64 bits, and so before the layouts, whose sums are i32 expressions.
  void measure() {
    for (const Tenant& tenant : arena_.tenants) check_limit(tenant.bytes_now);
    const std::vector<Piece> pieces = arena_.pieces_now();
    if (pieces.size() != arena_.tenants.size()) return;
    facts_.unpacked_bytes = 0;
    for (const Piece& piece : pieces) *facts_.unpacked_bytes += piece.bytes;
    facts_.peak_live_bytes = lower_bound(pieces);
    check_limit(facts_.strategy == "none" ? facts_.unpacked_bytes : facts_.peak_live_bytes);
  }

  void check_limit(Size bytes) const {
    constexpr int most_pool_bytes = 1 << 30;
    const Architecture& architecture = context_.architecture();
    const int limit = is_shared() ? architecture.shared_bytes_per_block : most_pool_bytes;
    if (bytes.value_or(0) <= limit) return;
    std::vector<Tenant> largest = arena_.tenants;
    std::ranges::stable_sort(largest, std::greater(), &Tenant::bytes_now);
    Error error = refusal(largest[0].stmt->where(), "this kernel needs at least {} bytes of {} a block; {} allows {}",
                          *bytes, memory_name(), is_shared() ? architecture.name : "Stepwell", limit);
    for (size_t i = 0; i < std::min<size_t>(largest.size(), 3) && largest[i].bytes_now; ++i) {
      const Buffer& buffer = largest[i].buffer();
      const int64_t size = *largest[i].bytes_now;
      error.diagnostic.notes.push_back(
          fmt::format("{} takes {} bytes: {} of {}, to span all that one block reads of it", buffer.name(), size,
                      count_of(size / buffer.type().bytes(), "element"), to_string(buffer.type())));
    }
    throw std::move(error).help(fmt::format("shrink the tile, or compute {} at an inner loop, at the root, or inline",
                                            largest[0].buffer().name()));
  }

  [[nodiscard]] const char* memory_name() const { return is_shared() ? "shared memory" : "the global pool"; }

  /// `first` is the place of the first tenant among the kernel's allocations.
  [[nodiscard]] StrategyFacts describe(const char* name, const Layout& layout, int first) const {
    StrategyFacts strategy{name, region_.value(layout.bytes)};
    strategy.steps.reserve(layout.decisions.size());
    for (const Decision& decision : layout.decisions) {
      PackingStep step{first + decision.tenant, region_.value(layout.offsets[decision.tenant]),
                       fmt::format("{} takes {}", arena_.name_of(decision.tenant), decision.reason)};
      for (const Miss& miss : decision.misses) {
        step.losers.push_back({region_.value(miss.offset), miss.loss, miss.rival < 0 ? -1 : first + miss.rival});
      }
      strategy.steps.push_back(std::move(step));
    }
    return strategy;
  }

  [[nodiscard]] std::string stage_text(int stage) const {
    return std::cmp_less(stage, outline_.stages.size())
               ? fmt::format("stage {} ({})", stage, outline_.stages[stage].name)
               : "no stage";
  }

  /// The youngest of the buffers that had some of this one's bytes before it, or null.
  static const AllocationFacts* predecessor(std::span<const AllocationFacts> buffers, int index) {
    constexpr int furthest_back = 256;
    const auto starts_before_end = [](const AllocationFacts& a, const AllocationFacts& b) {
      return a.offset && b.offset && b.bytes > 0 && *a.offset < *b.offset + *b.bytes;
    };
    for (int older = index; older-- > std::max(index - furthest_back, 0);) {
      if (starts_before_end(buffers[index], buffers[older]) && starts_before_end(buffers[older], buffers[index]))
        return &buffers[older];
    }
    return nullptr;
  }

  void explain_places(const Layout& layout, std::span<const AllocationFacts> buffers) {
    for (const Decision& decision : layout.decisions) {
      const AllocationFacts& buffer = buffers[decision.tenant];
      const std::string life = fmt::format("{} is live from {} to {}", buffer.name, stage_text(buffer.live.first),
                                           stage_text(buffer.live.last));
      if (const AllocationFacts* previous = predecessor(buffers, decision.tenant)) {
        context_.note({buffer.origin, previous->origin},
                      fmt::format("{0}, and reuses {1}'s bytes: {1} is dead after stage {2}", life, previous->name,
                                  previous->live.last));
      } else {
        context_.note({buffer.origin}, fmt::format("{}, and takes {}", life, decision.reason));
      }
    }
  }

  void explain_size(Size bytes, Size in_slots) {
    const Origin& origin = region_.stmt.origin();
    const std::string& name = region_.node.name;
    if (empty()) return context_.note({origin}, fmt::format("{} uses no shared memory", name));
    if (!bytes || !facts_.peak_live_bytes) return;
    std::string text = fmt::format("{} needs {} bytes of {} a block", name, *bytes, memory_name());
    if (arena_.tenants.size() > 1) {
      const int64_t excess = *bytes - *facts_.peak_live_bytes;
      text += excess == 0
                  ? ", which is the lower bound: that many are live at once"
                  : fmt::format(", {} more than the lower bound: {} are live at once", excess, *facts_.peak_live_bytes);
      if (facts_.unpacked_bytes > bytes) text += fmt::format("; without reuse it is {}", *facts_.unpacked_bytes);
      if (facts_.strategy == "offsets" && in_slots > bytes) text += fmt::format(", and with slots {}", *in_slots);
    }
    context_.note({origin}, std::move(text));
  }

  Region& region_;
  const BlockOutline& outline_;
  Arena arena_;
  PassContext& context_;
  PackingFacts facts_;
};

Stmt pack(Region& region, const barriers::Host& host, PassContext& context) {
  const BlockOutline outline(region);
  outline.need_placed_allocations(region);
  std::vector<AllocationFacts> allocations;
  std::unordered_map<const void*, Stmt> placed;
  ArenaPacker shared(region, outline, Memory::Shared, context);
  ArenaPacker pool(region, outline, Memory::Pool, context);
  const Expr shared_bytes = shared.pack(host, allocations, placed);
  const Expr pool_bytes = pool.empty() ? Expr() : pool.pack(host, allocations, placed);

  KernelFacts& facts = context.kernel_facts(region.node.name);
  std::ranges::copy_if(facts.allocations, std::back_inserter(allocations),
                       [](const AllocationFacts& known) { return known.memory == Memory::Register; });
  facts.allocations = std::move(allocations);
  facts.shared_bytes = region.value(shared_bytes);
  facts.packing = shared.facts();
  facts.pool_bytes = region.value(pool_bytes);
  if (!pool.empty()) facts.pool_packing = pool.facts();

  const auto redeclare = [&](const Stmt& stmt, Block& out) {
    const auto found = stmt.as<Allocate>() != nullptr ? placed.find(stmt.identity()) : placed.end();
    out.push_back(found == placed.end() ? stmt : found->second);
  };
  GpuRegion packed = placed.empty() ? region.node : region.with_block_body(map_stmts(region.block_body(), redeclare));
  packed.shared_bytes = shared_bytes;
  packed.pool_bytes = pool_bytes;
  return region.stmt.rewritten(std::move(packed));
}

/// Without stages there are no lifetimes, so each buffer that has no offset yet gets bytes of its own.
Stmt lay_out_written_buffers(Region& region, PassContext& context) {
  KernelFacts& facts = context.kernel_facts(region.node.name);
  Expr end = region.node.shared_bytes ? region.node.shared_bytes : 0;
  std::unordered_map<Buffer, int> alignments = vector_alignments(region.block_body());
  const Block body = map_stmts(region.block_body(), [&](const Stmt& stmt, Block& out) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate == nullptr || allocate->memory != Memory::Shared || allocate->offset) return out.push_back(stmt);
    const int width = allocate->buffer.type().bytes();
    Allocate placed = *allocate;
    const int alignment = std::max(width, alignments[allocate->buffer]);
    placed.offset = simplify((end + (alignment - 1)) / alignment * alignment);
    end = simplify(placed.offset + flat_size(stmt) * width);
    out.push_back(stmt.rewritten(std::move(placed)));
    const auto known = std::ranges::find(facts.allocations, stmt.origin(), &AllocationFacts::origin);
    if (known != facts.allocations.end()) *known = allocation_facts(out.back(), {}, region.bindings());
  });
  facts.shared_bytes = region.value(end);
  if (const Architecture& limits = context.architecture(); facts.shared_bytes > limits.shared_bytes_per_block) {
    throw refusal(region.stmt.where(), "this launch needs {} bytes of shared memory a block; {} allows {}",
                  *facts.shared_bytes, limits.name, limits.shared_bytes_per_block);
  }
  if (end.same_as(region.node.shared_bytes)) return region.stmt;
  GpuRegion packed = region.with_block_body(body);
  packed.shared_bytes = end;
  context.note({region.stmt.origin()},
               fmt::format("{} keeps its shared buffers apart, as written, in {} bytes", region.node.name, brief(end)));
  return region.stmt.rewritten(std::move(packed));
}

}  // namespace

Program pack_shared(const Program& program, PassContext& context) {
  const barriers::Host host(program);
  return map_regions(program, [&](Region& region) {
    return region.is_fused() ? lay_out_written_buffers(region, context) : pack(region, host, context);
  });
}

}  // namespace stepwell
