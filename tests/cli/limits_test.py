"""The limits of docs/architecture.md: just below each a program works, and far above it is refused by name."""

import os
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from command_case import CommandCase

LARGEST = 2_100_000_000
INT_MAX = 2**31 - 1
COUNT = "%r = memref.atomic_rmw addi %one, %b[%zero] : (i32, memref<64xi32>) -> i32"


def pipe(value):
    return f"output out[64];\ninput in: i32[64];\nout(x) = {value};\nout.gpu_tile(x, xo, xi, 32);\n"


def loop(body):
    return f"stepwell-loop 1 next simplify\ninput a: i32[64]\ninout b: i32[64]\nfor i in 0..64 {{\n{body}\n}}\n"


def c(body):
    return f"void f(int n, int a[64], int b[64]) {{\nfor (int i = 0; i < 64; i++) {{\n{body}\n}}\n}}\n"


def mlir(body):
    constants = "%one = arith.constant 1 : i32\n%zero = arith.constant 0 : index"
    return f"func.func @f(%b: memref<64xi32>, %n: index) {{\n{constants}\n{body}\nreturn\n}}\n"


def c_nest(depth):
    return c("".join(f"for (int j{j} = 0; j{j} < 1; j{j}++)\n" for j in range(depth)) + "b[i] = 1;")


def mlir_nest(depth):
    return mlir("".join(f"affine.for %j{j} = 0 to 1 {{\n" for j in range(depth)) + COUNT + "\n}" * depth)


