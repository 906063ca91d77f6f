"""One line of a library's own code, run with and without the decorator.

`x` and `y` are [n, 6] and `z` is [n, 2, 3], all floats; `v` is a vector of n. `k` is [n, 6] of
integers and `m` a mask like it. `i` holds five of the rows, with duplicates, and `j` is [n, 2] of
columns. The last part of a line, after any `;`, is its result.
"""

import ast

import numpy as np
import pytest

import ixjit


def lines_of(text):
    return [line.strip() for line in text.splitlines() if line.strip()]


def function_of(line, **modules):
    """With the names of its operands."""
    *statements, result = line.split("; ")
    used = {node.id for node in ast.walk(ast.parse(line)) if isinstance(node, ast.Name)}
    names = [name for name in "xyzvkmij" if name in used]
    scope = dict(modules)
    exec(f"def idiom({', '.join(names)}): {'; '.join([*statements, f'return {result}'])}", scope)
    return scope["idiom"], names


def operands(library, names, n, dtype="float32", needs_gradient=False):
    random = np.random.default_rng(n)
    shapes = {"x": (n, 6), "y": (n, 6), "z": (n, 2, 3), "v": (n,)}
    floats = {name: random.integers(-8, 9, shape) / 2 for name, shape in shapes.items()}
    if dtype.startswith(("uint", "bool")):
        floats = {name: abs(values) for name, values in floats.items()}
    others = {
        "k": random.integers(-9, 9, (n, 6)).astype(np.int32),
        "m": random.random((n, 6)) < 0.5,
        "i": np.array([1, 0, n - 1, 1, 2]),
        "j": np.argsort(random.random((n, 6)))[:, :2].copy(),
    }
    return [
        library.tensor(floats[name], dtype, needs_gradient)
        if name in floats
        else library.tensor(others[name])
        for name in names
    ]


def flat(result):
    return (
        [x for each in result for x in flat(each)] if isinstance(result, list | tuple) else [result]
    )


def run(library, function, given, needs_gradient):
    """The result, the operands afterwards, and their gradients."""
    passed = [x * 1 if library.needs_gradient(x) else x for x in given]  # a leaf takes no write
    result = function(*passed)
    outputs = [y for y in flat(result) if library.needs_gradient(y)] if needs_gradient else []
    total = 0
    for y in outputs:
        weights = np.arange(int(np.prod(tuple(y.shape)))).reshape(tuple(y.shape)) % 5 + 1
        total = total + (y * library.tensor(weights, "float32")).sum()
    if outputs:
        total.backward()
    gradients = [
        x.grad if x.grad is not None else x * 0 for x in given if library.needs_gradient(x)
    ]
    return result, passed, [library.values(g) for g in gradients]


def assert_alike(library, got, want):
    if isinstance(want, list | tuple):
        assert isinstance(got, list) == isinstance(want, list)
        for pair in zip(got, want, strict=True):
            assert_alike(library, *pair)
        return
    assert (got.dtype, tuple(got.shape)) == (want.dtype, tuple(want.shape))
    tolerance = 1e-2 if "float16" in str(want.dtype) else 1e-5
    np.testing.assert_allclose(library.values(got), library.values(want), tolerance, tolerance)


def check(library, line, modules, sizes=(4, 5, 7), dtype="float32", needs_gradient=False):
    plain, names = function_of(line, **modules)
    jitted = ixjit.jit(plain)
    for n in sizes:
        want, got = (
            run(library, f, operands(library, names, n, dtype, needs_gradient), needs_gradient)
            for f in (plain, jitted)
        )
        assert_alike(library, got[:2], want[:2])
        for pair in zip(got[2], want[2], strict=True):
            np.testing.assert_allclose(*pair, 1e-4, 1e-4)


def check_or_refused(library, line, modules, dtype):
    """On a dtype that the line was not written for, it may raise, but never differs."""
    plain, names = function_of(line, **modules)
    try:
        want = run(library, plain, operands(library, names, 4, dtype), False)
    except Exception:
        return
    try:
        got = run(library, ixjit.jit(plain), operands(library, names, 4, dtype), False)
    except ixjit.Error:
        return
    assert_alike(library, got[:2], want[:2])


def check_refused(library, line, modules, message):
    plain, names = function_of(line, **modules)
    with pytest.raises(ixjit.Error, match=message):
        ixjit.jit(plain)(*operands(library, names, 4))
