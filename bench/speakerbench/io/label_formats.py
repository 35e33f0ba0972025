"""Read one file of labels: RTTM, UEM, a table, Audacity's labels, a TextGrid or TIMIT's phones."""

import codecs
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from speakerbench.contracts.arrays import Seconds
from speakerbench.contracts.segments import Segments
from speakerbench.errors import InputError
from speakerbench.io.label_classes import column_class, named_class, non_speech_among
from speakerbench.io.names import channel_of
from speakerbench.io.tables import (
    Table,
    decoded,
    opened,
    parse_number,
    plain_heading,
    read_lines,
    read_table,
)

SpanKind: TypeAlias = Literal["speech", "non-speech", "scored", "unscored"]
FOR_EVER: Seconds = 1e9

_REQUIRED = {
    "path": ("file", "file_name", "file_id", "recording", "recording_id", "uri", "audio", "wav"),
    "start": ("start_time", "begin", "onset"),
}
_OPTIONAL = {
    "end": ("end_time", "stop", "offset"),
    "duration": (),
    "label": ("class", "speech", "is_speech", "event_label"),
    "speaker": ("speaker_id", "speaker_name", "spk", "spk_id"),
    "channel": ("side", "channel_id"),
}
_TRANSCRIPTS = ("text", "transcript", "transcription", "sentence", "word", "words")
_OTHER_RTTM_TYPES = (
    *("SPKR-INFO", "SEGMENT", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
)
_SPEECH_TIERS = ("speech", "vad", "sad", "silences")
_REMARK_TIERS = ("comment", "comments", "note", "notes", "event", "events", "topic", "topics")
# Praat reads the strings and the free-standing numbers, and takes all else for comment. So its
# long and short text formats are one.
_PRAAT_TOKEN = re.compile(r'"((?:[^"]|"")*)"|!.*|(?<![^\s=])([-+]?\.?\d[\d.eE+-]*)(?!\S)')
_TIMIT_RATE_HZ = 16_000
# A stop's closure and an epenthetic gap are silent too, but lie inside words.
_TIMIT_SILENCES = ("h#", "pau")


class Span(NamedTuple):
    recording: str
    channel: str
    """As the file spells it, or "" if it names none."""
    start: Seconds
    end: Seconds
    kind: SpanKind


@dataclass
class LabelFile:
    """What one file says, and how it was understood."""

    spans: list[Span] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    used: list[str] = field(default_factory=list)
    """Its columns or tiers, where it has a choice of them."""
    unused: list[str] = field(default_factory=list)
    non_speech: set[str] = field(default_factory=set)
    """The labels that were taken to mean non-speech."""

    def add(self, place: str, span: Span) -> None:
        if span.channel not in ("", "<NA>", "NA") and channel_of(span.channel) is None:
            self.faults.append(f"{place}: '{span.channel}' is not a channel. Write 1 or 2, A or B.")
        elif 0 <= span.start <= span.end < math.inf:
            self.spans.append(span)
        else:
            self.faults.append(
                f"{place}: {span.start:g} to {span.end:g} s is not a stretch of time."
            )

    def add_labelled(
        self, place: str, spans: list[tuple[str, Span, str]], *, speakers: bool = False
    ) -> None:
        """Add spans of speech, each given with its place and a label that may say otherwise."""
        silent = non_speech_among((label for *_, label in spans), place, speakers=speakers)
        self.non_speech |= silent
        for origin, span, label in spans:
            self.add(origin, span._replace(kind="non-speech") if label in silent else span)


def read_rttm(path: Path) -> LabelFile:
    """NIST's Rich Transcription Time Marks: the `SPEAKER` turns, and the `NOSCORE` regions."""
    found, turns = LabelFile(), []
    for number, line in read_lines(path):
        place, (kind, *fields) = f"{path.name}, line {number}", line.split()
        if kind.startswith(";") or (kind := kind.upper()) in _OTHER_RTTM_TYPES:
            continue
        # More fields than ten mean a name with a space, which shifts the times.
        is_whole = kind in ("SPEAKER", "NOSCORE") and 4 <= len(fields) <= 9
        start, length = map(parse_number, fields[2:4]) if is_whole else (math.nan, math.nan)
        if not (start >= 0 and length >= 0):
            found.faults.append(
                f"{place}: expected 'SPEAKER recording 1 start duration ...' in seconds, with no "
                f"space in a name, and found '{line[:80]}'."
            )
            continue
        # Rounding lets a turn meet the next one, where a sum would miss it by 1e-16.
        span = Span(fields[0], fields[1], start, max(start, round(start + length, 9)), "speech")
        if kind == "NOSCORE":
            found.add(place, span._replace(kind="unscored"))
        else:
            turns.append((place, span, "".join(fields[6:7]).replace("<NA>", "")))
    found.add_labelled(path.name, turns, speakers=True)
    return found


def read_uem(path: Path) -> LabelFile:
    """NIST's un-partitioned evaluation map: the regions to score."""
    found = LabelFile()
    for number, line in read_lines(path):
        place, fields = f"{path.name}, line {number}", line.split()
        if len(fields) == 4 and line[0] != ";":
            start, end = map(parse_number, fields[2:])
            found.add(place, Span(fields[0], fields[1], start, end, "scored"))
        elif line[0] != ";":
            found.faults.append(
                f"{place}: expected 'recording 1 start end' in seconds, and found '{line[:80]}'."
            )
    return found


def read_audacity(path: Path, recording: str) -> LabelFile:
    """Lines of start, end and an optional label, as Audacity exports for one `recording`."""
    found, regions = LabelFile([Span(recording, "", 0, 0, "non-speech")]), []
    for number, line in read_lines(path):
        place, fields = f"{path.name}, line {number}", [*line.split(None, 2), "", ""]
        start, end = map(parse_number, fields[:2])
        if fields[0] == "\\":  # The frequencies of the label above.
            continue
        if math.isnan(start + end):
            found.faults.append(
                f"{place}: expected start, end and a label, in seconds, and found '{line[:80]}'."
            )
        elif start != end:
            regions.append((place, Span(recording, "", start, end, "speech"), fields[2]))
        else:
            found.unused = ["point labels"]
    if found.unused and not regions:
        found.faults.append(f"{path.name} has only point labels. Label regions of speech.")
    found.add_labelled(path.name, regions)
    return found


def read_textgrid(path: Path, recording: str) -> LabelFile:
    """The labelled intervals of Praat's TextGrid for one `recording`, in either text format."""
    with opened(path) as file:
        data = file.read()
    # Praat saves as UTF-16 whatever is not ASCII.
    if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):
        data = data.decode("utf-16", "replace").encode()
    try:
        first, last, tiers = _parse_textgrid(decoded(path, data))
    except (StopIteration, ValueError, OverflowError):
        raise InputError(
            f"{path} is not a whole TextGrid. Open it in Praat, and save it as a text file."
        ) from None
    found = LabelFile([Span(recording, "", 0, 0, "non-speech")])
    for start, end in ((0, max(first, 0)), (last, FOR_EVER)):
        found.add(path.name, Span(recording, "", start, end, "unscored"))
    chosen = {name for name, _ in tiers if name.lower() in _SPEECH_TIERS} or {
        name
        for name, _ in tiers
        if name.lower() not in _REMARK_TIERS and named_class(name) is not False
    }
    for name, intervals in tiers:
        is_used = name in chosen and intervals
        (found.used if is_used else found.unused).append(f"tier {name}")
        place = f"{path.name}, tier {name}"
        spans = [
            (place, Span(recording, "", max(start, 0), end, "speech"), label)
            for start, end, label in intervals
            if label and is_used
        ]
        found.add_labelled(place, spans)
    if not found.used:
        found.faults.append(f"{path.name} has no interval tier of speech. Add one named speech.")
    return found


