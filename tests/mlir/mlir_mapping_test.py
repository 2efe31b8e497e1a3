"""Where loops go and why, the mistakes that a mapping can make, and launches that are already there."""

import json
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "random"))

from comparing import compare, output_of, stepwell
from function_case import FunctionCase, N, mapping
from mlir_tools import run_with_mlir, tool

ADD = """%x = memref.load %a[%i, %j] : !M
  %y = memref.load %b[%i, %j] : !M
  %z = arith.addf %x, %y : f32
  memref.store %z, %b[%i, %j] : !M"""
NEST = f"affine.for %i = 0 to 24 {{ affine.for %j = 0 to 40 {{ {ADD} }} }}"
DOWN_COLUMNS = """affine.for %i = 1 to 24 { affine.for %j = 0 to 40 {
  %x = affine.load %b[%i - 1, %j] : !M
  %y = affine.load %b[%i, %j] : !M
  %z = arith.addf %x, %y : f32
  affine.store %z, %b[%i, %j] : !M } }"""
COUNT_ROW = """%old = memref.load %v[%i] : !V
  %new = arith.addf %old, %f1 : f32
  memref.store %new, %v[%i] : !V"""


def parallel(index: str, end: str, body: str, attributes: str = "") -> str:
    return f"scf.parallel (%{index}) = (%c0) to (%{end}) step (%c1) {{\n{body}\n}} {attributes}\n"


def reduction(end: str, term: str, combiner: str, attributes: str = "") -> str:
    return f"""%total = scf.parallel (%j) = (%c0) to (%{end}) step (%c1) init (%f100) -> f32 {{
      %x = memref.load {term}
      scf.reduce(%x : f32) {{ ^bb0(%p: f32, %q: f32): {combiner} scf.reduce.return %r : f32 }} }} {attributes}\n"""


SUM = "%r = arith.addf %p, %q : f32"
SUM_AND_COUNT = "%s = arith.addf %p, %q : f32  %r = arith.addf %s, %f1 : f32"


def turning_row(barrier: str) -> str:
    shared = "memref<40xf32, #gpu.address_space<workgroup>>"
    return f"""gpu.launch blocks(%i, %by, %bz) in (%gx = %c24, %gy = %c1, %gz = %c1)
      threads(%j, %ty, %tz) in (%sx = %c40, %sy = %c1, %sz = %c1) workgroup(%row : {shared}) {{
        %x = memref.load %a[%i, %j] : !M
        memref.store %x, %row[%j] : {shared}
        {barrier}
        %other = arith.subi %c39, %j : index
        %y = memref.load %row[%other] : {shared}
        memref.store %y, %b[%i, %j] : !M
        gpu.terminator }}"""


