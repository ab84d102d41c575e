"""Single-precision exp and log as plain arithmetic, so that loops around them compile to SIMD code.

Numba's cache watches only the file of the function it compiled: after an edit here, delete
`models/__pycache__`.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

# No reassociation: it would undo the two-step range reduction in `exp`.
compiled = njit(cache=True, fastmath={"nnan", "ninf", "nsz", "contract"}, error_model="numpy", nogil=True)
_inlined = njit(inline="always")
f32 = np.float32


def _bitcast(source: Any, target: Any) -> Any:
    def typer(_context: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), build

    return intrinsic(typer)


_from_bits = _bitcast(types.int32, types.float32)
_to_bits = _bitcast(types.float32, types.int32)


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
def _log_of_ratio(z: Any) -> Any:
    """log((1 + z) / (1 - z)) for |z| <= 1/3."""
    w = z * z
    return z * (f32(2) + w * (f32(2 / 3) + w * (f32(2 / 5) + w * (f32(2 / 7) + w * (f32(2 / 9) + w * f32(0.2))))))


@_inlined
def log(value: Any) -> Any:
    """The logarithm of a positive float32, to 1e-6."""
    bits = _to_bits(value)
    mantissa = _from_bits(np.int32((bits & 0x7FFFFF) | 0x3F800000))
    power = f32(np.int32((bits >> 23) - 127))
    return power * f32(0.69314718056) + _log_of_ratio((mantissa - f32(1)) / (mantissa + f32(1)))


@_inlined
def log_add(a: float, b: float) -> Any:
    """log(e**a + e**b). The larger term keeps its double precision."""
    ratio = exp(-abs(a - b))
    return max(a, b) + _log_of_ratio(ratio / (f32(2) + ratio))
