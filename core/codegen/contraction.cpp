#include "core/codegen/contraction.h"

#include <unordered_map>
#include <vector>

#include "core/ir/traverse.h"

namespace stepwell {
namespace {

using Identity = const void*;

/// Which float symbols each float symbol is computed from.
class FloatFlow {
 public:
  /// Stands for every comparison and every cast from a float to another kind.
  static constexpr Identity decisions = nullptr;

  explicit FloatFlow(const Program& program) : program_(program) {
    for_each_stmt(program.body, [&](const Stmt& stmt) { add(stmt); });
    for (const Kernel& kernel : program.kernels) for_each_stmt(kernel.body, [&](const Stmt& stmt) { add(stmt); });
  }

  const std::vector<Identity>& sources_of(Identity target) { return sources_[target]; }

 private:
  void add(const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) {
      add(let->value, let->var.identity());
    } else if (const auto* store = stmt.as<Store>()) {
      for (const Expr& index : store->indices) add(index, decisions);
      add(store->value, store->buffer.identity());
    } else if (const auto* copy = stmt.as<Copy>()) {
      sources_[copy->to.identity()].push_back(copy->from.identity());
    } else if (const auto* launch = stmt.as<Launch>()) {
      add(*launch);
    } else {
      for_each_expr(stmt, [&](const Expr& expr) { add(expr, decisions); });
    }
  }

  void add(const Launch& launch) {
    const Kernel& kernel = *program_.find_kernel(launch.kernel);
    for (size_t i = 0; i < launch.scalars.size(); ++i) add(launch.scalars[i], kernel.scalars[i].identity());
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      const Identity outside = launch.buffers[i].identity();
      const Identity inside = kernel.buffers[i].buffer.identity();
      sources_[inside].push_back(outside);
      sources_[outside].push_back(inside);
    }
    for (const Expr& extent : launch.grid) add(extent, decisions);
    for (const Expr& extent : launch.block) add(extent, decisions);
  }

  void add(const Expr& expr, Identity target) {
    if (!expr) return;
    const bool is_float = may_contract(expr->type);
    if (is_float && expr->op == Op::Var) sources_[target].push_back(expr->var.identity());
    if (is_float && expr->op == Op::Load) sources_[target].push_back(expr->buffer.identity());
    for (const Expr& arg : expr->args) add(arg, is_float ? target : decisions);
  }

  const Program& program_;
  std::unordered_map<Identity, std::vector<Identity>> sources_;
};

}  // namespace

ExactFloats::ExactFloats(const Program& program) {
  FloatFlow flow(program);
  std::vector<Identity> pending = {FloatFlow::decisions};
  while (!pending.empty()) {
    const Identity target = pending.back();
    pending.pop_back();
    for (const Identity source : flow.sources_of(target)) {
      if (exact_.insert(source).second) pending.push_back(source);
    }
  }
}

}  // namespace stepwell
