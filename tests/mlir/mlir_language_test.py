"""What is read, with MLIR's own lowering as the judge; and what is refused."""

import sys
import unittest
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "random"))

from comparing import compare, output_of, stepwell
from function_case import FunctionCase
from mlir_tools import run_with_mlir, tool


def each_float(code: str) -> str:
    """From %x and %y to %z."""
    return f"""affine.for %i = 0 to 24 {{ affine.for %j = 0 to 40 {{
      %x = affine.load %a[%i, %j] : !M
      %y = affine.load %b[%i, %j] : !M
      {code}
      affine.store %z, %b[%i, %j] : !M }} }}"""


def each_integer(code: str) -> str:
    return f"""affine.for %i = 0 to 32 {{
      %x = affine.load %k[%i] : !K
      %y = affine.load %k[%i + 32] : !K
      {code}
      affine.store %z, %k[%i] : !K }}"""


def doubled(view: str, kind: str, rows: int, columns: int) -> str:
    return f"""{view}
      scf.forall (%i, %j) in ({rows}, {columns}) {{
        %x = memref.load %w[%i, %j] : {kind}
        %y = memref.load %a[%i, %j] : !M
        %z = arith.addf %x, %y : f32
        memref.store %z, %w[%i, %j] : {kind} }}"""


STRIDED = "memref<5x9xf32, strided<[80, 3], offset: 42>>"
TURNED = "memref<40x24xf32, strided<[1, 40]>>"
RECAST = "memref<6x7xf32, strided<[100, 2], offset: 5>>"
PROGRAMS = {
    "a strided subview": doubled(f"%w = memref.subview %b[1, 2] [5, 9] [2, 3] : !M to {STRIDED}", STRIDED, 5, 9),
    "a transpose": doubled(f"%w = memref.transpose %b (i, j) -> (j, i) : !M to {TURNED}", TURNED, 20, 24),
    "a reinterpreted buffer": doubled(
        f"%w = memref.reinterpret_cast %v to offset: [5], sizes: [6, 7], strides: [100, 2] : !V to {RECAST}",
        RECAST,
        6,
        7,
    ),
    "an expanded shape": doubled(
        "%w = memref.expand_shape %v [[0, 1]] output_shape [50, 100] : !V into memref<50x100xf32>",
        "memref<50x100xf32>",
        9,
        30,
    ),
    "a collapsed shape": """%w = memref.collapse_shape %b [[0, 1]] : !M into memref<960xf32>
      affine.for %i = 0 to 900 { affine.store %f7, %w[%i + 3] : memref<960xf32> }""",
    "a dynamic allocation": """%t = memref.alloc(%n) : memref<?xf32>
      %d = memref.dim %t, %c0 : memref<?xf32>
      affine.for %i = 0 to %d { %x = affine.load %v[%i] : !V  affine.store %x, %t[%i] : memref<?xf32> }
      affine.for %i = 0 to %d {
        %x = affine.load %t[symbol(%n) - 1 - %i] : memref<?xf32>  affine.store %x, %v[%i] : !V }
      memref.dealloc %t : memref<?xf32>""",
    "a copy": "memref.copy %a, %b : !M to !M",
    "linalg": """%t = memref.alloc() : memref<40x24xf32>
      %p = memref.alloc() : memref<40x40xf32>
      linalg.transpose ins(%a : !M) outs(%t : memref<40x24xf32>) permutation = [1, 0]
      linalg.fill ins(%f1 : f32) outs(%p : memref<40x40xf32>)
      linalg.matmul ins(%t, %b : memref<40x24xf32>, !M) outs(%p : memref<40x40xf32>)
      linalg.matmul ins(%a, %p : !M, memref<40x40xf32>) outs(%b : !M)""",
    "carried values that trade places": """affine.for %i = 0 to 24 {
      %r:2 = scf.for %j = %c0 to %c7 step %c2 iter_args(%p = %f1, %q = %f2) -> (f32, f32) {
        %x = memref.load %a[%i, %j] : !M
        %s = arith.addf %p, %x : f32
        scf.yield %q, %s : f32, f32 }
      affine.store %r#0, %b[%i, 0] : !M
      affine.store %r#1, %b[%i, 1] : !M }""",
    "a load of no indices, before a store": each_float("""%t = memref.alloca() : memref<f32>
      memref.store %x, %t[] : memref<f32>
      %old = memref.load %t[] : memref<f32>
      memref.store %y, %t[] : memref<f32>
      %z = arith.addf %old, %y : f32"""),
    "an empty range whose length overflows": """affine.for %i = 0 to 24 {
      %x = affine.load %k[%i] : !K
      %w = index.casts %x : i32 to index
      %high = index.or %w, %c4611686018427387904
      %from = index.maxs %high, %c4611686018427388000
      %to = index.sub %c0, %from
      affine.store %f7, %b[%i, 0] : !M
      scf.for %j = %from to %to step %c1 { memref.store %f7, %b[%i, %c1] : !M } }""",
    "a switch": each_float("""%m = arith.remui %j, %c3 : index
      %z = scf.index_switch %m -> f32 case 0 { scf.yield %x : f32 } case 2 { scf.yield %f3 : f32 }
           default { scf.yield %y : f32 }"""),
    "an atomic update": """scf.forall (%i, %j) in (24, 40) {
      %x = memref.load %a[%i, %j] : !M
      %old = memref.atomic_rmw addf %x, %v[%j] : (f32, !V) -> f32 }""",
    "a delinearised index": """affine.for %t = 0 to 960 {
      %p:2 = affine.delinearize_index %t into (24, 40) : index, index
      %x = memref.load %a[%p#0, %p#1] : !M
      %u = affine.linearize_index [%p#1, %p#0] by (40, 24) : index
      memref.store %x, %v[%u] : !V }""",
    "NaN in comparisons": each_float("""%q = arith.divf %x, %y : f32
      %u = arith.cmpf ult, %q, %x : f32
      %m = arith.maximumf %q, %y : f32
      %o = arith.minnumf %q, %y : f32
      %z = arith.select %u, %m, %o : f32"""),
    "half precision": each_float("""%q = arith.divf %x, %f7 : f32
      %h = arith.truncf %q : f32 to f16
      %g = arith.mulf %h, %h : f16
      %z = arith.extf %g : f16 to f32"""),
    "a sum that wraps": each_integer("""%s = arith.addi %x, %y : i32
      %less = arith.cmpi slt, %s, %x : i32
      %z = arith.extsi %less : i1 to i32"""),
    "an index of 64 bits": each_integer("""%w = index.casts %x : i32 to index
      %p = index.mul %w, %w
      %q = index.ceildivs %p, %c1000000007
      %r = index.xor %q, %i
      %z = index.casts %r : index to i32"""),
    "a counter that outgrows 32 bits": each_integer("""%p = arith.muli %i, %c1000000000 : index
      %q = arith.remsi %p, %c77 : index
      %z = arith.index_cast %q : index to i32"""),
    "wide products": each_integer("""%low, %high = arith.mulsi_extended %x, %y : i32
      %same, %top = arith.mului_extended %x, %y : i32
      %z = arith.subi %high, %top : i32"""),
    "bits": each_integer("""%p = math.ctpop %x : i32
      %l = math.ctlz %p : i32
      %t = math.cttz %y : i32
      %s = arith.shli %l, %t : i32
      %f = arith.uitofp %x : i32 to f32
      %g = arith.bitcast %f : f32 to i32
      %z = arith.addi %s, %g : i32"""),
}
MATHS = ["exp", "exp2", "expm1", "log", "log1p", "log2", "sqrt", "rsqrt", "sin", "cos", "tan", "tanh", "erf", "atan"]
MATHS += ["absf", "ceil", "floor", "round", "roundeven", "trunc", "cbrt"]
# Each is refused on its first line.
REFUSED = {
    "one-shot-bufferize": "%t = tensor.empty() : tensor<4xf32>",
    "reads scalar code": "%t = vector.load %v[%c0] : !V, vector<4xf32>",
    "tosa-to-linalg": "%t = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>",
    "does not read my.operation": '"my.operation"() : () -> ()',
    "scf.while": "scf.while : () -> () { %no = arith.constant false  scf.condition(%no) } do { scf.yield }",
    "undeclared SSA value": "memref.store %nothing, %v[%c0] : !V",
    "calls itself": "func.call @f(%n, %a, %b, %v, %k) : (index, !M, !M, !V, !K) -> ()",
    "which buffer": "%t = arith.constant true  %w = arith.select %t, %a, %b : !M",
    "rounding mode": "%t = arith.truncf %f1 upward : f32 to f16",
    "i7": "%t = arith.constant 1 : i7",
    "32 bits": "affine.for %i = 0 to 5000000000 { affine.store %f1, %v[0] : !V }",
    "old value": "%x = memref.atomic_rmw addf %f1, %v[%c0] : (f32, !V) -> f32  memref.store %x, %v[%c1] : !V",
}


