"""A long call to the library, with its progress, its messages and Ctrl-C.

ctypes drops an exception that is raised in a callback, and with it a Ctrl-C. So the library runs on
a thread of its own, and its callbacks only post events for the caller's thread.
"""

from __future__ import annotations

import ctypes
import logging
import queue
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_void_p
from types import FrameType
from typing import Any, NamedTuple

from tqdm.auto import tqdm

from ._library import LOG, NOTE, MessageCallback, ProgressCallback, decode, library
from .errors import Note, ResultWarning

_log = logging.getLogger("cudaica")
_SECONDS_BEFORE_BAR = 0.5
_SECONDS_BETWEEN_WAKINGS = 0.1


class _Message(NamedTuple):
    kind: int
    text: str


class _Pass(NamedTuple):
    number: int
    standing: str


def _is_users(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).split(".")[0]
    is_wrapper = frame.f_code.co_filename.startswith("<decorator-gen")
    return package not in ("cudaica", "mne") and not is_wrapper


def warn(text: str, category: type[Warning]) -> None:
    """Warns at the user's line, past this package and MNE."""
    frame, level = sys._getframe(), 1
    while frame.f_back and not _is_users(frame):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)


def _show(event: _Message | _Pass, bar: tqdm[Any]) -> None:
    if isinstance(event, _Pass):
        bar.set_postfix_str(event.standing, refresh=False)
        bar.update(event.number - bar.n)
    elif event.kind == LOG:
        _log.info("%s", event.text)
    else:
        bar.clear()
        warn(event.text, Note if event.kind == NOTE else ResultWarning)


def _next_event(events: queue.SimpleQueue[_Message | _Pass | None]) -> _Message | _Pass | None:
    """Wakes now and then, since a Ctrl-C that lands on another thread ends no wait of ours."""
    while True:
        with suppress(queue.Empty):
            return events.get(timeout=_SECONDS_BETWEEN_WAKINGS)


def _wait_for(running: threading.Lock) -> None:
    """Outlasts further Ctrl-Cs, as the library still reads what the caller is about to free."""
    while True:
        with suppress(KeyboardInterrupt), running:
            return


def run(call: Callable[[], None], options: c_void_p, progress: bool) -> None:
    """Makes a call that uses these options, and raises its failure."""
    events: queue.SimpleQueue[_Message | _Pass | None] = queue.SimpleQueue()

    def on_message(_: int, kind: int, text: bytes) -> None:
        events.put(_Message(kind, decode(text)))

    def on_progress(_: int, pointer: Any) -> None:
        now = pointer.contents
        standing = f"{decode(now.figure_name)} {now.figure:.1e}, to reach {now.limit:.0e}"
        events.put(_Pass(now.number, standing))

    # The library asks often whether to stop. strlen answers without taking the GIL.
    stop = ctypes.create_string_buffer(2)
    c_library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    library().cudaica_on_cancel(options, ctypes.cast(c_library.strlen, c_void_p), stop)
    callbacks = MessageCallback(on_message), ProgressCallback(on_progress)
    library().cudaica_on_message(options, callbacks[0], None)
    if progress:
        library().cudaica_on_progress(options, callbacks[1], None)

    bar = tqdm(
        desc="cudaica", unit=" passes", leave=False, delay=_SECONDS_BEFORE_BAR, disable=not progress
    )
    failures: list[Exception] = []
    running = threading.Lock()

    def work() -> None:
        with running:
            try:
                if not stop.value:
                    call()
            except Exception as failure:
                failures.append(failure)
        events.put(None)

    try:
        threading.Thread(target=work, name="cudaica").start()
        while event := _next_event(events):
            _show(event, bar)
    finally:
        stop.value = b"!"
        _wait_for(running)
        bar.close()
    if failures:
        raise failures.pop()
