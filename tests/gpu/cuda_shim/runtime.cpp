#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/architecture/architecture.h"
#include "tests/gpu/cuda_shim/cuda_runtime.h"
#include "tests/gpu/stand_in/device.h"

using stepwell::Architecture;
using namespace stepwell::stand_in;

namespace {

/// A C API has nowhere else to keep it.
struct State {
  int calls = 0;
  int failing_call = 0;
  cudaError_t last_launch = cudaSuccess;
  /// Once set, it lasts.
  cudaError_t fault = cudaSuccess;
  DeviceMemory memory;
  std::map<const void*, size_t> allowed_shared_bytes;
} state;

cudaError_t next_status() {
  if (++state.calls != state.failing_call) return state.fault;
  std::fputs("shim: failing as planned\n", stderr);
  return cudaErrorUnknown;
}

bool is_valid_shape(const Grid& grid) {
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.blocks[axis] < 1 || grid.blocks[axis] > Architecture::max_grid[axis]) return false;
    if (grid.threads[axis] < 1 || grid.threads[axis] > Architecture::max_block[axis]) return false;
  }
  return grid.threads[0] * grid.threads[1] * grid.threads[2] <= Architecture::threads_per_block;
}

}  // namespace

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorIllegalAddress ? "a kernel faulted"
         : status == cudaErrorInvalidValue ? "invalid argument"
                                           : "unknown error";
}

cudaError_t cudaGetLastError() {
  const cudaError_t status = next_status();
  return status != cudaSuccess ? status : std::exchange(state.last_launch, cudaSuccess);
}

cudaError_t cudaMalloc(void** address, size_t bytes) {
  const cudaError_t status = next_status();
  if (status == cudaSuccess) *address = reinterpret_cast<void*>(state.memory.allocate(bytes));
  return status;
}

cudaError_t cudaFree(void* address) {
  return state.memory.release(reinterpret_cast<uint64_t>(address)) ? next_status() : cudaErrorInvalidValue;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (const cudaError_t status = next_status(); status != cudaSuccess || bytes == 0) return status;
  if (!state.memory.contains(reinterpret_cast<uint64_t>(kind == cudaMemcpyHostToDevice ? to : from), bytes))
    return cudaErrorInvalidValue;
  state.memory.set_accessible(true);
  std::memcpy(to, from, bytes);
  state.memory.set_accessible(false);
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute /*attribute*/, int value) {
  state.allowed_shared_bytes[kernel] = value;
  return next_status();
}

void shim::Launch::run(const void* kernel, std::function<void()> thread) const {
  void* parameter = &thread;
  const Grid grid = {[](void* const* parameters) { (*static_cast<std::function<void()>*>(*parameters))(); },
                     &parameter,
                     {grid_.x, grid_.y, grid_.z},
                     {block_.x, block_.y, block_.z},
                     shared_bytes_};
  const size_t allowed =
      state.allowed_shared_bytes.try_emplace(kernel, Architecture::static_shared_bytes).first->second;
  if (!is_valid_shape(grid) || shared_bytes_ > allowed) {
    state.last_launch = cudaErrorInvalidValue;
    return;
  }
  state.memory.set_accessible(true);
  if (run_grid(grid) != Fault::None || state.memory.margins_changed()) state.fault = cudaErrorIllegalAddress;
  state.memory.set_accessible(false);
}

int shim::serve(int failing_call, const std::function<void(char* const*)>& call) {
  state.failing_call = failing_call;
  std::vector<std::vector<char>> arguments;
  std::vector<char*> addresses;
  for (uint64_t size = 0; std::fread(&size, sizeof(size), 1, stdin) == 1;) {
    addresses.push_back(arguments.emplace_back(size).data());
    if (std::fread(addresses.back(), 1, size, stdin) != size) return 1;
  }
  int status = 0;
  try {
    call(addresses.data());
  } catch (const std::invalid_argument& error) {
    std::fputs(error.what(), stderr);
    status = 2;
  } catch (const std::runtime_error& error) {
    std::fputs(error.what(), stderr);
    status = 3;
  }
  for (const std::vector<char>& argument : arguments) std::fwrite(argument.data(), 1, argument.size(), stdout);
  return state.memory.empty() ? status : 4;
}
