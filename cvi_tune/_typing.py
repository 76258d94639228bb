"""Type aliases shared by every layer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.signedinteger[Any]]
BoolArray = NDArray[np.bool_]
Float32Array = NDArray[np.float32]
#: Unsigned, so that Numba emits no check for negative indices.
IndexArray = NDArray[np.uint32]

#: Whatever users hold: an array, a frame, a sparse matrix or uncertain objects.
Data = Any
Params = dict[str, Any]
