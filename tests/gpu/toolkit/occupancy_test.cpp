#include "core/architecture/occupancy.h"

#include <cuda_occupancy.h>
#include <gtest/gtest.h>

namespace stepwell {
namespace {

cudaOccResult by_nvidia(const Architecture& architecture, const BlockNeeds& needs) {
  cudaOccDeviceProp device;
  device.computeMajor = architecture.capability / 10;
  device.computeMinor = architecture.capability % 10;
  device.maxThreadsPerBlock = Architecture::threads_per_block;
  device.maxThreadsPerMultiprocessor = architecture.threads_per_sm;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = Architecture::warp_size;
  device.sharedMemPerBlock = Architecture::static_shared_bytes;
  device.sharedMemPerMultiprocessor = architecture.shared_bytes_per_sm;
  device.numSms = 1;
  device.sharedMemPerBlockOptin = architecture.shared_bytes_per_block;
  device.reservedSharedMemPerBlock = architecture.reserved_shared_bytes_per_block;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = Architecture::threads_per_block;
  kernel.numRegs = needs.registers;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = architecture.shared_bytes_per_block;
  kernel.numBlockBarriers = 1;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  EXPECT_EQ(
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, needs.threads, needs.shared_bytes),
      CUDA_OCC_SUCCESS);
  return result;
}

void expect_nvidias(const Architecture& architecture, const BlockNeeds& needs) {
  const cudaOccResult right = by_nvidia(architecture, needs);
  const Occupancy own(architecture, needs);
  const auto limits = [&](const char* name) { return own.limiter().find(name) != std::string::npos; };
  const unsigned limiters = (limits("warps") ? OCC_LIMIT_WARPS : 0) | (limits("registers") ? OCC_LIMIT_REGISTERS : 0) |
                            (limits("shared memory") ? OCC_LIMIT_SHARED_MEMORY : 0) |
                            (limits("blocks") ? OCC_LIMIT_BLOCKS : 0);
  ASSERT_EQ(std::pair(own.blocks, limiters),
            std::pair(right.activeBlocksPerMultiprocessor, right.limitingFactors & 15U))
      << architecture.name << ": " << needs.threads << " threads, " << needs.registers << " registers, "
      << needs.shared_bytes << " bytes";
}

TEST(Occupancy, AndItsLimiterAreThoseOfNvidiasHeaderForEachArchitecture) {
  for (const Architecture& architecture : architectures()) {
    // An older header does not know the newest GPUs.
    if (architecture.capability / 10 > __CUDA_OCC_MAJOR__) continue;
    for (const int threads : {1, 31, 32, 33, 64, 96, 100, 128, 160, 256, 320, 512, 576, 800, 1024}) {
      for (int registers = 1; registers <= 255; ++registers) {
        for (const int shared : {0, 1280, 20000})
          ASSERT_NO_FATAL_FAILURE(expect_nvidias(architecture, {threads, registers, shared}));
      }
      for (int shared = 1; shared <= architecture.shared_bytes_per_block; shared += 61)
        ASSERT_NO_FATAL_FAILURE(expect_nvidias(architecture, {threads, 24, shared}));
      ASSERT_NO_FATAL_FAILURE(expect_nvidias(architecture, {threads, 24, architecture.shared_bytes_per_block}));
    }
  }
}

}  // namespace
}  // namespace stepwell
