"""ixjit.jit: arguments, constants, methods, pickling, plans and the warm call."""

import collections
import dataclasses
import gc
import inspect
import pickle
import sys
import weakref

import numpy as np
import pytest
from judge import assert_same

import ixjit

X = np.arange(24, dtype=np.float32).reshape(4, 6)
I = np.array([3, 0, 3])  # noqa: E741


@ixjit.jit
def lookup(table, ids, *, axis=0):
    """Rows of a table."""
    return ixjit.take(table, ids, axis)


@dataclasses.dataclass
class Cropper:
    width: int

    @ixjit.jit
    def crop(self, x):
        return x[:, : self.width]


def flipped(x):
    return x[::-1]


def test_keeps_name_docstring_and_signature():
    assert (lookup.__name__, lookup.__doc__, lookup.__module__) == (
        "lookup",
        "Rows of a table.",
        __name__,
    )
    assert str(inspect.signature(lookup)) == "(table, ids, *, axis=0)"
    assert str(inspect.signature(Cropper(1).crop)) == "(x)"
    assert str(inspect.signature(ixjit.jit("x[i, a:]"))) == "(x, i, a)"


def test_takes_keywords_in_any_order():
    assert_same(lookup(axis=1, ids=I, table=X), X[:, I])
    assert_same(ixjit.jit("x[i]")(i=I, x=X), X[I])
    assert_same(ixjit.take(**{"".join("out"): None, "i": I, "x": X}), X.take(I))


def test_text_takes_constants_and_lists():
    assert_same(ixjit.jit("x[i, a:b]")(X, [2, 1], 1, None), X[[2, 1], 1:])
    assert_same(ixjit.jit("concat(xs, axis)")([X, X], 1), np.hstack([X, X]))
    with pytest.raises(TypeError, match=r"its operands are \(x, i\)"):
        ixjit.jit("x[i]")(X)
    with pytest.raises(ValueError, match="column"):
        ixjit.jit("x[")


def test_arguments_and_results_nest():
    Pair = collections.namedtuple("Pair", "left right")
    function = ixjit.jit(lambda pair, more: (pair.right, [None, more["x"][pair.left]]))
    first, rest = result = function(Pair(I, X), {"x": X + 1})
    assert (type(result), type(rest), rest[0]) == (tuple, list, None)
    assert_same([first, rest[1]], [X, X[I] + 1])


def test_results_keep_their_dicts_and_named_tuples():
    Pair = collections.namedtuple("Pair", "left right")

    @ixjit.jit
    def labelled(x):
        return {len(x): Pair(x, ([None], x.T)), "rows": [{k: x[k]} for k in range(len(x))], (): {}}

    for x in (X, X[:1], X):
        result = labelled(x)
        assert list(result) == [len(x), "rows", ()] and result[()] == {}
        pair = result[len(x)]
        assert type(pair) is Pair and pair.right[0] == [None]
        assert_same([pair.left, pair.right[1]], [x, x.T])
        assert_same([row[k] for k, row in enumerate(result["rows"])], list(x))

    out = [np.empty_like(X), np.empty_like(X)]
    ixjit.jit(lambda x: {"b": x + 1, "a": x})(X, out=out)
    np.testing.assert_array_equal(out, [X + 1, X])


def test_constants_count_by_type_and_bits():
    seen = []
    function = ixjit.jit(lambda x, constant: seen.append(repr(constant)) or x)
    constants = [0, 0.0, -0.0, False, 0j, np.float32(0), np.float32(-0.0), np.int8(0), float("nan")]
    constants += [
        "0",
        None,
        [0],
        (0,),
        [[0]],
        slice(0),
        2**64 - 1,
        -1,
        2**70,
        2**70 + 1,
        np.dtype("f4"),
    ]
    for constant in constants * 2:
        function(X, constant)
    assert seen == list(map(repr, constants))


def test_a_list_that_changes_between_calls_is_read_again():
    axes = [0]
    assert_same(ixjit.flip(X, axes), X[::-1])
    axes[0] = 1
    assert_same(ixjit.flip(X, axes), X[:, ::-1])


def test_settings_in_tensors_are_read_at_each_call():
    start = np.array(1)
    for start[...] in (1, 3):
        assert_same(ixjit.slice(X, starts=[start], ends=[4]), X[start:])


def test_the_table_of_constants_is_bounded():
    traces = []
    function = ixjit.jit(lambda x, n: traces.append(n) or x)
    for n in map(str, [*range(3000), 2999, 0]):
        function.infer(X, n)
        function(X, n)
    assert (traces.count("2999"), traces.count("0")) == (3, 4)


def test_unusable_arguments_are_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="nested"):
        ixjit.reshape(X, loop)
    with pytest.raises(TypeError, match="hashable"):
        ixjit.flip(X, {0})
    with pytest.raises(TypeError, match="not object"):
        ixjit.flip(X, object())
    with pytest.raises(TypeError, match="function or text"):
        ixjit.jit(3)


