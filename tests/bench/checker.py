"""The simulator, with all its checks and counters, beside `oclgrind --data-races` on the same kernel."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from pipelines import Blur

# The kernel that Stepwell makes of Blur: a block of 32x10 threads for each tile of 32x8.
OPENCL_BLUR = """
kernel void blur(int w, int h, global const float* in, global float* out) {
  local float bx[320];
  const int tx = get_local_id(0), ty = get_local_id(1);
  const int x = get_group_id(0) * 32 + tx, y = get_group_id(1) * 8 + ty;
  if (x < w && y < h + 2) {
    const int at = y * (w + 2) + x;
    bx[ty * 32 + tx] = (in[at] + in[at + 1] + in[at + 2]) / 3.0f;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (x < w && ty < 8 && y < h) {
    const int at = ty * 32 + tx;
    out[y * w + x] = (bx[at] + bx[at + 32] + bx[at + 64]) / 3.0f;
  }
}
"""


@dataclass
class Usage:
    """Of a whole process."""

    seconds: float
    megabytes: float
    output: bytes


def run_measured(command: list[str], folder: str) -> Usage:
    """Anything on standard error is a finding, and the kernel has none."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if (complaint := errors.read()) or child.returncode != 0:
            sys.exit(f"bench: {' '.join(command)} failed:\n{complaint.decode(errors='replace')[:2000]}")
        return Usage(seconds, usage.ru_maxrss * 1024 / 1e6, output.read())


def threads_of(side: int) -> int:
    return -(-side // 32) * -(-side // 8) * 320


def run_stepwell(build: Path, side: int) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "blur.pipe").write_text(Blur().source())
        sizes = ["--set", f"w={side}", "--set", f"h={side}"]
        program = str(build.resolve() / "bin/stepwell")
        usage = run_measured([program, "run", "blur.pipe", "--on", "sim", "--arch", "sm_90", "--json", *sizes], folder)
    if json.loads(usage.output)["kernels"][0]["threads"] != threads_of(side):
        sys.exit("bench: Stepwell's blur no longer has the threads of the OpenCL one")
    return usage


def run_oclgrind(side: int) -> Usage:
    launch = f"""blur.cl
blur
{-(-side // 32) * 32} {-(-side // 8) * 10} 1
32 10 1
<size=4 int> {side}
<size=4 int> {side}
<size={4 * (side + 2) ** 2} float fill=0.5>
<size={4 * side**2} float fill=0>
"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "blur.cl").write_text(OPENCL_BLUR)
        Path(folder, "blur.sim").write_text(launch)
        return run_measured(["oclgrind-kernel", "--data-races", "blur.sim"], folder)
