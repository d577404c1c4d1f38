"""An instance file as one array of numbers that remember their lines, so that every format's checks can name one."""

import bz2
import gzip
import hashlib
import lzma
import re
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skerry.errors import InputError

MOST_BYTES = 256 << 20
EXACT = 2.0**53
"""Whole numbers up to this are exact as reals, and so are their sums."""

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_COMMENT = re.compile(r"#[^\n]*")
_COMMA_IN_NUMBER = re.compile(r"^(?=.*\d,\d).*\d\"?[ \t;]+\"?[-+.\d]", re.MULTILINE)
# What spreadsheets and word processors put between numbers, and for a minus.
_PLAIN = str.maketrans(dict.fromkeys(',;"\t\v\f\x1a\N{NO-BREAK SPACE}', " ") | {"\N{MINUS SIGN}": "-"})
_CHUNK = 1 << 20


def _read(path: Path) -> str:
    too_large = InputError(f"{path} is too large: the limit for an instance is {MOST_BYTES >> 20} MB of text.")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise too_large
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
            text: str = stream.read(MOST_BYTES + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot read problem.file {path}: {getattr(error, 'strerror', None) or error}") from None
    if len(text) > MOST_BYTES:
        raise too_large
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, or unpack it.")
    return text


class InstanceFile:
    """Edit `text`, keeping its line breaks, to remove whatever is not a number; then call `parse`."""

    numbers: NDArray[np.float64]
    lines: NDArray[np.int32]
    """The line of each number."""

    def __init__(self, settings: Mapping[str, Any], folder: Path, layout: str) -> None:
        self.path, self._layout = folder / Path(settings["problem.file"]).expanduser(), layout
        self._as_read = _read(self.path)
        with self.path.open("rb") as stream:
            self.hash = hashlib.file_digest(stream, "sha256").hexdigest()
        self.text = _COMMENT.sub("", self._as_read)

    def error(self, line: int, complaint: str) -> InputError:
        start = 0
        for _ in range(line - 1):
            start = self._as_read.index("\n", start) + 1
        quoted = self._as_read[start : start + 100].partition("\n")[0].strip()
        shown = "".join(letter if letter.isprintable() else " " for letter in quoted)
        return InputError(f"{self.path}, line {line}: {complaint}\n    {shown}\n{self._layout}")

    def error_at(self, index: int, complaint: str) -> InputError:
        """An error on the line of one of the numbers."""
        return self.error(int(self.lines[min(index, len(self.lines) - 1)]), complaint)

    def line_of(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def tidy(self) -> None:
        """Leave spaces as the only separator."""
        if "," in self.text and (mixed := _COMMA_IN_NUMBER.search(self.text)):
            raise self.error(self.line_of(mixed.start()), "a comma inside a number is ambiguous. Write 1.5 or 1500.")
        self.text = self.text.translate(_PLAIN)

    def parse(self) -> None:
        self.tidy()
        numbers, lines, start, line = [np.zeros(0)], [np.zeros(0, np.int32)], 0, 1
        # In pieces, since a string for each number of a large file would take gigabytes.
        while start < len(self.text):
            end = self.text.find("\n", start + _CHUNK) + 1 or len(self.text)
            chunk = self.text[start:end].encode()
            letters = np.frombuffer(b" " + chunk, np.uint8)
            breaks, blank = np.flatnonzero(letters == ord("\n")), (letters == ord("\n")) | (letters == ord(" "))
            lines.append(line + np.searchsorted(breaks, np.flatnonzero(blank[:-1] > blank[1:]) + 1).astype(np.int32))
            numbers.append(self._numbers(chunk.split(), lines[-1]))
            start, line = end, line + len(breaks)
        self.numbers, self.lines = np.concatenate(numbers), np.concatenate(lines)
        if len(self.numbers) == 0:
            raise self.error(1, "the file holds no instance.")

    def _numbers(self, words: list[bytes], lines: NDArray[np.int32]) -> NDArray[np.float64]:
        rest = iter(words)
        try:
            return np.fromiter(map(float, rest), np.float64, len(words)) + 0.0
        except ValueError:
            index = len(words) - len(list(rest)) - 1
            raise self.error(int(lines[index]), f"{words[index].decode()[:40]!r} is not a number.") from None

    def require(self, holds: NDArray[np.bool_], places: NDArray[np.int64], expected: str) -> None:
        """Refuse the first of the numbers at `places` for which the condition fails."""
        if not holds.all():
            place = int(places.ravel()[holds.argmin()])
            raise self.error_at(place, f"found {self.numbers[place]:.15g}, and expected {expected}.")

    def reals(self, places: Any, what: str, *, signed: bool) -> NDArray[np.float64]:
        places = np.asarray(places)
        numbers: NDArray[np.float64] = self.numbers[places]
        fits = (numbers >= -EXACT * signed) & (numbers <= EXACT)
        self.require(fits, places, f"{what} from {'-2^53' if signed else 0} to 2^53")
        return numbers

    def wholes(self, places: Any, what: str, least: int, most: int) -> NDArray[np.int64]:
        places = np.asarray(places)
        numbers = self.numbers[places]
        fits = (numbers >= least) & (numbers <= most) & (numbers == np.floor(numbers))
        self.require(fits, places, f"{what}: a whole number from {least:,} to {most:,}")
        return np.asarray(numbers, np.int64)

    def rows(self, start: int, count: int, width: int, what: str) -> NDArray[np.int64]:
        """The places of `count` lines of `width` numbers each, from number `start` on."""
        firsts = start + np.flatnonzero(np.diff(self.lines[start:], prepend=0))
        widths = np.diff(firsts, append=len(self.lines))[:count]
        if start and len(firsts) and self.lines[start] == self.lines[start - 1]:
            raise self.error_at(start, "there are too many numbers for the first line.")
        if np.any(widths != width):
            row = int(np.argmax(widths != width))
            complaint = f"{what} {row + 1:,} of {count:,} has {widths[row]} number(s) instead of {width}."
            raise self.error_at(int(firsts[row]), complaint)
        if len(widths) < count:
            raise self.cut_short(len(widths), count, what)
        return np.arange(start, start + count * width).reshape(count, width)

    def cut_short(self, found: int, count: int, what: str) -> InputError:
        return self.error_at(len(self.lines), f"the file ends after {found:,} of its {count:,} {what}s.")

    def surplus(self, index: int, count: int, what: str) -> InputError:
        return self.error_at(index, f"the file goes on after the {count:,} {what}s that it declares.")


def decimal_scale(numbers: NDArray[np.float64]) -> float:
    """The least power of ten that makes the numbers whole, or else the greatest that keeps sums of them exact."""
    scale, total = 1.0, np.abs(numbers).sum()
    while np.any(np.round(numbers * scale) / scale != numbers) and total * scale * 10 < EXACT / 4 and scale < 1e300:
        scale *= 10
    return scale
