"""Asks Halide 14 what it makes of a .pipe file. docs/benchmarks.md gives the method."""

import os

from .streams import errors_into

# Halide reads this once, as it is imported. At this level it prints the statement after each step.
os.environ["HL_DEBUG_CODEGEN"] = "2"
with open(os.devnull, "wb") as nowhere, errors_into(nowhere):
    import halide

    # Compiling the CPU's run-time library takes a second. Done here, it serves every child process.
    halide.lambda_func(halide.Var("x"), halide.Expr(0)).realize([1], halide.Target("host"))
