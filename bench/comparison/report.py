"""Measurements as a Markdown table, a summary by family, and a chart."""

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

from .measure import Measurement

NAME_WIDTH = 26
CELL_WIDTH = 9


def row(name: str, cells: Iterable[str]) -> str:
    return "| " + " | ".join([name.ljust(NAME_WIDTH), *(c.rjust(CELL_WIDTH) for c in cells)]) + " |"


def heading(name: str, cells: Sequence[str]) -> str:
    rule = row("-" * NAME_WIDTH, ["-" * (CELL_WIDTH - 1) + ":"] * len(cells))
    return row(name, cells) + "\n" + rule


def microseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1e6:,.{2 if seconds < 1e-4 else 0}f}"


def ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}x"


def geometric_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.geometric_mean(known) if known else None


def first_call_share(measurement: Measurement) -> float | None:
    first = measurement.first_call
    return first["ixjit"] / first["jax"] if "ixjit" in first and "jax" in first else None


def table_heading(contenders: Sequence[str]) -> str:
    names = [name.removeprefix("torch.") for name in contenders]
    return heading("microseconds a call", [*names, "vs best", "vs copy", "first ms", "jax first"])


def table_row(measurement: Measurement, contenders: Sequence[str]) -> str:
    times = [microseconds(measurement.seconds.get(name)) for name in contenders]
    ratios = [ratio(measurement.speedup_over(other)) for other in (measurement.best_peer, "copy")]
    first = measurement.first_call
    firsts = [f"{first[name] * 1e3:.1f}" if name in first else "" for name in ("ixjit", "jax")]
    return row(measurement.name, [*times, *ratios, *firsts])


def summary(measurements: Sequence[Measurement]) -> str:
    """Geometric means of ixjit's speed-ups, and of its first call's time over that of `jax.jit`."""
    families: dict[str, list[Measurement]] = {}
    for measurement in measurements:
        families.setdefault(measurement.name.split("/")[0], []).append(measurement)
    families["all but small"] = [m for m in measurements if not m.name.startswith("small/")]

    lines = [heading("geometric means", ["timed", "vs best", "least", "vs copy", "first/jax"])]
    for family, members in families.items():
        gains = [gain for m in members if (gain := m.speedup_over(m.best_peer))]
        ratios = [
            geometric_mean(gains),
            min(gains, default=None),
            geometric_mean(m.speedup_over("copy") for m in members),
            geometric_mean(first_call_share(m) for m in members),
        ]
        if members:
            lines.append(row(family, [f"{len(gains)} of {len(members)}", *map(ratio, ratios)]))
    failures = [
        f"- {m.name}, {name}: {why}" for m in measurements for name, why in m.failures.items()
    ]
    if failures:
        lines += ["", "Idioms that failed, and were not timed:", "", *failures]
    return "\n".join(lines)


def draw_chart(measurements: Sequence[Measurement], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    gains = {
        f"{m.name} ({m.best_peer})": gain
        for m in measurements
        if (gain := m.speedup_over(m.best_peer))
    }
    families = list(dict.fromkeys(label.split("/")[0] for label in gains))
    colors = [f"C{families.index(label.split('/')[0])}" for label in gains]
    figure = Figure(figsize=(9, 1.5 + 0.2 * len(gains)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(gains), [gain - 1 for gain in gains.values()], left=1, color=colors)
    axes.bar_label(bars, [ratio(gain) for gain in gains.values()], padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.margins(x=0.1, y=0.01)
    axes.invert_yaxis()
    axes.tick_params(axis="y", labelsize=8)
    axes.set(title=title, xlabel="speed of ixjit over that of the fastest peer (in brackets)")
    figure.savefig(path)
