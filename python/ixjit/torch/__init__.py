"""Importing this registers the operator `torch.ops.ixjit.call`, which exported programs hold."""

from . import _operator  # noqa: F401
