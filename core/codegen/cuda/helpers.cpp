#include "core/codegen/cuda/helpers.h"

#include <algorithm>
#include <array>

#include "core/support/error.h"
#include "core/support/limits.h"

namespace stepwell::codegen::cu {
namespace {

struct Helper {
  std::string_view name;
  /// Headers, and helpers that come before it. The rest are empty.
  std::array<std::string_view, 3> needs;
  std::string_view text;
};

static_assert(limits::largest_index == 2100000000, "check_size and element_count spell it out");

constexpr Helper helpers[] = {
    {"div_trunc", {"type_traits"}, R"(
// As C++'s `/`, but defined for every divisor: 0 gives 0.
template <class T>
__host__ __device__ T div_trunc(T a, T b) {
  if (std::is_signed_v<T> && b == T(-1)) return T(0 - std::make_unsigned_t<T>(a));
  return b == 0 ? 0 : a/b;
}
)"},
    {"bits_as", {"cstring"}, R"(
// The same bits, read as another type.
template <class To, class From>
__host__ __device__ To bits_as(From value) {
  To result;
  memcpy(static_cast<void*>(&result), &value, sizeof result);
  return result;
}
)"},
    {"prefetch_line", {}, R"(
// Asks for the line at this address, which need not be valid, to be brought into the L2 cache.
__device__ inline void prefetch_line([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.L2 [%0];" : : "l"(address));
#endif
}
)"},
    {"mod_trunc", {"type_traits"}, R"(
// As C++'s `%`, but defined for every divisor: 0 gives 0.
template <class T>
__host__ __device__ T mod_trunc(T a, T b) {
  return b == 0 || (std::is_signed_v<T> && b == T(-1)) ? 0 : a % b;
}
)"},
    {"div_euclid", {"type_traits"}, R"(
// Euclidean division: -1/4 is -1, where C++ gives 0. A divisor of 0 gives 0.
template <class T>
__host__ __device__ T div_euclid(T a, T b) {
  if (b == 0) return 0;
  if (b == -1) return T(0 - std::make_unsigned_t<T>(a));
  return a % b >= 0 ? a/b : b > 0 ? a/b - 1 : a/b + 1;
}
)"},
    {"mod_euclid", {}, R"(
// The remainder that is never negative: -1 % 4 is 3, where C++ gives -1. A divisor of 0 gives 0.
template <class T>
__host__ __device__ T mod_euclid(T a, T b) {
  if (b == 0 || b == -1) return 0;
  return a % b >= 0 ? a % b : b > 0 ? a % b + b : a % b - b;
}
)"},
    {"shift_left", {"type_traits"}, R"(
// The count is read as unsigned, and one past the width gives 0.
template <class T>
__host__ __device__ T shift_left(T a, T count) {
  using Bits = std::make_unsigned_t<T>;
  return Bits(count) < 8*sizeof(T) ? T(Bits(a) << count) : 0;
}
)"},
    {"shift_right", {"type_traits"}, R"(
// The count is read as unsigned, and one past the width leaves only the sign.
template <class T>
__host__ __device__ T shift_right(T a, T count) {
  return std::make_unsigned_t<T>(count) < 8*sizeof(T) ? a >> count : a >> (8*sizeof(T) - 1) >> 1;
}
)"},
    {"abs_wrapping", {"type_traits"}, R"(
// As abs, but the lowest value gives itself.
template <class T>
__host__ __device__ T abs_wrapping(T a) {
  return a < 0 ? T(0 - std::make_unsigned_t<T>(a)) : a;
}
)"},
    {"saturating_cast", {"type_traits"}, R"(
// Rounds toward zero and stops at the integer's limits, past which a C++ cast is undefined. NaN gives 0.
template <class Integer, class Real>
__host__ __device__ Integer saturating_cast(Real x) {
  constexpr Integer highest = ~0ULL >> (64 - 8*sizeof(Integer) + std::is_signed_v<Integer>);
  constexpr Integer lowest = Integer(~highest);
  return x >= Real(highest) ? highest : x > Real(lowest) ? Integer(x) : x == x ? lowest : 0;
}
)"},
    {"unfused", {}, R"(
// Keeps the host's compiler from fusing a product with the next sum, where the last bit decides something.
template <class Real>
Real unfused(Real product) {
  const volatile Real rounded = product;
  return rounded;
}
)"},
    {"Packet", {}, R"(
// Elements that move in one access, like a float4.
template <class T, int count>
struct alignas(count*sizeof(T)) Packet {
  T lane[count];
};
)"},
    {"atomic_update", {"cstdint", "cstring", "type_traits"}, R"(
// Makes *element combine(*element, value) in one step, where CUDA has no function for that. It swaps in the whole
// word around the element, and tries again if another thread has changed that word meanwhile.
template <class T, class Value, class Combine>
__device__ void atomic_update(T* element, Value value, Combine combine) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  const int byte = sizeof(T) < sizeof(Word) ? reinterpret_cast<uintptr_t>(element) % sizeof(Word) : 0;
  Word* const word = reinterpret_cast<Word*>(reinterpret_cast<char*>(element) - byte);
  for (Word seen = *static_cast<volatile Word*>(word);;) {
    const Word old_bits = seen >> 8*byte;
    Word new_bits = old_bits;
    T x;
    memcpy(static_cast<void*>(&x), &old_bits, sizeof(T));
    x = combine(x, value);
    memcpy(&new_bits, &x, sizeof(T));
    if (new_bits == old_bits) return;
    const Word found = atomicCAS(word, seen, seen ^ (old_bits ^ new_bits) << 8*byte);
    if (found == seen) return;
    seen = found;
  }
}
)"},
    {"check_cuda", {"stdexcept", "string"}, R"(
void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("cannot ") + action + ": " + cudaGetErrorString(status));
}
)"},
    {"check_size", {"stdexcept", "string"}, R"(
// Indices are ints, and what is left between 2.1 billion and 2^31 is room for a last tile.
void check_size(const char* name, long long size) {
  if (size >= -2100000000 && size <= 2100000000) return;
  throw std::invalid_argument(std::string(name) + " is " + std::to_string(size) + ", past the limit of 2100000000");
}
)"},
    {"element_count", {"initializer_list", "stdexcept", "string"}, R"(
// Indices are ints, so an array may have 2.1 billion elements, which leaves room for a last tile.
size_t element_count(const char* name, std::initializer_list<long long> extents) {
  const long long too_many = 2100000001;
  long long count = 1;
  for (const long long extent : extents) count = min(count*max(extent, 0LL), too_many);
  if (count == too_many) throw std::invalid_argument(std::string(name) + " would have more than 2100000000 elements");
  return count;
}
)"},
    {"DeviceArray", {"check_cuda", "exception"}, R"(
// Global memory that is freed when it goes out of scope. It comes in whole words, which narrow atomics update.
template <class T>
struct DeviceArray {
  explicit DeviceArray(size_t count) : bytes(count*sizeof(T)) {
    check_cuda(cudaMalloc(&data, bytes == 0 ? 4 : (bytes + 3)/4*4), "allocate GPU memory");
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() noexcept(false) {
    const cudaError_t status = cudaFree(data);
    if (std::uncaught_exceptions() == exceptions_before) check_cuda(status, "free GPU memory");
  }

  T* data = nullptr;
  const size_t bytes;
  const int exceptions_before = std::uncaught_exceptions();
};
)"},
    {"pool_size", {"cstdint", "stdexcept"}, R"(
size_t pool_size(dim3 grid, size_t stride) {
  const size_t blocks = size_t(grid.x)*grid.y*grid.z;
  if (stride > SIZE_MAX/2/blocks) throw std::runtime_error("cannot allocate GPU memory: the pool is too large");
  return blocks*stride;
}
)"},
};

const Helper* find_helper(std::string_view name) {
  const Helper* found = std::ranges::find(helpers, name, &Helper::name);
  return found == std::end(helpers) ? nullptr : found;
}

}  // namespace

std::vector<std::string_view> Helpers::names() {
  std::vector<std::string_view> all;
  for (const Helper& helper : helpers) all.push_back(helper.name);
  return all;
}

std::string Helpers::use(std::string_view name) {
  const Helper* helper = find_helper(name);
  if (helper == nullptr) throw internal_error("there is no CUDA helper named {}", name);
  used_.insert(helper->name);
  for (const std::string_view need : helper->needs) {
    if (find_helper(need) != nullptr) {
      use(need);
    } else if (!need.empty()) {
      include(need);
    }
  }
  return std::string(name);
}

std::string Helpers::text() const {
  std::string text;
  for (const bool of_cuda : {true, false}) {
    for (const std::string_view header : headers_) {
      if (header.ends_with(".h") == of_cuda) text += fmt::format("#include <{}>\n", header);
    }
  }
  if (used_.empty()) return text;
  text += "\nnamespace {\n";
  for (const Helper& helper : helpers) {
    if (used_.contains(helper.name)) text += helper.text;
  }
  return text + "\n}  // namespace\n";
}

}  // namespace stepwell::codegen::cu
