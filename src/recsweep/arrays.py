"""Array types, and the decorator of every compiled loop."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_Result = TypeVar("_Result")


def kernel(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Compile with Numba: cached on disk and without the GIL.

    Of fast maths only fused multiply-adds are on. NaN keeps its meaning, so divergence stays visible, and sums keep
    their order: reordering lets LLVM turn sparse loops into vector gathers, which are several times slower.
    """
    import numba

    from recsweep.kernel_cache import cache_on_disk

    dispatcher = numba.njit(function, nogil=True, fastmath={"contract"}, error_model="numpy")
    cache_on_disk(dispatcher, function)
    return dispatcher
