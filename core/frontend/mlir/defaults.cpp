#include "core/frontend/mlir/defaults.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/evaluate.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"

namespace stepwell::ml {
namespace {

constexpr int default_size = 64;
/// Random integers are below 100, so they can be subscripts of this many elements.
constexpr int size_for_data = 128;
constexpr int largest_tried = 1 << 20;

/// The variables on which bounds and conditions depend.
std::unordered_set<Var> find_steering(const Block& body) {
  std::unordered_map<Var, Expr> lets;
  std::unordered_set<Var> found;
  const auto add = [&](const auto& self, const Expr& expr) -> void {
    if (expr->op == Op::Load) return;
    if (expr->op == Op::Var && found.insert(expr->var).second && lets.contains(expr->var))
      self(self, lets.at(expr->var));
    for (const Expr& arg : expr->args) self(self, arg);
  };
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) {
      lets[let->var] = let->value;
    } else if (stmt.as<Store>() == nullptr && stmt.as<Require>() == nullptr) {
      for_each_expr(stmt, [&](const Expr& expr) { add(add, expr); });
    }
  });
  return found;
}

class Defaults {
 public:
  Defaults(Imported& imported, const Cancellation& cancellation)
      : imported_(imported), program_(imported.program), cancellation_(cancellation) {}

  void choose() {
    const std::unordered_set<Var> steering = find_steering(program_.body);
    std::vector<Param*> sizes;
    for (size_t i = 0; i < program_.params.size(); ++i) {
      Param& param = program_.params[i];
      const auto [role, is_set, limit] = imported_.uses[i];
      if (is_set || !param.var.type().is_integer()) continue;
      if (role == Role::Dimension) open_dimensions_[param.var] = &param;
      if (role == Role::Step || role == Role::LowerBound) {
        set({&param}, role == Role::Step ? 1 : 0);
      } else if (steering.contains(param.var) && param.var.type().bits >= 32) {
        sizes.push_back(&param);
      }
    }
    choose_sizes(sizes);
    for (int round = 0; round < 3 && !open_dimensions_.empty() && grow_dimensions();) ++round;
    explain();
  }

 private:
  static void set(const std::vector<Param*>& params, int64_t value) {
    for (Param* param : params) param->value = Scalar::from_integer(param->var.type(), value);
  }

  /// A size that some array limits fills that array. Any other gets the default.
  void choose_sizes(const std::vector<Param*>& sizes) {
    std::vector<Param*> limited;
    set(sizes, 1);
    const int unavoidable = sizes.empty() ? 0 : count_overruns();
    for (Param* param : sizes) {
      set({param}, largest_tried);
      if (count_overruns() > unavoidable) limited.push_back(param);
      set({param}, 1);
    }
    set(sizes, default_size);
    set(limited, 1);
    if (limited.size() > 1) raise(limited, unavoidable);
    for (Param* param : limited) raise({param}, unavoidable);
  }

  void raise(const std::vector<Param*>& params, int unavoidable) {
    int64_t good = params[0]->value.integer();
    int64_t bad = largest_tried;
    while (bad - good > 1) {
      const int64_t trial = std::min(good * 8, (good + bad) / 2);
      set(params, trial);
      (count_overruns() > unavoidable ? bad : good) = trial;
    }
    set(params, good);
  }

  int count_overruns() {
    const Bindings values = param_bindings(program_);
    int count = 0;
    for_each_reach([&](const Expr& extent, std::optional<int64_t> largest) {
      const bool is_open = any_var(extent, [&](const Var& var) { return open_dimensions_.contains(var); });
      count += !is_open && largest >= evaluate_integer(extent, values).value_or(INT64_MAX) ? 1 : 0;
    });
    return count;
  }

  bool grow_dimensions() {
    bool grew = false;
    for_each_reach([&](const Expr& extent, std::optional<int64_t> largest) {
      const auto open = open_dimensions_.find(extent->var);
      const int64_t needed = largest && *largest < INT32_MAX - 1 ? *largest + 1 : size_for_data;
      if (open == open_dimensions_.end() || open->second->value.integer() >= needed) return;
      set({open->second}, needed);
      grew = true;
    });
    return grew;
  }

  using Reach = FunctionRef<void(const Expr& extent, std::optional<int64_t> largest_subscript)>;

  void for_each_reach(Reach action) {
    cancellation_.check();
    Prover prover;
    Substitution values;
    for (const Param& param : program_.params) values[param.var] = constant(param.value);
    visit(substitute(program_.body, values), prover, action);
  }

  void visit(const Block& block, Prover& prover, Reach action) {
    const auto access = [&](const Buffer& buffer, Exprs indices) {
      const Argument* array = program_.find_argument(buffer);
      for (size_t d = 0; array != nullptr && array->extents.size() == indices.size() && d < indices.size(); ++d)
        action(array->extents[d], prover.maximum(simplify(indices[d])));
    };
    for (const Stmt& original : block) {
      const Stmt stmt = map_exprs(original, [](const Expr& expr) { return simplify(expr); });
      for_each_expr(stmt, [&](const Expr& expr) {
        for_each_load(expr, [&](const Expr& read) { access(read->buffer, read->args); });
      });
      if (const auto* store = stmt.as<Store>()) access(store->buffer, store->indices);
      prover.learn(stmt);
      const auto* threads = stmt.as<ThreadBody>();
      for (int axis = 0; threads != nullptr && axis < 3; ++axis) {
        if (threads->vars[axis]) prover.declare(threads->vars[axis], {0, threads->extents[axis]});
      }
      const auto* branch = stmt.as<If>();
      for_each_body(stmt, [&](const Block& body) {
        const Prover::Scope scope(prover);
        if (branch != nullptr)
          prover.assume(&body == &branch->then_body ? branch->condition : negate(branch->condition));
        visit(body, prover, action);
      });
    }
  }

  void explain() {
    std::vector<std::string> parts;
    std::vector<Origin> origins;
    for (size_t i = 0; i < program_.params.size(); ++i) {
      const Param& param = program_.params[i];
      if (imported_.uses[i].is_set) continue;
      parts.push_back(fmt::format("{} is {}", param.var.name(), to_string(param.value)));
      origins.push_back(param.origin);
    }
    if (parts.empty()) return;
    imported_.remarks.push_back(
        {Severity::Note,
         fmt::format("by default {}; --set changes {}{}", list_of(parts), parts.size() > 1 ? "them" : "it",
                     open_dimensions_.empty() ? "" : ", and an array's file sets its dimensions"),
         origins[0]->source, origins});
  }

  Imported& imported_;
  Program& program_;
  const Cancellation& cancellation_;
  std::unordered_map<Var, Param*> open_dimensions_;
};

}  // namespace

void choose_defaults(Imported& imported, const Cancellation& cancellation) {
  Defaults(imported, cancellation).choose();
}

}  // namespace stepwell::ml
