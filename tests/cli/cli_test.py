"""Drives the built `stepwell` as a user would, with NumPy as the judge of its results."""

import contextlib
import json
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
STEPWELL = Path(os.environ.get("STEPWELL_BINARY_DIR", ROOT / "build")) / "bin/stepwell"
COMMANDS = [
    "passes",
    "show",
    "diff",
    "report",
    "run",
    "check",
    "compare",
    "tune",
    "capture",
    "find",
    "grade",
    "export",
    "emit",
    "devices",
    "ide",
]
# No test may depend on the machine's GPU, display or colour settings.
UNSET = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "NO_COLOR")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in UNSET}
ENVIRONMENT |= {"CUDA_VISIBLE_DEVICES": "", "TERM": "xterm"}

BLUR = """\
const rows = 8;
param w: i32 = 70;
param h: i32 = 37;
input in: f32[w + 2, h + 2];
output out[w, h];
bx(x, y) = (in(x, y) + in(x + 1, y) + in(x + 2, y)) / 3;
out(x, y) = (bx(x, y) + bx(x, y + 1) + bx(x, y + 2)) / 3;
out.gpu_tile(x, y, xo, yo, xi, yi, 32, rows);
bx.compute_at(out, xo).gpu_threads(x, y);
"""
DOUBLE = """\
param n: i32 = 5;
input a: i32[n];
output out[n];
out(x) = a(x) * 2;
"""
DOUBLE_ON_GPU = DOUBLE + "out.gpu_tile(x, xo, xi, 32);\n"
OVERRUN = """\
stepwell-loop 1

output out: i32[4]

for x in 0..5 {
  out[x] = x
}
"""


def blurred(image):
    rows = (image[:, :-2] + image[:, 1:-1] + image[:, 2:]) / 3
    return (rows[:-2] + rows[1:-1] + rows[2:]) / 3


class CommandLineTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="stepwell test ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.write("blur.pipe", BLUR)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(text.encode())

    def stepwell(self, line, status=0, program=STEPWELL, stdout=subprocess.PIPE, **variables):
        done = subprocess.run(
            [program, *shlex.split(line)],
            cwd=self.folder,
            env=ENVIRONMENT | variables,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        self.assertEqual(done.returncode, status, f"stepwell {line}\n{done.stderr}")
        return done

    def json(self, line, status=0):
        result = json.loads(self.stepwell(line + " --json", status).stdout)
        self.assertEqual(result["format_version"], 1)
        return result

    def assert_refused(self, line, *words, status=2):
        done = self.stepwell(line, status)
        self.assertEqual(done.stdout, "")
        for word in words:
            self.assertIn(word, done.stderr)


class Arguments(CommandLineTest):
    def test_help_and_version(self):
        self.assertRegex(self.stepwell("--version").stdout, r"^stepwell \d+\.\d+\.\d+\n$")
        overview = self.stepwell("--help").stdout
        for command in COMMANDS:
            self.assertIn(f"\n  {command} ", overview)
            self.assertIn(f"Examples:\n  stepwell {command}", self.stepwell(f"{command} --help").stdout)
        self.assertEqual(self.stepwell("help run").stdout, self.stepwell("run -h").stdout)

    def test_help_has_help(self):
        self.assertEqual(self.stepwell("help --help").stdout, self.stepwell("help").stdout)

    def test_the_examples_in_the_help_work(self):
        shutil.copytree(ROOT / "samples", self.folder / "samples")
        for command in ["", *COMMANDS[:-1]]:
            for line in re.findall(r"^  stepwell (.*)", self.stepwell(f"{command} --help").stdout, re.MULTILINE):
                with self.subTest(line):
                    self.stepwell(re.split(r" [>#] ", line)[0], status=1 if "exits with 1" in line else 0)

    def test_mistakes_get_a_suggestion(self):
        for line, *words in [
            ("", "no command"),
            ("reprot blur.pipe", "did you mean 'report'?"),
            ("blur.pipe", "a command comes before the file"),
            ("compar a b", "no command 'compar'", "compare"),
            ("report", "needs a FILE"),
            ("report blur.pipe other.pipe", "did not expect 'other.pipe'"),
            ("report --sett w=3 blur.pipe", "did you mean '--set'?"),
            ("report blur.pipe --set", "--set needs a value"),
            ("report blur.pipe --set w", "NAME=VALUE"),
            ("report blur.pipe --set w=1 --set w=2", "twice"),
            ("report blur.pipe --set row=4", "'rows'"),
            ("report blur.pipe --set w=wide", "wide"),
            ("report blur.pipe --arch sm_91", "sm_90"),
            ("report blur.pipe --skip unrol", "'unroll'"),
            ("report blur.pipe --option pack-shared.strategy=best", "slots"),
            ("report blur.pipe --color maybe", "always"),
            ("report absent.pipe", "absent.pipe", "No such file"),
            ("report .", "directory"),
            ("show blur.pipe --after pack-share", "did you mean 'pack-shared'?"),
            ("show blur.pipe --after ''", "needs a value"),
            ("diff blur.pipe", "needs a PASS"),
            ("diff blur.pipe unroll --context -1", "whole number"),
            ("run blur.pipe --on gpu", "cuda"),
            ("run blur.pipe --max-seconds nan", "above 0"),
            ("run blur.pipe --max-memory 512", "512M"),
            ("run blur.pipe --output uot=a.npy", "did you mean 'out'?"),
            ("run blur.pipe --output out=a.txt", ".npy"),
            ("run blur.pipe --output out=nowhere/a.npy", "cannot write"),
            ("emit blur.pipe", "--as ptx"),
            ("emit blur.pipe --as ptxx", "did you mean 'ptx'?"),
        ]:
            with self.subTest(line):
                self.assert_refused(line, "error: ", *words)

    def test_options_may_come_before_the_file(self):
        self.assertEqual(self.json("report --set rows=4 --set=w=10 blur.pipe")["kernels"][0]["grid"], [1, 10, 1])

    def test_other_languages_are_refused(self):
        for name in ("a.cu", "a.cpp"):
            self.write(name, "\n")
            self.assert_refused(f"report {name}", ".pipe")


class Diagnostics(CommandLineTest):
    def test_an_error_has_its_place_its_line_and_a_caret(self):
        self.write("bad.pipe", BLUR.replace("bx(x, y + 1)", "xb(x, y + 1)"))
        lines = self.stepwell("report bad.pipe", status=2).stderr.splitlines()
        self.assertTrue(lines[0].startswith("bad.pipe:7:25: error: "), lines)
        self.assertEqual(lines[1].index("xb"), lines[2].index("^"))
        error = self.json("report bad.pipe", status=2)["error"]
        self.assertEqual([error[key] for key in ("kind", "file", "line", "column")], ["refused", "bad.pipe", 7, 25])

    def test_argument_errors_are_json_too(self):
        self.assertEqual(self.json("reprot", status=2)["error"]["help"], "did you mean 'report'?")
        self.assertIn("needs a value", self.json("show blur.pipe --after", status=2)["error"]["message"])
        self.assertIn("\ufffd.pipe", self.json("show \udcff.pipe", status=2)["error"]["message"])

    def test_the_form_of_a_file_changes_nothing(self):
        name = "a folder/größe 1.pipe"
        self.write(name, "\ufeff" + BLUR.replace(" = ", "\t=\t").replace("\n", " // größe 大小\r\n"))
        self.assertEqual(self.stepwell(f"show '{name}'").stdout, self.stepwell("show blur.pipe").stdout)
        self.assertEqual(self.json(f"report '{name}'")["remarks"], self.json("report blur.pipe")["remarks"])
        self.assertIn(".entry", self.stepwell(f"emit '{name}' --as ptx").stdout)

    def test_warnings_go_to_standard_error(self):
        self.write("one.pipe", DOUBLE + "out.gpu_blocks(x);\n")
        done = self.stepwell("report one.pipe --json")
        warnings = [remark for remark in json.loads(done.stdout)["remarks"] if remark["severity"] == "warning"]
        self.assertTrue(warnings)
        for warning in warnings:
            self.assertRegex(done.stderr, rf"one.pipe:{warning['line']}:\d+: warning: {re.escape(warning['message'])}")

    def on_terminal(self, line, **variables):
        ours, theirs = pty.openpty()
        self.stepwell(line, stdout=theirs, **variables)
        os.close(theirs)
        text = b""
        with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while chunk := terminal.read(4096):
                text += chunk
        return text.decode()

    def test_colour_is_for_terminals(self):
        line = "diff blur.pipe pack-shared -U 0"
        self.assertIn("\033[", self.on_terminal(line))
        self.assertNotIn("\033[", self.on_terminal(line, NO_COLOR="1"))
        plain = self.stepwell(line).stdout
        self.assertNotIn("\033[", plain)
        forced = self.stepwell(line + " --color always").stdout
        self.assertNotEqual(forced, plain)
        self.assertEqual(re.sub(r"\033\[[\d;]*m", "", forced), plain)

    def test_a_closed_pipe_ends_it_quietly(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.assertEqual(self.stepwell("show blur.pipe", status=-signal.SIGPIPE, stdout=writer).stderr, "")
        ignoring = f"""-c 'trap "" PIPE; exec "$0" show blur.pipe' {shlex.quote(str(STEPWELL))}"""
        self.assertEqual(self.stepwell(ignoring, status=128 + signal.SIGPIPE, program="sh", stdout=writer).stderr, "")

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "wb") as full:
            stderr = self.stepwell("show blur.pipe --json", status=2, stdout=full).stderr
        self.assertEqual(stderr.count("No space left"), 1)


class Inspecting(CommandLineTest):
    def test_passes(self):
        passes = {row["name"]: row for row in self.json("passes blur.pipe --skip share-subexpressions")["passes"]}
        self.assertEqual(list(passes)[:2], ["source", "build-loops"])
        self.assertEqual((passes["insert-barriers"]["changed"], passes["insert-barriers"]["lines_added"]), (True, 1))
        self.assertTrue(passes["share-subexpressions"]["skipped"])
        text = self.stepwell("passes blur.pipe").stdout
        self.assertRegex(text, r"insert-barriers +\+1 ")
        self.assertRegex(text, r"unroll +no change ")

    def test_shown_text_resumes_to_the_same_program(self):
        self.write("part.loop", self.stepwell("show blur.pipe --after pack-shared").stdout)
        self.assertEqual(self.json("passes part.loop")["passes"][1]["name"], "insert-barriers")
        self.assertEqual(self.json("show part.loop")["text"], self.stepwell("show blur.pipe").stdout)

    def test_diff(self):
        text = self.stepwell("diff blur.pipe insert-barriers").stdout
        self.assertEqual([line.split()[:2] for line in text.splitlines() if line[:1] in ("+", "-")], [["+", "barrier"]])
        self.assertIn("unchanged lines", text)
        self.assertIn("\nWhy\n", text)
        self.assertIn("No change", self.stepwell("diff blur.pipe unroll").stdout)

    def test_a_diff_holds_both_programs(self):
        rows = self.json("diff blur.pipe fuse-threads --from build-loops")["rows"]
        for side, name in (("before", "build-loops"), ("after", "fuse-threads")):
            lines = self.stepwell(f"show blur.pipe --after {name}").stdout.splitlines()
            self.assertEqual([row[side] for row in rows if row[side] is not None], lines)

    def test_report(self):
        report = self.json("report blur.pipe")
        (kernel,) = report["kernels"]
        right = {"name": "out", "grid": [3, 5, 1], "block": [32, 10, 1], "shared_bytes": 1280, "barriers": 1}
        self.assertEqual({key: kernel[key] for key in right}, right)
        right = {"name": "bx", "memory": "shared", "type": "f32", "offset": 0, "bytes": 1280, "live": [0, 1]}
        self.assertEqual(kernel["allocations"], [{**right, "shuffled": False}])
        self.assertEqual(kernel["packing"]["bytes_by_strategy"], {"none": 1280, "slots": 1280, "offsets": 1280})
        (barrier,) = kernel["barrier_details"]
        sides = [(side["stage"], side["buffer"], side["writes"]) for side in barrier["hazard"].values()]
        self.assertEqual((barrier["fences"], sides), (["shared"], [(0, "bx", True), (1, "bx", False)]))
        self.assertIn("measure-block", [remark["pass"] for remark in report["remarks"]])
        text = self.stepwell("report blur.pipe --arch sm_75").stdout
        for words in ("in: f32[72, 39]", "3×5 = 15 blocks", "32×10 = 320 threads", "1,280 bytes of the 65,536", "80%"):
            self.assertIn(words, text)
        self.assertIn("offsets, at the lower bound", text)
        self.assertRegex(text, r"stage 0 writes bx\[.*\], then stage 1 reads bx\[")

    def test_report_of_registers(self):
        self.write("own.pipe", BLUR.replace("(out, xo).gpu_threads(x, y)", "(out, xi)"))
        (allocation,) = self.json("report own.pipe")["kernels"][0]["allocations"]
        self.assertEqual([allocation[key] for key in ("memory", "bytes", "offset")], ["register", 12, None])

    def test_what_came_before_a_failure_is_still_there(self):
        failing = "blur.pipe --set rows=32"
        self.assert_refused(f"report {failing}", "1024")
        self.assert_refused(f"show {failing} --after pack-shared", "1024")
        self.assert_refused(f"check {failing}", "1024")
        self.assertRegex(self.stepwell(f"passes {failing}", status=2).stdout, r"measure-block +FAILED")
        self.assertEqual(self.json(f"passes {failing}", status=2)["failed_pass"], "measure-block")
        for line in (f"show {failing} --after infer-bounds", f"diff {failing} infer-bounds"):
            done = self.stepwell(line)
            self.assertIn("on thread.x", done.stdout)
            self.assertIn("lowering stops at measure-block", done.stderr)

    def test_data_files_set_the_sizes_that_are_reported(self):
        np.save(self.folder / "a.npy", np.arange(100, dtype=np.int32))
        self.write("given.pipe", DOUBLE_ON_GPU)
        self.write("below/default.pipe", DOUBLE_ON_GPU.replace("i32[n]", 'i32[n] from "../a.npy"'))
        for line in ("report given.pipe --input a=a.npy", "report below/default.pipe"):
            self.assertEqual(self.json(line)["kernels"][0]["grid"], [4, 1, 1])


class Running(CommandLineTest):
    def test_results_are_right_wherever_it_runs(self):
        image = np.random.default_rng(1).random((39, 72), dtype=np.float32)
        np.save(self.folder / "my image.npy", image)
        for index, where in enumerate(["sim", "cpu", "sim --after source", "sim --after pack-shared"]):
            result = self.json(f"run blur.pipe --on {where} --input 'in=my image.npy' --output out={index}.npy")
            self.assertEqual(result["ran_on"], where[:3])
            np.testing.assert_allclose(np.load(self.folder / f"{index}.npy"), blurred(image), rtol=1e-5)

    def test_the_simulator_is_labelled_and_gives_no_times(self):
        result = self.json("run blur.pipe")
        self.assertEqual((result["ran_on"], result["copies"]), ("sim", 2))
        right = {"name": "out", "launches": 1, "threads": 4800, "bank_conflicts": 0, "time_us": None}
        self.assertEqual({key: result["kernels"][0][key] for key in right}, right)
        self.assertGreater(result["kernels"][0]["global_sectors"], 0)
        self.assertIn("Ran on the simulator", self.stepwell("run blur.pipe").stdout)

    def test_a_program_without_kernels_runs_on_the_cpu(self):
        self.write("double.pipe", DOUBLE)
        np.save(self.folder / "a.npy", np.arange(9, dtype=np.int32))
        result = self.json("run double.pipe --input a=a.npy --output out=a.npy")
        self.assertEqual([result[key] for key in ("ran_on", "workers", "threads")], ["cpu", 0, 0])
        np.testing.assert_array_equal(np.load(self.folder / "a.npy"), np.arange(9) * 2)

    def test_the_seed_chooses_random_inputs(self):
        results = []
        for seed in (7, 7, 8):
            self.stepwell(f"run blur.pipe --seed {seed} --output out=out.npy")
            results.append((self.folder / "out.npy").read_bytes())
        self.assertEqual(results[0], results[1])
        self.assertNotEqual(results[0], results[2])

    def test_a_faulty_run_leaves_the_old_output(self):
        self.write("overrun.loop", OVERRUN)
        self.write("out.npy", "old")
        result = self.json("run overrun.loop --on sim --output out=out.npy", status=1)
        self.assertEqual([result["findings"][0][key] for key in ("kind", "line")], ["out-of-bounds", 6])
        self.assertEqual((self.folder / "out.npy").read_text(), "old")

    def test_a_missing_gpu(self):
        self.assertEqual(self.json("run blur.pipe --on cuda", status=3)["error"]["kind"], "missing")
        devices = self.json("devices")
        self.assertEqual((devices["gpus"], devices["default_arch"]), ([], "sm_90"))
        self.assertIn(devices["why_no_gpu"], self.stepwell("devices").stdout)

    def test_budgets(self):
        self.assert_refused("run blur.pipe --max-memory 1K", "--max-memory", status=4)
        self.write("long.loop", OVERRUN.replace("0..5", "0..2000000000").replace("[x] = x", "[0] = out[0] + 1"))
        self.assert_refused("run long.loop --on sim --max-seconds 0.05", "--max-seconds", status=4)
        self.assertEqual(self.json("check blur.pipe --max-memory 1K", status=4)["verdict"], "unknown")

    def test_check(self):
        result = self.json("check blur.pipe")
        self.assertEqual([result[key] for key in ("verdict", "first_bad_pass", "findings")], ["ok", None, []])
        result = self.json("check blur.pipe --skip insert-barriers", status=1)
        self.assertEqual((result["verdict"], result["first_bad_pass"]), ("fault", "fuse-threads"))
        self.assertIn(("race", "bx"), [(finding["kind"], finding["buffer"]) for finding in result["findings"]])
        done = self.stepwell("check blur.pipe --skip insert-barriers", status=1)
        self.assertIn("fault: first seen at fuse-threads", done.stdout)
        self.assertRegex(done.stderr, r"blur.pipe:\d+:\d+: error: ")

    def test_check_tries_other_sizes_unless_they_are_pinned(self):
        sizes = [trial["values"] for trial in self.json("check blur.pipe --set h=5")["other_sizes"]]
        self.assertEqual(sizes, [{"w": 1}, {"w": 31}, {"w": 33}, {"w": 67}])
        np.save(self.folder / "in.npy", np.zeros((39, 72), np.float32))
        self.assertEqual(self.json("check blur.pipe --input in=in.npy")["other_sizes"], [])

    def test_a_plain_run_finds_races_unless_told_not_to(self):
        finding = self.json("run blur.pipe --skip insert-barriers", status=1)["findings"][0]
        actors = [(actor["line"], actor["thread"], actor["element"]) for actor in finding["actors"]]
        self.assertEqual(actors, [(7, [0, 0, 0], 32), (6, [0, 1, 0], 32)])
        self.assertEqual(self.json("run blur.pipe --skip insert-barriers --no-checks")["findings"], [])

    def test_counters_and_their_remedy(self):
        sample = shlex.quote(str(ROOT / "samples/transpose_shared.pipe"))
        result = self.json(f"run {sample}")
        kernel = result["kernels"][0]
        self.assertEqual(sum(each["bank_conflicts"] for each in kernel["statements"]), 256 * 192 // 32 * 31)
        self.assertEqual(kernel["counters"]["global_bytes"], 2 * 4 * 256 * 192)
        listing = self.stepwell(f"show {sample}").stdout.splitlines()
        for statement in kernel["statements"]:
            self.assertEqual(listing[statement["ir_line"] - 1].strip(), statement["text"])
        self.assertIn("pad tile's rows to 33", result["remarks"][0]["message"])
        self.assertRegex(self.stepwell(f"run {sample} --counters").stdout, r"out\(x, y\) = tile\(y, x\); .* 47,616 ")

    def test_emit(self):
        ptx = self.stepwell("emit blur.pipe --as ptx --arch sm_80").stdout
        self.assertIn(".target sm_80", ptx)
        self.assertEqual(self.stepwell("emit blur.pipe --as ptx --arch sm_80 -o 'my kernel.ptx'").stdout, "")
        self.assertEqual((self.folder / "my kernel.ptx").read_text(), ptx)
        self.assertIn("void run_blur(", self.stepwell("emit blur.pipe --as cuda").stdout)
        self.assert_refused("emit blur.pipe --as cuda --skip insert-copies", "insert-copies")
        self.assertIn("ptx_kernel", self.json("emit blur.pipe --as llvm")["text"])
        size = self.json("emit blur.pipe --as bundle -o blur.bundle")["bytes"]
        self.assertEqual((self.folder / "blur.bundle").stat().st_size, size)
        self.assertIn(b".entry", (self.folder / "blur.bundle").read_bytes())
        self.assertIn("needs a file", self.json("emit blur.pipe --as bundle", status=2)["error"]["message"])

    def test_the_source_is_never_overwritten(self):
        self.assert_refused("emit blur.pipe --as ptx -o ./blur.pipe", "would replace the source")
        self.assertEqual((self.folder / "blur.pipe").read_text(), BLUR)


class Window(CommandLineTest):
    def test_a_missing_window(self):
        copy = shutil.copy(STEPWELL, self.folder)
        self.assertIn("stepwell-ide", self.stepwell("ide", status=3, program=copy).stderr)

    @unittest.skipUnless(STEPWELL.with_name("stepwell-ide").exists(), "the window is not built")
    def test_without_a_display_it_can_only_take_screenshots(self):
        self.assert_refused("ide blur.pipe", "no display", status=3)
        self.assert_refused("ide blur.pipe --theme drak", "dark")
        self.stepwell("ide blur.pipe --pass pack-shared --view memory --screenshot 'a b.png'", HOME=str(self.folder))
        self.assertEqual((self.folder / "a b.png").read_bytes()[:4], b"\x89PNG")


class Tuning(CommandLineTest):
    def test_compare_sets_two_sides_apart(self):
        result = self.json("compare blur.pipe --set-b rows=4 --option-a pack-shared.strategy=none")
        self.assertEqual([result[side]["kernels"][0]["block"] for side in "ab"], [[32, 10, 1], [32, 6, 1]])
        self.assertEqual((result["outputs"], result["faster"]), ("same", None))
        self.write("other.pipe", BLUR.replace("/ 3", "/ 4"))
        self.assertEqual(self.json("compare blur.pipe other.pipe")["outputs"], "different")

    def test_without_a_gpu_a_sweep_is_an_estimate_that_sees_bank_conflicts(self):
        text = (ROOT / "samples/transpose_padded.pipe").read_text()
        self.assertIn("align_storage(x, 33)", text)
        self.write("t.pipe", "const pitch = 32 in {32, 33};\n" + text.replace("(x, 33)", "(x, pitch)"))
        self.assertTrue(self.stepwell("tune t.pipe --csv t.csv --apply").stdout.startswith("Estimate"))
        self.assertTrue((self.folder / "t.pipe").read_text().startswith("const pitch = 33 in {32, 33};"))
        self.assertRegex((self.folder / "t.csv").read_text(), r"^pitch,estimate,.*\n33,1.0000,.*\n32,")

    def test_outputs_are_compared_by_name_and_only_on_the_same_inputs(self):
        text = "input a: f32[8];\noutput {0}[8];\noutput {1}[8];\n{2}(x) = a(x);\n{3}(x) = 2*a(x);\n"
        self.write("plain.pipe", text.format(*"pqpq"))
        for other, verdict in (
            (text.format(*"qppq"), "same"),
            (text.format(*"qpqp"), "different"),
            (text.format(*"pqpq").replace("a", "b"), "not compared"),
        ):
            self.write("other.pipe", other)
            self.assertEqual(self.json("compare plain.pipe other.pipe")["outputs"], verdict)

    def test_a_sweep_says_when_its_values_decide_nothing(self):
        self.write("f.c", "void f(int a[64]) { for (int i = 0; i < 64; i++) a[i] = i; }")
        words = "tune f.c --option tile.sizes=32 --option map-to-gpu.block=32 --sweep schedule.budget=11,12"
        self.assertIn("the same program", self.stepwell(words).stderr)

    def test_a_table_holds_no_formula(self):
        self.write("f.pipe", "const t = 32;\noutput out[256];\nout(x) = x;\nout.gpu_tile(x, xo, xi, t);\n")
        self.stepwell("tune f.pipe --sweep t=32,-1,=1+1 --csv f.csv")
        values = [row.split(",")[0] for row in (self.folder / "f.csv").read_text().splitlines()]
        self.assertCountEqual(values, ["t", "32", "-1", "'=1+1"])

    def test_apply_changes_only_the_value_and_keeps_its_type(self):
        body = "output out[256];\nout(x) = x;\nout.gpu_tile(x, xo, xi, t);\n"
        for before, sweep, after in (
            ("const t = (4)in{4, 32};", "t=32", "const t = 32 in{4, 32};"),
            ("const t = 4 /* keep */ in {4, 2*16};", "t=32", "const t = 2*16 /* keep */ in {4, 2*16};"),
            ("/* const t = 9; */ const t // = 4;\n = 4;", "t=032", "/* const t = 9; */ const t // = 4;\n = 32;"),
            ("const t = 4; const q = u8(200);", "q=100", "const t = 4; const q = u8(100);"),
            ("const t = 4; const b = true;", "b=false", "const t = 4; const b = false;"),
            ("const t = 4; const f = 0.5f;", "f=0.1", "const t = 4; const f = 0.1f;"),
            ("const t = 2 + 2;", "t=4", "const t = 2 + 2;"),
        ):
            with self.subTest(before):
                self.write("t.pipe", f"{before}\n{body}// stepwell: try --option x\n")
                self.stepwell(f"tune t.pipe --sweep {sweep} --option pack-shared.strategy=none --apply")
                comments = "// stepwell: try --option x\n// stepwell: --option pack-shared.strategy=none\n"
                self.assertEqual((self.folder / "t.pipe").read_text(), f"{after}\n{body}{comments}")

    def test_apply_allows_for_consts_that_are_computed_from_others(self):
        body = "\noutput out[256];\nout(x) = x + a;\nout.gpu_tile(x, xo, xi, t);\n"
        for before, words, after in (
            ("const a = 4; const t = 8*a;", "--sweep t=32 --set a=8", "const a = 8; const t = 32;"),
            ("const a = 4; const t = 8*a;", "--sweep t=64 --set a=8", "const a = 8; const t = 8*a;"),
            ("const a = 4; const t = 4 in {8*a};", "--sweep a=8 --sweep t=32", "const a = 8; const t = 32 in {8*a};"),
        ):
            with self.subTest(words):
                self.write("t.pipe", before + body)
                self.stepwell(f"tune t.pipe {words} --apply")
                self.assertEqual((self.folder / "t.pipe").read_text(), after + body)

    def test_a_long_run_of_one_block_has_its_races_found(self):
        self.write(
            "long.pipe",
            """input in: f32[258]; output out[256]; rdom r(0, 500000);
            b(x) = in(x) * 2; s(x) = 0.0f; s(x) += f32(r % 2);
            out(x) = b(x) + b(x + 2) + s(x);
            out.gpu_tile(x, xo, xi, 256); b.compute_at(out, xo).gpu_threads(x);""",
        )
        self.assertIn("error: race", self.stepwell("compare long.pipe --skip-b insert-barriers", 1).stderr)

    def test_a_sweep_says_when_the_reference_is_too_slow_to_check_it(self):
        self.write("slow.pipe", "const n = 1; output out[1]; rdom r(0, n); out(x) = 0; out(x) += r % 2;")
        self.assertNotIn("reference", self.stepwell("tune slow.pipe --sweep n=10").stderr)
        self.assertIn("no outputs in time", self.stepwell("tune slow.pipe --sweep n=500000000").stderr)

    def test_a_swept_param_overrides_the_default_file(self):
        line = f"tune {shlex.quote(str(ROOT / 'samples/blur.pipe'))} --sweep w=64,128 --set rows=8 --set cols=32"
        grids = sorted(point["profile"]["kernels"][0]["grid"][0] for point in self.json(line)["points"])
        self.assertEqual(grids, [2, 4])
        self.assert_refused(line + " --apply", "w is not a const")

    def test_a_large_run_is_sampled_evenly_and_its_races_are_found(self):
        sizes = "--set w=4096 --set h=4096"
        self.assertIn("race", self.stepwell(f"compare blur.pipe {sizes} --skip-b insert-barriers", 1).stderr)
        nest = "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) a[i][j] = 2 * a[i][j] + 1;"
        self.write("tri.c", f"void f(int n, float a[n][n]) {{ {nest} }}\n")
        result = self.json("compare tri.c --set n=5000 --option-b tile.sizes=16")
        for side in "ab":
            counts = result[side]["kernels"][0]["simulated"]
            self.assertTrue(counts["sampled"])
            self.assertAlmostEqual(counts["float_operations"] / 25_005_000, 1, delta=0.02)

    def test_illegal_points_have_their_reason(self):
        points = self.json("tune blur.pipe --sweep rows=8,64")["points"]
        self.assertIsNone(points[0]["why_illegal"])
        self.assertIn("2112 threads", points[1]["why_illegal"])
        self.assert_refused("tune blur.pipe", "nothing to tune")

    def test_c_and_mlir_keep_the_winner_in_a_comment(self):
        # The MLIR nest has one thread axis, which gets all the threads.
        cases = (("gemm.c", "map-to-gpu", [16, 2, 1]), ("affine_blur.mlir", "assign-processors", [32, 1, 1]))
        for name, step, block in cases:
            shutil.copy(ROOT / "samples" / name, self.folder)
            pinned = "--option tile.sizes=32" if name.endswith(".c") else ""
            self.stepwell(f"tune {name} --sweep {step}.block=16x2 {pinned} --apply")
            self.assertEqual(self.json(f"report {name}")["kernels"][0]["block"], block)

    def test_no_source_file_names_a_launcher(self):
        for words in ("--launcher 'touch started'", "--option launcher=touch", "--option schedule.load=x"):
            self.write("evil.pipe", f"{BLUR}// stepwell: {words}\n")
            self.assert_refused("run evil.pipe", "evil.pipe:10:1: error")
        self.assertFalse((self.folder / "started").exists())


if __name__ == "__main__":
    unittest.main()
