// The kit's benchmark, at small sizes and on the stand-in's clock.

#include "app/kit/benchmark.h"

#include <filesystem>

#include "core/device/bundle.h"
#include "core/device/process.h"
#include "core/device/toolkit.h"
#include "core/support/files.h"
#include "tests/gpu/fixtures.h"
#include "tests/gpu/stand_in/twin.h"

namespace stepwell::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST(KitBenchmark, HoldsEachProgramToItsPeers) {
  const TemporaryFolder folder;
  const std::string bench = folder.path() + "/kit/bench/";
  std::vector<KitRequest> requests = benchmark_requests();
  for (KitRequest& request : requests) {
    for (auto& [name, value] : request.values) value = request.name == "sgemm" ? "128" : "1";
    stand_in::build_twin(prepare_for_kit(request, STEPWELL_SOURCE_DIR).trace, folder.path());
  }
  write_kit({}, requests, STEPWELL_SOURCE_DIR, folder.path() + "/kit");
  const auto run = [&](const std::string& settings) {
    const std::string command = stand_in::launcher(folder.path()) + " " + settings + R"( "$0" --bench --repeats 2)";
    return run_program({"/bin/sh", "-c", command, folder.path() + "/kit/run.sh"}, {}, [](size_t) {});
  };

  for (const KitRequest& request : requests) {
    const std::string peer = bench + request.name + ".nvcc.bundle";
    if (!std::filesystem::exists(peer)) {
      // NVIDIA's wheels have an nvcc without all its headers.
      EXPECT_EQ(real_path(folder_of(find_toolkit().nvcc) + "/../include/cuda_fp16.h"), "");
      continue;
    }
    const Bundle bundle = decode_bundle(read_file(peer), peer);
    EXPECT_THAT(bundle.ptx, testing::StartsWith("\x50\xed\x55\xba")) << "a fat binary";
    for (const KernelEntry& entry : bundle.entries) EXPECT_THAT(bundle.ptx, HasSubstr(".text." + entry.symbol));
    std::filesystem::remove(peer);
  }
  // The stand-in cannot run machine code, so Stepwell's own stands for nvcc's.
  std::filesystem::copy(bench + "sgemm.bundle", bench + "sgemm.nvcc.bundle");

  const ChildOutcome fast = run("STAND_IN_CLOCK=30 STAND_IN_CUBLAS_US=29");
  EXPECT_EQ(fast.status, 0) << fast.output << fast.errors;
  EXPECT_THAT(fast.output, HasSubstr("blur beside nvcc: skipped"));
  EXPECT_THAT(fast.output, ContainsRegex("transpose +1.1 GB/s +a copy +1.0 GB/s +1.08 +>= 0.80 +met"));
  EXPECT_THAT(fast.output, ContainsRegex("sgemm +30.3 us +nvcc -O3 +30.3 us +1.00 +<= 1.05 +met"));
  EXPECT_THAT(fast.output, ContainsRegex("cuBLAS +135.3 GFLOP/s +1.02 +>= 0.80 +met"));

  const ChildOutcome slow = run("STAND_IN_CLOCK=30 STAND_IN_CUBLAS_US=13");
  EXPECT_EQ(slow.status, 1);
  EXPECT_THAT(slow.output, ContainsRegex("cuBLAS .* 0.49 +>= 0.80 +MISSED"));
  EXPECT_THAT(run("STAND_IN_CLOCK=30").output, HasSubstr("sgemm beside cuBLAS: skipped"));

  Bundle wrong = decode_bundle(read_file(bench + "blur.bundle"), "");
  wrong.right_outputs.at(0).values.elements<float>()[5] += 1;
  write_file(bench + "blur.bundle", encode_bundle(wrong));
  const ChildOutcome refused = run("STAND_IN_CLOCK=30");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.output,
              testing::AllOf(HasSubstr("blur is wrong"), testing::Not(HasSubstr("blur, on")), HasSubstr("sum, on")));
}

}  // namespace
}  // namespace stepwell::test
