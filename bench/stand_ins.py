"""Suites of scripts/bench in which a large card stands in for others.

Each takes builds for one architecture alone, and holds them to the limits of such a card.
"""

from __future__ import annotations

from bench.tools import Bench, Program
from bench.workloads import INFOMAX_WORKLOADS, PICARD_WORKLOADS, Workload, measure_all

KILOBYTE = 1024

# For each architecture, its precision and the most shared memory of any card that it stands for.
KINDS = {80: ("double", 163 * KILOBYTE), 75: ("mixed", 99 * KILOBYTE)}


def whole_cards(bench: Bench) -> list[Program]:
    if not bench.builds:
        print("\nSkipping stand-ins: they need --built-for-80 or --built-for-75")
    programs = []
    for architecture, binary in bench.builds.items():
        precision, shared_bytes = KINDS[architecture]
        name = f"for {architecture}, {precision}"
        program = Program(name, (str(binary), "-d", "0", "--precision", precision))
        programs.append(program.under(name, CUDAICA_MOST_SHARED_BYTES=shared_bytes))
    return programs


def named(workloads: list[Workload], *names: str) -> list[Workload]:
    return [workload for workload in workloads if workload.name in names]


def stand_ins(bench: Bench) -> None:
    if programs := whole_cards(bench):
        infomax = named(INFOMAX_WORKLOADS, "real64", "syn128")
        measure_all(bench, "Stand-ins, Infomax", infomax, programs)
        measure_all(bench, "Stand-ins, Picard", named(PICARD_WORKLOADS, "real64"), programs)


def small_card(bench: Bench) -> None:
    """Against the graph engine on the whole card, since no cap holds cuBLAS."""
    caps = {"CUDAICA_MOST_MULTIPROCESSORS": 28, "CUDAICA_MOST_SHARED_BYTES": 64 * KILOBYTE}
    for whole in whole_cards(bench):
        capped = whole.under("28 SMs and 64 KB", **caps)
        graph = whole.adding("graph engine, whole card", "--engine", "graph")
        title = f"Built {whole.name}, on a small card"
        measure_all(bench, f"{title}: Infomax", named(INFOMAX_WORKLOADS, "real64"), [capped, graph])
        measure_all(bench, f"{title}: Picard", named(PICARD_WORKLOADS, "real64"), [capped])
