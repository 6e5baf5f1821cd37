"""Notes and progress, while the engine works."""

import logging
import sys
from typing import Self

from ._options import Progress

LOGGER = logging.getLogger("rootward")


class Listener:
    """Logs each note, and keeps one line of progress up to date. As a context it clears that line."""

    def __init__(self, progress: Progress = None) -> None:
        self.notes: list[str] = []
        self._progress = progress
        self._line = ""

    def __call__(self, notes: list[str], step: tuple[float, str] | None) -> None:
        for note in notes:
            self._show("")
            LOGGER.warning("%s", note)
        self.notes += notes
        if step is None:
            return
        share, line = step
        if callable(self._progress):
            self._progress(share)
        elif self._progress or (self._progress is None and _is_watched()):
            self._show(line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._show("")

    def _show(self, line: str) -> None:
        if line != self._line:
            print(f"\r{line:{len(self._line)}}", end="" if line else "\r", file=sys.stderr, flush=True)
            self._line = line


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
