import importlib
import re
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs an example, which checks its own results, and gives what it printed."""
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr("timing.ROUNDS", 1)

    def run(name, **sizes):
        importlib.import_module(name).main(**sizes)
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", ["blocked_layout", "ragged_batch"])
def test_an_example_agrees_with_numpy_in_one_kernel(name, run):
    lines = run(name).splitlines()
    assert lines
    assert [line for line in lines if "kernels: 1  workspace: 0 " not in line] == []


@pytest.mark.filterwarnings("ignore:.*fork", "ignore:This DataLoader", "ignore:Sparse")
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("graph_convolution", {"nodes": 800, "epochs": 3}),
        ("paged_decoding", {"longest_prompt": 20, "steps": 40}),
        ("image_batches", {"count": 70, "size": 40}),
    ],
)
def test_a_program_agrees_with_pytorch_after_few_compiles(name, sizes, run):
    pytest.importorskip("torch")
    compiles = re.search(r"The results agree.* with (\d+) compiles", run(name, **sizes))
    assert int(compiles[1]) <= 9  # eight for a growing length, and one more function


@pytest.mark.parametrize(
    ("name", "library", "sizes", "races"),
    [
        ("graph_attention", "torch", {"nodes": 160, "epochs": 2}, 1),
        ("embedding_bags", "torch", {"items": 200, "users": 30, "steps": 2}, 2),
        ("experts", "torch", {"tokens": 6, "steps": 2}, 1),  # so few that some experts get none
        ("paddle_sequences", "paddle", {"count": 20}, 6),
    ],
)
def test_a_ragged_program_agrees_with_its_original(name, library, sizes, races, run):
    pytest.importorskip(library)
    assert run(name, **sizes).count("The results agree") == races


@pytest.mark.filterwarnings("ignore:This DataLoader")
def test_the_image_pipeline_pickles_for_a_spawned_worker(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.syspath_prepend(EXAMPLES)
    images = importlib.import_module("image_batches").Images(3, 20)
    (batch,) = torch.utils.data.DataLoader(
        range(3), 3, collate_fn=images.batch, num_workers=1, multiprocessing_context="spawn"
    )
    assert torch.equal(batch, torch.stack([images[pick] for pick in range(3)]))
