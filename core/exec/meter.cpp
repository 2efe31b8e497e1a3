#include "core/exec/meter.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace stepwell {
namespace {

std::string in_units(size_t bytes) {
  const auto value = static_cast<double>(bytes);
  if (bytes >= size_t{1} << 30) return fmt::format("{:.4g} GiB", value / (1 << 30));
  if (bytes >= size_t{1} << 20) return fmt::format("{:.4g} MiB", value / (1 << 20));
  return fmt::format("{} bytes", bytes);
}

}  // namespace

void* allocate_zeros(size_t bytes) {
  constexpr size_t huge_page = size_t{2} << 20;
  if (bytes < huge_page) return std::calloc(bytes, 1);
  // Faulting a large buffer in 4 KiB at a time is a good part of a run. The advice is only a hint, and may fail.
  void* memory = nullptr;
  if (posix_memalign(&memory, huge_page, bytes) != 0) return nullptr;
  madvise(memory, bytes, MADV_HUGEPAGE);
  return std::memset(memory, 0, bytes);
}

Error over_memory_budget(size_t bytes, std::string_view purpose, size_t limit) {
  return Error(ErrorKind::Budget, {},
               fmt::format("the run's memory budget of {} has no room for {} ({})", in_units(limit), purpose,
                           in_units(bytes)))
      .help("use smaller sizes, or raise the memory budget");
}

Error out_of_memory(size_t bytes, std::string_view purpose) {
  return Error(ErrorKind::Budget, {},
               fmt::format("this machine has no memory left for {} ({})", purpose, in_units(bytes)))
      .help("use smaller sizes");
}

Meter::Meter(const RunOptions& options) : options_(options) {}

bool Meter::out_of_time() const {
  return std::chrono::duration<double>(Clock::now() - start_).count() >= options_.budget.seconds;
}

void Meter::poll() const {
  options_.cancellation.check();
  if (!out_of_time()) return;
  throw Error(ErrorKind::Budget, {}, fmt::format("the run's time budget of {:g} s is spent", options_.budget.seconds))
      .help("use smaller sizes, or raise the time budget");
}

void Meter::report(const std::string& activity, double fraction) {
  if (!options_.progress) return;
  const std::unique_lock lock(reporting_, std::try_to_lock);
  if (!lock || Clock::now() - last_report_ < std::chrono::milliseconds(50)) return;
  last_report_ = Clock::now();
  options_.progress({activity, std::clamp(fraction, 0.0, 1.0)});
}

void Meter::take(size_t bytes, std::string_view purpose) {
  const size_t limit = options_.budget.memory_bytes;
  size_t used = used_;
  do {
    if (bytes > limit - used) throw over_memory_budget(bytes, purpose, limit);
  } while (!used_.compare_exchange_weak(used, used + bytes));
}

void Charge::set(size_t bytes, std::string_view purpose) {
  if (bytes > bytes_) {
    meter_->take(bytes - bytes_, purpose);
  } else {
    meter_->give_back(bytes_ - bytes);
  }
  bytes_ = bytes;
}

void Bytes::release() {
  data_.reset();
  charge_.set(0, {});
}

void Bytes::grow(size_t bytes, std::string_view purpose) {
  release();
  charge_.set(bytes, purpose);
  data_.reset(allocate_zeros(std::max<size_t>(bytes, 1)));
  if (!data_) throw out_of_memory(bytes, purpose);
}

}  // namespace stepwell
