stepwell_library(gpu_fixtures SOURCES fixtures.cpp every_operation.cpp device_programs.cpp
                 PUBLIC stepwell_run stepwell_sim GTest::gmock PRIVATE stepwell_random_programs)
target_compile_options(stepwell_gpu_fixtures PRIVATE -O0)
add_dependencies(stepwell_gpu_fixtures stepwell-run)

find_library(BOOST_CONTEXT_LIBRARY boost_context REQUIRED)
stepwell_library(cuda_shim SOURCES cuda_shim/runtime.cpp stand_in/device.cpp)
# Tests link it with a compiler that they call themselves.
set_source_files_properties(cuda_shim/runtime.cpp stand_in/device.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

stepwell_test(gpu SOURCES *_test.cpp cuda_shim/host_build.cpp LINK stepwell_gpu_fixtures stepwell_kit stepwell_passes)
target_compile_definitions(gpu_test PRIVATE STEPWELL_CXX_COMPILER="${CMAKE_CXX_COMPILER}"
                           STEPWELL_SHIM_DIR="${CMAKE_CURRENT_SOURCE_DIR}/cuda_shim"
                           STEPWELL_SHIM_LIBRARY="$<TARGET_FILE:stepwell_cuda_shim>"
                           STEPWELL_BOOST_CONTEXT="${BOOST_CONTEXT_LIBRARY}")
add_dependencies(gpu_test stepwell_cuda_shim)

# The same folders as core/device/toolkit.cpp.
if(DEFINED ENV{CUDA_HOME})
  set(cuda_roots $ENV{CUDA_HOME})
else()
  find_program(ptxas_on_path ptxas NO_CACHE)
  get_filename_component(ptxas_root "${ptxas_on_path}" REALPATH)
  get_filename_component(ptxas_root "${ptxas_root}/../.." ABSOLUTE)
  set(cuda_roots $ENV{CUDA_PATH} ${ptxas_root} ${PROJECT_BINARY_DIR}/cuda /usr/local/cuda /opt/cuda /usr/lib/cuda
      /usr/lib/nvidia-cuda-toolkit)
endif()
find_path(cuda_include cuda.h PATHS ${cuda_roots} PATH_SUFFIXES include targets/x86_64-linux/include
          NO_DEFAULT_PATH NO_CACHE)
find_program(ptxas ptxas PATHS ${cuda_roots} PATH_SUFFIXES bin NO_DEFAULT_PATH NO_CACHE)
find_file(libdevice libdevice.10.bc PATHS ${cuda_roots} PATH_SUFFIXES nvvm/libdevice libdevice NO_DEFAULT_PATH NO_CACHE)

if(NOT (cuda_include AND ptxas AND libdevice))
  set(reason "SKIPPED: the tests of ptxas, stepwell-run and the GPU kit need cuda.h, ptxas and libdevice. Set CUDA_HOME.")
  message(WARNING ${reason})
  add_test(NAME gpu_toolkit COMMAND ${CMAKE_COMMAND} -E echo ${reason})
  set_tests_properties(gpu_toolkit PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
  return()
endif()

add_library(stand_in_driver SHARED stand_in/api.cpp stand_in/device.cpp stand_in/ptx_module.cpp)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand-in)
target_include_directories(stand_in_driver SYSTEM PRIVATE ${cuda_include})
target_link_libraries(stand_in_driver PRIVATE stepwell_architecture ${BOOST_CONTEXT_LIBRARY} ${CMAKE_DL_LIBS})

add_library(stand_in_cublas SHARED stand_in/cublas.cpp)
set_target_properties(stand_in_cublas PROPERTIES OUTPUT_NAME cublas SOVERSION 13
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand-in)
target_link_libraries(stand_in_cublas PRIVATE stand_in_driver)

stepwell_library(twin SOURCES stand_in/twin.cpp PUBLIC stepwell_run PRIVATE stepwell_llvm)
target_compile_definitions(stepwell_twin PRIVATE STEPWELL_C_COMPILER="${CMAKE_C_COMPILER}"
                           STEPWELL_STAND_IN="$<TARGET_FILE:stand_in_driver>")
add_dependencies(stepwell_twin stand_in_driver)

stepwell_test(gpu_toolkit SOURCES toolkit/*.cpp LINK stepwell_gpu_fixtures stepwell_twin stepwell_kit stepwell_passes)
target_include_directories(gpu_toolkit_test SYSTEM PRIVATE ${cuda_include})
add_dependencies(gpu_toolkit_test stepwell stand_in_cublas)
