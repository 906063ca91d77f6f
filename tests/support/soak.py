"""Runs the random tests on fresh seeds until a time is up, and prints how to rerun each failure."""

import argparse
import itertools
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

SLICE_SECONDS = 2  # what one process should take
HANG_SECONDS = 600
THREAD_COUNTS = [1, 2, 3, 4, 7, 16, 64]
# Each CPU, with the feature that this machine needs to run its code.
CPUS = {
    "x86-64": "sse2",
    "x86-64-v2": "sse4_2",
    "sandybridge": "avx",
    "x86-64-v3": "avx2",
    "x86-64-v4": "avx512vl",
}


class Soak:
    def __init__(self, program: str) -> None:
        self.program = program
        options = ["--list-test-cases", "--test-case=random *", "--source-file=*/end_to_end/*"]
        listing = subprocess.run([program, *options], capture_output=True, text=True, check=True)
        tests = re.findall(r"^random .*", listing.stdout, re.MULTILINE)
        random.shuffle(tests)
        self.tests = {device: itertools.cycle(tests) for device in ("cpu", "cuda")}
        features = Path("/proc/cpuinfo").read_text().split()
        self.cpus = [cpu for cpu, feature in CPUS.items() if feature in features]
        self.counts: dict[tuple[str, str], int] = {}
        self.cases: Counter[str] = Counter()
        self.seconds: Counter[str] = Counter()
        self.failures = 0

    def run_slice(self, device: str) -> None:
        test = next(self.tests[device])
        count = self.counts.get((device, test), 20 if device == "cpu" else 2)
        settings = {"IXJIT_TEST_DEVICE": device, "IXJIT_THREADS": str(random.choice(THREAD_COUNTS))}
        if self.cpus and random.random() < 0.5:
            settings["IXJIT_CPU"] = random.choice(self.cpus)
        seeds = {"IXJIT_TEST_SEED": str(random.getrandbits(48)), "IXJIT_TEST_COUNT": str(count)}
        command = [self.program, "--test-case=" + test.replace(",", "\\,")]

        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(
                ["timeout", str(HANG_SECONDS), *command],
                env=os.environ | settings | seeds | {"IXJIT_STAND_IN_CACHE": folder},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
        seconds = time.monotonic() - start
        self.seconds[device] += seconds
        self.counts[device, test] = max(1, min(20 * count, int(count * SLICE_SECONDS / seconds)))
        # Each draw is one assertion.
        self.cases[device] += sum(map(int, re.findall(r"assertions: *(\d+)", done.stdout)))
        if done.returncode == 0:
            return

        print(done.stdout)
        failed = re.findall(r"IXJIT_TEST_SEED=(\d+)", done.stdout)
        for rerun in [{"IXJIT_TEST_SEED": seed} for seed in dict.fromkeys(failed)] or [seeds]:
            self.failures += 1
            words = [f"{name}={value}" for name, value in (settings | rerun).items()]
            print("FAILED:", *words, shlex.join(command), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="ixjit_tests")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--cuda-share", type=float, default=0.2, help="of the time")
    options = parser.parse_args()

    soak = Soak(options.program)
    while (spent := soak.seconds.total()) < 60 * options.minutes:
        soak.run_slice("cuda" if soak.seconds["cuda"] < options.cuda_share * spent else "cpu")
    times = os.times()
    print(
        f"{soak.cases['cpu']} cases on the CPU and {soak.cases['cuda']} on CUDA, in",
        f"{(times.children_user + times.children_system) / 60:.1f} minutes of CPU time:",
        f"{soak.failures} failed",
    )
    return 1 if soak.failures else 0


if __name__ == "__main__":
    sys.exit(main())
