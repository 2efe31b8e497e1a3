#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/stages.h"

namespace stepwell {
namespace {

struct Tenant {
  const Stmt* stmt;
  Lifetime live;
  Expr bytes;
  /// For the parameters' current values, and free of overflow.
  Size bytes_now;

  [[nodiscard]] const Buffer& buffer() const { return stmt->as<Allocate>()->buffer; }
};

/// A range of bytes that buffers take in turn. It is as large as its largest tenant, and aligned for the widest.
struct Slot {
  std::vector<const Tenant*> tenants;
  Expr bytes;
  int alignment = 1;

  [[nodiscard]] int last_stage() const { return tenants.back()->live.last; }
  void admit(const Tenant& tenant) {
    tenants.push_back(&tenant);
    bytes = bytes ? simplify(max(tenant.bytes, bytes)) : tenant.bytes;
    alignment = std::max(alignment, tenant.buffer().type().bytes());
  }
};

/// The free slot nearest in size or, for a size known only at run time, the like slot that was freed last.
Slot* choose_slot(std::vector<Slot>& slots, const Tenant& tenant) {
  const std::optional<int64_t> wanted = as_integer(tenant.bytes);
  const auto cost = [&](const Slot& slot) {
    const std::optional<int64_t> size = as_integer(slot.bytes);
    const bool unlike = wanted.has_value() != size.has_value();
    return std::tuple(unlike, wanted && size ? std::abs(*wanted - *size) : 0, -slot.last_stage());
  };
  Slot* best = nullptr;
  for (Slot& slot : slots) {
    if (slot.last_stage() < tenant.live.first && (best == nullptr || cost(slot) < cost(*best))) best = &slot;
  }
  return best;
}

class Packer {
 public:
  Packer(Region& region, PassContext& context) : region_(region), context_(context), outline_(region) {
    outline_.need_placed_allocations(region);
    for (const BlockAllocation& allocation : outline_.allocations) {
      if (allocation.node().memory != Memory::Shared) continue;
      const Expr bytes = simplify(max(flat_size(*allocation.stmt), 0) * allocation.node().buffer.type().bytes());
      tenants_.push_back(
          {allocation.stmt, allocation.live, bytes, allocation_facts(*allocation.stmt, {}, region.bindings()).bytes});
    }
    std::ranges::stable_sort(tenants_, {}, [](const Tenant& tenant) { return tenant.live.first; });
  }

  Stmt run() {
    const PackingFacts packing = measure();
    // First in 64 bits, so that the sums of the layout cannot overflow.
    check_limit(packing.strategy == "none" ? packing.unpacked_bytes : packing.peak_live_bytes);
    std::vector<Slot> slots;
    for (const Tenant& tenant : tenants_) {
      Slot* slot = packing.strategy == "slots" ? choose_slot(slots, tenant) : nullptr;
      explain(tenant, slot, packing.strategy);
      (slot != nullptr ? *slot : slots.emplace_back()).admit(tenant);
    }
    const Expr total = lay_out(slots);
    check_limit(region_.value(total));

    GpuRegion packed = region_.with_block_body(map_stmts(region_.block_body(), [&](const Stmt& stmt, Block& out) {
      const auto found = placed_.find(stmt.identity());
      out.push_back(found == placed_.end() ? stmt : found->second);
    }));
    packed.shared_bytes = total;
    record(packing, total);
    return region_.stmt.rewritten(std::move(packed));
  }

 private:
  [[nodiscard]] PackingFacts measure() const {
    PackingFacts packing{context_.option("strategy"), 0, 0};
    std::vector<int64_t> change(outline_.stages.size() + 2);
    for (const Tenant& tenant : tenants_) {
      check_limit(tenant.bytes_now);
      if (!tenant.bytes_now) return {packing.strategy};
      *packing.unpacked_bytes += *tenant.bytes_now;
      change[tenant.live.first] += *tenant.bytes_now;
      change[tenant.live.last + 1] -= *tenant.bytes_now;
    }
    std::partial_sum(change.begin(), change.end(), change.begin());
    packing.peak_live_bytes = std::ranges::max(change);
    return packing;
  }

