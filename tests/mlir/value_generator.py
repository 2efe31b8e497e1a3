"""Random scalar code in MLIR, with no undefined result."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

WIDTHS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64}
ANY_OPERANDS = ["addi", "addi", "subi", "muli", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"]
DIVISIONS = ["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]


@dataclass(frozen=True)
class Index:
    """An index and its inclusive range. Only some may be dimensions of an affine operation."""

    name: str
    low: int
    high: int
    is_affine: bool = True


class ValueWriter:
    def __init__(self, seed: int):
        self.dice = random.Random(seed)
        self.lines: list[str] = []
        self.depth = 1
        self.count = 0
        self.indices: list[Index] = []
        self.values: list[tuple[str, str]] = []

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def line(self, text: str) -> None:
        self.lines.append("  " * self.depth + text)

    def fresh(self, stem: str = "v") -> str:
        self.count += 1
        return f"%{stem}{self.count}"

    def define(self, operation: str) -> str:
        name = self.fresh()
        self.line(f"{name} = {operation}")
        return name

    @contextmanager
    def scope(self) -> Iterator[None]:
        indices, values = len(self.indices), len(self.values)
        self.depth += 1
        yield
        self.depth -= 1
        del self.indices[indices:], self.values[values:]

    def constant(self, value: int, kind: str = "index") -> str:
        return self.define(f"arith.constant {value} : {kind}")

    def convert(self, value: str, source: str, kind: str) -> str:
        if source == kind:
            return value
        if "index" in (source, kind):
            operation = self.dice.choice(["index_cast", "index_cast", "index_castui"])
        else:
            operation = "trunci" if WIDTHS[kind] < WIDTHS[source] else self.dice.choice(["extsi", "extui"])
        return self.define(f"arith.{operation} {value} : {source} to {kind}")

    def read(self) -> tuple[str, str]:
        raise NotImplementedError

    def leaf(self, kind: str) -> str:
        roll = self.dice.random()
        if roll < 0.3 and self.values:
            return self.convert(*self.dice.choice(self.values[-4:]), kind)
        if roll < 0.45:
            return self.convert(self.dice.choice(self.indices).name, "index", kind)
        if roll < 0.6:
            half = 1 << (WIDTHS[kind] - 1)
            return self.constant(self.dice.choice([-3, -1, 0, 1, 2, 7, half - 1, -half, half // 3]), kind)
        return self.convert(*self.read(), kind)

    def condition(self, depth: int = 0) -> str:
        kind = self.dice.choice(["i32", "i8", "index"])
        a, b = self.value(kind, depth), self.value(kind, 0)
        return self.define(f"arith.cmpi {self.dice.choice(PREDICATES)}, {a}, {b} : {kind}")

    def value(self, kind: str, depth: int = 2) -> str:
        roll = self.dice.random()
        if depth <= 0 or roll < 0.15:
            return self.leaf(kind)
        if roll < 0.3:
            other = self.dice.choice(list(WIDTHS))
            return self.convert(self.value(other, depth), other, kind)
        a, b = self.value(kind, depth - 1), self.value(kind, depth - 1)
        if roll < 0.38:
            return self.define(f"arith.select {self.condition()}, {a}, {b} : {kind}")
        if roll < 0.5:
            return self.define(f"arith.{self.dice.choice(DIVISIONS)} {a}, {self.divisor(b, kind)} : {kind}")
        if roll < 0.58:
            count = self.define(f"arith.andi {b}, {self.constant(WIDTHS[kind] - 1, kind)} : {kind}")
            count = count if self.chance(0.5) else self.constant(self.dice.randrange(WIDTHS[kind]), kind)
            return self.define(f"arith.{self.dice.choice(['shli', 'shrsi', 'shrui'])} {a}, {count} : {kind}")
        if roll < 0.63 and kind != "index":
            return self.through_floats(a, b, kind)
        return self.define(f"arith.{self.dice.choice(ANY_OPERANDS)} {a}, {b} : {kind}")

    def divisor(self, value: str, kind: str) -> str:
        """Neither 0 nor -1."""
        if self.chance(0.6):
            return self.constant(self.dice.choice([1, 2, 3, 5, 8, -2, -7]), kind)
        even = self.define(f"arith.andi {value}, {self.constant(-2, kind)} : {kind}")
        return self.define(f"arith.ori {even}, {self.constant(2, kind)} : {kind}")

    def through_floats(self, a: str, b: str, kind: str) -> str:
        """On small whole numbers, so that no rounding depends on fusing a product with a sum."""
        real = self.dice.choice(["f32", "f64"])
        small = (self.define(f"arith.remsi {own}, {self.constant(11, kind)} : {kind}") for own in (a, b))
        x, y = (self.define(f"arith.sitofp {own} : {kind} to {real}") for own in small)
        operation = self.dice.choice(["addf", "subf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf"])
        return self.define(f"arith.fptosi {self.define(f'arith.{operation} {x}, {y} : {real}')} : {real} to {kind}")

    def subscript(self, size: int, must_be_affine: bool) -> Index:
        """One that is within the size."""
        if not must_be_affine and self.chance(0.12):
            return Index(
                self.define(f"arith.remui {self.value('index', 0)}, {self.constant(size)} : index"), 0, size - 1, False
            )
        usable = [index for index in self.indices if index.is_affine or not must_be_affine]
        a = usable[-self.dice.randint(1, min(3, len(usable)))]
        b = self.dice.choice(usable)
        factor = self.dice.choice([0, 0, 0, 0, 1, -1, 2])
        low = a.low + min(factor * b.low, factor * b.high)
        high = a.high + max(factor * b.low, factor * b.high)
        shift = -low + self.dice.choice([0, 0, 0, 1, 2])
        text, high = f"d0 + d1 * {factor} + {shift}", high + shift
        if self.chance(0.1):
            text, high = f"({text}) {self.dice.choice(['floordiv', 'ceildiv'])} 2", (high + 1) // 2
        if high >= size:
            text, high = f"({text}) mod {size}", size - 1
        name = self.define(f"affine.apply affine_map<(d0, d1) -> ({text})>({a.name}, {b.name})")
        return Index(name, 0, high, a.is_affine and b.is_affine)
