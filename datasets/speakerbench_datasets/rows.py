"""Turn a table into a corpus. Each toolkit's reader first puts its list in a manifest's terms."""

import gc
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import repeat
from pathlib import Path
from string import ascii_lowercase

import speakerbench as sb
from speakerbench_datasets.listing import (
    ROLES,
    composed,
    in_order,
    lookalike_speakers,
    under_two_speakers,
    without_copies,
)

REQUIRED = {
    "path": ("file", "file_name", "file_path", "audio", "audio_path", "audio_filepath", "wav"),
    "speaker": ("speaker_id", "speaker_name", "spk", "spk_id", "client_id"),
}
OPTIONAL = {
    "id": ("utterance_id", "utt_id"),
    "session": ("session_id",),
    "text": ("transcript",),
    "role": ("split",),
    "start": ("start_time", "begin", "onset", "offset"),
    "end": ("end_time", "stop"),
    "duration": (),
    "channel": (
        *("side", "chan", "ch", "channel_id", "channel_index", "channel_number", "channel_no"),
        *("speaker_channel", "audio_channel", "speaker_side", "call_side"),
    ),
}
# Such columns are attributes, but their writer may have meant more, so the report names them.
_DOUBTFUL_HEADINGS = {
    "a choice of channel": r"chan(?!nels)|track",
    "a start or an end": r"^(from|to|[tx]_?(min|max|beg)|wav_opts)$",
    "a role": r"^(set|subset|partition)$",
}
_ROLES: "dict[str, sb.Role]" = ROLES | dict.fromkeys(
    ("dev", "development", "val", "valid", "validation"), "dev"
)
_SIDES: dict[str, int | None] = {
    **{letter: at for at, letter in enumerate(ascii_lowercase[:8])},
    "left": 0,
    "l": 0,
    "right": 1,
    "r": 1,
    **dict.fromkeys(("", "mix", "average", "both", "mono", "stereo")),
}
_CHANNEL_NUMBER = re.compile(r"(?:ch|chan|channel|\[)?[ _]?([0-9]{1,3})(?:[.,]0+|\])?")


@contextmanager
def _without_collecting_garbage() -> Iterator[None]:
    """The collector would search a million new utterances again and again, and find nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # They join the oldest generation without being searched.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@_without_collecting_garbage()
def corpus_of(table: "sb.Table", folder: Path, faults: list[str]) -> "sb.Corpus":
    """One utterance a row, with paths from `folder`. Raises `faults`, with any that it adds."""
    spelt = [path.replace("\\", "/") for path in table.cells("path")]
    files = [Path(path).expanduser() if path.startswith("~/") else folder / path for path in spelt]
    parts, roles = _parts(table, faults), _roles(table, faults)
    channels, described = _channels(table, files, faults), dict(table.others)
    passed_over = [
        f"{table.path.name}'s column '{heading}', as {meaning}"
        for heading in described
        for meaning, pattern in _DOUBTFUL_HEADINGS.items()
        if re.search(pattern, heading, re.IGNORECASE)
    ]
    if channels is None:
        described["channel"] = table.cells("channel")
        passed_over.append(
            f"{table.path.name}'s column '{table.headings['channel']}', as a choice of channel: "
            "the files have only one, or it names none"
        )
    prefix = folder.as_posix() + "/"
    utterances = []
    columns = (map(composed, table.cells(name)) for name in ("speaker", "session", "text", "id"))
    rows = zip(*columns, channels or repeat(None), _attributes(described), strict=False)
    for row, (speaker, session, text, name, channel, attributes) in enumerate(rows):
        path, (start, end), origin = spelt[row], parts[row], table.origin(row)
        if not (path and speaker):
            faults.append(f"{origin} has no {'speaker' if path else 'path'}. Fill it in.")
            continue
        if not name:
            name = composed(posixpath.normpath(path).removeprefix(prefix))
            if channel is not None:
                name += f":{ascii_lowercase[channel : channel + 1] or channel}"
            if start or end is not None:
                name += f"@{start:.10g}-{'' if end is None else format(end, '.10g')}"
        placed = (files[row], speaker, session, text, start, end, roles[row], name, origin)
        utterances.append(sb.Utterance(*placed, None, channel, attributes))
    if "id" in table.columns:  # Otherwise the ids are the same, which is refused below.
        faults += under_two_speakers(utterances, "write A and B in a `channel` column")
    if len({path.rpartition(".")[2] for path in spelt}) > 1:
        utterances, copies = without_copies(utterances)
        passed_over += copies
    read = [typed for name, typed in table.headings.items() if name not in described]
    kept = f"; as attributes: {', '.join(described)}" if described else ""
    return sb.Corpus(
        in_order(utterances, faults),
        caveats=lookalike_speakers(utterances),
        used=(f"{table.path.name} ({', '.join(read)}{kept})",),
        passed_over=tuple(passed_over),
    )


def first_line(path: Path) -> str:
    """Enough of a file to tell whose list it is. Blank if it cannot be read."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(1 << 16).strip().partition("\n")[0]
    except OSError:
        return ""


