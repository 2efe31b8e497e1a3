#include <mlir/Dialect/Affine/IR/AffineOps.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/Index/IR/IndexDialect.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/UB/IR/UBOps.h>

#include "core/frontend/mlir/library/library.h"

namespace stepwell::ml {

void add_dialects(mlir::DialectRegistry& registry) {
  using namespace mlir;
  registry.insert<affine::AffineDialect, arith::ArithDialect, bufferization::BufferizationDialect,
                  cf::ControlFlowDialect, complex::ComplexDialect, func::FuncDialect, gpu::GPUDialect,
                  index::IndexDialect, linalg::LinalgDialect, math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
                  tensor::TensorDialect, ub::UBDialect, vector::VectorDialect>();
}

bool convert_linalg(mlir::Operation* function) {
  std::vector<mlir::linalg::LinalgOp> operations;
  function->walk([&](mlir::linalg::LinalgOp operation) {
    if (operation.hasPureBufferSemantics()) operations.push_back(operation);
  });
  if (operations.empty()) return false;
  function->getContext()
      ->loadDialect<mlir::affine::AffineDialect, mlir::memref::MemRefDialect, mlir::scf::SCFDialect>();
  mlir::IRRewriter rewriter(function->getContext());
  for (mlir::linalg::LinalgOp operation : operations) {
    rewriter.setInsertionPoint(operation);
    if (mlir::succeeded(mlir::linalg::linalgOpToParallelLoops(rewriter, operation))) rewriter.eraseOp(operation);
  }
  return true;
}

}  // namespace stepwell::ml
