#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/analysis/vector_index.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/register_layout.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

constexpr int warp_size = Architecture::warp_size;

bool is_per_warp(const Stmt& stmt) {
  return stmt.as<Allocate>() != nullptr && stmt.as<Allocate>()->scope == Scope::Warp;
}

/// A lane gives its value only by running the shuffle, even if it wants nothing itself. So shuffles move out of every
/// condition that lanes may disagree on, and the condition moves in, as a guard on the statements that remain.
class ShuffleLowerer {
 public:
  ShuffleLowerer(Region& region, PassContext& context) : region_(region), context_(context), prover_(region.prover()) {}

  Stmt run() {
    const Block& block = region_.block_body();
    const auto* fused = block.back().as<ThreadBody>();
    if (fused == nullptr)
      throw not_ready(region_.stmt.where(), "this block does not end in one thread body", "fuse-threads");
    ThreadBody threads = *fused;
    Dim3 position = {0, 0, 0};
    for (int axis = 0; axis < 3; ++axis) {
      if (!threads.vars[axis]) continue;
      position[axis] = threads.vars[axis];
      prover_.declare(threads.vars[axis], {0, threads.extents[axis]});
      varying_.insert(threads.vars[axis].identity());
    }
    own_lane_ = position[0] + first_lane_of_row(threads.extents, position[1], position[2]);
    Block outside;
    Block inside;
    for (auto stmt = block.begin(); stmt != block.end() - 1; ++stmt) {
      is_per_warp(*stmt) ? declare_own_part(*stmt, inside) : outside.push_back(*stmt);
    }
    for_each_stmt(threads.body, [&](const Stmt& stmt) { learn(stmt); });
    lower(threads.body, {}, inside);
    threads.body = std::move(inside);
    outside.push_back(block.back().rewritten(std::move(threads)));
    return region_.rewritten(outside);
  }

 private:
  void learn(const Stmt& stmt) {
    prover_.learn(stmt);
    bool differs = false;
    for_each_expr(stmt, [&](const Expr& expr) { differs = differs || varies(expr); });
    if (differs) for_each_declared_var(stmt, [&](const Var& var) { varying_.insert(var.identity()); });
    if (const auto* allocate = stmt.as<Allocate>()) varying_.insert(allocate->buffer.identity());
  }

  [[nodiscard]] bool varies(const Expr& expr) const {
    const bool is_per_lane = expr->op == Op::Load && slots_.contains(expr->buffer);
    return is_per_lane || varying_.contains(expr->op == Op::Var ? expr->var.identity() : expr->buffer.identity()) ||
           std::ranges::any_of(expr->args, [&](const Expr& arg) { return varies(arg); });
  }

  /// Zeroed, because a lane with no work of its own still offers a value to each shuffle.
  void declare_own_part(const Stmt& stmt, Block& out) {
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    const Size size = as_integer(flat_size(stmt));
    if (!size) throw not_ready(stmt.where(), "registers must have a constant size", "place-allocations");
    const int slots = slots_[buffer] = static_cast<int>((*size + warp_size - 1) / warp_size);
    out.push_back(stmt.rewritten(Allocate{buffer, {{0, slots}}, Memory::Register}));
    const Var slot("slot");
    Stmt zero(context_.derive(stmt.origin()), Store{buffer, {slots == 1 ? Expr(0) : slot}, constant(buffer.type(), 0)});
    out.push_back(
        slots == 1 ? zero : Stmt(context_.derive(stmt.origin()), For{slot, {0, slots}, LoopKind::Serial, 0, {zero}}));
  }

  [[nodiscard]] bool is_own(const Expr& index) const {
    if (uses_vector_var(index)) return false;
    for (int lane = 0; lane < index->type.lanes; ++lane) {
      const Expr element = lane_of(index, lane);
      if (!is_constant(simplify((element - own_lane_) % warp_size), 0)) return false;
    }
    return true;
  }

  [[nodiscard]] bool crosses_lanes(const Expr& expr) const {
    if (!expr->has_load) return false;
    return (expr->op == Op::Load && slots_.contains(expr->buffer) && !is_own(expr->args[0])) ||
           std::ranges::any_of(expr->args, [&](const Expr& arg) { return crosses_lanes(arg); });
  }

  [[nodiscard]] bool needs_shuffle(const Stmt& stmt) const {
    return any_expr({stmt}, [&](const Expr& expr) { return crosses_lanes(expr); });
  }

  /// The register of this lane that holds one of its own elements.
  [[nodiscard]] Expr own_slot(const Buffer& buffer, const Expr& index) const {
    if (slots_.at(buffer) == 1 && !index->type.is_vector()) return 0;
    return map_lanes(index, [&](const Expr& i) { return simplify(i / constant(i->type, warp_size), prover_); });
  }

