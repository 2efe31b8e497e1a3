#include "core/frontend/halide/syntax.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/ir/lexer.h"
#include "core/ir/op.h"
#include "core/support/limits.h"

namespace stepwell::halide {
namespace {

using Kind = Node::Kind;

bool is_in_name(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '$' || letter >= 0x80;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  std::vector<Node> program() {
    std::vector<Node> all = block();
    skip_lines();
    if (at_ < text_.size()) all.push_back({.kind = Kind::Broken, .where = here(), .word = "this } closes nothing"});
    return all;
  }

 private:
  class Nesting {
   public:
    explicit Nesting(Parser& parser) : parser_(parser) {
      if (parser.depth_ >= limits::nesting) throw too_deep(parser.here());
      ++parser.depth_;
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --parser_.depth_; }

   private:
    Parser& parser_;
  };

  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }
  [[nodiscard]] SourceRange here() const {
    const int column = static_cast<int>(at_ - line_start_) + 1;
    return {line_, column, line_, column + 1};
  }

  void skip_spaces() { at_ = std::min(text_.find_first_not_of(' ', at_), text_.size()); }
  void skip_to_line_end() { at_ = std::min(text_.find('\n', at_), text_.size()); }
  void skip_lines() {
    for (skip_spaces(); rest().starts_with('\n') || rest().starts_with("//"); skip_spaces()) {
      skip_to_line_end();
      at_ = line_start_ = std::min(at_ + 1, text_.size());
      ++line_;
    }
  }

  /// On this line.
  bool accept(std::string_view words) {
    skip_spaces();
    if (!rest().starts_with(words)) return false;
    at_ += words.size();
    return true;
  }

  void expect(std::string_view words) {
    skip_lines();
    if (!accept(words)) throw refusal(here(), "expected '{}'", words);
  }

  std::string_view name() {
    skip_spaces();
    const std::string_view found(rest().begin(), std::ranges::find_if_not(rest(), is_in_name));
    if (found.empty()) throw refusal(here(), "expected a name or a number");
    at_ += found.size();
    return found;
  }

  std::vector<Node> list_until(std::string_view close) {
    std::vector<Node> items;
    if (accept(close)) return items;
    do items.push_back(expression());
    while (accept(","));
    expect(close);
    return items;
  }

  Node expression(int least_precedence = 1) {
    const Nesting nesting(*this);
    Node left = operand();
    for (int terms = 0;; ++terms) {
      skip_spaces();
      const size_t length = find_infix_op(rest().substr(0, 2)) ? 2 : 1;
      const std::optional<Op> op = find_infix_op(rest().substr(0, length));
      if (!op || op_info(*op).precedence < least_precedence) return left;
      // Halide puts every inner operation in brackets, so a long chain is not its own.
      if (terms > 8) throw too_deep(here());
      Node both{Kind::Call, rest().substr(0, length), left.where};
      at_ += both.text.size();
      both.parts.push_back(std::move(left));
      both.parts.push_back(expression(op_info(*op).precedence + 1));
      left = std::move(both);
    }
  }

  /// After "(": a type in brackets, which Halide puts before what would otherwise be an int32.
  bool annotation(Node& typed) {
    const std::string_view inside = rest().substr(0, rest().find_first_of("()\n"));
    if (!rest().substr(inside.size()).starts_with(')')) return false;
    typed.type = parse_type_name(inside, typed.lanes);
    if (!typed.type && !inside.ends_with('*')) return false;
    at_ += inside.size() + 1;
    return true;
  }

