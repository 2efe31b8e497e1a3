"""Asks Halide about the programs that Stepwell refused. Exits with 1 if Halide is right on any, or cannot be judged."""

import argparse
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from peer.judge import Verdict, judge

LOG_HEADER = "stepwell-random-log 1"


def refusals_in(log: Path, first_seed: int) -> dict[str, list[int]]:
    header, *lines = log.read_text().splitlines()
    if header != LOG_HEADER:
        sys.exit(f"{log} does not start with '{LOG_HEADER}'")
    outcomes = {int(seed): (status, kind) for seed, status, kind, *_ in (line.split("\t") for line in lines)}
    seeds = defaultdict(list)
    for seed, (status, kind) in sorted(outcomes.items()):
        if status == "refused" and seed >= first_seed:
            seeds[kind].append(seed)
    return seeds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="from random_programs run --log")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    parser.add_argument("--sample", type=int, default=10, help="the first so many seeds of each reason (default 10)")
    parser.add_argument("--first-seed", type=int, default=0, help="leave out the seeds below this, for a fresh sample")
    parser.add_argument("--reason", default="", help="only the reasons that contain this text")
    options = parser.parse_args()

    total: Counter[Verdict] = Counter()
    for reason, seeds in sorted(refusals_in(options.log, options.first_seed).items(), key=lambda entry: -len(entry[1])):
        if options.reason not in reason:
            continue
        print(f"{len(seeds):6,}  {reason}")
        verdicts = defaultdict(list)
        for seed in seeds[: options.sample]:
            text = subprocess.check_output([options.build / "bin/random_programs", "print", str(seed)], text=True)
            verdicts[judge(text).verdict].append(seed)
        for verdict, judged in verdicts.items():
            print(f"        Halide: {verdict.value}: {len(judged)} (seeds {', '.join(map(str, judged))})", flush=True)
            total[verdict] += len(judged)
    print("\nIn all: " + "; ".join(f"{verdict.value}: {count}" for verdict, count in total.most_common()))
    return 1 if total[Verdict.RIGHT] or total[Verdict.UNKNOWN] else 0


if __name__ == "__main__":
    sys.exit(main())
