"""PyTorch's operators in ixjit's terms, for its code under `jit` and for `torch.compile` alike."""

from . import folds, look_ups, moves, scatters, values  # noqa: F401
from .table import Kind, Operand, Unsupported, kind_of, translate

__all__ = ["Kind", "Operand", "Unsupported", "kind_of", "translate"]