  /// Appends statements that need no shuffle.
  void add_plain(const Block& plain, const Expr& guard, Block& out) const {
    if (plain.empty()) return;
    const Block own = map_indices(plain, [&](const Buffer& buffer, const Expr& index) {
      return slots_.contains(buffer) ? own_slot(buffer, index) : index;
    });
    append(out, guard ? Block{Stmt(context_.derive(plain[0].origin()), If{guard, own})} : own);
  }

  /// `guard` tells which lanes are to run the block; null for all.
  void lower(const Block& block, const Expr& guard, Block& out) {
    size_t shuffling = block.size();
    while (shuffling > 0 && !needs_shuffle(block[shuffling - 1])) --shuffling;
    Block plain;
    for (size_t i = 0; i < block.size(); ++i) {
      const Stmt& stmt = block[i];
      const bool declares = stmt.as<Let>() != nullptr || stmt.as<Allocate>() != nullptr;
      if (i >= shuffling || (!declares && !needs_shuffle(stmt))) {
        plain.push_back(stmt);
        continue;
      }
      add_plain(std::exchange(plain, {}), guard, out);
      const Stmt fetched = map_exprs(stmt, [&](const Expr& expr) { return with_shuffles(expr, guard, stmt, out); });
      if (const auto* let = fetched.as<Let>()) {
        const Expr value = safely(let->value, guard, stmt, out);
        if (varies(value)) varying_.insert(let->var.identity());
        add_plain({stmt.rewritten(Let{let->var, value})}, {}, out);
      } else if (stmt.as<Allocate>() != nullptr) {
        out.push_back(stmt);
      } else if (!needs_shuffle(fetched)) {
        plain.push_back(fetched);
      } else if (const auto* branch = fetched.as<If>()) {
        lower_branch(stmt, *branch, guard, out);
      } else if (const auto* loop = fetched.as<For>()) {
        lower_loop(stmt, *loop, guard, out);
      } else {
        throw refusal(stmt.where(), "a shuffle cannot be moved out of this statement");
      }
    }
    add_plain(plain, guard, out);
  }

  void lower_branch(const Stmt& stmt, const If& branch, const Expr& guard, Block& out) {
    const Expr condition = safely(branch.condition, guard, stmt, out);
    if (!varies(condition)) {
      If kept{condition};
      lower(branch.then_body, guard, kept.then_body);
      lower(branch.else_body, guard, kept.else_body);
      return out.push_back(stmt.rewritten(std::move(kept)));
    }
    const Expr test = named(condition, "taken", stmt, out);
    lower(branch.then_body, both(guard, test), out);
    lower(branch.else_body, both(guard, negate(test)), out);
  }

  void lower_loop(const Stmt& stmt, const For& loop, const Expr& guard, Block& out) {
    const Range range{named(safely(loop.range.begin, guard, stmt, out), "begin", stmt, out),
                      named(safely(loop.range.end, guard, stmt, out), "end", stmt, out)};
    Block body;
    if (!varies(range.begin) && !varies(range.end)) {
      lower(loop.body, guard, body);
      return out.push_back(stmt.rewritten(loop.over(range, std::move(body))));
    }
    // All lanes take as many trips as any needs.
    const Expr most = region_.maximum(extent_of(loop.range));
    if (!most || varies(most)) {
      throw refusal(stmt.where(),
                    "lanes exchange values in the loop over {}, whose extent differs between them and has no bound",
                    loop.var.name())
          .help("clamp its extent, or use store_in(MemoryType::GPUShared)");
    }
    const Var trip = loop.var.twin();
    body.emplace_back(context_.derive(stmt.origin()), Let{loop.var, simplify(range.begin + trip)});
    lower(loop.body, both(guard, less(loop.var, range.end)), body);
    out.push_back(stmt.rewritten(For{trip, {0, most}, loop.kind, 0, std::move(body)}));
  }

  /// Reads memory now, so that a guard made from the value does not change with it.
  Expr named(const Expr& value, const std::string& name, const Stmt& cause, Block& out) {
    if (!value->has_load) return value;
    const Var var(name, value->type);
    add_plain({Stmt(context_.derive(cause.origin()), Let{var, value})}, {}, out);
    if (varies(value)) varying_.insert(var.identity());
    return var;
  }

