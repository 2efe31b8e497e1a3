"""Runs a function through MLIR's own lowering for the CPU."""

import ctypes
import shutil
import sys
import uuid
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "random"))

from comparing import Arrays, output_of

TO_LLVM = [
    # First, because the next passes fold some affine bounds into invalid ones; and again for what they make.
    "--lower-affine",
    "--convert-linalg-to-loops",
    "--scf-forall-to-for",
    "--expand-strided-metadata",
    "--lower-affine",
    "--arith-expand",
    "--convert-scf-to-cf",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
TO_PTX = ["--gpu-lower-to-nvvm-pipeline=cubin-format=isa cubin-chip=sm_90 cubin-features=+ptx80"]


def tool(name: str) -> str:
    return shutil.which(f"{name}-22") or name


def run_with_mlir(source: Path, function: str, indices: list[int], inputs: Arrays) -> Arrays:
    """The function takes the indices, then the arrays."""
    # Only where it is needed, for it also folds, and MLIR 22 folds some bounds into invalid ones.
    expansion = ["--affine-expand-index-ops"] if "linearize_index" in source.read_text() else []
    lowered = output_of(tool("mlir-opt"), source, *expansion, *TO_LLVM).stdout
    llvm = output_of(tool("mlir-translate"), "--mlir-to-llvmir", text=lowered).stdout
    # A name of its own, or the loader would hand back the library before it.
    library = source.with_suffix(f".{uuid.uuid4().hex}.so")
    output_of(tool("clang"), "-w", "-shared", "-fPIC", "-x", "ir", "-", "-lm", "-o", library, text=llvm)
    arrays = {name: array.copy() for name, array in inputs.items()}
    words = list(indices)
    for array in arrays.values():
        strides = [stride // array.itemsize for stride in array.strides]
        words += [array.ctypes.data, array.ctypes.data, 0, *array.shape, *strides]
    ctypes.CDLL(str(library))[function](*map(ctypes.c_int64, words))
    return arrays
