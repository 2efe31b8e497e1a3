"""Halide's arithmetic, on arrays with a row for each thread and a column for each vector lane.

A value that is the same in every thread has one row.
"""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy
from numpy.typing import NDArray

from .lowered import TYPE
from .parsing import Node, Unsupported

Array: TypeAlias = NDArray[Any]


def dtype_of(name: str) -> Any:
    parts = TYPE.fullmatch(name)
    if parts is None:
        raise Unsupported(f"the type {name}")
    return numpy.dtype("bool" if parts[2] == "1" else parts[1] + parts[2])


def scalar(value: float, dtype: Any = numpy.int32) -> Array:
    return numpy.array([[value]], dtype)


def literal(node: Node) -> Array:
    if re.fullmatch(r"-?\d+", node.text):
        return scalar(int(node.text), dtype_of(node.type or "int32"))
    digits = re.sub(r"(?<!in)[fh]$", "", node.text)
    return scalar(float(digits), {"f": "float32", "h": "float16", "": "float64"}[node.text[len(digits) :]])


def modulo(a: Array, b: Array) -> Array:
    result: Array = a % b if a.dtype.kind == "f" else a % abs(b)
    return result


def divide(a: Array, b: Array) -> Array:
    result: Array = a / b if a.dtype.kind == "f" else (a // abs(b)) * numpy.sign(b)
    return result


def rows_alike(args: list[Array]) -> list[Array]:
    rows = max(len(arg) for arg in args)
    return [numpy.broadcast_to(arg, (rows, arg.shape[1])) for arg in args]


def ramp(base: Array, stride: Array, count: Array) -> Array:
    return numpy.hstack(rows_alike([base + stride * base.dtype.type(i) for i in range(count.item())]))


def unsigned(value: Array) -> Array:
    return value.astype(f"u{value.itemsize}") if value.dtype.kind == "i" else value


AS_IN_NUMPY = "bitwise_and bitwise_or bitwise_xor floor ceil sqrt exp log sin cos tanh"
OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": numpy.add,
    "-": numpy.subtract,
    "*": numpy.multiply,
    "/": divide,
    "%": modulo,
    "<": numpy.less,
    "<=": numpy.less_equal,
    ">": numpy.greater,
    ">=": numpy.greater_equal,
    "==": numpy.equal,
    "!=": numpy.not_equal,
    "&&": numpy.logical_and,
    "||": numpy.logical_or,
    "min": numpy.minimum,
    "max": numpy.maximum,
    "select": numpy.where,
    "abs": lambda a: unsigned(abs(a)),
    "absd": lambda a, b: unsigned(numpy.maximum(a, b) - numpy.minimum(a, b)),
    "shift_left": lambda a, b: a << b.astype(a.dtype),
    "shift_right": lambda a, b: a >> b.astype(a.dtype),
    "bitwise_not": numpy.invert,
    "pow": numpy.power,
    "round": numpy.rint,
    "ramp": ramp,
    "concat_vectors": lambda *parts: numpy.hstack(rows_alike(list(parts))),
    "interleave_vectors": lambda *parts: numpy.dstack(rows_alike(list(parts))).reshape(
        -1, len(parts) * parts[0].shape[1]
    ),
    "extract_element": lambda vector, lane: vector[:, lane[0]],
    "slice_vectors": lambda vector, first, step, count: vector[:, ramp(first, step, count)[0]],
    **dict.fromkeys(("likely", "likely_if_innermost", "strict_float"), lambda value: value),
    **dict.fromkeys(("promise_clamped", "unsafe_promise_clamped"), lambda value, _low, _high: value),
    **{name: getattr(numpy, name) for name in AS_IN_NUMPY.split()},
}


def apply(name: str, args: list[Array]) -> Array:
    result: Array
    if name in OPERATIONS:
        result = OPERATIONS[name](*args)
    elif TYPE.fullmatch(name):
        result = args[0].astype(dtype_of(name))
    elif re.fullmatch(r"x\d+", name):
        result = numpy.tile(args[0], int(name[1:]))
    elif re.fullmatch(r"\w+_f\d\d", name):
        result = apply(name[:-4], args)
    else:
        raise Unsupported(f"Halide's {name}")
    return result
