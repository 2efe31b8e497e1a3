stepwell_library(kit SOURCES kit.cpp benchmark.cpp PUBLIC stepwell_run PRIVATE stepwell_passes stepwell_files)

add_executable(make-gpu-kit main.cpp)
set_target_properties(make-gpu-kit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(make-gpu-kit PRIVATE stepwell_kit)
add_dependencies(make-gpu-kit stepwell-run)

add_custom_target(gpu-kit COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/gpu-kit
                  COMMAND make-gpu-kit ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/gpu-kit VERBATIM USES_TERMINAL)
