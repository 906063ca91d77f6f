"""PyTorch's functions and methods. PyTorch itself runs each, down to the operators of the table."""

from .calls import attribute, call

__all__ = ["attribute", "call"]
