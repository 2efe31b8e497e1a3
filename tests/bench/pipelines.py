"""The benchmark's pipelines, each as Stepwell source and, with the same algorithm and schedule, as Halide code."""

from dataclasses import dataclass
from typing import Any, Protocol


class Pipeline(Protocol):
    def source(self) -> str: ...

    def build_in_halide(self, hl: Any) -> tuple[Any, Any]:
        """The input and the output function. Halide keeps its default tail, which it lowers faster than a guard."""


class Blur:
    def source(self) -> str:
        return """
param w: i32 = 1024;
param h: i32 = 1024;
input in: f32[w + 2, h + 2];
output out[w, h];
bx(x, y) = (in(x, y) + in(x + 1, y) + in(x + 2, y)) / 3;
out(x, y) = (bx(x, y) + bx(x, y + 1) + bx(x, y + 2)) / 3;
out.gpu_tile(x, y, xo, yo, xi, yi, 32, 8);
bx.compute_at(out, xo).gpu_threads(x, y);
"""

    def build_in_halide(self, hl: Any) -> tuple[Any, Any]:
        x, y, xo, yo, xi, yi = (hl.Var(name) for name in ("x", "y", "xo", "yo", "xi", "yi"))
        image = hl.ImageParam(hl.Float(32), 2, "in")
        bx, out = hl.Func("bx"), hl.Func("out")
        bx[x, y] = (image[x, y] + image[x + 1, y] + image[x + 2, y]) / 3
        out[x, y] = (bx[x, y] + bx[x, y + 1] + bx[x, y + 2]) / 3
        out.gpu_tile(x, y, xo, yo, xi, yi, 32, 8)
        bx.compute_at(out, xo).gpu_threads(x, y)
        return image, out


@dataclass
class Chain:
    """Two-point stencils in one kernel, each staged in shared memory. A block has tile + stages - 1 threads."""

    stages: int
    tile: int

    def source(self) -> str:
        names = ["in", *(f"s{i}" for i in range(self.stages - 1)), "out"]
        lines = ["param n: i32 = 4096;", f"input in: f32[n + {self.stages}];", "output out[n];"]
        lines += [f"{names[i + 1]}(x) = ({names[i]}(x) + {names[i]}(x + 1)) * 0.5f;" for i in range(self.stages)]
        lines += [f"out.gpu_tile(x, xo, xi, {self.tile});"]
        lines += [f"{name}.compute_at(out, xo).gpu_threads(x);" for name in names[1:-1]]
        return "\n".join(lines) + "\n"

    def build_in_halide(self, hl: Any) -> tuple[Any, Any]:
        x, xo, xi = hl.Var("x"), hl.Var("xo"), hl.Var("xi")
        chain = [hl.ImageParam(hl.Float(32), 1, "in")]
        for i in range(self.stages):
            stage = hl.Func(f"s{i}")
            stage[x] = (chain[-1][x] + chain[-1][x + 1]) * hl.f32(0.5)
            chain.append(stage)
        chain[-1].gpu_tile(x, xo, xi, self.tile)
        for stage in chain[1:-1]:
            stage.compute_at(chain[-1], xo).gpu_threads(x)
        return chain[0], chain[-1]


COMPARED: dict[str, Pipeline] = {"blur": Blur(), "32 stages": Chain(32, 64), "100 stages": Chain(100, 64)}
