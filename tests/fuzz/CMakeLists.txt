# Worth running only in a build of its own, whose flags docs/development.md gives.
add_executable(fuzz_readers EXCLUDE_FROM_ALL readers.cpp)
target_link_libraries(fuzz_readers PRIVATE stepwell_pipe stepwell_halide stepwell_log stepwell_lesson stepwell_device)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
