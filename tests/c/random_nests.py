"""Compares Stepwell with gcc on random loop nests. docs/development.md has the commands."""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from nest_generator import Nest, generate

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "random"))

from seed_survey import Survey

ROOT = Path(__file__).resolve().parents[2]
STEPWELL = Path(os.environ.get("STEPWELL_BINARY_DIR", ROOT / "build")) / "bin/stepwell"
Arrays = dict[str, np.ndarray]


class Fault(Exception):
    pass


def stepwell(*words: object) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run([STEPWELL, *map(str, words)], capture_output=True, text=True, timeout=120, check=False)
    except subprocess.TimeoutExpired as error:
        raise Fault(f"{words[0]} took more than {error.timeout} s") from None
    if done.returncode != 0:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise Fault(f"{words[0]} exited with {done.returncode}: {(errors or [done.stderr])[0]}")
    return done


def run_with_gcc(source: Path, function: str, scalars: list[int], inputs: Arrays) -> Arrays:
    """The function takes the scalars, then the arrays."""
    library = source.with_suffix(".so")
    subprocess.run(["gcc", "-w", "-ffp-contract=off", "-shared", "-fPIC", source, "-lm", "-o", library], check=True)
    arrays = {name: array.copy() for name, array in inputs.items()}
    ctypes.CDLL(str(library))[function](*scalars, *(ctypes.c_void_p(array.ctypes.data) for array in arrays.values()))
    return arrays


def random_inputs(nest: Nest, seed: int) -> Arrays:
    dice = np.random.default_rng(seed)
    scale = 1 if nest.dtype == "float64" else 1000
    return {name: (dice.random(shape) * scale).astype(nest.dtype) for name, shape in nest.shapes.items()}


def compare(source: Path, flags: list[str], target: str, right: Arrays) -> dict[str, Any]:
    """The simulator rounds as gcc does, and finds races too. Native code may fuse a product with a sum."""
    outputs = [f"--output={name}={source.parent / name}.out.npy" for name in right]
    done = stepwell("run", source, "--on", target, "--json", *flags, *outputs)
    for name, expected in right.items():
        got = np.load(f"{source.parent / name}.out.npy")
        is_close = target == "cpu" and expected.dtype.kind == "f" and np.allclose(got, expected, equal_nan=True)
        if not is_close and not np.array_equal(got, expected, equal_nan=True):
            raise Fault(f"{name} differs from gcc's on {target}")
    return {**json.loads(done.stdout), "warnings": done.stderr}


def try_seed(seed: int, folder: Path) -> list[str]:
    """Returns what the lowering made use of, or raises a Fault."""
    nest = generate(seed)
    source = folder / "nest.c"
    source.write_text(nest.source)
    inputs = random_inputs(nest, seed)
    right = run_with_gcc(source, "nest", list(nest.scalars.values()), inputs)

    flags = [f"--set={name}={value}" for name, value in nest.scalars.items()]
    flags += [f"--option={option}" for option in nest.options]
    lowering_flags = list(flags)
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
        flags.append(f"--input={name}={folder / name}.npy")
    (folder / "flags").write_text(" ".join(flags) + "\n")

    run = compare(source, flags, "sim", right)
    if seed % 4 == 0:
        stepwell("check", source, *flags)
    if seed % 8 == 1:
        compare(source, flags, "cpu", right)
    if seed % 8 == 2:
        stepwell("emit", source, "--as", "ptx", *lowering_flags)
    kernels = [kernel for kernel in run["kernels"] if kernel["launches"] > 0]
    features = {
        "right": True,
        "a kernel of several threads": any(kernel["threads"] > kernel["launches"] for kernel in kernels),
        "several kernels": len(kernels) > 1,
        "a loop on the host": any(kernel["launches"] > 1 for kernel in kernels),
        "shared memory": any(kernel["counters"]["shared_bytes"] > 0 for kernel in kernels),
        "no order from isl": "found no order" in run["warnings"],
        "out of isl's budget": "budget" in run["warnings"],
    }
    return [name for name, is_used in features.items() if is_used]


SURVEY = Survey(try_seed, Fault)

if __name__ == "__main__":
    sys.exit(SURVEY.main(__doc__))