  /// Widest elements first, so that alignment seldom costs padding.
  Expr lay_out(std::vector<Slot>& slots) {
    std::ranges::stable_sort(slots, std::greater(), &Slot::alignment);
    Expr end = 0;
    for (const Slot& slot : slots) {
      const Expr offset = simplify((end + (slot.alignment - 1)) / slot.alignment * slot.alignment);
      for (const Tenant* tenant : slot.tenants) {
        Allocate allocate = *tenant->stmt->as<Allocate>();
        allocate.offset = offset;
        allocate.live = tenant->live;
        placed_.emplace(tenant->stmt->identity(), tenant->stmt->rewritten(std::move(allocate)));
      }
      end = simplify(offset + slot.bytes);
    }
    return end;
  }

  void check_limit(Size bytes) const {
    const Architecture& architecture = context_.architecture();
    if (bytes.value_or(0) <= architecture.shared_bytes_per_block) return;
    std::vector<Tenant> largest = tenants_;
    std::ranges::stable_sort(largest, std::greater(), &Tenant::bytes_now);
    Error error =
        refusal(largest[0].stmt->where(), "this kernel needs at least {} bytes of shared memory a block; {} allows {}",
                *bytes, architecture.name, architecture.shared_bytes_per_block);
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

  [[nodiscard]] std::string stage_text(int stage) const {
    return std::cmp_less(stage, outline_.stages.size())
               ? fmt::format("stage {} ({})", stage, outline_.stages[stage].name)
               : "no stage";
  }

  void explain(const Tenant& tenant, const Slot* slot, const std::string& strategy) {
    const std::string life = fmt::format("{} is live from {} to {}", tenant.buffer().name(),
                                         stage_text(tenant.live.first), stage_text(tenant.live.last));
    if (slot == nullptr) {
      const char* reason = strategy == "none" ? "reuse is switched off" : "no slot is free by then";
      return context_.note({tenant.stmt->origin()}, fmt::format("{}, and gets bytes of its own: {}", life, reason));
    }
    const Tenant& previous = *slot->tenants.back();
    context_.note({tenant.stmt->origin(), previous.stmt->origin()},
                  fmt::format("{0}, and reuses {1}'s bytes: {1} is dead after stage {2}", life,
                              previous.buffer().name(), previous.live.last));
  }

  void record(const PackingFacts& packing, const Expr& total) {
    const std::string& name = region_.node.name;
    KernelFacts& facts = context_.kernel_facts(name);
    facts.shared_bytes = region_.value(total);
    facts.packing = packing;
    std::erase_if(facts.allocations, [](const AllocationFacts& known) { return known.memory != Memory::Register; });
    std::vector<AllocationFacts> shared;
    shared.reserve(tenants_.size());
    for (const Tenant& tenant : tenants_)
      shared.push_back(allocation_facts(placed_.at(tenant.stmt->identity()), tenant.live, region_.bindings()));
    facts.allocations.insert(facts.allocations.begin(), shared.begin(), shared.end());
    if (tenants_.empty()) return context_.note({region_.stmt.origin()}, fmt::format("{} uses no shared memory", name));
    if (!facts.shared_bytes || !packing.unpacked_bytes) return;
    const std::string comparison = fmt::format("; without reuse it is {}, and at most {} are live at once",
                                               *packing.unpacked_bytes, *packing.peak_live_bytes);
    context_.note({region_.stmt.origin()}, fmt::format("{} needs {} bytes of shared memory a block{}", name,
                                                       *facts.shared_bytes, tenants_.size() > 1 ? comparison : ""));
  }

  Region& region_;
  PassContext& context_;
  BlockOutline outline_;
  /// In order of birth.
  std::vector<Tenant> tenants_;
  std::unordered_map<const void*, Stmt> placed_;
};

}  // namespace

Program pack_shared(const Program& program, PassContext& context) {
  return map_regions(program, [&](Region& region) { return Packer(region, context).run(); });
}

}  // namespace stepwell
