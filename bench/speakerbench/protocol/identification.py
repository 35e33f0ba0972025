"""The protocol in which each probe meets every enrolled speaker."""

from dataclasses import dataclass, field

from speakerbench.cache.keys import generator, key_of
from speakerbench.errors import InputError, some_of
from speakerbench.protocol.clips import Take
from speakerbench.protocol.protocol import Enrolled, Protocol, Round, by_content
from speakerbench.protocol.settings import Setting
from speakerbench.protocol.splitting import Sides, Unsplittable, in_order, probes_of, split

_RESPLITTING_KEYS = "split", "enrol_utterances", "enrol_seconds"


def identification(takes: list[Take], setting: Setting, sample_rate: int, seed: int) -> Protocol:
    background = [take for take in takes if take.role == "background"]
    voiced = in_order([take for take in takes if take.role not in ("background", "dev")])
    _check_roles(voiced, setting)
    builder = _Builder(setting, sample_rate, seed, by_content(background))
    groups: dict[tuple[str, str], list[Take]] = {}
    for take in voiced:
        text = take.text if setting.text_dependent else ""
        groups.setdefault((text, take.speaker), []).append(take)
    rounds = [each for repeat in range(setting.repeats) for each in builder.rounds(groups, repeat)]
    builder.notes.insert(0, _described(voiced, setting))
    notes = tuple(dict.fromkeys(builder.notes))
    return Protocol(
        setting.label,
        setting.parameters,
        tuple(rounds),
        notes,
        _caveats(rounds) + _other_words(rounds),
    )


@dataclass
class _Builder:
    setting: Setting
    sample_rate: int
    seed: int
    background: tuple[Take, ...]
    notes: list[str] = field(default_factory=list)

    def rounds(self, groups: dict[tuple[str, str], list[Take]], repeat: int) -> list[Round]:
        divided: dict[tuple[str, str], Sides] = {}
        lacking: dict[str, list[tuple[str, str]]] = {}
        for (text, speaker), takes in sorted(groups.items()):
            try:
                divided[text, speaker] = self._sides(takes, speaker, repeat)
            except Unsplittable as lack:
                lacking.setdefault(str(lack), []).append((text, speaker))
        left_out = self._left_out(divided, lacking, repeat)
        by_text: dict[str, dict[str, Sides]] = {}
        for (text, speaker), own in divided.items():
            if speaker not in left_out:
                by_text.setdefault(text, {})[speaker] = own
        rounds = [self._round(text, sides, repeat) for text, sides in by_text.items()]
        if not any(each.probes for each in rounds):
            seconds = self.setting.test_seconds
            raise InputError(
                f"no speaker has test_seconds = {seconds:g} of test audio: lower it"
                if seconds and any(s.test for sides in by_text.values() for s in sides.values())
                else "there is no test audio: give some rows the role 'test'"
            )
        if not any(map(_known_probes, rounds)):
            raise InputError("no test audio is of an enrolled speaker: check the speakers' names")
        return [each for each in rounds if each.probes]

    def _left_out(
        self,
        divided: dict[tuple[str, str], Sides],
        lacking: dict[str, list[tuple[str, str]]],
        repeat: int,
    ) -> set[str]:
        """Each population holds the smaller ones, as all are cut from one seeded order."""
        wanted = self.setting.speakers
        unable = {speaker for groups in lacking.values() for _, speaker in groups}
        able = {speaker for (_, speaker), own in divided.items() if own.enrolment} - unable
        faults = []
        for lack, groups in lacking.items():
            names = [f"{speaker}/{text}" if text else speaker for text, speaker in groups]
            faults.append(f"these speakers ({some_of(names)}) {lack}")
        if wanted is None:
            if faults:
                raise InputError(*faults)
            return set()
        if len(able) < wanted:
            raise InputError(
                f"speakers = {wanted}, but only {len(able)} speakers can enrol", *faults
            )
        if unable:
            self.notes.append(f"Speakers were drawn from the {len(able)} who have enough audio.")
        return unable.union(sorted(able, key=lambda who: key_of(self.seed, repeat, who))[wanted:])

    def _sides(self, takes: list[Take], speaker: str, repeat: int) -> Sides:
        if takes[0].role:
            return Sides(*([t for t in takes if t.role == role] for role in ("enrol", "test")))
        rng = generator(self.seed, "split", repeat, speaker)
        return split(takes, self.setting, self.sample_rate, repeat, rng)

    def _round(self, text: str, sides: dict[str, Sides], repeat: int) -> Round:
        suffix = (f"/{text}" if text else "") + (f"#{repeat + 1}" if repeat else "")
        models = [
            Enrolled(speaker + suffix, speaker, by_content(own.enrolment))
            for speaker, own in sides.items()
            if own.enrolment
        ]
        probes = [probe for speaker, own in sides.items() for probe in self._probes(speaker, own)]
        if len(models) < 2 and (probes or not text):
            found = f"only one speaker, {models[0].speaker}," if models else "no speaker"
            saying = f" the text '{text}'" if text else ""
            raise InputError(f"{found} enrols{saying}: identification needs two speakers or more")
        return Round(tuple(models), self.background, by_content(probes), repeat)

    def _probes(self, speaker: str, sides: Sides) -> list[Take]:
        seconds = self.setting.test_seconds
        if seconds is None:
            return sides.test
        probes = probes_of(sides.test, round(seconds * self.sample_rate))
        self.notes.append(
            f"Each speaker's test audio was joined and cut into probes of {seconds:g} s, and what "
            "remained was not used."
        )
        if sides.test and not probes:
            self.notes.append(f"Speaker {speaker} has under {seconds:g} s to test, so no probe.")
        return probes


