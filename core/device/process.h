#pragma once

// Child processes, where a crash or a hang costs nothing but the child. Safe on any thread.

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/function_ref.h"

namespace stepwell {

struct ChildOutcome {
  std::string output;
  /// The end of what it wrote to standard error.
  std::string errors;
  /// Its exit status, or 0 if a signal ended it.
  int status = 0;
  int signal = 0;

  /// "exited with status 1", or "was ended by signal 11 (Segmentation fault)".
  [[nodiscard]] std::string ending() const;
};

/// Called many times a second while a child runs, with the size of its output so far. Throwing kills the child.
using ChildWatcher = FunctionRef<void(size_t output_bytes)>;

/// Runs `words`, of which the first is a path, to its end. Standard input stays open after `input`, so that the child
/// can take its closing as a sign that nobody waits any more. Throws ErrorKind::Missing if it cannot be started.
ChildOutcome run_program(const std::vector<std::string>& words, std::string_view input, ChildWatcher watch);

/// Runs `work` in a copy of this process. Only the calling thread is copied, so `work` must take no lock that another
/// thread might hold; malloc is safe.
ChildOutcome run_forked(FunctionRef<void()> work, ChildWatcher watch);

/// A copy of this process, as with run_forked, that stays to answer one request after another: copying a large
/// process takes longer than a small job does.
class ForkedWorker {
 public:
  using Answer = std::function<std::string(std::string_view request)>;

  /// `answer` runs in the child. The child is replaced now and then, so `answer` may leak.
  explicit ForkedWorker(Answer answer);
  ~ForkedWorker();

  /// The output is the answer, or empty if the child ended without one. Callers on several threads take turns.
  ChildOutcome ask(std::string_view request, ChildWatcher watch);

 private:
  struct Process;

  Answer answer_;
  std::mutex mutex_;
  std::unique_ptr<Process> process_;
};

}  // namespace stepwell
