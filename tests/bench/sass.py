"""Every sample's kernels as ptxas assembles Stepwell's PTX, beside what nvcc -O3 makes of `emit --as cuda`."""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

MOST_RATIO = 1.1
ARCHITECTURE = "sm_90"


@dataclass
class Figures:
    registers: int
    stack_bytes: int
    spill_bytes: int
    instructions: int = 0


def assemble(command: list[str], cubin: Path, nvdisasm: str) -> dict[str, Figures]:
    """By each kernel's plain name. Padding is not counted."""
    log = subprocess.run([*command, "-o", str(cubin)], capture_output=True, text=True, check=True).stderr
    listing = subprocess.check_output([nvdisasm, "-c", str(cubin)], text=True)
    kernels = {}
    pattern = r"entry function '(\w+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores.*?Used (\d+) registers"
    for symbol, stack, spills, registers in re.findall(pattern, log, re.DOTALL):
        code = listing.split(f"\n.text.{symbol}:")[1].split("\n//----")[0]
        count = len(re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?!NOP)\S", code))
        mangled = re.match(r"_ZL?(\d+)", symbol)
        name = symbol[mangled.end() : mangled.end() + int(mangled[1])] if mangled else symbol
        kernels[name.removesuffix("_kernel")] = Figures(int(registers), int(stack), int(spills), count)
    return kernels


def both_sides(stepwell: Path, tools: dict[str, str], sample: Path) -> list[tuple[str, Figures, Figures]]:
    if not json.loads(subprocess.check_output([stepwell, "report", sample, "--json"], stderr=subprocess.DEVNULL))[
        "kernels"
    ]:
        return []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for form, file in (("ptx", "k.ptx"), ("cuda", "k.cu")):
            emit = [str(stepwell), "emit", str(sample), "--as", form, "--arch", ARCHITECTURE, "-o", str(folder / file)]
            subprocess.run(emit, capture_output=True, check=True)
        ptxas = [tools["ptxas"], "-v", "-arch", ARCHITECTURE, str(folder / "k.ptx")]
        nvcc = [tools["nvcc"], "-std=c++17", "-O3", "-cubin", "-Xptxas=-v", "-arch", ARCHITECTURE, str(folder / "k.cu")]
        ours, theirs = (assemble(command, folder / "k.cubin", tools["nvdisasm"]) for command in (ptxas, nvcc))
    return [(f"{sample.stem}: {kernel}", ours[kernel], theirs[kernel]) for kernel in sorted(ours)]


def compare_with_nvcc(build: Path, samples: list[Path]) -> bool:
    stepwell = build / "bin/stepwell"
    tools = json.loads(subprocess.check_output([stepwell, "devices", "--json"]))["toolkit"]
    if not all(tools[name] for name in ("ptxas", "nvcc", "nvdisasm")):
        sys.exit("bench: this part needs ptxas, nvcc and nvdisasm; `stepwell devices` says where they are sought")
    print(f"SASS for {ARCHITECTURE}, as Stepwell / nvcc; the target is at most {MOST_RATIO}x, and no spills")
    print(f"  {'':36}{'instructions':>20}{'registers':>18}{'stack bytes':>14}{'spills':>8}")
    verdicts = []
    with ThreadPoolExecutor(2) as pool:
        for rows in pool.map(partial(both_sides, stepwell, tools), samples):
            for name, ours, theirs in rows:
                length, registers = ours.instructions / theirs.instructions, ours.registers / theirs.registers
                is_lean = ours.spill_bytes == 0 and ours.stack_bytes <= theirs.stack_bytes
                verdicts.append(is_lean and max(length, registers) <= MOST_RATIO)
                print(
                    f"  {name:36}{f'{ours.instructions} / {theirs.instructions}':>14}{length:5.2f}x"
                    f"{f'{ours.registers} / {theirs.registers}':>12}{registers:5.2f}x"
                    f"{f'{ours.stack_bytes} / {theirs.stack_bytes}':>14}{ours.spill_bytes:8}"
                    f"  {'met' if verdicts[-1] else 'MISSED'}",
                    flush=True,
                )
    print(f"  {sum(verdicts)} of {len(verdicts)} kernels meet it")
    return all(verdicts)