def _known_probes(each: Round) -> bool:
    enrolled = {model.speaker for model in each.models}
    return any(probe.speaker in enrolled for probe in each.probes)


def _check_roles(takes: list[Take], setting: Setting) -> None:
    def first_of(faulty: list[Take]) -> str:
        return some_of([take.source.described for take in faulty], 3)

    faults = []
    if not takes:
        faults.append("the corpus has no audio to enrol or to test")
    if any(take.role for take in takes):
        if blank := [take for take in takes if not take.role]:
            faults.append(f"some rows have a role and these have none: {first_of(blank)}")
        faults += [
            f"protocol.{key} would split again a corpus whose roles are given: drop the key, or "
            "the role column"
            for key in _RESPLITTING_KEYS
            if key in setting.chosen()
        ]
    if setting.text_dependent and (blank := [take for take in takes if not take.text]):
        faults.append(f"text_dependent needs each row's text, and these lack it: {first_of(blank)}")
    if faults:
        raise InputError(*faults)


def _described(takes: list[Take], setting: Setting) -> str:
    if takes[0].role:
        return "The split is as the corpus gives it."
    return {
        "session": "The split is by session.",
        "contiguous": "The split is in contiguous runs of utterances.",
        "random": "The split is at random.",
    }.get(
        setting.split, "The split is by session where there are several, else in contiguous runs."
    )


def _caveats(rounds: list[Round]) -> tuple[str, ...]:
    tested, shared, unlabelled, cut = (set[str]() for _ in range(4))
    for each in rounds:
        sessions = {(take.speaker, take.session) for take in each.enrolment}
        files = {(t.speaker, t.source.file) for t in each.enrolment}
        enrolled = {model.speaker for model in each.models}
        for probe in (probe for probe in each.probes if probe.speaker in enrolled):
            tested.add(probe.speaker)
            if any((probe.speaker, piece.source.file) in files for piece in probe.clip.pieces):
                cut.add(probe.speaker)
            elif (probe.speaker, probe.session) in sessions:
                (shared if probe.session else unlabelled).add(probe.speaker)
    findings = (
        (cut, "come from one recording: a split within one session"),
        (shared - cut, "share a session: a split within one session"),
        (unlabelled - cut, "have no session labels, so count as a split within one session"),
    )
    return tuple(
        f"For {len(speakers)} of {len(tested)} speakers, enrolment and test {what}, which "
        "makes every score optimistically biased."
        for speakers, what in findings
        if speakers
    )


def _other_words(rounds: list[Round]) -> tuple[str, ...]:
    """A corpus of a few words, listed word by word, is split between its words."""
    enrolled = {take.text for each in rounds for take in each.enrolment}
    tested = {(probe.name, probe.speaker, probe.text) for each in rounds for probe in each.probes}
    said = {(speaker, text) for _, speaker, text in tested}
    if 2 * len(said) > len(tested) or any(text in enrolled for _, text in said):
        return ()
    return (
        "Each speaker repeats a few texts, and no test text is in the enrolment. That is far "
        'harder than a test on the enrolled texts, which split = "random" gives.',
    )
