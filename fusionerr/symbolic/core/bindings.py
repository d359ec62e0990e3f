"""What compiled expressions take and give, their caches, and their evaluation in blocks."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, ClassVar, TypeVar

import numpy as np
from sympy import Expr, Function, Symbol

from fusionerr.arguments.parameters import exact


class Bindings(dict[Any, Any]):
    """Maps each symbol to one number, or to a flat array. All the arrays have one length.

    It also keeps the results of shared subexpressions, under keys that are not symbols.
    """

    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """An order of the rows that puts equal points together, and where in it each one starts."""
        arrays = [value for value in self.values() if isinstance(value, np.ndarray)]
        order = np.lexsort(arrays)
        changes = np.any([np.diff(array[order]) != 0 for array in arrays], axis=0)
        return order, np.append(True, changes)

    def groups(self, fewest: int = 1) -> Iterator[tuple[Any, "Bindings"]]:
        """Each set of so many rows or more at which every symbol has one value, with the values."""
        if not self.shape:
            yield slice(None), self
            return
        order, new = self.runs()
        for rows in np.split(order, np.flatnonzero(new)[1:]):
            if rows.size >= fewest:
                yield rows, self.take(rows[0])

    def take(self, rows: Any) -> "Bindings":
        """The bindings at some of the points."""
        taken = Bindings()
        for key, value in self.items():
            if isinstance(key, Symbol):
                taken[key] = value[rows] if isinstance(value, np.ndarray) else value
        return taken

    def bind(self, symbol: Symbol, value: Any, rows: Any = slice(None)) -> "Bindings":
        """`take`, with a value for one more symbol."""
        bindings = self.take(rows)
        bindings[symbol] = value
        return bindings

    def only(self, symbols: set[Symbol]) -> "Bindings":
        """The bindings without the symbols that an expression does not have."""
        return Bindings({symbol: self[symbol] for symbol in symbols})

    def put_into(self, expr: Expr) -> Any:
        """The expression at a single point, with each float as the decimal that it stands for."""
        return expr.xreplace({symbol: exact(self[symbol]) for symbol in expr.free_symbols})

    def one_by_one(self, function: "Compiled", where: Any = True, elsewhere: Any = np.nan) -> Any:
        """A function of a single point at each point `where` a condition holds."""
        found = np.full(self.shape, elsewhere, float)
        for row in np.flatnonzero(np.full(self.shape, where)):
            found.flat[row] = function(self.take(row))
        return found[()]

    def in_batches(self, compiled: "Compiled", rows: int) -> Any:
        """A function that always gives arrays, on so many points at a time to bound its memory."""
        if not (shape := self.shape):
            return np.ravel(compiled(self))
        if len(starts := range(0, shape[0], rows)) == 1:
            return np.array(compiled(self))
        return np.hstack([compiled(self.take(slice(start, start + rows))) for start in starts])

    @property
    def shape(self) -> tuple[int, ...]:
        """(length,), or () where every symbol has one number."""
        for key, value in self.items():
            if isinstance(value, np.ndarray) and isinstance(key, Symbol):
                return value.shape
        return ()


#: Gives an expression's value, or its sign and the logarithm of its modulus.
Compiled = Callable[[Bindings], Any]
Cached = TypeVar("Cached", bound=Callable[..., Any])

_caches: list[Any] = []


class Compilable(Function):
    """The interface through which a node gives the compiler its own evaluation."""

    #: Whether its logarithm keeps its digits where the value is nearly 1.
    sharp_near_one: ClassVar[bool] = False
    #: How many points to take at a time.
    block: ClassVar[int] = 2**14
    compile_values: Callable[[], Compiled]
    compile_logs: Callable[[], Compiled]
    compile_precise: Callable[[], Compiled]

    def opposite(self) -> Expr:
        """One minus the function, in a form that does not cancel."""
        return 1 - self


def cached(function: Cached) -> Cached:
    """Remember the results for recent expressions, until `clear_caches`."""
    _caches.append(lru_cache(2048)(function))
    return _caches[-1]


def clear_caches() -> None:
    """Forget all compiled expressions, and free the arrays in them."""
    for function in _caches:
        function.cache_clear()


def shared(compiled: Compiled) -> Compiled:
    """A function that runs once under the same bindings, however many others use it."""

    def once(bindings: Bindings) -> Any:
        if compiled not in bindings:
            bindings[compiled] = compiled(bindings)
        return bindings[compiled]

    return once


def block_size(expr: Expr) -> int:
    """The points in a block: few enough for the processor's cache, or more for interpolation."""
    return max((node.block for node in expr.atoms(Compilable)), default=Compilable.block)


@np.errstate(all="ignore")
def over(compiled: Compiled, point: Mapping[Symbol, Any], block: int) -> Any:
    """A float where every symbol has one number, or else an array of the broadcast shape."""
    if np.ndarray not in map(type, point.values()):
        return float(compiled(Bindings(point)))
    arrays = [symbol for symbol, value in point.items() if type(value) is np.ndarray]
    access: Any = [*(["readonly"] for _ in arrays), ["writeonly", "allocate"]]
    blocks: Any = np.nditer(
        [*(point[symbol] for symbol in arrays), None],
        flags=["external_loop", "buffered", "zerosize_ok", "refs_ok"],
        op_flags=access,
        op_dtypes=[float] * (len(arrays) + 1),
        casting="unsafe",
        buffersize=block,
    )
    with blocks:
        for *inputs, output in blocks:
            bindings = Bindings(point)
            bindings.update(zip(arrays, inputs, strict=True))
            output[...] = compiled(bindings)
        return blocks.operands[-1]