  Node operand() {
    const Nesting nesting(*this);
    skip_lines();
    Node node{.where = here()};
    if (accept("(")) {
      if (!annotation(node)) {
        node = expression();
        expect(")");
        return node;
      }
      Node typed = operand();
      typed.type = node.type;
      typed.lanes = node.lanes;
      return typed;
    }
    if (accept("!")) return unary_not(node);
    if (rest().starts_with('"')) return string(node);
    if (accept("let ")) return let_in(node);
    const size_t start = at_;
    const bool is_negative = accept("-");
    const std::string_view word = name();
    const bool is_digit = std::isdigit(static_cast<unsigned char>(word[0])) != 0;
    if (is_digit && word.ends_with('e') && (accept("-") || accept("+"))) name();
    node.text = text_.substr(start, at_ - start);

    const bool is_special = word.size() <= 4 && (word.starts_with("inf") || word.starts_with("nan")) &&
                            (word.size() == 3 || word[3] == 'f' || word[3] == 'h');
    const bool is_used = rest().starts_with('[') || rest().starts_with('(');
    if (is_negative || is_digit || (is_special && !is_used)) return node;
    return after_name(node);
  }

  Node unary_not(Node& node) {
    node = {Kind::Call, "!", node.where};
    node.parts.push_back(operand());
    return std::move(node);
  }

  Node string(Node& node) {
    size_t end = at_ + 1;
    while (end < text_.size() && text_[end] != '"' && text_[end] != '\n') end += text_[end] == '\\' ? 2 : 1;
    if (end >= text_.size() || text_[end] != '"') throw refusal(here(), "this string has no end");
    node = {Kind::String, text_.substr(at_ + 1, end - at_ - 1), node.where};
    at_ = end + 1;
    return std::move(node);
  }

  Node let_in(Node& node) {
    node = {Kind::LetIn, name(), node.where};
    expect("=");
    node.parts.push_back(expression());
    expect("in");
    node.parts.push_back(expression());
    return std::move(node);
  }

  Node after_name(Node& node) {
    node.kind = Kind::Name;
    if (rest().starts_with('<')) {  // reinterpret<float32>(x); a comparison has spaces.
      const std::string_view inside = rest().substr(1, rest().find_first_of(">\n") - 1);
      node.type = parse_type_name(inside, node.lanes);
      at_ += inside.size() + 1;
      expect(">");
    }
    if (rest().starts_with('(')) {
      ++at_;
      node.kind = Kind::Call;
      node.parts = list_until(")");
    } else if (rest().starts_with('[')) {
      ++at_;
      node.kind = Kind::Load;
      node.parts.push_back(expression());
      if (accept("aligned(")) list_until(")");
      expect("]");
      if (accept("if ")) node.parts.push_back(operand());
    }
    return std::move(node);
  }

  std::vector<Node> block() {
    std::vector<Node> statements;
    for (skip_lines(); at_ < text_.size() && !rest().starts_with('}'); skip_lines()) {
      const size_t start = at_;
      const size_t line_start = line_start_;
      const SourceRange where = here();
      const int end_column = where.column + static_cast<int>(std::min(rest().find('\n'), rest().size()));
      try {
        statements.push_back(statement());
      } catch (const Error& error) {
        at_ = start;
        line_ = where.line;
        line_start_ = line_start;
        statements.push_back({.kind = Kind::Broken, .text = rest().substr(0, rest().find('\n')), .word = error.what()});
        skip_statement(where.column);
      }
      statements.back().where = {where.line, where.column, where.line, end_column};
    }
    return statements;
  }

  /// By the indentation.
  void skip_statement(int column) {
    for (;;) {
      skip_to_line_end();
      skip_lines();
      const bool is_own_brace = here().column == column && rest().starts_with('}');
      if (at_ == text_.size() || (here().column <= column && !is_own_brace)) return;
    }
  }

  std::vector<Node> braced() {
    const Nesting nesting(*this);
    expect("{");
    std::vector<Node> body = block();
    expect("}");
    return body;
  }

