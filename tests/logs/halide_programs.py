"""Has this Python's Halide write logs: `halide_programs.py FOLDER FILE.pipe...`, `… plain` or `… special`."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

TARGET = "x86-64-linux-cuda-cuda_capability_80"


def log_translations(folder: Path, files: list[str]) -> None:
    """A child for each, since Halide may abort. One that Halide refuses leaves no log."""
    from peer import halide
    from peer.streams import errors_into
    from peer.translate import Translation

    for file in map(Path, files):
        if os.fork() == 0:
            try:
                translation = Translation(file.read_text())
                with (folder / f"{file.stem}.part").open("wb") as log, errors_into(log):
                    translation.pipeline.compile_to_module(translation.arguments, "f", halide.Target(TARGET))
                (folder / f"{file.stem}.part").rename(folder / f"{file.stem}.log")
            finally:
                os._exit(0)
        os.wait()


def compile_plain_pipelines() -> None:
    """As users write them: no constraints on the buffers, Halide's own tails, and several pipelines in one run."""
    import halide as hl
    import numpy as np

    x, y, c, xo, yo, xi, yi, xv = (hl.Var(name) for name in ("x", "y", "c", "xo", "yo", "xi", "yi", "xv"))
    target = hl.Target(TARGET)
    image, gain = hl.ImageParam(hl.UInt(16), 2, "input"), hl.Param(hl.Float(32), "gain", 1.5)
    rows, blur = hl.Func("blur_x"), hl.Func("blur_y")
    rows[x, y] = (image[x - 1, y] + image[x, y] + image[x + 1, y]) / 3
    blur[x, y] = hl.cast(hl.Float(32), rows[x, y] + rows[x, y + 1] + rows[x, y + 2]) * gain + 1e-9
    blur.gpu_tile(x, y, xo, yo, xi, yi, 32, 8)
    rows.compute_at(blur, xo).gpu_threads(x, y)
    blur.compile_to_lowered_stmt("blur.stmt", [image, gain], hl.StmtOutputFormat.Text, target)
    print("between two pipelines", file=sys.stderr, flush=True)

    edge = hl.BoundaryConditions.repeat_edge(hl.Buffer(np.zeros((70, 50), np.float32), name="table"))
    pair, mixed = hl.Func("pair"), hl.Func("mixed")
    pair[x, y] = (edge[x - 1, y] * 2 + edge[2 * x, y], hl.cast(hl.Int(16), edge[x, y] * 99))
    mixed[x, y] = pair[x, y][0] + pair[x / 2, y + 1][1] + hl.fast_exp(pair[x + 1, y][0]) + hl.abs(pair[x, y][1])
    mixed.split(x, x, xv, 4, hl.TailStrategy.GuardWithIf).vectorize(xv).gpu_tile(x, y, xo, yo, xi, yi, 16, 4)
    pair.compute_at(mixed, xo).split(x, x, xv, 2).vectorize(xv).gpu_threads(x, y)
    mixed.compile_to_module([], "mixed", target)

    rgb, counted, scaled = hl.ImageParam(hl.UInt(8), 3, "rgb"), hl.Func("counted"), hl.Func("scaled")
    rgb.dim(0).set_stride(3).dim(2).set_stride(1).set_bounds(0, 3)
    counted[x, y, c] = hl.popcount(rgb[x, y, c])
    scaled[x, y, c] = counted[x, y, c] * 2
    counted.compute_root().gpu_tile(x, y, xo, yo, xi, yi, 8, 8)
    scaled.bound(c, 0, 3).gpu_tile(x, y, xo, yo, xi, yi, 16, 4)
    scaled.compile_to_module([rgb], "scaled", target)


def compile_special_pipelines() -> None:
    """One with a kernel that only large sizes launch, and one with aligned rows."""
    import halide as hl

    x, y, xo, yo, xi, yi = (hl.Var(name) for name in ("x", "y", "xo", "yo", "xi", "yi"))
    for name in ("chosen", "aligned"):
        image, result = hl.ImageParam(hl.Float(32), 2, f"{name}_in"), hl.Func(name)
        result[x, y] = image[x, y] * 2
        if name == "chosen":
            result.specialize(result.output_buffer().width() == 48).gpu_tile(x, y, xo, yo, xi, yi, 16, 4)
        else:
            image.dim(1).set_stride(image.dim(1).stride() / 32 * 32)
        result.gpu_tile(x, y, xo, yo, xi, yi, 8, 4)
        result.compile_to_module([image], name, hl.Target(TARGET))


if __name__ == "__main__":
    if sys.argv[1] == "plain":
        compile_plain_pipelines()
    elif sys.argv[1] == "special":
        compile_special_pipelines()
    else:
        log_translations(Path(sys.argv[1]), sys.argv[2:])
