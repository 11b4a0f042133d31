"""Verifies, then times, cudaica's engines and any peers. doc/speed.md has the method.

Needs numpy, and the recordings that scripts/fetch-data gets.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path

from bench.stand_ins import KINDS
from bench.suites import SUITES
from bench.tools import Bench, Program, Recordings, available_engines

ROOT = Path(__file__).resolve().parent.parent


def counts(text: str) -> list[int]:
    numbers = [int(word) for word in text.split(",")]
    if min(numbers) < 1:
        raise ValueError(text)
    return numbers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; by default all")
    add("--cudaica", type=Path, default=ROOT / "build" / "cudaica", help="the binary to measure")
    for architecture in KINDS:
        add(f"--built-for-{architecture}", type=Path, help="a binary for the stand-in suites")
    add("--peer", type=Path, action="append", default=[], help="a program that takes -f SCRIPT")
    add("--before", type=Path, help="an earlier cudaica, whose quality the long suites must keep")
    add("--engines", help="of cpu, graph and fused, with commas; by default all that run here")
    add("--workloads", help="names, with commas; by default all")
    add("--repeats", type=int, default=3, help="timed runs after the verified one; 0 times that")
    add("--threads", type=int, default=1, help="for each side of the suite cpu")
    add("--cores", type=counts, default="1,2,4,8,16", help="for the suite cores, with commas")
    add("--shared", type=Path, default=os.environ.get("CUDAICA_SHARED", ROOT.parent / "shared"))
    add("--work", type=Path, help="where to keep the recordings; by default a temporary folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is named {', '.join(sorted(unknown))}")
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    given = {kind: getattr(arguments, f"built_for_{kind}") for kind in KINDS}
    arguments.builds = {kind: path.resolve() for kind, path in given.items() if path}
    programs = arguments.cudaica, *arguments.peer, *arguments.builds.values()
    for needed in (*programs, *filter(None, [arguments.before])):
        if not needed.is_file():
            parser.error(f"{needed} does not exist")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    binary = arguments.cudaica.resolve()
    engines = arguments.engines.split(",") if arguments.engines else available_engines(binary)
    with tempfile.TemporaryDirectory(prefix="cudaica-bench-") as temporary:
        bench = Bench(
            engines=[Program.engine(binary, engine) for engine in engines],
            peers=[Program(peer.name, (str(peer.resolve()),)) for peer in arguments.peer],
            before=arguments.before and Program("before", (str(arguments.before.resolve()),)),
            recordings=Recordings(arguments.shared.resolve(), arguments.work or Path(temporary)),
            only=arguments.workloads.split(",") if arguments.workloads else None,
            repeats=arguments.repeats,
            threads=arguments.threads,
            cores=arguments.cores,
            builds=arguments.builds,
        )
        for suite in arguments.suites or SUITES:
            SUITES[suite](bench)
    return 1 if bench.wrong_results else 0


if __name__ == "__main__":
    sys.exit(main())
