"""Times the first call of long programs on small data, at two lengths. It includes every compile.

Planning is in proportion if ten times the operations take at most fifteen times as long.
"""

import argparse
import os
import random
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import ixjit

SIDE = 16
s_ = ixjit.s_

# Each gives the next `x`, and takes about that many operations. `k` counts the rounds.
Round = Callable[[Any, Any, Any, int], Any]
ROUNDS: dict[str, tuple[int, Round]] = {
    "arithmetic": (2, lambda x, i, m, k: x * 3 + x),
    "selects": (3, lambda x, i, m, k: ixjit.where(m, x[::-1], x + 1)),
    "transposes": (2, lambda x, i, m, k: x.T + x),
    "rolls": (2, lambda x, i, m, k: ixjit.roll(x, 1, 1) + x),
    "tiles": (3, lambda x, i, m, k: ixjit.tile(x[: SIDE // 2], [2, 1]) + x),
    "concats": (4, lambda x, i, m, k: ixjit.concat([x[1:], x[:1] + 1])),
    "pads": (3, lambda x, i, m, k: ixjit.pad(x, 1)[2:, :-2] + x),
    "reshapes": (3, lambda x, i, m, k: x.reshape(8, -1).T.reshape(SIDE, SIDE)),
    "rows": (2, lambda x, i, m, k: x[i] + x),
    "look-ups": (2, lambda x, i, m, k: ixjit.take_along_axis(x, x % SIDE, 1)),
    "messages": (3, lambda x, i, m, k: ixjit.index_reduce(x * 3, i, x[i], 0, reduce="add")),
    "scatters": (3, lambda x, i, m, k: ixjit.update(x, i[:3], x[k % SIDE])),
    "row updates": (4, lambda x, i, m, k: ixjit.update(x, s_[k % SIDE], x[(k - 1) % SIDE] + 1)),
    "masks": (2, lambda x, i, m, k: ixjit.compact(x, m, SIDE)[0] + x),
    "assignments": (2, lambda x, i, m, k: ixjit.update(x, x > k, 7)),
}


def looped(kinds: list[str], operations: int, seed: int) -> tuple[Callable[..., Any], list[Any]]:
    chooser = random.Random(seed)
    rounds = []
    while operations > 0:
        cost, one = ROUNDS[chooser.choice(kinds)]
        rounds.append(one)
        operations -= cost

    def program(x: Any, i: Any, m: Any) -> Any:
        for k, one in enumerate(rounds):
            x = one(x, i, m, k)
        return x

    rng = np.random.default_rng(seed)
    x = rng.integers(1 << 20, size=(SIDE, SIDE), dtype=np.int32)
    return program, [x, rng.integers(SIDE, size=SIDE), x % 2 == 0]


def wide_concat(operations: int) -> tuple[Callable[..., Any], list[Any]]:
    pieces = [np.full(8, k, np.float32) for k in range(operations)]
    return lambda xs: ixjit.concat(xs).reshape(4, -1).T, [pieces]


def first_call(program: Callable[..., Any], operands: list[Any]) -> tuple[float, int]:
    """Seconds and compiles, in a process that has compiled nothing yet."""
    reading, writing = os.pipe()
    if os.fork() == 0:
        start = time.perf_counter()
        got = ixjit.jit(program)(*operands)
        seconds, compiles = time.perf_counter() - start, ixjit.stats()["compiles"]
        if np.array_equal(got, program(*operands)):
            os.write(writing, f"{seconds} {compiles}".encode())
        os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        report = pipe.read().split()
    os.wait()
    if not report:
        raise SystemExit("the result differs from that of one operation at a time")
    return float(report[0]), int(report[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run the programs whose name holds one of these")
    parser.add_argument("--operations", type=int, default=1000, help="of the shorter program")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ["IXJIT_CACHE_SIZE"] = "0"

    mixes = {name: [name] for name in ROUNDS} | {"mixed": list(ROUNDS)}
    print(f"{'':14} {'seconds':>8} {'compiles':>8} {'ten times':>10} {'compiles':>8} {'growth':>7}")
    for name in [*mixes, "wide concat"]:
        if not any(part in name for part in arguments.names or [""]):
            continue
        (brief, few), (lengthy, more) = (
            first_call(
                *(looped(mixes[name], n, arguments.seed) if name in mixes else wide_concat(n))
            )
            for n in (arguments.operations, 10 * arguments.operations)
        )
        print(f"{name:14} {brief:8.3f} {few:8} {lengthy:10.3f} {more:8} {lengthy / brief:7.1f}")


if __name__ == "__main__":
    main()
