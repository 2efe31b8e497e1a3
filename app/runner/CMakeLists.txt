add_executable(stepwell-run main.cpp table.cpp benchmark.cpp cublas.cpp)
target_link_libraries(stepwell-run PRIVATE stepwell_cuda)
# As for the driver in core/device.
set_source_files_properties(benchmark.cpp cublas.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
# It is copied to machines that have only a C library and an NVIDIA driver.
if(NOT STEPWELL_SANITIZE)
  target_link_options(stepwell-run PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections
                      LINKER:--exclude-libs,ALL $<$<CONFIG:Release>:-s>)
endif()
