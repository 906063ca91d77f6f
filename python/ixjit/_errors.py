"""Each error is an `ixjit.Error` and the built-in exception of its name."""

import builtins


class Error(Exception):
    """What ixjit raises: also an IndexError, ValueError, TypeError, MemoryError or RuntimeError."""


class IndexError(Error, builtins.IndexError):
    """An index, a key or a mask's shape."""


class ValueError(Error, builtins.ValueError):
    """A shape, axis, option, syntax or `out=`."""


class TypeError(Error, builtins.TypeError):
    """A dtype, or an object that cannot be taken."""


class MemoryError(Error, builtins.MemoryError):
    """An allocation that cannot be met."""


class RuntimeError(Error, builtins.RuntimeError):
    """The device or the compiler."""
