#include "core/exec/sim/crew.h"

namespace stepwell::exec {

LaunchReport Crew::run(Tally& tally) {
  Member& first = add_member();
  first.worker->before_block = [this](double done) {
    if (reports_progress_) launch_.meter.report(launch_.plan.name, done);
    if (!helpers_called_ && Clock::now() - start_ > std::chrono::microseconds(200)) start_helpers();
  };
  work(first);
  for (Member& member : members_) {
    if (member.thread.joinable()) member.thread.join();
  }
  return collect(tally);
}

Crew::Member& Crew::add_member() {
  return members_.emplace_back(Member{std::make_unique<Worker>(launch_, detectors_[members_.size()])});
}

void Crew::work(Member& member) noexcept {
  try {
    return member.worker->run();
  } catch (const SuspectedRace&) {
    suspects_race_ = true;
  } catch (...) {
    member.failure = std::current_exception();
  }
  launch_.abandoned = true;
}

void Crew::start_helpers() {
  helpers_called_ = true;
  try {
    while (members_.size() < detectors_.size()) {
      Member& member = add_member();
      member.thread = std::thread([this, &member] { work(member); });
    }
  } catch (const std::exception&) {
    return;  // No memory or no thread to be had: those that have started do all the work.
  }
}

LaunchReport Crew::collect(Tally& tally) {
  // Another worker's failure may be the race's doing.
  if (suspects_race_) throw SuspectedRace();
  LaunchReport report;
  std::multimap<int64_t, Finding> by_block;
  Tally& counts = members_.front().worker->tally;
  for (const Member& member : members_) {
    if (member.failure) std::rethrow_exception(member.failure);
    Worker& worker = *member.worker;
    report.threads += worker.threads;
    if (&worker.tally != &counts) counts.add(worker.tally, true);
    for (auto& [block, finding] : worker.findings.entries) by_block.emplace(block, std::move(finding));
  }
  tally.add(counts, false);
  for (auto& [block, finding] : by_block) fold_into(report.findings, std::move(finding));
  return report;
}

}  // namespace stepwell::exec
