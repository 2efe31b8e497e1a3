"""Reads the statements that Halide prints as it lowers, under HL_DEBUG_CODEGEN=2."""

import re

from .parsing import Node, Parser, Unsupported
from .translate import StageName

TYPE = re.compile(r"(u?int|float)(\d+)(?:x(\d+))?")
LOOPS = ("for", "unrolled", "parallel", "gpu_block", "gpu_thread", "gpu_lane")


class StatementParser(Parser):
    def __init__(self, text: str) -> None:
        # The pool is made by a call to the run-time library. Other such calls, and pointers, do not matter here.
        text = re.sub(r"allocate (\S+)\.buffer\[(\w+).*", r"allocate \1[\2] in Pool", text)
        text = re.sub(r"\([\w ]+\*+\)| aligned\(\d+, \d+\)|<CUDA>|<Host>|(?m:^ *custom_(new|delete).*)", "", text)
        super().__init__(text, r"[A-Za-z_.][\w.$]*")

    def goes_on_with(self, word: str) -> bool:
        """As `accept`, but not on a new line, where the word would start a statement."""
        return self.line() == self.tokens[self.place - 1][1] and self.accept(word)

    def program(self) -> Node:
        body = self.block()
        self.expect("")
        return Node("block", body=body)

    def block(self) -> list[Node]:
        body = []
        while self.peek() not in ("", "}"):
            body.append(self.statement())
        return body

    def braced(self) -> list[Node]:
        self.expect("{")
        body = self.block()
        self.expect("}")
        return body

    def statement(self) -> Node:
        word = self.peek()
        if word in LOOPS and self.peek(1) == "(":
            self.place += 2
            variable, *bounds = self.list_until(")")
            return Node(word, variable.text, bounds, self.braced())
        if word in ("produce", "consume"):
            self.place += 2
            return Node("block", body=self.braced())
        if self.accept("atomic"):
            return Node("atomic", body=self.braced())
        if self.accept("let"):
            name = self.take()
            self.expect("=")
            return Node("let", name, [self.expression()])
        if self.accept("allocate"):
            return self.allocation()
        if self.accept("if"):
            condition, sides = self.operand(), [Node("block", body=self.braced())]
            if self.accept("else"):
                sides.append(self.statement() if self.peek() == "if" else Node("block", body=self.braced()))
            return Node("if", parts=[condition], body=sides)
        if self.accept("predicate"):
            return Node("predicate", parts=[self.operand()], body=[self.statement()])
        if self.accept("free"):
            return Node("block", self.take())
        first = self.operand()
        if self.accept("="):
            return Node("store", first.text, [*first.parts, self.expression()])
        return Node("evaluate", parts=[first])

    def allocation(self) -> Node:
        node = Node("allocate", self.take())
        self.expect("[")
        node.type = self.take()
        while self.accept("*"):
            node.parts.append(self.prefix())
        self.expect("]")
        if self.goes_on_with("in"):
            node.kind = {"GPUShared": "shared", "Pool": "pool"}.get(self.take(), node.kind)
        if self.goes_on_with("if"):
            self.expression()
        return node

    def operand(self) -> Node:
        word = self.take()
        if word == "(" and TYPE.fullmatch(self.peek()) and self.peek(1) == ")":
            annotation = self.take()
            self.place += 1
            node = Node("number", self.take() + self.take()) if self.peek() == "-" else self.operand()
            node.type = annotation
            return node
        if word == "(":
            return self.list_until(")")[0]
        if word == "let":
            name = self.take()
            self.expect("=")
            value = self.expression()
            self.expect("in")
            return Node("let", name, [value, self.expression()])
        if word[0].isdigit() or word[0] == '"':
            return Node("number" if word[0] != '"' else "string", word)
        if self.accept("["):
            load = Node("load", word, self.list_until("]"))
            return Node("call", "if_then_else", [self.expression(), load]) if self.goes_on_with("if") else load
        if self.goes_on_with("("):
            return Node("call", word, self.list_until(")"))
        return Node("number", word) if re.fullmatch(r"(inf|nan)[fh]?", word) else Node("name", word)


def dump_after(log: str, step: str) -> str:
    """A step that changes nothing prints nothing, and then the dump before it stands."""
    end = log.find(f"Lowering after {step}")
    if end < 0:
        raise Unsupported(f"Halide's log has no statement after {step}")
    dumps = re.finditer(r"^Lowering after [^\n(]*\n", log[: log.index("\n", end) + 1], re.MULTILINE)
    start = list(dumps)[-1].end()
    return re.split(r"\n\n+(?=[A-Z])", log[start:], maxsplit=1)[0]  # The next message starts with a capital.


def kernels_of(program: Node) -> list[Node]:
    if program.kind == "gpu_block":
        return [program]
    return [kernel for statement in program.body for kernel in kernels_of(statement)]


def stage_of(kernel: Node) -> StageName:
    function, stage = kernel.text.split(".")[:2]
    return StageName(function, int(stage[1:]))


def accesses_of(kernels: list[Node]) -> list[Node]:
    return [node for kernel in kernels for node in kernel.walk() if node.kind in ("load", "store")]


def fused_program(log: str) -> Node:
    """The program just after Halide has packed shared memory, placed barriers and fused the thread loops.

    Halide prints no type for an access, and an arena holds several. The step leaves the accesses in their order,
    so each gets the type of the buffer that it had before.
    """
    before, after = (
        StatementParser(dump_after(log, step)).program()
        for step in ("vectorizing", "injecting per-block gpu synchronization")
    )
    types = {node.text: node.type for node in before.walk() if node.kind in ("allocate", "shared")}
    old, new = accesses_of(kernels_of(before)), accesses_of(kernels_of(after))
    is_aligned = len(old) == len(new) and all(
        a.kind == b.kind and a.text in b.text for a, b in zip(old, new, strict=True)
    )
    for i, access in enumerate(new):
        access.type = types.get(old[i].text, "") if is_aligned else "unknown"
    return after


def barrier_counts(log: str) -> dict[StageName, int]:
    """In the final statement. Where a host loop was unrolled or partitioned, the most that any copy has."""
    counts: dict[StageName, int] = {}
    text = dump_after(log, "final simplification")
    for indent, name in set(re.findall(r"^( *)gpu_block\S* \(([^,]+)", text, re.MULTILINE)):
        stage = stage_of(Node("gpu_block", name))
        for body in re.findall(rf"^{indent}gpu_block\S* \({re.escape(name)},(.*?)^{indent}}}", text, re.M | re.S):
            counts[stage] = max(counts.get(stage, 0), body.count("gpu_thread_barrier("))
    return counts