def headings_of(path: Path) -> set[str]:
    return set(re.findall(r"\w+", first_line(path).lower())) if path.is_file() else set()


def _attributes(columns: Mapping[str, Sequence[str]]) -> Iterator[Mapping[str, str]]:
    """Rows that are described alike share one mapping."""
    names = ["_".join(composed(heading).lower().split()) for heading in columns]

    @cache
    def shared(*cells: str) -> Mapping[str, str]:
        return {name: composed(cell) for name, cell in zip(names, cells, strict=True) if cell}

    return map(shared, *columns.values()) if columns else repeat({})


def _parts(table: "sb.Table", faults: list[str]) -> list[tuple[float, float | None]]:
    starts = [start or 0.0 for start in table.seconds("start", faults)]
    ends = [None if end == -1 else end for end in table.seconds("end", faults)]
    # Without `start`, a duration only describes the file.
    if "start" in table.columns and "end" not in table.columns:
        lengths = zip(starts, table.seconds("duration", faults), strict=True)
        ends = [None if length is None else start + length for start, length in lengths]
    parts = list(zip(starts, ends, strict=True))
    for row, (start, end) in enumerate(parts):
        if start < 0:
            faults.append(f"{table.origin(row)}: start {start:g} is negative. Count from 0.")
        elif end is not None and end <= start:
            faults.append(f"{table.origin(row)}: end {end:g} must be after start {start:g}.")
    return parts


def _roles(table: "sb.Table", faults: list[str]) -> "list[sb.Role | None]":
    cells = table.cells("role")
    roles = [_ROLES.get(cell.lower()) for cell in cells]
    if any(cells):
        faults += [
            f"{table.origin(row)}: the role is '{cell}'. Give every row one of enrol, test, "
            "background and dev, or remove the column to have the corpus split for you."
            for row, cell in enumerate(cells)
            if roles[row] is None
        ]
    return roles


def _channels(
    table: "sb.Table", files: Sequence[Path], faults: list[str]
) -> list[int | None] | None:
    """Each row's channel. None if the column describes the audio, as "telephone" would."""
    cells = [cell.lower() for cell in table.columns.get("channel", ())]
    if not any(cells):
        return []
    matches = filter(None, map(_CHANNEL_NUMBER.fullmatch, set(cells)))
    numbers = {match[0]: int(match[1]) for match in matches}
    count = cache(lambda file: header_of(file)[1])
    named = [
        (file, cell)
        for file, cell in zip(files, cells, strict=True)
        if cell in numbers or _SIDES.get(cell) is not None
    ]
    if all(count(file) == 1 for file, _ in named):
        return None
    first = 1 if numbers and 0 not in numbers.values() else 0
    if first and not any(numbers.get(cell) == count(file) > 1 for file, cell in named):
        faults.append(
            f"{table.path.name}: channel {min(numbers.values())} could be counted from 0 or from "
            "1. Write A for the first channel, B for the second, and so on."
        )
    meanings = _SIDES | {cell: number - first for cell, number in numbers.items()}
    faults += [
        f"{table.origin(row)}: the channel is '{cell}'. Write A for the first, B for the second, "
        "or nothing to mix them."
        for row, cell in enumerate(cells)
        if cell not in meanings
    ]
    return list(map(meanings.get, cells))


def header_of(file: Path) -> tuple[int, int]:
    """A file's sample rate and channels. Both are 1 for a bad file, which the run will name."""
    try:
        return sb.audio_header(file)[:2]
    except sb.InputError:
        return 1, 1
