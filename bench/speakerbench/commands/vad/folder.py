"""The output folder of a scoring, and whose it is."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from speakerbench.cache.atomic import write_text
from speakerbench.commands.saving import format_1_attachments, other_keys
from speakerbench.commands.vad.findings import DetectorScores
from speakerbench.commands.vad.report import document
from speakerbench.report.writing import write_document
from speakerbench.results.output_folder import Layout, OutputFolder

_KEYS_FILE = "vad.json"
_MAIN_FILES = _KEYS_FILE, "vad.csv", "vad-comparisons.csv", "report.md", "report.html"
SCORING_FILES = (
    *_MAIN_FILES,
    *(f"figures/vad-{name}.{to}" for name in ("balanced-accuracy", "snr") for to in ("svg", "pdf")),
    *(f"tables/vad-{name}.tex" for name in ("balanced-accuracy", "metrics", "comparisons")),
)
SCORING = Layout("vad", _KEYS_FILE, lambda folder: [*_MAIN_FILES, *format_1_attachments(folder)])


def other_scoring(folder: Path, keys: Mapping[str, Any]) -> str:
    """How the scoring that the folder holds differs from one with these keys, if it does."""
    try:
        return other_keys(folder, dict(json.loads((folder / _KEYS_FILE).read_bytes())), keys)
    except FileNotFoundError:
        return ""
    except (OSError, ValueError, TypeError):
        return f"{folder / _KEYS_FILE} is not the record of a scoring."


def write_scores(scores: DetectorScores, keys: Mapping[str, Any], output: OutputFolder) -> None:
    staging = output.stage()
    frames = {"vad.csv": scores.table, "vad-comparisons.csv": scores.comparisons}
    write_document(document(scores), staging, frames=frames)
    write_text(staging / _KEYS_FILE, json.dumps(keys, indent=1) + "\n")
    output.commit()
