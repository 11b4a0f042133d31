"""The tables that scripts/bench prints. A result that is wrong gets no time."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import bench_amica
import bench_cpu
import bench_load
import bench_many
import bench_mne
from bench_tools import (
    SHAPES,
    Bench,
    Keys,
    Program,
    Recordings,
    Run,
    RunFailedError,
    print_heading,
    print_row,
    watching_gpu_memory,
)

SEEDS = range(1, 21)


@dataclass(frozen=True)
class Workload:
    name: str
    recording: str
    keys: Keys = field(default_factory=dict)
    least_mir: float | None = None
    most_amari: float | None = None
    matches_binica: bool = False
    sub_gaussian: int | None = None
    over_seeds: bool = False  # most_amari limits the median over SEEDS

    def verify_seeds(self, recordings: Recordings, program: Program) -> tuple[bool, str]:
        recording = recordings.get(self.recording)
        distances, miscounted = [], 0
        for seed in SEEDS:
            found = program.run(recording, {**self.keys, "seed": seed}).logged(
                "sub-Gaussian NUMBER"
            )
            miscounted += not math.isnan(found) and found != self.sub_gaussian
            distances.append(recordings.amari(recording))
        median = statistics.median(distances) if all(map(math.isfinite, distances)) else math.nan
        text = f"Amari {min(distances):.4f} to {max(distances):.4f}, median {median:.4f}"
        if miscounted:
            return False, f"{text}; {miscounted} seeds lack {self.sub_gaussian} sub-Gaussian"
        return self.most_amari is not None and median <= self.most_amari, text

    def verify(self, recordings: Recordings, run: Run) -> tuple[bool, str]:
        recording = recordings.get(self.recording)
        if self.most_amari is not None:
            amari, found = recordings.amari(recording), run.logged("sub-Gaussian NUMBER")
            if self.sub_gaussian is None or math.isnan(found):
                return amari <= self.most_amari, f"Amari {amari:.4f}"
            right = amari <= self.most_amari and found == self.sub_gaussian
            return right, f"Amari {amari:.4f}, {found:.0f} sub-Gaussian"
        stem = recordings.data / "reference" / f"{self.recording}.binica"
        score = recordings.score(recording, [f"{stem}.wts", f"{stem}.sph"])
        right, text = bool(score["mir"] >= self.least_mir), f"MIR {score['mir']:.3f}"
        if not self.matches_binica:
            return right, text
        share = score["matched"]["above_0.95"]
        return right and share == 1, f"{text}, {share:.0%} match binica"


# Infomax leaves syn64's most Gaussian sources partly mixed, and the seed sets how much.
SYN64 = Workload("syn64", "syn64", most_amari=0.0097, sub_gaussian=4, over_seeds=True)
INFOMAX_WORKLOADS = [
    Workload("real32", "real32", least_mir=50.73),
    Workload("real64", "real64", least_mir=155.93, matches_binica=True),
    Workload("real64-block60", "real64", {"blocksize": 60}, least_mir=155.93),
    SYN64,
    Workload("syn128", "syn128", most_amari=0.0025, sub_gaussian=8),
    Workload("syn256", "syn256", most_amari=0.0025, sub_gaussian=16),
]


PICARD: Keys = {"algorithm": "picard"}
PICARD_WORKLOADS = [
    Workload("real32", "real32", PICARD, least_mir=50.73),
    Workload("real64", "real64", PICARD, least_mir=155.94),
    Workload("syn64", "syn64", PICARD, most_amari=0.0045, sub_gaussian=4),
    Workload("syn128", "syn128", PICARD, most_amari=0.0025, sub_gaussian=8),
    Workload("syn256", "syn256", PICARD, most_amari=0.0025, sub_gaussian=16),
]


def measure(bench: Bench, workload: Workload, program: Program) -> None:
    recording = bench.recordings.get(workload.recording)
    try:
        with watching_gpu_memory() as gpu_rise:
            run = program.run(recording, workload.keys)
        if workload.over_seeds:
            right, quality = workload.verify_seeds(bench.recordings, program)
        else:
            right, quality = workload.verify(bench.recordings, run)
        if not right:
            return bench.refuse(program, workload.name, program.name, f"WRONG: {quality}")
        if bench.repeats and program.name != "cpu" and program not in bench.peers:
            run = bench.median_run(program, recording, workload.keys)
    except RunFailedError as error:
        return bench.refuse(program, workload.name, program.name, f"FAILED: {error}")
    return print_row(
        workload.name,
        program.name,
        quality,
        f"{run.seconds:.2f}",
        f"{run.training_seconds:.3f}",
        f"{run.logged('after NUMBER passes'):.0f}",
        f"{run.microseconds_per_block:.2f}",
        f"{run.logged('host NUMBER MB'):.0f}",
        f"{gpu_rise[0]:.0f}" if gpu_rise and program.name != "cpu" else "",
    )


def measure_all(
    bench: Bench, title: str, workloads: list[Workload], programs: list[Program]
) -> None:
    columns = ("Seconds", "Training", "Passes", "µs a block", "Host MB", "GPU MB")
    print_heading(title, "Workload", "Program", "Quality", *columns)
    for workload in workloads:
        for program in programs:
            if bench.wants(workload.name) and program.takes(SHAPES[workload.recording][0]):
                measure(bench, workload, program)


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
    programs += [
        Program("float", ("env", "CUDAICA_DOUBLE_SLOWDOWN=64", *each.command)) for each in programs
    ]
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
    """Fixed signs, so that only the update counts. The tests verify these shapes."""
    engines = [program for program in bench.engines if program.name != "cpu"]
    sizes = [(19, 101), (31, 101), (32, 100), (63, 241), (64, 240), (65, 241), (128, 408)]
    sizes += [(129, 409), (256, 577), (306, 577), (384, 577), (385, 577), (1100, 801)]
    sizes += [(32, 6000), (128, 1500), (306, 1200)]
    print_heading("µs a block", "Channels", "Block", *(program.name for program in engines))
    for channels, block in sizes if engines else []:
        recording = bench.recordings.noise(channels, 64 * block)
        keys = {"extended": -1, "blocksize": block, "lrate": 1e-6, "stop": 0}
        keys["maxsteps"] = 200 if channels < 1000 else 20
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
    "amica": bench_amica.amica,
    "against-picard": bench_amica.against_picard,
    "mixed": mixed,
    "cpu": bench_cpu.cpu,
    "mne": bench_mne.mne_fits,
    "batch": bench_load.batch,
    "bootstraps": bench_many.bootstraps,
    "streaming": bench_load.streaming,
    "reports": bench_load.reports,
    "length": bench_load.length,
}
