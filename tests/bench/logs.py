"""Lists the passes of 200 MB logs, beside grep -c. Each is a real log of one of the three compilers, repeated."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LOG_BYTES = 200_000_000
MOST_RATIO = 3
MOST_MEGABYTES = 300


def real_logs(folder: Path) -> dict[str, tuple[str, bytes]]:
    """By compiler: what grep is to count, and a log."""
    samples = ROOT / "samples"
    script = ROOT / "tests/logs/halide_programs.py"
    subprocess.run([sys.executable, "-B", script, folder, samples / "blur.pipe"], check=True)
    mlir = ["mlir-opt-22", str(samples / "mapped_matmul.mlir"), "--mlir-print-ir-after-all", "--cse", "--canonicalize"]
    mlir += ["--convert-parallel-loops-to-gpu", "--gpu-kernel-outlining", "--lower-affine", "--convert-scf-to-cf"]
    clang = ["clang-22", "-O2", "-S", "-o", os.devnull, str(samples / "gemm.c"), "-mllvm", "-print-after-all"]
    return {
        "Halide": ("Lowering after", (folder / "blur.log").read_bytes()),
        "MLIR": ("IR Dump", subprocess.run(mlir, capture_output=True, check=True).stderr),
        "LLVM": ("IR Dump", subprocess.run(clang, capture_output=True, check=True).stderr),
    }


def run(command: list[str], output: Path) -> tuple[float, float]:
    """Milliseconds, and the peak resident megabytes. grep would stop at once if it wrote to /dev/null."""
    with output.open("wb") as sink:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=sink)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, command)
    return 1000 * (time.perf_counter() - start), usage.ru_maxrss / 1000


def measure_logs(build: Path, rounds: int) -> bool:
    print(f"Listing a 200 MB log; the targets are {MOST_RATIO}x grep -c plus start-up, and {MOST_MEGABYTES} MB")
    print(f"  {'':10}{'dumps':>9}{'Stepwell':>12}{'start-up':>12}{'grep -c':>12}{'ratio':>8}{'resident':>11}")
    verdicts = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stepwell, output = str(build / "bin/stepwell"), folder / "output"
        logs = real_logs(folder)
        for compiler, (header, text) in logs.items():
            path = folder / compiler
            with path.open("wb") as file:
                for _ in range(LOG_BYTES // len(text) + 1):
                    file.write(text)
            commands = ([stepwell, "passes", str(path)], [stepwell, "--version"], ["grep", "-c", header, str(path)])
            runs = [[run(command, output) for command in commands] for _ in range(3 * rounds)]
            own, start, grep = (statistics.median(each[side][0] for each in runs) for side in range(3))
            megabytes = max(each[0][1] for each in runs)
            verdicts.append(own <= MOST_RATIO * grep + start and megabytes < MOST_MEGABYTES)
            print(
                f"  {compiler:10}{int(output.read_text()):9,}{own:9.0f} ms{start:9.0f} ms{grep:9.0f} ms"
                f"{(own - start) / grep:7.1f}x{megabytes:8.0f} MB  {'met' if verdicts[-1] else 'MISSED'}",
                flush=True,
            )
        window = subprocess.run([build / "bin/log_bench", *(folder / compiler for compiler in logs)], check=False)
    return all(verdicts) and window.returncode == 0
