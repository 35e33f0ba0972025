"""Read text files and tables as people and spreadsheets save them."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from speakerbench.contracts.arrays import Seconds
from speakerbench.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

Headings: TypeAlias = Mapping[str, Sequence[str]]
"""Each column's name, and the other headings that mean the same."""

_SEPARATORS = ",;\t| "
_LINES_ABOVE_HEADER = 50
_NOT_PLAIN_TEXT = "is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')."


def read_text(path: Path) -> str:
    """A UTF-8 file without its byte-order mark, with every line ended by a line feed alone."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line} {_NOT_PLAIN_TEXT}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line} holds a NUL byte, so it {_NOT_PLAIN_TEXT}")
    return text


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line's number and stripped text, but for blank lines and `#` comments."""
    return content_lines(read_text(path))


def content_lines(text: str) -> Iterator[tuple[int, str]]:
    # Files joined end to end keep their byte-order marks.
    lines = map(str.strip, text.replace("\ufeff", "").split("\n"))
    return ((number, line) for number, line in enumerate(lines, 1) if line and line[0] != "#")


def parse_number(text: str) -> float:
    """A number with a decimal point or comma. NaN for anything else."""
    try:
        return math.nan if "_" in text else float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


@dataclass(frozen=True)
class Table:
    """The cells of the columns that were asked for and found, as stripped text."""

    path: Path
    lines: Sequence[int]
    columns: Mapping[str, Sequence[str]]
    other_headings: tuple[str, ...]
    separator: str

    def cells(self, column: str) -> Sequence[str]:
        """A column, which is blank if the table lacks it."""
        return self.columns.get(column) or [""] * len(self.lines)

    def origin(self, row: int) -> str:
        return f"{self.path.name}, line {self.lines[row]}"

    def seconds(self, column: str, faults: list[str]) -> list[Seconds | None]:
        """A column of times, with None for a blank cell and for one that is added to `faults`."""
        times: list[Seconds | None] = [None] * len(self.lines)
        for row, cell in enumerate(self.columns.get(column, ())):
            if not cell:
                continue
            time = parse_number(cell)
            if self.separator == "," and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
                faults.append(
                    f"{self.origin(row)}: {column} '{cell}' may have a decimal comma or a "
                    "thousands comma. Write it with a decimal point only."
                )
            elif math.isfinite(time):
                times[row] = time
            else:
                faults.append(
                    f"{self.origin(row)}: {column} '{cell}' is not a time. "
                    "Give seconds, such as 12.5."
                )
        return times


def read_table(path: Path, required: Headings, optional: Headings | None = None) -> Table:
    """The table under the first line that has every `required` heading.

    Headings match whatever their case, spaces and punctuation, and that line sets the separator.
    """
    text = read_text(path)
    table = find_table(Path(path), text, required, optional or {})
    if table is None:
        first = next(content_lines(text), None)
        found = f"Line {first[0]} reads '{first[1][:80]}'." if first else "The file is empty."
        raise InputError(
            f"{path} needs a header line with the columns {', '.join(required)}. {found}"
        )
    return table


def find_table(path: Path, text: str, required: Headings, optional: Headings) -> Table | None:
    """As `read_table`, but None where no line is such a header."""
    for index, line in enumerate(text.split("\n", _LINES_ABOVE_HEADER)[:_LINES_ABOVE_HEADER]):
        for separator in _SEPARATORS:
            cells = next(_rows([line[:10_000].lstrip("#")], separator), [])
            headings = [_plain(cell) for cell in cells]
            places = _places(headings, {**required, **optional})
            # A title may well hold the headings among its words.
            if separator == " " and len(places) < len(cells):
                continue
            if required.keys() <= places.keys():
                if twice := [name for name, at in places.items() if headings[at] in headings[:at]]:
                    raise InputError(
                        f"{path}, line {index + 1} has two columns for '{twice[0]}'. Keep one."
                    )
                lines, rows = _body(path, text, index + 1, separator, cells)
                columns = {name: rows[at :: len(cells)] for name, at in places.items()}
                others = (name for at, name in enumerate(headings) if at not in places.values())
                return Table(path, lines, columns, tuple(filter(None, others)), separator)
    return None


def _rows(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _plain(heading: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).casefold())
    if len(words) > 1 and words[-1] in ("s", "sec", "secs", "seconds"):
        words.pop()
    return "".join(words)


def _places(headings: Sequence[str], wanted: Headings) -> dict[str, int]:
    position = {heading: at for at, heading in enumerate(headings)}
    places = {}
    for name, others in wanted.items():
        spellings = [spelling for spelling in map(_plain, (name, *others)) if spelling in position]
        if spellings:
            places[name] = position[spellings[0]]
    return places


def _body(
    path: Path, text: str, above: int, separator: str, header: Sequence[str]
) -> tuple[list[int], list[str]]:
    """The line of each row, and all the rows' cells end to end."""
    source = [line + "\n" for line in islice(text.replace("\ufeff", "").split("\n"), above, None)]
    header = [cell.strip() for cell in header]
    width = len(header)
    lines: list[int] = []
    cells: list[str] = []
    faults = []
    for line, row in _numbered_rows(path, source, above, separator):
        if not any(row) or row == header or (row[0][:1] == "#" and not any(row[1:])):
            continue
        if any(row[width:]):
            faults.append(
                f"{path.name}, line {line} has more cells than the header's {width}. "
                f"Put quotes around a value that holds {separator!r}."
            )
        lines.append(line)
        cells += row if len(row) == width else (row + [""] * width)[:width]
    if faults:
        raise InputError(*faults)
    if not lines:
        raise InputError(f"{path} has a header and no rows.")
    return lines, cells


def _numbered_rows(
    path: Path, source: Sequence[str], above: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    reader = _rows(source, separator)
    done = 0
    try:
        for row in reader:
            if reader.line_num > done + 1:
                # A stray quote would swallow the rows below it without a word.
                list(_rows(source[done : reader.line_num], separator, strict=True))
            yield above + done + 1, list(map(str.strip, row))
            done = reader.line_num
    except csv.Error:
        raise InputError(
            f'{path.name}, line {above + done + 1} opens a quote (") and does not close it.'
        ) from None
