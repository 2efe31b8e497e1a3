#include "core/ir/expr_parser.h"

#include <algorithm>
#include <limits>

#include "core/ir/stmt.h"
#include "core/support/limits.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

Expr number(const Token& token, bool negative) {
  const size_t suffix_start = std::min(token.text.find_first_of("iuf"), token.text.size());
  const std::string_view suffix = token.text.substr(suffix_start);
  const std::string digits = (negative ? "-" : "") + std::string(token.text.substr(0, suffix_start));
  const bool real = digits.find_first_of(".eE") != std::string::npos;
  const std::optional<Type> type = suffix == "f" || (suffix.empty() && real) ? types::f32
                                   : suffix.empty()                          ? types::i32
                                                                             : parse_type(suffix);
  const std::optional<Scalar> value = type ? parse_scalar(*type, digits) : std::nullopt;
  if (!value) throw refusal(token.where, "'{}' is not a valid {}", token.text, type ? to_string(*type) : "number");
  return constant(*value);
}

class ExprParser {
 public:
  ExprParser(TokenStream& tokens, const LoopScope& scope) : tokens_(tokens), scope_(scope) {}

  Expr expression(int lowest = 1) {
    Expr left = prefixed();
    while (tokens_.peek().kind == Token::Kind::Symbol) {
      const std::optional<Op> op = find_infix_op(tokens_.peek().text);
      if (!op || op_info(*op).precedence < lowest) break;
      const SourceRange where = tokens_.next().where;
      left = binary(*op, left, expression(op_info(*op).precedence + 1));
      if (left->depth > limits::nesting) throw too_deep(where);
    }
    return left;
  }

 private:
  Expr prefixed() {
    const TokenStream::Nesting nesting(tokens_);
    if (tokens_.at("-") && tokens_.peek(1).kind == Token::Kind::Number) {
      tokens_.next();
      return number(tokens_.next(), true);
    }
    if (tokens_.at("-") && tokens_.peek(1).text == "inf" && tokens_.peek(2).text == "(") {
      tokens_.next();
      return constant(apply(Op::Neg, primary()->value));
    }
    const std::optional<Op> op = find_prefix_op(tokens_.peek().text);
    if (!op) return primary();
    tokens_.next();
    return unary(*op, prefixed());
  }

  Expr primary() {
    if (tokens_.peek().kind == Token::Kind::Number) return number(tokens_.next(), false);
    if (tokens_.accept("(")) {
      Expr inner = expression();
      tokens_.expect(")");
      return inner;
    }
    const Token& name = tokens_.expect(Token::Kind::Name, "an expression");
    if (tokens_.accept("[")) return load(scope_.buffer(name), arguments("]"));
    if (tokens_.accept("(")) return name.text == "inf" || name.text == "nan" ? not_finite(name) : call(name);
    if (name.text == "true" || name.text == "false") return boolean(name.text == "true");
    if (name.text.starts_with("block.") || name.text.starts_with("thread.")) {
      for (int axis = 0; axis < 3; ++axis) {
        if (name.text == fmt::format("block.{}", axis_names[axis])) return block_index(axis);
        if (name.text == fmt::format("thread.{}", axis_names[axis])) return thread_index(axis);
      }
    }
    return scope_.var(name);
  }

  Expr not_finite(const Token& name) {
    const Type type = parse_loop_type(tokens_);
    if (!type.is_float()) throw refusal(tokens_.previous().where, "only floating-point types have {}", name.text);
    tokens_.expect(")");
    using Limits = std::numeric_limits<double>;
    return constant(Scalar::from_real(type, name.text == "inf" ? Limits::infinity() : Limits::quiet_NaN()));
  }

  Expr lane_operation(const Token& name) {
    const std::vector<Expr> args = arguments(")");
    const size_t needed = name.text == "ramp" ? 3 : 2;
    if (args.size() != needed) throw refusal(name.where, "{} takes {}", name.text, count_of(needed, "argument"));
    if (name.text == "shuffle") return shuffle(args[0], args[1]);
    const int64_t lanes = as_integer(args.back()).value_or(0);
    if (lanes < 2 || lanes > Type::most_lanes) {
      throw refusal(name.where, "{}'s last argument is its lanes, a number from 2 to {}", name.text, Type::most_lanes);
    }
    if (name.text == "ramp") return ramp(args[0], args[1], static_cast<int>(lanes));
    return (name.text == "broadcast" ? broadcast : aligned_ramp)(args[0], static_cast<int>(lanes));
  }

