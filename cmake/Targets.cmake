# Settings that every target shares, and the functions that declare targets.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let several checkouts share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

find_package(Threads REQUIRED)

add_library(stepwell_settings INTERFACE)
target_include_directories(stepwell_settings INTERFACE ${PROJECT_SOURCE_DIR})
# Without contraction the simulator and the constant folder round after every operation, on any host.
target_compile_options(stepwell_settings INTERFACE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                       $<$<BOOL:${STEPWELL_WERROR}>:-Werror>)
target_link_libraries(stepwell_settings INTERFACE Threads::Threads)

if(STEPWELL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(stepwell_settings INTERFACE -O1 -g1 -D_GLIBCXX_ASSERTIONS ${sanitizers})
  target_link_options(stepwell_settings INTERFACE ${sanitizers})
endif()

# For the programs that compile. mimalloc keeps nodes that are made together close in memory, where glibc scatters them
# over the holes that earlier ones left; on a long program that costs a quarter of the time.
find_library(MIMALLOC mimalloc REQUIRED)
add_library(stepwell_allocator INTERFACE)
target_link_libraries(stepwell_allocator INTERFACE -Wl,--push-state,--no-as-needed ${MIMALLOC} -Wl,--pop-state)

# stepwell_library(NAME [SOURCES globs...] [PUBLIC targets...] [PRIVATE targets...])
# Declares the static library stepwell_NAME; by default from every .cpp file in the current folder.
function(stepwell_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  if(NOT ARG_SOURCES)
    set(ARG_SOURCES *.cpp)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_SOURCES})
  add_library(stepwell_${name} STATIC ${sources})
  target_link_libraries(stepwell_${name} PUBLIC stepwell_settings ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# stepwell_module(NAME SOURCES globs... LINK targets...)
# Declares build/bin/stepwell-NAME.so, for core/support/own_module.h to load.
function(stepwell_module name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_SOURCES})
  add_library(stepwell-${name} MODULE ${sources})
  target_link_libraries(stepwell-${name} PRIVATE stepwell_settings ${ARG_LINK})
  target_link_options(stepwell-${name} PRIVATE -Wl,--exclude-libs,ALL,--gc-sections,--strip-debug
                      $<$<NOT:$<BOOL:${STEPWELL_SANITIZE}>>:LINKER:--no-undefined>)
  set_target_properties(stepwell-${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  # The tests and tools in tests/bin look beside themselves too.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  file(CREATE_LINK ../../bin/stepwell-${name}.so ${PROJECT_BINARY_DIR}/tests/bin/stepwell-${name}.so SYMBOLIC)
endfunction()

# stepwell_test(NAME [SOURCES globs...] [LINK targets...])
# Declares the GoogleTest program build/tests/bin/NAME_test, which ctest runs as one test.
function(stepwell_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  if(NOT ARG_SOURCES)
    set(ARG_SOURCES *.cpp)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_SOURCES})
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(${name}_test PRIVATE stepwell_settings ${ARG_LINK} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_test PRIVATE STEPWELL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                             STEPWELL_BINARY_DIR="${PROJECT_BINARY_DIR}")
  # Test bodies are long and run once: optimising them costs more than it saves.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# stepwell_python_test(NAME)
# Has ctest run the unittest file NAME_test.py, with Debian's Python, which is the one that sees apt's modules.
function(stepwell_python_test name)
  find_program(STEPWELL_PYTHON python3 HINTS /usr/bin REQUIRED)
  add_test(NAME ${name} COMMAND ${STEPWELL_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "STEPWELL_BINARY_DIR=${PROJECT_BINARY_DIR}")
endfunction()
