# Only clang/ sees Clang. It hands the rest a small syntax tree of Stepwell's own.
find_library(CLANG_LIBRARY clang-cpp HINTS ${LLVM_LIBRARY_DIRS} NO_DEFAULT_PATH REQUIRED)
stepwell_library(c SOURCES *.cpp clang/*.cpp PUBLIC stepwell_trace
                 PRIVATE stepwell_analysis ${CLANG_LIBRARY} stepwell_llvm)
set_source_files_properties(clang/parse.cpp PROPERTIES COMPILE_DEFINITIONS
                            STEPWELL_CLANG_RESOURCES="${LLVM_LIBRARY_DIRS}/clang/${LLVM_VERSION_MAJOR}")
