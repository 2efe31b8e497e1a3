#include <cstdio>

#include "app/kit/benchmark.h"

int main(int count, char** words) {
  using namespace stepwell;
  if (count != 3) {
    fmt::print(stderr, "usage: make-gpu-kit SOURCE_FOLDER KIT_FOLDER\n");
    return static_cast<int>(ErrorKind::Refused);
  }
  try {
    const std::vector<KitProgram> programs = kit_programs(words[1]);
    const size_t bytes = write_kit(programs, benchmark_requests(), words[1], words[2]);
    fmt::print(
        "{}: {} bundles and the benchmark, {:.1f} MB. Copy the folder to a machine with an NVIDIA GPU, and run its "
        "run.sh.\n",
        words[2], programs.size(), static_cast<double>(bytes) / 1e6);
    return 0;
  } catch (const Error& error) {
    fmt::print(stderr, "make-gpu-kit: error: {}\n{}\n", error.diagnostic.message, error.diagnostic.help);
    return static_cast<int>(error.kind);
  } catch (const std::exception& error) {
    fmt::print(stderr, "make-gpu-kit: error: {}\n", error.what());
    return static_cast<int>(ErrorKind::Refused);
  }
}
