cmake_minimum_required(VERSION 3.22)
project(Stepwell VERSION 0.1.0 LANGUAGES C CXX)

option(STEPWELL_WERROR "Treat compiler warnings as errors" OFF)
option(STEPWELL_WINDOW "Build the window, which needs Qt 6" ON)
option(STEPWELL_TESTS "Build the tests and benchmarks, which need GoogleTest" ON)

include(cmake/Targets.cmake)
enable_testing()

add_subdirectory(core)
if(STEPWELL_WINDOW)
  include(cmake/Window.cmake)
  add_subdirectory(views)
endif()
add_subdirectory(app/cli)
if(STEPWELL_TESTS)
  add_subdirectory(tests)
endif()
