"""Runs a function through MLIR's own lowering for the CPU, and through Stepwell."""

import ctypes
import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
STEPWELL = Path(os.environ.get("STEPWELL_BINARY_DIR", ROOT / "build")) / "bin/stepwell"
Arrays = dict[str, np.ndarray]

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


class Fault(Exception):
    pass


def tool(name: str) -> str:
    return shutil.which(f"{name}-22") or name


def output_of(*words: object, text: str | None = None) -> subprocess.CompletedProcess[str]:
    command = [str(word) for word in words]
    label = f"{Path(command[0]).name} {command[1]}"
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120, check=False)
    except subprocess.TimeoutExpired as error:
        raise Fault(f"{label} took more than {error.timeout} s") from None
    if done.returncode != 0:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise Fault(f"{label} exited with {done.returncode}: {(errors or [done.stderr + done.stdout])[0]}")
    return done


def stepwell(*words: object) -> subprocess.CompletedProcess[str]:
    return output_of(STEPWELL, *words)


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


def input_flags(folder: Path, inputs: Arrays) -> list[str]:
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
    return [f"--input={name}={folder / name}.npy" for name in inputs]


def compare(source: Path, flags: list[str], target: str, right: Arrays, tolerance: float = 0) -> dict[str, Any]:
    """Returns the run's JSON. The simulator finds races too."""
    outputs = [f"--output={name}={source.parent / name}.out.npy" for name in right]
    done = stepwell("run", source, "--on", target, "--json", *flags, *outputs)
    for name, expected in right.items():
        got = np.load(f"{source.parent / name}.out.npy")
        is_close = tolerance > 0 and np.allclose(got, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
        if not is_close and not np.array_equal(got, expected, equal_nan=True):
            raise Fault(f"{name} of {source.name} differs on {target}")
    return {**json.loads(done.stdout), "warnings": done.stderr}
