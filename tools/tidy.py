"""Runs clang-tidy on all cores, and remembers clean results by the contents of each file and its headers."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Unit:
    file: Path
    folder: str
    compiler: str
    flags: list[str]


def read_units(build: Path) -> dict[Path, Unit]:
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        # A precompiled header may not be built yet. Its text is included as well, so it can be left out.
        command = re.sub(r"-Xclang -include-pch -Xclang (\"[^\"]*\"|\S+)", "", entry["command"])
        compiler, *words = shlex.split(command)
        file = Path(entry["file"]).resolve()
        units.setdefault(file, Unit(file, entry["directory"], compiler, words[: words.index("-o")]))
    return units


@functools.cache
def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Tidy:
    def __init__(self, program: str, root: Path, build: Path, cache: Path) -> None:
        self.program = program
        self.root = root
        self.build = build
        self.cache = cache
        self.version = subprocess.check_output([program, "--version"], text=True).splitlines()[0]

    def passes(self, files: list[Path]) -> bool:
        if not files:
            return True
        units = read_units(self.build)
        for file in files:
            if file not in units:
                print(f"{self.program}: not checking {file}, which this machine does not build")
        built = [units[file] for file in files if file in units]
        print(f"{self.program}: {len(built)} files", flush=True)
        self.generate_moc_files(built)
        self.cache.mkdir(parents=True, exist_ok=True)
        # Large files first, so that no core is left alone with one at the end.
        built.sort(key=lambda unit: -unit.file.stat().st_size)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            # A finding in a header comes from every file that includes it.
            seen: set[str] = set()
            for findings in pool.map(self.findings, built):
                for finding in findings:
                    if finding not in seen:
                        print(finding, flush=True)
                    seen.add(finding)
        return not seen

    def generate_moc_files(self, units: list[Unit]) -> None:
        including = [unit for unit in units if re.search(rb'#include ".*(\.moc|moc_.*)"', unit.file.read_bytes())]
        targets = {name for unit in including for name in re.findall(r"([\w-]+_autogen)/include", " ".join(unit.flags))}
        if targets:
            subprocess.run(["ninja", "-C", self.build, *sorted(targets)], check=False)

    def fingerprint(self, unit: Unit) -> str | None:
        """Of all that the result depends on, but not of where the checkout is. None if the file does not compile."""
        command = [unit.compiler, *unit.flags, "-M", "-MT", "unit", str(unit.file)]
        listed = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True, check=False)
        if listed.returncode != 0:
            return None
        names = [name.replace("\\ ", " ") for name in re.findall(r"(?:\\ |[^\s\\])+", listed.stdout)[1:]]
        inputs = [Path(unit.folder, name) for name in names]
        inputs += [folder / ".clang-tidy" for folder in unit.file.parents if (folder / ".clang-tidy").exists()]
        flags = [flag for flag in unit.flags if flag != "-Werror"]
        parts = [self.version, *flags, *(f"{path} {file_digest(path)}" for path in inputs)]
        return hashlib.sha256("\n".join(parts).replace(str(self.root), "").encode()).hexdigest()

    def findings(self, unit: Unit) -> list[str]:
        fingerprint = self.fingerprint(unit)
        if fingerprint and (self.cache / fingerprint).exists():
            return []
        command = [self.program, "--quiet", str(unit.file), "--", *unit.flags, "-Werror"]
        done = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode != 0:
            return re.split(r"\n(?=\S.*: error: )", done.stdout.rstrip() or f"{unit.file}: failed\n{done.stderr}")
        if fingerprint:
            (self.cache / fingerprint).touch()
        return []
