"""Asks Halide 14 what it makes of a .pipe file. docs/performance.md gives the method."""

import os

from .streams import errors_into

__all__ = ["HOST", "halide"]


# Halide reads this once, as it is imported. At this level it prints the statement after each step.
os.environ["HL_DEBUG_CODEGEN"] = "2"
with open(os.devnull, "wb") as nowhere, errors_into(nowhere):
    import halide

    # Without the processor's extensions: Halide 14 takes newer AMD processors for Intel's, and uses what they lack.
    HOST = halide.Target(halide.get_host_target().os, halide.get_host_target().arch, 64)
    if not hasattr(halide.Func, "output_types"):  # Its name since Halide 15.
        halide.Func.output_types = halide.Func.types
    # Compiling the CPU's run-time library takes a second. Done here, it serves every child process.
    halide.lambda_func(halide.Var("x"), halide.Expr(0)).realize([1], HOST)
