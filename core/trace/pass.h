#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/architecture/architecture.h"
#include "core/ir/program.h"
#include "core/support/error.h"
#include "core/trace/facts.h"

namespace stepwell {

/// A decision with its reason.
struct Remark {
  /// Note or Warning.
  Severity severity = Severity::Note;
  std::string message;
  SourceRange where;
  /// The statements it is about, in the pass's result or, if it removed them, in its input.
  std::vector<Origin> subjects;
};

class PassContext;

struct PassOption {
  std::string key;
  std::string summary;
  /// Empty for free text, which the pass itself checks.
  std::vector<std::string> choices;
  std::string default_choice;
};

/// One row of a route. A pass is a function from a program to a program; it refuses by throwing an Error.
struct Pass {
  std::string name;
  /// The heading it is listed under: "Schedule", "GPU", …
  std::string phase;
  /// One line.
  std::string summary;
  /// A short paragraph for someone who is learning what the pass is for.
  std::string description;
  std::function<Program(const Program&, PassContext&)> run;
  /// What goes wrong without it; empty if it may be skipped.
  std::string required_because;
  std::vector<PassOption> options;
  /// By a plugin, or by a program that uses the library.
  bool is_added = false;

  [[nodiscard]] bool skippable() const { return required_because.empty(); }
};

/// All that a pass may use besides its input.
class PassContext {
 public:
  PassContext(const Pass& pass, const Architecture& architecture, std::map<std::string, std::string> options,
              std::shared_ptr<const Facts> facts, Cancellation cancellation);

  [[nodiscard]] const Architecture& architecture() const { return architecture_; }
  [[nodiscard]] const std::string& option(const std::string& key) const { return options_.at(key); }
  [[nodiscard]] const Cancellation& cancellation() const { return cancellation_; }
  void check_cancelled() const { cancellation_.check(); }

  /// The origin for a new statement made from or for `parent`; at the parent's source range unless given another.
  [[nodiscard]] Origin derive(const Origin& parent, SourceRange where = {}) const;

  /// The remark's source range is that of its first subject.
  void note(std::vector<Origin> subjects, std::string message);
  void warn(std::vector<Origin> subjects, std::string message);

  /// The facts of a kernel, to read or add to; created if this is its first mention.
  KernelFacts& kernel_facts(const std::string& name);
  void replace_kernel_facts(std::vector<KernelFacts> kernels) { edited_facts().kernels = std::move(kernels); }
  std::vector<MappedLoop>& loop_facts() { return edited_facts().loops; }

  [[nodiscard]] std::vector<Remark> take_remarks() { return std::move(remarks_); }
  [[nodiscard]] std::shared_ptr<const Facts> facts() const { return edited_facts_ ? edited_facts_ : facts_; }

 private:
  Facts& edited_facts();
  void remark(Severity severity, std::vector<Origin> subjects, std::string message);

  const Pass& pass_;
  const Architecture& architecture_;
  std::map<std::string, std::string> options_;
  std::shared_ptr<const Facts> facts_;
  std::shared_ptr<Facts> edited_facts_;
  Cancellation cancellation_;
  std::vector<Remark> remarks_;
};

}  // namespace stepwell
