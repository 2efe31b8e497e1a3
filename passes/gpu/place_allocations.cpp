#include <utility>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/stages.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

Memory wish_of(const Stmt& stmt) {
  const Allocate& allocate = *stmt.as<Allocate>();
  return allocate.memory == Memory::Auto ? allocate.wanted : allocate.memory;
}

Stmt placed(const Stmt& stmt, Memory memory, const Expr& size) {
  Allocate allocate = *stmt.as<Allocate>();
  if (allocate.memory == memory && equal(size, flat_size(stmt))) return stmt;
  allocate.memory = memory;
  allocate.wanted = Memory::Auto;
  allocate.shape = {{0, size}};
  return stmt.rewritten(std::move(allocate));
}

const char* name_of(Memory memory) {
  return memory == Memory::Pool ? "the global pool" : "shared memory";
}

/// Shared memory is scarce, and the pool is not.
Slack slack_in(Memory memory) {
  return memory == Memory::Shared ? Slack::None : Slack::Allowed;
}

class Placer {
 public:
  Placer(Region& region, PassContext& context) : region_(region), context_(context), outline_(region) {}

  Stmt run() {
    for (const BlockAllocation& allocation : outline_.allocations)
      lifetimes_[allocation.stmt->identity()] = allocation.live;
    const Block body = place(region_.block_body());
    context_.kernel_facts(region_.node.name).allocations = std::move(facts_);
    return region_.rewritten(body);
  }

 private:
  Block place(const Block& block) {
    Block out;
    for (const Stmt& stmt : block) {
      if (as_loop(stmt, LoopKind::GpuThread) != nullptr) {
        place_in_stage(stmt, out);
      } else if (stmt.as<Allocate>() != nullptr) {
        out.push_back(recorded(at_block_level(stmt), lifetimes_.at(stmt.identity())));
      } else {
        out.push_back(map_bodies(stmt, [&](const Block& body) { return place_under(stmt, body); }));
      }
    }
    return out;
  }

  Block place_under(const Stmt& parent, const Block& body) {
    const auto* branch = parent.as<If>();
    if (branch == nullptr || !branch->else_body.empty() || branch->condition->has_load) return place(body);
    const Expr outer = std::exchange(guard_, guard_ ? both(guard_, branch->condition) : branch->condition);
    Block result = place(body);
    guard_ = outer;
    return result;
  }

  Stmt recorded(Stmt allocation, Lifetime live) {
    facts_.push_back(allocation_facts(allocation, live, region_.bindings()));
    return allocation;
  }

  Stmt at_block_level(const Stmt& stmt) {
    const std::string& name = stmt.as<Allocate>()->buffer.name();
    const Memory wish = wish_of(stmt);
    if (wish == Memory::Register) {
      context_.note({stmt.origin()}, fmt::format("{} belongs to the whole block and is asked to be in registers, so "
                                                 "each element must belong to one thread",
                                                 name));
      return placed(stmt, Memory::Register, constant_size(stmt));
    }
    const Memory memory = wish == Memory::Pool ? Memory::Pool : Memory::Shared;
    const Expr size = largest_size(stmt, memory);
    const std::string sized =
        equal(size, flat_size(stmt)) ? "" : fmt::format("; it gets its largest size in any block, {}", brief(size));
    context_.note({stmt.origin()},
                  fmt::format("{} belongs to the whole block, so it goes in {}, where all its threads see it{}", name,
                              name_of(memory), sized));
    return placed(stmt, memory, size);
  }

  void place_in_stage(const Stmt& nest, Block& block) {
    const int number = next_stage_++;
    std::unordered_map<Buffer, std::pair<Expr, Expr>> interleaved;
    const Block rest = map_stmts({nest}, [&](const Stmt& stmt, Block& out) {
      if (stmt.as<Allocate>() == nullptr) return out.push_back(stmt);
      const Memory wish = wish_of(stmt);
      if (wish == Memory::Register || (wish == Memory::Auto && fits_in_a_thread(stmt))) {
        out.push_back(recorded(in_registers(stmt), {number, number}));
        facts_.back().scope = Scope::Thread;
        return;
      }
      const Memory memory = wish == Memory::Shared ? Memory::Shared : Memory::Pool;
      const auto& [thread, threads] = interleaved[stmt.as<Allocate>()->buffer] =
          numbering(outline_.stages[number], slack_in(memory));
      block.push_back(recorded(for_each_thread(stmt, memory, threads), {number, number}));
    });
    if (interleaved.empty()) return append(block, rest);
    append(block, map_indices(rest, [&](const Buffer& buffer, const Expr& index) {
             const auto found = interleaved.find(buffer);
             return found == interleaved.end()
                        ? index
                        : simplify(scaled_index(index, found->second.second, found->second.first));
           }));
  }

