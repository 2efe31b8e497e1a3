#pragma once

// What generated code and the thread pool say to each other. native_closures.cpp builds these field by field.

#include <cstdint>

namespace stepwell {

struct NativeRuntime;

/// It lies in the frame of the code that declares it. Once tasks run, only the pool touches it.
struct NativeSemaphore {
  int32_t count = 0;
  int32_t site = 0;
};

struct NativeGate {
  NativeSemaphore* semaphore = nullptr;
  int32_t count = 0;
};

struct NativeTask {
  void (*function)(NativeRuntime* runtime, void* closure, int32_t index) = nullptr;
  void* closure = nullptr;
  const NativeGate* gates = nullptr;
  int32_t gate_count = 0;
  int32_t begin = 0;
  int32_t end = 1;
  int32_t is_serial = 0;
  int32_t min_threads = 0;
  int32_t site = 0;
};

}  // namespace stepwell
