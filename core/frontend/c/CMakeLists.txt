# Only clang/ sees Clang. It is loaded when the first C file is read, and hands back a small syntax tree of Stepwell's own.
find_library(CLANG_LIBRARY clang-cpp HINTS ${LLVM_LIBRARY_DIRS} NO_DEFAULT_PATH REQUIRED)
stepwell_module(clang SOURCES clang/*.cpp LINK stepwell_trace ${CLANG_LIBRARY} stepwell_llvm)
set_source_files_properties(clang/parse.cpp PROPERTIES COMPILE_DEFINITIONS
                            STEPWELL_CLANG_RESOURCES="${LLVM_LIBRARY_DIRS}/clang/${LLVM_VERSION_MAJOR}")

stepwell_library(c PUBLIC stepwell_trace PRIVATE stepwell_analysis)
add_dependencies(stepwell_c stepwell-clang)
