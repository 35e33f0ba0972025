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
from speakerbench.report.document import Block, Code, Markdown, Section
from speakerbench.report.wording import counted, listed, percent
from speakerbench.studies import repeating
from speakerbench.studies.declaration import Study
from speakerbench.studies.folder import copy_part, write_page
from speakerbench.studies.parts import PlannedRun, StudyRequest

_KEYS = "name", "dataset", "seed", "sample_rate", "vads", "conditions"
_SCORED_BY = "# Scored against speech labels, by the `speakerbench vad` command in report.md.\n"


def publish_detection(
    study: Study, plan: list[PlannedRun], request: StudyRequest, folder: Path
) -> bool:
    """Returns whether every detector was free of faults."""
    tables = [_scored(planned, request) for planned in plan]
    sources: list[Block] = []
    for planned in plan:
        corpus, place = load_corpus(planned.grid.dataset), planned.place
        manifest = repeating.manifest_csv(corpus.utterances, planned.source)
        write_text(folder / place / "utterances.csv", manifest)
        keys = resolved_keys(planned.grid)
        experiment = repeating.experiment_toml({key: keys[key] for key in _KEYS})
        copy_part(planned, _SCORED_BY + experiment, folder)
        listing, report = ((place / name).as_posix() for name in ("utterances.csv", "report.md"))
        source = repeating.source_text(planned.source, corpus.credit, listing)
        sources.append(Markdown(f"{source} [Its report]({report})."))
    command = shlex.join(repeating.command(study.name, [planned.source for planned in plan]))
    again = "[experiment.toml](experiment.toml) has the settings. This writes the page again:"
    # As it was saved, since --from-runs has only the folder.
    untitled = (plan[0].run_folder / "report.md").read_text("utf-8").partition("\n")[2]
    sections = [
        Section("The run", [Markdown(untitled)]),
        Section("How to repeat it", [*sources, Markdown(again), Code(command, "console")]),
    ]
    write_page(study, folder, [_finding(tables[0], plan[0].source.title)], sections)
    return not any((table["status"] == "failed").any() for table in tables)


def _scored(planned: PlannedRun, request: StudyRequest) -> pd.DataFrame:
    folder = planned.run_folder
    if not request.from_runs:
        score_grid(planned.grid, replace(request.options, out=folder), replace_run=True)
    table = pd.read_csv(folder / "vad.csv")
    grid = planned.grid
    wanted = {
        (grid.dataset.label, s.stages["vad"].label, c.label)
        for s in grid.systems
        for c in grid.conditions
    }
    if set(zip(table["dataset"], table["vad"], table["condition"], strict=True)) != wanted:
        raise InputError(f"{folder} holds another scoring: drop --from-runs")
    return table


def _finding(table: pd.DataFrame, corpus: str) -> str:
    accuracies = table.pivot_table("balanced_accuracy", "condition", "vad")
    means = accuracies.mean(skipna=False).dropna().sort_values(ascending=False)
    figures = listed([f"{percent(mean)}% for {vad}" for vad, mean in means.items()], len(means))
    return (
        f"Over {counted(len(accuracies), 'condition')} on {corpus}, balanced accuracy is {figures}."
    )
