#include "app/runner/cublas.h"

#include <dlfcn.h>

#include <cstdlib>
#include <random>

namespace stepwell::runner {
namespace {

using Handle = struct OpaqueHandle*;
using cuda::Address;

/// Without this mode's TF32 bit, a product of floats is done in FP32.
constexpr int default_math = 0;
constexpr int not_transposed = 0;

void* open_library() {
  const char* home = std::getenv("CUDA_HOME");
  for (const std::string& folder :
       {std::string(), fmt::format("{}/lib64/", home != nullptr ? home : "/usr/local/cuda")}) {
    for (const char* name : {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"}) {
      if (void* library = dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
    }
  }
  throw Error(ErrorKind::Missing, {}, "there is no libcublas.so.13, .12 or .11 on the library path or in CUDA_HOME");
}

template <class... Arguments>
void call(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  if (function == nullptr) throw Error(ErrorKind::Missing, {}, fmt::format("cuBLAS has no {}", name));
  if (const int status = function(arguments...); status != 0)
    throw Error(ErrorKind::Missing, {}, fmt::format("{} failed with status {}", name, status));
}

}  // namespace

std::optional<Timing> time_cublas_sgemm(cuda::OpenGpu& gpu, int side) {
  void* library = open_library();
  Handle handle = nullptr;
  call(library, "cublasCreate_v2", &handle);
  call(library, "cublasSetMathMode", handle, default_math);

  // A GPU draws less power on zeros, and may then run faster.
  std::vector<float> values(static_cast<size_t>(side) * side);
  std::minstd_rand dice;  // NOLINT(bugprone-random-generator-seed): any data will do.
  for (float& value : values) value = std::generate_canonical<float, 24>(dice);
  const size_t bytes = values.size() * sizeof(float);
  const cuda::Driver& driver = gpu.driver;
  Address a = 0;
  driver.check(driver.mem_alloc(&a, 3 * bytes), "allocate matrices for cuBLAS");
  const Address b = a + bytes;
  const Address c = b + bytes;
  for (const Address matrix : {a, b})
    driver.check(driver.copy_to_device(matrix, values.data(), bytes), "copy to the GPU");

  const float one = 1;
  const float zero = 0;
  const std::optional<Timing> time = gpu.time_repeatedly("run cuBLAS", [&] {
    call(library, "cublasSgemm_v2", handle, not_transposed, not_transposed, side, side, side, &one, a, side, b, side,
         &zero, c, side);
    return cuda::result::success;
  });
  driver.check(driver.mem_free(a), "free GPU memory");
  call(library, "cublasDestroy_v2", handle);
  return time;
}

}  // namespace stepwell::runner
