# Only library/ sees MLIR. It is a module of its own, loaded when the first .mlir file is read, and hands back a plain
# tree. Linking the few dialects that it needs statically makes it load several times faster than libMLIR does.
find_package(MLIR REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIRS}/cmake/mlir)
file(GLOB library_sources CONFIGURE_DEPENDS library/*.cpp)
add_library(stepwell-mlir MODULE ${library_sources})
target_link_libraries(stepwell-mlir PRIVATE stepwell_settings stepwell_llvm MLIRAsmParser MLIRControlFlowDialect
                      MLIRGPUDialect MLIRLinalgTransforms MLIRMathDialect)
target_link_options(stepwell-mlir PRIVATE -Wl,--exclude-libs,ALL,--gc-sections,--strip-debug
                    $<$<NOT:$<BOOL:${STEPWELL_SANITIZE}>>:LINKER:--no-undefined>)
target_compile_options(stepwell-mlir PRIVATE -O1 -Wno-deprecated-declarations)
set_target_properties(stepwell-mlir PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

stepwell_library(mlir PUBLIC stepwell_trace PRIVATE stepwell_analysis ${CMAKE_DL_LIBS})
add_dependencies(stepwell_mlir stepwell-mlir)

# The tests and tools in tests/bin look beside themselves too.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
file(CREATE_LINK ../../bin/stepwell-mlir.so ${PROJECT_BINARY_DIR}/tests/bin/stepwell-mlir.so SYMBOLIC)