def filling(name: str, value: int) -> str:
    return f"""func.func @{name}(%out: memref<3xi32>) {{
      %x = arith.constant {value} : i32
      affine.for %i = 0 to 3 {{ affine.store %x, %out[%i] : memref<3xi32> }}
      return }}\n"""


class MlirLanguageTest(FunctionCase):
    def test_each_program_is_right_and_parallel(self):
        for name, body in PROGRAMS.items():
            with self.subTest(name):
                self.write(body)
                self.assertGreater(max(kernel["threads"] for kernel in self.run_right()["kernels"]), 10)

    def test_maths(self):
        for name in MATHS:
            with self.subTest(name):
                self.write(each_float(f"%q = arith.divf %x, %f4 : f32  %z = math.{name} %q : f32"))
                right = run_with_mlir(self.source, "f", [20], self.inputs)
                compare(self.source, self.data, "sim", right, 1e-5)

    def test_a_fused_product_of_doubles_has_a_warning(self):
        self.write("%x = arith.constant 0.1 : f64  %y = math.fma %x, %x, %x : f64")
        self.assertRegex(stepwell("run", self.source).stderr, r"f\.mlir:6:\d+: warning: .*rounds twice")

    def test_calls_are_inlined_and_globals_have_their_values(self):
        self.write(
            each_float("%z = func.call @weigh(%x, %j) : (f32, index) -> f32"),
            """memref.global constant @weights : memref<3xf32> = dense<[1.0, -2.0, 5.0]>
            func.func private @weigh(%x: f32, %j: index) -> f32 {
              %all = memref.get_global @weights : memref<3xf32>
              %w = affine.load %all[%j mod 3] : memref<3xf32>
              %y = arith.mulf %x, %w : f32
              return %y : f32 }""",
        )
        self.assertEqual(len(self.run_right()["kernels"]), 1)

    def test_generic_form(self):
        self.write(PROGRAMS["carried values that trade places"])
        right = run_with_mlir(self.source, "f", [20], self.inputs)
        self.source.write_text(output_of(tool("mlir-opt"), self.source, "--mlir-print-op-generic").stdout)
        places = {"a": "arg1", "b": "arg2"}
        flags = [f"--input={place}={self.folder / name}.npy" for name, place in places.items()]
        compare(self.source, flags, "sim", {"arg2": right["b"]})

    def test_results_are_outputs(self):
        self.source.write_text("""func.func @f(%x: i32) -> (i32, memref<2xi32>) {
          %t = memref.alloc() : memref<2xi32>
          linalg.fill ins(%x : i32) outs(%t : memref<2xi32>)
          %y = arith.muli %x, %x : i32
          return %y, %t : i32, memref<2xi32> }""")
        compare(self.source, ["--set=x=7"], "sim", {"result0": np.array(49), "result1": np.array([7, 7])})

    def test_each_refusal_is_at_its_operation(self):
        for words, body in REFUSED.items():
            with self.subTest(words):
                self.write(body)
                self.assertRegex(self.failure("show", 2), rf"(?s)f\.mlir:6:\d+: error: .*{words}")

    def test_a_function_is_chosen_among_parts(self):
        broken = "func.func @broken() {\n  nonsense\n}\n"
        self.source.write_text("// -----\n".join([filling("one", 1), broken, filling("two", 2), filling("one", 3)]))
        run = compare(self.source, [], "sim", {"out": np.full(3, 1)})
        self.assertIn("two and one#2, which --function chooses", run["warnings"])
        compare(self.source, ["--function=two"], "sim", {"out": np.full(3, 2)})
        compare(self.source, ["--function=one#2"], "sim", {"out": np.full(3, 3)})
        self.assertIn("f.mlir:7:3: error", self.failure("show", 2, "--function=broken"))
        self.assertIn("did you mean 'two'", self.failure("show", 2, "--function=tow"))

    def test_a_transform_script_is_passed_over(self):
        script = "transform.named_sequence @main(%root: !transform.any_op {transform.readonly}) {\ntransform.yield }"
        self.write("memref.copy %a, %b : !M to !M", script)
        compare(self.source, self.data, "sim", {"b": self.inputs["a"]})

    def test_printing_is_passed_over(self):
        self.write(
            """%u = memref.cast %b : !M to memref<*xf32>
            gpu.host_register %u : memref<*xf32>
            memref.copy %a, %b : !M to !M
            func.call @printMemrefF32(%u) : (memref<*xf32>) -> ()""",
            "func.func private @printMemrefF32(memref<*xf32>)",
        )
        compare(self.source, self.data, "sim", {"b": self.inputs["a"]})
        self.assertIn("prints nothing", stepwell("diff", self.source, "source").stdout)


if __name__ == "__main__":
    unittest.main()
