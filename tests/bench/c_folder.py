"""Lowers, checks and compares with gcc every C file below a folder that has a `#pragma scop`."""

import json
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from c_capture import Call, capture_call

MOST_SECONDS = 5
MOST_FALLBACKS = 2
MOST_SHARE_OF_PPCG = 0.5
PPCG_PATIENCE = 60


class Failure(Exception):
    pass


@dataclass
class Row:
    name: str
    seconds: float = 0
    ppcg_seconds: float | None = None
    fell_back: bool = False
    # For the deepest statements: the fewest threads in an average launch; 0 on the host.
    threads: float = 0
    verdicts: list[str] = field(default_factory=list)
    is_right: bool = False


def timed(command: list[str], cwd: Path | None = None, timeout: float | None = None) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=cwd, timeout=timeout, check=True, capture_output=True)
    return time.perf_counter() - start


class Subject:
    def __init__(self, build: Path, source: Path, flags: list[str], support: list[str], scratch: Path) -> None:
        self.program, self.source, self.scratch = str(build / "bin/stepwell"), source, scratch
        self.flags, self.support = flags, support

    def command(self, name: str, *words: str) -> list[str]:
        return [self.program, name, str(self.source), *self.flags, *words]

    def stepwell(self, name: str, *words: str) -> str:
        done = subprocess.run(self.command(name, *words), capture_output=True, text=True, check=False)
        if done.returncode != 0:
            errors = [line for line in done.stderr.splitlines() if "error" in line]
            raise Failure(f"{name} exited with {done.returncode}: {(errors or [done.stderr])[0]}")
        return done.stdout

    def time_ppcg(self) -> float | None:
        """None if it fails, or takes too long."""
        try:
            return timed(["ppcg", "--target=cuda", *self.flags, str(self.source)], self.scratch, PPCG_PATIENCE)
        except subprocess.SubprocessError:
            return None

    def outputs(self, names: list[str], *words: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        asked = [f"--output={name}={self.scratch / name}.out.npy" for name in names]
        run = json.loads(self.stepwell("run", "--on", "sim", "--json", *words, *asked))
        return run, {name: np.load(f"{self.scratch / name}.out.npy") for name in names}

    def own_call(self, function: str) -> Call:
        """The scalars come first, for they may size the arrays."""
        header = self.stepwell("show", "--after", "source")
        scalars = re.findall(r"^param (\w+):", header, re.MULTILINE)
        names = re.findall(r"^(?:input|output|inout) (\w+):", header, re.MULTILINE)
        flags = [*self.flags, *self.support]
        values = capture_call(self.source, function, flags, scalars, {}, self.scratch).scalars
        _, like = self.outputs(names, "--after", "source", *(f"--set={name}={text}" for name, text in values.items()))
        return capture_call(self.source, function, flags, scalars, like, self.scratch)

    def verify(self, report: dict[str, Any], row: Row) -> None:
        call = self.own_call(report["function"])
        data = [f"--set={name}={text}" for name, text in call.scalars.items()]
        for name, array in call.before.items():
            np.save(f"{self.scratch / name}.npy", array)
            data.append(f"--input={name}={self.scratch / name}.npy")
        run, results = self.outputs(list(call.after), *data)
        row.threads = threads_of_deepest(report, run)
        for name, result in results.items():
            if not np.isfinite(result).all():
                raise Failure(f"{name} is not finite")
            if not np.array_equal(result, call.after[name]):
                raise Failure(f"{name} differs from gcc's")
        row.verdicts.append("as gcc")
        self.stepwell("check")
        self.stepwell("check", *data)
        row.verdicts.append("check passes")
        row.is_right = True


def threads_of_deepest(report: dict[str, Any], run: dict[str, Any]) -> float:
    """The statements in the most loops do the most work."""
    depths: dict[int, int] = {}
    for remark in report["remarks"]:
        if remark["pass"] == "extract-scop" and (domain := re.search(r"{ S\d+\[(.*?)\]", remark["message"])):
            depths[remark["line"]] = domain[1].count(",")

    def threads_at(line: int) -> float:
        holders = [kernel for kernel in run["kernels"] if any(own["line"] == line for own in kernel["statements"])]
        return max((kernel["threads"] / max(1, kernel["launches"]) for kernel in holders), default=0)

    return min((threads_at(line) for line, depth in depths.items() if depth == max(depths.values())), default=0)


def measure(subject: Subject, rounds: int, has_ppcg: bool) -> Row:
    row = Row(subject.source.stem)
    try:
        report = json.loads(subject.stepwell("report", "--json"))
        row.fell_back = any("budget" in remark["message"] for remark in report["remarks"])
        row.seconds = statistics.median(timed(subject.command("emit", "--as", "cuda")) for _ in range(rounds))
        row.ppcg_seconds = subject.time_ppcg() if has_ppcg else None
        subject.verify(report, row)
    except (Failure, ValueError, OSError, subprocess.SubprocessError) as failure:
        row.verdicts.append(f"FAILED: {failure}")
    return row


def print_row(row: Row) -> None:
    ppcg = "-" if row.ppcg_seconds is None else f"{row.ppcg_seconds:.2f} s"
    threads = f"{row.threads:,.0f}" if row.threads else "host"
    verdicts = ", ".join([*row.verdicts, *(["out of isl's budget"] if row.fell_back else [])])
    print(f"  {row.name:18}{row.seconds:8.2f} s{ppcg:>10}{threads:>10}  {verdicts}", flush=True)


def summarise(rows: list[Row]) -> bool:
    slowest = max(rows, key=lambda row: row.seconds)
    right, fallbacks = sum(row.is_right for row in rows), sum(row.fell_back for row in rows)
    verdicts = {
        f"{right} of {len(rows)} are right": right == len(rows),
        f"{fallbacks} ran out of isl's budget; at most {MOST_FALLBACKS} may": fallbacks <= MOST_FALLBACKS,
        f"the slowest, {slowest.name}, takes {slowest.seconds:.2f} s; the target is {MOST_SECONDS} s": (
            slowest.seconds <= MOST_SECONDS
        ),
    }
    if both := [(row.seconds, row.ppcg_seconds) for row in rows if row.ppcg_seconds]:
        share = sum(ours for ours, _ in both) / sum(theirs for _, theirs in both)
        claim = f"on the {len(both)} that ppcg lowers, {share:.2f} of its time; the target is {MOST_SHARE_OF_PPCG}"
        verdicts[claim] = share <= MOST_SHARE_OF_PPCG
    print(f"\n  lowering all takes {sum(row.seconds for row in rows):.1f} s")
    print(f"  on one thread or on the host: {', '.join(row.name for row in rows if row.threads < 2) or 'none'}")
    for claim, is_met in verdicts.items():
        print(f"  {claim}: {'met' if is_met else 'MISSED'}")
    return all(verdicts.values())


def measure_folder(build: Path, folder: Path, flags: list[str], rounds: int) -> bool:
    texts = {path.resolve(): path.read_text(errors="replace") for path in sorted(folder.rglob("*.c"))}
    sources = [path for path, text in texts.items() if re.search(r"#\s*pragma\s+scop", text)]
    support = [path for path, text in texts.items() if not re.search(r"\bmain\s*\(|#\s*pragma\s+scop", text)]
    if not sources:
        raise SystemExit(f"bench: no C file below {folder} has a #pragma scop")
    flags = [*flags, *(f"-I{parent}" for parent in sorted({path.parent for path in support}))]
    has_ppcg = shutil.which("ppcg") is not None
    print(f"C to CUDA, whole processes in wall time{'' if has_ppcg else '; there is no ppcg on the path'}")
    print(f"  {'':18}{'Stepwell':>10}{'ppcg':>10}{'threads':>10}")
    rows = []
    for source in sources:
        if subprocess.run(["gcc", "-fsyntax-only", *flags, source], capture_output=True, check=False).returncode != 0:
            print(f"  {source.name} is left out, because gcc does not compile it")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            subject = Subject(build, source, flags, [str(path) for path in support], Path(scratch))
            rows.append(measure(subject, rounds, has_ppcg))
        print_row(rows[-1])
    return bool(rows) and summarise(rows)
