#include "passes/schedule/inliner.h"

#include <ranges>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"

namespace stepwell {
namespace {

/// For one definition. All of it lands in one straight run of code, on which later stages would spend minutes.
constexpr int64_t most_nodes = 500'000;

/// First names every expanded call, then puts back those that turn out to be used once.
class Inliner {
 public:
  Inliner(const InlinedFunctions& functions, const Origin& caller, int64_t& nodes, PassContext& context)
      : functions_(functions), caller_(caller), nodes_(nodes), context_(context) {}

  Inlined run(std::vector<Expr> exprs) {
    for (Expr& expr : exprs) expr = expand(expr, {});
    std::unordered_map<Var, int> uses;
    const auto count_uses = [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) { uses[node->var] += node->op == Op::Var ? 1 : 0; });
    };
    for (const Expr& expr : exprs) count_uses(expr);
    for (const Named& named : std::views::reverse(named_)) {
      if (uses[named.var] > 0) count_uses(named.value);
    }

    constexpr int deepest_readable = 24;
    Inlined result{.expansions = std::move(expansions_)};
    Substitution put_back;
    for (const Named& named : named_) {
      if (uses[named.var] == 0) continue;
      const Expr value = substitute(named.value, put_back);
      if (uses[named.var] == 1 && value->depth <= deepest_readable) {
        put_back[named.var] = value;
      } else {
        result.lets.emplace_back(context_.derive(named.origin), Let{named.var, value});
      }
    }
    for (const Expr& expr : exprs) result.exprs.push_back(substitute(expr, put_back));
    return result;
  }

 private:
  struct Named {
    Var var;
    Expr value;
    Origin origin;
  };

  Expr expand(const Expr& expr, const Substitution& arguments) {
    if (expr->args.empty() && expr->op != Op::Load) return substitute(expr, arguments);
    constexpr int deepest_recursion = 5 * limits::nesting;
    if (++depth_ > deepest_recursion)
      throw too_much(fmt::format("is nested more deeply than the limit of {} levels", deepest_recursion));
    Expr result = map_args(expr, [&](const Expr& arg) { return expand(arg, arguments); });
    if (result->op == Op::Load) {
      result = map_args(result, [](const Expr& index) { return simplify(index); });
      if (const auto callee = functions_.find(result->buffer); callee != functions_.end()) {
        result = expand_call(result, callee->second);
      }
    }
    --depth_;
    return result;
  }

  Expr expand_call(const Expr& call, const InlinedFunction& function) {
    const Definition& callee = *function.definition;
    if (const auto known = names_.find(call); known != names_.end()) return known->second;
    ++expansions_[call->buffer];
    Substitution arguments;
    for (size_t i = 0; i < call->args.size(); ++i) {
      // A large coordinate is named too, or it would be copied for each use in the callee.
      constexpr int largest_copied = 16;
      const Expr& index = call->args[i];
      const Var& parameter = callee.pure_vars[i];
      const bool is_costly = index->has_load || index->size > largest_copied;
      arguments[parameter] = is_costly ? name(index, index, parameter.name(), callee.origin) : index;
    }
    return name(call, expand(function.value, arguments), call->buffer.name(), callee.origin);
  }

  Expr name(const Expr& key, const Expr& value, const std::string& spelling, const Origin& origin) {
    const auto [entry, fresh] = names_.emplace(key, value);
    if (!fresh || value->op == Op::Const || value->op == Op::Var) return entry->second;
    nodes_ += value->size + 1;
    own_nodes_ += value->size + 1;
    if (own_nodes_ > most_nodes) throw too_much(fmt::format("grows past the limit of {} nodes", most_nodes));
    if (nodes_ > limits::ir_nodes)
      throw too_much(fmt::format("takes the program past the limit of {} nodes", limits::ir_nodes));
    context_.check_cancelled();
    named_.push_back({Var(spelling, value->type), value, origin});
    return entry->second = named_.back().var;
  }

  [[nodiscard]] Error too_much(std::string_view problem) const {
    return refusal(caller_->source, "with the functions it calls inlined, this definition {}", problem)
        .help("give some of them a schedule, such as compute_root()");
  }

  const InlinedFunctions& functions_;
  const Origin& caller_;
  int64_t& nodes_;
  PassContext& context_;
  std::unordered_map<Expr, Expr, ExprHash, ExprEqual> names_;
  std::vector<Named> named_;
  CallCounts expansions_;
  int64_t own_nodes_ = 0;
  int depth_ = 0;
};

}  // namespace

Inlined inline_calls(const std::vector<Expr>& exprs, const InlinedFunctions& functions, const Origin& caller,
                     int64_t& nodes, PassContext& context) {
  return Inliner(functions, caller, nodes, context).run(exprs);
}

}  // namespace stepwell
