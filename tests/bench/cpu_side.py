"""Halide's side of the CPU comparison: runs a .pipe file's translation, and prints the median time in milliseconds."""

import statistics
import sys
import time
from pathlib import Path

import halide
import numpy as np
from peer.translate import Translation


def main(path: Path, inputs: Path, result: Path, runs: int) -> None:
    translation = Translation(path.read_text())
    algorithm = translation.algorithm
    # Halide's buffers borrow these arrays' memory.
    arrays = {name: np.load(inputs / f"{name}.npy").T for name in algorithm.inputs}
    buffers = {name: halide.Buffer(array) for name, array in arrays.items()}
    for name, buffer in buffers.items():
        algorithm.inputs[name].set(buffer.copy())
    theirs = np.zeros_like(np.load(result)).T
    output = halide.Buffer(theirs).copy()
    target = halide.get_host_target().with_feature(halide.TargetFeature.NoAsserts)
    translation.pipeline.compile_jit(target)
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        translation.pipeline.realize(output, target)
        times.append((time.perf_counter() - start) * 1000)
    np.testing.assert_allclose(np.array(output).T, np.load(result), rtol=1e-3, atol=1e-3)
    print(statistics.median(times))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
