#pragma once

// As much of CUDA as `emit --as cuda` uses, for the host's compiler. Kernels run on the stand-in driver's hardware.
// Two things in the text cannot be macros, so the test rewrites them: `<<<…>>>`, and `extern __shared__`.

#include <cstddef>
#include <cstring>
#include <functional>

#include "tests/gpu/stand_in/intrinsics.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's.

#define __host__
#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))

struct dim3 {
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  unsigned x, y, z;
};
#define SHIM_POSITION(function) dim3(function(0), function(1), function(2))
#define threadIdx SHIM_POSITION(stand_in_thread_index)
#define blockIdx SHIM_POSITION(stand_in_block_index)
#define gridDim SHIM_POSITION(stand_in_block_count)

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define SHIM_VECTORS(stem, T)                         \
  struct alignas(2 * sizeof(T)) stem##2 {             \
    T x, y;                                           \
  };                                                  \
  struct alignas(4 * sizeof(T)) stem##4 {             \
    T x, y, z, w;                                     \
  };                                                  \
  inline stem##2 make_##stem##2(T x, T y) {           \
    return {x, y};                                    \
  }                                                   \
  inline stem##4 make_##stem##4(T x, T y, T z, T w) { \
    return {x, y, z, w};                              \
  }
SHIM_VECTORS(char, signed char)
SHIM_VECTORS(uchar, unsigned char)
SHIM_VECTORS(short, short)
SHIM_VECTORS(ushort, unsigned short)
SHIM_VECTORS(int, int)
SHIM_VECTORS(uint, unsigned)
SHIM_VECTORS(longlong, long long)
SHIM_VECTORS(ulonglong, unsigned long long)
SHIM_VECTORS(float, float)
SHIM_VECTORS(double, double)

// Threads take turns only when they say so, which makes a plain update atomic.
#define SHIM_INTEGER_FUNCTIONS(T)              \
  inline T min(T a, T b) {                     \
    return b < a ? b : a;                      \
  }                                            \
  inline T max(T a, T b) {                     \
    return a < b ? b : a;                      \
  }                                            \
  inline void atomicMin(T* element, T value) { \
    *element = min(*element, value);           \
  }                                            \
  inline void atomicMax(T* element, T value) { \
    *element = max(*element, value);           \
  }                                            \
  inline void atomicAnd(T* element, T value) { \
    *element &= value;                         \
  }                                            \
  inline void atomicOr(T* element, T value) {  \
    *element |= value;                         \
  }                                            \
  inline void atomicXor(T* element, T value) { \
    *element ^= value;                         \
  }
SHIM_INTEGER_FUNCTIONS(int)
SHIM_INTEGER_FUNCTIONS(unsigned)
SHIM_INTEGER_FUNCTIONS(long long)
SHIM_INTEGER_FUNCTIONS(unsigned long long)
// NOLINTEND(bugprone-macro-parentheses)

template <class T>
void atomicAdd(T* element, T value) {
  *element += value;
}

template <class Word>
Word atomicCAS(Word* word, Word expected, Word wanted) {
  stand_in_pause();
  const Word found = *word;
  if (found == expected) *word = wanted;
  return found;
}

template <class T>
T __shfl_sync(unsigned /*mask*/, T value, int lane) {
  uint32_t words[(sizeof(T) + 3) / 4] = {};
  std::memcpy(words, &value, sizeof(T));
  for (uint32_t& word : words) word = stand_in_shuffle(word, lane);
  std::memcpy(&value, words, sizeof(T));
  return value;
}

inline void __syncthreads() {
  stand_in_barrier();
}
inline float __fmul_rn(float a, float b) {
  return a * b;
}
inline double __dmul_rn(double a, double b) {
  return a * b;
}

enum cudaError_t { cudaSuccess, cudaErrorInvalidValue, cudaErrorIllegalAddress, cudaErrorUnknown };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetLastError();
cudaError_t cudaMalloc(void** address, size_t bytes);
cudaError_t cudaFree(void* address);
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value);

template <class T>
cudaError_t cudaMalloc(T** address, size_t bytes) {
  return cudaMalloc(reinterpret_cast<void**>(address), bytes);
}

template <class... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace shim {

/// `kernel<<<grid, block>>>(a, b)` is rewritten to `kernel * shim::Launch(grid, block)(a, b)`.
class Launch {
 public:
  Launch(dim3 grid, dim3 block, size_t shared_bytes = 0) : grid_(grid), block_(block), shared_bytes_(shared_bytes) {}

  template <class Call>
  struct WithArguments {
    const Launch& launch;
    Call call;

    template <class Kernel>
    friend void operator*(Kernel* kernel, const WithArguments& self) {
      self.launch.run(reinterpret_cast<const void*>(kernel), [&] { self.call(kernel); });
    }
  };

  template <class... Arguments>
  auto operator()(Arguments... arguments) const {
    const auto call = [=](auto* kernel) { kernel(arguments...); };
    return WithArguments<decltype(call)>{*this, call};
  }

  void run(const void* kernel, std::function<void()> thread) const;

 private:
  dim3 grid_;
  dim3 block_;
  size_t shared_bytes_;
};

/// Reads the launcher's arguments from standard input, each as a 64-bit size and its bytes, and writes their bytes to
/// standard output after the call. The CUDA call numbered `failing_call`, counting from 1, fails.
/// Returns 2 after a std::invalid_argument, 3 after a std::runtime_error, and 4 if GPU memory is left allocated.
int serve(int failing_call, const std::function<void(char* const* arguments)>& call);

template <class T>
T argument_from(char* bytes) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(bytes);
  } else {
    return *reinterpret_cast<T*>(bytes);
  }
}

template <class... Parameters>
int serve(int failing_call, void (*launcher)(Parameters...)) {
  return serve(failing_call, [&](char* const* arguments) {
    [&]<size_t... i>(std::index_sequence<i...>) {
      launcher(argument_from<Parameters>(arguments[i])...);
    }(std::index_sequence_for<Parameters...>());
  });
}

}  // namespace shim
