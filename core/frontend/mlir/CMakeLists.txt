# Only library/ sees MLIR. It is a module of its own, loaded when the first .mlir file is read, and hands back a plain
# tree. Linking the few dialects that it needs statically makes it load several times faster than libMLIR does.
find_package(MLIR REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIRS}/cmake/mlir)
stepwell_module(mlir SOURCES library/*.cpp LINK stepwell_llvm MLIRAsmParser MLIRControlFlowDialect MLIRGPUDialect
                MLIRLinalgTransforms MLIRMathDialect)
target_compile_options(stepwell-mlir PRIVATE -O1 -Wno-deprecated-declarations)

stepwell_library(mlir PUBLIC stepwell_trace PRIVATE stepwell_analysis)
add_dependencies(stepwell_mlir stepwell-mlir)
