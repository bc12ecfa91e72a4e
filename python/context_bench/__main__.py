"""The context-bench command."""

import os
import signal
import subprocess
import sys

from ._engine import BINARY


def main() -> None:
    command = [str(BINARY), *sys.argv[1:]]
    if os.name == "nt":  # Windows cannot replace a process; the console sends Ctrl-C to the child too
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(BINARY, command)


if __name__ == "__main__":
    main()
