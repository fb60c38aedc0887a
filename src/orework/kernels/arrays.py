"""The array types that kernels are written against."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Flags: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
# Dense ids. They are unsigned so that indexing with one needs no check for wrap-around.
Codes: TypeAlias = NDArray[np.uint32]
Ints: TypeAlias = NDArray[np.int64]
Words: TypeAlias = NDArray[np.uint64]
Floats: TypeAlias = NDArray[np.float64]
