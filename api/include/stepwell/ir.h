#pragma once

// The loop IR, as a plugin or another program sees it. docs/extending.md has a guide.
//
// Every class is a cheap handle to an immutable node. Later versions may add kinds of expression and statement, so a
// pass should carry along what it does not know; the rewriters at the end of this file do that.
// Misuse, such as adding an i32 to an f32, throws an Error that says so.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

/// Grows when the headers gain something. What is built with them needs a Stepwell of at least this version.
#define STEPWELL_API_VERSION 1

namespace stepwell::api {

/// What every function of these headers throws. A pass that catches one should throw it on.
class Error : public std::runtime_error {
 public:
  /// "refused" for bad input, "fault" for a wrong program or pass, "missing" for a tool, "budget", "cancelled", or
  /// "internal" for a bug in Stepwell.
  [[nodiscard]] std::string kind() const;

 private:
  friend struct Access;
  Error(const std::string& text, std::shared_ptr<const void> data) : runtime_error(text), data_(std::move(data)) {}
  std::shared_ptr<const void> data_;
};

/// The base of every other class here. It has no moved-from state.
class Handle {
 protected:
  Handle(const Handle&) = default;
  Handle& operator=(const Handle&) = default;
  ~Handle() = default;
  explicit Handle(std::shared_ptr<const void> data) : data_(std::move(data)) {}

 private:
  friend struct Access;
  std::shared_ptr<const void> data_;
};

/// An immutable value: a parameter, a loop's index or a let. Two are equal only if one is a copy of the other.
class Var : public Handle {
 public:
  /// A new identity. Types are named as in the text: "bool", "u8", "i32", "f32", … A new one cannot be a vector.
  explicit Var(std::string name, std::string_view type = "i32");

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string type() const;
  bool operator==(const Var& other) const;
  bool operator!=(const Var& other) const { return !(*this == other); }

 private:
  friend struct Access;
  using Handle::Handle;
};

/// Storage. Two are equal only if one is a copy of the other.
class Buffer : public Handle {
 public:
  Buffer(std::string name, std::string_view element_type);

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string element_type() const;
  bool operator==(const Buffer& other) const;
  bool operator!=(const Buffer& other) const { return !(*this == other); }

 private:
  friend struct Access;
  using Handle::Handle;
};

class Expr : public Handle {
 public:
  /// An i32, which the value must fit.
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer> && !std::is_same_v<Integer, bool>, int> = 0>
  Expr(Integer value) : Expr(of_text(std::to_string(value))) {}
  Expr(const Var& var);

  /// As a Var's, or such as "f32x4" for a vector.
  [[nodiscard]] std::string type() const;
  [[nodiscard]] std::string text() const;
  /// As the text spells it: "+", "<=", "min", "sqrt", "select", "cast". Empty for anything else.
  [[nodiscard]] std::string operation() const;
  /// A load's operands are its indices.
  [[nodiscard]] std::vector<Expr> operands() const;

  /// Each is empty unless the expression is of that kind.
  [[nodiscard]] std::optional<int64_t> as_integer() const;
  [[nodiscard]] std::optional<double> as_real() const;
  [[nodiscard]] std::optional<Var> as_var() const;
  [[nodiscard]] std::optional<Buffer> loaded_buffer() const;

  /// Whether any part of it does, so that its value depends on when it is evaluated.
  [[nodiscard]] bool reads_memory() const;
  [[nodiscard]] bool uses(const Var& var) const;
  /// Whether the two have the same structure.
  [[nodiscard]] bool equals(const Expr& other) const;

 private:
  friend struct Access;
  using Handle::Handle;
  static Expr of_text(const std::string& integer);
};

/// `text` is a value of `type`, as in `constant("f32", "0.5")`.
Expr constant(std::string_view type, std::string_view text);
/// Indices are i32, the contiguous one first. From flatten-storage on there is just one.
Expr load(const Buffer& buffer, const std::vector<Expr>& indices);
Expr cast(std::string_view type, const Expr& value);
/// Any operation that Expr::operation names but a cast, as in `operate("min", {a, b})`.
Expr operate(std::string_view operation, const std::vector<Expr>& operands);
// Both operands must have one type. Integer division is Euclidean.
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
/// An expression of the same value, with constants folded and terms cancelled.
Expr simplify(const Expr& expr);

class Stmt;
using Block = std::vector<Stmt>;

/// Any statement. Context, in plugin.h, makes new ones.
class Stmt : public Handle {
 public:
  /// This statement as a Loop, Branch, Let, Store, Allocation or Barrier, if it is one.
  template <class Kind>
  [[nodiscard]] std::optional<Kind> as() const {
    return Kind::matches(*this) ? std::optional<Kind>(Kind(*this)) : std::nullopt;
  }

