"""A study of voice detectors against speech labels. Its page holds the whole `vad` report."""

import shlex
from dataclasses import replace
from pathlib import Path

import pandas as pd

from speakerbench.cache.atomic import write_text
from speakerbench.commands.run_record import resolved_keys
from speakerbench.commands.vad.benchmark import score_grid
from speakerbench.engine.plan import load_corpus
from speakerbench.errors import InputError
from speakerbench.report import escape
from speakerbench.report.wording import counted, listed, percent
from speakerbench.results.json_files import write_json
from speakerbench.studies import repeating
from speakerbench.studies.declaration import Study
from speakerbench.studies.folder import SUMMARY_FILE, Summary, copy_report, opening
from speakerbench.studies.parts import Planned, Request

_KEYS = "name", "dataset", "seed", "sample_rate", "vads", "conditions"
_SCORED_BY = "# Scored against speech labels, by the `speakerbench vad` command in report.md.\n"


def publish_detection(study: Study, plan: list[Planned], request: Request, folder: Path) -> bool:
    """Returns whether every detector was free of faults."""
    tables = [_scored(planned, request) for planned in plan]
    first = plan[0]
    report = (first.run_folder / "report.md").read_text("utf-8").partition("\n")[2]
    finding = _finding(tables[0], first.source.title)
    pieces = [*opening(study, [finding]), "## The run", report, "## How to repeat it"]
    corpora = [load_corpus(planned.grid) for planned in plan]
    for planned, corpus in zip(plan, corpora, strict=True):
        manifest = (planned.place / "utterances.csv").as_posix()
        pieces.append(repeating.source_text(planned.source, corpus.credit, manifest))
        pieces[-1] += f" [Its report]({(planned.place / 'report.md').as_posix()})."
    command = shlex.join(repeating.command(study.name, [planned.source for planned in plan]))
    pieces.append(
        "[experiment.toml](experiment.toml) has the settings. This writes the page again:"
    )
    pieces.append(escape.markdown_block(command, "console"))
    write_text(folder / "README.md", "\n\n".join(piece.strip() for piece in pieces) + "\n")
    for planned, corpus in zip(plan, corpora, strict=True):
        copy_report(planned.run_folder, folder / planned.place)
        manifest = repeating.manifest_csv(corpus.utterances, planned.source)
        write_text(folder / planned.place / "utterances.csv", manifest)
        keys = resolved_keys(planned.grid)
        experiment = repeating.experiment_toml({key: keys[key] for key in _KEYS})
        write_text(folder / planned.place / "experiment.toml", _SCORED_BY + experiment)
    summary = Summary(title=study.title, question=study.question, finding=finding)
    write_json(folder / SUMMARY_FILE, summary)
    return not any((table["status"] == "failed").any() for table in tables)


def _scored(planned: Planned, request: Request) -> pd.DataFrame:
    folder = planned.run_folder
    if not request.from_runs:
        score_grid(planned.grid, replace(request.options, out=folder), replace_run=True)
    table = pd.read_csv(folder / "vad.csv")
    grid = planned.grid
    wanted = {
        (grid.dataset.label, s.vad.label, c.label) for s in grid.systems for c in grid.conditions
    }
    if set(zip(table["dataset"], table["vad"], table["condition"], strict=True)) != wanted:
        raise InputError(f"{folder} holds another scoring: drop --from-runs")
    return table


def _finding(table: pd.DataFrame, corpus: str) -> str:
    accuracies = table.pivot_table("balanced_accuracy", "condition", "vad")
    means = accuracies.mean(skipna=False).dropna().sort_values(ascending=False)
    figures = listed([f"{percent(mean)}% for {vad}" for vad, mean in means.items()], len(means))
    return escape.markdown(
        f"Over {counted(len(accuracies), 'condition')} on {corpus}, balanced accuracy is {figures}."
    )
