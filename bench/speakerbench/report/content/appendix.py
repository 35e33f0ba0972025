"""What went wrong, what a reader should know, and how to repeat the run."""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from speakerbench.report.document import Block, Bullets, Code, Either, Folded, Listing, Paragraph
from speakerbench.report.tables import Header, ReportTable, TableEntry, TableRow
from speakerbench.report.wording import counted, listed
from speakerbench.results.record import Cell, Fault, RunRecord
from speakerbench.stats import Analysis

_Key = TypeVar("_Key", bound=Hashable)

_MOST_FAULTS = 50
_MOST_ITEMS = 200
_OPEN_ITEMS = 8
_MOST_FOLDS = 20
_OPEN_NOTES = 3
_NO_SCORE = Header("No score", True, descending=True)


def cells_by_fault(record: RunRecord) -> dict[Fault, list[Cell]]:
    """One fault often fails many cells."""
    return _grouped(
        record.cells,
        lambda cell: (
            cell.faults
            or ([Fault(method="", message=cell.reason)] if cell.status == "failed" else [])
        ),
    )


def cells_by_reason(record: RunRecord) -> dict[str, list[Cell]]:
    """Those that are not applicable."""
    return _grouped(record.cells, lambda c: [c.reason] if c.status == "not_applicable" else [])


def fault_title(fault: Fault) -> str:
    line = fault.message.strip().partition("\n")[0]
    line = line if len(line) <= 300 else f"{line[:300]}..."
    return line if line.startswith(fault.method) else f"{fault.method}: {line}"


def failures(analysis: Analysis) -> list[Block]:
    record = analysis.record
    faults = cells_by_fault(record)
    blocks: list[Block] = []
    for fault, cells in list(faults.items())[:_MOST_FAULTS]:
        blocks += [
            Paragraph(fault_title(fault), "heading"),
            Paragraph(f"In {_where(record, cells)}."),
        ]
        if fault.traceback or not fault_title(fault).endswith(fault.message):
            blocks.append(Folded("Traceback", [Code(fault.traceback or fault.message)]))
    if len(faults) > _MOST_FAULTS:
        blocks.append(
            Paragraph(f"run.json has {counted(len(faults) - _MOST_FAULTS, 'more fault')}.")
        )
    if reasons := cells_by_reason(record):
        items = [f"{reason} ({_where(record, cells)})" for reason, cells in reasons.items()]
        blocks += [Paragraph("Not applicable", "heading"), *_items(items, "reason")]
    return [*blocks, *_unscored_probes(analysis)] or [Paragraph("Every probe was scored.")]


def notes(record: RunRecord) -> list[Block]:
    blocks: list[Block] = []
    if general := [*record.notes, *dict.fromkeys(_protocol_notes(record))]:
        blocks += _items(general, "note")
    if of_methods := _method_notes(record):
        blocks += [Paragraph("From the methods", "heading"), *of_methods]
    if trained := [system for system in record.systems if system.met]:
        kinds = dict.fromkeys(system.met for system in trained)
        items = [
            f"{', '.join(met)}: {listed([s.name for s in trained if s.met == met], 6)}"
            for met in kinds
        ]
        if len(trained) < len(record.systems):
            items.append("No other system declares any.")
        blocks += [Paragraph("Noise seen in training", "heading"), *_items(items, "kind")]
    if record.skipped_files:
        blocks += [Paragraph("Files left out", "heading"), *_items(record.skipped_files, "file")]
    return [
        *blocks,
        Paragraph("Statistics", "heading"),
        Paragraph(
            "One speaker's trials are correlated, so intervals and tests use cluster-robust "
            "variance, with speakers as clusters. "
            "Tests are paired on the same trials, at 5% with Holm's correction. Two "
            "systems that are not significantly different may differ by less than these trials "
            "can show."
        ),
        *([Paragraph("Credit", "heading"), Paragraph(record.credit)] if record.credit else []),
    ]


