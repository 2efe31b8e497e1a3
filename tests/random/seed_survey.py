"""Tries a generator's seeds on all cores, and counts what they reach."""

import argparse
import collections
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Survey:
    """`try_seed` works in a folder, and names the paths that it reached or raises `fault`."""

    try_seed: Callable[[int, Path], list[str]]
    fault: type[Exception]

    def outcome_of(self, seed: int) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            try:
                return self.try_seed(seed, Path(folder))
            except self.fault as fault:
                print(f"seed {seed}: {fault}".replace(folder + "/", ""), flush=True)
                return ["fault"]

    def count(self, seeds: range, jobs: int) -> collections.Counter[str]:
        with ProcessPoolExecutor(jobs) as pool:
            return collections.Counter(name for outcome in pool.map(self.outcome_of, seeds) for name in outcome)

    def main(self, description: str | None) -> int:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("first", type=int, help="the first seed")
        parser.add_argument("count", type=int, nargs="?", default=1)
        parser.add_argument("--jobs", type=int, default=os.cpu_count())
        parser.add_argument(
            "--keep", type=Path, metavar="FOLDER", help="try one seed, and leave its files and flags there"
        )
        options = parser.parse_args()
        if options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
            try:
                print(", ".join(self.try_seed(options.first, options.keep)))
            except self.fault as fault:
                sys.exit(str(fault))
            return 0
        counts = self.count(range(options.first, options.first + options.count), options.jobs)
        for name, count in counts.most_common():
            print(f"{count:6}  {name}")
        return 1 if counts["fault"] else 0
