"""Times seeded chains of operations fused, beside the same run one operation at a time.

Then it times the named cases, each beside a yardstick of its own. A ratio above 1 is a gain.
Each result is checked before it is timed. The exit status is 1 if one is wrong.
"""

import argparse
import statistics
import sys
from functools import partial
from typing import Any

import numpy as np
from comparison.chains import Chain, generate_chain
from comparison.measure import time_turn
from comparison.yardsticks import RACES, Race
from peers import parse_sizes

import ixjit

# A chain below this ratio has lost to its own steps.
PAR = 0.9
TURN_SECONDS = 0.015
# A ratio near par gets this many times the rounds, as one noisy turn could decide it.
CLOSE_CALL_RATIO, CLOSE_CALL_EFFORT = 1.0, 3
# Float sums may be regrouped.
TOLERANCE = 1e-3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="run the cases whose name holds one of these, such as 'chain'"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the chains")
    parser.add_argument("--count", type=int, default=100, help="of the chains")
    parser.add_argument(
        "--sizes",
        default="256K:64M",
        metavar="LEAST:MOST",
        help="bounds on a chain's largest value; its first has a quarter of that",
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--verbose", action="store_true", help="show every chain, not just losers")
    return parser.parse_args()


def agree(ours: Any, theirs: Any) -> bool:
    got, want = np.asarray(ours), np.asarray(theirs)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    return np.array_equal(got, want) or (
        got.dtype.kind in "fc" and np.allclose(got, want, TOLERANCE, TOLERANCE, equal_nan=True)
    )


def speedup(name: str, race: Race, rounds: int) -> float | None:
    """Prints a row of the table. None if the results differ."""
    if not agree(race.ours(), race.yardstick()):
        print(f"{name:26} WRONG: the result differs from that of {race.against}", flush=True)
        return None
    turns: list[tuple[float, float]] = []
    for effort in (1, CLOSE_CALL_EFFORT):
        while len(turns) < rounds * effort:
            turns.append(
                (time_turn(race.ours, TURN_SECONDS), time_turn(race.yardstick, TURN_SECONDS))
            )
        ours, theirs = (statistics.median(each) for each in zip(*turns, strict=True))
        if theirs / ours >= CLOSE_CALL_RATIO:
            break
    times = f"{ours * 1e6:10.0f} {theirs * 1e6:10.0f} {theirs / ours:7.2f}"
    print(f"{name:26} {times}  {race.against}", flush=True)
    return float(theirs / ours)


def race_of(chain: Chain) -> Race:
    unfused, operands = chain.unfused(), chain.workload.make_operands()
    return Race(partial(ixjit.jit(unfused), *operands), partial(unfused, *operands), "unfused")


def main() -> int:
    arguments = parse_arguments()

    def is_chosen(name: str) -> bool:
        return any(part in name for part in arguments.names or [""])

    print(f"{'':26} {'ixjit, µs':>10} {'other, µs':>10} {'ratio':>7}  other")
    ratios = []
    for number in range(arguments.count):
        chain = generate_chain(arguments.seed, number, parse_sizes(arguments.sizes))
        name = chain.workload.name
        if not is_chosen(name):
            continue
        ratios.append(ratio := speedup(name, race_of(chain), arguments.rounds))
        if arguments.verbose or ratio is None or ratio < PAR:
            options = f"--seed {arguments.seed} --count {number + 1} --sizes {arguments.sizes}"
            print(f"    {chain.workload.description}\n    python bench/fusion.py {name} {options}")
    named = [speedup(name, RACES[name](), arguments.rounds) for name in filter(is_chosen, RACES)]

    if right := [ratio for ratio in ratios if ratio is not None]:
        share = sum(ratio >= PAR for ratio in right) / len(ratios)
        print(
            f"\n{len(ratios)} chains: {share:.1%} at a ratio of {PAR} or better; the least is "
            f"{min(right):.2f}, the geometric mean {statistics.geometric_mean(right):.2f}"
        )
    if not ratios and not named:
        sys.exit(f"no case's name holds any of {arguments.names}")
    return int(None in ratios + named)


if __name__ == "__main__":
    sys.exit(main())
