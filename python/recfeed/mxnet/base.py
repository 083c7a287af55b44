"""`mx.base`."""

import numpy as np

from .._recfeed import Error as MXNetError
from ._outside import outside

__all__ = ["MXNetError", "numeric_types", "string_types"]
__getattr__ = outside(__name__)

numeric_types = (float, int, np.generic)
string_types = (str,)
