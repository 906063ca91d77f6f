"""The table in docs/python.md of where PyTorch and Paddle differ from us."""

import numpy as np
import pytest

import ixjit

torch = pytest.importorskip("torch")
paddle = pytest.importorskip("paddle")

NAN = np.nan


def torch_scatter(x, i, values, reduce, include_self):
    if reduce == "assign":
        return x.scatter(0, i, values)
    return x.scatter_reduce(0, i, values, reduce.replace("mul", "prod"), include_self=include_self)


def paddle_scatter(x, i, values, reduce, include_self):
    return paddle.put_along_axis(x, i, values, 0, reduce, include_self, broadcast=False)


def our_scatter(x, i, values, reduce, include_self):
    return ixjit.put_along_axis(x, i, values, 0, reduce=reduce, include_self=include_self)


def observe(library, scatter, reduce, include_self, x, values):
    x, values = (
        library.tensor(each, dtype=library.float64, requires_grad=True) for each in ([x], values)
    )
    result = scatter(x, library.tensor([0, 0]), values, reduce, include_self)
    result.sum().backward()
    return {"result": result.tolist(), "x": x.grad.tolist(), "values": values.grad.tolist()}


@pytest.mark.parametrize(
    ("case", "what", "ours", "torchs", "paddles"),
    [
        (("assign", True, 0, [1, 2]), "values", [0, 1], [1, 1], [0, 1]),
        (("mul", True, 2, [0, 3]), "values", [6, 0], [6, 0], [NAN, 0]),
        (("mul", True, 0, [2, 3]), "x", [6], [6], [NAN]),
        (("amax", False, 2, [1, 2]), "values", [0, 1], [0, 0.5], [0, 0.5]),
        (("amax", True, 0, [1, NAN]), "result", [NAN], [NAN], [1]),
        (("amax", True, 0, [1, NAN]), "values", [0, 1], [NAN, NAN], [1, 0]),
    ],
)
def test_the_documented_differences(case, what, ours, torchs, paddles):
    for library, scatter, theirs in (
        (torch, torch_scatter, torchs),
        (paddle, paddle_scatter, paddles),
    ):
        np.testing.assert_array_equal(observe(library, our_scatter, *case)[what], ours)
        np.testing.assert_array_equal(observe(library, scatter, *case)[what], theirs)
