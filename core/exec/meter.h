#pragma once

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <utility>

#include "core/exec/run.h"

namespace stepwell {

/// Holds a run to its budget, and passes on its progress. Safe to use from several threads.
class Meter {
 public:
  explicit Meter(const RunOptions& options);

  /// Throws once the run has been cancelled or its time is spent.
  void poll() const;
  [[nodiscard]] bool out_of_time() const;
  void report(const std::string& activity, double fraction);

  /// Throws an ErrorKind::Budget, and takes nothing, if the bytes for `purpose` would pass the limit.
  void take(size_t bytes, std::string_view purpose);
  void give_back(size_t bytes) { used_ -= bytes; }

 private:
  using Clock = std::chrono::steady_clock;

  const RunOptions& options_;
  Clock::time_point start_ = Clock::now();
  std::atomic<size_t> used_ = 0;
  std::mutex reporting_;
  Clock::time_point last_report_;
};

/// Polls a meter once in a while, for loops too tight to read the clock in every iteration.
class Pacer {
 public:
  explicit Pacer(const Meter& meter) : meter_(meter) {}

  /// `work` is roughly in operations on single values.
  void spend(int64_t work) {
    credit_ -= work;
    if (credit_ > 0) return;
    credit_ = stride;
    meter_.poll();
  }

 private:
  static constexpr int64_t stride = 1 << 16;
  const Meter& meter_;
  int64_t credit_ = 0;
};

/// Bytes that count against a meter for as long as this exists.
class Charge {
 public:
  explicit Charge(Meter& meter) : meter_(&meter) {}
  Charge(Charge&& other) noexcept : meter_(other.meter_), bytes_(std::exchange(other.bytes_, 0)) {}
  ~Charge() { meter_->give_back(bytes_); }

  void set(size_t bytes, std::string_view purpose);
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  Meter* meter_;
  size_t bytes_ = 0;
};

/// Metered memory that starts as zeros.
class Bytes {
 public:
  explicit Bytes(Meter& meter) : charge_(meter) {}

  /// Makes room for at least `bytes`. If it has to grow, the contents are zeros again.
  void reserve(size_t bytes, std::string_view purpose) {
    if (bytes > charge_.bytes() || !data_) grow(bytes, purpose);
  }
  void release();

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_.get());
  }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  void grow(size_t bytes, std::string_view purpose);

  Charge charge_;
  std::unique_ptr<void, Free> data_;
};

/// As calloc.
void* allocate_zeros(size_t bytes);

/// The error for `bytes` more that a limit of `limit` has no room for.
Error over_memory_budget(size_t bytes, std::string_view purpose, size_t limit);
/// The error for bytes that are within the budget, but that the machine does not have.
Error out_of_memory(size_t bytes, std::string_view purpose);

}  // namespace stepwell