NESTED = {
    "parentheses.pipe": lambda n: pipe("(" * n + "in(x)" + ")" * n),
    "chain.pipe": lambda n: pipe("in(x)" + " ^ x" * n),
    "branches.loop": lambda n: loop("if a[i] > 5 {\n" * n + "b[i] = 1\n" + "}\n" * n),
    "parentheses.c": lambda n: c("b[i] = " + "(" * n + "a[i]" + ")" * n + ";"),
    "chain.c": lambda n: c("b[i] = a[i]" + " ^ i" * n + ";"),
    "complements.c": lambda n: c("b[i] = " + "~" * n + "a[i];"),
    "branches.c": lambda n: c("if (a[i])" * n + "b[i] = 1;"),
    "else.c": lambda n: c("if (a[i] == 1) b[i] = 1; else " * n + "b[i] = 2;"),
    "macro.c": lambda n: "#define F(x) x\n" + c("b[i] = " + "F(" * n + "1" + ")" * n + ";"),
    "condition.c": lambda n: "#if " + "!!" * n + "1\n#endif\n" + c("b[i] = 1;"),
    "types.c": lambda n: (
        "typedef int t0;"
        + "".join(f"typedef t{j} *t{j + 1};" for j in range(n))
        + c(f"b[i] = sizeof(t{n});\n#pragma scop\nb[i] = 1;\n#pragma endscop\nt{n} unused;")
    ),
    "regions.mlir": lambda n: mlir_nest(n // 2),
}


class Limits(CommandCase):
    def answer(self, command, name, text, *words, status=0):
        (self.folder / name).write_text(text)
        return self.stepwell(command, name, *words, status=status)

    def test_nesting(self):
        for name, program in NESTED.items():
            with self.subTest(name):
                self.answer("check", name, program(980))
                refusal = self.answer("report", name, program(60_000), status=2)
                self.assertRegex(refusal, rf"^{name}:\d+:\d+: error: .* the limit of \d+")

    def test_a_macro_that_doubles_and_a_long_table(self):
        doubling = "#define A0 i +\n" + "".join(f"#define A{j + 1} A{j} A{j}\n" for j in range(40))
        self.assertIn("100000 tokens", self.answer("report", "a.c", doubling + c("b[i] = A40 1;"), status=2))
        self.answer("report", "a.c", "int table[] = {" + "1," * 100_000 + "};" + c("b[i] = 1;"))

    def test_a_deep_nest_of_loops_stays_as_it_is(self):
        self.assertEqual(len(self.json_of("a.c", c_nest(31))["kernels"]), 1)
        for name, text in (("a.c", c_nest(200)), ("a.mlir", mlir_nest(200))):
            self.assertIn("deeper than the limit of 32 loops", self.answer("check", name, text))

    def json_of(self, name, text, *words):
        (self.folder / name).write_text(text)
        return self.json("report", name, *words)

    def test_the_size_of_a_source(self):
        text = pipe("x")
        self.answer("check", "big.pipe", text + "/" * ((16 << 20) - len(text)))
        for size in ((16 << 20) + 1, 8 << 30):
            os.truncate(self.folder / "big.pipe", size)
            self.assertIn("16 MiB", self.stepwell("report", "big.pipe", status=2))

    def test_the_largest_loop_gets_all_its_blocks(self):
        for name, text in (
            ("a.pipe", f"output out[{LARGEST}];\nout(x) = u8(x);\nout.gpu_tile(x, xo, xi, 256);"),
            ("a.mlir", mlir(f"affine.parallel (%i) = (0) to ({LARGEST}) {{ {COUNT} }}")),
        ):
            self.assertEqual(self.json_of(name, text)["kernels"][0]["grid"], [LARGEST // 256, 1, 1])

    def test_a_count_of_tiles_never_wraps_around(self):
        split = "output out[1];\nout(x) += r;\nout.update().split(r, ro, ri, 256);"
        fused = "rdom r(0, n, 0, n);\noutput out[1];\nout(x) += r.x;\nout.update().fuse(r.x, r.y, both);"
        for name, text, n in (
            ("a.pipe", "const n = 1;\noutput out[n];\nout(x) = u8(x);\nout.gpu_tile(x, xo, xi, 256);", INT_MAX),
            ("a.pipe", "const n = 1;\nrdom r(0, n);\n" + split, INT_MAX),
            ("a.pipe", "param n: i32 = 1;\nrdom r(0, n);\n" + split, INT_MAX),
            ("a.pipe", "param n: i32 = 1;\n" + fused, 100_000),
            ("a.c", c("for (int k = 0; k < n; k++) b[i] ^= k;"), INT_MAX),
            ("a.c", c(f"for (int k = 0; k < {INT_MAX}; k++) b[i] ^= k;"), 1),
            ("a.mlir", mlir(f"affine.parallel (%i) = (0) to ({INT_MAX}) {{ {COUNT} }}"), 1),
            ("a.mlir", mlir(f"affine.parallel (%i) = (0) to (symbol(%n)) {{ {COUNT} }}"), INT_MAX),
        ):
            with self.subTest(text):
                refusal = self.answer("report", name, text, f"--set=n={n}", status=2)
                self.assertRegex(refusal, rf"{name}:\d+:\d+: error: .*({LARGEST}|32 bits)")

    def test_a_loop_that_is_not_reached_may_be_as_long_as_it_likes(self):
        self.answer("check", "a.c", c("if (n < 100) for (int k = 0; k < n*n; k++) b[i] ^= k;"), "--set=n=100000")

    def test_nodes(self):
        def unrolled(n):
            return f"output out[{n}];\nout(x) = x;\nout.split(x, xo, xi, {n}).unroll(xi);"

        def inlined(n):
            steps = "".join(f"f{j + 1}(x) = f{j}(2*x) + f{j}(2*x + 1);\n" for j in range(n))
            return f"f0(x) = x;\n{steps}" + pipe(f"f{n}(x)")

        self.answer("report", "a.pipe", unrolled(50_000))
        self.assertIn("5000000 nodes", self.answer("report", "a.pipe", unrolled(1 << 24), status=2))
        self.answer("report", "a.pipe", inlined(12))
        self.assertIn("500000 nodes", self.answer("report", "a.pipe", inlined(60), status=2))

    def test_only_a_hundred_warnings_are_printed(self):
        printed = self.answer("show", "a.pipe", "".join(f"f{j}(x) = x;\n" for j in range(300)) + pipe("x"))
        self.assertEqual(printed.count("warning:"), 100)
        self.assertIn("all 300 warnings", printed)


if __name__ == "__main__":
    unittest.main()
