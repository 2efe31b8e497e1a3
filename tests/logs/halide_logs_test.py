"""Logs of Debian's Halide 14 and of the current release, which ./dev test puts in build/halide."""

import importlib.util
import itertools
import re
import sys
import unittest
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from command_case import BUILD, ROOT, CommandCase

PROGRAMS = Path(__file__).with_name("halide_programs.py")
FUSION = "injecting per-block gpu synchronization"


class Names(dict):
    """Evaluates a let of Halide's text when it is asked for."""

    def __init__(self, text, values):
        super().__init__(values, min=min, max=max, select=lambda condition, a, b: a if condition else b)
        self.text = text
        self.lets = dict(re.findall(r"^ *let (\S+) = (.*)$", text, re.MULTILINE))

    def __missing__(self, name):
        if name in self.lets:
            return self.value_of(self.lets[name])
        # Halide finds some sizes as the largest over the blocks, in a loop on the host.
        loops = re.findall(
            r"^ *for \((\S+), 0, (.*)\) \{$", self.text[self.text.rindex(f"allocate {name}[") :], re.MULTILINE
        )
        term = re.findall(rf"{re.escape(name)}\[0\] = (max.*)", self.text)[-1]
        largest = 0
        for place in itertools.product(*(range(self.value_of(extent)) for _, extent in loops)):
            own = {variable: index for (variable, _), index in zip(loops, place, strict=True)}
            largest = Names(self.text, {**self, **own, name: [largest]}).value_of(term)
        return [largest]

    def value_of(self, expression):
        if let := re.fullmatch(r"\(?let (\S+) = (.*?) in (.*)", expression):
            self[let[1]] = self.value_of(let[2])
            return self.value_of(let[3][:-1] if expression.startswith("(") else let[3])

        python = re.sub(r"(?<![\w.])[A-Za-z_][\w.$]*", lambda name: f"names[{name[0]!r}]", expression)
        return eval(python.replace("/", "//"), {"names": self})


def arguments_of(call):
    parts, depth = [""], 0
    for letter in call:
        depth += (letter == "(") - (letter == ")")
        parts[-1:] = [parts[-1], ""] if letter == "," and depth == 0 else [parts[-1] + letter]
    return [part.strip() for part in parts]


def launches_in(log, values):
    """The block and the shared bytes in each of Halide's own calls of its runtime, which Stepwell never reads."""
    text = log[log.rindex("Lowering after splitting off GPU loops") :].split("Lowering Parallel")[0]
    launches = []
    for call in re.finditer(r"= halide_cuda_run\((.*)\)$", text, re.MULTILINE):
        names = Names(text[: call.start()], values)
        sizes = [names.value_of(part) for part in arguments_of(call[1])[5:9]]

        launches.append((sizes[:3], sizes[3]))
    return launches


