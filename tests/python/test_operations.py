"""The docstrings and the type stub say what the library's table says."""

import ast
import doctest
import inspect
from pathlib import Path

import numpy
import pytest

import ixjit
from ixjit import _operations

ANNOTATIONS = {
    "tensor": "_Tensor",
    "tensors": "_Tensor | Sequence[_Tensor]",
    "operand": "_Tensor | complex",
    "index": "_Tensor | _Setting",
    "setting": "_Setting",
    "key": "_Key",
    "dtype": "_DType",
    "choice": "str",
    "flag": "bool",
    "flags": "Sequence[bool] | None",
}


def stub_line(name, parameters):
    spelled = {False: [], True: []}
    for parameter, role, default, keyword_only in parameters:
        value = f" = {default[0]!r}" if default else ""
        optional = " | None" if role == "operand" and value == " = None" else ""
        spelled[keyword_only].append(f"{parameter}: {ANNOTATIONS[role]}{optional}{value}")
    listed = ", ".join([*spelled[False], "*", *spelled[True], "out: _Out = None"])
    return ast.unparse(ast.parse(f"def {name}({listed}) -> Any: ..."))


def test_the_stub_matches_the_table():
    """If this fails, pytest -vv shows the lines that python/ixjit/_operations.pyi should have."""
    stub = ast.parse(Path(_operations.__file__).with_suffix(".pyi").read_text())
    written = [ast.unparse(node) for node in stub.body if isinstance(node, ast.FunctionDef)]
    assert set(written) == {stub_line(name, listed) for name, listed, *_ in _operations.TABLE}
    (exported,) = (n.value for n in stub.body if ast.unparse(n).startswith("__all__"))
    assert set(ast.literal_eval(exported)) == set(_operations.__all__)


@pytest.mark.parametrize("name", _operations.__all__)
def test_the_docstrings_example_runs(name):
    examples = doctest.DocTestParser().get_examples(getattr(ixjit, name).__doc__)
    scope = {"numpy": numpy, "ixjit": ixjit}
    for example in examples:
        exec(example.source, scope)
    assert f"ixjit.{name}(" in examples[-1].source
    assert isinstance(scope["y"], numpy.ndarray | list | tuple)


def test_signatures_are_pythons():
    assert (
        str(inspect.signature(ixjit.take)) == "(x, i, axis=None, *, mode='raise', fill=0, out=None)"
    )
    with pytest.raises(TypeError, match="take"):
        ixjit.take(numpy.ones(2), [0], 0, "clip")


def test_nothing_else_is_public():
    """Whatever is public stays."""

    def public(value):
        return {name for name in dir(value) if not name.startswith("_")}

    classes = {"Error", "Function", "Plan", "Tensor", "TensorType", "Traced"}
    others = {"configure", "empty_pool", "jit", "s_", "stats", "synchronize"}
    names = public(ixjit) - {"torch"}  # a module, there once it is imported
    assert names == {*_operations.__all__, *classes, *others}
    assert set(ixjit.__all__) == names - {"abs", "all", "any", "round", "sum"}  # built-ins
    assert public(ixjit.take) == public(ixjit.jit("x")) == {"plan", "infer"}
    assert public(ixjit.Plan) == {
        *("inputs", "results", "extents", "kernels", "workspace_bytes", "explain")
    }
    assert public(ixjit.Tensor) == {"dtype", "shape", "ndim", "device"}
    assert public(ixjit.TensorType) == {"dtype", "shape"}
