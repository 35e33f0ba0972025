"""The ids under which a set's audio leaves. They hold no word of the corpus."""

from collections import Counter
from dataclasses import dataclass

from speakerbench.cache.keys import key_of
from speakerbench.commands.export.audio_files import Wav, Written
from speakerbench.contracts.corpus import Role
from speakerbench.engine.graph import RoundWork
from speakerbench.protocol.clips import Take
from speakerbench.protocol.protocol import Round


@dataclass(frozen=True, slots=True)
class ListedAudio:
    id: str
    owner: str
    """The model that it enrols, or a background speaker. A probe is its own."""
    speaker: str
    role: Role
    take: Take
    wav: Wav


@dataclass(frozen=True, eq=False)
class NamedSet:
    """Everything is in the order that a run's methods meet it."""

    folder: str
    round: Round
    models: list[str]
    enrolment: list[ListedAudio]
    background: list[ListedAudio]
    probes: list[list[ListedAudio]]
    """For each condition."""


def name_set(number: int, each: Round, work: RoundWork, written: Written) -> NamedSet:
    """Ids follow the samples, so that scores of other audio fit no trial."""

    def enrolled(takes: tuple[Take, ...]) -> list[tuple[Take, Wav]]:
        return [(t, written[c.key, t.clip.key]) for t in takes for c in work.enrolment_audio]

    seen: Counter[str] = Counter()

    def unique(name: str) -> str:
        seen[name] += 1
        return name if seen[name] == 1 else f"{name}-{seen[name]}"

    material = [enrolled(model.takes) for model in each.models]
    models = [
        f"s{number}m{_padded(at, len(material))}_{key_of(*(wav.stem for _, wav in own))[:6]}"
        for at, own in enumerate(material)
    ]
    out_of_set = sorted(each.speakers - {model.speaker for model in each.models})
    others = sorted({take.speaker for take in each.background})
    speakers = {
        **{name: f"u{_padded(at, len(out_of_set))}" for at, name in enumerate(out_of_set)},
        **{name: f"s{number}b{_padded(at, len(others))}" for at, name in enumerate(others)},
        **{model.speaker: name for model, name in zip(each.models, models, strict=True)},
    }

    # Kaldi wants an utterance's id to begin with its speaker's. In a list of pairs of utterances,
    # the one that enrols is the model.
    enrolment = [
        ListedAudio(
            name if each.pairs and len(own) == 1 else unique(f"{name}-{wav.stem}"),
            name, speakers[model.speaker], "enrol", take, wav,
        )
        for model, name, own in zip(each.models, models, material, strict=True)
        for take, wav in own
    ]  # fmt: skip
    background = [
        ListedAudio(unique(f"{who}-{wav.stem}"), who, who, "background", take, wav)
        for take, wav in enrolled(each.background)
        for who in [speakers[take.speaker]]
    ]
    probes = [
        [
            ListedAudio(name := unique(wav.stem), name, speakers[take.speaker], "test", take, wav)
            for take in each.probes
            for wav in [written[audio.key, take.clip.key]]
        ]
        for audio in work.probe_audio.values()
    ]
    return NamedSet(f"set-{number}", each, models, enrolment, background, probes)


def _padded(position: int, count: int) -> str:
    return str(position + 1).zfill(len(str(count)))
