"""What cudaica raises and warns with. The wording is the command's."""

from __future__ import annotations


class Error(Exception):
    """Any failure of cudaica."""


class HostError(Error, RuntimeError):
    """The computer lacks something, such as memory."""


class OptionError(Error, ValueError):
    """An option is unknown, or its value is impossible."""


class DataError(Error, ValueError):
    """The samples or files cannot be used."""


class GpuError(Error, RuntimeError):
    """The GPU that was asked for is missing or has failed."""


class TrainingError(Error, RuntimeError):
    """Training has broken down."""


class ResultWarning(UserWarning):
    """A reason to doubt the result, with the cure."""


class Note(UserWarning):
    """Worth knowing, but no reason to doubt the result."""


_BY_STATUS: dict[int, type[Error]] = {2: OptionError, 3: DataError, 4: GpuError, 5: TrainingError}


def error_of(status: int, text: str) -> Error:
    """The exception for one of the library's statuses."""
    return _BY_STATUS.get(status, HostError)(text)
