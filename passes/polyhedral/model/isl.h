#pragma once

// isl, with what its C++ interface lacks.

#include <isl/cpp.h>

#include <concepts>
#include <mutex>
#include <sstream>

#include "core/support/error.h"
#include "core/support/function_ref.h"

namespace stepwell::poly {

/// One program's isl context. Its objects share it, and may be used, copied or freed only under its lock.
class Isl {
 public:
  Isl();
  ~Isl();
  Isl(const Isl&) = delete;
  Isl& operator=(const Isl&) = delete;

  [[nodiscard]] isl::ctx context() const { return context_; }
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() const { return std::unique_lock(mutex_); }

  /// Runs `work` under the lock. Returns false if it was stopped for needing more than this many of isl's operations,
  /// which are counted the same on every machine, or far more processor time than so many usually take.
  [[nodiscard]] bool within(int64_t operations, const Cancellation& cancellation, FunctionRef<void()> work) const;

 private:
  isl_ctx* context_;
  mutable std::recursive_mutex mutex_;
};

/// A field that is filled in later. isl's own classes throw if they are copied while they hold nothing.
template <class Object>
class Late : public Object {
 public:
  Late() = default;
  Late(const Late& other) : Object() {
    if (!other.is_null()) Object::operator=(other);
  }
  template <std::convertible_to<Object> From>
  Late(const From& value) : Object(value) {}
  Late& operator=(Late other) {
    std::swap(this->ptr, other.ptr);
    return *this;
  }
};

/// Throws if isl failed.
bool truth(isl_bool answer);
/// Throws an ErrorKind::Budget past 32 bits.
int64_t integer_of(const isl::val& value);

/// The space of `name[dimensions]`, with no params.
isl::space tuple_space(isl::ctx context, const std::string& name, const std::vector<std::string>& dimensions);
isl::pw_aff coordinate(const isl::space& space, int dimension);
isl::pw_aff parameter(const isl::space& space, const std::string& name);
isl::pw_aff number(const isl::space& space, int64_t value);
isl::set all_params(isl::ctx context);
isl::set params_of(const isl::union_set& set);
/// The same elements in fewer parts. isl 0.25 fails an assertion of its own on a few, which then stay as they are.
template <class Object>
auto coalesced(const Object& object) -> decltype(object.coalesce()) {
  try {
    return object.coalesce();
  } catch (const isl::exception_unknown&) {
    return object;
  }
}
/// A convex set around it with no strides, whose constraints are shifts of its own.
isl::set simple_hull(const isl::set& set);
/// The values of one coordinate.
isl::set values_of(const isl::set& set, int dimension);
/// Where `low <= value < high`.
isl::set between(const isl::pw_aff& low, const isl::pw_aff& value, const isl::pw_aff& high);
std::string name_of(const isl::set& set);
std::vector<int64_t> coordinates_of(const isl::point& point);
isl::union_map as_map(const isl::union_pw_aff& function);
/// Maps each element to the point with no coordinates.
isl::union_map to_nothing(const isl::union_set& set);
isl::union_map with_coordinate(const isl::union_map& map, const isl::union_pw_aff& last);
/// All of them are in one space; `rank` dimensions with no name.
isl::set as_one_set(const isl::union_set& sets, int rank);

template <class Object>
std::string text_of(const Object& object) {
  std::ostringstream stream;
  stream << object;
  return stream.str();
}

}  // namespace stepwell::poly
