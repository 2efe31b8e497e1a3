#pragma once

// core/ir/arithmetic.h in C++: its operators wherever they provably mean the same, and helpers elsewhere.

#include <string>

#include "core/analysis/prover.h"
#include "core/codegen/cuda/helpers.h"
#include "core/codegen/cuda/names.h"

namespace stepwell::codegen::cu {

enum class Side { Host, Device };

/// Whether a product and a sum may become an FMA. See ExactFloats.
enum class Rounding { MayFuse, Exact };
Rounding rounding_of_operands(const Expr& expr, Rounding rounding);

/// Writes scalar expressions whose loads have one index. It goes by what the prover knows at the time.
class ExprWriter {
 public:
  ExprWriter(Side side, Names& names, Helpers& helpers, const Prover& prover)
      : side_(side), names_(names), helpers_(helpers), prover_(prover) {}

  /// The value of an 8- or 16-bit integer may come as an int.
  std::string write(const Expr& expr, Rounding rounding = Rounding::Exact) { return code(expr, rounding).text; }
  /// With exactly its own type, as braces demand.
  std::string write_typed(const Expr& expr, Rounding rounding);
  std::string type_name(Type type);

  [[nodiscard]] bool at_least(const Expr& expr, int least) const;

 private:
  struct Code {
    static constexpr int atom = prefix_precedence + 1;

    std::string text;
    int precedence = atom;
    /// C++ has made an int of it.
    bool promoted = false;
  };

  Code code(const Expr& expr, Rounding rounding);
  Code literal(Scalar value);
  Code conversion(const Expr& expr, Rounding rounding);
  Code converted(Type type, const Code& value);
  Code widened_half(const Expr& expr);
  Code float_operation(Op op, Type type, const std::vector<Code>& operands, Rounding rounding);
  Code integer_operation(const Expr& expr, std::vector<Code> operands);
  [[nodiscard]] std::string_view helper_for(const Expr& expr) const;
  [[nodiscard]] bool may_wrap(const Expr& expr) const;

  static Code call(std::string_view function, const std::vector<Code>& operands);
  static Code with_operator(Op op, const std::vector<Code>& operands);
  static std::string bracketed_below(int precedence, const Code& code);

  Side side_;
  Names& names_;
  Helpers& helpers_;
  const Prover& prover_;
};

}  // namespace stepwell::codegen::cu
