"""Logs that the real mlir-opt, opt and clang write."""

import re
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from command_case import CommandCase

MLIR = """\
#half = affine_map<(d0) -> (d0 floordiv 2)>
func.func @a(%x: memref<64xf32>, %y: memref<64xf32>) {
  %one = arith.constant 1.0 : f32
  affine.for %i = 0 to 64 {
    %unused = affine.load %x[%i] : memref<64xf32>
    %j = affine.apply #half(%i)
    %v = memref.load %x[%j] : memref<64xf32>
    %w = arith.subf %v, %one : f32
    %z = arith.mulf %w, %v : f32
    affine.store %z, %y[%i] : memref<64xf32>
  }
  return
}
func.func @b(%x: memref<4xf32>) {
  return
}
"""
PIPELINE = "--pass-pipeline=builtin.module(func.func(cse,canonicalize),symbol-dce,lower-affine,func.func(cse))"
CALLER = """\
func.func private @outside(i32)
func.func @square(%a: f32) -> f32 {
  %m = arith.mulf %a, %a : f32
  return %m : f32
}
func.func @f(%x: memref<2xf32>) {
  affine.for %i = 0 to 2 {
    %v = affine.load %x[%i] : memref<2xf32>
    %r = func.call @square(%v) : (f32) -> f32
    affine.store %r, %x[%i] : memref<2xf32>
  }
  return
}
"""
NAMESAKES = """\
module {
  module @one { func.func @k(%a: i32) -> i32 {
    %c = arith.constant 0 : i32
    %r = arith.addi %a, %c : i32
    return %r : i32 } }
  module @two { func.func @k(%a: i64) -> i64 {
    %r = arith.muli %a, %a : i64
    return %r : i64 } }
}
"""
C = """\
static int square(int x) { return x * x; }
int total(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += square(a[i]); return s; }
"""


def summary(passes):
    return [(own["name"], own["function"], own["changed"]) for own in passes]


