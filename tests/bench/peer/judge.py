"""Has Halide compile a .pipe file for CUDA, and judges what it made. There is no GPU, so its statement is run here."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from multiprocessing.connection import Connection
from typing import Any

import halide
import numpy

from . import HOST
from .algorithm import Algorithm
from .lowered import barrier_counts, fused_program
from .machine import Argument, Machine, Rejected
from .operations import Array, scalar
from .parsing import Node, Unsupported
from .pipe_syntax import PipeParser
from .storage import Storage, Wrong
from .streams import errors_into
from .translate import StageName, Translation, algorithm_of

TARGET = halide.Target("host-cuda-cuda_capability_80")
# Of processor time, for one program.
MOST_SECONDS = 60


class Verdict(Enum):
    REFUSES = "refuses it"
    CRASHES = "crashes or hangs"
    CANNOT_RUN = "cannot run it"
    WRONG = "is wrong or racy"
    COMPILES = "compiles it"
    RIGHT = "is right"
    UNKNOWN = "could not tell"


@dataclass
class KernelFigures:
    shared_bytes: int
    barriers: int


@dataclass
class Judgement:
    verdict: Verdict
    reason: str = ""
    # For each set of values of the params, by each line that schedules the kernel's definition.
    # Kernels that are never launched are left out, and all are where Halide cannot run at those values.
    kernels: list[dict[int, KernelFigures]] = field(default_factory=list)
    # What went wrong in a kernel, by the same lines. Wrong results that no kernel is to blame for are at line 0.
    faults: dict[int, str] = field(default_factory=dict)

    def fault_of(self, line: int) -> str:
        return self.faults.get(line, self.faults.get(0, ""))


def numpy_type(kind: Any) -> Any:
    letter = "b" if kind.is_bool() else "f" if kind.is_float() else "i" if kind.is_int() else "u"
    return numpy.dtype(f"{letter}{max(kind.bits() // 8, 1)}")


def converted(source: Any, rank: int, kind: Any) -> Any:
    """Halide's buffers cannot pass f16 to or from NumPy, so floats cross as f64."""
    place, function = [halide.Var(f"v{i}") for i in range(rank)], halide.Func()
    function[place] = halide.cast(kind, source[place])
    return function


def buffer_of(array: Array, kind: Any) -> Any:
    is_half = array.dtype == numpy.float16
    buffer = halide.Buffer(halide.Float(64) if is_half else kind, list(array.T.shape))
    numpy.asarray(buffer)[...] = array.T
    return converted(buffer, array.ndim, kind).realize(list(array.T.shape), HOST) if is_half else buffer


def realized(function: Any, shape: tuple[int, ...]) -> Array:
    kind = function.output_types()[0]
    wide = converted(function, len(shape), halide.Float(64) if kind.is_float() else kind)
    return numpy.array(wide.realize(list(reversed(shape)), HOST)).T


class Trial:
    """One set of values for the params, with random inputs. `growth` is added to each integer param."""

    def __init__(self, text: str, algorithm: Algorithm, growth: int = 0) -> None:
        self.text = text
        random = numpy.random.default_rng(1)
        sizes = Machine({}, {}, computes=False)
        self.params: dict[str, Array] = {}
        self.arrays: dict[str, Array] = {}
        for node in PipeParser(text).statements():
            name = node.text
            if node.kind in ("const", "param"):
                sizes.values[name] = value = sizes.evaluate(node.parts[0])
            if node.kind == "param":
                value = value + (growth if node.type == "i32" else 0)
                sizes.values[name] = self.params[name] = scalar(value.item(), numpy_type(algorithm.params[name].type()))
            if node.kind in ("input", "output"):
                shape = [sizes.number(extent) for extent in reversed(node.parts)]
                is_input = node.kind == "input"
                dtype = numpy_type(
                    algorithm.inputs[name].type() if is_input else algorithm.functions[name].output_types()[0]
                )
                self.arrays[name] = (random.random(shape) * (1 if dtype.kind == "f" else 100)).astype(dtype)

    def machine(self, computes: bool) -> Machine:
        arguments = {}
        for name, array in self.arrays.items():
            storage = Storage(name, array.dtype, array.nbytes)
            storage.bytes[: array.nbytes] = array.ravel().view(numpy.uint8)
            arguments[name] = Argument(list(reversed(array.shape)), storage)
        return Machine(self.params, arguments, computes)

    def run(self, program: Node) -> Machine:
        machine = self.machine(computes=True)
        machine.run([program])
        return machine

    def right_outputs(self) -> dict[str, Array]:
        """From Halide's own code for the CPU, with each function computed whole in place of the schedule."""
        algorithm = algorithm_of(self.text, {name: value.item() for name, value in self.params.items()})
        for function in algorithm.functions.values():
            function.compute_root()
        for name, image in algorithm.inputs.items():
            image.set(buffer_of(self.arrays[name], image.type()))
        return {name: realized(function, self.arrays[name].shape) for name, function in algorithm.outputs().items()}

    def compare(self, machine: Machine) -> str:
        for name, right in self.right_outputs().items():
            model = self.arrays[name]
            got = machine.buffers[name].bytes[: model.nbytes].view(model.dtype).reshape(model.shape)
            agrees = numpy.isclose(got, right, 1e-3, 1e-4, equal_nan=True) if right.dtype.kind == "f" else got == right
            if not agrees.all():
                return f"{(~agrees).sum()} of {name}'s {right.size} values differ from its own unscheduled ones"
        return ""