  Node statement() {
    if (accept("let ")) return let();
    if (accept("assert(")) return {.kind = Kind::Assert, .parts = list_until(")")};
    if (accept("allocate ")) return allocation();
    if (accept("if ")) return condition();
    if (accept("predicate ")) return predicated();
    for (const std::string_view word : {"produce ", "consume ", "free ", "atomic "}) {
      if (!accept(word)) continue;
      at_ = std::min(text_.find_first_of("{\n", at_), text_.size());
      return {.kind = word == "atomic " ? Kind::Atomic : Kind::Group,
              .body = word == "free " ? std::vector<Node>() : braced()};
    }
    const size_t start = at_;
    for (const std::string_view word :
         {"for", "parallel", "unrolled", "vectorized", "gpu_block", "gpu_thread", "gpu_lane"}) {
      if (accept(word) && (rest().starts_with('<') || rest().starts_with(" ("))) return loop(word);
      at_ = start;
    }
    Node first = expression();
    if (first.kind != Kind::Load || !accept("=")) return evaluation(std::move(first));
    first.kind = Kind::Store;
    first.parts.resize(1);
    first.parts.push_back(expression());
    return first;
  }

  Node evaluation(Node value) {
    skip_spaces();
    if (at_ < text_.size() && !rest().starts_with('\n')) throw refusal(here(), "Stepwell has no '{}'", value.text);
    Node node{Kind::Evaluate};
    node.parts.push_back(std::move(value));
    return node;
  }

  Node let() {
    Node node{Kind::Let, name()};
    expect("=");
    node.parts.push_back(expression());
    return node;
  }

  Node predicated() {
    Node predicate = operand();
    skip_lines();
    const Nesting nesting(*this);
    Node store = statement();
    if (store.kind != Kind::Store) throw refusal(here(), "expected a store after its predicate");
    store.parts.push_back(std::move(predicate));
    return store;
  }

  Node loop(std::string_view word) {
    at_ = std::min(text_.find_first_of("(\n", at_), text_.size());
    expect("(");
    Node node{.kind = Kind::Loop, .text = name(), .word = std::string(word)};
    expect(",");
    node.parts = list_until(")");
    if (node.parts.size() != 2) throw refusal(here(), "a loop has two bounds");
    node.body = braced();
    return node;
  }

  Node condition() {
    const Nesting nesting(*this);
    Node node{Kind::If};
    node.parts.push_back(expression());
    node.body.push_back({.kind = Kind::Group, .body = braced()});
    if (!accept("else")) return node;
    node.body.push_back({Kind::Group});
    const SourceRange where = here();
    if (accept("if ")) {
      node.body.back().body.push_back(condition());
      node.body.back().body.back().where = where;
    } else {
      node.body.back().body = braced();
    }
    return node;
  }

  Node allocation() {
    Node node{Kind::Allocate, name()};
    expect("[");
    const std::string_view type = name();
    node.type = parse_type_name(type, node.lanes);
    if (!node.type) throw refusal(here(), "Stepwell has no type {}", type);
    while (accept("*")) node.parts.push_back(operand());
    expect("]");
    if (accept("in ")) node.word = name();
    skip_to_line_end();
    for (skip_lines(); accept("custom_"); skip_lines()) {
      if (accept("new {")) node.body.push_back(expression());
      skip_to_line_end();
    }
    return node;
  }

  std::string_view text_;
  size_t at_ = 0;
  size_t line_start_ = 0;
  int line_ = 1;
  int depth_ = 0;
};

}  // namespace

std::vector<Node> parse(std::string_view text) {
  return Parser(text).program();
}

std::optional<Type> parse_type_name(std::string_view name, int& lanes) {
  const size_t times = name.find('x');
  const std::string_view element = name.substr(0, times);
  int count = 1;
  if (times != std::string_view::npos && std::from_chars(name.begin() + times + 1, name.end(), count).ptr != name.end())
    return std::nullopt;
  std::optional<Type> type;
  if (element == "uint1" || element == "bool") type = types::boolean;
  for (const std::string_view kind : {"int", "uint", "float"}) {
    if (!type && element.starts_with(kind)) type = parse_type(kind[0] + std::string(element.substr(kind.size())));
  }
  if (type) lanes = count;
  return type;
}

void for_each_node(const Node& node, FunctionRef<void(const Node&)> action) {
  action(node);
  for (const Node& part : node.parts) for_each_node(part, action);
  for (const Node& statement : node.body) for_each_node(statement, action);
}

}  // namespace stepwell::halide
