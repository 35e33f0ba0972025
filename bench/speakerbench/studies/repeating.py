"""What a stranger needs to repeat a part: its experiment, its utterances, and their source."""

import csv
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import tomli_w

from speakerbench.contracts.corpus import Utterance
from speakerbench.io.names import side
from speakerbench.protocol.names import name_of
from speakerbench.report import escape
from speakerbench.studies.declaration import CorpusSource


def experiment_toml(keys: Mapping[str, Any]) -> str:
    """Of a record's `experiment`, with every sweep spelt out."""
    return tomli_w.dumps(_stated(keys))


def manifest_csv(utterances: Sequence[Utterance], source: CorpusSource) -> str:
    """A manifest that gives the same trials."""
    paths = [Path(os.path.normpath(utterance.path)) for utterance in utterances]
    common = Path(os.path.commonpath([path.parent for path in paths]))
    columns: dict[str, Sequence[object]] = {
        "path": [_as_downloaded(path, common, source) for path in paths],
        "speaker": [utterance.speaker for utterance in utterances],
        "session": [utterance.session for utterance in utterances],
        "text": [utterance.text for utterance in utterances],
        "role": [utterance.role for utterance in utterances],
        "start": [utterance.start for utterance in utterances],
        "end": [utterance.end for utterance in utterances],
        "channel": ["" if each.channel is None else side(each.channel) for each in utterances],
        # A split follows the order of the ids. In our own corpora they are the paths.
        "id": [] if source.root else [name_of(utterance) for utterance in utterances],
    }
    used = {name: values for name, values in columns.items() if any(values)}
    text = io.StringIO()
    # The product reads this file back, so a name is not altered to suit a spreadsheet.
    csv.writer(text, lineterminator="\n").writerows([list(used), *zip(*used.values(), strict=True)])
    return text.getvalue()


def source_text(source: CorpusSource, credit: str, manifest: str) -> str:
    """Markdown. `credit` is the reader's, for a corpus that is not one of ours."""
    title = f"**{escape.markdown(source.title)}.**"
    link = f"[{manifest}]({manifest}) lists the utterances"
    if not source.download:
        return f"{title} {escape.markdown(credit)} {link}, from the folder that holds them all."
    return (
        f"{title} {source.credit} Get it from {source.download}. {link} as the download names "
        f"them: copy it to the folder that holds `{source.root}`. {source.changes}"
    ).strip()


def command(study: str, sources: Sequence[CorpusSource]) -> list[str]:
    """For a reader who has each corpus in a folder named by its key."""
    flags = (("--dataset", f"{source.key}/utterances.csv") for source in sources)
    return ["speakerbench", "study", study, *(word for flag in flags for word in flag)]


def _as_downloaded(path: Path, common: Path, source: CorpusSource) -> str:
    if source.root not in path.parts:
        return path.relative_to(common).as_posix()
    start = max(at for at, part in enumerate(path.parts) if part == source.root)
    return str(PurePosixPath(*path.parts[start:]).with_suffix(source.suffix))


def _stated(value: Any) -> Any:
    """Without what is null, which TOML cannot say, or an empty list."""
    if isinstance(value, Mapping):
        return {key: _stated(each) for key, each in value.items() if each not in (None, [])}
    return [*map(_stated, value)] if isinstance(value, list) else value
