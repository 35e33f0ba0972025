"""The CSV lists that SpeechBrain's recipes write."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.listing import working_folder
from speakerbench_datasets.rows import OPTIONAL, REQUIRED, corpus_of, header_of, headings_of

_PLACEHOLDER = re.compile(r"^(\$\w+|\$?\{\w+\})[/\\]")
# No recipe cuts utterances this short, so such a list counts seconds.
_FEWEST_SAMPLES = 400


@dataclass(frozen=True)
class SpeechBrain:
    """A SpeechBrain CSV: `ID`, `duration`, `wav`, `spk_id`, and `start` and `stop` in samples.

    `data_root` is the folder that a path's `$data_root` stands for. By default it is the nearest
    one, at or above the list, that holds the audio.
    """

    name: ClassVar[str] = "speechbrain"
    path: Path
    data_root: Path | None = None

    @classmethod
    def recognise(cls, path: Path) -> "SpeechBrain | None":
        found = headings_of(path)
        is_whole = "spk_id" in found and not found & {"start", "offset", "end"}
        is_ours = {"id", "duration", "wav"} <= found and (is_whole or {"start", "stop"} <= found)
        return cls(path) if is_ours else None

    def load(self) -> "sb.Corpus":
        table = sb.read_table(self.path, REQUIRED, {**OPTIONAL, "text": ("wrd", "transcript")})
        paths = [_PLACEHOLDER.sub("", path).replace("\\", "/") for path in table.cells("path")]
        folder = (self.data_root or working_folder(self.path.parent, paths)).absolute()
        columns = {**table.columns, "path": paths}
        if {"start", "end"} <= columns.keys():
            rates = list(map(cache(lambda path: header_of(folder / path)[0]), paths))
            for name, samples in zip(("start", "end"), _samples(table), strict=True):
                columns[name] = [repr(at / rate) for at, rate in zip(samples, rates, strict=True)]
        return corpus_of(replace(table, columns=columns), folder, [])


def _samples(table: "sb.Table") -> tuple[list[float], list[float]]:
    starts, stops = (list(map(sb.parse_number, table.cells(name))) for name in ("start", "end"))
    for row, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        if not (start.is_integer() and stop.is_integer() and stop - start >= _FEWEST_SAMPLES):
            raise sb.InputError(
                f"{table.origin(row)}: SpeechBrain counts `start` and `stop` in samples, and "
                f"{start:g} to {stop:g} is no utterance. If they are seconds, rename `stop` to "
                "`end`, and the file is read as a manifest."
            )
    return starts, stops


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [SpeechBrain]
