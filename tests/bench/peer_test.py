"""The tools that judge Halide must be able to find it right, and to find it wrong."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

if importlib.util.find_spec("halide") is None:
    print("Skipped: there is no Halide. ./dev bench installs it.")
    sys.exit(77)

import numpy
from kernels import ROOT, Entry, Kernel, Tally, compare, kernels_of, reaches_lower_bound
from peer.judge import KernelFigures, Trial, Verdict, judge
from peer.streams import errors_into
from peer.translate import algorithm_of

BUILD = Path(os.environ.get("STEPWELL_BINARY_DIR", ROOT / "build"))

# Two types in one arena. The kernel is scheduled on line 6.
STENCIL = """input src: f32[70];
output dst[60];
bytes(x) = u8(src(x) * 200);
wide(x) = f64(bytes(x)) + bytes(x + 1);
dst(x) = f32(wide(x) - wide(x + 2));
dst.gpu_tile(x, xo, xi, 16);
bytes.compute_at(dst, xo).gpu_threads(x);
wide.compute_at(dst, xo).gpu_threads(x);
"""

# Each step reads what other threads wrote in the step before, and Halide puts no barrier between steps.
RECURRENCE = """input src: i32[32];
output dst[32];
rdom r(0, 32, 1, 3);
f(x, y) = src(x);
f(r.x, r.y) = f(31 - r.x, r.y - 1) + 1;
dst(x) = f(x, 3);
dst.gpu_tile(x, xo, xi, 32);
f.compute_at(dst, xo).gpu_threads(x);
f.update(0).allow_race_conditions().gpu_threads(r.x);
"""


class JudgeTest(unittest.TestCase):
    def test_measures_and_runs_a_right_kernel(self):
        judgement = judge(STENCIL)
        self.assertEqual(judgement.verdict, Verdict.RIGHT, judgement.reason)
        self.assertEqual(judgement.kernels, [{6: KernelFigures(shared_bytes=18 * 8 + 24, barriers=2)}])

    def test_finds_a_race(self):
        judgement = judge(RECURRENCE)
        self.assertEqual(judgement.verdict, Verdict.WRONG)
        self.assertIn("a race", judgement.fault_of(7))

    def test_holds_halide_to_its_own_checks_and_the_limits(self):
        for text, reason in (
            (STENCIL.replace("f32[70]", "f32[62]"), "access_out_of_bounds"),
            (STENCIL.replace("xi, 16", "xi, 1025"), "block is too large"),
        ):
            judgement = judge(text)
            self.assertEqual(judgement.verdict, Verdict.CANNOT_RUN)
            self.assertIn(reason, judgement.reason)

    def test_tells_a_refusal_from_what_it_cannot_translate(self):
        self.assertEqual(judge(STENCIL + "bytes.compute_at(dst, xi);").verdict, Verdict.REFUSES)
        self.assertEqual(judge(STENCIL + "bytes.memoize();").verdict, Verdict.UNKNOWN)


class TranslationTest(unittest.TestCase):
    def expect_same_outputs(self, text, tolerance):
        with open(os.devnull, "wb") as nowhere, errors_into(nowhere):
            trial = Trial(text, algorithm_of(text, {}))
            theirs = trial.right_outputs()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "p.pipe").write_text(text)
            command = [BUILD / "bin/stepwell", "run", "p.pipe", "--on", "sim", "--after", "source"]
            for name, array in trial.arrays.items():
                numpy.save(Path(folder, name), array)
                command += ["--output" if name in theirs else "--input", f"{name}={name}.npy"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            for name, right in theirs.items():
                ours = numpy.load(Path(folder, f"{name}.npy"))
                numpy.testing.assert_allclose(ours, right, tolerance, tolerance * abs(right).max())

    def test_halide_and_stepwell_compute_the_same_random_algorithms(self):
        for seed in range(6):
            text = subprocess.check_output([BUILD / "bin/random_programs", "print", str(seed)], text=True)
            with self.subTest(seed=seed):
                self.expect_same_outputs(text.partition("// schedule")[0], tolerance=0)

    def test_and_the_same_samples(self):
        for name in ("gaussian", "harris", "softmax", "conv_layer"):
            text = re.sub(r"(param \w+: i32 = )\d{3,}", r"\g<1>37", (ROOT / f"samples/{name}.pipe").read_text())
            with self.subTest(name):
                self.expect_same_outputs(text, tolerance=1e-3)


class ComparisonTest(unittest.TestCase):
    def test_excuses_more_bytes_only_where_halide_is_wrong(self):
        tally = Tally()
        text = (ROOT / "tests/programs/live_across_loop.pipe").read_text()
        compare("lifetimes", Entry(text, kernels_of(BUILD, text), tally))
        wasteful = Kernel("dst", 6, shared_bytes=169, barriers=3, buffers=2, lower_bound=163)
        compare("wasteful", Entry(STENCIL, [wasteful], tally))
        self.assertRegex("\n".join(tally.exceptions), r"^lifetimes, out: 408 bytes against 276; .* differ .*$")
        self.assertEqual(tally.misses, ["wasteful, dst: 169 bytes against 168, 3 barriers against 2; Halide: is right"])

    def test_holds_each_size_to_halides_figure_at_that_size(self):
        below_a_tile, whole_tiles = Tally(), Tally()
        kernels = [Kernel("dst", 6, shared_bytes=163, barriers=2, buffers=2, lower_bound=163)]
        texts = [f"param w: i32 = {w}; " + STENCIL.replace("dst[60]", "dst[w]") for w in (5, 60)]
        compare("constant", Entry(texts[0], kernels, below_a_tile), Entry(texts[1], kernels, whole_tiles))
        self.assertEqual(below_a_tile.misses, ["constant, dst: 163 bytes against 64; Halide: is right"])
        self.assertEqual((len(whole_tiles.pairs), whole_tiles.misses), (1, []))

    def test_needs_most_kernels_at_the_lower_bound(self):
        tight, loose = (Kernel("k", 1, size, 0, 2, lower_bound=64) for size in (64, 68))
        self.assertTrue(reaches_lower_bound([tight] * 19 + [loose]))
        self.assertFalse(reaches_lower_bound([tight] * 18 + [loose]))


if __name__ == "__main__":
    unittest.main()
