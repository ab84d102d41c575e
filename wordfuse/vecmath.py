"""How loops are compiled, and single-precision exp and log as plain arithmetic, so that they become SIMD code.

Numba's cache watches only the file of the function it compiled: after an edit here, delete every `__pycache__`.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

F = TypeVar("F")


def _cached_where_possible(fastmath: bool | set[str]) -> Callable[[F], F]:
    options = {"fastmath": fastmath, "error_model": "numpy", "nogil": True}

    def decorate(function: F) -> F:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # no folder for the cache is writable. A shared one would run what others put there
            return njit(**options)(function)

    return decorate


# No reassociation: it would undo the two-step range reduction in `exp`.
compiled = _cached_where_possible(fastmath={"nnan", "ninf", "nsz", "contract"})
summing = _cached_where_possible(fastmath=True)  # may add in any order
_inlined: Callable[[F], F] = njit(inline="always")
f32 = np.float32
# The eighth root of log(1 + e**-x) from 0 to 15, by rising power of x. It is a minimax fit of the eighth power.
_POWERS_0_TO_4 = 0.955218916, -0.0861187357, -0.00567667882, 0.00131697575, 0.000337944894
_POWERS_5_TO_9 = -0.000158511758, 2.67420233e-05, -2.35300444e-06, 1.06524461e-07, -1.95139386e-09
_ROOT = tuple(map(f32, _POWERS_0_TO_4 + _POWERS_5_TO_9))


@intrinsic  # type: ignore[untyped-decorator]
def _from_bits(_context: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float32))

    return types.float32(types.int32), build


@_inlined
def exp(value: Any) -> Any:
    """e**value for value up to about 80, to a relative 3e-7.

    Results stop at e**-40, since products of smaller ones are subnormal, which is very slow.
    """
    x = max(f32(value), f32(-40.0))
    power = np.floor(x * f32(1.4426950409) + f32(0.5))
    r = x - power * f32(0.693359375) + power * f32(2.12194440e-4)
    series = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * series)))
    return series * _from_bits(np.int32((np.int32(power) + 127) << 23))


@_inlined
def log_add_excess(difference: Any) -> Any:
    """log(e**a + e**b) - max(a, b), from a - b in single precision, to 4e-6."""
    x = min(abs(difference), f32(15))
    w, c = x * x, _ROOT
    root = c[0] + w * (c[2] + w * (c[4] + w * (c[6] + w * c[8])))
    root += x * (c[1] + w * (c[3] + w * (c[5] + w * (c[7] + w * c[9]))))
    root *= root
    root *= root
    return root * root


@_inlined
def log_add(a: Any, b: Any) -> Any:
    """log(e**a + e**b), in the precision of the larger."""
    return max(a, b) + log_add_excess(f32(a - b))
