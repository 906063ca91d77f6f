"""Gradients of seeded chains of views, and writes through them, against NumPy's own views."""

import random

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import ixjit

NAMES = {"sliding_window_view": sliding_window_view, **vars(np)}


def evaluate(text, x):
    return eval(text, NAMES, {"x": x})


def draw_key(draw, shape):
    def item(extent):
        start = draw.randrange(extent)
        return draw.choice([":", f"::{draw.randint(2, 4)}", f"{start}:", f"{start}::-2"])

    return ", ".join(map(item, shape))


def draw_read(draw, x):
    """Windows or repeats of `x`, of which some are then picked."""
    text = "x"
    for picks in (draw.random() < 0.3, False, True, draw.random() < 0.5, draw.random() < 0.5):
        shape = evaluate(text, x).shape
        axis = draw.randrange(len(shape))
        windows = f"sliding_window_view({text}, {draw.randint(1, shape[axis])}, {axis})"
        moves = [windows] * 4 + [f"tile({text}, 2)", f"repeat({text}, 2, {axis})"]
        moves += [f"broadcast_to({text}, {(3, *shape)})", f"{text}.T", f"{text}.reshape(-1)"]
        rows = [draw.randrange(shape[0]) for _ in range(2)]
        parts = [f"{text}[{draw_key(draw, shape)}]"] * 3 + [f"{text}[{rows}]"]
        text = draw.choice(parts if picks else moves)
    return text


@pytest.mark.parametrize("seed", range(60))
def test_a_gradient_lands_where_each_element_was_read(seed):
    draw = random.Random(seed)
    shape = [draw.randint(1, 20) for _ in range(draw.randint(1, 2))]
    places = np.arange(np.prod(shape)).reshape(shape)
    reads = [draw_read(draw, places) for _ in range(draw.randint(1, 3))]
    sources = [evaluate(read, places) for read in reads]
    gs = [np.random.default_rng(seed).integers(9, size=each.shape) * 1.0 for each in sources]
    expected = np.zeros(places.size)
    for source, g in zip(sources, gs, strict=True):
        np.add.at(expected, source, g)

    names = ", ".join(f"g{k}" for k in range(len(gs)))
    text = f"lambda x, {names}: vjp([{', '.join(reads)}], x, [{names}])[0]"
    assert np.array_equal(ixjit.jit(text)(places * 1.0, *gs), expected.reshape(shape)), text


def draw_view(draw, text, shape):
    """A view of `text`, and the format that puts an update of it back."""
    key = draw_key(draw, shape)
    return draw.choice(
        [
            (f"{text}.T", "{}.T"),
            (f"{text}[::-1]", "{}[::-1]"),
            (f"{text}.reshape(-1)", f"{{}}.reshape{shape}"),
            (f"{text}.reshape(-1, {shape[0]})", f"{{}}.reshape{shape}"),
            (f"{text}[{key}]", f"update({text}, s_[{key}], {{}})"),
            (f"{text}[None][[0]][0]", "{}"),
        ]
    )


@pytest.mark.parametrize("seed", range(60))
def test_a_write_through_views_lands_in_their_base(seed):
    draw = random.Random(seed)
    places = np.arange(120).reshape(draw.choice([(4, 30), (4, 5, 6), (120,)]))
    view, whole = "x", "{}"
    for _ in range(draw.randint(1, 3)):
        view, put_back = draw_view(draw, view, evaluate(view, places).shape)
        whole = whole.format(put_back)
    viewed = evaluate(view, places)
    i = np.array([draw.randrange(len(viewed)) for _ in range(draw.randint(1, 3))])
    key = draw.choice(["i", draw_key(draw, viewed.shape)])
    written = eval(f"viewed[{key}]")
    reduce, apply = draw.choice([("assign", np.put), ("add", np.add.at), ("amax", np.maximum.at)])
    expected = places.flatten()
    apply(expected, written, 100 - written[::-1])

    values = f"100 - {view}[{key}][::-1]"
    text = "lambda x, i: " + whole.format(f"update({view}, s_[{key}], {values}, reduce='{reduce}')")
    x = places.copy(draw.choice("CF"))
    assert np.array_equal(ixjit.jit(text)(x, i).ravel(), expected), text
    assert np.array_equal(ixjit.jit(text)(x, i, out=x).ravel(), expected), text
