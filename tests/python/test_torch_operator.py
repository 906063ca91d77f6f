"""A call of a Function in one of PyTorch's graphs: under `torch.compile`, export and `make_fx`."""

import collections
import pathlib
import subprocess
import sys

import numpy as np
import pytest
from judge import run_python

import ixjit

torch = pytest.importorskip("torch")
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx
assert_close = torch.testing.assert_close

Pair = collections.namedtuple("Pair", "first second")
squared_rows = ixjit.jit("lambda x, a: (r := x[a] - 1.5) * r")


@ixjit.jit
def passed_on(x, i, scale=2):
    summed = (x * scale).index_add(0, i, x[i])
    return {"inner": summed[1 : len(x) - 1], "more": Pair(ixjit.flip(x).reshape(-1), None)}


class Model(torch.nn.Module):
    def forward(self, x, i):
        y = passed_on(x.sin(), i)
        rolled = ixjit.roll(ixjit.update(x, ixjit.s_[:, 1], 0.5), x.shape[0] // 2, 0)
        return y["inner"], y["more"].first.cos(), squared_rows(x, i), rolled


def in_pytorch(x, i):
    s = x.sin()
    rolled = torch.cat([x[:, :1], torch.full_like(x[:, :1], 0.5), x[:, 2:]], 1).roll(len(x) // 2, 0)
    return (s * 2).index_add(0, i, s[i])[1:-1], s.flatten().flip(0).cos(), (x[i] - 1.5) ** 2, rolled


def arguments(n):
    return torch.randn(n, 3, requires_grad=True), torch.randint(n, (n + 3,))


def assert_like_pytorch(model, sizes):
    for x, i in map(arguments, sizes):
        got, want = model(x, i), in_pytorch(x, i)
        assert_close(tuple(got), want)
        assert_close(
            *(torch.autograd.grad(sum((y * y).sum() for y in ys), x) for ys in (got, want))
        )


def operators_in(graph):
    return [str(node.target) for node in graph.graph.nodes if "ixjit" in str(node.target)]


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, backend=backend, fullgraph=True, **options)


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_one_whole_graph_serves_every_size(backend):
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert_like_pytorch(compiled(Model(), backend, dynamic=True), [6, 9, 40])


@pytest.mark.parametrize("how", [{}, {"tracing_mode": "fake"}, {"pre_dispatch": True}])
def test_make_fx_records_each_call(how):
    graph = make_fx(Model(), **how)(*arguments(6))
    assert operators_in(graph) == ["ixjit.call.default"] * 4
    assert_like_pytorch(graph, [6])


def test_another_dispatch_mode_records_nothing():
    with pytest.importorskip("torch.utils.flop_counter").FlopCounterMode(display=False):
        assert ixjit.flip(torch.arange(2)).tolist() == [1, 0]


def exported(strict):
    free = {0: torch.export.Dim("nodes", min=4)}, {0: torch.export.Dim("edges")}
    return torch.export.export(Model(), arguments(6), dynamic_shapes=free, strict=strict)


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_serves_every_size(strict):
    assert_like_pytorch(exported(strict).module(), [4, 11])
    assert_like_pytorch(exported(strict).run_decompositions().module(), [7])


def test_an_exported_program_loads_in_another_process(tmp_path):
    x, i = arguments(9)
    torch.export.save(exported(False), tmp_path / "model.pt2")
    torch.save((x, i, in_pytorch(x, i)), tmp_path / "case.pt")
    run_python(
        """
        import torch, ixjit.torch
        x, i, want = torch.load("case.pt")
        torch.testing.assert_close(torch.export.load("model.pt2").module()(x, i), want)
        """,
        cwd=tmp_path,
    )


def test_the_operators_keep_the_meaning_that_exported_programs_rely_on():
    pytest.importorskip("ixjit.torch")
    x, out = torch.arange(4.0), torch.empty(2)
    text = (
        "[(t0 := x0[n0:] * _constant('f32', (), '00000040')), [t0, _differentiated_as(x0, x0)]][-1]"
    )
    got = torch.ops.ixjit.call(text, [x], [1], "f32[#] f32[4]", [3], True)
    assert [y.tolist() for y in got] == [[2, 4, 6], [0, 1, 2, 3]]
    torch.ops.ixjit.call_into([out], "[x0[n0:]]", [x], [2], True)
    assert out.tolist() == [2, 3]
    torch.library.opcheck(
        torch.ops.ixjit.call, ("[x0[1:] * 2]", [x.requires_grad_()], [], "f32[3]", [], True)
    )


def test_values_that_differ_only_in_their_gradient_stay_apart():
    half_stopped = ixjit.jit(lambda x: x * ixjit.stop_gradient(x))
    x = torch.tensor([3.0], requires_grad=True)
    assert torch.autograd.grad(make_fx(lambda x: half_stopped(x))(x)(x), x)[0].item() == 3


def test_a_result_with_no_gradient_needs_none():
    both = ixjit.jit(lambda x: (x.detach() * 2, x * 3))
    results = compiled(lambda x: both(x))(torch.ones(2, requires_grad=True))
    assert [y.requires_grad for y in results] == [False, True]


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad])
def test_a_graph_has_gradients_that_its_example_did_not_need(mode):
    @ixjit.jit
    def padded_and_cleared(table, x, i):
        x[i] = 0
        return torch.nn.functional.embedding(i, table, padding_idx=0).sum() + x.sum()

    table, x, i = torch.ones(3, 1), torch.ones(3), torch.tensor([0, 1])
    with mode():
        graph = make_fx(lambda table, x, i: padded_and_cleared(table, x * 1, i))(table, x, i)
    learned = table.requires_grad_(), x.requires_grad_()
    gradients = torch.autograd.grad(graph(*learned, i), learned)
    assert [g.flatten().tolist() for g in gradients] == [[0, 1, 0], [0, 0, 1]]