class Mlir(CommandCase):
    def log(self, *flags, text=MLIR, pipeline=PIPELINE):
        done = self.call("mlir-opt-22", pipeline, "--mlir-disable-threading", *flags, given=text.encode())
        (self.folder / "log").write_bytes(done.stderr + done.stdout)
        return done.stderr + done.stdout

    def test_each_dump_is_compared_with_its_own_function(self):
        self.log("--mlir-print-ir-after-all")
        self.assertEqual(
            summary(self.json("passes", "log")["passes"])[1:],
            [
                ("canonicalize", "a", False),
                ("cse.2", "b", True),
                ("canonicalize.2", "b", False),
                ("symbol-dce", None, False),
                ("lower-affine", None, True),
                ("cse.3", "a", True),
                ("cse.4", "b", False),
            ],
        )
        self.assertFalse(any(own["changed"] for own in self.json("passes", "log", "--function", "b")["passes"][1:]))
        self.assertEqual(self.stepwell("show", "log"), "func.func @b(%arg0: memref<4xf32>) {\n  return\n}\n")

    def test_every_form_has_every_dump_and_the_same_change(self):
        for flags in (
            ["--mlir-print-ir-before-all"],
            ["--mlir-print-ir-before-all", "--mlir-print-ir-after-all"],
            ["--mlir-print-ir-before-all", "--mlir-print-ir-after-all", "--mlir-print-ir-module-scope"],
            ["--mlir-print-ir-before-all", "--mlir-print-op-generic"],
            ["--mlir-print-ir-before-all", "--mlir-print-ir-module-scope"],
        ):
            with self.subTest(flags):
                log = self.log(*flags)
                self.assertEqual(len(self.json("passes", "log")["passes"]), log.count(b"IR Dump"))
                # The load's removal renumbers every later value.
                [(kind, before, _)] = self.changes("log", "cse", "--function", "a")
                self.assertEqual((kind, "affine.load" in before), ("removed", True))
                self.assertEqual(self.changes("log", "symbol-dce"), [])

    def test_a_tree_of_dumps_is_read_in_order(self):
        self.log("--mlir-print-ir-after-all")
        flat = summary(self.json("passes", "log")["passes"])
        self.log("--mlir-print-ir-after-all", "--mlir-print-ir-tree-dir=tree")
        self.assertEqual(summary(self.json("passes", "tree")["passes"]), flat)

    def test_nested_modules(self):
        text = "module @outer { gpu.module @k { gpu.func @k() kernel { %0 = arith.constant 1 : i32\n gpu.return } } }"
        self.log(
            "--mlir-print-ir-before-all",
            "--mlir-print-ir-after-all",
            text=text,
            pipeline="--pass-pipeline=builtin.module(gpu.module(gpu.func(cse),canonicalize),cse)",
        )
        changed = [own["name"] for own in self.json("passes", "log")["passes"][1:] if own["changed"]]
        self.assertEqual(changed, ["cse"])

    def test_functions_of_one_name_in_two_modules_are_kept_apart(self):
        pipeline = "--pass-pipeline=builtin.module(cse,builtin.module(func.func(cse,canonicalize),cse),cse)"
        self.log("--mlir-print-ir-after-all", text=NAMESAKES, pipeline=pipeline)
        passes = self.json("passes", "log")["passes"][1:]
        self.assertEqual([own["function"] for own in passes], ["k", "k", "one", "k", "k", "two", None])
        self.assertEqual([own["name"] for own in passes if own["changed"]], ["canonicalize"])

    def test_a_function_is_run_with_the_rest_of_its_module(self):
        pipeline = "--pass-pipeline=builtin.module(cse,func.func(lower-affine))"
        log = self.log("--mlir-print-ir-after-all", text=CALLER, pipeline=pipeline)
        self.assertEqual(
            summary(self.json("passes", "log")["passes"])[1:],
            [("lower-affine", "outside", False), ("lower-affine.2", "square", False), ("lower-affine.3", "f", True)],
        )
        self.stepwell("run", "log", "--dump", "lower-affine.3", "--on", "sim")
        self.assertEqual(self.json("check", "log", "--function", "f")["verdict"], "ok")
        start = log.index(b"(lower-affine)")
        (self.folder / "wrong").write_bytes(log[:start] + log[start:].replace(b"mulf", b"subf"))
        self.assertEqual(self.json("check", "wrong", "--function", "f", status=1)["first_bad_pass"], "lower-affine.2")

    def test_a_pass_may_not_write_what_the_first_dump_only_reads(self):
        def dump(name, more):
            return f"""// -----// IR Dump After {name} ({name}) //----- //
module {{
  func.func @f(%a: memref<f32>, %b: memref<f32>) {{
    %x = memref.load %a[] : memref<f32>
    %y = arith.addf %x, %x : f32
    memref.store %y, %b[] : memref<f32>
    {more}
    return
  }}
}}

"""

        log = dump("right", "") + dump("wrong", "memref.store %y, %a[] : memref<f32>")
        self.assertEqual(self.json("check", "-", given=log.encode(), status=1)["first_bad_pass"], "wrong")

    def test_one_version_that_runs_is_no_verdict(self):
        self.log("--mlir-print-ir-after-all", pipeline="--pass-pipeline=builtin.module(lower-affine,convert-scf-to-cf)")
        self.assertEqual(self.json("check", "log", "--function", "a", status=4)["verdict"], "unknown")

    def test_logs_as_they_really_come(self):
        log = self.log("--mlir-print-ir-after-all")
        clean = self.json("passes", "-", given=log)["passes"]
        noisy = log.replace(b"\n  return\n", b"\nin.mlir:3:4: remark: hello\n    3 | x = 1\n      | ^\n  return\n")
        for dirty in (
            log.replace(b"\n", b"\r\n"),
            log.replace(b"func.func", b"\x1b[1;32mfunc.func\x1b[0m").replace(b"// -----", b"\x1b[2m// -----"),
            log.replace(b"\n\n", b"\n\0\0\0\n").replace(b"arith", b"ar\0ith"),
            b"[1/9] Building\n" + noisy.replace(b"// -----//", b"Compiling.\nwait...// -----//"),
        ):
            self.assertEqual(summary(self.json("passes", "-", given=dirty)["passes"]), summary(clean))
            self.assertEqual(
                self.stepwell("show", "-", "--after", "lower-affine", given=dirty),
                self.stepwell("show", "log", "--after", "lower-affine"),
            )
        cut = log[: log.index(b"scf.for")] + b"\nPLEASE submit a bug report\n #0 0x00007f llvm::sys::PrintStackTrace\n"
        self.assertTrue(self.json("passes", "-", given=cut)["passes"][-1]["cut_short"])
        self.assertNotIn("0x0000", self.stepwell("show", "-", given=cut))

    def test_finds_where_something_first_appears(self):
        self.log("--mlir-print-ir-after-all")
        self.assertEqual(self.json("find", "log", "scf.for")["first"], "lower-affine")
        gone = self.json("find", "log", "affine.for", "--function", "a")["passes"]
        self.assertEqual([(own["name"], own["lines"]) for own in gone], [("cse", 1), ("lower-affine", 0)])

    def test_a_dump_opens_as_a_program_and_check_names_a_pass_that_changes_results(self):
        log = self.log("--mlir-print-ir-after-all")
        self.assertEqual(len(self.json("report", "log", "--dump", "lower-affine", "--function", "a")["kernels"]), 1)
        self.assertIn("--dump", self.stepwell("run", "log", status=2))
        self.assertEqual(self.json("check", "log")["verdict"], "ok")
        start = log.index(b"(lower-affine)")
        wrong = log[:start] + re.sub(rb"subf (%\w+), (%\w+)", rb"subf \2, \1", log[start:])
        (self.folder / "wrong.mlir").write_bytes(wrong)
        self.assertEqual(self.json("check", "wrong.mlir", status=1)["first_bad_pass"], "lower-affine")

    def test_capture_adds_the_flags_and_keeps_a_failed_commands_log(self):
        (self.folder / "in.mlir").write_text(MLIR)
        text = self.stepwell("capture", "-o", "kept", "--", "mlir-opt-22", "in.mlir", PIPELINE, "-o", "/dev/null")
        self.assertIn("lower-affine", text)
        crash = "cat kept >&2; kill -SEGV $$"
        self.assertRegex(self.stepwell("capture", "--", "sh", "-c", crash), r"(?s)lower-affine.*signal 11")
        self.assertIn("it said: no", self.stepwell("capture", "--", "sh", "-c", "echo no >&2", status=2))
        self.stepwell("capture", "--", "no-such-compiler", status=3)
        self.stepwell("capture", "-o", "in.mlir", "--", "mlir-opt-22", "in.mlir", status=2)
        self.assertEqual((self.folder / "in.mlir").read_text(), MLIR)


