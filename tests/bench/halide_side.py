"""Halide's side of bench.py: compiles one pipeline to PTX a number of times, and prints each time in milliseconds."""

import sys
import time

import halide
from pipelines import COMPARED


def main(name: str, runs: int) -> None:
    target = halide.Target("host-cuda")
    for _ in range(runs):
        image, output = COMPARED[name].build_in_halide(halide)
        start = time.perf_counter()
        output.compile_to_module([image], "pipeline", target)
        print((time.perf_counter() - start) * 1000)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
