"""Runs a C program, compiled by gcc, up to the end of its first call of one function, and keeps the arguments."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# gcc runs a variable's cleanup on every way out of its function.
PROBE = """
void probe_save(const char *probe_stage) {{
  char probe_path[300];
  FILE *probe_file;
  {saves}
}}
void probe_leave(int *unused) {{ probe_save("after"); _Exit(0); }}
int probe_guard __attribute__((cleanup(probe_leave))) = 0;
probe_save("before");
"""
SAVE = """sprintf(probe_path, "{name}.%s", probe_stage);
  probe_file = fopen(probe_path, "wb"); {write}; fclose(probe_file);"""


@dataclass
class Call:
    scalars: dict[str, str]
    before: dict[str, np.ndarray]
    after: dict[str, np.ndarray]


def start_of_body(text: str, function: str) -> int:
    for mention in re.finditer(rf"\b{function}\s*\(", text):
        depth, position = 1, mention.end()
        while depth > 0 and position < len(text):
            depth += {"(": 1, ")": -1}.get(text[position], 0)
            position += 1
        if brace := re.compile(r"\s*\{").match(text, position):
            return brace.end()
    raise ValueError(f"the definition of {function} was not found")


def capture_call(
    source: Path, function: str, flags: list[str], scalars: list[str], like: dict[str, np.ndarray], scratch: Path
) -> Call:
    """`flags` may name further files to link. `like` has the type and the shape of each array."""
    writes = {name: f'fprintf(probe_file, "%.17g", (double){name})' for name in scalars}
    writes |= {name: f"fwrite({name}, 1, {array.nbytes}, probe_file)" for name, array in like.items()}
    probe = PROBE.format(saves="\n  ".join(SAVE.format(name=name, write=write) for name, write in writes.items()))
    text = source.read_text(errors="replace")
    start = start_of_body(text, function)
    (scratch / "probed.c").write_text(text[:start] + probe + text[start:])
    headers = ["-include", "stdio.h", "-include", "stdlib.h", "-I", str(source.parent)]
    command = ["gcc", "-w", "-O1", "-ffp-contract=off", *headers, str(scratch / "probed.c"), *flags, "-lm"]
    subprocess.run([*command, "-o", str(scratch / "probed")], check=True, capture_output=True)
    # This has glibc fill new memory with zeros, so that what the program leaves unset is finite.
    environment = {**os.environ, "MALLOC_PERTURB_": "255"}
    subprocess.run([scratch / "probed"], cwd=scratch, env=environment, check=True, capture_output=True, timeout=600)

    def arrays(stage: str) -> dict[str, np.ndarray]:
        return {name: np.fromfile(scratch / f"{name}.{stage}", a.dtype).reshape(a.shape) for name, a in like.items()}

    return Call({name: (scratch / f"{name}.before").read_text() for name in scalars}, arrays("before"), arrays("after"))
