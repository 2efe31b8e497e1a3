#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/analysis/vector_index.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/register_layout.h"

namespace stepwell {
namespace {

bool is_register(const Stmt& stmt) {
  return stmt.as<Allocate>() != nullptr && stmt.as<Allocate>()->memory == Memory::Register;
}

class RegisterHoister {
 public:
  RegisterHoister(Region& region, PassContext& context) : region_(region), context_(context), outline_(region) {}

  Stmt run() {
    Block body = region_.block_body();
    for (const BlockAllocation& allocation : outline_.allocations) {
      if (is_register(*allocation.stmt) && allocation.node().scope == Scope::Enclosing)
        body = deal_out(*allocation.stmt, body);
    }
    body = map_stages(body, [&](const Stmt& stage, Block& out) { hoist(stage, out); });
    account_for(body);
    return region_.rewritten(body);
  }

 private:
  /// Gives each thread only its own elements of a buffer that the whole block declared.
  Block deal_out(const Stmt& stmt, const Block& body) {
    Allocate allocate = *stmt.as<Allocate>();
    const Buffer& buffer = allocate.buffer;
    if (!as_integer(flat_size(stmt)))
      throw not_ready(stmt.where(), "registers must have a constant size", "place-allocations");
    Touches touches(region_, outline_, buffer);
    const RegisterLayout layout = lay_out_registers(stmt, touches, region_);
    const bool is_warp = layout.scope == Scope::Warp;
    explain(stmt, layout);
    allocate.scope = layout.scope;
    allocate.shape = {{0, layout.elements * (is_warp ? Architecture::warp_size : 1)}};

    const Block indexed = map_stages(body, [&](const Stmt& stage, Block& out) {
      const ThreadNest nest(stage);
      Substitution own_thread = touches.trips;
      for (int axis = 0; axis < 3; ++axis) {
        const bool is_used = nest.loops[axis] != nullptr && region_.constant_maximum(nest.extent(axis)) != 1;
        own_thread[touches.threads[axis]] = is_used ? Expr(nest.loops[axis]->as<For>()->var) : 0;
      }
      const auto renumbered = [&](const Expr& index) {
        return simplify(substitute(simplify(layout.index(index), region_.prover()), own_thread), region_.prover());
      };
      const Stmt whole = layout.unneeded.empty() ? stage : with_zeros(stage, buffer, layout.unneeded);
      append(out, map_indices({whole}, [&](const Buffer& accessed, const Expr& index) {
               return accessed == buffer ? map_lanes(simplify(touches.in_common_terms(index)), renumbered) : index;
             }));
    });
    return map_stmts(indexed, [&](const Stmt& other, Block& out) {
      out.push_back(other == stmt ? stmt.rewritten(allocate) : other);
    });
  }

  void explain(const Stmt& stmt, const RegisterLayout& layout) {
    const std::string& name = stmt.as<Allocate>()->buffer.name();
    const std::string elements = count_of(*as_integer(flat_size(stmt)), "element");
    if (!layout.unneeded.empty()) {
      return context_.note(
          {stmt.origin()},
          fmt::format("several threads touch element {} of {}, but no result depends on any such element, "
                      "so each thread has a copy of all {}",
                      *layout.unneeded.begin(), name, elements));
    }
    const bool is_warp = layout.scope == Scope::Warp;
    context_.note({stmt.origin()},
                  fmt::format("{}, so its {} shrink to {} in each thread{}",
                              fmt::format(fmt::runtime(is_warp ? "{} is read only by lanes beside the one that wrote it"
                                                               : "each element of {} is touched by one thread only"),
                                          name),
                              elements, layout.elements, is_warp ? "; element i is now in lane i % 32" : ""));
  }

  /// A stage that updates the buffer may read these elements where only another thread has written them.
  Stmt with_zeros(const Stmt& stage, const Buffer& buffer, const std::set<int64_t>& elements) {
    const ThreadNest nest(stage);
    bool reads = false;
    bool writes = false;
    for_each_access(*nest.body, [&](const Stmt&, const Buffer& accessed, bool is_write) {
      if (accessed == buffer) (is_write ? writes : reads) = true;
    });
    if (!reads || !writes) return stage;
    const Origin origin = context_.derive(stage.origin());
    Block body;
    for (const int64_t element : elements)
      body.emplace_back(origin, Store{buffer, {static_cast<int>(element)}, constant(buffer.type(), 0)});
    append(body, *nest.body);
    return nest.with_body(std::move(body));
  }

  void hoist(const Stmt& stage, Block& block) {
    const Block emptied = map_stmts({stage}, [&](const Stmt& stmt, Block& out) {
      if (!is_register(stmt) || !as_integer(flat_size(stmt))) return out.push_back(stmt);
      Allocate hoisted = *stmt.as<Allocate>();
      hoisted.scope = Scope::Thread;
      context_.note(
          {stmt.origin()},
          fmt::format("{} is declared once, outside its stage's loops; each thread still has a copy of its own",
                      hoisted.buffer.name()));
      block.push_back(stmt.rewritten(std::move(hoisted)));
    });
    append(block, emptied);
  }

  void account_for(const Block& body) {
    std::unordered_map<const OriginNode*, AllocationFacts> sizes;
    int64_t total = 0;
    for_each_stmt(body, [&](const Stmt& stmt) {
      if (!is_register(stmt)) return;
      const AllocationFacts facts = allocation_facts(stmt, {}, region_.bindings());
      const int64_t bytes = facts.bytes.value_or(0);
      total += bytes;
      if (total > Architecture::local_bytes_per_thread) {
        throw refusal(stmt.where(), "with {}, each thread needs {} bytes of its own; a thread can have {}", facts.name,
                      total, Architecture::local_bytes_per_thread)
            .help("compute it at an inner loop, or at the root");
      }
      constexpr int64_t register_file_bytes = 255 * 4;
      if (sizes.emplace(stmt.origin().get(), facts).second && bytes > register_file_bytes) {
        context_.warn({stmt.origin()},
                      fmt::format("{} takes {} bytes in each thread, more than its 255 registers hold, so it will live "
                                  "in slow local memory; compute it at an inner loop, or at the block loop",
                                  facts.name, bytes));
      }
    });
    for (AllocationFacts& facts : context_.kernel_facts(region_.node.name).allocations) {
      const auto found = sizes.find(facts.origin.get());
      if (found == sizes.end()) continue;
      facts.bytes = found->second.bytes;
      facts.scope = found->second.scope;
    }
  }

  Region& region_;
  PassContext& context_;
  BlockOutline outline_;
};

}  // namespace

Program hoist_registers(const Program& program, PassContext& context) {
  if (!any_stmt(program.body, [](const Stmt& stmt) { return is_register(stmt); })) return program;
  return map_unfused_regions(program, [&](Region& region) { return RegisterHoister(region, context).run(); });
}

}  // namespace stepwell