def _parse_textgrid(
    text: str,
) -> tuple[Seconds, Seconds, list[tuple[str, list[tuple[Seconds, Seconds, str]]]]]:
    """The grid's start and end, and each tier's name and intervals. A point tier has none."""
    tokens = (token for token in _PRAAT_TOKEN.finditer(text) if token.lastindex)

    def number() -> float:
        return float(next(tokens)[2] or "")

    def string() -> str:
        if (quoted := next(tokens)[1]) is None:
            raise ValueError
        return quoted.replace('""', '"').strip()

    if not string().startswith("ooTextFile") or string() != "TextGrid":
        raise ValueError
    first, last, tiers = number(), number(), []
    for _ in range(int(number())):
        kind, name, _, _, count = string(), string(), number(), number(), int(number())
        is_intervals = kind == "IntervalTier"
        intervals = [(number(), number() if is_intervals else 0, string()) for _ in range(count)]
        tiers.append((name, intervals if is_intervals else []))
    if next(tokens, None):
        raise ValueError
    return first, last, tiers


def read_label_table(path: Path) -> LabelFile:
    """Rows of `path`, `start`, and `end` or `duration`. One with no times has no speech."""
    table, found, spans = read_table(path, _REQUIRED, _OPTIONAL), LabelFile(), []
    closing = next((name for name in ("end", "duration") if name in table.columns), None)
    if closing is None:
        raise InputError(f"{path} needs a column named end or duration.")
    heading = table.headings.get("label") or _class_heading(table)
    classes = table.others.get(heading or "") or table.cells("label")
    used = [table.headings[name] for name in table.columns if name != "duration" or name == closing]
    found.used = list(dict.fromkeys(filter(None, [*used, heading])))
    found.unused = [h for h in (*table.headings.values(), *table.others) if h not in found.used]
    channels, speakers = table.cells("channel"), table.cells("speaker")
    for row, start, end in _timed_rows(table, closing, found):
        place, is_speech = table.origin(row), column_class(classes[row]) if heading else True
        span = Span(table.columns["path"][row], channels[row], start, end, "speech")
        if is_speech or start == end:
            spans.append((place, span, speakers[row]))
        elif is_speech is None:
            found.faults.append(
                f"{place}: the {heading} is '{classes[row]}'. Write speech or non-speech, or "
                "remove the column if every row is speech."
            )
        else:
            found.non_speech.add(classes[row])
            found.add(place, span._replace(kind="non-speech"))
    found.add_labelled(path.name, spans, speakers=True)
    return found


