"""The `ixjit` command, which is a program of its own inside the package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "ixjit"
    if not program.exists():
        sys.exit(f"ixjit: {program} is missing; `pip install .` builds it")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited
    os.execv(program, ["ixjit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
