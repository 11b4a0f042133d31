"""The tables that scripts/bench prints. A result that is wrong gets no time."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from bench import amica, cpu, from_python, load, long, many, routes, stand_ins
from bench.tools import (
    Bench,
    RunFailedError,
    print_heading,
    print_row,
    watching_gpu_memory,
)
from bench.workloads import INFOMAX_WORKLOADS, PICARD_WORKLOADS, SYN64, measure_all


def infomax(bench: Bench) -> None:
    measure_all(bench, "Infomax, to the end", INFOMAX_WORKLOADS, bench.engines + bench.peers)


def seeds(bench: Bench) -> None:
    measure_all(bench, "syn64, seeds 1 to 20", [SYN64], bench.on_gpu + bench.peers)


def picard(bench: Bench) -> None:
    on_cpu = [program for program in bench.engines if program.name == "cpu"]
    measure_all(bench, "Picard", PICARD_WORKLOADS, bench.on_gpu + on_cpu)


def mixed(bench: Bench) -> None:
    """The same figures must hold. "float" takes the paths of a card that is slow in double."""
    programs = bench.on_gpu
    programs += [each.under("float", CUDAICA_DOUBLE_SLOWDOWN=64) for each in programs]
    for name, workloads in (("Infomax", INFOMAX_WORKLOADS), ("Picard", PICARD_WORKLOADS)):
        narrowed = [replace(each, keys={**each.keys, "precision": "mixed"}) for each in workloads]
        measure_all(bench, f"{name} in mixed precision", narrowed, programs)
    recording = bench.recordings.get("real64")
    print_heading("real64, mixed against double", "Program", "MIR apart", "Least correlation")
    for program in programs:
        program.run(recording, {})
        mir, double = bench.recordings.score(recording)["mir"], bench.recordings.unmixing(recording)
        program.run(recording, {"precision": "mixed"})
        apart = abs(bench.recordings.score(recording)["mir"] - mir)
        least = bench.recordings.least_correlation(recording, double)
        cells = (program.name, f"{apart:.1e}", f"{least:.8f}")
        if apart <= 0.01 and least > 0.99:
            print_row(*cells)
        else:
            bench.refuse(program, *cells, "WRONG")


def early_passes(bench: Bench) -> None:
    """The difference of two runs leaves out the start, for a peer as for cudaica."""
    few, many = 1, 21
    columns = ("Quality", "Seconds a pass", "µs a block", "Host MB", "GPU MB")
    print_heading(f"syn256, passes {few + 1} to {many}", "Program", *columns)
    for program in bench.engines + bench.peers:
        if not (bench.wants("syn256") and program.takes(256)):
            continue
        recording = bench.recordings.get("syn256")
        try:
            short = bench.median_run(program, recording, {"maxsteps": few})
            before = bench.recordings.amari(recording)
            with watching_gpu_memory() as gpu_rise:
                program.run(recording, {"maxsteps": few})
            long = bench.median_run(program, recording, {"maxsteps": many})
        except RunFailedError as error:
            bench.refuse(program, program.name, f"FAILED: {error}")
            continue
        after = bench.recordings.amari(recording)
        quality = f"Amari {before:.4f} to {after:.4f}"
        if not after < before:
            bench.refuse(program, program.name, f"WRONG: {quality}")
            continue
        print_row(
            program.name,
            quality,
            f"{(long.seconds - short.seconds) / (many - few):.3f}",
            f"{long.microseconds_per_block:.1f}",
            f"{long.logged('host NUMBER MB'):.0f}",
            f"{gpu_rise[0]:.0f}" if gpu_rise else "",
        )


def shapes(bench: Bench) -> None:
    """Fixed signs, and too few passes for Infomax's check, so that only the update counts."""
    engines = [program for program in bench.engines if program.name != "cpu"]
    sizes = [(19, 101), (31, 101), (32, 100), (63, 241), (64, 240), (65, 241), (128, 408)]
    sizes += [(129, 409), (256, 577), (306, 577), (384, 577), (385, 577), (1100, 801)]
    sizes += [(32, 6000), (64, 1259), (128, 1500), (256, 1095), (306, 1200)]
    print_heading("µs a block", "Channels", "Block", *(program.name for program in engines))
    for channels, block in sizes if engines else []:
        recording = bench.recordings.noise(channels, 128 * block)
        keys = {"extended": -1, "blocksize": block, "lrate": 1e-6, "stop": 0}
        keys["maxsteps"] = 99 if channels < 1000 else 10
        times = (
            program.run(recording, keys).microseconds_per_block
            if program.takes(channels)
            else math.nan
            for program in engines
        )
        print_row(channels, block, *(f"{time:.1f}" for time in times))


SUITES: dict[str, Callable[[Bench], None]] = {
    "infomax": infomax,
    "early": early_passes,
    "shapes": shapes,
    "seeds": seeds,
    "picard": picard,
    "long": long.picard,
    "long-infomax": long.infomax,
    "apply": long.apply,
    "mne-route": routes.decomposing,
    "clean": routes.cleaning,
    "amica": amica.amica,
    "against-picard": amica.against_picard,
    "mixed": mixed,
    "stand-ins": stand_ins.stand_ins,
    "small-card": stand_ins.small_card,
    "cores": cpu.cores,
    "cpu": cpu.cpu,
    "mne": from_python.mne_fits,
    "batch": load.batch,
    "bootstraps": many.bootstraps,
    "streaming": load.streaming,
    "reports": load.reports,
    "length": load.length,
}
