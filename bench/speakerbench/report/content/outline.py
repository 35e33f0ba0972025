"""The order of a run's report."""

from collections.abc import Sequence

from speakerbench.report.content import appendix, calibration, conditions, det, diagnosis, protocols
from speakerbench.report.content.answer import answer, cautions, overall_answer
from speakerbench.report.content.groups import groups
from speakerbench.report.content.leaderboard import against_baseline, leaderboard
from speakerbench.report.content.pairs import pair_picker
from speakerbench.report.content.titles import corpus_title, run_title
from speakerbench.report.content.view import STAGE_NAMES, ProtocolView, views_of
from speakerbench.report.document import Block, Chapter, Document, Paragraph, Section
from speakerbench.report.wording import capitalised, counted
from speakerbench.results.record import RunRecord
from speakerbench.stats import Analysis


def run_report(analysis: Analysis) -> Document:
    record, views = analysis.record, views_of(analysis)
    several = len(views) > 1
    return Document(
        run_title(record),
        facts(record),
        opening(record, views),
        [
            Section("Across protocols", protocols.sweep(views) if several else []),
            Section("Failures", appendix.failures(analysis)),
            Section("Notes", appendix.notes(record)),
            Section("Repeat this run", appendix.repeating(record)),
        ],
        [_chapter(view, several) for view in views],
        systems={
            system.name: {
                capitalised(title): method
                for stage, title in STAGE_NAMES.items()
                if system.features and (method := getattr(system, stage))
            }
            for system in record.systems
        },
    )


def facts(record: RunRecord) -> str:
    return f"{corpus_title(record.dataset)}: {size(record)}"


def size(record: RunRecord) -> str:
    counts = [counted(len(record.systems), "system"), counted(len(record.conditions), "condition")]
    if len(record.protocols) == 1:
        only = record.protocols[0]
        counts += [counted(only.speakers, "speaker")] if only.speakers else []
        counts += [counted(only.probes, "probe")]
    else:
        counts.append(counted(len(record.protocols), "protocol"))
    return ", ".join(counts)


def opening(record: RunRecord, views: Sequence[ProtocolView]) -> list[Block]:
    tops = [row["system"] for view in views for row in view.rivals if row["tied"]]
    tops += [row["system"] for view in views for row in view.rivals[:2]]
    blocks: list[Block] = [
        Paragraph(answer(views[0]) if len(views) == 1 else overall_answer(views), "answer", tops),
        *(Paragraph(caution, "caveat") for caution in cautions(record, views)),
    ]
    return [*blocks, protocols.protocol_table(views)] if len(views) > 1 else blocks


def _chapter(view: ProtocolView, several: bool) -> Chapter:
    metric = view.metric_heading.removesuffix(" (%)")
    return Chapter(
        view.protocol.label,
        [
            Section("Leaderboard", leaderboard(view)),
            Section("Any two systems", pair_picker(view)),
            Section("Against the baseline", against_baseline(view)),
            Section(f"{metric} against SNR", conditions.snr_curves(view)),
            Section("By condition", [*conditions.heat_map(view), *conditions.active_snrs(view)]),
            Section("Groups", groups(view)),
            Section("Stage effects", diagnosis.stage_effects(view)),
            Section("DET curves", det.det_curves(view)),
            Section("Calibration", calibration.bayes_errors(view)),
            Section(f"{metric} against cost", diagnosis.cost(view)),
            Section("Most confused speakers", diagnosis.confusions(view)),
            Section("Every metric", conditions.every_metric(view)),
        ],
        [Paragraph(answer(view)), Paragraph(f"{view.size}.", "caption")] if several else [],
        [row["system"] for row in view.board if row["tied"]],
    )
