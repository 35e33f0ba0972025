"""The sections of a page that need more than a table of means. Most show the first protocol."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from speakerbench.report.charts import kinds
from speakerbench.report.content import leaderboard
from speakerbench.report.content.answer import stage_gaps
from speakerbench.report.content.conditions import heat_chart
from speakerbench.report.content.diagnosis import stage_effects
from speakerbench.report.content.view import NARROW_BAND, STAGE_NAMES
from speakerbench.report.document import Figure, Listing, Paragraph
from speakerbench.report.tables import BLANK, Header, ReportTable, TableEntry, TableRow
from speakerbench.report.wording import capitalised, listed, percent, points, rate_entry
from speakerbench.stats.grid import CLEAN, has_met
from speakerbench.stats.identification import Identifier
from speakerbench.studies.declaration import Showing
from speakerbench.studies.parts import StudyRun, pairs
from speakerbench.studies.sections import Topic

_MOST_SPEAKERS_DRAWN = 60
_PLAIN_NAMES = {
    r"awgn\(snr=(\d+)\)": r"white noise, \1 dB",
    r"babble\(snr=(\d+)\)": r"babble, \1 dB",
    r"noise\(.*snr=(\d+)\)": r"recorded noise, \1 dB",
    r"reverb\(rt60=([\d.]+)\)": r"reverberation, \1 s",
    r'codec\(format="(\w+)"\)': r"\1 codec",
    r"awgn": "white noise",
    r"mix\(babble,awgn\)\+telephone": "full channel",
}


def standings(part: StudyRun, showing: Showing) -> Topic:
    view, systems = part.view, part.analysis.record.systems
    chart = heat_chart(view)
    label = f"Probes identified (%), {part.source.title}"
    chart = replace(chart, label=label, columns=[*map(_plain, chart.columns)])
    unseen = [c for c in view.pooled if c != CLEAN and not any(has_met(s, c) for s in systems)]
    caption = (
        f"{leaderboard.ranking_caption(view)} The conditions that no system saw in training are: "
        f"{'; '.join(map(_plain, unseen)) or 'none'}. Cost is processor seconds for an hour of "
        "test audio. It and the training time vary with the machine and its load."
    )
    used = [stage for stage in STAGE_NAMES if any(row[stage] != "none" for row in view.board)]
    methods = ReportTable.of(
        ["System", *(capitalised(STAGE_NAMES[stage]) for stage in used)],
        [[row[key] for key in ("system", *used)] for row in view.board],
    )
    blocks = (
        Figure(chart, "standings", "Each system under each condition."),
        Listing(leaderboard.ranking_table(view, view.board, with_cost=True), caption=caption),
        Listing(methods, caption="Each system is made of these methods."),
    )
    return Topic("Standings", blocks, _in_noise(part, showing, unseen))


def ablation(part: StudyRun, _: Showing) -> Topic:
    view, whole = part.view, part.analysis.record.baseline["system"]
    tests = leaderboard.baseline_tests(view)
    headers = {label: Header(_plain(view.heading(label)), True) for label in view.pooled}
    table = ReportTable.from_rows(
        {
            "System": name,
            **{headers[label]: percent(_accuracy(part, name, label)) for label in headers},
            **leaderboard.paired_test(view, tests.get(name)),
        }
        for name in view.grid.ranked
    )
    caption = (
        f"Accuracy in percent. Each row changes one thing of {whole}, and its mean is tested "
        "against it. Training is random, and each row is one training."
    )
    return Topic(f"What each ingredient of {whole} adds", [Listing(table, caption=caption)])


def baseline(part: StudyRun, _: Showing) -> Topic:
    note = Paragraph("These are the full report's tests, corrected apart from the claims.")
    blocks = note, *leaderboard.against_baseline(part.view)
    return Topic("Every system against the baseline", blocks)


def snr_curves(part: StudyRun, showing: Showing) -> Topic:
    every = part.analysis.record.systems
    systems = {one.features: one.name for one in every if one.name in showing.systems}
    plots = []
    for family, labels in part.view.snr_sweeps.items():
        snrs = list(labels)
        series = [
            kinds.Series(label, snrs, [_accuracy(part, name, labels[s]) for s in snrs], style=style)
            for style, (label, name) in enumerate(systems.items())
        ]
        plots.append(kinds.Plot(_plain(part.view.heading(family)), series))
    chart = kinds.LineChart(kinds.Axis("SNR (dB)"), kinds.Axis("Accuracy (%)", "percent"), plots)
    gains = ReportTable.from_rows(
        {"Features": name, **{Header(plot.title, True): _largest_gain(plot, at) for plot in plots}}
        for at, name in enumerate(systems)
        if at
    )
    caption = (
        'The paper gives its gains in noise as "up to". These are ours over '
        f"{next(iter(systems))}, in points, each at its best SNR. A largest value is "
        "optimistically biased, so the claims test the mean."
    )
    blocks = Figure(chart, "claims-in-noise", ""), Listing(gains, caption=caption)
    return Topic("In noise", blocks)


def _largest_gain(plot: kinds.Plot, at: int) -> str:
    """Of one series over the first."""
    gains = np.subtract(plot.series[at].y, plot.series[0].y)
    gain, snr = gains.max(), np.take(plot.series[at].x, gains.argmax())
    return BLANK if np.isnan(gain) else f"{points(gain)} at {snr:g} dB"


def mixture_curves(part: StudyRun, _: Showing) -> Topic:
    plots = []
    for protocol, cells in part.cells({"condition": "*snr=*"}).groupby("protocol", sort=False):
        series = []
        for style, (vad, own) in enumerate(cells.groupby("vad", sort=False)):
            sizes = own.groupby("components")
            means = [part.analysis.mean(str(protocol), pairs(one)).value for _, one in sizes]
            series.append(kinds.Series(str(vad), np.unique(own["components"]), means, style=style))
        plots.append(kinds.Plot(str(protocol).partition(",")[0], series))
    axes = kinds.Axis("Gaussians", "log"), kinds.Axis("Accuracy in noise (%)", "percent")
    chart, caption = kinds.LineChart(*axes, plots), "Accuracy by the size of the mixture."
    return Topic("Each detector in noise", [Figure(chart, "detectors-in-noise", caption)])


def training_accuracy(part: StudyRun, showing: Showing) -> Topic:
    def entries(name: str) -> TableRow:
        right, samples = _training_counts(part, name)
        held_out = part.analysis.mean(part.view.protocol.label, [(name, CLEAN)])
        counts = TableEntry(percent(right / (samples or 1)), detail=f"{right} of {samples}")
        return {
            "System": name,
            Header("Paper", True): f"{showing.paper[name]:g}" if name in showing.paper else BLANK,
            Header("On the training samples, not held out", True): counts if samples else BLANK,
            Header("Held out", True): rate_entry(held_out.value, held_out.low, held_out.high),
        }

    caption = (
        "Accuracy in percent, over all texts, with 95% intervals. The classifier counts how many "
        "of its own training samples it gets right; after pruning, only the survivors are left to "
        "count. No ranking or test uses that figure. The paper's figures may belong with the "
        "pruned rows. The full report's notes give the coefficients that the stepwise choice kept."
    )
    table = Listing(ReportTable.from_rows(map(entries, part.view.grid.ranked)), caption=caption)
    return Topic("Training samples and held-out speech", [table], _pruning(part, *showing.systems))


def confusions(part: StudyRun, showing: Showing) -> Topic:
    trials, grid, (system,) = part.view.trials, part.view.grid, showing.systems
    speakers = [str(speaker) for speaker in trials.speakers]
    identifier, size = Identifier.of(trials), len(speakers)
    if not identifier or size > _MOST_SPEAKERS_DRAWN or (system, CLEAN) not in grid.measured:
        return Topic("", [])
    outcomes = identifier.outcomes(part.analysis.run.scores(grid.scored_cell(system, CLEAN)))
    counts = np.diag(np.bincount(trials.probe_speaker[outcomes.correct], minlength=size))
    mistakes = part.analysis.confusions(grid.protocol, system, [CLEAN], most=size**2)
    for speaker, taken_for, count, _ in mistakes.itertuples(index=False):
        counts[speakers.index(speaker), speakers.index(taken_for)] = count
    if (unanswered := identifier.probes - counts.sum(axis=1)).any():
        counts = np.column_stack([counts, unanswered])
    caption = f"Whom {system} takes each speaker for, on held-out speech."
    chart = kinds.confusion_chart(speakers, counts)
    return Topic("Confusion matrix", [Figure(chart, "confusion-matrix", caption)])


def effects(part: StudyRun, _: Showing) -> Topic:
    view = part.view
    gaps = [
        f"{100 * (best['mean'] - worst['mean']):.1f} points with the {STAGE_NAMES[best['stage']]}"
        for best, worst in stage_gaps(view)
    ]
    finding = (
        f"From the worst choice to the best, mean accuracy on {part.source.title} moves by "
        f"{listed(gaps, len(STAGE_NAMES))}."
    )
    return Topic("The effect of each stage", stage_effects(view), finding * bool(gaps))


VIEWS: dict[str, Callable[[StudyRun, Showing], Topic]] = {
    view.__name__: view
    for view in (
        standings, ablation, baseline, snr_curves, mixture_curves, training_accuracy, confusions,
        effects,
    )
}  # fmt: skip


def _in_noise(part: StudyRun, showing: Showing, unseen: Sequence[str]) -> str:
    """The first system beside the best of the rest, in the noises that favour neither."""
    ours, *papers = showing.systems
    grid = part.view.grid
    noises = [c for c in part.analysis.record.conditions if c.snr is not None and c.label in unseen]
    means = {
        name: grid.pool(name, [noise.label for noise in noises]).value
        for name in showing.systems
        if noises and name in grid.ranked
    }
    rivals = [name for name in papers if name in means]
    if ours not in means or not rivals:
        return ""
    best = max(rivals, key=means.__getitem__)
    levels = listed(list(dict.fromkeys(f"{noise.snr:g}" for noise in noises)))
    caveat = ", where it is a little optimistically biased" * (
        part.source.key == showing.developed_on
    )
    return (
        f"In noises that it never trained on, at {levels} dB, {ours} identifies "
        f"{percent(means[ours])}% of probes and the best of the papers' systems "
        f"{percent(means[best])}% (on {part.source.title}{caveat})."
    )


def _pruning(part: StudyRun, whole: str, pruned: str) -> str:
    counts = [_training_counts(part, name) for name in (whole, pruned)]
    if not all(samples for _, samples in counts):
        return ""
    before, after = (percent(right / samples) for right, samples in counts)
    held_before, held_after = (percent(_accuracy(part, name, CLEAN)) for name in (whole, pruned))
    return (
        f"On {part.source.title}, pruning misclassified samples takes the coefficients {whole} "
        f"from {before}% right to {after}% on the training samples that remain, and from "
        f"{held_before}% to {held_after}% on held-out speech."
    )


def _training_counts(part: StudyRun, system: str) -> tuple[int, int]:
    """The samples classified rightly, and all of them, over every text."""
    found = part.view.grid.cells[system, CLEAN].diagnostics
    right, samples = (sum(found.get(key, ())) for key in ("training_correct", "training_samples"))
    return round(right), round(samples)


def _accuracy(part: StudyRun, system: str, condition: str) -> float:
    grid = part.view.grid
    if grid.cells[system, condition].status == "not_applicable":
        return math.nan
    return grid.pool(system, [condition]).value


def _plain(heading: str) -> str:
    label, *remark = heading.partition(NARROW_BAND)
    for pattern, name in _PLAIN_NAMES.items():
        if found := re.fullmatch(pattern, label):
            return "".join([found.expand(name), *remark])
    return heading