  /// In the user's source file, from 1.
  [[nodiscard]] int line() const;
  /// Its own, and not those of the statements inside it.
  [[nodiscard]] std::vector<Expr> expressions() const;
  [[nodiscard]] std::vector<Block> bodies() const;
  /// The same statement, in a diff too, with as many other bodies.
  [[nodiscard]] Stmt with_bodies(const std::vector<Block>& bodies) const;

 private:
  friend struct Access;
  using Handle::Handle;
};

/// `for var in begin..end`. The end is left out, and both are evaluated once.
class Loop : public Stmt {
 public:
  [[nodiscard]] Var var() const;
  [[nodiscard]] Expr begin() const;
  [[nodiscard]] Expr end() const;
  [[nodiscard]] Block body() const;
  /// "serial", "unrolled", "vectorized", "parallel", "cores", or an axis such as "block.x" or "thread.y".
  [[nodiscard]] std::string kind() const;
  /// The same loop, in a diff too.
  [[nodiscard]] Loop over(const Expr& begin, const Expr& end, const Block& body) const;

 private:
  friend Stmt;
  static bool matches(const Stmt& stmt);
  explicit Loop(const Stmt& stmt) : Stmt(stmt) {}
};

class Branch : public Stmt {
 public:
  [[nodiscard]] Expr condition() const;
  [[nodiscard]] Block then_body() const;
  [[nodiscard]] Block else_body() const;

 private:
  friend Stmt;
  static bool matches(const Stmt& stmt);
  explicit Branch(const Stmt& stmt) : Stmt(stmt) {}
};

/// Its variable is in scope to the end of its block.
class Let : public Stmt {
 public:
  [[nodiscard]] Var var() const;
  [[nodiscard]] Expr value() const;

 private:
  friend Stmt;
  static bool matches(const Stmt& stmt);
  explicit Let(const Stmt& stmt) : Stmt(stmt) {}
};

class Store : public Stmt {
 public:
  [[nodiscard]] Buffer buffer() const;
  [[nodiscard]] std::vector<Expr> indices() const;
  [[nodiscard]] Expr value() const;
  /// For an atomic update, the operation that combines the value with the element; else empty.
  [[nodiscard]] std::string atomic_operation() const;
  /// The same store, in a diff too, and as atomic as it was.
  [[nodiscard]] Store with(const Buffer& buffer, const std::vector<Expr>& indices, const Expr& value) const;

 private:
  friend Stmt;
  static bool matches(const Stmt& stmt);
  explicit Store(const Stmt& stmt) : Stmt(stmt) {}
};

/// Its buffer is in scope to the end of its block.
class Allocation : public Stmt {
 public:
  [[nodiscard]] Buffer buffer() const;
  /// The least index and the size of each dimension, the contiguous one first. From flatten-storage on it starts at 0.
  [[nodiscard]] std::vector<Expr> begins() const;
  [[nodiscard]] std::vector<Expr> extents() const;
  /// The word that it starts with in the text: "alloc", "shared", "register", "pool" or "device".
  [[nodiscard]] std::string memory() const;

 private:
  friend Stmt;
  static bool matches(const Stmt& stmt);
  explicit Allocation(const Stmt& stmt) : Stmt(stmt) {}
};

class Barrier : public Stmt {
 private:
  friend Stmt;
  static bool matches(const Stmt& stmt);
  explicit Barrier(const Stmt& stmt) : Stmt(stmt) {}
};

/// Visits every statement at any depth, in the order of the text.
void for_each_statement(const Block& block, const std::function<void(const Stmt&)>& visit);
/// Visits every load and store at any depth, with the statement that makes it. An atomic store is both, and so is a
/// launch for each of its buffers. A copy reads one buffer and writes another. A prefetch counts as a read.
void for_each_access(const Block& block, const std::function<void(const Stmt&, const Buffer&, bool is_write)>& visit);
/// Replaces every statement at any depth, inner ones first. Return `{stmt}` to keep one, and `{}` to delete it.
Block rewrite_statements(const Block& block, const std::function<Block(const Stmt&)>& rewrite);
/// Replaces every node of every expression at any depth, operands first.
Block rewrite_expressions(const Block& block, const std::function<Expr(const Expr&)>& rewrite);
/// A copy that can stand beside the original, since all that it declares has a new identity.
Block clone(const Block& block);
Block substitute(const Block& block, const Var& var, const Expr& value);

}  // namespace stepwell::api
