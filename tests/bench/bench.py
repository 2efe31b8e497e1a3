"""Measures Stepwell against its targets. docs/performance.md gives the method."""

import argparse
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from c_folder import measure_folder
from checker import run_oclgrind, run_stepwell, threads_of
from logs import measure_logs
from pipelines import COMPARED, Chain, Pipeline
from sass import compare_with_nvcc

HERE = Path(__file__).resolve().parent
SAMPLES = sorted(path for path in (HERE.parents[1] / "samples").iterdir() if path.suffix in (".pipe", ".c", ".mlir"))
LEAST_SPEEDUP = 3
MOST_GROWTH = 15
MOST_MEGABYTES = 500
LEAST_CHECKER_SPEEDUP = 100
MOST_CHECKER_GROWTH = 12
MOST_CPU_RATIO = 1.1
CPU_RUNS = 40
MLIR_TO_PTX = "gpu-lower-to-nvvm-pipeline{cubin-format=isa cubin-chip=sm_90 cubin-features=+ptx80 opt-level=3}"

# The first run in each process warms it up, and is dropped.
RUNS = 4
Measure = Callable[[], list[float]]


@dataclass
class Stepwell:
    build: Path
    pipeline: Pipeline
    goal: str
    clock: str
    peak_megabytes: float = 0

    def __call__(self) -> list[float]:
        with tempfile.NamedTemporaryFile("w", suffix=".pipe") as file:
            file.write(self.pipeline.source())
            file.flush()
            command = [str(self.build / "bin/compile_bench"), file.name, self.goal, self.clock, str(RUNS)]
            *times, peak = subprocess.check_output(command).split()
        self.peak_megabytes = max(self.peak_megabytes, int(peak) / 1e6)
        return [float(milliseconds) for milliseconds in times]


def halide_command(name: str) -> list[str]:
    return [sys.executable, "-B", str(HERE / "halide_side.py"), name, str(RUNS)]


def halide_to_ptx(name: str) -> list[float]:
    output = subprocess.check_output(halide_command(name), env={**os.environ, "HL_DEBUG_CODEGEN": "0"})
    return [float(milliseconds) for milliseconds in output.split()]


def halide_lowering(name: str) -> list[float]:
    """Halide has no call that only lowers, so this times its log, from its first pass's line to its last's."""
    times: list[float] = []
    environment = {**os.environ, "HL_DEBUG_CODEGEN": "1"}
    with subprocess.Popen(
        halide_command(name), env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as halide:
        first = last = 0.0
        for line in halide.stderr or []:
            now = time.perf_counter()
            if line.startswith(b"Creating initial loop nests"):
                first = now
            elif line.startswith(b"Lowering after final simplification"):
                times.append((last - first) * 1000)
            last = now
    if halide.returncode != 0 or len(times) != RUNS:
        sys.exit(f"bench: Halide's log is not as expected; try: {' '.join(halide_command(name))}")
    return times


def medians(first: Measure, second: Measure, rounds: int) -> tuple[float, float]:
    """The two sides take turns, so that a change in the machine's load meets both."""
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds):
        times[0].extend(first()[1:])
        times[1].extend(second()[1:])
    return statistics.median(times[0]), statistics.median(times[1])


def repeated(measure: Measure, times: int) -> list[float]:
    """The runs of several processes, with only the first one's warm-up left in front."""
    runs = measure()
    for _ in range(times - 1):
        runs.extend(measure()[1:])
    return runs


def print_row(*cells: str) -> None:
    print(f"  {cells[0]:28}" + "".join(f"{cell:>14}" for cell in cells[1:]), flush=True)


def print_verdict(met: bool, *cells: str) -> bool:
    print_row(*cells, "met" if met else "MISSED")
    return met


def compare_with_halide(build: Path, rounds: int) -> bool:
    print("Beside Halide, in wall time")
    print_row("", "Stepwell", "Halide", "faster by", "target")
    verdicts = []
    for goal, label, halide in (("lower", "all passes", halide_lowering), ("ptx", "source to PTX", halide_to_ptx)):
        for name, pipeline in COMPARED.items():
            ours, theirs = medians(Stepwell(build, pipeline, goal, "wall"), partial(halide, name), rounds)
            cells = (f"{ours:.2f} ms", f"{theirs:.2f} ms", f"{theirs / ours:.1f}x", f">= {LEAST_SPEEDUP}x")
            verdicts.append(print_verdict(theirs / ours >= LEAST_SPEEDUP, f"{label}, {name}", *cells))
    return all(verdicts)


