cmake_minimum_required(VERSION 3.22)
project(Lower CXX)

find_package(Stepwell REQUIRED)

add_executable(lower lower.cpp)
target_link_libraries(lower PRIVATE Stepwell::Compiler)
