"""Read text files and tables as people and spreadsheets save them."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

from speakerbench.contracts.arrays import Seconds
from speakerbench.errors import InputError

Headings: TypeAlias = Mapping[str, Sequence[str]]
"""Each column's name, and the other headings that mean the same."""

_SEPARATORS = ",;\t| "
_LINES_ABOVE_HEADER = 50
_NOT_PLAIN_TEXT = "is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')."
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')
_BINARY_KINDS = {
    rb"\x93NUMPY": "a NumPy array",
    rb"PK\x03\x04.{26}[^\0]*\.npy": "an archive of NumPy arrays",
    rb"PK\x03\x04.{26}[^\0]*data\.pkl": "a PyTorch file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\S+ \0B": "a binary Kaldi archive",
    rb"\x89HDF": "an HDF5 file",
    rb"MATLAB \d": "a MATLAB file",
    rb"PAR1|ARROW1": "a Parquet or Arrow table",
    rb'.{4}\0{4}\{"': "a safetensors file",
    rb"RIFF|fLaC|OggS|ID3|NIST_1A": "audio",
    rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed",
    rb"ooBinaryFile": "a binary Praat file",
}


class BinaryFileError(InputError):
    """A file of a known binary format was given where text is expected."""


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file, open for reading. Failing to open or read it is an `InputError`."""
    try:
        with Path(path).open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def decoded(path: Path, data: bytes, lines_above: int = 0) -> str:
    """`data`, which is whole lines of the file at `path`, as `read_text` gives them."""
    try:
        text = data.decode()
        if (place := data.find(b"\0")) < 0:
            text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
            return text.removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        place = error.start
    for signature, kind in _BINARY_KINDS.items():
        if not lines_above and re.match(signature, data[:512], re.DOTALL):
            advice = "Unpack it first." if kind == "compressed" else "Give a text file."
            raise BinaryFileError(f"{path} is {kind}, not text. {advice}")
    line = lines_above + data.count(b"\n", 0, place) + 1
    cause = "" if data[place] else "holds a NUL byte, so it "
    raise InputError(f"{path}, line {line} {cause}{_NOT_PLAIN_TEXT}")


def read_text(path: Path) -> str:
    """Return the text of the UTF-8 file at `path`, with plain line feeds and no byte-order mark."""
    with opened(path) as file:
        return decoded(path, file.read())


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the number and stripped text of each line at `path`, except blanks and `#` comments."""
    return content_lines(read_text(path))


def content_lines(text: str) -> Iterator[tuple[int, str]]:
    # Files joined end to end keep their byte-order marks.
    lines = map(str.strip, text.replace("\ufeff", "").split("\n"))
    return ((number, line) for number, line in enumerate(lines, 1) if line and line[0] != "#")


def parse_number(text: str) -> float:
    """Return the number in `text`, which may have a decimal comma. NaN if it is no number."""
    try:
        return math.nan if "_" in text else float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def unquoted(cell: str) -> str:
    """A cell without the space around it, or the quotes around the whole of it."""
    quoted = _QUOTED_CELL.fullmatch(cell := cell.strip())
    return quoted[1].replace('""', '"').strip() if quoted else cell


def split_line(line: str, separator: str) -> list[str]:
    """The stripped cells of one line. A `separator` of " " stands for any white space."""
    if '"' not in line or len(line) > csv.field_size_limit():
        return line.split() if separator == " " else list(map(str.strip, line.split(separator)))
    line = line.replace("\t", " ").strip() if separator == " " else line
    return list(
        map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
    )


@dataclass(frozen=True)
class FileHeader:
    """The line that names a table's columns."""

    line: int
    separator: str
    cells: Sequence[str]
    places: Mapping[str, int]
    """The position among `cells` of each column that was asked for and found."""

    @property
    def others(self) -> dict[str, int]:
        """The position of each other column, by its heading."""
        used = self.places.values()
        return {cell: at for at, cell in enumerate(self.cells) if cell and at not in used}


