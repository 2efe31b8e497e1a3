add_executable(compile_bench compile_bench.cpp)
target_link_libraries(compile_bench PRIVATE stepwell_passes stepwell_codegen stepwell_allocator)

add_executable(kernel_figures kernel_figures.cpp)
target_link_libraries(kernel_figures PRIVATE stepwell_passes stepwell_sim)
# The comparison with Halide draws its schedules from it.
add_dependencies(kernel_figures random_programs)

stepwell_python_test(peer)
set_tests_properties(peer PROPERTIES SKIP_RETURN_CODE 77)
