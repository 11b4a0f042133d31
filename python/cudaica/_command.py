"""The `cudaica` command of the ready-made wheels, which hold the program itself."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("cudaica.exe" if sys.platform == "win32" else "cudaica")
    if sys.platform == "win32":
        # Windows has no exec. Ctrl-C reaches both processes, and is the program's to act on.
        for number in signal.SIGINT, signal.SIGBREAK:
            signal.signal(number, lambda *_: None)
        sys.exit(subprocess.call([program, *sys.argv[1:]]))
    os.execv(program, [str(program), *sys.argv[1:]])
