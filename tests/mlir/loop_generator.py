"""Random nests of affine and scf loops in MLIR. A loop that claims to be parallel truly is."""

from collections.abc import Callable
from dataclasses import dataclass, field

from value_generator import Index, ValueWriter

SHAPES = [(9, 12, 40), (5, 7, 70), (3, 35, 34), (2, 3, 300), (2, 2, 1100), (13, 11, 10)]
MOST_ITERATIONS = 30_000
MAPPING = "#gpu.loop_dim_map<processor = {}, map = (d0) -> (d0), bound = (d0) -> (d0{})>"
# Each is associative and commutative.
COMBINERS = ["addi", "addi", "muli", "maxsi", "minsi", "maxui", "xori", "andi", "ori", "sum and product"]
AFFINE_COMBINERS = ["addi", "muli", "andi", "ori"]


@dataclass
class Array:
    name: str
    shape: tuple[int, ...]
    kind: str
    type: str
    is_written: bool


@dataclass
class Nest:
    source: str
    scalars: dict[str, int]
    arrays: list[Array]
    options: list[str] = field(default_factory=list)


class NestWriter(ValueWriter):
    def __init__(self, seed: int):
        super().__init__(seed)
        self.shape = self.dice.choice(SHAPES)
        self.scalars = {"n": self.dice.choice([0, 1, 5, 8, 11, 33, 64]), "m": self.dice.randint(1, 9)}
        self.indices = [Index(f"%{name}", value, value) for name, value in self.scalars.items()]
        self.arrays = [self.argument(name, name != "a") for name in "abc"]
        # Each parallel loop around owns one dimension of the written arrays, and has its subscript there.
        self.claims: list[tuple[int, Index]] = []
        self.free_processors = {"block": ["x", "y", "z"], "thread": ["x", "y", "z"]}
        self.iterations = 1
        self.loop_depth = 0
        self.prefers_affine = self.chance(0.4)

    def argument(self, name: str, is_written: bool) -> Array:
        kind = self.dice.choice(["i32", "i32", "i32", "i64", "i16", "i8"])
        sizes = "x".join("?" if self.chance(0.2) else str(size) for size in self.shape)
        return Array(f"%{name}", self.shape, kind, f"memref<{sizes}x{kind}>", is_written)

    def element(self, array: Array) -> tuple[str, str]:
        """The dialect, and the element as its operations write it."""
        owned = dict(self.claims) if array.is_written else {}
        is_affine = self.chance(0.6) and all(index.is_affine for index in owned.values())
        names = [(owned.get(d) or self.subscript(size, is_affine)).name for d, size in enumerate(array.shape)]
        return "affine" if is_affine else "memref", f"{array.name}[{', '.join(names)}] : {array.type}"

    def read(self) -> tuple[str, str]:
        array = self.arrays[0] if self.chance(0.55) else self.dice.choice(self.arrays)
        dialect, element = self.element(array)
        return self.define(f"{dialect}.load {element}"), array.kind

    def write(self) -> None:
        array = self.dice.choice([array for array in self.arrays if array.is_written])
        value = self.value(array.kind)
        dialect, element = self.element(array)
        if self.chance(0.4):
            value = self.define(f"arith.addi {value}, {self.define(f'{dialect}.load {element}')} : {array.kind}")
        self.line(f"{dialect}.store {value}, {element}")

    def bounds(self, size: int, must_be_affine: bool) -> tuple[str, str, Index]:
        """A loop's lower and upper bound as maps with operands, and the range of its index, which spans no more
        than the size. The third has no name yet."""
        size = max(1, min(size, MOST_ITERATIONS // self.iterations))
        first = self.dice.choice([0, 0, 0, 0, 1, 3, -2])
        end = first + (size if self.chance(0.6) else self.dice.randint(0, size))
        outer = self.dice.choice([index for index in self.indices if index.is_affine or not must_be_affine])
        lower, upper = str(first), str(end)
        if self.chance(0.15):
            lower += f", d0 {self.dice.choice(['', '- 2', 'floordiv 2'])}"
        if self.chance(0.35):
            upper += f", {self.dice.choice(['d0', 'd0 + 1', 'd0 * 2', 's0', 's0 - d0'])}"
        lower, upper = (f"affine_map<(d0)[s0] -> ({own})>({outer.name})[%n]" for own in (lower, upper))
        return lower, upper, Index(self.fresh("i"), first, max(first, end - 1), must_be_affine)

    def scf_bounds(self, size: int) -> tuple[str, str, str, Index]:
        lower, upper, index = self.bounds(size, False)
        begin, end = self.define(f"affine.max {lower}"), self.define(f"affine.min {upper}")
        if self.chance(0.08):
            end = self.define(f"arith.minsi {end}, {self.subscript(size + 2, False).name} : index")
        step = "%m" if self.chance(0.08) else self.constant(self.dice.choice([1, 1, 1, 1, 2, 3]))
        return begin, end, step, index

    def inside(self, indices: list[Index], finish: Callable[[], None], dimensions: list[int] | None = None) -> None:
        before, claims = self.iterations, len(self.claims)
        with self.scope():
            self.indices += indices
            for index in indices:
                self.iterations *= index.high - index.low + 1
            for d, index in zip(dimensions or [], indices, strict=False):
                name = self.define(f"affine.apply affine_map<(d0) -> (d0 + {-index.low})>({index.name})")
                self.claims.append((d, Index(name, 0, index.high - index.low, index.is_affine)))
            self.loop_depth += len(indices)
            self.statements()
            self.loop_depth -= len(indices)
            finish()
        self.iterations = before
        del self.claims[claims:]

    def serial_loop(self) -> None:
        size = self.dice.choice([*self.shape, 3, 4])
        kind = self.dice.choice(["i32", "i32", "i64", "i8", "index"])
        carries = self.chance(0.25)
        carried, result = self.fresh("sum"), self.fresh()
        tail = f" iter_args({carried} = {self.value(kind, 0)}) -> ({kind})" if carries else ""
        dialect = "affine" if self.chance(0.9 if self.prefers_affine else 0.5) else "scf"
        if dialect == "affine":
            lower, upper, index = self.bounds(size, True)
            head = f"max {lower} to min {upper} step {self.dice.choice([1, 1, 1, 1, 2, 3])}"
        else:
            begin, end, step, index = self.scf_bounds(size)
            head = f"{begin} to {end} step {step}"
        self.line(f"{result + ' = ' if carries else ''}{dialect}.for {index.name} = {head}{tail} {{")

        def finish() -> None:
            if carries:
                operation = self.dice.choice(["addi", "subi", "xori"])
                after = self.define(f"arith.{operation} {self.value(kind, 1)}, {carried} : {kind}")
                self.line(f"{dialect}.yield {after} : {kind}")

        if carries:
            self.values.append((carried, kind))
        self.inside([index], finish)
        self.line("}")
        if carries:
            self.values[-1] = (result, kind)

    def mapping(self, dimensions: list[int]) -> list[str]:
        """Blocks come before threads, and the threads fit a block."""
        places = []
        for d in dimensions:
            has_threads = len(self.free_processors["thread"]) < 3
            level = "thread" if has_threads or (self.claims and self.chance(0.8)) or self.chance(0.2) else "block"
            if self.chance(0.12) or (level == "thread" and self.shape[d] > 12):
                places.append(MAPPING.format("sequential", ""))
                continue
            axis = self.free_processors[level].pop(0 if self.chance(0.6) else -1)
            places.append(MAPPING.format(f"{level}_{axis}", " + 2" if self.chance(0.1) and level == "block" else ""))
        return places

    def combiner(self, kind: str) -> None:
        x, y, operation = self.fresh(), self.fresh(), self.dice.choice(COMBINERS)
        self.line(f"^bb0({x}: {kind}, {y}: {kind}):")
        if operation == "sum and product":
            x, y = (self.define(f"arith.{own} {x}, {y} : {kind}") for own in ("addi", "muli"))
            operation = "addi"
        self.line(f"scf.reduce.return {self.define(f'arith.{operation} {x}, {y} : {kind}')} : {kind}")

    def parallel_loop(self, free: list[int]) -> None:
        dimensions = self.dice.sample(free, self.dice.randint(1, len(free)) if self.chance(0.5) else 1)
        kinds = [self.dice.choice(["i32", "i32", "i64", "i16"]) for _ in range(self.dice.choice([0, 0, 0, 0, 1, 1, 2]))]
        form = self.dice.choice(["scf.parallel"] * 4 + ["affine.parallel"] + ["scf.forall"] * (not kinds))
        result = self.fresh()
        start = f"{result}:{len(kinds)} = {form}" if kinds else form
        if form == "affine.parallel":
            self.affine_parallel(start, dimensions, kinds)
        else:
            self.scf_parallel(start, dimensions, kinds)
        self.values += [(f"{result}#{place}", kind) for place, kind in enumerate(kinds)]

    def affine_parallel(self, start: str, dimensions: list[int], kinds: list[str]) -> None:
        indices = [self.bounds(self.shape[d], True)[2] for d in dimensions]
        names, firsts = (", ".join(str(getattr(index, own)) for index in indices) for own in ("name", "low"))
        ends = ", ".join(f"min({i.high + 1}, symbol(%n))" if self.chance(0.3) else str(i.high + 1) for i in indices)
        combiners = ", ".join(f'"{self.dice.choice(AFFINE_COMBINERS)}"' for _ in kinds)
        tail = f" reduce ({combiners}) -> ({', '.join(kinds)})" if kinds else ""
        self.line(f"{start} ({names}) = ({firsts}) to ({ends}){tail} {{")

        def finish() -> None:
            if kinds:
                self.line(f"affine.yield {', '.join(self.value(kind, 1) for kind in kinds)} : {', '.join(kinds)}")

        self.inside(indices, finish, dimensions)
        self.line("}")

    def scf_parallel(self, start: str, dimensions: list[int], kinds: list[str]) -> None:
        *parts, indices = zip(*(self.scf_bounds(self.shape[d]) for d in dimensions), strict=True)
        begins, ends, steps = (", ".join(part) for part in parts)
        starts = ", ".join(self.value(kind, 0) for kind in kinds)
        tail = f" init ({starts}) -> ({', '.join(kinds)})" if kinds else ""
        self.line(
            f"{start} ({', '.join(index.name for index in indices)}) = ({begins}) to ({ends}) step ({steps}){tail} {{"
        )
        processors = {level: list(axes) for level, axes in self.free_processors.items()}
        places = self.mapping(dimensions) if start.endswith("parallel") and self.chance(0.3) else []

        def finish() -> None:
            if not kinds:
                return
            self.line(f"scf.reduce({', '.join(self.value(kind, 1) for kind in kinds)} : {', '.join(kinds)}) {{")
            for place, kind in enumerate(kinds):
                self.combiner(kind)
                self.line("}" if place == len(kinds) - 1 else "}, {")

        self.inside(list(indices), finish, dimensions)
        self.free_processors = processors
        self.line(f"}} {{mapping = [{', '.join(places)}]}}" if places else "}")

    def branch(self) -> None:
        dialect = "affine" if self.chance(0.4) else "scf"
        if dialect == "affine":
            usable = [index.name for index in self.indices if index.is_affine]
            holds = self.dice.choice(
                ["d0 - d1 >= 0", "(d0 + d1) mod 2 == 0", "d0 - 2 >= 0, 6 - d1 >= 0", "d0 - 1 == 0"]
            )
            condition = f"affine_set<(d0, d1) : ({holds})>({usable[-1]}, {self.dice.choice(usable)})"
        else:
            condition = self.condition()
        result = self.fresh() if self.chance(0.3) else ""
        self.line(f"{result and result + ' = '}{dialect}.if {condition}{result and ' -> (i32)'} {{")
        for is_last in (False, True) if result or self.chance(0.3) else (True,):
            with self.scope():
                if not result or self.chance(0.5):
                    self.statements(1)
                if result:
                    self.line(f"{dialect}.yield {self.value('i32', 1)} : i32")
            self.line("}" if is_last else "} else {")
        if result:
            self.values.append((result, "i32"))

    def temporary(self) -> None:
        """Filled at once, and only read from then on."""
        size = self.dice.choice([2, 5, 40] if self.iterations < 500 else [2])
        array = Array(self.fresh("t"), (size,), "i32", f"memref<{size}xi32>", False)
        operation = "alloc" if self.iterations > 50 or self.chance(0.5) else "alloca"
        self.line(f"{array.name} = memref.{operation}() : {array.type}")
        index = Index(self.fresh("i"), 0, size - 1)
        self.line(f"affine.for {index.name} = 0 to {size} {{")
        with self.scope():
            self.indices.append(index)
            self.line(f"affine.store {self.value('i32', 1)}, {array.name}[{index.name}] : {array.type}")
        self.line("}")
        self.arrays += [array, array]

    def window(self) -> None:
        """A strided subview of the array that is only read."""
        whole = self.arrays[0]
        size, row = (whole.shape[2] - 1) // 2, self.subscript(whole.shape[1], False).name
        static = f"memref<{'x'.join(map(str, whole.shape))}x{whole.kind}>"
        source = self.define(f"memref.cast {whole.name} : {whole.type} to {static}")
        layout = f"strided<[{whole.shape[1] * whole.shape[2]}, 2], offset: ?>"
        array = Array(self.fresh("w"), (2, size), whole.kind, f"memref<2x{size}x{whole.kind}, {layout}>", False)
        self.line(
            f"{array.name} = memref.subview {source}[0, {row}, 1] [2, 1, {size}] [1, 1, 2] : {static} to {array.type}"
        )
        self.arrays += [array, array]

    def statements(self, most: int = 3) -> None:
        arrays = len(self.arrays)
        for _ in range(min(most, self.dice.choice([1, 1, 1, 2, 2, 3]))):
            free = [d for d in range(3) if d not in dict(self.claims)]
            roll = self.dice.random()
            if roll < 0.06:
                self.temporary()
            elif roll < 0.1:
                self.window()
            if self.depth > 5 or self.count > 400 or not self.chance([1, 0.65, 0.45, 0.2, 0][min(self.loop_depth, 4)]):
                self.branch() if self.depth < 6 and self.chance(0.15) else self.write()
                continue
            values = len(self.values)
            if self.chance(0.08):
                self.branch()
            elif free and self.chance(0.2 if self.prefers_affine else 0.7):
                self.parallel_loop(free)
            else:
                self.serial_loop()
            if len(self.values) > values:
                self.keep(*self.values[-1])
        del self.arrays[arrays:]

    def keep(self, value: str, kind: str) -> None:
        """So that a wrong result of a loop shows."""
        array = self.dice.choice(self.arrays[1:3])
        value = self.convert(value, kind, array.kind)
        dialect, element = self.element(array)
        self.line(f"{dialect}.store {value}, {element}")


def generate(seed: int) -> Nest:
    writer = NestWriter(seed)
    writer.statements()
    arguments = ["%n: index", "%m: index", *(f"{array.name}: {array.type}" for array in writer.arrays)]
    source = "\n".join([f"func.func @nest({', '.join(arguments)}) {{", *writer.lines, "  return", "}", ""])
    options = ["insert-barriers.strategy=all"] if writer.chance(0.05) else []
    return Nest(source, writer.scalars, writer.arrays, options)
