"""A few dozen of the random loop nests."""

import tempfile
import unittest
from pathlib import Path
from unittest import mock

import random_nests


class RandomNestsTest(unittest.TestCase):
    def test_each_gives_the_results_of_gcc(self):
        counts = random_nests.SURVEY.count(range(48), jobs=1)
        self.assertEqual(counts["right"], 48)
        for feature in ("a kernel of several threads", "several kernels", "a loop on the host", "shared memory"):
            self.assertGreater(counts[feature], 2, feature)

    def test_nests_that_are_hard_for_isl(self):
        for seed, outcome in {132: "no order from isl", 695: "right", 1403: "right", 194: "shared memory"}.items():
            with self.subTest(seed), tempfile.TemporaryDirectory() as folder:
                self.assertIn(outcome, random_nests.try_seed(seed, Path(folder)))

    def test_a_difference_is_noticed(self):
        def one_more(_source, _function, _scalars, inputs):
            return {name: array + 1 for name, array in inputs.items()}

        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.object(random_nests, "run_with_gcc", one_more),
            self.assertRaisesRegex(random_nests.Fault, "differs on sim"),
        ):
            random_nests.try_seed(3, Path(folder))


if __name__ == "__main__":
    unittest.main()
