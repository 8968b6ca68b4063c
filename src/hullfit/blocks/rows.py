"""The row source: a matrix that solvers meet only in passes over its blocks.

A pass calls ``function(block, index)`` on each block, where ``index`` holds the block's row
numbers. The function must not change the block or keep state, since it may run on any thread or
machine, or twice. Results combine in block order, and blocks do not depend on the number of
threads, so neither does any result.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from hullfit.blocks.progress import track
from hullfit.blocks.threads import thread_map

Block: TypeAlias = Any  # a float32 or float64 array in any layout, or a float64 SciPy CSR array
Result = TypeVar("Result")
Pass: TypeAlias = Callable[[Block, np.ndarray], Result]

KEPT = 2**26  # the most entries that one machine keeps


def dense(block: Block) -> np.ndarray:
    """A few rows as a contiguous float64 array."""
    return np.ascontiguousarray(block if isinstance(block, np.ndarray) else block.toarray(), float)


def scale(block: Block, factors: np.ndarray) -> Block:
    """Multiply a block's columns by factors of shape (d,), or its rows by some of shape (n, 1)."""
    if isinstance(block, np.ndarray):
        return block * factors
    each = factors[block.indices] if factors.ndim == 1 else factors.repeat(np.diff(block.indptr))
    return type(block)((block.data * each, block.indices, block.indptr), block.shape)


def _add(left: Any, right: Any) -> Any:
    return tuple(map(_add, left, right)) if isinstance(left, tuple) else left + right


class Rows(ABC):
    """An (n, d) matrix in blocks. A new source defines the four members that follow."""

    shape: tuple[int, int]
    n_blocks: int

    @abstractmethod
    def index(self, number: int) -> np.ndarray:
        """The row numbers of a block, in rising order."""

    @abstractmethod
    def read(self, number: int) -> Block:
        """The values of a block. Several threads may call this at once."""

    def run(self, function: Pass[Result], number: int) -> Result:
        """Call a pass's function on one block."""
        return function(self.read(number), self.index(number))

    def stream(self, function: Pass[Result], label: str = "") -> Iterator[Result]:
        """Yield the function's result for each block, in order."""
        results = thread_map(functools.partial(self.run, function), range(self.n_blocks))
        return track(results, label, self.n_blocks)

    def reduce(
        self, function: Pass[Result], combine: Callable[[Result, Result], Result], label: str = ""
    ) -> Result:
        """Fold the blocks' results with ``combine``, which must be associative."""
        return functools.reduce(combine, self.stream(function, label))

    def sum(self, function: Pass[Result], label: str = "") -> Result:
        """Add up the blocks' results: numbers, arrays, lists or tuples of those."""
        return self.reduce(function, _add, label)

    def apply(self, function: Pass[Block], width: int) -> "Rows":
        """The matrix whose blocks are the function's results. Each pass computes them again."""
        return _DerivedRows(self, function, width)

    def collect(self, label: str = "") -> Any:
        """The whole of a dense matrix, as the kind of array that the source is."""
        whole = None
        for block, index in self.stream(lambda *pair: pair, label):
            if whole is None:
                whole = np.empty(self.shape, block.dtype)
            adjacent = index[-1] - index[0] == len(index) - 1
            whole[slice(index[0], index[-1] + 1) if adjacent else index] = block
        return whole

    def keep(self, label: str = "") -> "Rows":
        """A dense matrix in memory if it is small enough, so that passes need not compute it."""
        return ArrayRows(self.collect(label)) if self.shape[0] * self.shape[1] <= KEPT else self

    def take(self, indices: np.ndarray) -> np.ndarray:
        """The given rows, dense and in float64."""
        wanted, positions = np.unique(indices, return_inverse=True)

        def pick(number: int) -> None:
            index = self.index(number)
            if (found := np.isin(index, wanted)).any():
                taken[np.searchsorted(wanted, index[found])] = dense(self.read(number)[found])

        taken = np.empty((len(wanted), self.shape[1]))
        list(thread_map(pick, range(self.n_blocks)))
        return taken[positions]


class ArrayRows(Rows):
    """A NumPy or CSR array. Other types than float32 and float64 convert a block at a time."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.shape = n, d = array.shape
        width = d if isinstance(array, np.ndarray) else 1 + array.nnz // n
        # Enough blocks to share out, each worth a thread's while and none above 16 MiB.
        height = min(max(-(-n // 8), 256, 2**16 // width), max(2**21 // width, 8), 2**15)
        self.height = -(-height // 8) * 8
        self.n_blocks = -(-n // self.height)

    def index(self, number: int) -> np.ndarray:
        return np.arange(number * self.height, min((number + 1) * self.height, self.shape[0]))

    def read(self, number: int) -> Block:
        block = self.array[number * self.height : (number + 1) * self.height]
        exact = isinstance(block, np.ndarray) and np.can_cast(block.dtype, np.float32)
        return block.astype(np.float32 if exact else np.float64, copy=False)

    def take(self, indices: np.ndarray) -> np.ndarray:
        return dense(self.array[indices])


class StackedRows(Rows):
    """Several sources of one width, one under another."""

    def __init__(self, sources: Sequence[Rows]) -> None:
        self.sources = sources
        self.starts = np.cumsum([0, *(source.shape[0] for source in sources)])
        self.shape = int(self.starts[-1]), sources[0].shape[1]
        self._blocks = [(i, j) for i, rows in enumerate(sources) for j in range(rows.n_blocks)]
        self.n_blocks = len(self._blocks)

    def index(self, number: int) -> np.ndarray:
        source, block = self._blocks[number]
        return self.sources[source].index(block) + self.starts[source]

    def read(self, number: int) -> Block:
        source, block = self._blocks[number]
        return self.sources[source].read(block)

    def reduce(
        self, function: Pass[Result], combine: Callable[[Result, Result], Result], label: str = ""
    ) -> Result:
        if all(type(rows).reduce is Rows.reduce for rows in self.sources):
            return super().reduce(function, combine, label)
        # Dask's sources make their own passes, on their workers.
        passes = (functools.partial(_renumbered, function, start) for start in self.starts)
        pairs = zip(self.sources, passes, strict=False)
        return functools.reduce(combine, (rows.reduce(own, combine, label) for rows, own in pairs))

    def take(self, indices: np.ndarray) -> np.ndarray:
        if len(self.sources) == 1:
            return self.sources[0].take(indices)
        taken = np.empty((len(indices), self.shape[1]))
        for rows, start in zip(self.sources, self.starts, strict=False):
            if (own := (indices >= start) & (indices < start + rows.shape[0])).any():
                taken[own] = rows.take(indices[own] - start)
        return taken


def _renumbered(function: Pass[Result], start: int, block: Block, index: np.ndarray) -> Result:
    return function(block, index + start)


class _DerivedRows(Rows):
    def __init__(self, parent: Rows, function: Pass[Block], width: int) -> None:
        self.parent, self.function = parent, function
        self.shape, self.n_blocks = (parent.shape[0], width), parent.n_blocks

    def index(self, number: int) -> np.ndarray:
        return self.parent.index(number)

    def read(self, number: int) -> Block:
        return self.parent.run(self.function, number)

    def take(self, indices: np.ndarray) -> np.ndarray:
        return dense(self.function(self.parent.take(indices), np.asarray(indices)))
