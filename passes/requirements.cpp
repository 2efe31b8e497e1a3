#include "passes/requirements.h"

namespace stepwell {

void refuse_if_broken(const Require& require, const Bindings& bindings, SourceRange where, std::string help) {
  if (evaluate_integer(require.condition, bindings) != 0) return;
  std::vector<Scalar> values;
  values.reserve(require.values.size());
  for (const Expr& value : require.values) values.push_back(evaluate(value, bindings).value_or(Scalar()));
  throw Error(ErrorKind::Refused, where, fill_message(require.message, values)).help(std::move(help));
}

Bindings host_bindings(const Program& program, const Block& body) {
  Bindings bindings = param_bindings(program);
  for (const Stmt& stmt : body) {
    const auto* let = stmt.as<Let>();
    if (const std::optional<Scalar> value = let != nullptr ? evaluate(let->value, bindings) : std::nullopt) {
      bindings.emplace(let->var, *value);
    }
  }
  return bindings;
}

}  // namespace stepwell
