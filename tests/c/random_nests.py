"""Compares Stepwell with gcc on random loop nests. docs/development.md has the commands."""

import ctypes
import subprocess
import sys
from pathlib import Path

import numpy as np
from nest_generator import Nest, generate

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "random"))

from comparing import Arrays, Fault, compare, features_of, input_flags, stepwell
from seed_survey import Survey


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
    flags += input_flags(folder, inputs)
    (folder / "flags").write_text(" ".join(flags) + "\n")

    run = compare(source, flags, "sim", right)
    if seed % 4 == 0:
        stepwell("check", source, *flags)
    if seed % 8 == 1:
        # The simulator rounds as gcc does, but native code may fuse a product with a sum.
        compare(source, flags, "cpu", right, 1e-5 if nest.dtype == "float64" else 0, absolute=1e-8)
    if seed % 8 == 2:
        stepwell("emit", source, "--as", "ptx", *lowering_flags)
    features = features_of(run) | {
        "no order from isl": "found no order" in run["warnings"],
        "out of isl's budget": "budget" in run["warnings"],
    }
    return [name for name, is_used in features.items() if is_used]


SURVEY = Survey(try_seed, Fault)

if __name__ == "__main__":
    sys.exit(SURVEY.main(__doc__))
