"""An instance file's text, a chunk at a time so that a large one is never all in memory, and errors that quote it."""

import bz2
import gzip
import hashlib
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skerry.errors import InputError, SettingError

MOST_BYTES = 256 << 20
CHUNK_LENGTH = 1 << 17
"""The characters that are read at once. Their numbers take about 3 MB while they are Python objects."""

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_COMMENT = re.compile(r"#[^\n]*")
_COMMA_IN_NUMBER = re.compile(r"^(?=.*\d,\d).*\d\"?[ \t;]+\"?[-+.\d]", re.MULTILINE)
# What spreadsheets and word processors put between numbers, and for a minus.
_PLAIN = str.maketrans(dict.fromkeys(',;"\t\v\f\x1a\N{NO-BREAK SPACE}', " ") | {"\N{MINUS SIGN}": "-"})
_TEXT_COPIES = 6
"""The copies of a chunk that exist at once: as read, without comments, tidied, and as a format edits it."""


@dataclass(frozen=True)
class TextChunk:
    """Some whole lines of a file. An edit of the text must keep its line breaks."""

    line: int
    """The number of the first."""
    text: str

    def line_of(self, position: int) -> int:
        """The line of the character at `position` in the text."""
        return self.line + self.text.count("\n", 0, position)

    def without(self, start: int, end: int) -> "TextChunk":
        """The chunk less its characters from `start` up to `end`."""
        return replace(self, text=self.text[:start] + self.text[end:])


class InstanceFile:
    """The file that `settings` name, relative to `folder`. Its errors end with `layout`, which describes the format."""

    def __init__(self, settings: Mapping[str, Any], folder: Path, layout: str) -> None:
        self.path = folder / Path(settings["problem.file"]).expanduser()
        self.layout = layout
        self.reading_bytes = 0
        """About the most memory that the text and its numbers have taken so far. Only a very long line takes much."""

    def sha256(self) -> str:
        """The hash of the file as it is stored."""
        with self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def _as_written(self) -> Iterator[TextChunk]:
        path = self.path
        too_large = InputError(f"{path} is too large: the limit for an instance is {MOST_BYTES >> 20} MB of text.")
        opener = _OPENERS.get(path.suffix.lower(), open)
        line = 1
        remaining = MOST_BYTES
        try:
            if path.stat().st_size > MOST_BYTES:
                raise too_large
            with opener(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
                while text := stream.read(CHUNK_LENGTH) + stream.readline(remaining + 1):
                    remaining -= len(text)
                    if remaining < 0:
                        raise too_large
                    if "\0" in text:
                        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, or unpack it.")
                    yield TextChunk(line, text)
                    line += text.count("\n")
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"cannot read problem.file {path}: {getattr(error, 'strerror', None) or error}") from None

    def chunks(self) -> Iterator[TextChunk]:
        """The text from its start, without `#` comments."""
        for chunk in self._as_written():
            self.reading_bytes = max(self.reading_bytes, _TEXT_COPIES * len(chunk.text))
            yield replace(chunk, text=_COMMENT.sub("", chunk.text))

    def tidied(self, chunk: TextChunk) -> TextChunk:
        """The `chunk` with spaces as its only separator."""
        if "," in chunk.text and (mixed := _COMMA_IN_NUMBER.search(chunk.text)):
            raise self.error(chunk.line_of(mixed.start()), "a comma inside a number is ambiguous. Write 1.5 or 1500.")
        return replace(chunk, text=chunk.text.translate(_PLAIN))

    def check_choice(self, number: int | None, count: int) -> None:
        """Refuse a `problem.instance` of this `number`, or its absence, if the file holds `count` instances."""
        if number is None and count > 1:
            complaint = f"is missing, and {self.path} holds {count:,} instances. Give a number from 1 to {count:,}."
            raise SettingError("problem.instance", None, complaint)
        if number is not None and number > count:
            raise SettingError("problem.instance", number, f"{self.path} holds only {count:,} instance(s).")

    def _quoted(self, line: int) -> str:
        for chunk in self._as_written():
            if line <= chunk.line_of(len(chunk.text) - 1):
                return chunk.text.split("\n")[line - chunk.line][:100].strip()
        return ""

    def error(self, line: int, complaint: str) -> InputError:
        """An error that makes a `complaint` about a `line`, counted from 1, and quotes it."""
        shown = "".join(character if character.isprintable() else " " for character in self._quoted(line))
        return InputError(f"{self.path}, line {line}: {complaint}\n    {shown}\n{self.layout}")


def not_blank(chunks: Iterator[TextChunk]) -> Iterator[TextChunk]:
    """Those of the `chunks` that have anything in them."""
    return (chunk for chunk in chunks if chunk.text and not chunk.text.isspace())
