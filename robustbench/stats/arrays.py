"""The type of the arrays that hold statistics and scores."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
