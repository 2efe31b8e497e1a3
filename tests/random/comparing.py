"""Runs Stepwell, and compares its arrays with those of another compiler."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
STEPWELL = Path(os.environ.get("STEPWELL_BINARY_DIR", ROOT / "build")) / "bin/stepwell"
Arrays = dict[str, np.ndarray]


class Fault(Exception):
    pass


def output_of(*words: object, text: str | None = None) -> subprocess.CompletedProcess[str]:
    command = [str(word) for word in words]
    label = f"{Path(command[0]).name} {command[1]}"
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120, check=False)
    except subprocess.TimeoutExpired as error:
        raise Fault(f"{label} took more than {error.timeout} s") from None
    if done.returncode != 0:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise Fault(f"{label} exited with {done.returncode}: {(errors or [done.stderr + done.stdout])[0]}")
    return done


def stepwell(*words: object) -> subprocess.CompletedProcess[str]:
    return output_of(STEPWELL, *words)


def input_flags(folder: Path, inputs: Arrays) -> list[str]:
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
    return [f"--input={name}={folder / name}.npy" for name in inputs]


def compare(
    source: Path, flags: list[str], target: str, right: Arrays, tolerance: float = 0, absolute: float | None = None
) -> dict[str, Any]:
    """Returns the run's JSON. The simulator finds races too. The tolerance is absolute as well, unless one is given."""
    atol = tolerance if absolute is None else absolute
    outputs = [f"--output={name}={source.parent / name}.out.npy" for name in right]
    done = stepwell("run", source, "--on", target, "--json", *flags, *outputs)
    for name, expected in right.items():
        got = np.load(f"{source.parent / name}.out.npy")
        is_close = tolerance > 0 and np.allclose(got, expected, rtol=tolerance, atol=atol, equal_nan=True)
        if not is_close and not np.array_equal(got, expected, equal_nan=True):
            raise Fault(f"{name} of {source.name} differs on {target}")
    return {**json.loads(done.stdout), "warnings": done.stderr}


def failure_of(code: int, *words: object) -> str:
    """What Stepwell says as it exits with this code."""
    done = subprocess.run([STEPWELL, *map(str, words)], capture_output=True, text=True, check=False)
    if done.returncode != code:
        raise Fault(f"{words[0]} exited with {done.returncode}, not {code}: {done.stderr}{done.stdout}")
    return done.stderr + done.stdout


def features_of(run: dict[str, Any]) -> dict[str, bool]:
    """What the kernels of a run that was right made use of."""
    kernels = [kernel for kernel in run["kernels"] if kernel["launches"] > 0]
    return {
        "right": True,
        "a kernel of several threads": any(kernel["threads"] > kernel["launches"] for kernel in kernels),
        "several kernels": len(kernels) > 1,
        "a loop on the host": any(kernel["launches"] > 1 for kernel in kernels),
        "shared memory": any(kernel["counters"]["shared_bytes"] > 0 for kernel in kernels),
    }
