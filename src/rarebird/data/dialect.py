"""How a text file separates and quotes its cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from rarebird.data.layout import HEAD_ROWS
from rarebird.data.source import Text

DELIMITER_OPTION = "--delimiter (in Python, delimiter=)"

_DELIMITERS = ",;\t|"
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_QUOTED = r'"(?:[^"]++|"")*+"'
_SINGLE_QUOTED = r"'(?:[^'\\\r\n]++|\\.)*+'"
_SAMPLE_BYTES = 200_000

# Options for the csv module. The standard's rules need none.
Quoting: TypeAlias = dict[str, Any]


class Dialect(NamedTuple):
    """How a text file was saved. `marked` means that Excel needs a BOM to open our copy of it."""

    delimiter: str = ","
    line_end: str = "\n"
    marked: bool = False


def find_dialect(text: Text, delimiter: str | None) -> tuple[Dialect, Text]:
    """Return the dialect, and the text after any line of Excel's that declares it."""
    sample = text.head(_SAMPLE_BYTES)
    if declared := re.match(r'(?i)"?sep=(.)"?[,;\t]*(?=[\r\n])', sample):
        text, sample = text.after(declared[0]), sample[declared.end() :]
    delimiter = _check_delimiter(delimiter or (declared[1] if declared else _sniff(sample)))
    return Dialect(delimiter, "\r\n" if "\r\n" in sample else "\n"), text


def _check_delimiter(given: str) -> str:
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter.encode()) != 1 or delimiter in "\"'\\\r\n":
        raise ValueError(
            f"{given!r} cannot separate columns. Give {DELIMITER_OPTION} one character or 'tab'."
        )
    return delimiter


def _sniff(sample: str) -> str:
    # With the quote first, the search skips ahead instead of looking behind each character.
    bare = re.sub(rf'"(?<![^,;\t| \r\n]"){_QUOTED[1:]}', "text", sample)
    lines = list(islice(filter(None, bare.replace("\r", "\n").split("\n")), HEAD_ROWS))
    spread = {mark: sum(mark in line for line in lines) for mark in _DELIMITERS}
    widest = max(spread.values())
    if widest * 3 < len(lines) or not widest:
        counts = {len(line.split()) for line in lines}
        aligned = len(counts) == 1 and min(counts) > 2 and re.search(r"\s-?[0-9]", lines[-1])
        return " " if aligned else ","
    # A delimiter is in the header too, where a decimal comma is not.
    candidates = [mark for mark in _DELIMITERS if spread[mark] == widest]
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv

    table = "\n".join(line[:1000] for line in lines if candidates[0] in line)[:10_000]
    dialect = clevercsv.Detector().detect(table, delimiters=candidates)
    if dialect is None or not dialect.delimiter:
        listed = " or ".join(map(repr, candidates))
        raise ValueError(
            f"The columns could be separated by {listed}. Say which with {DELIMITER_OPTION}."
        )
    return str(dialect.delimiter)


def quoting_rules(text: Text, delimiter: str) -> Iterator[Quoting]:
    """Yield the rules to try, the likeliest first."""
    mark, sample = re.escape(delimiter), text.head(_SAMPLE_BYTES)
    if delimiter == " " or _has_spaces_before_quotes(sample, delimiter):
        yield {"skipinitialspace": True}
    enclosed = re.compile(rf"(?<![^{mark}\r\n]){_SINGLE_QUOTED}(?![^{mark}\r\n])")
    beginning = [next(text.pieces(_SAMPLE_BYTES))] if "'" in sample else []
    if all(_is_single_quoted(p, enclosed, mark) for p in (beginning, text.pieces())):
        yield {"quotechar": "'", "escapechar": "\\"}
    yield {}
    if any(b'\\"' in piece for piece in text.pieces()):
        yield {"escapechar": "\\"}
    if delimiter == "\t":
        yield {"quoting": csv.QUOTE_NONE}
    if any(enclosed.search(piece.decode()) for piece in text.pieces()):
        literal = any("\\" in enclosed.sub("", piece.decode()) for piece in text.pieces())
        yield {"quotechar": "'", "escapechar": None if literal else "\\"}


def _has_spaces_before_quotes(sample: str, delimiter: str) -> bool:
    if ' "' not in sample:
        return False
    mark = re.escape(delimiter)
    unquoted = re.sub(rf"(?<![^{mark}\r\n]){_QUOTED}", "", sample)
    return re.search(rf"(?m){mark} +{_QUOTED}(?:{mark}|\r|$)", unquoted) is not None


def _is_single_quoted(pieces: Iterable[bytes], enclosed: re.Pattern[str], mark: str) -> bool:
    """Tell a file that quotes just the cells that need it, as Weka does, or else every word."""
    needs_quotes = re.compile(rf"[\s\\%{{}},{mark}]|^'\??'$")
    as_needed = every_word = True
    n_quoted = n_lines = 0
    for index, text in enumerate(map(bytes.decode, pieces)):
        quoted, bare = enclosed.findall(text), enclosed.sub("", text)
        body = bare if index else bare.partition("\n")[2]
        as_needed = as_needed and " " not in bare and all(map(needs_quotes.search, quoted))
        every_word = every_word and not re.search(r"[^\W\deE]", body)
        if re.search(r"""['"\\]""", bare) or not (as_needed or every_word):
            return False
        n_quoted, n_lines = n_quoted + len(quoted), n_lines + body.count("\n")
    return n_quoted > 1 and (as_needed or n_quoted >= n_lines)
