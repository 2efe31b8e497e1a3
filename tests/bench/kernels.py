"""Compares each kernel's shared memory and barriers with Halide's. docs/performance.md gives the method."""

import argparse
import itertools
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from peer.judge import Judgement, KernelFigures, Verdict, judge

ROOT = Path(__file__).resolve().parents[2]
LEAST_AT_LOWER_BOUND = 0.95
REFUSED = 2


@dataclass
class Kernel:
    name: str
    line: int
    shared_bytes: int
    # Under pack-shared.strategy=slots.
    barriers: int
    buffers: int
    # Only where the size is a constant.
    lower_bound: int | None

    def excess_over(self, theirs: KernelFigures) -> str:
        figures = (("bytes", self.shared_bytes, theirs.shared_bytes), ("barriers", self.barriers, theirs.barriers))
        return ", ".join(f"{ours} {unit} against {other}" for unit, ours, other in figures if ours > other)


def kernels_of(build: Path, text: str) -> list[Kernel] | None:
    """None if Stepwell refuses the program."""
    with tempfile.NamedTemporaryFile("w", suffix=".pipe") as file:
        file.write(text)
        file.flush()
        result = subprocess.run([build / "bin/kernel_figures", file.name], capture_output=True, text=True, check=False)
    if result.returncode not in (0, REFUSED):
        sys.exit(f"bench: kernel_figures failed: {result.stderr}\n{text}")
    return None if result.returncode else [Kernel(**json.loads(line)) for line in result.stdout.splitlines()]


@dataclass
class Tally:
    programs: int = 0
    pairs: list[tuple[Kernel, KernelFigures]] = field(default_factory=list)
    unpaired: list[str] = field(default_factory=list)
    exceptions: list[str] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)

    def add(self, label: str, kernels: list[Kernel], theirs: dict[int, KernelFigures], halide: Judgement) -> None:
        self.programs += 1
        for kernel in kernels:
            if kernel.line not in theirs:
                self.unpaired.append(f"{label}, {kernel.name}")
                continue
            self.pairs.append((kernel, theirs[kernel.line]))
            if excess := kernel.excess_over(theirs[kernel.line]):
                fault = halide.fault_of(kernel.line)
                entry = f"{label}, {kernel.name}: {excess}; Halide: {fault or halide.reason or halide.verdict.value}"
                (self.exceptions if fault else self.misses).append(entry)

    def print(self, title: str) -> None:
        print(f"{title}: {self.programs} programs, {len(self.pairs)} kernels")
        print(f"  {'':24}{'Stepwell':>10}{'Halide':>10}{'fewer in':>10}{'same in':>10}{'more in':>10}")
        for label, name in (("shared bytes", "shared_bytes"), ("barriers, under slots", "barriers")):
            figures = [(getattr(ours, name), getattr(theirs, name)) for ours, theirs in self.pairs]
            cells = [sum(side[i] for side in figures) for i in (0, 1)]
            cells += [sum((a > b) - (a < b) == sign for a, b in figures) for sign in (-1, 0, 1)]
            print(f"  {label:24}" + "".join(f"{cell:>10,}" for cell in cells))
        lists = {
            "Halide never launches these at the given sizes": self.unpaired,
            "More than Halide, whose kernel is wrong or racy": self.exceptions,
            "MISSED: more than Halide, with no fault found in its kernel": self.misses,
        }
        for heading, entries in lists.items():
            if entries:
                print(f"  {heading} ({len(entries)}):", *entries, sep="\n    ")
        print(flush=True)


@dataclass
class Entry:
    """A program at some values of its params, with Stepwell's kernels, and where the comparison is to be counted."""

    text: str
    kernels: list[Kernel]
    tally: Tally