def measure_growth(build: Path, rounds: int) -> bool:
    print("Growth, in CPU time")
    print_row("", "100 stages", "1,000 stages", "grows by", "target")
    verdicts = []
    for goal, label in (("lower", "all passes"), ("ptx", "source to PTX")):
        # With a tile of 16, the longer chain's block has 1,015 threads.
        short, long = (Stepwell(build, Chain(stages, 16), goal, "cpu") for stages in (100, 1000))
        # A machine's speed drifts within a second, so the short chain is sampled for as long as the long one.
        small, large = medians(partial(repeated, short, 10), long, 2 * rounds)
        cells = (f"{small:.1f} ms", f"{large:.1f} ms", f"{large / small:.1f}x", f"<= {MOST_GROWTH}x")
        verdicts.append(print_verdict(large / small <= MOST_GROWTH, label, *cells))
        cells = (f"{short.peak_megabytes:.0f} MB", f"{long.peak_megabytes:.0f} MB", "", f"< {MOST_MEGABYTES} MB")
        verdicts.append(print_verdict(long.peak_megabytes < MOST_MEGABYTES, f"{label}, peak memory", *cells))
    return all(verdicts)


def compare_kernels(build: Path, _rounds: int) -> bool:
    """In a process of its own, because it turns on Halide's log."""
    print("Shared memory and barriers, beside Halide's", flush=True)
    return subprocess.run([sys.executable, "-B", HERE / "kernels.py", "--build", build], check=False).returncode == 0


def compare_checkers(build: Path, rounds: int) -> bool:
    side, larger_side = 1024, 3238  # Ten times the pixels.
    print(f"Checking a blur of {side}x{side}, beside oclgrind --data-races: whole processes, in wall time")
    print_row("", "Stepwell", "Oclgrind", "ratio", "target")
    ours, larger, theirs = [], [], []
    for _ in range(rounds):
        for _ in range(3):
            ours.append(run_stepwell(build, side))
            larger.append(run_stepwell(build, larger_side))
        theirs.append(run_oclgrind(side))
    seconds, more, peer = (statistics.median(run.seconds for run in runs) for runs in (ours, larger, theirs))
    memory, peer_memory = max(run.megabytes for run in ours), min(run.megabytes for run in theirs)
    rates = (f"{threads_of(side) / time / 1e6:.3g} M/s" for time in (seconds, peer))
    speed = (*rates, f"{peer / seconds:.0f}x", f">= {LEAST_CHECKER_SPEEDUP}x")
    sizes = (f"{memory:.0f} MB", f"{peer_memory:.0f} MB", f"{memory / peer_memory:.2f}x", "< 1x")
    growth = (f"{more * 1000:.0f} ms", "", f"{more / seconds:.1f}x", f"<= {MOST_CHECKER_GROWTH}x")
    print_row("time", f"{seconds * 1000:.0f} ms", f"{peer * 1000:.0f} ms")
    verdicts = [
        print_verdict(peer / seconds >= LEAST_CHECKER_SPEEDUP, "threads", *speed),
        print_verdict(memory < peer_memory, "peak memory", *sizes),
        print_verdict(more / seconds <= MOST_CHECKER_GROWTH, "ten times the pixels", *growth),
    ]
    return all(verdicts)


def timed_to_ptx(command: list[str]) -> list[float]:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        output = subprocess.run(command, capture_output=True, check=True).stdout
        times.append((time.perf_counter() - start) * 1000)
        if b".entry " not in output:
            sys.exit(f"bench: no kernel came of {shlex.join(command)}")
    return times


def compare_with_mlir(build: Path, rounds: int) -> bool:
    print("MLIR to PTX, beside mlir-opt: whole processes, in wall time")
    print_row("", "Stepwell", "mlir-opt", "faster by", "target")
    verdicts = []
    for path in sorted((HERE.parents[1] / "samples").glob("*.mlir")):
        text = path.read_text()
        passes = ["convert-affine-for-to-gpu"] if "affine.for" in text else ["convert-parallel-loops-to-gpu"]
        if "scf.parallel" in text and "mapping" not in text:
            passes.insert(0, "gpu-map-parallel-loops")
        pipeline = f"builtin.module(func.func({','.join(passes)}),{MLIR_TO_PTX})"
        peer = [shutil.which("mlir-opt-22") or "mlir-opt", str(path), f"--pass-pipeline={pipeline}"]
        own = [str(build / "bin/stepwell"), "emit", str(path), "--as", "ptx", "--arch", "sm_90"]
        ours, theirs = medians(partial(timed_to_ptx, own), partial(timed_to_ptx, peer), rounds)
        cells = (f"{ours:.1f} ms", f"{theirs:.1f} ms", f"{theirs / ours:.1f}x", ">= 1x")
        verdicts.append(print_verdict(ours <= theirs, path.name, *cells))
    return all(verdicts)