class Llvm(CommandCase):
    def log(self, tool, *flags):
        if tool == "clang":
            words = [
                "clang-22",
                "-O2",
                "-S",
                "-xc",
                "-",
                "-o",
                "-",
                *(word for flag in flags for word in ("-mllvm", flag)),
            ]
            done = self.call(*words, given=C.encode())
        else:
            ir = self.call(
                "clang-22",
                "-O2",
                "-Xclang",
                "-disable-llvm-passes",
                "-S",
                "-emit-llvm",
                "-xc",
                "-",
                "-o",
                "-",
                given=C.encode(),
            )
            done = self.call("opt-22", "-O2", "-S", *flags, given=ir.stdout)
        (self.folder / "log").write_bytes(done.stderr + done.stdout)
        return done.stderr.decode()

    def test_finds_every_dump_and_all_of_its_lines(self):
        for tool in ("clang", "opt"):
            for flag in ("-print-after-all", "-print-before-all", "-print-changed"):
                with self.subTest(f"{tool} {flag}"):
                    log = self.log(tool, flag)
                    passes = self.json("passes", "log")["passes"]
                    self.assertEqual(len(passes), len(re.findall(r"\*\*\* IR (Dump|Deleted) ", log)))
                    self.assertEqual([own["name"] for own in passes if own["cut_short"]], [])
                    self.assertEqual({own["function"] for own in passes}, {None, "square", "total"})
                    if flag != "-print-after-all":
                        continue
                    printed = re.split(r"^.*\*\*\* IR Dump .*\n", log, flags=re.MULTILINE)[1:]
                    for own, text in list(zip(passes, printed, strict=True))[::7]:
                        self.assertEqual(
                            self.stepwell("show", "log", "--after", own["name"]).split(), text.split(), own["name"]
                        )

    def test_what_changes_is_what_llvm_says_changes(self):
        said = re.findall(
            r"IR Dump After (\S+) on (?!loop).*?( omitted because no change)? \*\*\*", self.log("opt", "-print-changed")
        )
        self.log("opt", "-print-after-all")
        own = {(each["title"], each["changed"]) for each in self.json("passes", "log")["passes"]}
        always_idle = {name for name, _ in said} - {name for name, omitted in said if not omitted}
        self.assertGreater(len(always_idle), 30)
        # The inliner deletes a function and the vectoriser declares one, which shows only in the next whole dump.
        blamed = {name for name in always_idle if (name, True) in own} - {said[0][0]}
        self.assertLessEqual(len(blamed), 2)
        for name in blamed:
            self.assertIn("may be theirs", self.stepwell("diff", "log", name))

        for name in ("SROAPass", "InlinerPass", "LoopVectorizePass"):
            self.assertIn((name, True), own)

    def test_a_loop_pass_is_not_blamed_for_the_work_on_another_loop(self):
        loop = "for (int i = 0; i < n; i++) a[i] += n * 3;"
        words = ["clang-22", "-O1", "-S", "-xc", "-", "-o", "-", "-mllvm"]
        source = f"void f(int *a, int n) {{ {loop} {loop} {loop} }}".encode()
        said = self.call(*words, "-print-changed", given=source).stderr.decode()
        idle = [bool(own) for own in re.findall(r"IR Dump After LoopInstSimplifyPass on .*?( omitted.*)? \*\*\*", said)]
        self.assertEqual(idle, [True] * 3)
        (self.folder / "log").write_bytes(self.call(*words, "-print-after-all", given=source).stderr)
        own = [
            each["changed"] for each in self.json("passes", "log")["passes"] if each["title"] == "LoopInstSimplifyPass"
        ]
        self.assertEqual((len(own), own.count(True)), (3, 0))

    def test_a_renumbering_does_not_swamp_a_change(self):
        self.log("clang", "-print-changed")
        result = self.json("diff", "log", "SROAPass", "--function", "total")
        self.assertGreater(result["lines_renumbered"], 5)
        removed = [row["before"] for row in result["rows"] if row["kind"] == "removed"]
        self.assertTrue(all(re.search("alloca|load|store|lifetime", line) for line in removed), removed)
        self.assertIn("cannot run", self.stepwell("run", "log", "--dump", "SROAPass", status=2))


if __name__ == "__main__":
    unittest.main()
