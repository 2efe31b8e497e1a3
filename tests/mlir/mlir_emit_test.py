"""`emit --as mlir`, for programs in all three languages."""

import json
import re
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "random"))

from comparing import ROOT, Fault, compare, output_of, stepwell
from mlir_tools import TO_PTX, tool

FOLDERS = ("samples", "tests/programs")
PROGRAMS = sorted(
    path for folder in FOLDERS for path in (ROOT / folder).iterdir() if path.suffix in (".pipe", ".c", ".mlir")
)
WITHOUT_KERNELS = ("recurrence.c", "double_buffer.pipe", "nested_parallel.pipe", "row_prefetch.pipe")


class MlirEmitTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.emitted = Path(folder.name) / "emitted.mlir"

    def emit(self, path):
        skips = ["--skip", "fork-async"] if path.name == "double_buffer.pipe" else []
        stepwell("emit", path, "--as", "mlir", "-o", self.emitted, *skips)

    def test_tasks_that_take_turns_are_refused(self):
        with self.assertRaisesRegex(Fault, "tasks take turns through linear.free"):
            stepwell("emit", ROOT / "samples/double_buffer.pipe", "--as", "mlir")

    def test_mlir_lowers_each_kernel_to_ptx(self):
        for path in PROGRAMS:
            with self.subTest(path.name):
                self.emit(path)
                text = self.emitted.read_text()
                output_of(tool("mlir-opt"), self.emitted)
                # MLIR 22's pipeline turns arith.remf into an instruction that it then rejects.
                if path.name == "c_maths.c":
                    self.assertIn("arith.remf", text)
                    continue
                ptx = output_of(tool("mlir-opt"), self.emitted, *TO_PTX).stdout
                self.assertEqual(ptx.count(".entry "), text.count("gpu.launch "))
                self.assertEqual(".entry " in ptx, path.name not in WITHOUT_KERNELS)

    def test_importing_it_again_gives_the_same_results(self):
        folder = self.emitted.parent
        for path in PROGRAMS:
            if path.name == "false_claim.mlir":
                continue
            with self.subTest(path.name):
                self.emit(path)
                text = stepwell("show", path).stdout
                written = re.findall(r"^(?:output|inout) ([\w.]+):", text, re.MULTILINE)
                given = re.findall(r'^input ([\w.]+):.* from "(.*)"', text, re.MULTILINE)
                saved = [f"--output={name}={folder / name}.npy" for name in written]
                first = json.loads(stepwell("run", path, "--on", "sim", "--json", *saved).stdout)
                right = {name: np.load(f"{folder / name}.npy") for name in written}
                self.assertTrue(any(array.any() for array in right.values()))
                inputs = [f"--input={name}={path.parent / file}" for name, file in given]
                # Atomic sums of floats may come in another order.
                second = compare(self.emitted, inputs, "sim", right, 1e-5)
                ours, again = ([kernel["threads"] for kernel in run["kernels"]] for run in (first, second))
                # Importing makes kernels of the CPU's own parallel stages too, which come first here.
                has_cpu_stages = "parallel_for" in text or "task_list" in text or "prefetch" in text
                self.assertEqual(ours, again[len(again) - len(ours) :] if has_cpu_stages else again)


if __name__ == "__main__":
    unittest.main()