  Expr call(const Token& name) {
    if (name.text == "ramp" || name.text == "aligned_ramp" || name.text == "broadcast" || name.text == "shuffle") {
      return lane_operation(name);
    }
    constexpr std::string_view bits_as = "bits_as_";
    const bool keeps_bits = name.text.starts_with(bits_as);
    const std::optional<Type> type = parse_type(name.text.substr(keeps_bits ? bits_as.size() : 0));
    const std::optional<Op> op = find_called_op(name.text);
    if (!type && !op && name.text != "select" && name.text != "clamp") {
      throw refusal(name.where, "unknown function '{}'", name.text)
          .help(scope_.is_buffer(name.text) ? fmt::format("a buffer is read as {}[…]", name.text) : "");
    }
    const std::vector<Expr> args = arguments(")");
    const size_t needed = type ? 1 : !op ? 3 : is_unary(*op) ? 1 : 2;
    if (args.size() != needed) throw refusal(name.where, "{} takes {}", name.text, count_of(needed, "argument"));
    if (type) return (keeps_bits ? bitcast : cast)(*type, args[0]);
    if (op) return is_unary(*op) ? unary(*op, args[0]) : binary(*op, args[0], args[1]);
    return name.text == "select" ? select(args[0], args[1], args[2]) : clamp(args[0], args[1], args[2]);
  }

  std::vector<Expr> arguments(std::string_view close) {
    std::vector<Expr> args;
    tokens_.list_until(close, [&] { args.push_back(expression()); });
    return args;
  }

  TokenStream& tokens_;
  const LoopScope& scope_;
};

}  // namespace

void LoopScope::declare(std::string_view name, Meaning meaning) {
  meanings_[name].push_back(std::move(meaning));
  declared_.push_back(name);
}

Var LoopScope::declare_var(const Token& name, Type type) {
  Var var(std::string(name.text), type);
  declare(name.text, {.var = var});
  return var;
}

Buffer LoopScope::declare_buffer(const Token& name, Type type) {
  Buffer buffer(std::string(name.text), type);
  declare(name.text, {.buffer = buffer});
  return buffer;
}

const LoopScope::Meaning& LoopScope::find(const Token& name) const {
  const auto found = meanings_.find(name.text);
  if (found != meanings_.end() && !found->second.empty()) return found->second.back();
  throw refusal(name.where, "unknown name '{}'", name.text)
      .help(did_you_mean(name.text, std::vector<std::string>(declared_.begin(), declared_.end())));
}

Var LoopScope::var(const Token& name) const {
  const Meaning& meaning = find(name);
  if (!meaning.var) throw refusal(name.where, "{0} is a buffer; read it as {0}[…]", name.text);
  return meaning.var;
}

Buffer LoopScope::buffer(const Token& name) const {
  const Meaning& meaning = find(name);
  if (!meaning.buffer) throw refusal(name.where, "{} is a variable, not a buffer", name.text);
  return meaning.buffer;
}

bool LoopScope::is_buffer(std::string_view name) const {
  const auto found = meanings_.find(name);
  return found != meanings_.end() && !found->second.empty() && found->second.back().buffer;
}

void LoopScope::release(size_t mark) {
  for (; declared_.size() > mark; declared_.pop_back()) meanings_[declared_.back()].pop_back();
}

Expr parse_loop_expr(TokenStream& tokens, const LoopScope& scope) {
  return ExprParser(tokens, scope).expression();
}

Type parse_loop_type(TokenStream& tokens) {
  const std::optional<Type> type = parse_type(tokens.peek().text);
  if (!type) throw tokens.unexpected("a type such as f32 or u8");
  tokens.next();
  return *type;
}

}  // namespace stepwell
