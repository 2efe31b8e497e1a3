#include "core/device/toolkit.h"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "core/device/runner.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// The folder above each `ptxas` on the PATH.
std::vector<std::string> roots_on_path() {
  std::vector<std::string> roots;
  const std::string path = environment("PATH") + ":";
  for (size_t begin = 0, end = 0; (end = path.find(':', begin)) != std::string::npos; begin = end + 1) {
    const std::string ptxas = real_path(path.substr(begin, end - begin) + "/ptxas");
    if (!ptxas.empty()) roots.push_back(folder_of(folder_of(ptxas)));
  }
  return roots;
}

std::vector<std::string> toolkit_roots() {
  if (const std::string home = environment("CUDA_HOME"); !home.empty()) return {home};
  std::vector<std::string> roots = roots_on_path();
  if (const std::string path = environment("CUDA_PATH"); !path.empty()) roots.insert(roots.begin(), path);
  roots.insert(roots.end(), {folder_of(folder_of(runner_path())) + "/cuda", "/usr/local/cuda", "/opt/cuda",
                             "/usr/lib/cuda", "/usr/lib/nvidia-cuda-toolkit"});
  return roots;
}

std::string find_file(const std::vector<std::string>& roots, std::initializer_list<const char*> places) {
  for (const std::string& root : roots) {
    for (const char* place : places) {
      if (std::string path = root + place; access(path.c_str(), R_OK) == 0) return path;
    }
  }
  return {};
}

}  // namespace

Toolkit find_toolkit() {
  const std::vector<std::string> roots = toolkit_roots();
  return {.libdevice = find_file(roots, {"/nvvm/libdevice/libdevice.10.bc", "/libdevice/libdevice.10.bc"}),
          .ptxas = find_file(roots, {"/bin/ptxas"}),
          .help =
              "install the CUDA Toolkit, or just its wheels (pip install nvidia-nvvm nvidia-cuda-nvcc), and set "
              "CUDA_HOME to the folder that holds nvvm/; Stepwell looked in " +
              join(roots, ", ")};
}

}  // namespace stepwell
