"""The dev speakers' trials, and what keeps background, dev and test speakers apart."""

from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np

from speakerbench.cache.keys import generator
from speakerbench.contracts.arrays import Indices
from speakerbench.contracts.corpus import TrialList, Utterance
from speakerbench.errors import InputError
from speakerbench.protocol.clips import Take
from speakerbench.protocol.identification import identification
from speakerbench.protocol.leaks import Leak
from speakerbench.protocol.protocol import Protocol, by_content
from speakerbench.protocol.settings import Setting
from speakerbench.protocol.verification import verification

_MOST_UTTERANCES_A_SPEAKER = 20
_MOST_NON_TARGETS = 200_000


def dev_identification(takes: list[Take], setting: Setting, rate: int, seed: int) -> Protocol:
    """The dev speakers, split and cut as the test speakers are."""
    own = [replace(take, role=None) for take in takes if take.role == "dev"]
    background = [take for take in takes if take.role == "background"]
    try:
        return identification([*own, *background], replace(setting, speakers=None), rate, seed)
    except InputError as error:
        raise InputError(*(f"in the dev role, {fault}" for fault in error.args)) from None


def dev_pairs(speakers: Sequence[str], sessions: Sequence[str], seed: int) -> Indices | None:
    """Two rows of positions among dev utterances. Targets cross sessions wherever any can.

    None unless there are two speakers, and two utterances of one.
    """
    by_speaker: dict[str, list[int]] = {}
    for position, name in enumerate(speakers):
        by_speaker.setdefault(name, []).append(position)
    if not 2 <= len(by_speaker) < len(speakers):
        return None
    rng, own, pairs = generator(seed, "dev trials"), list[int](), []
    for _, spoken in sorted(by_speaker.items()):
        chosen = rng.permutation(len(spoken))[:_MOST_UTTERANCES_A_SPEAKER]
        pairs.append(np.array(np.triu_indices(len(chosen), 1)) + len(own))
        own += (spoken[position] for position in chosen)
    speaker, session = np.array([speakers, sessions])[:, own]
    targets = np.hstack(pairs)
    if (apart := session[targets[0]] != session[targets[1]]).any():
        targets = targets[:, apart]
    if len(own) ** 2 < 2 * _MOST_NON_TARGETS:
        others = np.array(np.triu_indices(len(own), 1))
    else:
        drawn = rng.integers(len(own), size=(2, _MOST_NON_TARGETS))
        others = np.unique(np.sort(drawn, axis=0), axis=1)
    kept = np.hstack((targets, others[:, speaker[others[0]] != speaker[others[1]]]))
    return np.asarray(np.array(own)[kept])


def dev_verification(takes: list[Take], seed: int) -> Protocol:
    """Pairs of dev utterances, beside a test list."""
    own = by_content([take for take in takes if take.role == "dev"])
    pairs = dev_pairs([take.speaker for take in own], [take.session for take in own], seed)
    if pairs is None:
        raise InputError("the dev role needs two speakers or more, and two utterances of a speaker")
    enrol, test = pairs
    names = [f"{position} {take.name}" for position, take in enumerate(own)]
    background = (take for take in takes if take.role == "background")
    return verification(
        dict(enumerate((*own, *background))),
        TrialList(names, enrol, test, None, "the dev role"),
        {name: [position] for position, name in enumerate(names)},
    )


def speakers_in_two_roles(protocol: Protocol, utterances: Sequence[Utterance]) -> list[Leak]:
    """A speaker with dev rows and others is one, even where nothing learns from the dev role."""
    dev = {utterance.speaker for utterance in utterances if utterance.role == "dev"}
    dev &= {utterance.speaker for utterance in utterances if utterance.role != "dev"}
    dev = dev.union(*(each.speakers for each in (protocol.dev.rounds if protocol.dev else ())))
    background = {take.speaker for take in protocol.rounds[0].background}
    return role_leaks(background, dev, set[str]().union(*(r.speakers for r in protocol.rounds)))


def role_leaks(background: Set[str], dev: Set[str], test: Set[str]) -> list[Leak]:
    """One leak for each speaker who has two of the roles."""
    return [
        Leak(
            f"leak: the {role} speaker {who} is also {other}: drop one role",
            f"the {role} speaker {who}",
            is_of_the_audio=False,
        )
        for role, other, both in (
            ("background", "enrolled or tested", background & test),
            ("dev", "enrolled or tested", dev & test),
            ("background", "a dev speaker", background & dev),
        )
        for who in sorted(both)
    ]
