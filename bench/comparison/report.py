"""Measurements as a Markdown table, a summary by family, and a chart."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from .measure import Measurement

NAME_WIDTH = 26
CELL_WIDTH = 9
# Slower than this beside the best peer, a case is a cliff.
CLIFF_RATIO = 0.9
WORST_CASES = 12
LONGEST_REASON = 160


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


def described(text: str, measurement: Measurement) -> str:
    return f"{text} `{measurement.description}`" if measurement.description else text


def table_heading(contenders: Sequence[str], is_generated: bool) -> str:
    names = [name.removeprefix("torch.") for name in contenders]
    cells = [*names, "vs best", "vs copy", "first ms", "jax first"]
    return heading("microseconds a call", [*cells, "case"] if is_generated else cells)


def table_row(measurement: Measurement, contenders: Sequence[str]) -> str:
    times = [microseconds(measurement.seconds.get(name)) for name in contenders]
    ratios = [ratio(measurement.speedup_over(other)) for other in (measurement.best_peer, "copy")]
    first = measurement.first_call
    firsts = [f"{first[name] * 1e3:.1f}" if name in first else "" for name in ("ixjit", "jax")]
    return described(row(measurement.name, [*times, *ratios, *firsts]), measurement)


def worst(
    title: str, measurements: Sequence[Measurement], score: Callable[[Measurement], float | None]
) -> list[str]:
    scored = [(value, m) for m in measurements if (value := score(m))]
    scored.sort(key=lambda pair: pair[0])
    cases = [described(f"- {ratio(value)} {m.name}", m) for value, m in scored[:WORST_CASES]]
    return ["", title, "", *cases] if cases else []


def failures_of(measurements: Sequence[Measurement]) -> list[str]:
    failures = [
        f"- {m.name}, {name}: {why[:LONGEST_REASON]}"
        for m in measurements
        for name, why in m.failures.items()
    ]
    return ["", "Idioms that failed, and were not timed:", "", *failures] if failures else []


def summary(measurements: Sequence[Measurement]) -> str:
    """Geometric means of ixjit's speed-ups, and of its first call's time over that of `jax.jit`."""
    families: dict[str, list[Measurement]] = {}
    for measurement in measurements:
        families.setdefault(measurement.name.split("/")[0], []).append(measurement)
    if "small" in families:
        families["all but small"] = [m for m in measurements if m not in families["small"]]
    families["all"] = list(measurements)

    columns = ["timed", f"from {CLIFF_RATIO}x", "vs best", "least", "vs copy", "first/jax"]
    lines = [heading("geometric means", columns)]
    for family, members in families.items():
        gains = [gain for m in members if (gain := m.speedup_over(m.best_peer))]
        ratios = [
            geometric_mean(gains),
            min(gains, default=None),
            geometric_mean(m.speedup_over("copy") for m in members),
            geometric_mean(first_call_share(m) for m in members),
        ]
        level = f"{statistics.mean(gain >= CLIFF_RATIO for gain in gains):.0%}" if gains else ""
        if members:
            timed = f"{len(gains)} of {len(members)}"
            lines.append(row(family, [timed, level, *map(ratio, ratios)]))
    if len(measurements) > WORST_CASES and measurements[0].description:
        lines += worst("Worst beside a peer:", measurements, lambda m: m.speedup_over(m.best_peer))
        lines += worst("Worst beside the copy:", measurements, lambda m: m.speedup_over("copy"))
    return "\n".join(lines + failures_of(measurements))


def growth_heading(growth: int) -> str:
    cells = ["ixjit", f"at {growth}x", "copy", f"at {growth}x", "slowdown", "copy's", "case"]
    return heading("picoseconds a byte", cells)


def time_per_byte(measurement: Measurement, name: str) -> float | None:
    seconds = measurement.seconds.get(name)
    return seconds and seconds / measurement.bytes_moved


def slowdown(usual: Measurement, grown: Measurement, name: str) -> float | None:
    before, after = time_per_byte(usual, name), time_per_byte(grown, name)
    return before and after and after / before


def growth_row(usual: Measurement, grown: Measurement) -> str:
    names = ("ixjit", "copy")
    times = [time_per_byte(each, name) for name in names for each in (usual, grown)]
    cells = [f"{time * 1e12:.1f}" if time else "" for time in times]
    cells += [ratio(slowdown(usual, grown, name)) for name in names]
    return described(row(usual.name, cells), grown)


def growth_summary(pairs: Sequence[tuple[Measurement, Measurement]]) -> str:
    means = [geometric_mean(slowdown(*pair, name) for pair in pairs) for name in ("ixjit", "copy")]
    lines = [row("geometric mean", ["", "", "", "", *map(ratio, means)])]
    return "\n".join(lines + failures_of([each for pair in pairs for each in pair]))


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
