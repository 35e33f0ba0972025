"""What a person would call a corpus or a run."""

import re
from pathlib import PurePosixPath

from speakerbench.results.record import RunRecord

_UNNAMED = "experiment"
_ANY_CORPUS = {"manifest", "metadata", "split", "utterances", "trials", "data", "list"}
_BY_PATH = re.compile(r'(?:manifest|folder)\((?:path=)?"((?:[^"\\]|\\.)*)".*\)')


def corpus_title(spec: str) -> str:
    """Such as `vctk` for `manifest("corpora/vctk/split.csv")`. Otherwise the reader's name."""
    if found := _BY_PATH.fullmatch(spec):
        path = PurePosixPath(re.sub(r"\\+", "/", found[1]))
        name = path.stem if spec.startswith("manifest") else path.name
        return (name in _ANY_CORPUS and path.parent.name.strip(".…")) or name or "a folder"
    return called[1] if (called := re.fullmatch(r"(\w+)\(.*\)", spec)) else spec


def run_title(record: RunRecord) -> str:
    if record.name == _UNNAMED:
        return f"Speaker recognition on {corpus_title(record.dataset)}"
    return record.name
