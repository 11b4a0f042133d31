"""Which of a recording's channels are those of stored results."""

from __future__ import annotations

import re
from typing import Any

from ..errors import DataError


def label_core(label: str) -> str:
    """In capitals, and without what only decorates it: 'EEG Cz-Ref' and 'Cz..' both give CZ."""
    return re.sub(r"^EEG[ _:.-] *|[. ]*([ _:-]REF)?$", "", label.strip(" ").upper())


def _numbers_hold(report: dict[str, Any], labels: list[str], names: list[str]) -> bool:
    """Also where labels are missing or repeated, as long as none disagrees."""
    if len(names) != report["input"]["channels"]:
        return False
    for label, number in zip(labels, report["channels_used"]):
        name = names[number - 1]
        # MNE numbers the channels that share a label.
        if label and label_core(label) not in (
            label_core(name),
            label_core(re.sub(r"-\d+$", "", name)),
        ):
            return False
    return True


def find_channels(report: dict[str, Any], names: list[str]) -> list[int]:
    """Where each of the results' channels is in the recording."""
    numbers = report["channels_used"]
    labels = report["channel_labels"] or [""] * len(numbers)
    if _numbers_hold(report, labels, names):
        return [number - 1 for number in numbers]
    if not all(labels):
        raise DataError(
            f"the results have no labels, so the recording must have all "
            f"{report['input']['channels']} channels in their first order, and it has {len(names)}"
        )
    found = [names.index(label) if label in names else None for label in labels]
    cores, indices = [label_core(name) for name in names], []
    for label, index in zip(labels, found):
        alike = [k for k, core in enumerate(cores) if core == label_core(label) and k not in found]
        candidates = alike if index is None else [index]
        if not candidates:
            raise DataError(
                f"the results use the channel '{label}', which the recording lacks; it has "
                f"{', '.join(names)}"
            )
        if len(candidates) > 1 or candidates[0] in indices:
            raise DataError(f"the channels cannot be matched, as several have the label '{label}'")
        indices.append(candidates[0])
    return indices