  /// The value for the lanes in the guard, in a form that the others may evaluate too: they get 0.
  Expr safely(const Expr& value, const Expr& guard, const Stmt& cause, Block& out) {
    if (!guard || !value->has_load) return value;
    const Buffer cell("guarded", value->type.element());
    const Expr index = value->type.is_vector() ? ramp(0, 1, value->type.lanes) : 0;
    out.emplace_back(context_.derive(cause.origin()), Allocate{cell, {{0, value->type.lanes}}, Memory::Register});
    out.emplace_back(context_.derive(cause.origin()), Store{cell, {index}, constant(value->type, 0)});
    add_plain({Stmt(context_.derive(cause.origin()), Store{cell, {index}, value})}, guard, out);
    varying_.insert(cell.identity());
    return load(cell, {index});
  }

  Expr with_shuffles(const Expr& expr, const Expr& guard, const Stmt& stmt, Block& out) {
    if (!crosses_lanes(expr)) return expr;
    return map_nodes(expr, [&](const Expr& node) {
      if (node->op != Op::Load || !slots_.contains(node->buffer) || is_own(node->args[0])) return node;
      const Expr index = named(safely(node->args[0], guard, stmt, out), "element", stmt, out);
      return index->type.is_vector() ? fetch_vector(node->buffer, index, guard, stmt, out)
                                     : fetch(node->buffer, index, guard, stmt, out);
    });
  }

  /// A shuffle moves one scalar, so a vector is put together in registers of its own.
  Expr fetch_vector(const Buffer& buffer, const Expr& index, const Expr& guard, const Stmt& stmt, Block& out) {
    if (uses_vector_var(index)) {
      throw refusal(stmt.where(), "a vector of computed coordinates cannot read {} from other lanes", buffer.name())
          .help("unroll that loop instead of vectorizing it, or use store_in(MemoryType::GPUShared)");
    }
    const int lanes = index->type.lanes;
    const Buffer gathered(buffer.name() + ".lanes", buffer.type());
    out.emplace_back(context_.derive(stmt.origin()), Allocate{gathered, {{0, lanes}}, Memory::Register});
    varying_.insert(gathered.identity());
    for (int lane = 0; lane < lanes; ++lane) {
      const Expr value = fetch(buffer, simplify(lane_of(index, lane)), guard, stmt, out);
      out.emplace_back(context_.derive(stmt.origin()), Store{gathered, {lane}, value});
    }
    return load(gathered, {ramp(0, 1, lanes)});
  }

  /// The giving lane chooses which register it offers, so if the takers want different ones, each is offered in turn.
  Expr fetch(const Buffer& buffer, const Expr& index, const Expr& guard, const Stmt& stmt, Block& out) {
    const Prover::Scope scope(prover_);
    if (guard) prover_.assume(guard);
    const int slots = slots_.at(buffer);
    const Expr slot = simplify(index / warp_size, prover_);
    const Expr lane = simplify(index % warp_size, prover_);
    const auto bound = [&](const Expr& value, int64_t otherwise) { return prover_.maximum(value).value_or(otherwise); };
    const auto first = static_cast<int>(std::clamp<int64_t>(-bound(Expr(0) - slot, 0), 0, slots - 1));
    const auto last = static_cast<int>(std::clamp<int64_t>(bound(slot, slots), first, slots - 1));
    const bool is_single = first == last || !varies(slot);
    Expr value =
        shuffle(load(buffer, {first == last || !is_single ? first : simplify(clamp(slot, 0, slots - 1))}), lane);
    for (int i = first + 1; !is_single && i <= last; ++i) {
      value = select(binary(Op::Eq, slot, i), shuffle(load(buffer, {i}), lane), value);
    }
    const Var var(buffer.name() + ".shuffled", buffer.type());
    varying_.insert(var.identity());
    out.emplace_back(context_.derive(stmt.origin()), Let{var, value});
    context_.note(
        {out.back().origin()},
        fmt::format(
            "{}[{}] is in lane {}, so {}{}", buffer.name(), brief(index), brief(lane),
            is_single ? "a shuffle fetches it"
                      : count_of(last - first + 1, "shuffle") + " fetch the registers that it may be in",
            guard ? fmt::format("; that happens outside the guard {}, since lanes that fail it may hold the value",
                                brief(guard))
                  : ""));
    return var;
  }

  Region& region_;
  PassContext& context_;
  Prover& prover_;
  Expr own_lane_;
  /// For each buffer that was per warp, its registers in each lane.
  std::unordered_map<Buffer, int> slots_;
  /// The variables and buffers on which lanes may disagree.
  std::unordered_set<const void*> varying_;
};

}  // namespace

Program lower_shuffles(const Program& program, PassContext& context) {
  if (!any_stmt(program.body, [](const Stmt& stmt) { return is_per_warp(stmt); })) return program;
  return map_regions(program, [&](Region& region) {
    return std::ranges::any_of(region.block_body(), is_per_warp) ? ShuffleLowerer(region, context).run() : region.stmt;
  });
}

}  // namespace stepwell