def lowering_log(translation: Translation) -> str:
    with open(os.memfd_create("log"), "w+b") as log:
        with errors_into(log):
            translation.pipeline.compile_to_module(translation.arguments, "pipeline", TARGET)
        log.seek(0)
        return log.read().decode(errors="replace")


class Judge:
    def __init__(self, text: str) -> None:
        self.translation = Translation(text)
        self.log = lowering_log(self.translation)
        self.program = fused_program(self.log)
        self.barriers = barrier_counts(self.log)

    def lines_of(self, stage: StageName | None) -> list[int]:
        return [line for line, scheduled in self.translation.stage_of_line.items() if scheduled == stage]

    def figures(self, text: str) -> dict[int, KernelFigures]:
        machine = Trial(text, self.translation.algorithm).machine(computes=False)
        machine.run([self.program])
        kernels: dict[int, KernelFigures] = {}
        for stage, size in machine.shared_bytes.items():
            kernels |= dict.fromkeys(self.lines_of(stage), KernelFigures(size, self.barriers.get(stage, 0)))
        return kernels

    def measure(self, texts: Sequence[str]) -> Judgement:
        judgement = Judgement(Verdict.CANNOT_RUN)
        for text in texts:
            try:
                judgement.kernels.append(self.figures(text))
                judgement.verdict = Verdict.COMPILES
            except Rejected as error:
                judgement.kernels.append({})
                judgement.reason = str(error)
        return judgement

    def trials(self, texts: Sequence[str]) -> Iterator[tuple[Trial, Machine]]:
        """Finished runs. One kernel serves all values of the params, so it is also tried where its loops are longer."""
        algorithm, rejections = self.translation.algorithm, []
        settings = [(texts[0], 0), *([(texts[0], 5)] if algorithm.params else []), *((text, 0) for text in texts[1:])]
        for text, growth in settings:
            trial = Trial(text, algorithm, growth)
            try:
                yield trial, trial.run(self.program)
            except Rejected as error:
                rejections.append(error)
        if len(rejections) == len(settings):
            raise rejections[0]

    def verify(self, judgement: Judgement, texts: Sequence[str], wants_proof: Callable[[Judgement], bool]) -> None:
        for trial, machine in self.trials(texts):
            found = {line: fault for stage, fault in machine.faults.items() for line in self.lines_of(stage)}
            if not machine.faults and (difference := trial.compare(machine)):
                found[0] = difference
            values = "".join(f", {name} = {value.item()}" for name, value in trial.params.items())
            judgement.faults = {line: fault + values for line, fault in found.items()} | judgement.faults
            if not wants_proof(judgement):
                break
        judgement.verdict = Verdict.WRONG if judgement.faults else Verdict.RIGHT
        judgement.reason = next(iter(judgement.faults.values()), "")


def judge_here(texts: Sequence[str], wants_proof: Callable[[Judgement], bool]) -> Judgement:
    try:
        judge = Judge(texts[0])
    except RuntimeError as error:  # How Halide's errors reach Python.
        lines = [line for line in str(error).splitlines() if line.strip() not in ("", "Error:")]
        return Judgement(Verdict.CRASHES if "Internal" in lines[0] else Verdict.REFUSES, " ".join(lines)[:200])
    judgement = Judgement(Verdict.UNKNOWN)
    try:
        judgement = judge.measure(texts)
        if judgement.verdict == Verdict.COMPILES and wants_proof(judgement):
            judge.verify(judgement, texts, wants_proof)
    except Rejected as error:
        return Judgement(Verdict.CANNOT_RUN, str(error))
    except Wrong as error:  # On the host.
        judgement.verdict, judgement.reason = Verdict.WRONG, str(error)
    except (Unsupported, RuntimeError) as error:
        judgement.verdict, judgement.reason = Verdict.UNKNOWN, str(error)
    return judgement


def judge(*texts: str, wants_proof: Callable[[Judgement], bool] = lambda so_far: not so_far.faults) -> Judgement:
    """`texts` are one program with different values of the params, the quickest to run first.

    COMPILES means that it passes its own checks and the GPU's limits. It is then run for as long as `wants_proof`.
    """

    def work(answer: Connection) -> None:
        # While it logs, Halide would also start ptxas, if it could find it.
        os.environ["PATH"] = ""
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
            os.dup2(nowhere.fileno(), 2)
        numpy.seterr(all="ignore")
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        try:
            answer.send(judge_here(texts, wants_proof))
        except Exception as error:
            answer.send(Judgement(Verdict.UNKNOWN, repr(error)))

    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=work, args=(theirs,))
    child.start()
    theirs.close()
    try:
        judgement: Judgement = ours.recv()
    except EOFError:
        child.join()
        is_late = child.exitcode == -signal.SIGPROF
        return Judgement(Verdict.UNKNOWN if is_late else Verdict.CRASHES, f"it ended with status {child.exitcode}")
    child.join()
    return judgement
