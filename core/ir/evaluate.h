#pragma once

#include <optional>
#include <unordered_map>

#include "core/ir/program.h"

namespace stepwell {

using Bindings = std::unordered_map<Var, Scalar>;

/// The parameters at their current values.
Bindings param_bindings(const Program& program);

/// Nothing if the expression reads memory or a variable that is not bound.
std::optional<Scalar> evaluate(const Expr& expr, const Bindings& bindings);
std::optional<int64_t> evaluate_integer(const Expr& expr, const Bindings& bindings);

/// The message of a failed Require, with `values` in place of its `{}`s.
std::string fill_message(const std::string& message, const std::vector<Scalar>& values);

}  // namespace stepwell
