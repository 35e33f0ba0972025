"""The trials of a run that has no audio, under the user's own ids."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from speakerbench.cache.keys import array_key, key_of
from speakerbench.commands.score.answer_key import NO_SPEAKERS, AnswerKey, Metadata, read_answer_key
from speakerbench.commands.score.evaluation import Evaluation, TrialSet
from speakerbench.commands.score.submission import Submission
from speakerbench.contracts.arrays import Indices
from speakerbench.errors import InputError, some_of
from speakerbench.io.names import recording_name
from speakerbench.io.trial_lists import TrialFile
from speakerbench.io.utterances import UtteranceTable
from speakerbench.protocol.roles import dev_pairs, role_leaks
from speakerbench.results.attributes import Rows, with_attributes
from speakerbench.results.record import NO_AUDIO, ConditionRecord, ProtocolRecord, RunRecord
from speakerbench.results.trials import Trials

_PROTOCOL, _CONDITION = "trials", "clean"
_ROLES_UNCHECKED = (
    "The table does not give the speakers of {}, so it is not certain that they differ from those "
    "that the back end learnt from."
)


def listed_evaluation(submission: Submission, needs_dev: bool) -> Evaluation:
    metadata = Metadata.of(submission)
    table = metadata.table
    paths = filter(None, (submission.trials, submission.dev_trials))
    key, *dev_keys = (read_answer_key(path, metadata, submission.allow_leaks) for path in paths)
    background, dev_speakers = (table.with_role(r) if table else {} for r in ("background", "dev"))
    leaks = _role_leaks(key, dev_keys, background, dev_speakers, metadata.enrolment)
    if leaks and not submission.allow_leaks:
        raise InputError(*(f"{leak}, or pass --allow-leaks to mark the run." for leak in leaks))
    caveats = [f"Optimistically biased: {own.leak}." for own in (key, *dev_keys) if own.self_trials]
    caveats += [f"Optimistically biased by a {some_of(leaks, 3)}."] if leaks else []
    caveats += [] if key.knows_speakers else [NO_SPEAKERS]
    if background or dev_speakers or dev_keys:
        unknown = (own.listed.origin for own in (key, *dev_keys) if not own.knows_speakers)
        caveats += map(_ROLES_UNCHECKED.format, unknown)

    notes = [*key.notes, *(f"Read {own.listed.reading} as dev trials." for own in dev_keys)]
    dev = dev_keys[0].listed if dev_keys else None
    if table and not dev and needs_dev and (dev := _paired(table, submission.seed)):
        notes.append(f"{len(dev.test):,} dev trials were drawn from the utterances of that role.")
    order = key.listed.test.argsort(kind="stable")
    trials = _with_groups(_trials(key, order), submission.by, metadata)
    protocol = ProtocolRecord(
        label=_PROTOCOL,
        speakers=len(np.unique(trials.model_speaker)) if key.knows_speakers else 0,
        probes=len(trials.probes),
        pairs=len(order),
        audio_fingerprint="",
        trials_fingerprint=_fingerprint(key),
        caveats=tuple(caveats),
        leaks=len(leaks) + sum(own.self_trials for own in (key, *dev_keys)),
    )
    record = RunRecord(
        name=submission.title,
        dataset=submission.trials.name,
        seed=submission.seed,
        sample_rate=NO_AUDIO,
        notes=tuple(notes),
        conditions=(ConditionRecord(label=_CONDITION),),
        protocols=(protocol,),
    )
    listed = _end_to_end(key.listed, dev) if dev else key.listed

    def place(trial: int) -> str:
        origin = dev.origin if dev and trial >= len(order) else key.listed.origin
        return f"{origin}, line {listed.lines[trial]}"

    return Evaluation(
        record,
        {_PROTOCOL: trials},
        listed,
        {(_PROTOCOL, _CONDITION): order},
        place,
        lambda *_: [TrialSet(order, metadata.enrolment, background)],
        dev=np.arange(len(order), len(listed.test)),
        table=table,
        enrolment=metadata.enrolment,
    )


def _trials(key: AnswerKey, order: Indices) -> Trials:
    names, speaker = np.array(key.listed.names), key.speakers.of_name
    probes, probe = np.unique(key.listed.test[order], return_inverse=True)
    models, model = np.unique(key.listed.enrol[order], return_inverse=True)
    return Trials(
        key.speakers.names, names[models], speaker[models], names[probes], speaker[probes],
        probe.astype(np.int32), model.astype(np.int32), key.target[order], identification=False,
    )  # fmt: skip


def _fingerprint(key: AnswerKey) -> str:
    """It owes nothing to the order of lines or of columns, or to what the speakers are called."""
    first_name = np.unique(key.speakers.of_name, return_index=True)[1].astype(np.int32)
    arrays = key.listed.enrol, key.listed.test, key.target, first_name[key.speakers.of_name]
    return key_of("\n".join(key.listed.names), *map(array_key, arrays))


def _with_groups(trials: Trials, by: Sequence[str], metadata: Metadata) -> Trials:
    if not by:
        return trials
    if not (table := metadata.table):
        raise InputError(f"--by {by[0]} needs a column of that name. Give --utterances a table.")
    owners = [[name] for name in trials.probes.tolist()]
    owners += [list(metadata.enrolment.get(name, [name])) for name in trials.models.tolist()]
    found = iter(table.rows_of([name for names in owners for name in names]))
    rows: list[Rows] = [[row for _ in names for row in next(found)] for names in owners]
    probes = len(trials.probes)
    return with_attributes(trials, by, rows[:probes], rows[probes:], table.origin)


def _role_leaks(
    key: AnswerKey,
    dev_keys: Sequence[AnswerKey],
    background: Mapping[str, str],
    dev: Mapping[str, str],
    enrolment: Mapping[str, Sequence[str]],
) -> list[str]:
    def speakers(keys: Sequence[AnswerKey]) -> set[str]:
        return {name for own in keys if own.knows_speakers for name in own.speakers.names.tolist()}

    def heard(own: AnswerKey) -> set[str]:
        return {recording_name(x) for name in own.listed.names for x in enrolment.get(name, [name])}

    roles = set(background.values()), {*dev.values(), *speakers(dev_keys)}, speakers([key])
    if leaks := role_leaks(*roles):
        return [leak.message for leak in leaks]
    # The start of an id may hold more folders than the speaker's, as `wav/id10270` does.
    if any(own.speakers.are_from_names for own in (key, *dev_keys)):
        leaks = role_leaks(*({name.rpartition("/")[2] for name in role} for role in roles))
    # Where speakers are not known, a shared utterance still shows.
    if not leaks and (shared := sorted(x for own in dev_keys for x in heard(own) & heard(key))):
        return [f"leak: the dev and test trials share {some_of(shared)}: drop them from one"]
    return [f"{leak.message}, or tell them apart in --utterances" for leak in leaks]


def _paired(table: UtteranceTable, seed: int) -> TrialFile | None:
    """Trials among the utterances whose role is `dev`."""
    speaker_of = table.with_role("dev")
    rows = table.rows_of(list(speaker_of)) if speaker_of else []
    speakers, sessions = list(speaker_of.values()), [row.get("session", "") for (row,) in rows]
    if (pairs := dev_pairs(speakers, sessions, seed)) is None:
        return None
    enrol, test = pairs
    target = np.equal(*np.unique(speakers, return_inverse=True)[1][pairs])
    lines = np.zeros(len(test), np.int32)
    return TrialFile(
        list(speaker_of), enrol, test, target, table.origin,
        lines=lines, repeated=enrol[:0], reading="",
    )  # fmt: skip


def _end_to_end(first: TrialFile, second: TrialFile) -> TrialFile:
    """One list, since a system's scores for both may be in any of its files."""
    position = {name: at for at, name in enumerate(dict.fromkeys([*first.names, *second.names]))}
    moved = np.array([position[name] for name in second.names], np.int32)
    return replace(
        first,
        names=list(position),
        enrol=np.append(first.enrol, moved[second.enrol]),
        test=np.append(first.test, moved[second.test]),
        target=np.concatenate([own.target for own in (first, second) if own.target is not None]),
        lines=np.append(first.lines, second.lines),
        repeated=np.append(first.repeated, second.repeated + len(first.test)),
    )