def repeating(record: RunRecord) -> list[Block]:
    audio = f"at {record.sample_rate:,} Hz" if record.sample_rate else "with no audio"
    facts = [f"Seed {record.seed}, {audio}."]
    if record.devices:
        facts.append(f"Device: {', '.join(record.devices)}.")
    facts.append(f"Dataset: {record.dataset}")
    if record.versions:
        facts.append(", ".join(f"{name} {number}" for name, number in record.versions.items()))
    facts += [
        f"Fingerprints of {p.label}: audio {p.audio_fingerprint or 'none'}, "
        f"trials {p.trials_fingerprint}"
        for p in record.protocols
    ]
    blocks: list[Block] = [Code(record.command, "console")] if record.command else []
    blocks += _items(facts, "detail")
    for title, settings in (("experiment", record.experiment), ("methods", record.methods)):
        if settings:
            text = json.dumps(settings, indent=2, ensure_ascii=False)
            blocks.append(Either([Folded(f"The {title}, with every default", [Code(text)])]))
    return blocks


def _method_notes(record: RunRecord) -> list[Block]:
    """A classifier may speak at each training, so a cell with many notes gets its own fold."""
    folded = _grouped(record.cells, lambda cell: [cell.notes] * (len(cell.notes) > _OPEN_NOTES))
    if len(folded) > _MOST_FOLDS:
        folded = {}
    by_note = _grouped(record.cells, lambda cell: () if cell.notes in folded else cell.notes)
    items = [f"{note} ({_where(record, cells)})" for note, cells in by_note.items()]
    return (_items(items, "note") if items else []) + [
        Folded(f"{counted(len(said), 'note')} on {_where(record, cells)}", [Bullets(_capped(said))])
        for said, cells in folded.items()
    ]


def _protocol_notes(record: RunRecord) -> Iterable[str]:
    for protocol in record.protocols:
        for note in protocol.notes:
            everywhere = all(note in other.notes for other in record.protocols)
            yield note if everywhere else f"In {protocol.label}: {note}"


def _unscored_probes(analysis: Analysis) -> list[Block]:
    table = analysis.table
    partial = table[table["failed"].fillna(0) > 0].sort_values(
        "failed", ascending=False, kind="stable"
    )
    if partial.empty:
        return []
    rows: list[TableRow] = [
        {
            "System": row["system"],
            "Condition": row["condition"],
            "Protocol": row["protocol"] if len(analysis.grids) > 1 else None,
            _NO_SCORE: TableEntry(f"{round(row['failed'], 2):,.15g}", row["failed"]),
        }
        for row in partial.head(_OPEN_ITEMS).to_dict("records")
    ]
    caption = (
        f"In {counted(len(partial), 'cell')}, some trials have no score, because no speech was "
        "found or a method failed. They count as wrong."
    )
    if len(partial) > len(rows):
        caption += " These have the most; the rest are in the failed column of results.csv."
    return [
        Paragraph("Trials without a score", "heading"),
        Listing(ReportTable.from_rows(rows), "", caption),
    ]


def _grouped(
    cells: Iterable[Cell], keys: Callable[[Cell], Iterable[_Key]]
) -> dict[_Key, list[Cell]]:
    groups: dict[_Key, list[Cell]] = {}
    for cell in cells:
        for key in dict.fromkeys(keys(cell)):
            groups.setdefault(key, []).append(cell)
    return groups


def _where(record: RunRecord, cells: Sequence[Cell]) -> str:
    if len(cells) == len(record.cells):
        return "every cell"
    systems = list(dict.fromkeys(cell.system for cell in cells))
    conditions = list(dict.fromkeys(cell.condition for cell in cells))
    protocols = list(dict.fromkeys(cell.protocol for cell in cells))
    text = f"{counted(len(cells), 'cell')} of {listed(systems, 4)}"
    if len(conditions) < len(record.conditions):
        text += f", under {listed(conditions, 4)}"
    return f"{text}, in {listed(protocols)}" if len(protocols) < len(record.protocols) else text


def _items(items: Sequence[str], noun: str) -> list[Block]:
    if len(items) <= _OPEN_ITEMS:
        return [Bullets(items)]
    return [Folded(counted(len(items), noun), [Bullets(_capped(items))])]


def _capped(items: Sequence[str]) -> list[str]:
    rest = [f"run.json has {len(items) - _MOST_ITEMS:,} more."] if len(items) > _MOST_ITEMS else []
    return [*items[:_MOST_ITEMS], *rest]
