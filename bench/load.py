"""Suites of scripts/bench that compare cudaica with itself under another load."""

from __future__ import annotations

import itertools
import json
import math

from bench.tools import Bench, Keys, Program, Recording, Run, print_heading, print_row, run_timed


def weights_of(recording: Recording) -> bytes:
    return recording.result(".wts").read_bytes()


def batch(bench: Bench) -> None:
    """Different seeds of real64; the first and the last must equal their runs alone."""
    count = 32
    source = bench.recordings.get("real64")
    folder = source.path.parent / "batch"
    folder.mkdir(exist_ok=True)
    recordings = [
        Recording(folder / f"seed{seed}.fdt", source.channels, source.samples)
        for seed in range(1, count + 1)
    ]
    for recording in recordings:
        if not recording.path.exists():
            recording.path.write_bytes(source.path.read_bytes())
    print_heading(f"A batch of {count} recordings", "Algorithm", "Same as alone", "Seconds")
    for program, algorithm in itertools.product(bench.on_gpu, ("infomax", "picard")):
        keys: list[Keys] = [{"algorithm": algorithm, "seed": k + 1} for k in range(count)]
        scripts = [each.write_script(keys[k]).name for k, each in enumerate(recordings)]
        command = [program.command[0], "batch", "-d", "0", "--force", *scripts]
        seconds = sorted(run_timed(command, folder).seconds for _ in range(max(1, bench.repeats)))
        together = {k: weights_of(recordings[k]) for k in (0, count - 1)}
        for k in together:
            program.run(recordings[k], keys[k])
        if all(weights == weights_of(recordings[k]) for k, weights in together.items()):
            print_row(algorithm, "yes", f"{seconds[len(seconds) // 2]:.2f}")
        else:
            bench.refuse(program, algorithm, "WRONG: no")


def streaming(bench: Bench) -> None:
    recording = bench.recordings.get("syn128")
    quarter = recording.path.stat().st_size // 4
    print_heading("syn128, streamed", "maxmemory", "Same bytes", "Seconds", "Host MB", "Buffers MB")
    for program in bench.on_gpu:
        results = set()
        for limit in (0, quarter):
            run = program.run(recording, {"maxmemory": limit})
            results.add(weights_of(recording))
            if len(results) > 1 or ("streamed" in run.log) != (limit > 0):
                bench.refuse(program, limit, "WRONG: it differs, or did not stream")
                continue
            print_row(limit, "yes", f"{run.seconds:.2f}", *memory_of(run))


def memory_of(run: Run) -> list[str]:
    return [f"{run.logged(f'{kind} NUMBER MB'):.0f}" for kind in ("host", "buffers")]


def reports(bench: Bench) -> None:
    recording = bench.recordings.get("real64")
    both: Keys = {"ReportFile": "real64.json", "HtmlFile": "real64.html"}
    print_heading("real64 with both reports", "MIR", "The judge's", "Seconds", "Without them")
    for program in bench.on_gpu:
        plain = bench.median_run(program, recording, {})
        reported = bench.median_run(program, recording, both)
        ours = json.loads(recording.result(".json").read_text())["mir"]
        judged = bench.recordings.score(recording)["mir"]
        if not math.isclose(ours, judged, abs_tol=0.05):
            bench.refuse(program, f"WRONG: {ours}", judged)
            continue
        print_row(f"{ours:.3f}", f"{judged:.3f}", f"{reported.seconds:.2f}", f"{plain.seconds:.2f}")


def measure_copies(bench: Bench, program: Program, copies: int, passes: int) -> None:
    """Copies of a recording have its optimum, so they can be scored on the original."""
    source = bench.recordings.get("real64")
    longer = Recording(source.path.with_name("longer.fdt"), 64, copies * source.samples)
    samples = source.path.read_bytes()
    with longer.path.open("wb") as file:
        for _ in range(copies):
            file.write(samples)
    run = program.run(longer, {"blocksize": 230, "maxsteps": passes, "lrate": 2e-5})
    longer.path.unlink()
    for suffix in (".wts", ".sph"):
        longer.result(suffix).replace(source.result(suffix))
    mir = bench.recordings.score(source)["mir"]
    if not mir > 155:
        return bench.refuse(program, copies, f"WRONG: MIR {mir:.2f}")
    per_pass = run.training_seconds / run.logged("after NUMBER passes")
    return print_row(copies, f"{mir:.2f}", f"{1e3 * per_pass:.2f}", *memory_of(run))


def length(bench: Bench) -> None:
    """The longest has more than 2^31 values, and needs 9 GB of disk and 18 GB on the GPU."""
    print_heading("real64, repeated", "Copies", "MIR", "ms a pass", "Host MB", "Buffers MB")
    for program in bench.on_gpu:
        for copies in (1, 10, 211):
            measure_copies(bench, program, copies, passes=max(3, 400 // copies))
