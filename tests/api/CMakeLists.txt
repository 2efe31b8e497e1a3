stepwell_test(api LINK Stepwell::Compiler)

# Built here too, so that the linter and the compiler's warnings see them.
add_library(split_loops MODULE ${PROJECT_SOURCE_DIR}/examples/plugin/split_loops.cpp)
target_link_libraries(split_loops PRIVATE Stepwell::Plugin stepwell_settings)
set_target_properties(split_loops PROPERTIES PREFIX "")
add_executable(lower ${PROJECT_SOURCE_DIR}/examples/embed/lower.cpp)
target_link_libraries(lower PRIVATE Stepwell::Compiler stepwell_settings)
set_target_properties(lower PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(api_test split_loops)

if(STEPWELL_WINDOW)
  stepwell_python_test(homework)
endif()
