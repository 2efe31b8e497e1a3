#pragma once

#include "core/log/log.h"

namespace stepwell {

/// A log's dumps as the history of one function, or of everything. A log mixes dumps of modules, functions and loops,
/// so what came before a dump may have to be cut from a larger one, or put together from several.
class History {
 public:
  enum class Change { No, Yes, Unknown };

  struct Texts {
    std::string before;
    std::string after;
    /// What the two are, where that is not plain.
    std::string note;
    /// If not, the log has only one of them, which stands for both.
    bool has_both = true;
    /// If not, a difference may be no work of this pass.
    bool is_certain = true;
  };

  struct Sighting {
    int dump = 0;
    /// The lines that have the words, in the pass's result.
    int lines = 0;
    /// How many had them in that function's dump before.
    int lines_before = 0;
  };

  /// `function` is an index into Log::functions, or -1.
  History(std::shared_ptr<const Log> log, int function);

  [[nodiscard]] const Log& log() const { return *log_; }
  [[nodiscard]] int function() const { return function_; }
  [[nodiscard]] History of_function(int function) const { return {log_, function}; }
  /// Indices into Log::dumps.
  [[nodiscard]] const std::vector<int>& dumps() const { return dumps_; }
  /// By its name, its pass's title, a unique part of either, or its number from 1. Refuses any other.
  [[nodiscard]] int find(const std::string& name) const;

  /// From the index alone. A text that is only renumbered counts as changed.
  [[nodiscard]] Change change_of(int dump) const;
  /// The text after the dump's pass.
  [[nodiscard]] std::string result_of(int dump) const;
  /// The whole of MLIR's module after it, as far as the log has shown it by then.
  [[nodiscard]] std::string module_after(int dump) const;
  /// Around its pass or, with `from`, from the result of that dump's.
  [[nodiscard]] Texts texts_of(int dump, int from = -1) const;
  /// Each dump whose result has the words, or has just lost them.
  [[nodiscard]] std::vector<Sighting> search(std::string_view words, const Cancellation& cancellation = {}) const;

 private:
  /// An index into Log::functions, or -1 for the whole.
  [[nodiscard]] int focus_of(int dump) const;
  [[nodiscard]] int neighbour(int dump, int focus, int direction, bool takes_loops) const;
  [[nodiscard]] std::vector<int> between(int dump, int other, int direction) const;
  [[nodiscard]] bool has_namesakes(int dump) const;
  [[nodiscard]] std::string patched(std::string text, const std::vector<int>& dumps, bool takes_results) const;
  [[nodiscard]] std::string own_text(int dump) const;
  [[nodiscard]] std::string text_beside(int dump, int direction, std::string_view own, int focus) const;
  void compare_loop(int dump, int other, Texts& texts) const;
  [[nodiscard]] bool has_part_beside(int dump) const;
  [[nodiscard]] int direction() const { return log_->has_only_befores ? 1 : -1; }

  std::shared_ptr<const Log> log_;
  int function_;
  std::vector<int> dumps_;
};

}  // namespace stepwell
