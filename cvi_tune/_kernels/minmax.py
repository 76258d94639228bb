"""A minimum and a maximum of floats that vectorise as running reductions.

Numba compiles ``min`` and ``max`` to a comparison that LLVM does not vectorise across
iterations. These compile to LLVM's own operations. No argument may be NaN.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload


def _register(function: Callable[[float, float], float], llvm_name: str) -> None:
    """Compile calls to ``function`` inside kernels as an LLVM intrinsic."""
    double = ir.DoubleType()

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function_type = ir.FunctionType(double, [double, double])
        callee = builder.module.declare_intrinsic(llvm_name, [double], function_type)
        return builder.call(callee, values, fastmath=("nnan", "nsz"))

    @intrinsic
    def call_llvm(_: Any, a: Any, b: Any) -> Any:
        return types.float64(types.float64, types.float64), generate

    overload(function, inline="always")(lambda a, b: lambda a, b: call_llvm(a, b))  # type: ignore[call-arg]


def fmin(a: float, b: float) -> float:
    """Return the smaller of two floats."""
    return min(a, b)


def fmax(a: float, b: float) -> float:
    """Return the larger of two floats."""
    return max(a, b)


_register(fmin, "llvm.minnum")
_register(fmax, "llvm.maxnum")
