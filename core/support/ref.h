#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace stepwell {

/// The base of an immutable object that Refs share.
struct Counted {
  mutable std::atomic<uint32_t> references = 1;
};

/// A shared pointer of one word, with the count inside the object. Walking the IR is bound by cache misses, so its
/// nodes are kept as small as this allows. `T::destroy` frees an object.
template <class T>
class Ref {
 public:
  Ref() = default;
  /// Takes over the one reference that a new object has.
  explicit Ref(const T* object) : object_(object) {}
  Ref(const Ref& other) : object_(other.object_) {
    if (object_ != nullptr) object_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr && object_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) T::destroy(object_);
  }

  [[nodiscard]] const T* get() const { return object_; }
  const T* operator->() const { return object_; }
  bool operator==(const Ref&) const = default;

 private:
  const T* object_ = nullptr;
};

}  // namespace stepwell
