"""NumPy, PyTorch and Paddle behind the same few words."""

import importlib

import numpy as np
import pytest

NAMES = ["numpy", "torch", "paddle"]


class Library:
    def __init__(self, name):
        self.name = name
        self.module = pytest.importorskip(name)
        self.tensor_class = np.ndarray if name == "numpy" else self.module.Tensor
        if name == "paddle":
            self.module.set_device("cpu")

    def dtype(self, name):
        if self.name == "numpy":
            return np.dtype(
                importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name
            )
        return getattr(self.module, name)

    def tensor(self, values, dtype=None, needs_gradient=False):
        values = np.array(values)
        dtype = self.dtype(dtype or values.dtype.name)
        if self.name == "numpy":
            return values.astype(dtype)
        if self.name == "torch":
            return self.module.tensor(values).to(dtype).requires_grad_(needs_gradient)
        made = self.module.to_tensor(values).astype(dtype)
        made.stop_gradient = not needs_gradient
        return made

    def needs_gradient(self, tensor):
        if self.name == "numpy" or not isinstance(tensor, self.tensor_class):
            return False
        return tensor.requires_grad if self.name == "torch" else not tensor.stop_gradient

    def values(self, tensor):
        """As an array that holds each element exactly."""
        if self.name == "numpy":
            tensor = np.asarray(tensor)
            return tensor.astype(np.float32) if "bfloat16" in str(tensor.dtype) else tensor
        tensor = tensor.detach()
        if "bfloat16" in str(tensor.dtype):
            tensor = tensor.float() if self.name == "torch" else tensor.astype("float32")
        return tensor.numpy()

    def assert_same(self, got, want, tolerance=0):
        if want is None or isinstance(want, list | tuple):
            assert type(got) is type(want)
            for pair in zip(got or (), want or (), strict=True):
                self.assert_same(*pair, tolerance)
            return
        assert (got.dtype, tuple(got.shape)) == (want.dtype, tuple(want.shape)), (got, want)
        assert self.needs_gradient(got) == self.needs_gradient(want), (got, want)
        if tolerance:
            np.testing.assert_allclose(self.values(got), self.values(want), tolerance, tolerance)
        else:
            np.testing.assert_array_equal(self.values(got), self.values(want))