def _class_heading(table: Table) -> str | None:
    """The column that says which rows are speech, known by its cells whatever its heading."""
    columns = {
        heading: set(cells) - {""}
        for heading, cells in table.others.items()
        if plain_heading(heading) not in _TRANSCRIPTS
    }
    # A column of genders names speech in every row, and so decides nothing.
    named = [
        heading
        for heading, cells in columns.items()
        if any(named_class(cell) is False or cell.lower() == "speech" for cell in cells)
    ]
    if len(named) == 1 and any(map(named_class, columns[named[0]])):
        return named[0]
    flags = (h for h, cells in columns.items() if set(map(column_class, cells)) == {True, False})
    if doubtful := named or list(flags):
        raise InputError(
            f"{table.path.name}: the column '{doubtful[0]}' may say which rows are speech. If it "
            "does, name it 'label'. If it does not, remove it."
        )
    return None


def _timed_rows(
    table: Table, closing: str, found: LabelFile
) -> Iterator[tuple[int, Seconds, Seconds]]:
    starts, ends = table.seconds("start", found.faults), table.seconds(closing, found.faults)
    for row, (name, start, end) in enumerate(zip(table.cells("path"), starts, ends, strict=True)):
        blanks = [column for column in ("path", "start", closing) if not table.columns[column][row]]
        if name.lower() in ("total", "sum") and row == len(table.lines) - 1:
            found.faults.append(f"{table.origin(row)} is a row of totals, not speech. Remove it.")
        elif blanks == ["start", closing] and any(map(str.isalnum, name)):
            yield row, 0.0, 0.0
        elif blanks:
            found.faults.append(f"{table.origin(row)} has no {blanks[0]}. Fill it in.")
        elif start is not None and end is not None:
            yield row, start, end if closing == "end" else round(start + end, 9)


def read_phones(path: Path) -> Segments:
    """Return the speech in the TIMIT `.PHN` file at `path`: every phone but pauses and silence."""
    bounds, faults = [], []
    for number, line in read_lines(path):
        fields = line.split()
        start, end = map(parse_number, fields[:2]) if len(fields) == 3 else (math.nan, math.nan)
        if not (0 <= start <= end and start.is_integer() and end.is_integer()):
            faults.append(f"{path}, line {number}: expected first sample, last sample and phone.")
        elif fields[2].lower() not in _TIMIT_SILENCES:
            bounds.append((start / _TIMIT_RATE_HZ, end / _TIMIT_RATE_HZ))
    if faults:
        raise InputError(*faults)
    return Segments(bounds)
