"""Finds types of one name in one namespace. The linker would silently give both the same destructor."""

import re
from collections import defaultdict
from pathlib import Path

NAMESPACE = re.compile(r"namespace ?([\w:]*) ?\{")
DEFINITION = re.compile(r"(?:struct|class|enum class) (?:\[\[\w+\]\] )?([\w:]+)(?: final)?(?: :[^;]*)? \{")


def namesakes_in(files: list[Path]) -> dict[str, list[Path]]:
    """It relies on clang-format's layout, in which these lines are not indented."""
    places: dict[str, list[Path]] = defaultdict(list)
    for path in files:
        scopes: list[str] = []
        for line in path.read_text().splitlines():
            if opened := NAMESPACE.match(line):
                scopes.append(opened[1] or f"({path})")
            elif line.startswith("}  // namespace") and scopes:
                scopes.pop()
            elif defined := DEFINITION.match(line):
                places["::".join([*scopes, defined[1]])].append(path)
    return {name: paths for name, paths in places.items() if len(paths) > 1}


def has_no_namesakes(files: list[Path]) -> bool:
    found = namesakes_in(files)
    for name, paths in found.items():
        print(f"error: {name} is defined in {' and in '.join(map(str, paths))}")
    return not found