class MlirMappingTest(FunctionCase):
    def shapes(self, *flags: str) -> list[tuple[list[int], list[int]]]:
        report = json.loads(stepwell("report", self.source, "--json", f"--set=n={N}", *flags).stdout)
        return [(kernel["grid"], kernel["block"]) for kernel in report["kernels"]]

    def remarks(self, name: str, *flags: str) -> str:
        return stepwell("diff", self.source, name, *flags).stdout

    def test_a_loop_that_carries_a_dependence_stays_in_order(self):
        self.write(DOWN_COLUMNS)
        self.assertEqual([kernel["launches"] for kernel in self.run_right()["kernels"]], [23])
        witness = "b[1, 0] is written at i=1 and read at i=2"
        self.assertIn(
            f"i (23 iterations) runs in order on the host; dependence: {witness}", self.remarks("assign-processors")
        )
        for option in ("loops=i:block.x", "block-dims=1"):
            self.assertIn(witness, self.failure("show", 2, f"--option=assign-processors.{option}"))

    def test_a_dependence_only_at_huge_subscripts_keeps_the_loop_in_order(self):
        self.write("""affine.for %i = 0 to 8 {
          affine.store %f1, %v[%i] : !V
          affine.if affine_set<()[n] : (n - 100000 >= 0)>()[%n] {
            %x = affine.load %v[%i + symbol(%n) * 100000] : !V
            affine.store %x, %v[%i + symbol(%n) * 100000 + 1] : !V } }""")
        self.assertEqual(self.shapes(), [])
        self.assertIn("could not rule one out", self.remarks("assign-processors", f"--set=n={N}"))

    def test_a_store_beside_an_inner_loop_runs_once(self):
        for outer, inner in (
            ("", ""),
            (mapping("block_x"), mapping("thread_x")),
            (mapping("thread_y"), mapping("thread_x")),
        ):
            self.write(parallel("i", "c24", COUNT_ROW + "\n" + parallel("j", "c40", ADD, inner), outer))
            self.assertGreaterEqual(self.run_right()["kernels"][0]["threads"], 24 * 40)

    def test_a_reduction_starts_from_its_initial_value_once(self):
        for combiner in (SUM, SUM_AND_COUNT):
            for end in ("c40", "c0", "n"):
                with self.subTest(combiner=combiner, end=end):
                    rows = reduction(end, "%a[%i, %j] : !M", combiner) + "memref.store %total, %v[%i] : !V"
                    self.write(parallel("i", "c24", rows))
                    self.run_right()

    def test_a_reduction_across_blocks_takes_atomics_or_a_second_kernel(self):
        for combiner, kernels in ((SUM, 1), (SUM_AND_COUNT, 2)):
            self.write(reduction("c5000", "%v[%j] : !V", combiner) + "memref.store %total, %b[%c0, %c0] : !M")
            self.assertEqual(len(self.run_right()["kernels"]), kernels)
            self.assertGreater(self.shapes()[0][0][0], 1)
            self.assertIn("shuffle", stepwell("show", self.source).stdout)

    def test_a_combiner_may_ignore_its_term(self):
        self.write(
            reduction("c40", "%v[%j] : !V", "%r = arith.mulf %p, %f1 : f32") + "memref.store %total, %v[%c0] : !V"
        )
        self.run_right()

    def test_a_carried_value_keeps_its_loop_in_each_thread(self):
        self.write("""affine.for %i = 0 to 24 {
          %sum = affine.for %j = 0 to 40 iter_args(%s = %f3) -> f32 {
            %x = affine.load %a[%i, %j] : !M
            %t = arith.subf %x, %s : f32
            affine.yield %t : f32 }
          affine.store %sum, %v[%i] : !V }""")
        self.assertEqual(self.run_right()["kernels"][0]["threads"], 24)
        self.assertRegex(
            self.remarks("assign-processors"), r"j \(40 iterations\) runs in order in each thread; dependence: s"
        )

    def test_sibling_and_triangular_loops_are_mapped(self):
        self.write(parallel("i", "c24", parallel("j", "i", ADD) + parallel("j", "c17", ADD)))
        self.run_right()
        self.assertEqual(self.shapes(), [([24, 1, 1], [23, 1, 1])])
        self.assertIn("j (i iterations) goes on thread.x", self.remarks("assign-processors"))
        self.assertIn("j_2 (17 iterations) goes on thread.x", self.remarks("assign-processors"))
        self.assertIn("at most 23", self.remarks("bound-thread-loops"))

    def test_no_block_has_4096_threads(self):
        body = "memref.store %f7, %v[%j] : !V"
        self.write(parallel("i", "c1", parallel("j", "c4096", body)))
        self.run_right()
        self.assertEqual(self.shapes(), [([1, 16, 1], [256, 1, 1])])
        self.write(parallel("i", "c1", parallel("j", "c4096", body, mapping("thread_x")), mapping("block_x")))
        self.assertRegex(self.failure("show", 2), r"f\.mlir:7:\d+: error: .*4096.*1024")

    def test_nested_single_parallel_loops_form_one_level(self):
        self.write(parallel("u", "c1", parallel("i", "c24", parallel("j", "c40", ADD))))
        self.run_right()
        self.assertEqual(self.shapes(), [([24, 1, 1], [40, 1, 1])])

    def test_a_mapped_loop_in_a_launch_is_refused(self):
        self.write(turning_row("scf.forall (%t) in (4) { } {mapping = [#gpu.thread<x>]}"))
        self.assertIn("each thread would run all of it", self.failure("show", 2))

    def test_a_trip_count_rounds_up(self):
        self.write(
            "scf.parallel (%i) = (%c3) to (%n) step (%c4) { memref.store %f77, %v[%i] : !V } " + mapping("block_z")
        )
        self.run_right()
        self.assertEqual(self.shapes(), [([1, 1, 5], [1, 1, 1])])

    def test_a_bound_is_found_through_min_and_products(self):
        extent = "%m = affine.min affine_map<(d0)[s0] -> (6, s0 - d0)>(%i)[%n]  %e = arith.muli %m, %m : index\n"
        self.write(parallel("i", "n", extent + parallel("j", "e", ADD, mapping("thread_x")), mapping("block_x")))
        self.run_right()
        self.assertEqual(self.shapes(), [([N, 1, 1], [36, 1, 1])])

    def test_a_mapping_has_a_map_and_a_bound(self):
        def swapping(bound):
            swap = "(d0) -> (d0 + 1 - (d0 mod 2) * 2)"
            return f"{{mapping = [#gpu.loop_dim_map<processor = thread_x, map = {swap}, bound = (d0) -> ({bound})>]}}"

        self.write(parallel("i", "c24", parallel("j", "c33", ADD, swapping("d0 + 1")), mapping("block_y")))
        self.run_right()
        self.assertEqual(self.shapes(), [([1, 24, 1], [34, 1, 1])])
        self.write(parallel("i", "c24", parallel("j", "c33", ADD, swapping("d0")), mapping("block_y")))
        self.assertIn("do not run each iteration of j exactly once", self.failure("show", 2))

    def test_a_processor_mapped_twice_is_refused(self):
        self.write(parallel("i", "c24", parallel("j", "c40", ADD, mapping("block_y")), mapping("block_y")))
        self.assertRegex(self.failure("show", 2), r"f\.mlir:7:1: error: the processor block_y is mapped twice")

    def test_other_attributes_stay_on_the_launch(self):
        self.write(parallel("i", "c24", COUNT_ROW, mapping("block_x").replace("{", '{tag = "a, b", ')))
        self.assertIn('} {tag = "a, b"}', stepwell("emit", self.source, "--as", "mlir").stdout)

    def test_options_place_loops(self):
        self.write(NEST)
        for options, shape in {
            ("loops=i:thread.y;j:block.z",): ([1, 1, 40], [1, 24, 1]),
            ("loops=i:block.x;j:sequential",): ([24, 1, 1], [1, 1, 1]),
            ("block-dims=1", "thread-dims=1"): ([24, 1, 1], [40, 1, 1]),
            ("block-dims=2", "thread-dims=0"): ([24, 40, 1], [1, 1, 1]),
            ("block-dims=0", "thread-dims=2"): ([1, 1, 1], [24, 40, 1]),
            ("block-dims=0", "thread-dims=0"): ([1, 1, 1], [1, 1, 1]),
        }.items():
            with self.subTest(options):
                flags = [f"--option=assign-processors.{option}" for option in options]
                self.run_right(*flags)
                self.assertEqual(self.shapes(*flags), [shape])
        for option, words in {
            "loops=x:block.x": "no such loop",
            "loops=i:warp": "place",
            "block-dims=3": "nested",
        }.items():
            self.assertIn(words, self.failure("show", 2, f"--option=assign-processors.{option}"))

    def test_a_false_claim_gets_a_warning_and_then_a_race(self):
        self.write(
            parallel(
                "j",
                "c24",
                "memref.store %f1, %v[%c0] : !V  %x = memref.load %v[%j] : !V"
                + """
          memref.store %x, %b[%j, %c0] : !M""",
            )
        )
        self.assertIn("it carries a dependence", stepwell("show", self.source).stderr)
        self.assertIn("race", self.failure("check", 1))
        stepwell("check", self.source, "--option=assign-processors.loops=j:sequential")

    def test_a_race_names_the_function_that_makes_each_access(self):
        load, store = "%x = memref.load %v[%c0] : !V", "memref.store %x, %v[%j] : !V"
        get = f"func.func private @get(%v: !V, %c0: index) -> f32 {{\n{load}\nreturn %x : f32 }}"
        self.write(parallel("j", "c24", f"%x = func.call @get(%v, %c0) : (!V, index) -> f32\n{store}"), get)
        self.assertRegex(self.failure("check", 1), r"race: .*writes v\[0\] on line 8 .*reads it on line 14;")
        put = f"func.func private @put(%v: !V, %j: index, %x: f32) {{\n{store}\nreturn }}"
        self.write(parallel("j", "c24", f"{load}\nfunc.call @put(%v, %j, %x) : (!V, index, f32) -> ()"), put)
        self.assertRegex(self.failure("check", 1), r"race: .*writes v\[0\] on line 14 .*reads it on line 7;")

    def test_a_launch_races_without_its_barrier(self):
        self.write(turning_row("gpu.barrier"))
        compare(self.source, self.data, "sim", {"b": self.inputs["a"][:, ::-1]})
        self.write(turning_row(""))
        self.assertRegex(self.failure("check", 1), r"race: .*row")

    def test_the_output_of_mlir_is_checked(self):
        passes = [
            "--pass-pipeline=builtin.module(func.func(convert-affine-for-to-gpu),gpu-kernel-outlining,nvvm-attach-target)"
        ]
        self.write(NEST)
        right = run_with_mlir(self.source, "f", [N], self.inputs)
        self.source.write_text(output_of(tool("mlir-opt"), self.source, *passes).stdout)
        compare(
            self.source,
            [f"--input=arg{1 + i}={self.folder}/{name}.npy" for i, name in enumerate("ab")],
            "sim",
            {"arg2": right["b"]},
        )
        # MLIR maps this nest too, though it is not parallel.
        self.write(DOWN_COLUMNS)
        self.source.write_text(output_of(tool("mlir-opt"), self.source, *passes).stdout)
        self.assertIn("race", self.failure("check", 1))


if __name__ == "__main__":
    unittest.main()
