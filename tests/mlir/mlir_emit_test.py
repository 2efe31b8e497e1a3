"""`emit --as mlir`, for programs in all three languages."""

import json
import re
import tempfile
import unittest
from pathlib import Path

import numpy as np
from mlir_tools import ROOT, TO_PTX, compare, output_of, stepwell, tool

FOLDERS = ("samples", "tests/programs")
PROGRAMS = sorted(path for folder in FOLDERS for path in (ROOT / folder).iterdir() if path.suffix in (".pipe", ".c", ".mlir"))


class MlirEmitTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.emitted = Path(folder.name) / "emitted.mlir"

    def test_mlir_lowers_each_kernel_to_ptx(self):
        for path in PROGRAMS:
            with self.subTest(path.name):
                stepwell("emit", path, "--as", "mlir", "-o", self.emitted)
                text = self.emitted.read_text()
                output_of(tool("mlir-opt"), self.emitted)
                # MLIR 22's pipeline turns arith.remf into an instruction that it then rejects.
                if path.name == "c_maths.c":
                    self.assertIn("arith.remf", text)
                    continue
                ptx = output_of(tool("mlir-opt"), self.emitted, *TO_PTX).stdout
                self.assertEqual(ptx.count(".entry "), text.count("gpu.launch "))
                self.assertEqual(".entry " in ptx, path.name != "recurrence.c")

    def test_importing_it_again_gives_the_same_results(self):
        folder = self.emitted.parent
        for path in PROGRAMS:
            if path.name == "false_claim.mlir":
                continue
            with self.subTest(path.name):
                stepwell("emit", path, "--as", "mlir", "-o", self.emitted)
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
                self.assertEqual(*([kernel["threads"] for kernel in run["kernels"]] for run in (first, second)))


if __name__ == "__main__":
    unittest.main()
