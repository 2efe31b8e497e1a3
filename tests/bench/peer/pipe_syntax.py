"""Reads a .pipe file that Stepwell's own parser accepts."""

import re

from .parsing import Node, Parser

DECLARATIONS = ("const", "param", "input", "output", "rdom", "Var", "RVar")


class PipeParser(Parser):
    def __init__(self, text: str) -> None:
        without_comments = re.sub(r"//.*|/\*[\s\S]*?\*/", lambda comment: "\n" * comment[0].count("\n"), text)
        super().__init__(without_comments, r"[A-Za-z_]\w*")

    def statements(self) -> list[Node]:
        found = []
        while self.peek():
            is_declaration = self.peek() in DECLARATIONS and self.peek(1).isidentifier()
            found.append(self.declaration() if is_declaration else self.definition_or_directives())
            # Choices for tuning, data files and declared variables do not matter to Halide.
            while self.take() != ";":
                pass
        return found

    def declaration(self) -> Node:
        node = Node(self.take(), self.take())
        if self.accept(":"):
            node.type = self.take()
        if self.accept("="):
            node.parts = [self.expression()]
        elif node.kind in ("input", "output", "rdom"):
            node.parts = self.list_until("]" if self.take() == "[" else ")")
        return node

    def definition_or_directives(self) -> Node:
        first = self.expression()
        if self.peek() == ";":
            return Node("directives", parts=[first])
        return Node("definition", self.take(), [first, self.expression()])

    def operand(self) -> Node:
        node = self.primary()
        while self.peek() in (".", "::", "["):
            symbol, line = self.take(), self.line()
            if symbol == "[":
                node = Node("component", parts=[node, *self.list_until("]")])
                continue
            name = self.take()
            if not self.accept("("):
                node = Node("member" if symbol == "." else "qualified", name, [node])
            elif symbol == ".":
                node = Node("method", name, [node, *self.list_until(")")], line=line)
            else:
                node = Node("call", name, self.list_until(")"))
        return node

    def primary(self) -> Node:
        word = self.take()
        if word == "{":
            return Node("tuple", parts=self.list_until("}"))
        if word == "(":
            return self.list_until(")")[0]
        if word == "cast" and self.accept("<"):
            word = self.take()
            self.expect(">")
        if word[0].isdigit():
            return Node("number", word)
        return Node("call", word, self.list_until(")")) if self.accept("(") else Node("name", word)
