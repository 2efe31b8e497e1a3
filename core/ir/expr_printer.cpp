#include "core/ir/expr_printer.h"

#include <fmt/core.h>

#include <cctype>
#include <cmath>

#include "core/ir/printer.h"

namespace stepwell {
namespace {

std::string literal(Scalar value) {
  std::string text = to_string(value);
  if (value.type == types::i32 || value.type.is_bool()) return text;
  if (!value.type.is_float()) return text + to_string(value.type);
  if (std::isnan(value.real())) return fmt::format("nan({})", to_string(value.type));
  if (std::isinf(value.real())) return fmt::format("{}({})", text, to_string(value.type));
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text + (value.type == types::f32 ? "f" : to_string(value.type));
}

int precedence_of(const Expr& expr) {
  const int precedence = expr->op >= Op::Add ? op_info(expr->op).precedence : 0;
  return precedence == 0 ? prefix_precedence + 1 : precedence;
}

/// C's order among these operators surprises readers, so their compound operands are always bracketed.
bool is_obscure(Op op) {
  return (op >= Op::BitAnd && op <= Op::Shr) || op == Op::Eq || op == Op::Ne;
}

class ExprPrinter {
 public:
  ExprPrinter(const NameTable& names, LoadStyle style) : names_(names), style_(style) {}

  void print(const Expr& expr) {
    switch (expr->op) {
      case Op::Const: text += literal(expr->value); return;
      case Op::Var: text += names_[expr->var]; return;
      case Op::BlockIndex: text += fmt::format("block.{}", axis_names[expr->axis]); return;
      case Op::ThreadIndex: text += fmt::format("thread.{}", axis_names[expr->axis]); return;
      case Op::Load: return call(names_[expr->buffer], expr->args, style_ == LoadStyle::Index ? "[]" : "()");
      case Op::Cast: return call(to_string(expr->type.element()), expr->args);
      case Op::Bitcast: return call("bits_as_" + to_string(expr->type.element()), expr->args);
      case Op::Ramp: return call("ramp", {expr->args[0], expr->args[1], expr->type.lanes});
      case Op::AlignedRamp: return call("aligned_ramp", {expr->args[0], expr->type.lanes});
      case Op::Broadcast: return call("broadcast", {expr->args[0], expr->type.lanes});
      case Op::Shuffle: return call("shuffle", expr->args);
      case Op::Select: return call("select", expr->args);
      default: return operation(expr);
    }
  }

  std::string text;

 private:
  void operation(const Expr& expr) {
    const OpInfo& info = op_info(expr->op);
    const Expr& first = expr->args[0];
    if (expr->op == Op::Max && first->op == Op::Min) {
      return call("clamp", {first->args[0], expr->args[1], first->args[1]});
    }
    if (info.precedence == 0) return call(info.spelling, expr->args);
    if (is_unary(expr->op)) {
      text += info.spelling;
      return operand(first, precedence_of(first) <= prefix_precedence || first->op == Op::Const);
    }
    const auto needs_brackets = [&](const Expr& arg, int lowest) {
      if (is_obscure(expr->op) && is_binary(arg->op) && arg->op != expr->op) lowest = op_info(Op::Add).precedence;
      return precedence_of(arg) < lowest || (expr->op == Op::Or && arg->op == Op::And);
    };
    operand(first, needs_brackets(first, info.precedence));
    text +=
        expr->op == Op::Mul || expr->op == Op::Div ? std::string(info.spelling) : fmt::format(" {} ", info.spelling);
    operand(expr->args[1], needs_brackets(expr->args[1], info.precedence + 1));
  }

  void operand(const Expr& expr, bool bracketed) {
    if (bracketed) text += '(';
    print(expr);
    if (bracketed) text += ')';
  }

  void call(std::string_view name, Exprs args, std::string_view brackets = "()") {
    text += name;
    text += brackets[0];
    for (size_t i = 0; i < args.size(); ++i) {
      if (i > 0) text += ", ";
      print(args[i]);
    }
    text += brackets[1];
  }

  const NameTable& names_;
  LoadStyle style_;
};

}  // namespace

NameTable::NameTable() : taken_{"true", "false", "block.x", "block.y", "block.z", "thread.x", "thread.y", "thread.z"} {}

const std::string& NameTable::declare(const void* identity, const std::string& name) {
  // Whatever a pass has called it, the text must read back.
  std::string stem = name;
  for (char& letter : stem) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '.') letter = '_';
  }
  int& count = counts_[stem];
  const int earlier_count = count;
  std::string spelling;
  do {
    spelling = ++count == 1 ? stem : fmt::format("{}_{}", stem, count);
  } while (!taken_.insert(spelling).second);
  declared_.push_back({stem, spelling, earlier_count});
  return spellings_[identity] = std::move(spelling);
}

void NameTable::release(size_t mark) {
  for (; declared_.size() > mark; declared_.pop_back()) {
    taken_.erase(declared_.back().spelling);
    counts_[declared_.back().name] = declared_.back().earlier_count;
  }
}

std::string print_expr(const Expr& expr, const NameTable& names, LoadStyle style) {
  ExprPrinter printer(names, style);
  printer.print(expr);
  return std::move(printer.text);
}

std::string to_string(const Expr& expr) {
  static const NameTable own_names;
  return print_expr(expr, own_names);
}

}  // namespace stepwell
