"""`torch.compile(model, backend="ixjit")`, against eager."""

import importlib.metadata

import pytest

import ixjit

torch = pytest.importorskip("torch")
backend = pytest.importorskip("ixjit.torch._backend").backend
F = torch.nn.functional
assert_close = torch.testing.assert_close


@pytest.fixture(autouse=True)
def log(capfd):
    """Gives what the back end has told since it was last asked."""
    torch.compiler.reset()
    ixjit.configure(log=True)
    yield lambda: [line for line in capfd.readouterr().err.splitlines() if "torch.compile" in line]
    ixjit.configure(log=False)


def check(function, *batches, **options):
    compiled = torch.compile(function, backend=backend, fullgraph=True, **options)
    for batch in batches:
        outcomes = []
        for each in (compiled, function):
            given = [x.detach().clone().requires_grad_(x.requires_grad) for x in batch]
            results = torch.utils._pytree.tree_leaves(each(*given))
            seeded = [y for y in results if y.requires_grad]
            torch.autograd.backward(seeded, [y.detach().cos() for y in seeded])
            outcomes.append(
                (results, given, [x.grad for x in given], [y.stride() for y in results])
            )
        assert_close(*outcomes, rtol=1e-4, atol=1e-4)


def learned(*shape):
    return torch.randn(shape, requires_grad=True)


def graph(nodes):
    return learned(nodes, 8), learned(nodes * 9), torch.randint(nodes, (2, nodes * 9))


def test_pytorch_finds_it_by_its_name():
    entries = importlib.metadata.entry_points(group="torch_dynamo_backends", name="ixjit")
    if not entries:
        pytest.skip("the package is not installed")
    assert (
        torch.compile(lambda x, i: x[i], backend="ixjit")(torch.arange(3), torch.tensor([2])) == 2
    )


def test_message_passing_saves_no_row_for_an_edge(log):
    def layer(x, weights, edges):
        messages = x.index_select(0, edges[0]) * weights[:, None]
        return x.new_zeros(x.shape).scatter_add(
            0, edges[1].view(-1, 1).expand_as(messages), messages
        )

    saved = []
    with torch._dynamo.config.patch(error_on_recompile=True):
        check(layer, graph(30), graph(41), dynamic=True)
    assert "took index, mul, scatter_add" in log()[0]
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: saved.append(x.numel()) or x, lambda x: x
    ):
        torch.compile(layer, backend=backend)(*graph(30))
    assert 0 < max(saved) < 30 * 9 * 8


def test_gradients_at_ties_and_duplicates_are_pytorchs(log):
    def scatters(x, values, i):
        index = i[:, None].expand_as(values)
        extreme = x.scatter_reduce(0, index, values, "amax", include_self=False)
        return extreme, x.index_put((i,), values[:1]), x.scatter_reduce(0, index, values, "mean")

    x, values = (torch.randint(3, (n, 4)).float().requires_grad_() for n in (5, 12))
    check(scatters, (x, values, torch.randint(5, (12,))))
    assert any("took" in line and "scatter_reduce" in line for line in log())


@pytest.mark.parametrize("mode", ["sum", "mean"])
def test_bags_are_taken_in_both_passes(mode, log):
    def bags(table, ids, offsets):
        return F.embedding_bag(ids, table, offsets, mode=mode)

    batches = [
        (learned(20, 8), torch.randint(20, (n,)), torch.tensor([0, 3, 3, 9])) for n in (11, 14)
    ]
    check(bags, *batches, dynamic=True)
    assert [line for line in log() if "bag" in line or "call" in line] == [
        "ixjit: torch.compile took _embedding_bag_backward",
        "ixjit: torch.compile took _embedding_bag",
    ]


def test_results_have_the_strides_that_pytorch_promises(log):
    def moves(x, i):
        return torch.cat([x, x.flip(1)], 1), x[i]

    x = torch.randn(4, 8, 32, 40).contiguous(memory_format=torch.channels_last)
    check(moves, (x, torch.tensor([2, 0])))
    assert any("took" in line and "cat" in line for line in log())


def test_autocast_and_what_it_leaves(log):
    def head(table, ids, weight):
        with torch.autocast("cpu"):
            return (table[ids] @ weight)[:, ids % 8]

    check(head, (torch.randn(9, 8), torch.randint(9, (6,)), torch.eye(8)))
    assert any("left mm to Inductor: ixjit has no such operation" in line for line in log())


@pytest.mark.parametrize(
    ("function", "bad"),
    [
        (lambda x, i: x[i], 40),
        (lambda x, i: x.index_select(0, i), -1),
        (lambda x, i: F.embedding(i, x), -1),
        (lambda x, i: x.index_copy_(0, i, x[:2]), -1),
    ],
)
def test_a_bad_index_is_an_error(function, bad):
    compiled, x = torch.compile(function, backend=backend), torch.zeros(40, 2)
    assert compiled(x, torch.tensor([0, 39])).sum() == 0
    with pytest.raises(IndexError, match="out of range"):
        compiled(x, torch.tensor([0, bad]))


def test_a_write_keeps_its_turn_and_a_mask_its_count():
    def step(x, i):
        before = x[i]
        x[i] = before + 1
        return before, x[i] * 2, x[x[:, 0] > 0][:, i % 2]

    check(step, (torch.randn(40, 2), torch.tensor([3, 1])))


def test_a_jitted_function_and_inductors_options_are_taken():
    rows = ixjit.jit(lambda x, i: x[i].sum(1))
    batch = learned(5, 3), torch.tensor([[4, 0], [1, 1]])
    check(lambda x, i: rows(x, i), batch, options={"fx_graph_cache": False})
