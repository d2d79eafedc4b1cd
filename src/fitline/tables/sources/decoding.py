"""A text file of any encoding and line end, as pieces of UTF-8 that hold whole lines."""

import codecs
import gzip
import re
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from fitline.errors import FitlineError
from fitline.tables.records import option

LONGEST_LINE = 16 * 2**20
GZIP_MAGIC = b"\x1f\x8b"

_CANDIDATES = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp949"]
_SAMPLE_BYTES = 2**16
_NOT_ASCII = re.compile(rb"[\x80-\xff]")


class Piece(NamedTuple):
    text: bytes
    progress: float
    last: bool


@contextmanager
def opened(path: Path, name: str) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """A file's content, unzipped if need be, and the file itself, which knows how far it is."""
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(GZIP_MAGIC)
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if zipped else file, file
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise FitlineError(
            f"Cannot read {name}: {reason}. Check that it is whole and that you may read it."
        ) from error


class Decoder:
    """Remembers the encoding once a byte outside ASCII has shown it."""

    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self._path, self._name, self.encoding = path, name, encoding

    @property
    def notes(self) -> tuple[str, ...]:
        if self.encoding is None or self._is_utf8:
            return ()
        return (f"Read {self._name} as {self.encoding} text.",)

    @property
    def _is_utf8(self) -> bool:
        return codecs.lookup(self.encoding or "utf-8").name.startswith("utf-8")

    def pieces(self, size: int, tail: int = 0) -> Generator[Piece, None, None]:
        """About `size` bytes at a time. The last piece holds at least the last `tail` bytes."""
        rest = b""
        for text, progress, last in self._decoded(size):
            if last:
                yield Piece(_with_newlines(rest + text), 1.0, True)
                return
            limit = max(len(text) - tail, 0)
            # A return at the very end may be half of a Windows line end.
            end = 1 + text.rfind(b"\n", 0, limit) or 1 + text.rfind(b"\r", 0, max(limit - 1, 0))
            if end:
                yield Piece(_with_newlines(rest + memoryview(text)[:end]), progress, False)
                rest = text[end:]
            elif len(rest := rest + text) > LONGEST_LINE:
                raise FitlineError(
                    f"{self._name} has a line of over {LONGEST_LINE >> 20} MB, which is the "
                    "limit. Check that it is a table with one row to a line."
                )

    def _decoded(self, size: int) -> Iterator[Piece]:
        decoder, last, first = None, False, True
        with opened(self._path, self._name) as (content, file):
            total = max(self._path.stat().st_size, 1)
            while not last:
                raw = content.read(size)
                last = len(raw) < size
                if first and raw.startswith(codecs.BOM_UTF8):
                    self.encoding = self.encoding or "utf-8"
                if self.encoding is None and (not raw.isascii() or (first and b"\0" in raw[:4])):
                    raw += content.readline(_SAMPLE_BYTES)  # Never half a character.
                    self.encoding = self._detect(raw)
                if self.encoding is not None:
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    raw = self._utf8(decoder, raw, last, content.tell())
                yield Piece(
                    raw.removeprefix(codecs.BOM_UTF8) if first else raw, file.tell() / total, last
                )
                first = False

    def _detect(self, raw: bytes) -> str:
        import chardet

        # The detector learns nothing from ASCII, so its sample starts where that ends.
        odd = _NOT_ASCII.search(raw)
        start = 0 if odd is None or b"\0" in raw[:4] else max(odd.start() - 200, 0)
        sample = raw[start : start + _SAMPLE_BYTES]
        encoding = chardet.detect(sample, include_encodings=_CANDIDATES)["encoding"]
        if encoding is None:
            raise FitlineError(
                f"{self._name} is not text, a workbook, Parquet or Arrow. "
                f"If it is text after all, name its encoding with {option('encoding')}."
            )
        return encoding

    def _utf8(self, decoder: codecs.IncrementalDecoder, raw: bytes, last: bool, end: int) -> bytes:
        if self._is_utf8 and raw.isascii() and not decoder.getstate()[0]:
            return raw
        if codecs.lookup(self.encoding or "utf-8").name == "cp1252":
            with suppress(UnicodeError):  # The decoder below says where.
                return _from_cp1252(raw)
        try:
            text = decoder.decode(raw, last)
            return raw if self._is_utf8 else text.encode()
        except UnicodeError as error:
            offset = end - len(getattr(error, "object", raw)) + getattr(error, "start", 0)
            raise FitlineError(
                f"Line {self._line_at(offset)} of {self._name} is not {self.encoding} text. "
                f"Name the right encoding with {option('encoding')}, or save it as UTF-8."
            ) from error

    def _line_at(self, offset: int) -> int:
        with opened(self._path, self._name) as (content, _):
            steps = range(offset, 0, -LONGEST_LINE)
            return 1 + sum(content.read(min(left, LONGEST_LINE)).count(b"\n") for left in steps)


def _from_cp1252(raw: bytes) -> bytes:
    """UTF-8 by a short cut, since Python's own decoder costs as much as parsing the text."""
    codes = np.frombuffer(raw, np.uint8)
    present = np.flatnonzero(np.bincount(codes[np.flatnonzero(codes >= 0x80)])).tolist()
    letters = {byte: bytes([byte]).decode("cp1252").encode() for byte in present}
    # Bytes above 0xC3 never occur in one another's UTF-8, so each can be replaced in turn.
    if len(letters) <= 4 and all(byte > 0xC3 for byte in letters):
        swaps = {bytes([byte]): letter for byte, letter in letters.items()}
    else:  # Latin-1 decodes by copying, and differs only below 0xA0.
        raw = raw.decode("latin-1").encode()
        swaps = {chr(byte).encode(): letter for byte, letter in letters.items() if byte < 0xA0}
    for old, new in swaps.items():
        raw = raw.replace(old, new)
    return raw


def _with_newlines(text: bytes) -> bytes:
    """The text with old Mac line ends replaced. Windows ones are left, since that costs nothing."""
    if b"\r" not in text:
        return text
    codes = np.frombuffer(text, np.uint8)
    following = codes.take(np.flatnonzero(codes == ord("\r")) + 1, mode="clip")
    return text if (following == ord("\n")).all() else re.sub(rb"\r+\n|\r", b"\n", text)
