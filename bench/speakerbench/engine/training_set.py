"""The enrolment and background audio of one round."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from speakerbench.cache.keys import Key, key_of
from speakerbench.protocol.clips import Batch, Clip, Take
from speakerbench.protocol.protocol import Round


class Member(NamedTuple):
    clip: Clip
    model: str
    session: str
    text: str

    @classmethod
    def of(cls, take: Take, model: str) -> "Member":
        return cls(take.clip, model, take.session, take.text)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    models: tuple[str, ...] = ()
    enrolment: tuple[Member, ...] = ()
    background: tuple[Member, ...] = ()
    repeat: int = 0
    batches: tuple[Batch, ...] = ()
    """Those that hold its clips."""
    is_cohort: bool = False
    """Whether the background speakers are the models."""

    @classmethod
    def of(cls, each: Round, batches: list[Batch]) -> "TrainingSet":
        enrolment = [Member.of(take, model.name) for model in each.models for take in model.takes]
        background = [Member.of(take, take.speaker) for take in each.background]
        keys = {member.clip.key for member in (*enrolment, *background)}
        used = [batch for batch in batches if any(clip.key in keys for clip in batch.clips)]
        names = tuple(model.name for model in each.models)
        return cls(names, tuple(enrolment), tuple(background), each.repeat, tuple(used))

    @cached_property
    def background_only(self) -> "TrainingSet":
        return TrainingSet(background=self.background)

    @cached_property
    def cohort(self) -> "TrainingSet":
        keys = {member.clip.key for member in self.background}
        used = tuple(b for b in self.batches if any(clip.key in keys for clip in b.clips))
        speakers = tuple(sorted({member.model for member in self.background}))
        return TrainingSet(speakers, (), self.background, self.repeat, used, is_cohort=True)

    @cached_property
    def key(self) -> Key:
        members = (*self.enrolment, *self.background)
        described = (repr((m.clip.key, m.model, m.session, m.text)) for m in members)
        return key_of("training set", self.repeat, len(self.enrolment), self.is_cohort, *described)
