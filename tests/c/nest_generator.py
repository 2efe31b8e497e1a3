"""Writes a random C function of affine loop nests for a seed, with sizes at which every access is in bounds."""

import random
from dataclasses import dataclass, field

MACROS = "#define MIN(a, b) ((a) < (b) ? (a) : (b))\n#define MAX(a, b) ((a) > (b) ? (a) : (b))\n"
ITERATORS = "ijkl"
LOCAL_LENGTH = 3


@dataclass(frozen=True)
class Index:
    """An integer expression, and bounds on its value at the chosen sizes."""

    text: str
    low: int
    high: int

    def plus(self, number: int) -> "Index":
        text = self.text if number == 0 else f"{self.text} {'+' if number > 0 else '-'} {abs(number)}"
        return Index(text, self.low + number, self.high + number)


@dataclass
class Array:
    name: str
    # "fixed", "varying", or "flat" for a pointer that is indexed as rows.
    layout: str
    shape: list[int]

    def declaration(self, element: str, n: int) -> str:
        if self.layout == "flat":
            return f"{element} *{self.name}"
        extents = self.shape if self.layout == "fixed" else [Index("n", n, n).plus(e - n).text for e in self.shape]
        return f"{element} {self.name}" + "".join(f"[{extent}]" for extent in extents)


@dataclass
class Nest:
    source: str
    dtype: str
    # In the order of the function's parameters, the scalars first.
    scalars: dict[str, int]
    shapes: dict[str, tuple[int, ...]]
    options: list[str] = field(default_factory=list)


