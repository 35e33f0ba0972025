"""One file's picture, from specs to a PNG or PDF."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speakerbench.cache.atomic import replacing
from speakerbench.commands.inputs import inputs_of
from speakerbench.commands.show.columns import Waveform, columns
from speakerbench.commands.show.drawing import SIGNATURE, picture
from speakerbench.contracts.arrays import Seconds
from speakerbench.contracts.corpus import Utterance
from speakerbench.engine.fitting import learns_from_enrolment
from speakerbench.engine.sample_rate import at_corpus_rate
from speakerbench.engine.session import Options, temporary_session
from speakerbench.engine.steps import InMemory
from speakerbench.errors import InputError
from speakerbench.experiment import load_experiment
from speakerbench.io.audio import audio_seconds
from speakerbench.locations import locate
from speakerbench.protocol.clips import decode
from speakerbench.protocol.grid import Grid, resolve_grid
from speakerbench.registry.plugins import Registry
from speakerbench.results.output_folder import require_free_file

USUAL_SECONDS = 60.0
_USUAL_VADS = ("energy", "emd_zffpr")


@dataclass(frozen=True)
class Shown:
    path: Path
    notes: tuple[str, ...]
    faults: tuple[str, ...]


def show(
    audio: Path,
    keys: Mapping[str, Any],
    options: Options,
    start: Seconds = 0.0,
    end: Seconds | None = None,
) -> Shown:
    """`keys` are an experiment's. Raises `InputError` for bad input.

    A method that raises is named in `faults`.
    """
    audio = locate(audio, Path.cwd())
    end, notes = _end(audio, start, end)
    out = options.out or Path(f"{audio.stem}.png")
    if out.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"{out}: give --out the name of a .png or .pdf file")
    experiment = load_experiment(None, {**keys, "vads": keys.get("vads") or list(_USUAL_VADS)})
    grid = resolve_grid(experiment, Registry.load(options.plugins))
    grid = at_corpus_rate(grid, [Utterance(audio, "")])
    inputs = audio, *inputs_of(grid, None, options.plugins)
    require_free_file(out, inputs, options.overwrite, SIGNATURE.encode())
    _require_room(grid)
    rate = grid.experiment.sample_rate
    clip = InMemory(*decode(str(audio), start, end, rate))
    if not clip.samples:
        raise InputError(f"{audio} has less than one sample at {rate} Hz from {start:g} s on")
    with temporary_session(grid, Options(jobs=1, cache=False, progress=False)) as session:
        drawn, faults = columns(session, clip)
    notes += [
        f"{method.name} learns from enrolment, and here has none."
        for choice in grid.methods()
        for method in choice.parts
        if learns_from_enrolment(method) and choice.kind != "classifier"
    ]
    lengths = {
        name: row.audio.seconds for name, ((row, *_), *_) in drawn if isinstance(row, Waveform)
    }
    notes += [
        f"{name} changes the length, so its times are not those of the file."
        for name, seconds in lengths.items()
        if seconds != clip.audio.seconds
    ]
    longest = max(lengths.values(), default=clip.audio.seconds)
    content = picture(f"{audio.name}, at {rate} Hz", drawn, start, longest, out.suffix.lower()[1:])
    with replacing(out) as temporary:
        temporary.write_bytes(content)
    said = dict.fromkeys(f"{fault.method}: {fault.message}" for fault in faults)
    return Shown(out, tuple(dict.fromkeys((*grid.notes, *notes, *session.notes))), tuple(said))


def _end(audio: Path, start: Seconds, end: Seconds | None) -> tuple[Seconds | None, list[str]]:
    if not 0 <= start < math.inf or (end is not None and not start < end < math.inf):
        raise InputError("give --start and --end in seconds from 0, with the end after the start")
    if audio_seconds(audio, start, end) <= USUAL_SECONDS or end is not None:
        return end, []
    return start + USUAL_SECONDS, [f"Showing {USUAL_SECONDS:g} s. Choose with --start and --end."]


def _require_room(grid: Grid) -> None:
    for noun, most, count in (
        ("conditions", 4, len(grid.conditions)),
        ("enhancers", 6, len(grid.choices("enhancer"))),
        ("detectors", 12, len(grid.choices("vad"))),
        ("feature sets", 12, len(grid.choices("features"))),
    ):
        if count > most:
            raise InputError(
                f"one picture holds {most} {noun}, and these are {count}. Draw several pictures."
            )
