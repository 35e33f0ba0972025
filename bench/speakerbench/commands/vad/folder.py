"""The output folder of a scoring, and whose it is."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from speakerbench.cache.atomic import write_text
from speakerbench.commands.vad.findings import DetectorScores
from speakerbench.commands.vad.report import document
from speakerbench.report.tables import write_csv
from speakerbench.report.writing import write_document
from speakerbench.results.folder import RECORD_FILE
from speakerbench.results.output_folder import ADVICE

_KEYS_FILE = "vad.json"
_WRITTEN = (_KEYS_FILE, "vad.csv", "vad-comparisons.csv", "report.md", "report.html")


def conflict(folder: Path, keys: Mapping[str, Any]) -> str:
    """Why writing the scoring with these keys there would lose something, if it would."""
    if (folder / RECORD_FILE).exists():
        return f"{folder} holds a run, whose report this would replace. {ADVICE}"
    try:
        held = dict(json.loads((folder / _KEYS_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        found = [name for name in _WRITTEN if (folder / name).exists()]
        return f"{folder} already holds a {found[0]}. {ADVICE}" if found else ""
    if differing := [key for key in keys if held.get(key) != keys[key]]:
        return f"{folder} holds another scoring, which differs in {', '.join(differing)}. {ADVICE}"
    return ""


def write_scores(scores: DetectorScores, keys: Mapping[str, Any]) -> None:
    # The keys go first, so that the same command may finish what a full disk broke off.
    write_text(scores.folder / _KEYS_FILE, json.dumps(keys, indent=1) + "\n")
    write_csv(scores.table, scores.folder / "vad.csv")
    write_csv(scores.comparisons, scores.folder / "vad-comparisons.csv")
    write_document(document(scores), scores.folder)
