"""Type aliases for the arrays and index tuples that the packages exchange."""

import numpy as np
from numpy.typing import NDArray

type Vector = NDArray[np.float64]
type Matrix = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type IndexArray = NDArray[np.intp]

type Support = tuple[int, ...]
"""0-based covariate indices, in order of entry."""

type Edge = tuple[int, int]
"""0-based response indices (j, k) with j < k."""
