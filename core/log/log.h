#pragma once

// Another compiler's log of its passes, as an index of the dumps in it. Their text stays on disk until it is asked for.

#include <memory>
#include <string>
#include <vector>

#include "core/log/header.h"
#include "core/log/log_file.h"

namespace stepwell {

struct LogPass {
  std::string name;
  std::string title;
};

struct Dump {
  LogFormat format = LogFormat::Halide;
  DumpKind kind = DumpKind::Text;
  bool is_before = false;
  bool has_failed = false;
  bool is_cut_short = false;
  /// It has a whole module or pipeline, or only a loop. With neither, it has its symbols.
  bool is_whole = false;
  bool is_loop = false;
  /// An index into Log::passes, and which of that pass's dumps it is, from 1.
  int pass = 0;
  int occurrence = 1;
  /// Counts the pipelines or the modules that one log has in turn.
  int program = 0;
  /// Indices into Log::functions: what the pass ran on, or -1 for the whole; and those in its text, outer ones first.
  int subject = -1;
  std::vector<int> symbols;
  /// Of its header.
  int64_t line = 0;
  /// Its bytes in the file, and a hash of its own lines among them.
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t hash = 0;
};

struct LogFunction {
  /// A function's, a nested module's or a Halide pipeline's.
  std::string name;
  /// The dumps that have its text and are not whole, or one of its loops.
  std::vector<int> holders;
  /// Several of MLIR's modules have a function of this name.
  bool has_namesakes = false;
};

struct Log {
  /// Finds the dumps by their content. A file with none gives a log without any.
  static Log open(const std::string& path, const Cancellation& cancellation = {});

  /// Whether to take it as a log. A `.mlir` file that was cut from one is a program.
  [[nodiscard]] bool is_log() const;
  /// Unique in the log: "cse", then "cse.2".
  [[nodiscard]] std::string name_of(int dump) const;
  /// Only the dump's own lines. Refuses if the file no longer has them.
  [[nodiscard]] std::string text_of(int dump) const;
  /// "MLIR", or "MLIR and LLVM".
  [[nodiscard]] std::string compilers() const;
  /// A unique part will do, as of a mangled name. Refuses any other, with a suggestion. An empty one gives -1.
  [[nodiscard]] int find_function(const std::string& name) const;

  std::shared_ptr<const LogFile> file;
  std::vector<Dump> dumps;
  std::vector<LogPass> passes;
  std::vector<LogFunction> functions;
  /// The dumps that have a whole text.
  std::vector<int> wholes;
  /// With `-before-all` alone, the result of a pass is in the next dump.
  bool has_only_befores = false;
  /// It is Halide's `.stmt`: one dump, with no header.
  bool is_statement = false;
  /// What the user should know, such as that it was cut short.
  std::vector<std::string> notes;
};

}  // namespace stepwell
