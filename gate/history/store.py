"""Where history is kept, and the store that is one file."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from gate.errors import Invalid
from gate.history.lines import open_lines, with_record
from gate.history.record import Record
from gate.storage import locked, write_atomically

SECONDS_TO_WRITE = 120.0


class Store(ABC):
    """Where history is kept. Its calls raise Invalid or OSError."""

    name: str

    @abstractmethod
    def read(self) -> TextIO | None:
        """All lines, oldest first. None if nothing was ever stored."""

    @abstractmethod
    def add(self, record: Record) -> None:
        """Add the record, or put it in the place of the same run's. Call `read` first."""

    def close(self) -> None:
        """Release what the store holds."""


class FileStore(Store):
    def __init__(self, name: str) -> None:
        self.name = name
        self._path = Path(os.path.realpath(name))

    def read(self) -> TextIO | None:
        if not self._path.exists():
            return None
        if not self._path.is_file():
            raise Invalid("is not a regular file", code="history", file=self.name)
        return open_lines(self._path)

    def add(self, record: Record) -> None:
        with locked(self._path.with_name(f".{self._path.name}.lock"), SECONDS_TO_WRITE) as acquired:
            if not acquired:
                raise Invalid("stays locked by another command", code="history", file=self.name)
            if self._path.exists() and not os.access(self._path, os.W_OK):
                raise Invalid("is read-only", code="history", file=self.name)
            write_atomically(self._path, self._lines_with(record))

    def _lines_with(self, record: Record) -> Iterator[bytes]:
        with self.read() or io.StringIO() as lines:
            yield from with_record(lines, record)