class Generator:
    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)
        self.is_real = self.chance(0.4)
        self.element = "double" if self.is_real else "unsigned"
        self.is_large = self.chance(0.15)
        self.sizes = {name: self.dice.randint(30, 45) if self.is_large else self.dice.randint(1, 14) for name in "nm"}
        layouts = ("fixed", "fixed", "varying", "flat")
        self.arrays = [
            Array(name, self.dice.choice(layouts), [1] * self.dice.choice((1, 2, 2)))
            for name in "abcd"[: self.dice.randint(2, 4)]
        ]
        self.iterators: list[Index] = []
        self.scalars = ["s"] if self.chance(0.3) else []
        self.has_local_array = self.chance(0.15)
        self.statements_left = self.dice.randint(1, 5)
        self.temporaries = 0

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def size(self) -> Index:
        name = self.dice.choice("nm")
        return Index(name, self.sizes[name], self.sizes[name])

    def affine(self, favourite: int) -> Index:
        """Mostly the iterator at this depth, as in the loops that people write."""
        if not self.iterators or self.chance(0.07):
            return Index("0", 0, 0)
        a = self.iterators[favourite % len(self.iterators)] if self.chance(0.7) else self.dice.choice(self.iterators)
        b, size, k = self.dice.choice(self.iterators), self.size(), self.dice.randint(2, 3)
        if self.chance(0.75):
            return a
        return self.dice.choice(
            (
                Index(f"{a.text} + {b.text}", a.low + b.low, a.high + b.high),
                Index(f"{a.text} - {b.text}", a.low - b.high, a.high - b.low),
                Index(f"{size.text} - {a.text}", size.low - a.high, size.high - a.low),
                Index(f"{k} * {a.text}", k * a.low, k * a.high),
                Index(f"{a.text} / {k}", int(a.low / k), int(a.high / k)),
                Index(f"{a.text} % {k}", 0 if a.low >= 0 else 1 - k, k - 1),
            )
        )

    def subscript(self, array: Array, dimension: int) -> str:
        index = self.affine(dimension - len(array.shape))
        index = index.plus(max(0, -index.low) + self.dice.choice((0, 0, 0, 1, 1, 2)))
        array.shape[dimension] = max(array.shape[dimension], index.high + 1)
        return index.text

    def element_of(self, array: Array, by_data: bool = False) -> str:
        subscripts = [self.subscript(array, dimension) for dimension in range(len(array.shape))]
        if by_data:
            array.shape[-1] = max(array.shape[-1], 4)
            data = self.element_of(self.dice.choice(self.arrays))
            subscripts[-1] = f"({data} > 0.5)" if self.is_real else f"{data} % 4"
        if array.layout == "flat" and len(subscripts) == 2:
            return f"{array.name}[({subscripts[0]}) * {array.name}_row + {subscripts[1]}]"
        return array.name + "".join(f"[{subscript}]" for subscript in subscripts)

    def local_element(self) -> str:
        natural = [iterator for iterator in self.iterators if iterator.low >= 0]
        if natural and self.chance(0.5):
            return f"local[{self.dice.choice(natural).text} % {LOCAL_LENGTH}]"
        return f"local[{self.dice.randrange(LOCAL_LENGTH)}]"

    def operand(self) -> str:
        if self.scalars and self.chance(0.3):
            return self.dice.choice(self.scalars)
        if self.has_local_array and self.chance(0.2):
            return self.local_element()
        if self.chance(0.1):
            return f"({self.element})({self.affine(-1).text})"
        return self.element_of(self.dice.choice(self.arrays), by_data=self.chance(0.03))

    def value(self) -> str:
        """Unsigned values wrap, and real ones are averaged, so that neither overflows."""
        if self.chance(0.08):
            return f"({self.condition()} ? {self.operand()} : {self.operand()})"
        factors = ("0.25", "0.125", "-0.25") if self.is_real else ("3u", "5u", "7u")
        terms = [f"{self.dice.choice(factors)} * {self.operand()}" for _ in range(self.dice.randint(1, 3))]
        return " + ".join(terms) + f" + {self.dice.randint(1, 9)}"

    def condition(self) -> str:
        if self.chance(0.3):
            return f"{self.operand()} {'> 0.5' if self.is_real else '% 3 == 1'}"
        left = self.affine(-1).text
        if self.chance(0.25):
            return f"({left}) % 2 == 0"
        right = self.dice.choice((self.affine(0), self.size())).plus(self.dice.randint(-2, 2)).text
        test = f"{left} {self.dice.choice(('<', '<=', '>', '>=', '==', '!='))} {right}"
        return f"{test} {self.dice.choice(('&&', '||'))} {self.condition()}" if self.chance(0.15) else test

    def assignment(self) -> list[str]:
        self.statements_left -= 1
        if self.scalars and self.chance(0.25):
            target = self.dice.choice(self.scalars)
        elif self.has_local_array and self.chance(0.25):
            target = self.local_element()
        else:
            target = self.element_of(self.dice.choice(self.arrays))
        # Two names for one element would make a chain undefined.
        if self.scalars and target not in self.scalars and self.chance(0.1):
            return [f"{target} = {self.scalars[-1]} = {self.value()};"]
        return [f"{target} {self.dice.choice(('=', '=', '+=', '-='))} {self.value()};"]

    def limits(self) -> tuple[Index, Index]:
        """The first and the last value of a loop."""
        start = self.dice.choice((0, 0, 0, 1, 2, -2))
        first, last = Index(str(start), start, start), self.size().plus(self.dice.choice((-1, -1, 0, -2)))
        outer = self.dice.choice(self.iterators).plus(self.dice.randint(-1, 1)) if self.iterators else last
        roll = self.dice.random()
        if roll < 0.1:
            count = self.dice.randint(1, 9)
            last = Index(str(count), count, count)
        elif roll < 0.15:
            last = Index(f"({last.text}) / 2", int(last.low / 2), int(last.high / 2))
        elif self.iterators and roll < 0.27:
            last = outer
        elif self.iterators and roll < 0.37:
            first = outer
        elif self.iterators and roll < 0.45:
            below, above = outer.plus(-2), outer.plus(2)
            first = Index(f"MAX(0, {below.text})", max(0, below.low), max(0, below.high))
            last = Index(f"MIN({last.text}, {above.text})", min(last.low, above.low), min(last.high, above.high))
        return first, last

    def loop(self) -> list[str]:
        name = ITERATORS[len(self.iterators)]
        first, last = self.limits()
        step = self.dice.choice((1, 1, 1, 1, 1, 2, 3))
        if self.chance(0.8):
            start, sign, beyond = first.text, "+", last.plus(1).text
            test = self.dice.choice((f"{name} < {beyond}", f"{name} <= {last.text}", f"{beyond} > {name}"))
        else:
            start, sign = last.text, "-"
            test = self.dice.choice((f"{name} >= {first.text}", f"{name} > {first.plus(-1).text}"))
        steps = [f"{name} {sign}= {step}", f"{name} = {name} {sign} {step}"]
        stepping = self.dice.choice([*steps, name + 2 * sign, 2 * sign + name] if step == 1 else steps)
        self.iterators.append(Index(name, first.low, max(first.low, last.high)))
        body = self.block()
        self.iterators.pop()
        if self.chance(0.07):
            return [f"{name} = {start};", f"while ({test}) {{", *body, f"  {stepping};", "}"]
        declaration = self.dice.choice(("int ", "int ", "", "long "))
        return [f"for ({declaration}{name} = {start}; {test}; {stepping}) {{", *body, "}"]

    def statement(self) -> list[str]:
        depth = len(self.iterators)
        if self.chance((0.95, 0.7, 0.3, 0.05, 0)[depth]) and not (self.is_large and depth == 3):
            return self.loop()
        if self.chance(0.17):
            lines = [f"if ({self.condition()}) {{", *self.block(), "}"]
            return [*lines[:-1], "} else {", *self.block(), "}"] if self.chance(0.4) else lines
        return self.assignment()

    def block(self) -> list[str]:
        outer_scalars = list(self.scalars)
        lines = []
        if self.iterators and self.chance(0.12):
            self.temporaries += 1
            lines.append(f"{self.element} t{self.temporaries} = {self.value()};")
            self.scalars.append(f"t{self.temporaries}")
        elif self.iterators and self.scalars and self.chance(0.3):
            lines.append(f"{self.scalars[0]} = {self.value()};")
        lines += self.statement()
        while self.statements_left > 0 and self.chance(0.35 if self.iterators else 0.8):
            lines += self.statement()
        self.scalars = outer_scalars
        return ["  " + line for line in lines]

    def options(self) -> list[str]:
        """Small tiles and blocks, so that small sizes have several of each, some of them partial."""

        def sizes(most: int) -> str:
            return "x".join(str(self.dice.randint(1, most)) for _ in range(3))

        chosen = []
        if not self.is_large:
            chosen.append(f"tile.sizes={sizes(7)}")
        if self.chance(0.5):
            chosen.append(f"map-to-gpu.block={sizes(5)}")
        if self.chance(0.15):
            chosen.append(f"map-to-gpu.grid={sizes(2)}")
        if self.chance(0.15):
            chosen.append("schedule.reschedule=false")
        return chosen

    def nest(self) -> Nest:
        before = [f"  int {', '.join(ITERATORS)};"]
        before += [f"  {self.element} s = 2;"] if self.scalars else []
        before += [f"  {self.element} local[{LOCAL_LENGTH}] = {{1, 2}};"] if self.has_local_array else []
        region = self.block()
        origin = self.arrays[0].name + "[0]" * (1 if self.arrays[0].layout == "flat" else len(self.arrays[0].shape))
        after = [f"  {origin} += s;"] if self.scalars and self.chance(0.3) else []
        if self.chance(0.8):
            region = ["#pragma scop", *region, "#pragma endscop"]

        scalars, shapes = dict(self.sizes), {}
        for array in self.arrays:
            is_in_rows = array.layout == "flat" and len(array.shape) == 2
            shapes[array.name] = (array.shape[0] * array.shape[1],) if is_in_rows else tuple(array.shape)
            if is_in_rows:
                scalars[f"{array.name}_row"] = array.shape[1]
        parameters = [f"int {name}" for name in scalars]
        parameters += [array.declaration(self.element, self.sizes["n"]) for array in self.arrays]
        lines = [f"void nest({', '.join(parameters)}) {{", *before, *region, *after, "}"]
        dtype = "float64" if self.is_real else "uint32"
        return Nest(MACROS + "\n".join(lines) + "\n", dtype, scalars, shapes, self.options())


def generate(seed: int) -> Nest:
    return Generator(seed).nest()
