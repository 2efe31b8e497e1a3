#pragma once

// Lowering a program from C++. Link Stepwell::Compiler.
// What fails throws an Error, whose text is the diagnostic that the command line would print.

#include "stepwell/plugin.h"

namespace stepwell::api {

/// The command line's options of the same names, and `--arch`. Each function returns a copy with one more thing set.
class Options : public Handle {
 public:
  Options();

  [[nodiscard]] Options set(const std::string& name, const std::string& value) const;
  [[nodiscard]] Options skip(const std::string& pass) const;
  /// `key` is "PASS.KEY".
  [[nodiscard]] Options option(const std::string& key, const std::string& value) const;
  /// The default is sm_90, whatever GPU the machine has.
  [[nodiscard]] Options architecture(const std::string& name) const;
  [[nodiscard]] Options function(const std::string& name) const;
  [[nodiscard]] Options plugin(const std::string& path) const;
  /// A pass of the calling program's own.
  [[nodiscard]] Options pass(const Pass& pass) const;

 private:
  friend struct Access;
  using Handle::Handle;
};

/// A remark, a finding or an error.
class Message : public Handle {
 public:
  /// "note", "warning" or "error".
  [[nodiscard]] std::string severity() const;
  /// In the source, from 1; 0 if it is of no line.
  [[nodiscard]] int line() const;
  [[nodiscard]] std::string text() const;
  /// As the command line prints it, with its place, the source line and any help.
  [[nodiscard]] std::string printed() const;

 private:
  friend struct Access;
  using Handle::Handle;
};

/// The answer of `stepwell check`.
class Check : public Handle {
 public:
  /// "ok", "fault", or "unknown" if a budget ran out.
  [[nodiscard]] std::string verdict() const;
  /// Empty unless there is a fault.
  [[nodiscard]] std::string first_bad_pass() const;
  /// Faults first.
  [[nodiscard]] std::vector<Message> findings() const;

 private:
  friend struct Access;
  using Handle::Handle;
};

/// A program after every pass. Several threads may read one.
class Lowering : public Handle {
 public:
  /// They throw if the source cannot be read. If a pass fails, the snapshots before it remain, and `error` says why.
  static Lowering of_file(const std::string& path, const Options& options = {});
  /// The extension of `path` names the language.
  static Lowering of_text(const std::string& path, std::string_view text, const Options& options = {});

  /// Empty if every pass ran.
  [[nodiscard]] std::optional<Message> error() const;
  /// "source", and then each pass that ran.
  [[nodiscard]] std::vector<std::string> snapshots() const;
  [[nodiscard]] bool changed(const std::string& snapshot) const;
  [[nodiscard]] std::string text(const std::string& snapshot) const;
  [[nodiscard]] std::vector<Message> remarks(const std::string& snapshot) const;
  /// The host program and then each kernel, as a pass is given them.
  [[nodiscard]] std::vector<Block> bodies(const std::string& snapshot) const;

  [[nodiscard]] std::string ptx() const;
  /// Runs every snapshot in the simulator, on the source's default data or else random data.
  [[nodiscard]] Check check() const;

 private:
  friend struct Access;
  using Handle::Handle;
};

}  // namespace stepwell::api
