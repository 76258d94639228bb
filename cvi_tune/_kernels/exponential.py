"""An exponential that vectorises; Numba's own is a scalar library call.

Base two needs no careful range reduction, and an absolute error of 1e-60 avoids a
test for underflow.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from cvi_tune._kernels.runtime import inlined, kernel
from cvi_tune._typing import FloatArray

LOG2_E = 1 / math.log(2)
_ROUNDING_CONSTANT = (
    1.5 * 2.0**52
)  # Adding it leaves the nearest integer in the low bits.


def _fit_coefficients(count: int) -> tuple[float, ...]:
    """Fit ``2**x`` on [-1/2, 1/2] by Chebyshev economisation of its Taylor series."""
    series = np.array([math.log(2) ** k / math.factorial(k) for k in range(count + 4)])
    tail = Polynomial(np.where(np.arange(len(series)) < count, 0.0, series))
    correction = tail.convert([-0.5, 0.5], Chebyshev).truncate(count)
    return tuple((series[:count] + correction.convert(kind=Polynomial).coef).tolist())


_C = _fit_coefficients(11)


@inlined
def exp2(x: float) -> float:
    """Return ``2**max(x, -200)`` for ``x <= 1000``, to a few ulp."""
    x = max(x, -200.0)
    rounded = x + _ROUNDING_CONSTANT
    r = x - (rounded - _ROUNDING_CONSTANT)
    s = r * r
    even = _C[0] + s * (_C[2] + s * (_C[4] + s * (_C[6] + s * (_C[8] + s * _C[10]))))
    odd = _C[1] + s * (_C[3] + s * (_C[5] + s * (_C[7] + s * _C[9])))
    exponent_bits = np.float64(rounded).view(np.int64) << 52
    bits = np.float64(even + r * odd).view(np.int64) + exponent_bits
    return float(np.int64(bits).view(np.float64))


@kernel
def exp2_in_place(values: FloatArray, factor: float) -> None:
    """Replace each value of a flat array by ``exp2(factor * value)``."""
    for i in range(len(values)):
        values[i] = exp2(values[i] * factor)
