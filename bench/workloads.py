"""The workloads of scripts/bench, each with its limit of quality, and a row of figures for each."""

from __future__ import annotations

import math
import os
import statistics
from dataclasses import dataclass, field

from bench.tools import (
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
        reference = [f"{stem}.wts", f"{stem}.sph"]
        compares = self.matches_binica and all(map(os.path.exists, reference))
        score = recordings.score(recording, reference if compares else None)
        right, text = bool(score["mir"] >= self.least_mir), f"MIR {score['mir']:.3f}"
        if not compares:
            return right, text
        share = score["matched"]["above_0.95"]
        return right and share == 1, f"{text}, {share:.0%} match binica"


# Plain Infomax leaves syn64's most Gaussian sources partly mixed, and the seed sets how much.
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
        # Watching disturbs a run's time, so a run that is not repeated goes unwatched.
        with watching_gpu_memory(bench.repeats > 0) as gpu_rise:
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
