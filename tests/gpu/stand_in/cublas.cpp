// A cuBLAS for tests, on the stand-in driver. It computes nothing, and a product takes STAND_IN_CUBLAS_US.

#include <array>
#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming): these are cuBLAS's names.
extern "C" {

bool stand_in_compute(double microseconds, const unsigned long long* matrices, size_t bytes);

int cublasCreate_v2(void** handle) {
  *handle = nullptr;
  return std::getenv("STAND_IN_CUBLAS_US") != nullptr ? 0 : 1;
}

/// Any other mode would allow TF32.
int cublasSetMathMode(void* /*handle*/, int mode) {
  return mode;
}

int cublasSgemm_v2(void* /*handle*/, int /*a_turned*/, int /*b_turned*/, int m, int n, int k, const float* alpha,
                   unsigned long long a, int lda, unsigned long long b, int ldb, const float* beta,
                   unsigned long long c, int ldc) {
  const bool is_plain = m == n && n == k && lda == m && ldb == m && ldc == m && *alpha == 1 && *beta == 0;
  const double microseconds = std::strtod(std::getenv("STAND_IN_CUBLAS_US"), nullptr);
  return is_plain && stand_in_compute(microseconds, std::array{a, b, c}.data(), sizeof(float) * m * m) ? 0 : 1;
}

int cublasDestroy_v2(void* /*handle*/) {
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
