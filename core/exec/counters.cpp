#include "core/exec/counters.h"

namespace stepwell {

Counters& Counters::operator+=(const Counters& other) {
  for (int64_t Counters::* count :
       {&Counters::warps, &Counters::lanes, &Counters::float_operations, &Counters::integer_operations,
        &Counters::barriers, &Counters::shared_requests, &Counters::shared_bytes, &Counters::bank_conflicts,
        &Counters::global_requests, &Counters::global_bytes, &Counters::global_sectors, &Counters::ideal_sectors}) {
    this->*count += other.*count;
  }
  conflicts_estimated |= other.conflicts_estimated;
  return *this;
}

double Counters::active_share() const {
  return warps == 0 ? 0 : static_cast<double>(lanes) / static_cast<double>(warps * Architecture::warp_size);
}

Counters total_of(const std::vector<StatementRun>& statements) {
  Counters total;
  for (const StatementRun& statement : statements) total += statement.counters;
  return total;
}

std::map<int, Counters> by_source_line(const std::vector<StatementRun>& statements) {
  std::map<int, Counters> lines;
  for (const StatementRun& run : statements) lines[run.statement.where().line] += run.counters;
  return lines;
}

}  // namespace stepwell
