"""A buffer's bytes, with a record of who touched each, which finds races."""

from typing import Any

import numpy

from .operations import Array

POISON = 0x5B
THREADS_PER_BLOCK = 1024
# In place of a reader, where there are several in one block, or in several.
WHOLE_BLOCK = THREADS_PER_BLOCK - 0.5
WHOLE_GRID = -1.0


class Wrong(Exception):
    """Halide's program does something that no right one does."""


class Clock:
    """Counts the launches and barriers so far. Two accesses are ordered if the right one of these parts them."""

    def __init__(self) -> None:
        self.now = 1
        self.launched = 1
        self.block = 0

    def tick(self) -> int:
        self.now += 1
        return self.now


class Accesses:
    """For each byte, the last thread to make one kind of access, numbered over the grid, and when."""

    def __init__(self, size: int) -> None:
        self.thread = numpy.zeros(size)
        self.time = numpy.zeros(size, numpy.int64)

    def unordered(self, places: Array, threads: Array, clock: Clock) -> Array:
        earlier, time = self.thread[places], self.time[places]
        in_block = earlier // THREADS_PER_BLOCK == clock.block
        result: Array = (earlier != threads) & (time >= numpy.where(in_block, clock.now, clock.launched))
        return result

    def record(self, places: Array, threads: Array, clock: Clock) -> None:
        self.thread[places], self.time[places] = threads, clock.now

    def record_all(self, places: Array, threads: Array, clock: Clock) -> None:
        """As `record`, but remembers that there were several threads."""
        shared = self.unordered(places, threads, clock)
        across_blocks = shared & (self.thread[places] // THREADS_PER_BLOCK != clock.block)
        self.record(places, threads, clock)
        shared |= self.thread[places] != threads
        self.thread[places[shared]] = clock.block * THREADS_PER_BLOCK + WHOLE_BLOCK
        self.thread[places[across_blocks]] = WHOLE_GRID


class Storage:
    def __init__(self, name: str, dtype: Any, size: int, copy_of_thread: Array | None = None) -> None:
        """`size` is in bytes. With `copy_of_thread`, it is registers, where nothing races."""
        self.name, self.dtype, self.size, self.copy_of_thread = name, dtype, size, copy_of_thread
        self.stride = (size + 15) // 8 * 8
        copies = 1 if copy_of_thread is None else int(copy_of_thread.max()) + 1
        self.bytes = numpy.full(copies * self.stride, POISON, numpy.uint8)
        self.reads, self.writes = (Accesses(self.stride if copy_of_thread is None else 0) for _ in range(2))

    def places(self, dtype: Any, indices: Array, threads: Array) -> Array:
        """An index out of bounds becomes that of the poison past the end."""
        count = self.size // dtype.itemsize
        inside = numpy.where((indices >= 0) & (indices < count), indices, count)
        return (
            inside
            if self.copy_of_thread is None
            else inside + self.copy_of_thread[threads] * (self.stride // dtype.itemsize)
        )

    def load(self, dtype: Any, indices: Array, threads: Array, clock: Clock | None) -> Array:
        """Halide reads past a buffer's end where the value will not matter, so that alone is no fault."""
        places = self.places(dtype, indices, threads)
        if clock and self.copy_of_thread is None:
            touched, by = bytes_touched(dtype, places, threads, clock)
            self.refuse_race(self.writes.unordered(touched, by, clock), "reads what another thread wrote")
            self.reads.record_all(touched, by, clock)
        values: Array = self.bytes.view(dtype)[places]
        return values

    def store(self, indices: Array, values: Array, threads: Array, clock: Clock | None) -> None:
        dtype, elements = values.dtype, self.bytes.view(values.dtype)
        if ((indices < 0) | (indices >= self.size // dtype.itemsize)).any():
            raise Wrong(f"a store is outside {self.name}")
        places = self.places(dtype, indices, threads)
        before = elements[places]
        elements[places] = values
        if not clock or self.copy_of_thread is not None:
            return
        touched, by = bytes_touched(dtype, places, threads, clock)
        self.refuse_race(self.reads.unordered(touched, by, clock), "overwrites what another thread read")
        rivalled = self.writes.unordered(touched, by, clock)
        self.writes.record(touched, by, clock)
        # Threads may store one value to one place, as they do in a tail that is shifted inwards.
        written = values.view(numpy.uint8)
        differs = (rivalled & (before.view(numpy.uint8) != written)) | (self.bytes[touched] != written)
        self.refuse_race(differs, "overwrites what another thread wrote")

    def refuse_race(self, conflicts: Array, what: str) -> None:
        if conflicts.any():
            raise Wrong(f"a race: a thread {what} in {self.name}, with no barrier between")


def bytes_touched(dtype: Any, places: Array, threads: Array, clock: Clock) -> tuple[Array, Array]:
    touched = (places[:, None] * dtype.itemsize + numpy.arange(dtype.itemsize)).ravel()
    return touched, numpy.repeat(threads + clock.block * THREADS_PER_BLOCK, dtype.itemsize)
