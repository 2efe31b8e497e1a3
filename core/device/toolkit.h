#pragma once

#include <string>

namespace stepwell {

/// The parts of the CUDA Toolkit that Stepwell can use. A path is empty if that file was not found.
struct Toolkit {
  /// The bitcode of exp, log, pow, sin, cos and tanh.
  std::string libdevice;
  /// For registers and spills without a GPU. The driver compiles PTX by itself.
  std::string ptxas;
  std::string nvdisasm;
  /// For benchmarks only.
  std::string nvcc;
  /// Nsight Compute.
  std::string ncu;
  /// Where Stepwell looked, and how to get what is missing.
  std::string help;
};

/// Looks in $CUDA_HOME alone if that is set. Otherwise: $CUDA_PATH, beside a ptxas on $PATH, `cuda` beside the
/// running program's folder (build/cuda), /usr/local/cuda, /opt/cuda and Debian's folders.
/// nvdisasm and ncu may also be on $PATH, or in build/cuda-tools.
Toolkit find_toolkit();

}  // namespace stepwell
