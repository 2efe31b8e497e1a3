"""Turns a .pipe file into a Halide pipeline with the same schedule."""

from dataclasses import dataclass
from typing import Any

import halide

from .algorithm import Algorithm, Value, typed
from .parsing import Node, Unsupported
from .pipe_syntax import PipeParser

# For each directive that makes loops: how many of its arguments each old loop accounts for, longest form first.
SPLITTING = {"split": (4,), "tile": (4, 3), "gpu_tile": (4, 3), "vectorize": (2,), "unroll": (2,)}
ON_LOOPS = ("reorder", "serial", "parallel", "gpu_blocks", "gpu_threads", "gpu_lanes", "reorder_storage")
WITH_SIZES = ("bound", "align_storage", "fold_storage")
PLAIN = ("compute_root", "compute_inline", "store_root", "gpu_single_thread", "atomic", "allow_race_conditions")


@dataclass(frozen=True)
class StageName:
    """A definition, as Halide names it: stage 0 is the pure one."""

    function: str
    stage: int


@dataclass
class Target:
    """What a chain of directives has got to."""

    function: Any
    stage: int = 0

    def handle(self) -> Any:
        return self.function.update(self.stage - 1) if self.stage else self.function


def is_schedule(statement: Node) -> bool:
    return bool(statement.parts) and statement.parts[-1].kind == "method" and statement.parts[-1].text != "where"


def algorithm_of(text: str, fixed: dict[str, Value]) -> Algorithm:
    algorithm = Algorithm(fixed)
    for statement in PipeParser(text).statements():
        if not is_schedule(statement):
            algorithm.add(statement)
    return algorithm


class Translation:
    def __init__(self, text: str) -> None:
        self.algorithm = algorithm_of(text, {})
        self.algorithm.constrain_arguments()
        self.stage_of_line: dict[int, StageName] = {}
        self.reduction_loops: dict[str, Any] = {}
        for statement in filter(is_schedule, PipeParser(text).statements()):
            target = self.apply(statement.parts[-1])
            if statement.kind == "definition":
                self.algorithm.functions[statement.parts[0].text] = target.function
        self.pipeline = halide.Pipeline(list(self.algorithm.outputs().values()))
        self.arguments = [*self.algorithm.inputs.values(), *self.algorithm.params.values()]

    def loop(self, node: Node) -> Any:
        known = self.reduction_loops.get(node.text) if node.kind == "name" else None
        return self.algorithm.variable(node) if known is None else known

    def new_loop(self, node: Node, old: Any) -> Any:
        if isinstance(old, halide.RVar) and node.kind == "name" and node.text not in self.algorithm.domains:
            self.reduction_loops[node.text] = halide.RVar(node.text)
        return self.loop(node)

    def apply(self, chain: Node) -> Target:
        if chain.kind == "name":
            inputs, functions = self.algorithm.inputs, self.algorithm.functions
            return Target(inputs[chain.text] if chain.text in inputs else functions[chain.text])
        target = self.apply(chain.parts[0])
        name, args = chain.text, [part for part in chain.parts[1:] if part.kind != "qualified"]
        options = {part.parts[0].text: part.text for part in chain.parts[1:] if part.kind == "qualified"}
        if name == "update":
            return Target(target.function, 1 + (self.algorithm.value(args[0]) if args else 0))
        if name == "in":
            wrap = getattr(target.function, "in_", None) or getattr(target.function, "in")
            return Target(wrap(*([[self.apply(arg).function for arg in args]] if args else [])))
        self.stage_of_line[chain.line] = StageName(target.function.name(), target.stage)
        if name == "rfactor":
            pairs = [pair.parts for pair in args[0].parts] if len(args) == 1 else [args]
            return Target(target.handle().rfactor([(self.loop(old), self.loop(new)) for old, new in pairs]))
        getattr(target.handle(), name)(*self.arguments_of(name, args, options))
        return target

    def arguments_of(self, name: str, args: list[Node], options: dict[str, str]) -> list[Any]:
        if name in SPLITTING and len(args) > 1:
            return self.split_arguments(name, args, options.get("TailStrategy", "Auto"))
        if name in ON_LOOPS or name in SPLITTING:
            return [self.loop(arg) for arg in args]
        if name in ("fuse", "rename"):
            old = [self.loop(arg) for arg in args[:-1]]
            return [*old, self.new_loop(args[-1], old[0])]
        if name in WITH_SIZES:
            return [self.loop(args[0]), *(self.algorithm.value(arg) for arg in args[1:])]
        if name in ("compute_at", "store_at"):
            return [self.apply(args[0]).function, self.loop(args[1])]
        if name == "store_in":
            return [getattr(halide.MemoryType, options["MemoryType"])]
        if name in PLAIN:
            return []
        raise Unsupported(f"the directive {name}")

    def split_arguments(self, name: str, args: list[Node], tail: str) -> list[Any]:
        if args[0].kind == "tuple":
            rank, args = len(args[0].parts), [part for group in args for part in group.parts]
        else:
            rank = len(args) // next(group for group in SPLITTING[name] if len(args) % group == 0)
        old = [self.loop(arg) for arg in args[:rank]]
        new = [self.new_loop(arg, old[i % rank]) for i, arg in enumerate(args[rank:-rank])]
        flat = [*old, *new, *(typed(self.algorithm.value(arg)) for arg in args[-rank:])]
        if name == "tile":
            flat = [flat[i : i + rank] for i in range(0, len(flat), rank)]
        return [*flat, getattr(halide.TailStrategy, "GuardWithIf" if tail == "Auto" else tail)]
