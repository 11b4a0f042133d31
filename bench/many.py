"""The suite of scripts/bench for many runs on one recording."""

from __future__ import annotations

import json
import statistics

from bench.tools import Bench, Keys, print_heading, print_row, watching_gpu_memory

BOOTSTRAPS = 50


def bootstraps(bench: Bench) -> None:
    """The weights must be those of the run alone, and every bootstrap must have been fitted."""
    recording = bench.recordings.get("real64")
    columns = ("Converged", "Median stability", "Seconds", "Buffers MB", "Alone", "GPU MB", "Alone")
    print_heading(f"real64 with {BOOTSTRAPS} bootstraps", "Algorithm", *columns)
    for program in bench.on_gpu:
        for algorithm in ("picard", "infomax", "amica"):
            keys: Keys = {"algorithm": algorithm, "srate": 160, "ReportFile": "real64.json"}
            with watching_gpu_memory() as rise_alone:
                alone = program.run(recording, keys)
            weights = recording.result(".wts").read_bytes()
            keys = {**keys, "bootstraps": BOOTSTRAPS}
            with watching_gpu_memory() as rise:
                run = program.run(recording, keys)
            report = json.loads(recording.result(".json").read_text())
            fitted = report["bootstraps"]["fitted"]
            if weights != recording.result(".wts").read_bytes() or fitted != BOOTSTRAPS:
                bench.refuse(program, algorithm, "WRONG: other weights, or bootstraps failed")
                continue
            if bench.repeats:
                run = bench.median_run(program, recording, keys)
            print_row(
                algorithm,
                fitted - report["bootstraps"]["unconverged"],
                f"{statistics.median(report['stability']):.3f}",
                f"{run.seconds:.2f}",
                *(f"{each.logged('buffers NUMBER MB'):.0f}" for each in (run, alone)),
                *(f"{each[0]:.0f}" if each else "" for each in (rise, rise_alone)),
            )
