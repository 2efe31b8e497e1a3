stepwell_library(random_programs
                 SOURCES algorithm.cpp assembler.cpp features.cpp generator.cpp loop_shapes.cpp nest.cpp outcome.cpp
                         schedule.cpp shrink.cpp survey.cpp trial.cpp
                 PUBLIC stepwell_passes stepwell_device PRIVATE stepwell_codegen stepwell_pipe stepwell_run stepwell_sim)
# Its time goes to the compiler that it calls.
target_compile_options(stepwell_random_programs PRIVATE -O0)

find_package(CLI11 REQUIRED)
add_executable(random_programs main.cpp)
target_link_libraries(random_programs PRIVATE stepwell_random_programs stepwell_allocator CLI11::CLI11)
target_compile_options(random_programs PRIVATE -O0)

stepwell_test(random SOURCES *_test.cpp LINK stepwell_random_programs stepwell_allocator)