  /// A thread's number among those of its stage, and their count. Both size and stride must come from this one count.
  std::pair<Expr, Expr> numbering(const Stage& stage, Slack slack) {
    Expr thread = 0;
    Expr threads = 1;
    for (int axis = 2; axis >= 0; --axis) {
      const Stmt* loop = stage.nest.loops[axis];
      if (loop == nullptr) continue;
      const Expr most =
          region_.tight_maximum(stage.nest.extent(axis), stage.threads_name(), stage.origin, context_, slack);
      const Expr extent = most ? simplify(min(most, region_.block()[axis]), region_.prover()) : region_.block()[axis];
      thread = thread * extent + loop->as<For>()->var;
      threads = threads * extent;
    }
    return {simplify(thread), simplify(threads)};
  }

  Stmt for_each_thread(const Stmt& stmt, Memory memory, const Expr& threads) {
    const Expr size = largest_size(stmt, memory);
    const Expr total = simplify(size * threads);
    if (saturating_multiply(region_.value(size).value_or(0), region_.value(threads).value_or(0)) > INT32_MAX) {
      throw refusal(stmt.where(), "{} needs {} elements in each of {} threads, more than 32-bit indices reach",
                    stmt.as<Allocate>()->buffer.name(), *region_.value(size), *region_.value(threads))
          .help("compute it at an inner loop, or at the root");
    }
    const char* why = wish_of(stmt) != Memory::Auto ? "as asked"
                      : size->op == Op::Const ? "more than a thread's own memory holds"
                                              : "a size that registers cannot have, since it is known only at run time";
    context_.note({stmt.origin()},
                  fmt::format("{} has {} elements in each thread, and goes in {}: {}. The copies of the {} threads "
                              "alternate element by element, so that a warp touches neighbouring addresses",
                              stmt.as<Allocate>()->buffer.name(), brief(size), name_of(memory), why, brief(threads)));
    return placed(stmt, memory, total);
  }

  Expr largest_size(const Stmt& stmt, Memory memory) {
    const std::string& name = stmt.as<Allocate>()->buffer.name();
    const Expr needed = memory == Memory::Shared ? where_reached(flat_size(stmt)) : flat_size(stmt);
    if (Expr size = region_.tight_maximum(needed, name + ".size", stmt.origin(), context_, slack_in(memory)))
      return size;
    throw refusal(stmt.where(), "{} needs {} elements of {}, which has no bound", name, brief(flat_size(stmt)),
                  name_of(memory))
        .help("clamp the coordinates at which it is read, or compute it at the root");
  }

  /// A block that a guard turns away needs no storage, and past the end of the image it may ask for the most.
  Expr where_reached(const Expr& size) {
    if (!guard_ || size->op == Op::Const) return size;
    const Size most = region_.largest(size, Slack::None);
    const Expr guarded = select(guard_, size, 0);
    return most && region_.sweep(guarded).largest(region_.bindings(), *most).value_or(*most) < *most ? guarded : size;
  }

  [[nodiscard]] bool fits_in_a_thread(const Stmt& stmt) const {
    const Size elements = region_.constant_maximum(flat_size(stmt));
    return elements && saturating_multiply(*elements, stmt.as<Allocate>()->buffer.type().bytes()) <=
                           Architecture::local_bytes_per_thread - private_bytes_;
  }

  [[nodiscard]] int constant_size(const Stmt& stmt) const {
    const Size elements = region_.constant_maximum(flat_size(stmt));
    if (elements && *elements <= INT32_MAX) return static_cast<int>(*elements);
    throw refusal(stmt.where(), "{} needs {} elements, but storage in registers must have a constant size",
                  stmt.as<Allocate>()->buffer.name(), brief(flat_size(stmt)))
        .help("make the size a const, or leave out store_in");
  }

  Stmt in_registers(const Stmt& stmt) {
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    const int elements = constant_size(stmt);
    private_bytes_ += int64_t{elements} * buffer.type().bytes();
    context_.note({stmt.origin()},
                  fmt::format("{} is inside a thread and has {}, so it goes in that thread's registers", buffer.name(),
                              count_of(elements, "element")));
    return placed(stmt, Memory::Register, elements);
  }

  Region& region_;
  PassContext& context_;
  BlockOutline outline_;
  std::unordered_map<const void*, Lifetime> lifetimes_;
  std::vector<AllocationFacts> facts_;
  /// What the conditions around the current statement ask, or null.
  Expr guard_;
  int next_stage_ = 0;
  int64_t private_bytes_ = 0;
};

}  // namespace

Program place_allocations(const Program& program, PassContext& context) {
  return map_unfused_regions(program, [&](Region& region) { return Placer(region, context).run(); });
}

}  // namespace stepwell
