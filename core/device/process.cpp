#include "core/device/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/support/error.h"
#include "core/support/files.h"

namespace stepwell {
namespace {

Error cannot_start(std::string_view what, int error) {
  return {ErrorKind::Missing, {}, fmt::format("cannot start {}: {}", what, std::strerror(error))};
}

class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return number_; }
  void reset(int number = -1) {
    if (number_ >= 0) close(number_);
    number_ = number;
  }

 private:
  int number_ = -1;
};

/// One standard stream of a child. It is a socket and not a pipe, so that writing to a dead child raises no SIGPIPE.
struct Stream {
  Stream() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw cannot_start("a process", errno);
    ours.reset(ends[0]);
    theirs.reset(ends[1]);
  }

  Descriptor ours;
  Descriptor theirs;
};

// Between a worker and its owner, a message is its length and then its bytes.

std::string as_message(std::string_view bytes) {
  const size_t length = bytes.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length).append(bytes);
}

bool is_whole_message(std::string_view bytes) {
  size_t length = 0;
  if (bytes.size() < sizeof length) return false;
  std::memcpy(&length, bytes.data(), sizeof length);
  return bytes.size() - sizeof length == length;
}

void answer_until_closed(const ForkedWorker::Answer& answer) {
  std::string request;
  std::array<char, 1 << 16> chunk;
  for (ssize_t count = 0; (count = read(STDIN_FILENO, chunk.data(), chunk.size())) > 0;) {
    if (!is_whole_message(request.append(chunk.data(), count))) continue;
    write_all(STDOUT_FILENO, as_message(answer(std::string_view(request).substr(sizeof(size_t)))));
    request.clear();
  }
}

class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ <= 0) return;
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  void spawn(const std::vector<std::string>& words) {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int number = 0; number < 3; ++number)
      posix_spawn_file_actions_adddup2(&actions, streams_[number].theirs.get(), number);
    pid_t id = 0;
    const int error = posix_spawn(&id, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw cannot_start(words[0], error);
    id_ = id;
  }

  void fork_and_run(FunctionRef<void()> work) {
    id_ = fork();
    if (id_ < 0) throw cannot_start("a process", errno);
    if (id_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // The parent's handlers would act on the parent's state, and a crash here is reported, not examined.
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    const rlimit no_core_file{};
    setrlimit(RLIMIT_CORE, &no_core_file);
    for (int number = 0; number < 3; ++number) dup2(streams_[number].theirs.get(), number);
    closefrom(3);
    // An exception must end the child here, and never unwind into its copy of the caller.
    [&]() noexcept { work(); }();
    _exit(0);
  }

  /// Until it ends, or until its output is a whole message if `for_message`.
  ChildOutcome wait(std::string_view input, ChildWatcher watch, bool for_message = false) {
    for (Stream& stream : streams_) stream.theirs.reset();
    // The child's own children may hold its streams open, so its end is told by waitpid and not by theirs.
    while (true) {
      watch(outcome_.output.size());
      const bool ended = has_ended();
      const bool is_over = !exchange(input, ended) && ended;
      if (is_over || (for_message && is_whole_message(outcome_.output))) return std::exchange(outcome_, {});
    }
  }

 private:
  bool has_ended() {
    int status = 0;
    if (id_ > 0 && waitpid(id_, &status, WNOHANG) != 0) {
      id_ = 0;
      outcome_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
      outcome_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    }
    return id_ == 0;
  }

  /// Moves what bytes it can in each direction. Returns whether any stream was ready.
  bool exchange(std::string_view& input, bool ended) {
    std::array<pollfd, 3> waits = {{{input.empty() || ended ? -1 : streams_[0].ours.get(), POLLOUT, 0},
                                    {streams_[1].ours.get(), POLLIN, 0},
                                    {streams_[2].ours.get(), POLLIN, 0}}};
    const bool about_to_end = waits[1].fd < 0;
    const int ready = poll(waits.data(), waits.size(), ended ? 0 : about_to_end ? 1 : 20);
    if (ready <= 0) return ready < 0 && errno == EINTR;
    if (waits[0].revents != 0) {
      const ssize_t sent = send(waits[0].fd, input.data(), input.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent >= 0) input.remove_prefix(sent);
      if (sent < 0 && errno != EAGAIN && errno != EINTR) input = {};
    }
    if (waits[1].revents != 0) receive(streams_[1].ours, outcome_.output);
    if (waits[2].revents != 0) receive(streams_[2].ours, outcome_.errors);
    constexpr size_t most_errors = 2000;
    if (outcome_.errors.size() > most_errors) outcome_.errors.erase(0, outcome_.errors.size() - most_errors);
    return true;
  }

  static void receive(Descriptor& from, std::string& text) {
    std::array<char, 1 << 16> chunk;
    const ssize_t count = read(from.get(), chunk.data(), chunk.size());
    if (count > 0) text.append(chunk.data(), count);
    if (count == 0 || (count < 0 && errno != EINTR)) from.reset();
  }

  std::array<Stream, 3> streams_;
  pid_t id_ = 0;
  ChildOutcome outcome_;
};

}  // namespace

std::string ChildOutcome::ending() const {
  if (signal == 0) return fmt::format("exited with status {}", status);
  return fmt::format("was ended by signal {} ({})", signal, strsignal(signal));
}

ChildOutcome run_program(const std::vector<std::string>& words, std::string_view input, ChildWatcher watch) {
  Child child;
  child.spawn(words);
  return child.wait(input, watch);
}

ChildOutcome run_forked(FunctionRef<void()> work, ChildWatcher watch) {
  Child child;
  child.fork_and_run(work);
  return child.wait({}, watch);
}

struct ForkedWorker::Process {
  Child child;
  int answers = 0;
};

ForkedWorker::ForkedWorker(Answer answer) : answer_(std::move(answer)) {}

ForkedWorker::~ForkedWorker() = default;

ChildOutcome ForkedWorker::ask(std::string_view request, ChildWatcher watch) {
  constexpr int most_answers = 200;
  const std::scoped_lock lock(mutex_);
  while (true) {
    // If `watch` throws, the child goes with this pointer.
    std::unique_ptr<Process> process = std::move(process_);
    if (!process) {
      process = std::make_unique<Process>();
      process->child.fork_and_run([this] { answer_until_closed(answer_); });
    }
    ChildOutcome outcome = process->child.wait(as_message(request), watch, true);
    const bool answered = is_whole_message(outcome.output);
    // An old child may have ended through no fault of this request: it does when the thread that made it ends.
    if (!answered && process->answers > 0) continue;
    outcome.output.erase(0, answered ? sizeof(size_t) : std::string::npos);
    if (answered && ++process->answers < most_answers) process_ = std::move(process);
    return outcome;
  }
}

}  // namespace stepwell
