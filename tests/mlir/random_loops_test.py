"""A few dozen of the random nests."""

import tempfile
import unittest
from pathlib import Path
from unittest import mock

import random_loops


class RandomLoopsTest(unittest.TestCase):
    def test_each_gives_the_results_of_mlir(self):
        counts = random_loops.SURVEY.count(range(48), jobs=1)
        self.assertEqual(counts["right"], 48)
        self.assertGreater(counts["a changed array"], 36)
        for feature in ("several kernels", "a loop on the host", "shared memory", "a reduction", "a mapping"):
            self.assertGreater(counts[feature], 2, feature)

    def test_a_difference_is_noticed(self):
        def one_more(_source, _function, _indices, inputs):
            return {name: array + 1 for name, array in inputs.items()}

        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.object(random_loops, "run_with_mlir", one_more),
            self.assertRaisesRegex(random_loops.Fault, "differs"),
        ):
            random_loops.try_seed(3, Path(folder))


if __name__ == "__main__":
    unittest.main()
