"""PyTorch's functions and methods. PyTorch itself runs each, down to the operators of the table."""

from .calls import attribute, call
from .pending import call_with_numbers

__all__ = ["attribute", "call", "call_with_numbers"]
