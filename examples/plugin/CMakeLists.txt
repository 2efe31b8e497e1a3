cmake_minimum_required(VERSION 3.22)
project(SplitLoops CXX)

find_package(Stepwell REQUIRED)

add_library(split_loops MODULE split_loops.cpp)
target_link_libraries(split_loops PRIVATE Stepwell::Plugin)
set_target_properties(split_loops PROPERTIES PREFIX "")
