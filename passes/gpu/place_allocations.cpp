#include <utility>

#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/stages.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

class Placer {
 public:
  Placer(Region& region, PassContext& context) : region_(region), context_(context) {}

  Stmt run() {
    struct Use {
      Lifetime live;
      bool is_private;
    };
    const BlockOutline outline(region_);
    std::unordered_map<Buffer, Use> uses;
    for (const BlockAllocation& allocation : outline.allocations) {
      uses[allocation.node().buffer] = {allocation.live, allocation.node().scope == Scope::Thread};
    }
    for (int i = 0; std::cmp_less(i, outline.stages.size()); ++i) {
      for_each_stmt(*outline.stages[i].nest.body, [&](const Stmt& stmt) {
        if (const auto* allocate = stmt.as<Allocate>()) uses[allocate->buffer] = {{i, i}, true};
      });
    }
    std::vector<AllocationFacts> facts;
    const Block body = map_stmts(region_.block_body(), [&](const Stmt& stmt, Block& out) {
      if (stmt.as<Allocate>() == nullptr) return out.push_back(stmt);
      const Use& use = uses.at(stmt.as<Allocate>()->buffer);
      out.push_back(use.is_private ? in_registers(stmt) : in_shared_memory(stmt));
      facts.push_back(allocation_facts(out.back(), use.live, region_.bindings()));
    });
    context_.kernel_facts(region_.node.name).allocations = std::move(facts);
    return region_.rewritten(body);
  }

 private:
  static Stmt placed(const Stmt& stmt, Memory memory, const Expr& size) {
    Allocate allocate = *stmt.as<Allocate>();
    if (allocate.memory == memory && equal(size, flat_size(stmt))) return stmt;
    allocate.memory = memory;
    allocate.shape = {{0, size}};
    return stmt.rewritten(std::move(allocate));
  }

  Stmt in_shared_memory(const Stmt& stmt) {
    const Allocate& allocate = *stmt.as<Allocate>();
    const std::string& name = allocate.buffer.name();
    if (allocate.memory == Memory::Register) {
      throw refusal(stmt.where(), "{} is in registers, but belongs to the whole block", name)
          .help("add 'per thread', or make it shared");
    }
    const Expr size = region_.maximum(flat_size(stmt));
    if (!size) {
      throw refusal(stmt.where(), "{} needs {} elements of shared memory, which has no bound", name,
                    brief(flat_size(stmt)))
          .help("clamp the coordinates at which it is read, or compute it at the root");
    }
    const std::string sized =
        equal(size, flat_size(stmt)) ? "" : fmt::format("; it gets its largest size in any block, {}", brief(size));
    context_.note(
        {stmt.origin()},
        fmt::format("{} belongs to the whole block, so it goes in shared memory, where all its threads see it{}", name,
                    sized));
    return placed(stmt, Memory::Shared, size);
  }

  Stmt in_registers(const Stmt& stmt) {
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    const Expr& size = flat_size(stmt);
    const std::optional<int64_t> most = size->op == Op::Const ? as_integer(size) : region_.prover().maximum(size);
    if (!most) {
      throw refusal(stmt.where(),
                    "each thread needs {} elements of {}, but a thread's own storage must have a constant size",
                    brief(size), buffer.name())
          .help("make the size a const, or compute it at the block loop or the root");
    }
    const int64_t elements = std::max<int64_t>(*most, 0);
    const int64_t bytes = saturating_multiply(elements, buffer.type().bytes());
    private_bytes_ = saturating_add(private_bytes_, bytes);
    if (private_bytes_ > Architecture::local_bytes_per_thread) {
      throw refusal(stmt.where(), "with {}, each thread needs {} bytes of its own; a thread can have {}", buffer.name(),
                    private_bytes_, Architecture::local_bytes_per_thread)
          .help("compute it at an inner loop, or at the root");
    }
    constexpr int64_t register_file_bytes = 255 * 4;
    context_.note({stmt.origin()},
                  fmt::format("{} is inside a thread and has {}, so it goes in that thread's registers", buffer.name(),
                              count_of(elements, "element")));
    if (bytes > register_file_bytes) {
      context_.warn(
          {stmt.origin()},
          fmt::format("{} takes {} bytes in each thread, more than its 255 registers hold, so it will live in slow "
                      "local memory; compute it at an inner loop, or at the block loop",
                      buffer.name(), bytes));
    }
    return placed(stmt, Memory::Register, static_cast<int>(elements));
  }

  Region& region_;
  PassContext& context_;
  int64_t private_bytes_ = 0;
};

}  // namespace

Program place_allocations(const Program& program, PassContext& context) {
  return map_regions(program, [&](Region& region) { return Placer(region, context).run(); });
}

}  // namespace stepwell
