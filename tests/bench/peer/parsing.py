"""What the grammars of .pipe and of Halide's printed statements share: tokens, trees, and C's operators."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
PRECEDENCE = {symbol: level for level, symbols in enumerate(LEVELS) for symbol in symbols.split()}


class Unsupported(Exception):
    """Something that these tools do not understand. It says nothing of Halide, or of Stepwell."""


@dataclass
class Node:
    kind: str
    text: str = ""
    parts: list["Node"] = field(default_factory=list)
    body: list["Node"] = field(default_factory=list)
    line: int = 0
    type: str = ""

    def walk(self) -> list["Node"]:
        """This node and all below it, in the order of the text."""
        found, pending = [], [self]
        while pending:
            found.append(pending.pop())
            pending += reversed(found[-1].parts + found[-1].body)
        return found


class Parser(ABC):
    def __init__(self, text: str, name_pattern: str) -> None:
        token = re.compile(rf'"[^"]*"|\d+\.?\d*(?:e[-+]?\d+)?\w*|{name_pattern}|[-+*/<>=!]=|&&|\|\||<<|>>|::|\S')
        self.tokens = [(word, n) for n, line in enumerate(text.split("\n"), 1) for word in token.findall(line)]
        self.place = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.place + ahead][0] if self.place + ahead < len(self.tokens) else ""

    def line(self) -> int:
        return self.tokens[min(self.place, len(self.tokens) - 1)][1]

    def take(self) -> str:
        if not self.peek():
            raise Unsupported("the text ends too soon")
        self.place += 1
        return self.peek(-1)

    def accept(self, word: str) -> bool:
        found = self.peek() == word
        self.place += found
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise Unsupported(f"line {self.line()}: expected '{word}', not '{self.peek()}'")

    def list_until(self, close: str) -> list[Node]:
        items = []
        while not self.accept(close):
            items.append(self.expression())
            self.accept(",")
        return items

    def expression(self) -> Node:
        condition = self.infix(0)
        if not self.accept("?"):
            return condition
        chosen = self.expression()
        self.expect(":")
        return Node("call", "select", [condition, chosen, self.expression()])

    def infix(self, lowest: int) -> Node:
        left = self.prefix()
        while PRECEDENCE.get(self.peek(), -1) >= lowest:
            symbol = self.take()
            left = Node("infix", symbol, [left, self.infix(PRECEDENCE[symbol] + 1)])
        return left

    def prefix(self) -> Node:
        if self.peek() in ("-", "!", "~"):
            return Node("prefix", self.take(), [self.prefix()])
        return self.operand()

    @abstractmethod
    def operand(self) -> Node: ...