def write_inputs(path: Path, folder: Path) -> list[str]:
    """Random arrays for both sides. Returns Stepwell's arguments for them."""
    random = np.random.default_rng(1)
    constants = dict(re.findall(r"const (\w+) = (\d+);", path.read_text()))
    arguments = []
    for name, kind, extents in re.findall(r"input (\w+): (\w+)\[(.*)\];", path.read_text()):
        values = random.uniform(0.25, 1, [int(constants.get(extent, extent)) for extent in extents.split(", ")][::-1])
        np.save(folder / f"{name}.npy", values.astype("f4") if kind == "f32" else (values * 4095).astype("u2"))
        arguments += ["--input", f"{name}={folder / name}.npy"]
    return arguments


def compare_on_cpu(build: Path, rounds: int) -> bool:
    print(f"On the CPU, beside Halide with the same schedule: medians of {CPU_RUNS} runs, in wall time")
    print_row("", "Stepwell", "Halide", "ratio", "target")
    verdicts = []
    environment = {**os.environ, "HL_NUM_THREADS": str(len(os.sched_getaffinity(0)))}
    for path in sorted((HERE / "cpu").glob("*.pipe")):
        with tempfile.TemporaryDirectory() as folder:
            result = f"{folder}/result.npy"
            own = [str(build / "bin/stepwell"), "run", str(path), "--on", "cpu", "--repeat", str(CPU_RUNS), "--json"]
            own += ["--output", f"out={result}", *write_inputs(path, Path(folder))]
            peer = [sys.executable, "-B", str(HERE / "cpu_side.py"), str(path), folder, result, str(CPU_RUNS)]
            times = [
                (
                    json.loads(subprocess.check_output(own))["cpu_ms"],
                    float(subprocess.check_output(peer, env=environment)),
                )
                for _ in range(rounds)
            ]
        ours, theirs = (statistics.median(side) for side in zip(*times, strict=True))
        cells = (f"{ours:.2f} ms", f"{theirs:.2f} ms", f"{ours / theirs:.2f}x", f"<= {MOST_CPU_RATIO}x")
        verdicts.append(print_verdict(ours / theirs <= MOST_CPU_RATIO, path.stem, *cells))
    return all(verdicts)


def measure_window(build: Path, _rounds: int) -> bool:
    print("The window", flush=True)

    return subprocess.run([build / "bin/window_bench", *SAMPLES], check=False).returncode == 0


def measure_edits(build: Path, _rounds: int) -> bool:
    samples = [path for path in SAMPLES if path.name in ("blur.pipe", "wavefront.c", "min_tiles.mlir")]
    # A process for each, since the allocator keeps what an earlier file freed.
    statuses = [subprocess.run([build / "bin/edits_bench", path], check=False).returncode for path in samples]
    return not any(statuses)


def main() -> int:
    parts: dict[str, Callable[[Path, int], bool]] = {
        "halide": compare_with_halide,
        "growth": measure_growth,
        "window": measure_window,
        "edits": measure_edits,
        "kernels": compare_kernels,
        "checker": compare_checkers,
        "mlir": compare_with_mlir,
        "cpu": compare_on_cpu,
        "logs": measure_logs,
        "sass": lambda build, _rounds: compare_with_nvcc(build, SAMPLES),
    }
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--only", choices=list(parts), action="append", help="run this part alone; may be repeated")
    parser.add_argument("--part", help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=3, help="processes for each figure (default 3)")
    parser.add_argument(
        "--c-folder", type=Path, metavar="FOLDER", help="measure the C files below it, and nothing else"
    )
    parser.add_argument(
        "--c-flags", default="", metavar="FLAGS", help="-I and -D for those, as in --c-flags='-I x -D N=9'"
    )
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")

    if not options.part:
        print(f"{len(os.sched_getaffinity(0))} cores, load average {os.getloadavg()[0]:.1f}\n", flush=True)
    if options.c_folder:
        return 0 if measure_folder(options.build, options.c_folder, shlex.split(options.c_flags), options.rounds) else 1
    if options.part:
        try:
            return 0 if parts[options.part](options.build, options.rounds) else 1
        except (subprocess.CalledProcessError, FileNotFoundError) as error:
            sys.exit(f"bench: {error}")
    missed = []
    for name in options.only or parts:
        # A child's peak memory starts at its parent's, so each part gets a process that no other has grown.
        words = [f"--build={options.build}", f"--rounds={options.rounds}", f"--part={name}"]
        if subprocess.run([sys.executable, __file__, *words], check=False).returncode != 0:
            missed.append(name)
        print(flush=True)
    print(f"Targets were missed in: {', '.join(missed)}" if missed else "Every target was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