def test_methods_are_traced_for_each_instance_and_keep_none_alive():
    for width in (1, 2, 3):  # each may take the address of the last
        cropper = Cropper(width)
        assert_same(cropper.crop(X), X[:, :width])
        assert cropper.crop.infer(X)[0].shape == (4, width)
        gone = weakref.ref(cropper)
        del cropper
        assert gone() is None


def test_a_function_in_a_cycle_is_collected():
    def make():
        function = ixjit.jit(lambda x, *_: function and x)
        function(X, frozenset([function]))
        return weakref.ref(function)

    gone = make()
    gc.collect()
    assert gone() is None


@pytest.mark.parametrize("function", [lookup, ixjit.take, Cropper.crop])
def test_pickles_by_name(function):
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("function", [ixjit.jit("x[::-1]"), ixjit.jit(flipped), Cropper(2).crop])
def test_pickles_as_what_it_was_made_from(function):
    assert_same(pickle.loads(pickle.dumps(function))(X), function(X))


def test_jitted_functions_fuse_into_each_other():
    outer = ixjit.jit(lambda x, i: Cropper(2).crop(lookup(x, i))[ixjit.arange(2)])
    assert_same(outer(X, I), X[I][:2, :2])
    assert outer.plan(X, I).kernels == 1


def test_plan_takes_tensors_or_types():
    scatter = ixjit.jit("index_reduce(x, i, 1.0, 0, reduce=reduce)")
    x = X.copy()
    by_example = scatter.plan(x, I, "add", out=x)
    by_type = scatter.plan("f32[4,6]", "i64[3]", "add", in_place=[0])
    assert by_example.kernels == by_type.kernels == 1
    assert by_example.explain("transfer") == by_type.explain("transfer")
    assert by_example.explain("transfer") != scatter.plan(x, I, "add").explain("transfer")
    assert by_type.results == [ixjit.TensorType("f32[4,6]")]
    assert "ret" in by_type.explain("asm")
    np.testing.assert_array_equal(x, X)
    with pytest.raises(ValueError, match="depends on"):
        ixjit.jit("x[m]").plan("f32[4]", "bool[4]")


@pytest.mark.parametrize(
    ("misuse", "kind", "cause"),
    [
        (lambda: ixjit.copy.plan(X, alignment=-1), ValueError, "alignment is -1"),
        (lambda: ixjit.copy.plan(X, in_place=0), TypeError, "in_place is a list"),
        (lambda: ixjit.copy.plan(X, in_place=["x"]), TypeError, "whole number"),
        (lambda: ixjit.configure(threads="2"), TypeError, "whole number"),
        (lambda: ixjit.jit("x[class]"), ValueError, "'class' is a keyword"),
    ],
)
def test_a_malformed_option_is_one_of_our_errors(misuse, kind, cause):
    with pytest.raises(kind, match=cause) as caught:
        misuse()
    assert isinstance(caught.value, ixjit.Error)


def test_plans_are_bounded_when_constants_and_shapes_both_change():
    tail = ixjit.jit(lambda x, start: x[int(start) : int(len(x))])  # noqa: RUF046 (it pins)
    x = np.zeros(1500, np.uint8)

    def new_plans(start, lengths):
        before = ixjit.stats()["plans"]
        for length in lengths:
            assert len(tail(x[:length], str(start))) == length - start
        return ixjit.stats()["plans"] - before

    for start in range(13):
        assert new_plans(start, range(500, 1500)) == 1000
    assert (new_plans(11, [700]), new_plans(0, [700])) == (0, 1)


def test_infer_compiles_nothing():
    before = ixjit.stats()["compiles"]
    (result,) = ixjit.jit("x[:, 1:3]").infer("f32[?,8]")
    assert (str(result), result.shape, result.dtype) == ("f32[?,2]", (None, 2), "f32")
    assert str(ixjit.concat.infer(["f32[2]", X[0]])) == "[f32[8]]"
    assert ixjit.stats()["compiles"] == before


def test_a_warm_call_runs_no_python_and_plans_nothing():
    cropper, out, frames = Cropper(2), np.empty((3, 6), np.float32), []

    def calls():
        lookup(X, I, axis=0, out=out), ixjit.pad(X, [[1, 1], [0, 0]], "edge"), cropper.crop(X)

    calls()
    before = ixjit.stats()
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame.f_code.co_name))
    calls()
    sys.setprofile(None)
    assert frames == ["calls"]
    assert ixjit.stats() == before


def test_calls_leak_no_references():
    x, out = X.copy(), np.empty((3, 6), np.float32)
    before = sys.getrefcount(x), sys.getrefcount(out)
    for _ in range(3):
        lookup(x, I), lookup(x, I, out=out)
        with pytest.raises(IndexError):
            lookup(x, I + 9)
    gc.collect()
    assert (sys.getrefcount(x), sys.getrefcount(out)) == before


def test_errors_are_ours_and_built_in_and_pickle():
    with pytest.raises(IndexError, match=r"index 12 at ids\[0\].*extent 4") as caught:
        lookup(X, I + 9)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), ixjit.Error)
    with pytest.raises(MemoryError):
        ixjit.full([2**60], 0, "u8")
    with pytest.raises(ZeroDivisionError):
        ixjit.jit(lambda x: 1 / 0)(X)