def compare(label: str, *entries: Entry) -> Judgement:
    """Halide's kernel is the same for all values of the params, so it compiles the program once."""

    def has_unexplained_excess(halide: Judgement) -> bool:
        return any(
            kernel.line in theirs and kernel.excess_over(theirs[kernel.line]) and not halide.fault_of(kernel.line)
            for entry, theirs in zip(entries, halide.kernels, strict=True)
            for kernel in entry.kernels
        )

    halide = judge(*(entry.text for entry in entries), wants_proof=has_unexplained_excess)
    for entry, theirs in zip(entries, halide.kernels, strict=False):
        if theirs:
            entry.tally.add(label, entry.kernels, theirs, halide)
    return halide


def compare_files(build: Path, paths: list[Path]) -> Tally:
    tally = Tally()
    for path in paths:
        text = path.read_text()
        kernels = kernels_of(build, text)
        if kernels is None:
            tally.misses.append(f"{path.name}: Stepwell refuses it")
        elif kernels and not any((halide := compare(path.name, Entry(text, kernels, tally))).kernels):
            message = f"{path.name}: Halide: {halide.verdict.value}: {halide.reason}"
            if halide.verdict == Verdict.UNKNOWN:
                tally.misses.append(message)
            else:
                print(f"Left out: {message}")
    return tally


def with_whole_tiles(text: str) -> str:
    """Raises the run-time sizes, which as drawn are often less than one tile."""
    growth = {"w": 64, "h": 16}
    return re.sub(r"(param ([wh]): i32 = )(\d+)", lambda size: f"{size[1]}{int(size[3]) + growth[size[2]]}", text)


def compare_random_schedules(build: Path, first_seed: int, count: int) -> list[Tally]:
    """Those that both compile, and in which Stepwell uses shared memory or a barrier."""
    as_drawn, raised = Tally(), Tally()
    offered = compared = 0
    for seed in itertools.count(first_seed):
        if compared == count:
            break
        drawn = subprocess.check_output([build / "bin/random_programs", "print", str(seed)], text=True)
        # A program without run-time sizes has one text, which counts as drawn.
        texts = {drawn: as_drawn}
        texts.setdefault(with_whole_tiles(drawn), raised)
        entries = [Entry(text, kernels, tally) for text, tally in texts.items() if (kernels := kernels_of(build, text))]
        if any(kernel.buffers or kernel.barriers for entry in entries for kernel in entry.kernels):
            offered += 1
            compared += any(compare(f"seed {seed}", *entries).kernels)
    print(f"Halide runs {compared} of the {offered} random schedules that were offered to it.\n")
    as_drawn.print("Random schedules, at the sizes drawn")
    raised.print("Those with run-time sizes, raised to hold whole tiles")
    return [as_drawn, raised]


def reaches_lower_bound(kernels: list[Kernel]) -> bool:
    met = True
    for least, label in ((1, "with shared memory"), (2, "with several shared buffers")):
        known = [kernel for kernel in kernels if kernel.lower_bound is not None and kernel.buffers >= least]
        reached = sum(kernel.shared_bytes == kernel.lower_bound for kernel in known)
        print(f"At the lower bound: {reached} of {len(known)} constant-size kernels {label}")
        met &= reached >= LEAST_AT_LOWER_BOUND * len(known)
    print(f"The target is {LEAST_AT_LOWER_BOUND:.0%}: {'met' if met else 'MISSED'}")
    return met


def main() -> int:
    stored = [*sorted(ROOT.glob("samples/*.pipe")), ROOT / "tests/programs/live_across_loop.pipe"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--schedules", type=int, default=200, help="random schedules that both must compile")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--files", type=Path, nargs="*", default=stored, help="in place of the samples")
    options = parser.parse_args()

    samples = compare_files(options.build, options.files)
    samples.print("Samples")
    tallies = [samples, *compare_random_schedules(options.build, options.first_seed, options.schedules)]
    is_tight = reaches_lower_bound([kernel for tally in tallies for kernel, _ in tally.pairs])
    return 0 if is_tight and not any(tally.misses for tally in tallies) else 1


if __name__ == "__main__":
    sys.exit(main())
