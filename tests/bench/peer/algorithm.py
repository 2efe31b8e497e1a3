"""Builds a .pipe file's algorithm in Halide."""

import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import halide
import numpy

from .parsing import Node, Unsupported

# A Halide expression, or a Python integer for a literal, which takes the type of what it meets.
Value = Any

TYPES = {
    "bool": halide.Bool(),
    "float": halide.Float(32),
    "double": halide.Float(64),
    "int": halide.Int(32),
    **{f"f{bits}": halide.Float(bits) for bits in (16, 32, 64)},
    **{name.format(bits): halide.Int(bits) for bits in (8, 16, 32, 64) for name in ("i{}", "int{}_t")},
    **{name.format(bits): halide.UInt(bits) for bits in (8, 16, 32, 64) for name in ("u{}", "uint{}_t")},
}
OPERATORS: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: left // right if isinstance(left, int) else left / right,
    "%": operator.mod,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "&&": operator.and_,
    "|": operator.or_,
    "||": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
MATHS = ("abs", "floor", "ceil", "round", "sqrt", "exp", "log", "sin", "cos", "tanh")
REDUCTIONS = ("sum", "product", "minimum", "maximum")
BORDERS = ("repeat_edge", "mirror_image", "repeat_image", "constant_exterior")


def typed(value: Value) -> Value:
    return halide.Expr(value) if isinstance(value, int) else value


def alike(values: list[Value]) -> list[Value]:
    """Gives the literals the type of the first value that has one."""
    model = next((value.type() for value in values if not isinstance(value, int)), TYPES["i32"])
    return [halide.cast(model, value) if isinstance(value, int) else value for value in values]


def combine(symbol: str, left: Value, right: Value) -> Value:
    folds = isinstance(left, int) and isinstance(right, int) and (symbol not in "/%" or right > 0)
    return OPERATORS[symbol](*((left, right) if folds else alike([left, right])))


def number(text: str) -> Value:
    parts = re.fullmatch(r"(\d+\.?\d*(?:e[-+]?\d+)?)(f|[fiu]\d+)?", text)
    if parts is None:
        return int(text, 0)
    digits, suffix = parts.groups()
    if digits.isdigit() and not suffix:
        return int(digits)
    exact = int(digits) if digits.isdigit() else float(numpy.float32(digits))
    return halide.cast(TYPES.get(suffix, TYPES["f32"]), exact)


def make_dense(buffer: Any, extents: list[Value]) -> None:
    """Tells Halide what Stepwell knows of every argument: its extents, and that it is dense and starts at 0."""
    stride: Value = 1
    for dimension, extent in enumerate(extents):
        buffer.dim(dimension).set_bounds(0, extent).set_stride(stride)
        stride = combine("*", stride, extent)


