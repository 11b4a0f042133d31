"""What the library says of each component, in the fields that the command's JSON report has."""

from __future__ import annotations

from typing import Any

import numpy as np

PER_COMPONENT = ("labels", "hints", "component_measures", "dipoles")
_LISTS = ("correlations", "spectrum", "variance_over_time")


def _take(items: dict[str, Any], prefix: str) -> dict[str, Any]:
    names = [name for name in items if name.startswith(prefix)]
    return {name.removeprefix(prefix): items.pop(name) for name in names}


def _rows(columns: dict[str, Any], count: int) -> list[dict[str, Any]]:
    return [{name: values[k] for name, values in columns.items()} for k in range(count)]


def gather_description(items: dict[str, Any]) -> list[int]:
    """Regroups the library's flat names in place, and returns the components that it suggests."""
    count = items["components"]
    _take(items, "excerpts.")
    items["labels_reason"] = items.pop("labels.reason", None)
    items["labels_lack_model"] = bool(items.pop("labels.lack_model", False))
    items["dipoles_reason"] = items.pop("dipoles.reason", None)
    measures, dipoles = _take(items, "measures."), _take(items, "dipoles.")
    for name in measures.keys() & _LISTS:
        measures[name] = np.reshape(measures[name], (count, np.size(measures[name]) // count))
    items.setdefault("labels", None)
    items["component_measures"] = _rows(measures, count) if measures else None
    items["dipoles"] = _rows(dipoles, count) if dipoles else None
    items["hints"] = [_take(items, f"hints.{k}.") for k in range(count)]
    items.pop("strongest_channels", None)
    return [int(k) for k in np.flatnonzero(items.pop("suggested", []))]
