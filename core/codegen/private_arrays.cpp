#include "core/codegen/private_arrays.h"

#include "core/architecture/architecture.h"
#include "core/codegen/shared_arena.h"
#include "core/ir/traverse.h"
#include "core/support/error.h"

namespace stepwell::codegen {
namespace {

/// A thread has 255 registers. Unrolling for the sake of a larger array would only make the code longer.
constexpr int64_t most_register_elements = 256;

}  // namespace

void check_private_arrays(const Kernel& kernel) {
  int64_t bytes = 0;
  for_each_stmt(kernel.body, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate == nullptr || !is_private(*allocate)) return;
    const std::string& name = allocate->buffer.name();
    const std::optional<int64_t> elements = constant_elements(*allocate);
    if (!elements) {
      throw refusal(stmt.where(), "{} is private to a thread, so its size must be a constant", name)
          .help("give it its largest size, or move it to shared memory");
    }
    bytes += *elements * allocate->buffer.type().bytes();
    if (bytes > Architecture::local_bytes_per_thread) {
      throw refusal(stmt.where(), "with {}, a thread of kernel {} needs {} bytes of its own; a GPU allows {}", name,
                    kernel.name, bytes, Architecture::local_bytes_per_thread)
          .help("compute less of it at a time");
    }
  });
}

std::unordered_set<Var> register_index_vars(const Block& body) {
  std::unordered_set<Buffer> arrays;
  std::unordered_map<Var, Expr> lets;
  std::vector<Expr> pending;
  const auto add_access = [&](const Buffer& buffer, Exprs indices) {
    if (arrays.contains(buffer)) pending.insert(pending.end(), indices.begin(), indices.end());
  };
  for_each_stmt(body, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate != nullptr && is_private(*allocate) && constant_elements(*allocate) <= most_register_elements) {
      arrays.insert(allocate->buffer);
    }
    if (arrays.empty()) return;
    if (const auto* let = stmt.as<Let>()) lets[let->var] = let->value;
    if (const auto* store = stmt.as<Store>()) add_access(store->buffer, store->indices);
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& load) { add_access(load->buffer, load->args); });
    });
  });

  std::unordered_set<Var> vars;
  const auto add_vars = [&](const Expr& node) {
    if (node->op == Op::Var && vars.insert(node->var).second && lets.contains(node->var))
      pending.push_back(lets[node->var]);
  };
  while (!pending.empty()) {
    const Expr index = std::move(pending.back());
    pending.pop_back();
    // An index that comes from memory is not constant however far its loops are unrolled.
    if (!index->has_load) for_each_node(index, add_vars);
  }
  return vars;
}

}  // namespace stepwell::codegen
