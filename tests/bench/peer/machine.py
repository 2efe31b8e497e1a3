"""Runs a program that Halide has lowered, with all threads of a block in step under a mask."""

import math
from dataclasses import dataclass

import numpy

from .lowered import stage_of
from .operations import Array, apply, dtype_of, literal, scalar
from .parsing import Node, Unsupported
from .storage import Clock, Storage, Wrong
from .translate import StageName

MOST_THREADS = 1024
MOST_THREADS_ON_Z = 64
# Halide 14 never asks the driver for more.
MOST_SHARED_BYTES = 48 * 1024
POOL_BYTES = 1 << 22
THREAD_LOOPS = ("gpu_thread", "gpu_lane")
# These check pointers and type codes, which are not modelled.
IGNORED_ERRORS = ("null", "bad_type", "bad_dimensions", "device_dirty", "unaligned_host")


class Rejected(Exception):
    """The program fails one of Halide's own run-time checks, or a limit of the GPU."""


@dataclass
class Argument:
    extents: list[int]
    storage: Storage


class Machine:
    def __init__(self, params: dict[str, Array], arguments: dict[str, Argument], computes: bool) -> None:
        """Unless it `computes`, it only runs what checks and sizes the launches."""
        self.values: dict[str, Array | Node] = dict(params)
        self.arguments = arguments
        self.buffers = {name: argument.storage for name, argument in arguments.items()}
        self.computes = computes
        self.shared_bytes: dict[StageName, int] = {}
        self.faults: dict[StageName, str] = {}
        self.kernel: StageName | None = None
        self.clock = Clock()
        self.is_atomic = False
        self.mask: Array = scalar(True, bool)
        # Inside thread loops: which iteration of those entered so far each thread belongs to.
        self.iteration: Array | None = None
        self.block_bytes = 0
        self.has_lanes = False

    def number(self, node: Node) -> int:
        return int(self.evaluate(node).max())

    def run(self, body: list[Node]) -> None:
        shadowed = {
            node.text: self.values[node.text] for node in body if node.kind == "let" and node.text in self.values
        }
        for node in body:
            getattr(self, f"run_{node.kind}")(node)
        self.values.update(shadowed)

    def run_masked(self, mask: Array, body: list[Node]) -> None:
        if mask.any():
            outer, self.mask = self.mask, mask
            self.run(body)
            self.mask = outer

    def run_block(self, node: Node) -> None:
        self.run(node.body)

    def run_let(self, node: Node) -> None:
        value = node.parts[0]
        # Halide leaves the pool's offsets, which use the thread's number, outside the thread loops.
        waits = self.kernel and self.iteration is None and any(n.text.startswith(".__thread") for n in value.walk())
        self.values[node.text] = value if waits else self.evaluate(value)

    def run_if(self, node: Node) -> None:
        condition, mask = self.evaluate(node.parts[0]), self.mask
        self.run_masked(mask & condition, node.body[:1])
        self.run_masked(mask & ~condition, node.body[1:])

    run_predicate = run_if

    def run_for(self, node: Node) -> None:
        if not self.computes and not any(
            n.kind == "gpu_block" or n.text.endswith("shared_size") or n.text == "assert" for n in node.walk()
        ):
            return
        first, extent = map(self.evaluate, node.parts)
        for step in range(int((extent * self.mask).max())):
            self.values[node.text] = first + numpy.int32(step)
            self.run_masked(self.mask & (step < extent), node.body)

    run_unrolled = run_parallel = run_for

    def run_gpu_block(self, node: Node) -> None:
        if self.kernel:
            self.run_blocks(node)
            return
        self.kernel, self.clock.launched = stage_of(node), self.clock.tick()
        self.has_lanes = any(inner.kind == "gpu_lane" for inner in node.walk())
        try:
            self.run_blocks(node)
        except Wrong as fault:
            # The rest of the launch is lost, but later kernels may have races of their own to show.
            self.faults.setdefault(self.kernel, str(fault))
        self.kernel, self.iteration, self.mask, self.is_atomic = None, None, scalar(True, bool), False

    def run_blocks(self, node: Node) -> None:
        first, extent = map(self.number, node.parts)
        for block in range(extent if self.computes else min(extent, 1)):
            self.values[node.text] = scalar(first + block)
            self.clock.block += 1
            self.block_bytes = 0
            self.run(node.body)

    def run_gpu_thread(self, node: Node) -> None:
        extents = [self.number(loop.parts[1]) for loop in thread_loops([node])]
        outer_iteration, outer_mask = self.iteration, self.mask
        if outer_iteration is None:
            self.launch(extents)
            if not self.computes or min(extents) < 1:
                return
            self.mask = numpy.ones((math.prod(extents), 1), bool)
        self.iteration = numpy.arange(len(self.mask), dtype=numpy.int32) // math.prod(extents[1:])
        self.values[node.text] = (self.iteration % extents[0])[:, None]
        self.run(node.body)
        self.iteration, self.mask = outer_iteration, outer_mask

    run_gpu_lane = run_gpu_thread

    def launch(self, extents: list[int]) -> None:
        if math.prod(extents) > MOST_THREADS or (len(extents) == 3 and extents[0] > MOST_THREADS_ON_Z):
            raise Rejected("the block is too large")
        if self.block_bytes > MOST_SHARED_BYTES:
            raise Rejected("it needs too much shared memory")
        if self.kernel:
            self.shared_bytes[self.kernel] = max(self.shared_bytes.get(self.kernel, 0), self.block_bytes)

    def run_allocate(self, node: Node) -> None:
        dtype = dtype_of(node.type)
        size = dtype.itemsize * math.prod(max(self.number(extent), 0) for extent in node.parts)
        if node.kind == "shared":
            self.block_bytes += size
        if self.computes or node.text.endswith("shared_size"):
            self.buffers[node.text] = Storage(
                node.text, dtype, POOL_BYTES if node.kind == "pool" else size, self.copies(node)
            )

    run_shared = run_pool = run_allocate

    def copies(self, allocation: Node) -> Array | None:
        """Which copy each thread sees, if not all see the same. Only lanes can read one another's registers."""
        if not self.kernel or allocation.kind == "shared":
            return None
        if not self.has_lanes:
            return numpy.arange(MOST_THREADS if self.iteration is None else len(self.mask))
        return numpy.zeros(MOST_THREADS, int) if self.iteration is None else self.iteration

    def run_atomic(self, node: Node) -> None:
        self.is_atomic = True
        for thread in numpy.flatnonzero(self.mask.any(axis=1)):
            self.run_masked(self.mask & (numpy.arange(len(self.mask)) == thread)[:, None], node.body)
        self.is_atomic = False

    def race_clock(self) -> Clock | None:
        return self.clock if self.kernel and not self.is_atomic else None

    def run_store(self, node: Node) -> None:
        if node.text not in self.buffers:
            if self.computes:
                raise Wrong(f"it stores to {node.text}, which it never allocates")
            return
        indices, values, mask = numpy.broadcast_arrays(*map(self.evaluate, node.parts), self.mask)
        self.buffers[node.text].store(indices[mask], values[mask], numpy.nonzero(mask)[0], self.race_clock())

    def run_evaluate(self, node: Node) -> None:
        call = node.parts[0]
        if call.text == "gpu_thread_barrier":
            if not self.mask.all():
                raise Wrong("only some threads reach a barrier")
            self.clock.tick()
        elif call.text == "assert":
            condition, error = call.parts
            matters = error.text.startswith("halide_error") and not any(word in error.text for word in IGNORED_ERRORS)
            if matters and not (self.evaluate(condition) | ~self.mask).all():
                raise Rejected(f"it fails its own check, {error.text}")

    def evaluate(self, node: Node) -> Array:
        if node.kind == "name":
            value = self.values.get(node.text, scalar(0) if node.text.endswith(".buffer") else None)
            if value is None:
                raise Unsupported(f"Halide's variable {node.text}")
            return self.evaluate(value) if isinstance(value, Node) else value
        if node.kind == "number":
            return literal(node)
        if node.kind == "load":
            return self.load(node)
        if node.kind == "let":
            self.values[node.text] = self.evaluate(node.parts[0])
            return self.evaluate(node.parts[1])
        if node.kind == "prefix":
            operand = self.evaluate(node.parts[0])
            return -operand if node.text == "-" else ~operand
        if node.text == "if_then_else":
            return self.choose(*node.parts)
        if node.text.startswith(("halide_", "_halide_")) or node.text in ("make_struct", "alloca"):
            return self.call_runtime(node)
        return apply(node.text, [self.evaluate(part) for part in node.parts])

    def load(self, node: Node) -> Array:
        if node.text not in self.buffers:
            return scalar(0)
        storage = self.buffers[node.text]
        dtype = dtype_of(node.type) if node.type else storage.dtype
        indices = self.evaluate(node.parts[0])
        has_masks_lanes = indices.shape[1] == self.mask.shape[1]
        indices, mask = numpy.broadcast_arrays(indices, self.mask if has_masks_lanes else self.mask.any(1)[:, None])
        values = numpy.zeros(mask.shape, dtype)
        values[mask] = storage.load(dtype, indices[mask], numpy.nonzero(mask)[0], self.race_clock())
        return values

    def choose(self, test: Node, *sides: Node) -> Array:
        """Unlike `select`, this evaluates a side only where it is chosen."""
        condition, outer, values = self.evaluate(test), self.mask, []
        for side, chosen in zip(sides, (condition, ~condition), strict=False):
            self.mask = outer & chosen
            values.append(self.evaluate(side))
        self.mask = outer
        return numpy.where(condition, values[0], values[-1])

    def call_runtime(self, node: Node) -> Array:
        """Host and device share one memory here, so only the arguments' shapes need an answer."""
        if node.text in ("_halide_buffer_get_extent", "_halide_buffer_get_stride"):
            extents = self.arguments[node.parts[0].text.removesuffix(".buffer")].extents
            dimension = self.number(node.parts[1])
            return scalar(extents[dimension] if node.text.endswith("extent") else math.prod(extents[:dimension]))
        return scalar(0, dtype_of(node.type or "int32"))


def thread_loops(body: list[Node]) -> list[Node]:
    """Outermost first. Halide has fused them into one nest."""
    for node in body:
        if node.kind in THREAD_LOOPS:
            return [node, *thread_loops(node.body)]
        if node.kind == "block" and (inner := thread_loops(node.body)):
            return inner
    return []
