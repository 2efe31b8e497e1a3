stepwell_test(host SOURCES prefetch_test.cpp tasks_test.cpp cpu_tasks_test.cpp ../passes/helpers.cpp
              LINK stepwell_passes stepwell_run stepwell_sim)

# These objects are linked in place of the library's, so the runtime is instrumented and LLVM is not.
set(runtime ${PROJECT_SOURCE_DIR}/core/run/task_pool.cpp ${PROJECT_SOURCE_DIR}/core/run/child_runtime.cpp)
stepwell_test(task_runtime SOURCES runtime_test.cpp ${runtime} LINK stepwell_passes stepwell_codegen stepwell_sim)
if(NOT STEPWELL_SANITIZE)
  target_compile_options(task_runtime_test PRIVATE -fsanitize=thread)
  target_link_options(task_runtime_test PRIVATE -fsanitize=thread)
endif()
