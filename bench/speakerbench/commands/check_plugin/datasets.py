"""Checks for datasets."""

import math
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import get_args

import numpy as np

from speakerbench.commands.check_plugin.check import (
    Check,
    Checklist,
    Outputs,
    Subject,
    determinism,
    require,
)
from speakerbench.contracts.corpus import Corpus, Role, TrialList, Utterance
from speakerbench.errors import ContractError, InputError
from speakerbench.io.audio import audio_seconds
from speakerbench.registry.parameters import values_of
from speakerbench.registry.spec import files_named, with_parameters

_FILES_OPENED = 100
_LABEL_OVERHANG_SECONDS = 1.0


def _shapes(subject: Subject) -> None:
    corpus = subject.fresh().load()
    require(isinstance(corpus, Corpus), f"load returned {type(corpus).__name__}: return sb.Corpus.")
    utterances = corpus.utterances
    require(
        hasattr(utterances, "__len__") and len(utterances),
        "give sb.Corpus a list of at least one utterance, or raise sb.InputError saying why not.",
    )
    for utterance in utterances:
        _well_formed(utterance)
    require(
        len({utterance.role is None for utterance in utterances}) == 1,
        "give every utterance a role, or none.",
    )
    ids = Counter(utterance.id for utterance in utterances if utterance.id)
    for name, uses in ids.most_common(1):
        require(uses == 1, f"{uses} utterances have the id '{name}': give each its own.")
    if corpus.trials is not None:
        _well_formed_trials(corpus.trials)


def _well_formed(utterance: Utterance) -> None:
    require(
        isinstance(utterance, Utterance),
        f"the corpus holds a {type(utterance).__name__}: make each row an sb.Utterance.",
    )
    path, start, end = utterance.path, utterance.start, utterance.end
    require(isinstance(path, Path) and path.is_absolute(), f"make {path!r} an absolute Path.")
    texts = (utterance.speaker, utterance.session, utterance.text, utterance.id)
    require(
        all(isinstance(text, str) for text in texts) and utterance.speaker,
        f"{path}: give a speaker, and make speaker, session, text and id strings.",
    )
    require(
        utterance.role in (None, *get_args(Role)),
        f"{path}: change the role {utterance.role!r} to one of {', '.join(get_args(Role))}.",
    )
    require(
        0 <= start < math.inf and (end is None or start < end < math.inf),
        f"{path}: it runs from {start} to {end}. Give finite seconds, the start before the end.",
    )


def _well_formed_trials(trials: TrialList) -> None:
    columns = [trials.enrol, trials.test, *([] if trials.target is None else [trials.target])]
    require(
        len({len(column) for column in columns}) == 1,
        "give the trial list's enrol, test and target one length.",
    )
    require(
        np.isin([trials.enrol, trials.test], np.arange(len(trials.names))).all(),
        "make the trial list's enrol and test positions in its `names`.",
    )


def _audio_is_there(subject: Subject) -> None:
    utterances = subject.fresh().load().utterances
    for utterance in utterances[:: math.ceil(len(utterances) / _FILES_OPENED)]:
        seconds = audio_seconds(utterance.path, utterance.start, utterance.end)
        require(
            not utterance.speech
            or utterance.speech.bounds[-1, 1] <= seconds + _LABEL_OVERHANG_SECONDS,
            f"{utterance.path}: its speech labels pass its end. Count seconds from `start`.",
        )


def _inputs_unchanged(subject: Subject) -> None:
    def listing() -> dict[Path, tuple[int, int]]:
        named = files_named(subject.fresh())
        files = (file for path in named for file in (path, *path.rglob("*")) if file.is_file())
        return {file: (file.stat().st_size, file.stat().st_mtime_ns) for file in files}

    before = listing()
    subject.fresh().load()
    for path, _ in sorted(before.items() ^ listing().items()):
        raise ContractError(
            f"load changed {path}. A corpus may be read-only: write under sb.data_folder()."
        )


def _sample(subject: Subject) -> Outputs:
    corpus = subject.fresh().load()
    rows = [
        repr((u.path, u.speaker, u.session, u.text, u.start, u.end, u.role, u.id))
        for u in corpus.utterances
    ]
    trials = corpus.trials
    pairs = [] if trials is None else [list(trials.names), trials.enrol, trials.test]
    return [np.array(rows, object), *map(np.asarray, pairs)]


def _empty_folder(subject: Subject) -> None:
    dataset = subject.fresh()
    with tempfile.TemporaryDirectory() as name:
        empty = Path(name)
        if hasattr(dataset, "recognise") and not getattr(dataset, "fallback", False):
            require(
                dataset.recognise(empty) is None,
                "recognise claimed an empty folder. Return None unless the layout is this one.",
            )
        named = [(p.name, v) for p, v in values_of(dataset) if isinstance(v, Path)]
        if folders := {name: empty for name, path in named if path.is_dir()}:
            with suppress(InputError):
                with_parameters(dataset, **folders).load()


CHECKLIST = Checklist(
    Check("shapes and finite values", _shapes, "It must load the corpus that it was given."),
    (
        Check("audio is there", _audio_is_there, "List audio files that exist, and parts in them."),
        Check("inputs left unchanged", _inputs_unchanged, "Write nothing into the corpus."),
        determinism(
            _sample,
            "loading twice gave two corpora. Sort what is listed, and seed any random choice.",
        ),
        Check(
            "an empty folder",
            _empty_folder,
            "Raise sb.InputError, naming what is missing, for a folder in another layout.",
        ),
    ),
    _sample,
)
