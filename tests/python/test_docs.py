import re
from pathlib import Path


def test_the_manuals_example_runs():
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    scope = {}
    exec(example, scope)
    assert scope["rows"].shape == (3, 3)
