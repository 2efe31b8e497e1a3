#pragma once

#include <chrono>
#include <thread>

#include "core/exec/sim/worker.h"

namespace stepwell::exec {

/// The workers of one launch. The caller's thread is the first, and calls for more only if the launch is not over
/// soon, because starting threads costs more than a small launch does.
class Crew {
 public:
  /// There may be as many workers as there are `detectors`, which are null unless checking.
  Crew(SharedLaunch& launch, std::span<RaceDetector* const> detectors, bool reports_progress)
      : launch_(launch), detectors_(detectors), reports_progress_(reports_progress) {}

  /// Adds the launch's counts to `tally`.
  LaunchReport run(Tally& tally);

 private:
  using Clock = std::chrono::steady_clock;

  struct Member {
    std::unique_ptr<Worker> worker;
    std::exception_ptr failure;
    std::thread thread;
  };

  Member& add_member();
  void work(Member& member) noexcept;
  void start_helpers();
  LaunchReport collect(Tally& tally);

  SharedLaunch& launch_;
  std::span<RaceDetector* const> detectors_;
  bool reports_progress_;
  bool helpers_called_ = false;
  std::atomic<bool> suspects_race_ = false;
  Clock::time_point start_ = Clock::now();
  std::deque<Member> members_;
};

}  // namespace stepwell::exec
