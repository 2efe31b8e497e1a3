"""Compares Stepwell with MLIR's own lowering for the CPU on random nests. docs/development.md has the commands."""

import sys
from pathlib import Path

import numpy as np
from loop_generator import Nest, generate
from mlir_tools import run_with_mlir, tool

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "random"))

from comparing import Arrays, Fault, compare, features_of, input_flags, output_of, stepwell
from seed_survey import Survey


def random_inputs(nest: Nest, seed: int) -> Arrays:
    """Half the elements are small, and the others have the whole range of their type."""
    dice = np.random.default_rng(seed)
    inputs = {}
    for array in nest.arrays:
        whole = dice.integers(-(2**63), 2**63, array.shape)
        values = np.where(dice.random(array.shape) < 0.5, whole % 19 - 6, whole)
        inputs[array.name[1:]] = values.astype(f"int{array.kind[1:]}")
    return inputs


def try_seed(seed: int, folder: Path) -> list[str]:
    """Returns what the lowering made use of, or raises a Fault."""
    nest = generate(seed)
    source = folder / "nest.mlir"
    source.write_text(nest.source)
    inputs = random_inputs(nest, seed)
    right = run_with_mlir(source, "nest", list(nest.scalars.values()), inputs)

    values = [f"--set={name}={value}" for name, value in nest.scalars.items()]
    options = [f"--option={option}" for option in nest.options]
    data = values + input_flags(folder, inputs)
    (folder / "flags").write_text(" ".join(data + options) + "\n")

    run = compare(source, data + options, "sim", right)
    if seed % 4 == 0:
        stepwell("check", source, *data, *options)
    if seed % 8 == 1:
        compare(source, data + options, "cpu", right)
    if seed % 8 == 2:
        stepwell("emit", source, "--as", "ptx", *values, *options)
    if seed % 4 == 3:
        emitted = folder / "emitted.mlir"
        stepwell("emit", source, "--as", "mlir", "-o", emitted, *values, *options)
        output_of(tool("mlir-opt"), emitted)
        compare(emitted, data, "sim", right)
    features = features_of(run) | {
        "a changed array": any(not np.array_equal(right[name], inputs[name]) for name in inputs),
        "a reduction": "reduce" in nest.source,
        "a mapping": "mapping" in nest.source,
    }
    return [name for name, is_used in features.items() if is_used]


SURVEY = Survey(try_seed, Fault)

if __name__ == "__main__":
    sys.exit(SURVEY.main(__doc__))
