import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["blocked_layout", "random_crop", "ragged_batch"])
def test_an_example_agrees_with_numpy_in_one_kernel(name, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr("timing.ROUNDS", 1)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert lines
    assert [line for line in lines if "kernels: 1  workspace: 0 " not in line] == []
