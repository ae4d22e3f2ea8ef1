"""The kinds of array that pass between the packages. Most have an entry for each run."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Labels = NDArray[np.object_]
Clusters = NDArray[np.intp]