class Halide14(CommandCase):
    python = sys.executable

    @classmethod
    def setUpClass(cls):
        if not Path(cls.python).exists():
            raise unittest.SkipTest("there is no such Halide; ./dev test fetches it")
        super().setUpClass()
        files = [*sorted((ROOT / "samples").glob("*.pipe")), *sorted((ROOT / "tests/programs").glob("*.pipe"))]
        cls.files = {file.stem: file for file in files if "gpu_" in file.read_text()}
        cls.call(cls.python, "-B", PROGRAMS, ".", *cls.files.values())
        cls.call(BUILD / "bin/stepwell", "capture", "-o", "plain.txt", "--", cls.python, "-B", PROGRAMS, "plain")

    def values_of(self, name):
        """The sample's own, but no larger than is quick."""
        params = re.findall(r"^param (\w+): i32 = (\d+)", self.files[name].read_text(), re.MULTILINE)
        return {param: min(int(value), 150) for param, value in params}

    def test_finds_every_dump(self):
        for log in [*self.folder.glob("*.log"), self.folder / "plain.txt"]:
            headers = re.findall(r"^Lowering after (.*?):?( \(unchanged\))?$", log.read_text(), re.MULTILINE)
            passes = self.json("passes", log)["passes"]
            self.assertEqual([own["title"] for own in passes], [title for title, _ in headers])
            self.assertFalse(
                any(
                    own["cut_short"] or (own["changed"] and said)
                    for own, (_, said) in zip(passes, headers, strict=True)
                )
            )

    def test_a_dump_has_its_own_lines_and_no_others(self):
        log = (self.folder / "blur.log").read_text()
        for name in ("storage flattening", "final simplification"):
            printed = re.split(r"\n\n+(?=[A-Z])", log.split(f"Lowering after {name}:\n")[1])[0]
            self.assertEqual(self.stepwell("show", "blur.log", "--after", name).split(), printed.split())

    def test_works_out_the_block_and_the_shared_size_that_halide_launches(self):
        kernels = right = 0
        for log in sorted(self.folder.glob("*.log")):
            values = self.values_of(log.stem)
            used = self.json("report", log)["pipelines"][0]["values"]
            settings = [word for name, value in values.items() if name in used for word in ("--set", f"{name}={value}")]
            own = [
                (kernel["block"], kernel["shared_bytes"]) for kernel in self.json("report", log, *settings)["kernels"]
            ]
            launches = launches_in(log.read_text(), values)
            kernels += len(launches)
            right += sum(ours == theirs for ours, theirs in zip(own, launches, strict=True))
            with self.subTest(log.stem):
                self.assertEqual(own, launches)
        print(f"{type(self).__name__}: {right} of {kernels} kernels")
        self.assertGreater(kernels, 30)

    def test_the_lifted_pipeline_gives_the_results_of_the_original(self):
        for log in sorted(self.folder.glob("*.log")):
            with self.subTest(log.stem):
                # In row_slices, Halide makes the storage between two thread loops too small.
                is_wrong = log.stem in ("live_across_loop", "row_slices")
                verdicts = [own["verdict"] for own in self.json("check", log, status=int(is_wrong))["passes"]]
                self.assertEqual(verdicts, ["ok", "fault" if is_wrong else "ok", "ok"])

                used = self.json("report", log)["pipelines"][0]["values"]
                results = []
                for source in (self.files[log.stem], log):
                    if source != log:
                        # Without its default picture, so that both take the same random data.
                        (self.folder / "own.pipe").write_text(re.sub(r' from "[^"]*"', "", source.read_text()))
                    sizes = [word for name, value in used.items() for word in ("--set", f"{name}={value}")]
                    output = re.search(r"^output (\w+)", self.files[log.stem].read_text(), re.MULTILINE)[1]
                    self.stepwell(
                        "run",
                        log if source == log else "own.pipe",
                        "--on",
                        "sim",
                        *sizes,
                        "--output",
                        f"{output}=out.npy",
                    )
                    results.append(np.load(self.folder / "out.npy").astype("f8"))
                is_whole = (results[0] == np.round(results[0])).all() and log.stem != "integer_rules"
                np.testing.assert_allclose(results[1], results[0], rtol=2e-3, atol=1 if is_whole else 1e-3)

    def test_halides_reuse_of_live_bytes_is_reported(self):
        text = self.stepwell("report", "live_across_loop.log")
        self.assertIn("Halide gives q the bytes of a while the loop over y still reads them", text)
        self.assertIn("Halide's result is wrong", text)
        kernel = self.json("report", "live_across_loop.log")["kernels"][0]
        self.assertEqual((kernel["shared_bytes"], kernel["stepwell"]["shared_bytes"]), (276, 408))
        result = self.json("check", "live_across_loop.log", status=1)
        self.assertEqual(result["first_bad_pass"], FUSION)
        self.assertIn("mismatch", [finding["kind"] for finding in result["findings"]])

    def test_a_missing_barrier_is_a_race(self):
        (self.folder / "racy.txt").write_text(
            (self.folder / "blur.log").read_text().replace("gpu_thread_barrier(2)", "0")
        )
        self.assertEqual(self.json("check", "racy.txt", status=1)["findings"][0]["kind"], "race")

    def test_plain_pipelines_get_sizes_that_cover_some_tiles(self):
        report = self.json("report", "plain.txt")
        self.assertEqual(report["functions"], ["blur_y", "mixed", "scaled"])
        self.assertEqual([own["verdict"] for own in report["pipelines"]], ["ok", "ok", "unknown"])
        blur, mixed = report["kernels"][:2]
        self.assertEqual((blur["grid"], blur["block"], blur["shared_bytes"]), ([3, 3, 1], [32, 10, 1], 640))
        self.assertEqual([own["name"] for own in blur["stepwell"]["allocations"]], ["blur_x"])
        self.assertEqual(report["pipelines"][0]["values"]["input.min.0"], "-1")
        self.assertGreaterEqual(mixed["shared_bytes"], mixed["stepwell"]["shared_bytes"])
        wider = self.json("report", "plain.txt", "--function", "blur_y", "--set", "blur_y.extent.0=200")
        self.assertEqual((wider["kernels"][0]["grid"][0], wider["pipelines"][0]["verdict"]), (7, "ok"))

    def test_a_kernel_that_cannot_be_lifted_says_why_and_keeps_its_diff(self):
        counted, scaled = self.json("report", "plain.txt", "--function", "scaled")["kernels"]
        self.assertIn("popcount", counted["why_not_lifted"])
        self.assertEqual(scaled["block"], [16, 4, 1])
        self.assertIn("popcount", self.stepwell("diff", "plain.txt", FUSION, "--function", "scaled"))
        self.assertEqual(self.json("check", "plain.txt", "--function", "scaled", status=4)["verdict"], "unknown")

    def test_a_kernel_that_is_never_launched_is_not_called_right(self):
        self.call(BUILD / "bin/stepwell", "capture", "-o", "special.txt", "--", self.python, "-B", PROGRAMS, "special")
        chosen, aligned = self.json("report", "special.txt")["pipelines"]
        self.assertEqual((chosen["verdict"], aligned["verdict"]), ("unknown", "ok"))
        self.assertIn("never launched", chosen["reason"])

    def test_a_fused_dump_is_no_program(self):
        self.assertIn("already fused", self.stepwell("run", "blur.log", "--dump", FUSION, status=2))

    def test_a_statement_file_opens(self):
        (self.folder / "blur.stmt").rename(self.folder / "statement")
        self.assertIn("halide_cuda_run", self.stepwell("show", "statement"))
        self.assertIn("only as PTX", self.stepwell("report", "statement"))

    def test_loops_that_end_at_their_last_index(self):
        def inclusive(loop):
            if loop[3].endswith(".loop_extent"):
                return f"{loop[1]}{loop[2]}, {loop[3].replace('_extent', '_max')}) {{"
            return f"{loop[1]}{loop[2]}, ({loop[2]} + ({loop[3]})) + -1) {{"

        pattern = r"^( *(?:for|gpu_\w+)\S* \([^,]+, )([\w.$]+), (.*)\) \{$"
        (self.folder / "newer.txt").write_text(
            re.sub(pattern, inclusive, (self.folder / "blur.log").read_text(), flags=re.MULTILINE)
        )
        shapes = [
            [(own["grid"], own["block"]) for own in self.json("report", log)["kernels"]]
            for log in ("blur.log", "newer.txt")
        ]
        self.assertEqual(shapes[0], shapes[1])

    def test_a_log_that_ends_in_halides_step_keeps_stepwells_side(self):
        log = (self.folder / "blur.log").read_text()
        (self.folder / "cut.txt").write_text(log[: log.index("gpu_thread_barrier")])
        self.assertIn(f"cut short in the dump of {FUSION}", self.stepwell("passes", "cut.txt"))
        kernel = self.json("report", "cut.txt")["kernels"][0]
        self.assertEqual((kernel["shared_bytes"], kernel["stepwell"]["block"]), (None, [32, 10, 1]))


class CurrentHalide(Halide14):
    python = str(BUILD / "halide/bin/python")


if __name__ == "__main__":
    if importlib.util.find_spec("halide") is None:
        sys.exit(77)
    unittest.main()