def test_a_branch_on_an_extent_is_guarded():
    choose = ixjit.jit(lambda x: x[:4] if len(x) > 6 else ixjit.tile(x, 2))
    f = compiled(lambda x: choose(x) + 1, dynamic=True)
    assert [len(f(torch.ones(n))) for n in (9, 5, 7, 6, 1)] == [4, 10, 4, 12, 2]


class Shifter(torch.nn.Module):
    shift = 1

    @ixjit.jit
    def shifted(self, x):
        return ixjit.roll(x, self.shift)

    def forward(self, x):
        return self.shifted(x) * 2


def test_the_state_that_a_method_reads_is_guarded():
    layer, x = Shifter(), torch.arange(3)
    f = compiled(layer)
    assert f(x).tolist() == [4, 0, 2]
    layer.shift = 2
    assert f(x).tolist() == [2, 4, 0]


def test_state_that_the_compiled_code_changes_breaks_the_graph():
    layer = Shifter()

    def both(x, shift):
        layer.shift = shift
        return layer(x)

    f = torch.compile(both, backend="eager")
    assert torch.compile(lambda x: layer.shifted(x), backend="eager")(np.arange(3)).tolist() == [
        2,
        0,
        1,
    ]
    assert [f(torch.arange(3), shift).tolist() for shift in (2, 1)] == [[2, 4, 0], [4, 0, 2]]


def test_modes_that_the_compiled_code_sets_are_followed():
    padded = ixjit.jit(lambda x: torch.nn.functional.pad(x, (1, 1), "reflect"))

    def both(x):
        with torch.autocast("cpu"), torch.no_grad():
            inside = padded(x)
        return inside, padded(x)

    x = torch.ones(2, 3, dtype=torch.bfloat16, requires_grad=True)
    got = [(y.dtype, y.requires_grad) for y in compiled(both)(x)]
    assert got == [(torch.float32, False), (torch.bfloat16, True)]


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_writes_reach_the_callers_tensors(needs_gradient):
    def store(cache, new, t):
        cache[t] = new * cache[0]
        return cache, cache * 2

    def step(f, cache, new, t):
        cache = cache + 1
        same, doubled = f(cache, new, t)
        return cache, same.add_(1), doubled

    jitted, cache = ixjit.jit(store), torch.randn(5, 2, requires_grad=needs_gradient)
    for t in (2, 3):
        got = compiled(step, dynamic=True)(jitted, cache, torch.ones(2) * 3, t)
        want = step(
            lambda c, new, t: (c, c.index_put_((torch.tensor(t),), new * c[0].clone()) * 2),
            cache,
            torch.ones(2) * 3,
            t,
        )
        assert_close(got, want)
        if needs_gradient:
            assert_close(
                *(torch.autograd.grad(sum(map(torch.sum, ys)), cache) for ys in (got, want))
            )


def test_out_is_written_in_place():
    def put(x, i):
        return ixjit.update(x, i, 7.0, out=x)

    x, i = torch.zeros(3), torch.tensor([2])
    assert compiled(put)(x, i) is x
    assert x.tolist() == [0, 0, 7]
    assert operators_in(make_fx(put)(x, i)) == ["ixjit.call_into.default"]


def test_a_shape_may_depend_on_data():
    positive = ixjit.jit(lambda x: x.masked_select(x > 0).unsqueeze(1).mul(2).sum(1))
    f = compiled(lambda x: ixjit.flip(positive(x)) + 1)
    for values, want in (([1.0, -1, 2], [5, 3]), ([-1.0, -1, -2], [])):
        x = torch.tensor(values, requires_grad=True)
        y = f(x)
        assert y.tolist() == want
        assert torch.autograd.grad(y.sum(), x)[0].tolist() == [2 * (v > 0) for v in values]


def test_what_no_graph_can_hold_runs_outside_it():
    mean = ixjit.jit(lambda x: ixjit.sum(y := x[x > 0]) / y.shape[0])
    x = torch.tensor([1.0, -1, 2])
    assert torch.compile(lambda x: mean(x) + 1, backend="eager")(x).item() == 2.5
    with pytest.raises(TypeError, match="depends on data"):
        make_fx(lambda x: mean(x))(x)
    array = np.arange(3)
    assert torch.compile(lambda: ixjit.flip(array), backend="eager")().tolist() == [2, 1, 0]


def test_errors_are_those_of_a_plain_call():
    with pytest.raises(IndexError, match="index 5"):
        compiled(lambda x, i: ixjit.take(x, i))(torch.ones(3), torch.tensor([5]))
    with pytest.raises(ValueError, match="concat"):
        torch.compile(lambda x: ixjit.concat([x, x.T]), backend="eager")(torch.ones(2, 3))


def test_two_processes_that_share_a_cache_train_as_eager_does(tmp_path):
    program = pathlib.Path(__file__).with_name("data_parallel.py")
    subprocess.run([sys.executable, program, tmp_path], check=True, timeout=300)
    assert any((tmp_path / "cache").iterdir())
