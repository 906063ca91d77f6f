"""NumPy's functions, ufuncs and methods."""

from . import folds, joins, look_ups, shapes, values  # noqa: F401
from .table import attribute, call_function
from .ufuncs import call_ufunc

__all__ = ["attribute", "call_function", "call_ufunc"]