@dataclass(frozen=True)
class Table:
    """A table as `read_table` returns it. Every cell is text, without surrounding spaces."""

    path: Path
    """The table's file."""
    lines: Sequence[int]
    """The line number of each row in the file."""
    columns: Mapping[str, Sequence[str]]
    """The cells of the columns that were asked for and found, by name."""
    headings: Mapping[str, str]
    """How the file spells the heading of each of `columns`."""
    others: Mapping[str, Sequence[str]]
    """The remaining columns, by their headings as the file spells them."""
    separator: str
    """The character between the cells of a line."""

    @property
    def other_headings(self) -> tuple[str, ...]:
        """The headings of `others`, in lower case and without spaces or punctuation."""
        return tuple(filter(None, map(plain_heading, self.others)))

    def cells(self, column: str) -> Sequence[str]:
        """Return the cells of `column`. They are all blank if the table lacks it."""
        return self.columns.get(column) or [""] * len(self.lines)

    def origin(self, row: int) -> str:
        """Return the place of `row` for an error message, such as "split.csv, line 7"."""
        return f"{self.path.name}, line {self.lines[row]}"

    def seconds(self, column: str, faults: list[str]) -> list[Seconds | None]:
        """Read a column of times.

        Args:
            column: The column's name.
            faults: A sentence is appended to this list for each cell that is not a time.

        Returns:
            The seconds in each row, or None where the cell is blank or faulty.
        """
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
    """Read a CSV or TSV file, from the first line that has every required heading.

    Headings match whatever their case, spaces and punctuation. That line also sets the separator.

    Args:
        path: The file.
        required: Maps the name of each column that must be there to its other spellings.
        optional: The same, for columns that may be missing.

    Returns:
        The rows under that line.

    Raises:
        InputError: No line has the required headings, or the table is malformed.
    """
    path, text = Path(path), read_text(path)
    header = find_header(path, text, required, optional or {})
    if header is None:
        first = next(content_lines(text), None)
        found = f"Line {first[0]} reads '{first[1][:80]}'." if first else "The file is empty."
        raise InputError(
            f"{path} needs a header line with the columns {', '.join(required)}. {found}"
        )
    source = text.replace("\ufeff", "").split("\n")[header.line :]
    del text  # A corpus's list may be hundreds of megabytes.
    lines, cells = rows_under(path, header, source, header.line)
    del source
    if not lines:
        raise InputError(f"{path} has a header and no rows.")
    width = len(header.cells)
    return Table(
        path,
        lines,
        columns={name: cells[at::width] for name, at in header.places.items()},
        headings={name: header.cells[at] for name, at in header.places.items()},
        others={heading: cells[at::width] for heading, at in header.others.items()},
        separator=header.separator,
    )


def find_header(path: Path, text: str, required: Headings, optional: Headings) -> FileHeader | None:
    """The first of the top lines of `text` that has every `required` heading, if one does."""
    for number, line in enumerate(text.split("\n", _LINES_ABOVE_HEADER)[:_LINES_ABOVE_HEADER], 1):
        for separator in _SEPARATORS:
            cells = split_line(line[:10_000].lstrip("#"), separator)
            headings = list(map(plain_heading, cells))
            places = _places(headings, {**required, **optional})
            # A title may well hold the headings among its words.
            if separator == " " and len(places) < len(cells):
                continue
            if required.keys() <= places.keys():
                if twice := [name for name, at in places.items() if headings[at] in headings[:at]]:
                    raise InputError(
                        f"{path}, line {number} has two columns for '{twice[0]}'. Keep one."
                    )
                return FileHeader(number, separator, cells, places)
    return None


def plain_heading(heading: str) -> str:
    """One spelling for a heading, whatever its case, spaces, punctuation and unit of seconds."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).casefold())
    if len(words) > 1 and words[-1] in ("s", "sec", "secs", "seconds"):
        words.pop()
    return "".join(words)


def _places(headings: Sequence[str], wanted: Headings) -> dict[str, int]:
    position = {heading: at for at, heading in enumerate(headings)}
    places = {}
    for name, others in wanted.items():
        if spellings := [each for each in map(plain_heading, (name, *others)) if each in position]:
            places[name] = position[spellings[0]]
    return places


def rows_under(
    path: Path, header: FileHeader, source: Sequence[str], lines_above: int
) -> tuple[list[int], list[str]]:
    """The line of each row in `source`, and all the rows' cells end to end."""
    width, separator, following = len(header.cells), header.separator, 0
    lines: list[int] = []
    cells: list[str] = []
    faults = []
    while following < len(source):
        line = lines_above + following + 1
        if '"' in source[following]:
            row, following = _row_with_quotes(
                source, following, header, f"{path.name}, line {line}"
            )
        else:
            row, following = split_line(source[following], separator), following + 1
        if not any(row) or row == header.cells or (row[0][:1] == "#" and not any(row[1:])):
            continue
        if len(row) != width:
            if any(row[width:]):
                faults.append(
                    f"{path.name}, line {line} has more cells than the header's {width}. "
                    f"Put quotes around a value that holds {separator!r}."
                )
            row = (row + [""] * width)[:width]
        lines.append(line)
        cells += row
    if faults:
        raise InputError(*faults)
    return lines, cells


def _row_with_quotes(
    source: Sequence[str], first: int, header: FileHeader, place: str
) -> tuple[list[str], int]:
    """The row that starts at `source[first]`, and where the next one starts.

    A stray quote must not swallow the rows below it. Many TSV files, such as Common Voice's,
    quote nothing, so there it is text. In any other table it is an error.
    """
    width, separator, line = len(header.cells), header.separator, source[first]
    if separator == " ":
        return split_line(line, separator), first + 1
    lines = (source[at] + "\n" for at in range(first, len(source)))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    row = []
    with suppress(csv.Error):
        row = next(reader)
    taken = source[first : first + reader.line_num]
    if separator == "\t":
        swallows = any("\t" in cell and "\n" in cell for cell in row)
        if not row or swallows or len(row) < width == line.count("\t") + 1:
            return list(map(unquoted, line.split("\t"))), first + 1
    elif len(taken) == 1:
        row = split_line(line, separator)
    elif not row or all(each.count(separator) == width - 1 for each in taken):
        raise InputError(
            f'{place} opens a quote (") and does not close it on that line. Close it or remove it.'
        )
    return list(map(str.strip, row)), first + len(taken)
