"""A test case that puts a body into one usual function."""

import re
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "random"))

from comparing import compare, failure_of, input_flags, stepwell
from mlir_tools import run_with_mlir

HEAD = """!M = memref<24x40xf32>
!V = memref<5000xf32>
!K = memref<64xi32>
func.func @f(%n: index, %a: !M, %b: !M, %v: !V, %k: !K) {
"""
N = 20


def mapping(*processors: str) -> str:
    each = (f"#gpu.loop_dim_map<processor = {own}, map = (d0) -> (d0), bound = (d0) -> (d0)>" for own in processors)
    return f"{{mapping = [{', '.join(each)}]}}"


class FunctionCase(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.source = self.folder / "f.mlir"
        dice = np.random.default_rng(1)
        # Whole numbers, so that the order of a sum does not matter.
        shapes = {"a": (24, 40), "b": (24, 40), "v": (5000,)}
        self.inputs = {name: dice.integers(-9, 10, shape).astype("float32") for name, shape in shapes.items()}
        self.inputs["k"] = dice.integers(-(2**31), 2**31, 64).astype("int32")
        self.data = [f"--set=n={N}", *input_flags(self.folder, self.inputs)]

    def write(self, body: str, after: str = "") -> None:
        """The body starts on line 6. In it, %c7 is the index 7 and %f7 the float."""
        indices = (f"%c{own} = arith.constant {own} : index" for own in set(re.findall(r"%c(\d+)\b", body)))
        floats = (f"%f{own} = arith.constant {own}.0 : f32" for own in set(re.findall(r"%f(\d+)\b", body)))
        self.source.write_text(f"{HEAD}{' '.join([*indices, *floats])}\n{body}\nreturn\n}}\n{after}")

    def run_right(self, *flags: str, tolerance: float = 0) -> dict[str, Any]:
        """Compares the final program with MLIR's, and then every snapshot with the source."""
        right = run_with_mlir(self.source, "f", [N], self.inputs)
        self.assertTrue(any(not np.array_equal(right[name], self.inputs[name]) for name in right))
        run = compare(self.source, [*self.data, *flags], "sim", right, tolerance)
        stepwell("check", self.source, *self.data, *flags)
        return run

    def failure(self, command: str, code: int, *flags: str) -> str:
        return failure_of(code, command, self.source, *flags)
