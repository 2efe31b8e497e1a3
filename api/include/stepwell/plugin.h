#pragma once

// Writing a pass. A plugin is a shared library that defines stepwell_register, at the end of this file.

#include "stepwell/ir.h"

namespace stepwell::api {

/// What a pass may use besides its input. It lasts only for the call that it is passed to.
class Context : public Handle {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// The value of one of the pass's options.
  [[nodiscard]] std::string option(const std::string& key) const;
  /// Such as "sm_90".
  [[nodiscard]] std::string architecture() const;
  /// Throws once the user has edited the file or pressed Cancel. Call it in any long search.
  void check_cancelled() const;

  /// A decision with its reason, which is shown beside the diff.
  void note(const Stmt& about, std::string message) const;
  void warn(const Stmt& about, std::string message) const;
  /// Stops lowering with an error at that statement's line.
  [[noreturn]] void refuse(const Stmt& about, std::string message) const;

  // A new statement is made `from` an old one, whose source line it takes.
  /// A serial loop.
  [[nodiscard]] Stmt loop(const Stmt& from, const Var& var, const Expr& begin, const Expr& end,
                          const Block& body) const;
  [[nodiscard]] Stmt branch(const Stmt& from, const Expr& condition, const Block& then_body,
                            const Block& else_body = {}) const;
  [[nodiscard]] Stmt let(const Stmt& from, const Var& var, const Expr& value) const;
  [[nodiscard]] Stmt store(const Stmt& from, const Buffer& buffer, const std::vector<Expr>& indices,
                           const Expr& value) const;
  /// Before place-allocations, which chooses its memory. Its indices start at 0.
  [[nodiscard]] Stmt allocation(const Stmt& from, const Buffer& buffer, const std::vector<Expr>& extents) const;
  /// It orders both shared and global memory.
  [[nodiscard]] Stmt barrier(const Stmt& from) const;

 private:
  friend struct Access;
  using Handle::Handle;
};

/// A pass, and its place among Stepwell's own.
class Pass : public Handle {
 public:
  /// Is given the host program and then, from outline-kernels on, each kernel. Several compilations may call it at
  /// once.
  using Function = std::function<Block(const Block& body, const Context& context)>;

  /// `name` has small letters, digits and hyphens. It runs `after` the pass of that name, on each route that has one.
  Pass(std::string name, std::string after, Function run);

  // Each returns a copy with one more thing said.
  /// One line for the list of passes, and a paragraph for someone who is learning.
  [[nodiscard]] Pass described(std::string summary, std::string description = {}) const;
  /// Users set it with `--option NAME.KEY=VALUE`. With no choices, any text is let through.
  [[nodiscard]] Pass with_option(std::string key, std::string summary, std::string default_value,
                                 std::vector<std::string> choices = {}) const;

 private:
  friend struct Access;
  using Handle::Handle;
};

/// What a plugin adds to. It lasts only for the call that it is passed to.
class Registry : public Handle {
 public:
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  void add(const Pass& pass) const;

 private:
  friend struct Access;
  using Handle::Handle;
};

}  // namespace stepwell::api

/// A plugin defines this.
extern "C" [[gnu::visibility("default")]] void stepwell_register(const stepwell::api::Registry& registry);
