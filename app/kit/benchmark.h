#pragma once

// The files of the kit's benchmark, which `stepwell-run --bench` reads.

#include "app/kit/kit.h"

namespace stepwell {

/// The programs that app/runner/benchmark.cpp asks for, each far larger than any GPU's L2 cache.
std::vector<KitRequest> benchmark_requests();

/// By file name: the program's bundle and, if there is an nvcc, one that has nvcc's code for `emit --as cuda` in the
/// place of the PTX. Inputs are stored as a seed, and right outputs as a sample.
std::map<std::string, std::string> benchmark_files(const KitProgram& program);

}  // namespace stepwell
