add_subdirectory(polyhedral)

stepwell_library(passes SOURCES *.cpp cleanup/*.cpp gpu/*.cpp gpu/*/*.cpp host/*.cpp mapping/*.cpp schedule/*.cpp
                 PUBLIC stepwell_trace PRIVATE stepwell_analysis stepwell_halide stepwell_pipe stepwell_mlir stepwell_polyhedral)
# libstdc++ 12 calls a function that it has itself deprecated in std::stable_sort, and Clang reports that.
target_compile_options(stepwell_passes PRIVATE -Wno-deprecated-declarations)
