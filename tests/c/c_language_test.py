"""C as people write it, with gcc as the judge; and what is refused."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "random"))

from comparing import compare, failure_of, input_flags, stepwell
from random_nests import run_with_gcc

HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("assert", "math", "stddef", "stdint", "stdio", "stdlib", "string")
)
MIN = "#define MIN(a, b) ((a) < (b) ? (a) : (b))\n"
USUAL = "double a[24][24], double b[24][24], double *v, int *k"
SHAPES = {"a": (24, 24), "b": (24, 24), "v": (600,), "k": (600,)}
EACH = "for (int i = 0; i < n; i++)"
EACH_PAIR = EACH + " for (int j = 0; j < m; j++)"

# Each must run on several threads.
PARALLEL = {
    "down, by three": "for (int i = n - 1; i >= 0; i -= 3) v[i] += i;",
    "not equal": "for (int i = 2; i != n; ++i) v[i] += i;",
    "bound first": "for (int i = 0; n > i; i = 2 + i) v[i] += i;",
    "a test that steps": "for (int i = n; i-- > 0;) v[i] += i;",
    "size_t": "for (size_t i = 0; i < (size_t)n; i++) v[2 * i + 1] += i;",
    "a narrow counter": "for (uint8_t i = 0; i < 200; i++) v[i] += i;",
    "a short counter": "for (short i = n; i > 0; i--) v[i] += i;",
    "a long counter in a condition": "for (long i = 0; i < n; i++) if (i < m - 1) v[i] = v[m - 1];",
    "a branch that is never taken": f"{EACH} {{ double t = v[i]; for (int j = 0; j < m; j += 2) "
    "a[i][j] = j % 2 ? t : 1; }",
    "two bounds": "for (int i = 0; i < n && i < m; i++) v[i] += i;",
    "two counters": "for (int i = 0, j = 5; i < n; i++, j += 2) v[j] += i;",
    "while": "int i = 1; while (i <= n) { v[i] += i; i++; }",
    "the counter afterwards": "int i; for (i = 0; i < n; i += 4) v[i] += 1; k[0] = i;",
    "quotients below zero": "for (int i = -9; i < n; i++) v[i + 9] = a[i / 4 + 3][i % 3 + 2];",
    "branches": f"{EACH_PAIR} if (i > j && (i + j) % 2) a[i][j] = 1; else if (i == 3) b[i][j] = 2; else a[i][j] *= 3;",
    "a ternary that guards a read": f"{EACH} a[0][i] = i > 0 ? v[i - 1] : -1;",
    "and, which guards a read": f"{EACH} if (i > 0 && v[i - 1] > 0.5) a[0][i] = 7;",
    "chains": f"{EACH_PAIR} a[i][j] = b[i][j] = k[i] = k[i];",
    "compound assignments": f"{EACH} {{ k[i] *= 1.5; k[i] <<= 2; k[i] %= 7; k[i] ^= i; v[i] /= 3; v[i]--; }}",
    "casts": f"{EACH} {{ v[i] = (float)v[i] + (int)(v[i] * -9); k[i] = (uint8_t)(k[i] * 9) + (int8_t)(k[i] * 5); }}",
    "promotions": f"{EACH} {{ float x = v[i]; v[i] = sqrt(x) + sqrtf(x) + x * 0.1 + x * 0.1f + (k[i] - 50) / 7; }}",
    "math.h": f"{EACH} v[i] = fmax(exp(v[i]), pow(v[i], 2)) + fabs(log1p(v[i])) + round(v[i] * 9) + abs(k[i] - 9);",
    "a private scalar": f"double s; {EACH} {{ s = 0; for (int j = 0; j < m; j++) s += a[i][j]; v[i] = s; }}",
    "a private array": f"double t[2]; {EACH} {{ t[0] = v[i]; t[1] = 2; for (int j = 0; j < 2; j++) "
    "a[i][j] = t[1 - j]; }",
    "set before the region": f"double w[3] = {{1, 2}}, s = v[0];\n#pragma scop\n{EACH} v[i] = w[i % 3] * s;\n"
    "#pragma endscop\n",
    "flat": f"{EACH_PAIR} v[i * m + j] += a[i][j];",
    "flat, in three dimensions": f"{EACH_PAIR} for (int c = 0; c < 2; c++) v[(c * n + i) * m + j] += c;",
    "a flat wavefront": "for (int i = 1; i < n; i++) for (int j = 1; j < m; j++) "
    "v[i*m + j] += v[(i-1)*m + j] + v[i*m + j-1];",
    "a pointer to a row": f"{EACH} {{ double *row = v + i * m; for (int j = 0; j < m; j++) *(row + j) += a[i][j]; }}",
    "a gather": f"{EACH} a[1][i] = v[k[i]];",
    "a condition on data": f"{EACH_PAIR} if (a[i][j] > 0.5) b[i][j] = a[i][j];",
    "an inner bound from data": f"{EACH} for (int j = 0; j < k[i] % 9; j++) a[i][j] += 1;",
    "a local struct": f"struct {{ double x, y; }} p; {EACH} {{ p.x = v[i]; p.y = p.x * 2; a[0][i] = p.x + p.y; }}",
    "the user's word": f"for (int i = 0; i < 40; i++) k[i] = 39 - i;\n#pragma omp parallel for\n{EACH} v[k[i]] = i;",
    "a struct through its own field": f"struct {{ int to; double x; }} p[40]; {EACH} {{ p[i].to = (i + 5) % n; "
    "p[i].x = v[i]; }"
    f"{EACH} p[i] = p[p[i].to]; {EACH} v[i] = p[i].x;",
    "a struct that is chosen or listed": f"typedef struct {{ double x, y; }} P; {EACH} {{ P p = {{v[i], i}}, q = {{1}};"
    "p = (P){p.y, p.x}; q = i % 2 ? p : q; a[0][i] = q.x - 3 * q.y; }",
    "a signed counter and an unsigned bound": f"unsigned r = m; {EACH} for (int d = i - 9; d <= r; d++) v[i] += d;",
    "an unsigned counter that ends by wrapping": "for (size_t i = n - 1; i < n; i--) v[i] += i;",
    "a negated test": "for (int i = 0; !(i >= n); i++) v[i] += i;",
    "a step in a subscript": "int i = 0; while (i < n) v[i++] = 7; k[0] = i;",
    "static locals": f"static double z[3]; static int y; {EACH} v[i] = z[i % 3] + y + i;",
    "memset": f"memset(v + 2, 0, n * sizeof *v); memset(a, 0, 3 * sizeof a[0]); {EACH} v[i] += i;",
    "assert": f"assert(n > 0); {EACH} v[i] += i;",
    "a clamp by if": f"{EACH_PAIR} {{ int y = i - 2; if (y < 0) y = 0; if (y >= 9) y = 8; a[i][j] = v[y * m + j]; }}",
    "flat, under a bound from data": f"{EACH} for (int r = 0; r < k[i] % 3; r++) for (int j = 0; j < m; j++) "
    "v[i*m + j] += r;",
    "flat, with a row from data": f"{EACH_PAIR} v[k[i] % 9 * m + j] += i;",
    "flat, with a column from data": f"{EACH_PAIR} v[i * 16 + (k[i + j] & 15)] += j;",
    "a bound from a hash of data": f"{EACH} for (int j = 0; j < k[i] * 2654435761u % 7; j++) a[i][j] += 1;",
    "a bound from a hash of a counter": f"{EACH} {{ unsigned h = i * 2654435761u; for (int j = 0; j < h >> 28; j++) "
    "a[i][j] += 1; for (int j = 0; j < i * 40503u * 40503u % 7; j++) b[i][j] += 1; }",
    "a bound from data made unsigned": f"{EACH} {{ int d = k[i] - 50; for (int j = 0; j < d % 7u; j++) a[i][j] += 1; "
    "for (int j = 0; j < (d < 5u ? d : 5u); j++) b[i][j] += 1; }",
    "a bound from high bits": f"{EACH} {{ uint64_t w = (uint64_t)(k[i] % 9) << 32; "
    "for (int j = 0; j < (int)(w >> 32); j++) a[i][j] += 1; }",
    "a wide test beside the bound": "long w = (long)k[0] << 32; for (int i = 0; i < n && w > 5; i++) v[i] = 7;",
    "a counter that is scaled past 32 bits": f"{EACH} v[i] = (long)i * 64 * 64 * 64 * 64 * 64 > 5;",
    "ldexp past a double's range": f"{EACH} v[i] = ldexp(v[i] * 1e-300, 1100) + ldexpf(0, 2000) "
    "+ ldexp(v[i] * 1e300, -1100) * 1e60;",
    "an unsigned difference": "for (unsigned i = 0; i < n - 1u; i++) v[i] += i;",
    "size_t in blocks": "size_t z = n; for (size_t t = 0; t < z; t += 4) for (size_t j = 0; j < MIN(z - t, 4); j++) "
    "for (size_t c = 0; c < z - t - j - 1; c++) a[t + j][c] += 1;",
    "unsigned differences that wrap": f"{EACH} {{ for (int j = 0; j < MIN(i - 3u, 5u); j++) a[i][j] += 1; "
    "for (unsigned j = (i - 3u) % 7; j < 9; j++) b[i][j] += 1; }",
    "bounds that stand for no limit": "k[0] = INT32_MAX; for (int i = 0; i < n && i < SIZE_MAX; i++) v[i] += 1; "
    "for (int i = 0; i < n && i < INT32_MAX; i += 2) v[i] += 2; for (int i = 0; i < n && i <= k[0]; i++) v[i] += 4;",
    "a bound of 64 bits from data": "long w = (long)(k[0] + 1) << 32; for (long i = 0; i < n && i < w; i++) v[i] = 7;",
    "rows that start past 32 bits": f"{EACH} {{ size_t s = (size_t)k[i] << 32; "
    "for (size_t j = s; j < s + 5; j++) a[i][j - s] = j; }",
    "a value that is never met": "for (int i = 0; i != n && i < 30; i += 2) v[3 * i] = 1; "
    "for (int i = 0; i < n && i != -1; i++) a[0][i] = 1;",
    "a typedef's size": "typedef double R[m++]; k[0] = m; m = 2; R t[2]; __typeof__(t) s; s[1][12] = t[1][12] = 3; "
    f"{EACH} v[i] = t[1][12] + s[1][12];",
    "a static that is written": f"static int calls = 5; static double z[3] = {{1, 2}}; calls++; z[2] += 4; "
    f"{EACH} v[i] = z[i % 3] * calls;",
    "a guard clause": f"if (n < 2) return; {EACH} v[i] += 1;",
    "a typedef and a macro": f"typedef double real;\n#define AT(y, x) a[y][x]\n{EACH_PAIR} AT(i, j) "
    "= (real)j / (i + 1);",
}
# Each would be wrong in parallel.
ORDERED = {
    "a scatter": f"{EACH} v[k[i] % 3] = v[k[i] % 3] / 2 + i;",
    "a scalar that lasts": f"double s = 1; {EACH} {{ s = s / 2 + v[i]; v[i] = s; }}",
    "a last value under a condition": f"double s = 0; {EACH} {{ if (v[i] > 0.7) s = v[i]; a[0][i] = s; }}",
    "a last value afterwards": f"double s = 0; {EACH} {{ s = v[i]; a[0][i] = s; }} b[0][0] = s;",
    "rows that overlap": f"{EACH} for (int j = 0; j < m + 3; j++) v[i * m + j] = v[i * m + j] / 2 + i;",
    "a reduction clause": f"double s = 0;\n#pragma omp parallel for reduction(+: s)\n{EACH} s += v[i];\nb[0][0] = s;",
    "an early return with more in it": f"if (n < 20) {{ v[0] = 3; return; }}\n#pragma scop\n{EACH} v[i] = 1;\n"
    "#pragma endscop\n",
    "a column from data that leaves its row": f"{EACH_PAIR} v[i * 16 + (k[i + j] & 31)] = v[i * 16] / 2 + j;",
    "a counter that data step": f"int c = 0; {EACH} if (v[i] > 0.5) a[0][c++] = v[i];",
    "a scalar through a pointer": f"int c = 0, *p = &c; {EACH} {{ v[i] = c; *p += 2; }}",
    "a sum through a pointer": f"double s = 0, *p = &s; {EACH} *p += v[i]; v[0] = s;",
    "an argument through a pointer": f"int *p = &m; {EACH} {{ v[i] = m; *p += 1; }}",
    "a field through a pointer": f"struct S {{ int c, d; }} s = {{0}}, *p = &s; {EACH} {{ v[i] = s.c + s.d; p->c++; "
    "(&s)->d += 9; }",
    "a struct through its address": f"struct S {{ int c; }} s = {{0}}; {EACH} {{ v[i] = s.c; *&s = (struct S){{i}}; }}",
    "fields whose names start alike": "struct { int n, nx; } s = {0}; for (s.nx = 0; s.nx < n; s.nx++) "
    "v[s.nx] = s.n += k[s.nx];",
    "a start below 0, as unsigned": "for (int i = n; i > 5u - m; i--) v[i] = 1;",
    "counters past 32 bits": "for (long i = 5000000000; i < 9000000000; i += 1000000000) v[i / 1000000000] = i; "
    "for (unsigned i = 3000000000; i < 3000000005; i++) a[0][i % 10] = i;",
    "an empty range of extremes": "k[0] = INT32_MAX; k[1] = INT32_MIN; int i; for (i = 3; i < k[1]; i++) v[0]++; "
    "k[2] = i; for (i = k[1]; i >= k[0]; i--) v[1]++; k[3] = i;",
    "a static seed": f"static unsigned seed = 12345; {EACH} k[i] = (seed = seed * 1103515245 + 12345) >> 16;",
    "a pragma that is switched off": f"\n#if 0\n#pragma pencil independent\n#endif\n{EACH} v[i + 1] += v[i];",
}
REFUSED = {
    "while": "while (k[0] > 0) k[0] /= 2;",
    "do": "do { v[0]++; } while (v[0] < 3);",
    "break": f"{EACH} {{ if (k[i]) break; v[i] = 1; }}",
    "goto": f"{EACH} {{ goto end; }} end:;",
    "switch": f"{EACH} switch (k[i]) {{ case 1: v[i] = 1; }}",
    "printf": f'{EACH} printf("%d", i);',
    "return": f"{EACH} if (k[i]) return;",
    "long double": f"{EACH} v[i] = (long double)v[i] * 3;",
    "pointer": f"{EACH} *v++ = 1;",
    "counted": "for (int i = 1; i < n; i *= 2) v[i] = 1;",
    "not a counted": "int i, *p = &i; for (i = 0; i < n; i++) { v[i] = 1; *p += 1; }",
    "by a constant": "struct { int d; } s = {1}, *p = &s; for (int i = 0; i < n; i += p->d) v[i] = s.d++;",
    "set through another": f"double *p = v, **q = &p; {EACH} {{ *p = i; *q = v + 5; }}",
    "floating-point": "for (int i = 0; i < v[0]; i++) k[i] = 1;",
    "which its body changes": "for (int i = 0; i < k[0]; i++) k[i] = 1;",
    "would not end": "for (unsigned i = n; i >= 0; i--) v[i] = 1;",
    "wrap": "for (uint8_t i = 250; i != 4; i++) v[i] = 1;",
    "wrap around": "for (uint8_t i = 0; i < 300; i++) v[i] = 1;",
    "stepped by a constant": "for (int i = 250; i != 4; i = (uint8_t)(i + 1)) v[i] = 1;",
    "a range of elements": "int t[6] = {[0 ... 3] = m++}; v[0] = t[1];",
    "stepped": f"v += 5;\n#pragma scop\n{EACH} v[i] = 1;\n#pragma endscop\n",
    "union": "union { int i; float x; } u; u.i = k[0]; v[0] = u.x;",
    "volatile": f"volatile int x = 1; {EACH} v[i] = x;",
    "undeclared identifier": "v[z] = 1;",
}
# Each is a counted loop where m is 13, and wraps around at the value given.
CHECKED = {
    "for (int i = 0; i < 9 && i < m - 5u; i++) v[i] = 1;": 4,
    "for (size_t i = 0; i < m; i++) v[i] = 1;": -1,
    "for (uint8_t i = 0; i < m; i++) v[i] = 1;": 256,
    "for (unsigned i = m; i > 1; i -= 4) v[i] = 1;": 14,
    "for (uint8_t i = 9; i != m; i++) v[i] = 1;": 8,
    "for (size_t i = 0; i < 9; i++) for (size_t j = 0; j < m - i; j++) a[i][j] = 1;": 7,
}
WARNED = {
    "counted wrongly if j would wrap": f"{EACH} for (uint8_t j = 0; j < k[i]; j++) v[i] += j;",
    "the assignment in it": f"assert(++m > 0); {EACH} v[i] = m;",
    "_Float16": f"{EACH} {{ _Float16 h = v[i]; v[i] = h * h + h; }}",
}


class CLanguageTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="stepwell test ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.count = 0
        dice = np.random.default_rng(1)
        self.inputs = {name: dice.random(shape) for name, shape in SHAPES.items()}
        self.inputs["k"] = dice.integers(0, 100, SHAPES["k"], np.int32)
        self.data = input_flags(self.folder, self.inputs)

    def write(self, text):
        # The loader would hand back the library that it has for a name.
        self.count += 1
        source = self.folder / f"f{self.count}.c"
        source.write_text(text)
        return source

    def function(self, body):
        """The body starts on line 10."""
        return self.write(f"{HEADERS}{MIN}void f(int n, int m, {USUAL}) {{\n{body}\n}}\n")

    def most_threads(self, body):
        """Compares with gcc, and checks every snapshot."""
        source = self.function(body)
        right = run_with_gcc(source, "f", [17, 13], self.inputs)
        flags = ["--set=n=17", "--set=m=13", "--option=tile.sizes=8", *self.data]
        run = compare(source, flags, "sim", right)
        stepwell("check", source, *flags)
        return max((kernel["threads"] // max(1, kernel["launches"]) for kernel in run["kernels"]), default=0)

    def refusal(self, source, *words):
        return failure_of(2, "report", source, *words)

    def remarks(self, source, *words):
        report = json.loads(stepwell("report", source, "--json", *words).stdout)
        return "\n".join(remark["message"] for remark in report["remarks"])

    def test_parallel_spellings(self):
        for name, body in PARALLEL.items():
            with self.subTest(name):
                self.assertGreater(self.most_threads(body), 1)

    def test_a_stencil_comes_into_shared_memory_clamped_and_a_column_is_tested_once(self):
        source = self.write(
            "void f(int n, int m, double a[n][m], double b[n][m]) {\n"
            "for (int y = 1; y < n - 1; y++) for (int x = 1; x < m - 1; x++)\n"
            "b[y][x] = a[y][x - 1] + a[y][x + 1] + a[y - 1][x] + a[y + 1][x];\n}\n"
        )
        loops = stepwell("show", source, "--after=generate-loops").stdout
        self.assertIn("= a[clamp(column, 0, m - 1), clamp(row, 0, n - 1)]", loops)
        self.assertRegex(loops, r"if [^\n]*\bx\b[^\n]*\{\s*for y.step")
        for n, m in ((0, 0), (1, 40), (3, 3), (35, 67)):
            stepwell("check", source, f"--set=n={n}", f"--set=m={m}")

    def test_orders_that_must_be_kept(self):
        for name, body in ORDERED.items():
            with self.subTest(name):
                self.most_threads(body)

    def test_anything_else_is_refused_at_its_line_and_by_its_name(self):
        for name, body in REFUSED.items():
            with self.subTest(name):
                self.assertRegex(self.refusal(self.function(body)), rf"\.c:10:\d+: error: .*{name}")

    def test_a_run_is_refused_at_sizes_where_a_loop_would_wrap_around(self):
        for body, wraps in CHECKED.items():
            with self.subTest(body):
                self.assertGreater(self.most_threads(body), 1)
                stepwell("run", self.function(body))
                failure = failure_of(2, "run", self.function(body), f"--set=m={wraps}")
                self.assertRegex(failure, r"\.c:10:\d+: error: at these sizes .*wrap around")

    def test_what_may_differ_from_gcc_has_a_warning(self):
        for words, body in WARNED.items():
            with self.subTest(words):
                self.assertRegex(stepwell("run", self.function(body)).stderr, rf"\.c:10:\d+: warning: .*{words}")

    def test_a_written_global_starts_with_its_initialiser_or_else_is_an_input(self):
        source = self.write(f"int total = 7; double v[600];\nvoid f(int n) {{ {EACH} {{ total += i; v[i] += 1; }} }}")
        right = {"total": np.array(7 + 45), "v": self.inputs["v"] + (np.arange(600) < 10)}
        compare(source, ["--set=n=10", f"--input=v={self.folder / 'v.npy'}"], "sim", right)
        self.assertIn("v has no initialiser", self.remarks(source))
        self.assertIn("total is an output", failure_of(2, "run", source, f"--input=total={self.folder / 'k.npy'}"))

    def test_an_array_of_structs_is_an_array_for_each_field(self):
        source = self.write(
            f"struct p {{ double x, y; }};\nvoid f(int n, struct p *s) {{ {EACH} s[i].y = s[i].x * 2; }}"
        )
        flags = ["--set=n=600", f"--input=s.x={self.folder / 'v.npy'}"]
        compare(source, flags, "sim", {"s.y": self.inputs["v"] * 2})

    def test_headers_and_definitions(self):
        (self.folder / "include").mkdir()
        (self.folder / "include/size.h").write_text("#ifndef N\n#define N 7\n#endif\n")
        source = self.write("#include <size.h>\nvoid f(float v[N]) { for (int i = 0; i < N; i++) v[i] = i; }")
        self.assertRegex(self.refusal(source), "'size.h' file not found(.|\n)*add -I .*include")
        include = ["-I", self.folder / "include"]
        self.assertIn("v: f32[7]", stepwell("show", source, *include).stdout)
        self.assertIn("v: f32[9]", stepwell("show", source, *include, "-D", "N=9").stdout)

    def test_the_choice_of_function(self):
        source = self.write("".join(f"void {name}(int n, int *k) {{ {EACH} k[i] = 1; }}\n" for name in ("one", "two")))
        report = json.loads(stepwell("report", source, "--json").stdout)
        self.assertEqual((report["function"], report["functions"]), ("one", ["one", "two"]))
        self.assertIn("--function", self.remarks(source))
        self.assertEqual(json.loads(stepwell("report", source, "--json", "--function=two").stdout)["function"], "two")
        self.assertIn("two", self.refusal(source, "--function=twoo").split("help")[1])

    def test_sizes_come_from_the_call_then_the_extents_then_a_default(self):
        loop = f"{{ {EACH} v[i] = 1; }}\n"
        called = self.write(f"void f(int n, float v[90]) {loop}int main() {{ float v[90]; int n = 77; f(n, v); }}")
        self.assertIn("n is 77, from the call on line 2", self.remarks(called))
        self.assertIn("n is 90, the most that", self.remarks(self.write(f"void f(int n, float v[90]) {loop}")))
        self.assertIn("n is 40, by default", self.remarks(self.write(f"void f(int n, float *v) {loop}")))

    def test_opening_a_file_never_runs_it(self):
        mark = self.folder / "ran"
        source = self.write(
            f'{HEADERS}int main() {{ float v[9]; fopen("{mark}", "w");\n'
            "#pragma scop\nfor (int i = 0; i < 9; i++) v[i] = i;\n#pragma endscop\n}"
        )
        self.assertIn("not run", self.remarks(source))
        stepwell("run", source)
        self.assertFalse(mark.exists())

    def test_loop_text_that_the_model_cannot_hold_stays_as_it_is(self):
        head = "stepwell-loop 1 next extract-scop\nparam n: i32 = 20\ninout v: f64[600]\n"
        fill = "for i in 0..n {\nv[i] = v[i] + f64(1)\n}"
        ones = "alloc t: f64[-2..50]\nfor i in -2..n {\nt[i] = f64(1)\n}\n"
        source = self.folder / "f.loop"
        for words, body in (
            ("an atomic store", "for i in 0..n {\natomic v[i] += f64(1)\n}"),
            ("a requirement", f'if n > 50 {{\nrequire n < 10, "never"\n}}\n{fill}'),
            ("a requirement", fill.replace("}", 'require i < 100, "never"\n}')),
            ("below 0", ones + fill.replace("f64(1)", "t[i - 2]")),
            ("", f'let m = n + 2\nrequire m > 0, "never"\n{fill}'),
        ):
            with self.subTest(body):
                source.write_text(f"{head}{body}\n")
                right = {"v": self.inputs["v"] + (np.arange(600) < 20)}
                run = compare(source, [f"--input=v={self.folder / 'v.npy'}"], "sim", right)
                self.assertIn(words, run["warnings"])
                self.assertEqual(len(run["kernels"]), 0 if words else 1)

    def test_a_schedule_is_saved_and_loaded_and_a_wrong_one_refused(self):
        body = "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) a[i][j] += a[i - 1][j] + a[i][j - 1];"
        source = self.write(f"void f(int n, double a[n][n]) {{ {body} }}")
        saved = self.folder / "f.schedule"
        stepwell("emit", source, "--as", "schedule", "-o", saved)
        load = [f"--option=schedule.load={saved}", "--option=schedule.reschedule=false"]
        self.assertEqual(stepwell("show", source, *load).stdout, stepwell("show", source).stdout)
        saved.write_text(saved.read_text().replace("(i + j)", "(i - j)"))
        self.assertIn("breaks a dependence", self.refusal(source, *load))
        saved.write_text("nonsense")
        self.assertIn("not a schedule tree", self.refusal(source, *load))


if __name__ == "__main__":
    unittest.main()
