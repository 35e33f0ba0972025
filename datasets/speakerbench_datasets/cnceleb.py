"""CN-Celeb 1 and 2: Chinese celebrities in eleven genres, with a published trial list."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import speakerbench as sb
from speakerbench_datasets.layout import CorpusLayout, KnownByLayout

_CREDIT = (
    "CN-Celeb. Fan et al., 'CN-Celeb: a challenging Chinese speaker recognition dataset', ICASSP "
    "2020; Li et al., 'CN-Celeb: multi-genre speaker recognition', 2022. On its makers' terms."
)


@dataclass(frozen=True)
class CnCeleb(KnownByLayout):
    """Your copy of CN-Celeb, with each video as a session and its genre as an attribute.

    If it has `eval/lists/trials.lst`, those pairs are scored on the audio in `eval`. With
    `trials=false` the speakers in `data` are split as in any other corpus.
    """

    name: ClassVar[str] = "cnceleb"
    layout: ClassVar = CorpusLayout(
        "CN-Celeb",
        "data/id00800/singing-01-001.flac",
        r"(?P<id>(?P<speaker>id\d{5})(?:-enroll|[/-](?P<session>(?P<genre>[a-z_]+)-\d+)-\d+))",
    )
    path: Path
    trials: bool = True

    def load(self) -> "sb.Corpus":
        lists = (folder / "lists/trials.lst" for folder in (self.path / "eval", self.path))
        published = tuple(filter(Path.is_file, lists))
        trials = published[0] if published and self.trials else None
        # The audio in `eval` is cut from that in `data`, so only one of them is read.
        parts = [name for name in ("data", "eval") if (self.path / name).is_dir()]
        folder = trials.parents[1] if trials else self.path.joinpath(*parts[:1])
        corpus = self.layout.read(folder, _CREDIT, trials=trials, amend=_described)
        unread = (*(f"{name}/" for name in parts if name != folder.name), *corpus.passed_over)
        return replace(corpus, passed_over=unread, published_lists=published)


def _described(each: "sb.Utterance", fields: re.Match[str]) -> "sb.Utterance":
    if not each.session:
        return replace(each, session="enroll")
    # The trial list spells a test file so, even in the release that is FLAC.
    name = each.id if "/" in each.id else f"test/{each.id}.wav"
    return replace(each, id=name, attributes={"genre": fields["genre"]})


@sb.hookimpl
def speakerbench_datasets() -> "list[type[sb.Dataset]]":
    return [CnCeleb]
