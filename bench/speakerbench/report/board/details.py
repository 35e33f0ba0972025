"""What a board says of its entries, its suite and its method, and how to enter."""

import shlex

from speakerbench.report.board.view import BoardView
from speakerbench.report.document import Block, Bullets, Code, Fields, Folded, Listing, Paragraph
from speakerbench.report.tables import Header, ReportTable, TableEntry
from speakerbench.stats.entries import FrozenTask

METHOD = (
    Bullets(
        [
            "An error is the distance from the metric's best value: 1 minus accuracy, or the EER "
            "itself. It is averaged over a task's conditions, and then over tasks with equal "
            "weight. It depends on no other entry.",
            "Intervals treat speakers as the sample. Tasks on one corpus share speakers, and "
            "corpora are independent.",
            "A rank range comes from a system's paired t tests against every other, with Holm's "
            "correction. Their level is 2.5%, to allow for errors that come from a few speakers. "
            "A range holds that system's true rank with 95% confidence, though all the ranges "
            "together may not.",
            "Verified means that a maintainer ran the entry again and got its figures. Any other "
            "is self-reported. Nothing checks an entry's description, training data or cost.",
            "scores.csv has every error and rank, and entries.csv has each entry's details.",
        ]
    ),
)


def fields(view: BoardView, name: str) -> dict[str, str]:
    """By label. What the entry does not give is blank."""
    entry = view.entries[name]
    stages = "; ".join(f"{stage}: {method}" for stage, method in entry.system.items())
    mark = view.standings.board.verified.get(name)
    tolerance = f" to within {mark.tolerance:g}" if mark and mark.tolerance else ""
    return {
        "Authors": entry.authors,
        "Description": entry.description,
        "Paper": entry.paper,
        "Code": entry.code,
        "Licence": entry.licence,
        "Training data": "; ".join(entry.training_data),
        "Parameters": "" if entry.parameters is None else str(entry.parameters),
        "Cost": "" if entry.cost is None else f"{entry.cost:g}",
        "Entered as": entry.source,
        "System": stages,
        "Status": view.status(name) + tolerance,
        "Notes": "; ".join(view.flags(name)),
        "Incomplete": view.standings.incomplete.get(name, ""),
        "Command": entry.command,
    }


def systems(view: BoardView) -> list[Block]:
    blocks: list[Block] = []
    for name, entry in view.entries.items():
        texts = fields(view, name)
        if entry.parameters is not None:
            texts["Parameters"] = f"{entry.parameters:,}"
        if entry.cost is not None:
            texts["Cost"] = f"{entry.cost:,g} processor seconds for an hour of audio"
        command = [Code(texts.pop("Command"), "sh")] if entry.command.strip() else []
        shown = {
            label: text.strip() or "not given"
            for label, text in texts.items()
            if text or label not in ("Notes", "Incomplete")
        }
        blocks.append(Folded(name, [Fields(shown, ("Paper", "Code")), *command], name))
    return blocks


def suite(view: BoardView) -> list[Block]:
    tasks = view.suite.tasks
    counts = [Header(heading, True) for heading in ("Speakers", "Probes", "Trials", "Conditions")]
    rows: list[list[str | TableEntry]] = [
        [t.name, t.corpus, view.task_metrics[t.name].title, *_sizes(t)] for t in tasks
    ]
    table = ReportTable.of(["Task", "Corpus", "Metric", *counts], rows)
    prints = [[t.name, t.protocol.audio_fingerprint, t.protocol.trials_fingerprint] for t in tasks]
    notes = [f"{task.name}: {note}" for task in tasks for note in task.protocol.notes]
    return [
        *[Paragraph(view.suite.description)] * bool(view.suite.description),
        Listing(table),
        *(Paragraph(f"{t.name}: {text}", "caveat") for t in tasks for text in t.protocol.caveats),
        *[Folded("Notes", [Bullets(notes)])] * bool(notes),
        Folded("Fingerprints", [Listing(ReportTable.of(["Task", "Audio", "Trials"], prints))]),
        *[Paragraph(view.suite.credit, "caption")] * bool(view.suite.credit),
    ]


def _sizes(task: FrozenTask) -> list[TableEntry]:
    counts = len(task.speakers), task.protocol.probes, task.protocol.pairs, len(task.conditions)
    return [TableEntry(f"{count:,}", count) for count in counts]


def how_to_enter(view: BoardView) -> list[Block]:
    named = f"BOARD/{view.suite.source}" if view.suite.source else view.suite.name
    return [
        Paragraph(
            "Anyone may enter, with plugins, a pretrained model, or embeddings or scores made "
            "elsewhere. The first command writes an entry into a copy of the board's folder, and "
            "the second builds this site from it. Then offer the entry's folder to the board's "
            "maintainers. speakerbench's docs/leaderboard.md has the details."
        ),
        Code(
            f"speakerbench submit {shlex.quote(named)} --name NAME [system flags] --out BOARD\n"
            "speakerbench leaderboard BOARD --out SITE",
            "sh",
        ),
    ]
