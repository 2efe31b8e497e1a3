#include "core/exec/check/steering.h"

#include <algorithm>
#include <unordered_set>

#include "core/ir/pipeline.h"
#include "core/ir/traverse.h"

namespace stepwell::exec {
namespace {

/// Follows data from the inputs through lets, loop bounds, stores, copies and launches, until nothing more is reached.
class Steering {
 public:
  Steering(const Program& program, const std::set<std::string>& inputs) : program_(program) {
    for (const Argument& argument : program.arguments) {
      if (inputs.contains(argument.buffer.name())) reached_.insert(argument.buffer.identity());
    }
  }

  std::set<AccessKey> run() {
    for (size_t before = 0; before != reached_.size();) {
      before = reached_.size();
      for_each_stmt(program_.body, [&](const Stmt& stmt) { follow(stmt); });
      for (const Kernel& kernel : program_.kernels) for_each_stmt(kernel.body, [&](const Stmt& stmt) { follow(stmt); });
      if (!program_.pipeline) continue;
      for (const Function& function : program_.pipeline->functions) {
        const std::vector<Buffer> components = function.components();
        for (const Definition& definition : function.definitions) {
          for (size_t i = 0; i < components.size(); ++i)
            follow(Stmt(definition.origin, Store{components[i], definition.indices, definition.values[i]}));
        }
      }
    }
    return steered_;
  }

 private:
  [[nodiscard]] bool depends(const Expr& expr) const {
    const void* symbol = expr->op == Op::Var ? expr->var.identity() : expr->buffer.identity();
    return reached_.contains(symbol) || depends(expr->args);
  }

  [[nodiscard]] bool depends(const std::vector<Expr>& exprs) const {
    return std::ranges::any_of(exprs, [&](const Expr& expr) { return depends(expr); });
  }

  template <class Tag>
  void reach_if(bool condition, const Symbol<Tag>& symbol) {
    if (condition) reached_.insert(symbol.identity());
  }

  void note_access(const Stmt& stmt, const Buffer& buffer, const std::vector<Expr>& indices) {
    if (depends(indices)) steered_.emplace(stmt.origin().get(), buffer.name());
  }

  void follow(const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& load) { note_access(stmt, load->buffer, load->args); });
    });
    if (const auto* let = stmt.as<Let>()) reach_if(depends(let->value), let->var);
    if (const auto* loop = stmt.as<For>()) reach_if(depends(loop->range.begin) || depends(loop->range.end), loop->var);
    if (const auto* copy = stmt.as<Copy>()) reach_if(reached_.contains(copy->from.identity()), copy->to);
    if (const auto* launch = stmt.as<Launch>()) follow(*launch, *program_.find_kernel(launch->kernel));
    if (const auto* store = stmt.as<Store>()) {
      note_access(stmt, store->buffer, store->indices);
      reach_if(depends(store->value), store->buffer);
    }
  }

  void follow(const Launch& launch, const Kernel& kernel) {
    for (size_t i = 0; i < launch.scalars.size(); ++i) reach_if(depends(launch.scalars[i]), kernel.scalars[i]);
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      reach_if(reached_.contains(launch.buffers[i].identity()), kernel.buffers[i].buffer);
      reach_if(reached_.contains(kernel.buffers[i].buffer.identity()), launch.buffers[i]);
    }
  }

  const Program& program_;
  /// Variables and buffers.
  std::unordered_set<const void*> reached_;
  std::set<AccessKey> steered_;
};

}  // namespace

std::set<AccessKey> accesses_steered_by(const Program& program, const std::set<std::string>& inputs) {
  return Steering(program, inputs).run();
}

}  // namespace stepwell::exec
