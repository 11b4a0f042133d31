"""Keyword arguments as the library's options. The library alone knows their names."""

from __future__ import annotations

import difflib
import numbers
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from ctypes import byref, c_void_p
from typing import NamedTuple

import numpy as np

from ._library import check, decode, empty_result, library, owning, texts_in_turn
from .errors import OptionError


class Option(NamedTuple):
    default: str
    values: str
    help: str


def _names() -> list[str]:
    return texts_in_turn(library().cudaica_option_name)


def options() -> dict[str, Option]:
    """Every option that `fit` takes, by name."""
    fact = library().cudaica_option_fact
    return {
        name: Option(*(decode(fact(name.encode(), field.encode())) for field in Option._fields))
        for name in _names()
    }


def _spell(value: object, separator: str = ",") -> str:
    """As in a script: True is on, and [(10, 20), (30, 40)] is 10-20,30-40."""
    if isinstance(value, (bool, np.bool_)):
        return "on" if value else "off"
    if isinstance(value, numbers.Real):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, Iterable) and not isinstance(value, str):
        return separator.join(_spell(item, "-") for item in value) or "none"
    return str(value)


def set_option(handle: c_void_p, name: str, value: object) -> None:
    if library().cudaica_options_get(handle, name.encode()) is None:
        likely = difflib.get_close_matches(name, _names(), 1)
        cure = f"did you mean '{likely[0]}'?" if likely else "cudaica.options() lists them"
        raise OptionError(f"there is no option named '{name}' ({cure})")
    check(library().cudaica_options_set(handle, name.encode(), _spell(value).encode()))


def get_option(handle: c_void_p, name: str) -> str:
    return decode(library().cudaica_options_get(handle, name.encode()))


def chosen_algorithm(handle: c_void_p) -> str:
    """The solver that these options lead to."""
    with empty_result() as resolved:
        check(library().cudaica_resolve(None, handle, byref(resolved)))
        return decode(library().cudaica_text(resolved, b"options.algorithm"))


@contextmanager
def open_options(values: Mapping[str, object]) -> Iterator[c_void_p]:
    """The library's handle on these options. None keeps the default."""
    with owning(library().cudaica_options_new(), library().cudaica_options_free) as handle:
        for name, value in values.items():
            if value is not None:
                set_option(handle, name, value)
        yield handle
