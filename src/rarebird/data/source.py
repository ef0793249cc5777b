"""A file's bytes and its text, in a form that can be gone through more than once."""

import codecs
import gzip
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rarebird.data import limits
from rarebird.data.atomic import STANDARD_STREAM, PathLike

FORMATS = "Save it as CSV, TSV, xlsx, Parquet, ARFF or KEEL"
ENCODING_OPTION = "--encoding (in Python, encoding=)"
PIECE_BYTES = 1 << 23

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK_BYTES = 1 << 20
_LINES_BYTES = 1 << 16
_LINE_END = re.compile(rb"\n|\r(?=[^\n])")


class Workspace(ExitStack):
    """The files that are open while a table is read. With `hold`, all of it may be in memory."""

    def __init__(self, hold: bool) -> None:
        super().__init__()
        self.hold = hold

    def scratch(self) -> BinaryIO:
        """Return an empty file that has no name, and so cannot be left behind."""
        return io.BytesIO() if self.hold else self.enter_context(tempfile.TemporaryFile())


class Text(NamedTuple):
    """The valid UTF-8 in `file`, from byte `start` on."""

    file: BinaryIO
    start: int = 0

    def head(self, n_bytes: int = -1) -> str:
        """Return the beginning, less a character that the limit cuts in two."""
        self.file.seek(self.start)
        return self.file.read(n_bytes).decode(errors="ignore")

    def after(self, beginning: str) -> "Text":
        """Return the text that follows its own `beginning`."""
        return self._replace(start=self.start + len(beginning.encode()))

    def pieces(self, size: int | None = None) -> Iterator[bytes]:
        """Yield runs of whole lines, of about `size` bytes."""
        position, size = self.start, size or PIECE_BYTES
        while (end := self._line_end(position + size)) > position:
            self.file.seek(position)
            yield self.file.read(end - position)
            position = end

    def _line_end(self, position: int) -> int:
        """Return where the line at this byte ends, or else where the file does."""
        self.file.seek(position)
        while block := self.file.read(io.DEFAULT_BUFFER_SIZE):
            # A carriage return at the very end may be half of a line end.
            if found := _LINE_END.search(block):
                return position + found.end()
            position += max(len(block) - 1, 1)
            self.file.seek(position)
        return self.file.seek(0, io.SEEK_END)

    def lines(self) -> Iterator[str]:
        """Yield each line with its line end."""
        for piece in self.pieces(_LINES_BYTES):
            yield from map(bytes.decode, piece.splitlines(keepends=True))

    def is_closed(self) -> bool:
        """Tell whether the last line has a line end."""
        self.file.seek(-1, io.SEEK_END)
        return self.file.read(1) in b"\r\n"


def open_bytes(path: PathLike, space: Workspace) -> BinaryIO:
    """Open a file, unpacked if it is gzipped. A pipe is copied, as it can be read only once."""
    piped = str(path) == STANDARD_STREAM
    try:
        file = (
            sys.stdin.buffer if piped else space.enter_context(Path(path).expanduser().open("rb"))
        )
    except OSError as error:
        raise ValueError(f"{error.strerror}. Give the path of a file that can be read.") from None
    if piped or not file.seekable():
        pipe, file = file, space.scratch()
        shutil.copyfileobj(pipe, file)
    return _unpack(file, space) if first_bytes(file, 2) == b"\x1f\x8b" else file


def first_bytes(file: BinaryIO, n_bytes: int) -> bytes:
    """Return the beginning of a file, and rewind it."""
    file.seek(0)
    beginning = file.read(n_bytes)
    file.seek(0)
    return beginning


def _unpack(packed: BinaryIO, space: Workspace) -> BinaryIO:
    unpacked = space.scratch()
    try:
        with gzip.open(packed) as file:
            while block := file.read(_BLOCK_BYTES):
                limits.check_unpacked(unpacked.tell() + len(block), packed.tell(), space.hold)
                unpacked.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise ValueError("The gzip file is damaged or cut short. Fetch it again.") from None
    return unpacked


def open_text(
    file: BinaryIO, encoding: str | None, usual: str | None, space: Workspace
) -> tuple[Text, bool]:
    """Return the text, and whether it was anything but plain UTF-8."""
    if encoding is None:
        sample = next((block for block in _blocks(file) if not block.isascii()), None)
        if sample is None:
            return Text(file), False
        encoding = _choose_encoding(sample, usual)
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Check {ENCODING_OPTION}.") from None
    foreign = codecs.lookup(encoding).name != "utf-8"
    text = Text(space.scratch() if foreign else file)
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        for block in _blocks(file):
            decoded = decoder.decode(block)
            line += block.count(b"\n")
            if foreign:
                text.file.write(decoded.encode())
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise ValueError(
            f"Line {line} is not {codecs.lookup(encoding).name} text. {FORMATS}, or name its "
            f"{ENCODING_OPTION}."
        ) from None
    return (text.after("\ufeff"), True) if text.head(3) == "\ufeff" else (text, foreign)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """Yield blocks that end with a whole character, be it UTF-8 or UTF-16."""
    file.seek(0)
    while block := file.read(_BLOCK_BYTES):
        ending = bytearray(block[-1:])
        while not ending[-1:].isascii() and len(ending) < _BLOCK_BYTES and (pair := file.read(2)):
            ending += pair
        yield block + ending[1:] if len(ending) > 1 else block


def _choose_encoding(sample: bytes, usual: str | None) -> str:
    from charset_normalizer import from_bytes

    # Its ranking is made for prose, and takes short UTF-8 tables with symbols for cp1252.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=float("inf"))
    fitting = {name for match in matches for name in match.could_be_from_charset}
    candidates = _ENCODINGS[:-1] if usual else _ENCODINGS
    return next((name for name in candidates if name in fitting), usual or "utf_8")
