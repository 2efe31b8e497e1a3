#include "core/device/toolkit.h"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "core/device/runner.h"
#include "core/support/files.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Each file of this name on the PATH, with links resolved.
std::vector<std::string> on_path(const char* name) {
  std::vector<std::string> files;
  const std::string path = environment("PATH");
  for (const std::string_view folder : split_at(path, ":")) {
    if (!folder.starts_with('/')) continue;
    if (std::string file = real_path(fmt::format("{}/{}", folder, name)); !file.empty())
      files.push_back(std::move(file));
  }
  return files;
}

std::vector<std::string> toolkit_roots() {
  if (const std::string home = environment("CUDA_HOME"); !home.empty()) return {home};
  std::vector<std::string> roots = on_path("ptxas");
  for (std::string& root : roots) root = folder_of(folder_of(root));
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
  // These two come in packages of their own, so they may be elsewhere than the rest.
  const auto find_tool = [&](const char* name) {
    std::vector<std::string> files = on_path(name);
    for (const std::string& root : roots) files.push_back(fmt::format("{}/bin/{}", root, name));
    files.push_back(fmt::format("{}/cuda-tools/{}", folder_of(folder_of(runner_path())), name));
    return find_file(files, {""});
  };
  return {.libdevice = find_file(roots, {"/nvvm/libdevice/libdevice.10.bc", "/libdevice/libdevice.10.bc"}),
          .ptxas = find_file(roots, {"/bin/ptxas"}),
          .nvdisasm = find_tool("nvdisasm"),
          .nvcc = find_file(roots, {"/bin/nvcc"}),
          .ncu = find_tool("ncu"),
          .help =
              "install the CUDA Toolkit, or just its wheels (pip install nvidia-nvvm nvidia-cuda-nvcc "
              "nvidia-cuda-nvdisasm), and set "
              "CUDA_HOME to the folder that holds nvvm/; Stepwell looked in " +
              join(roots, ", ")};
}

}  // namespace stepwell
