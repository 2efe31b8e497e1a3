#pragma once

#include <QObject>
#include <QTimer>
#include <functional>
#include <memory>

#include "core/trace/driver.h"
#include "views/session/c_options.h"
#include "views/session/job.h"
#include "views/session/qt_text.h"
#include "views/session/selection.h"

namespace stepwell {

class Debugging;
class Heat;
class Runs;
struct InputRequest;

enum class Highlight { None, Hovered, Pinned };

/// The program being looked at, its trace, and the one cursor that every view follows.
class Session : public QObject {
  Q_OBJECT

 public:
  explicit Session(Compiler compiler);
  ~Session() override;

  // The source and the options. Each change recompiles in the background.

  /// Turns to another program: forgets the trace, the selection, the values, the input files and the runs.
  void open(SourceFile source, CompileOptions options = {}, std::map<std::string, std::string> input_files = {});
  /// A newer text of the same program.
  void edit(SourceFile source);
  /// A text and options that the user did not type, such as an earlier run's. The editor follows, and can undo the
  /// text.
  void rewrite(const std::string& text, CompileOptions options, std::map<std::string, std::string> input_files);
  [[nodiscard]] const Compiler& compiler() const { return compiler_; }
  [[nodiscard]] const SourceFile& source() const { return source_; }

  [[nodiscard]] const CompileOptions& options() const { return options_; }
  /// Of a param or a const. Empty text brings back the value in the source.
  void set_value(const std::string& name, const std::string& text);
  void set_skipped(const std::string& pass, bool skipped);
  /// `name` is "PASS.KEY".
  void set_pass_option(const std::string& name, const std::string& value);
  void set_architecture(const Architecture& architecture);
  /// Another function is another program, as for open(), and keeps only the skips.
  void set_c_options(const COptions& options);
  /// Drops all values, skips, pass options and input files. The C options stay.
  void reset_options();
  /// Each of those, for people: "rows = 4", "without unroll".
  [[nodiscard]] std::vector<std::string> overrides() const;

  [[nodiscard]] std::vector<std::string> input_names() const;
  /// Input names to the files chosen for them. A param that stands for an extent takes its value from the file.
  [[nodiscard]] const std::map<std::string, std::string>& input_files() const { return input_files_; }
  /// An empty path brings back the input's default.
  void set_input_file(const std::string& name, const std::string& path);
  [[nodiscard]] InputRequest input_request() const;
  /// Why the input files could not be used, if so. The trace is then for the sizes in the source.
  [[nodiscard]] const std::optional<Error>& input_failure() const { return input_failure_; }

  // The trace.

  /// The newest trace that has a snapshot, though a later pass may have failed; null until there is one.
  [[nodiscard]] const std::shared_ptr<const Trace>& trace() const { return trace_; }
  /// Why the newest compilation failed, if it did.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }
  /// Whether trace() is of an older text, because the newest could not be read.
  [[nodiscard]] bool stale() const { return stale_; }
  [[nodiscard]] bool compiling() const { return debounce_.isActive() || compilation_.busy(); }
  [[nodiscard]] Job& compilation() { return compilation_; }
  /// The functions of a C or MLIR file that could be lowered, and the one that is, even if it is refused.
  [[nodiscard]] const std::vector<std::string>& functions() const { return functions_; }
  [[nodiscard]] const std::string& function() const { return function_; }

  // The cursor. It is kept by name, so it survives edits, and a failure that hides its pass for a while.

  /// The program after the current pass; null without a trace. Valid until the next cursor_changed.
  [[nodiscard]] const Snapshot* snapshot() const;
  /// Of snapshot() in trace()->snapshots.
  [[nodiscard]] int pass_index() const;
  /// The pass that stopped lowering, if one did.
  [[nodiscard]] const Pass* failed_pass() const;
  /// That of snapshot(), or the failed pass if the cursor is on it, so that its options can be put right.
  [[nodiscard]] const Pass* pass() const;
  void go_to_pass(const std::string& name);
  /// Moves by `count` passes, and stops at either end.
  void step(int count);

  /// The kernels that lowering arrives at, and the current one of them, whatever the pass; empty if there are none.
  [[nodiscard]] std::vector<std::string> kernel_names() const;
  [[nodiscard]] std::string kernel_name() const;
  void go_to_kernel(const std::string& name);

  /// Pinned by a click, across passes and edits.
  [[nodiscard]] const Selection& selection() const { return selection_; }
  /// Also turns to the kernel that holds the selection. An empty one unpins.
  void select(Selection selection);
  /// Words that panes of code scroll to, until the pass, the selection or the text changes.
  [[nodiscard]] const std::string& sought_words() const { return sought_words_; }
  void seek_words(std::string words) { sought_words_ = std::move(words); }
  [[nodiscard]] const Selection& hovered() const { return hovered_; }
  void hover(Selection selection);
  [[nodiscard]] Highlight highlight(const Origin& origin) const;
  [[nodiscard]] Highlight highlight(SourceRange range) const;

  /// Runs and checks of this program: views/session/runs.h.
  [[nodiscard]] Runs& runs() const { return *runs_; }
  /// The counters for the margins: views/session/heat.h.
  [[nodiscard]] Heat& heat() const { return *heat_; }
  /// Breakpoints, and the threads to look at: views/session/debugging.h.
  [[nodiscard]] Debugging& debugging() const { return *debugging_; }

  /// No compilation, run or check is pending.
  [[nodiscard]] bool idle() const;

 Q_SIGNALS:
  /// Another program was opened.
  void opened();
  void options_changed();
  /// source() has a text that the editor lacks.
  void rewritten();
  /// A compilation ended: trace(), failure() or stale() may differ. cursor_changed follows.
  void trace_changed();
  /// go_to_kernel() has turned to another. cursor_changed follows.
  void kernel_chosen();
  /// snapshot() or kernel_name() may differ.
  void cursor_changed();
  /// selection() or hovered() differs: repaint.
  void highlight_changed();
  /// The user pinned something: scroll to it.
  void selected();
  /// A view has saved a file at the user's wish.
  void wrote(const QString& path);
  /// The user has taken an empty view's offer of a sample that fills it.
  void sample_wanted(const QString& name);

 private:
  void options_edited();
  void compile();
  void adopt(const std::shared_ptr<const Trace>& trace);
  void fail(const Error& error);

  Compiler compiler_;
  SourceFile source_;
  CompileOptions options_;
  std::map<std::string, std::string> input_files_;

  std::shared_ptr<const Trace> trace_;
  std::optional<Error> failure_;
  std::optional<Error> input_failure_;
  bool stale_ = false;
  std::vector<std::string> functions_;
  std::string function_;

  std::string pass_ = "source";
  std::string kernel_;
  Selection selection_;
  Selection hovered_;
  std::string sought_words_;

  QTimer debounce_;
  Job compilation_;
  std::unique_ptr<Runs> runs_;
  std::unique_ptr<Heat> heat_;
  std::unique_ptr<Debugging> debugging_;
};

}  // namespace stepwell
