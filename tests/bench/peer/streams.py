import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO


@contextmanager
def errors_into(file: IO[bytes]) -> Iterator[None]:
    """Redirects the process's standard error, which is where Halide's C++ writes its log."""
    saved = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