class Algorithm:
    def __init__(self, fixed: dict[str, Value]) -> None:
        """The params in `fixed` become constants."""
        self.fixed = fixed
        self.scalars: dict[str, Value] = {"true": halide.cast(TYPES["bool"], 1), "false": halide.cast(TYPES["bool"], 0)}
        self.params: dict[str, Any] = {}
        self.inputs: dict[str, Any] = {}
        self.functions: dict[str, Any] = {}
        self.domains: dict[str, Any] = {}
        self.declarations: dict[str, Node] = {}

    def add(self, statement: Node) -> None:
        if statement.kind == "definition":
            self.define(statement)
        elif statement.kind == "directives":
            self.restrict(statement.parts[0])
        else:
            self.declare(statement)

    def restrict(self, where: Node) -> Any:
        owner, condition = where.parts
        domain = self.restrict(owner) if owner.kind == "method" else self.domains[owner.text]
        domain.where(self.value(condition))
        return domain

    def declare(self, node: Node) -> None:
        name, values = node.text, [self.value(part) for part in node.parts]
        self.declarations[name] = node
        if node.kind == "const":
            self.scalars[name] = halide.cast(TYPES[node.type], values[0]) if node.type else values[0]
        elif node.kind == "param" and name in self.fixed:
            self.scalars[name] = halide.cast(TYPES[node.type], self.fixed[name])
        elif node.kind == "param":
            self.params[name] = halide.Param(TYPES[node.type], name)
            self.scalars[name] = halide.Expr(self.params[name])
        elif node.kind == "input":
            self.inputs[name] = halide.ImageParam(TYPES[node.type], len(values), name)
        elif node.kind == "rdom":
            self.domains[name] = halide.RDom(list(zip(values[::2], values[1::2], strict=True)), name)

    def define(self, node: Node) -> None:
        left, right = node.parts
        if left.kind == "name":
            if right.text not in BORDERS:
                raise Unsupported(f"{left.text} = {right.text}(…)")
            image = self.inputs[right.parts[0].text]
            rest = [halide.cast(image.type(), self.value(part)) for part in right.parts[1:]]
            bounds = [(0, typed(self.value(extent))) for extent in self.declarations[right.parts[0].text].parts]
            self.functions[left.text] = getattr(halide.BoundaryConditions, right.text)(
                halide.Func(image), *rest, bounds
            )
            return
        if left.text not in self.functions:
            self.functions[left.text] = halide.Func(left.text)
        function, place = self.functions[left.text], self.coordinates(left)
        values = self.components(right)
        if node.text != "=":
            if not function.defined():
                start = 0 if node.text in ("+=", "-=") else 1
                variables = [halide.Var(p.text if self.is_variable(p) else f"v{i}") for i, p in enumerate(left.parts)]
                function[variables] = alike([start, values[0]])[0]
            values = [combine(node.text[0], *pair) for pair in zip(self.components(left), values, strict=True)]
        if function.defined():
            values = [halide.cast(kind, value) for kind, value in zip(function.output_types(), values, strict=True)]
        function[place] = tuple(map(typed, values)) if len(values) > 1 else typed(values[0])

    def components(self, node: Node) -> list[Value]:
        if node.kind == "tuple":
            return [self.value(part) for part in node.parts]
        count = self.functions[node.text].outputs() if node.kind == "call" and node.text in self.functions else 1
        return [halide.Expr(self.call(node)[i]) for i in range(count)] if count > 1 else [self.value(node)]

    def outputs(self) -> dict[str, Any]:
        return {name: self.functions[name] for name, node in self.declarations.items() if node.kind == "output"}

    def constrain_arguments(self) -> None:
        buffers = self.inputs | {name: function.output_buffer() for name, function in self.outputs().items()}
        for name, buffer in buffers.items():
            make_dense(buffer, [self.value(part) for part in self.declarations[name].parts])

    def is_variable(self, node: Node) -> bool:
        return node.kind == "name" and node.text not in self.scalars and node.text not in self.domains

    def variable(self, node: Node) -> Any:
        if node.kind == "member":
            return getattr(self.domains[node.parts[0].text], node.text)
        return self.domains[node.text].x if node.text in self.domains else halide.Var(node.text)

    def coordinates(self, call: Node) -> list[Value]:
        return [halide.cast(TYPES["i32"], self.value(part)) for part in call.parts]

    def value(self, node: Node) -> Value:
        if node.kind == "number":
            return number(node.text)
        if node.kind == "name" and node.text in self.scalars:
            return self.scalars[node.text]
        if node.kind in ("name", "member"):
            return halide.Expr(self.variable(node))
        if node.kind == "component":
            return halide.Expr(self.call(node.parts[0])[self.value(node.parts[1])])
        if node.kind == "call":
            return self.call(node)
        operands = [self.value(part) for part in node.parts]
        if node.kind == "infix":
            return combine(node.text, *operands)
        if node.kind == "prefix":
            return {"-": operator.neg, "~": operator.invert, "!": halide.logical_not}[node.text](operands[0])
        raise Unsupported(f"a {node.kind} in an expression")

    def call(self, node: Node) -> Value:
        name = node.text
        if name in self.inputs:
            return self.inputs[name][self.coordinates(node)]
        if name in self.functions:
            reference = self.functions[name][self.coordinates(node)]
            return halide.Expr(reference) if self.functions[name].outputs() == 1 else reference
        if name in REDUCTIONS:
            domain = [self.domains[part.text] for part in node.parts[:-1]]
            return getattr(halide, name)(*domain, self.value(node.parts[-1]))
        return builtin(name, [self.value(part) for part in node.parts])


def builtin(name: str, args: list[Value]) -> Value:
    if name in TYPES:
        return halide.cast(TYPES[name], args[0])
    if name in MATHS:
        return getattr(halide, name)(*alike(args))
    if name in ("min", "max"):
        return reduce(getattr(halide, name), alike(args))
    if name in ("clamp", "absd"):
        return getattr(halide, name)(*alike(args))
    if name == "pow":
        return halide.pow(*map(typed, args))
    if name == "lerp":
        return halide.lerp(*alike(args[:2]), args[2])
    if name == "select":
        *values, result = alike([*args[1::2], args[-1]])
        for condition, value in reversed(list(zip(args[:-1:2], values, strict=True))):
            result = halide.select(condition, value, result)
        return result
    raise Unsupported(f"the function {name}")
