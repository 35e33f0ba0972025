"""The sections of a page that need more than a table of means. Most show the first protocol."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from speakerbench.report import escape
from speakerbench.report.charts import kinds
from speakerbench.report.content.answer import STAGE_NAMES
from speakerbench.report.content.view import Row
from speakerbench.report.tables import Column, Entry, markdown_table
from speakerbench.report.wording import BLANK, counted, listed, percent, points, rate_entry
from speakerbench.stats import POOLED
from speakerbench.stats.estimates import Interval
from speakerbench.stats.grid import CLEAN, has_met
from speakerbench.stats.identification import Identifier
from speakerbench.studies.declaration import Showing, View
from speakerbench.studies.parts import Part, pairs
from speakerbench.studies.sections import Section, difference_entry, p_entry

# A note is a classifier's only way to a report. This is the wording of `mahalanobis`.
_TRAINING_NOTE = re.compile(r"classifies (\d+) of its (\d+) (?:surviving )?training samples")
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


def standings(part: Part, showing: Showing) -> Section:
    analysis, protocol = part.analysis, _protocol(part)
    board, conditions = _board(part), analysis.pooled_conditions(protocol)
    costs = {cost.system: cost for cost in analysis.run.costs if cost.protocol == protocol}
    columns: list[str | Column] = [
        Column("Rank", True), "System", Column("Accuracy (%)", True), Column("Clean", True),
        Column("New to all", True), Column("EER (%)", True), Column("Cost (s/h)", True),
        Column("Training (s)", True), "Met in training",
    ]  # fmt: skip
    rows: list[list[str | Entry]] = [
        [
            str(row["rank"]),
            row["system"],
            rate_entry(row["accuracy"], row["accuracy_low"], row["accuracy_high"], row["tied"]),
            rate_entry(row["clean"]),
            rate_entry(row["unmet"]),
            percent(row["eer"]) + (" (cohort)" if row["score_norm"] == "cohort" else ""),
            f"{cost.seconds_per_hour:.1f}" if (cost := costs.get(row["system"])) else BLANK,
            f"{cost.training_seconds:.1f}" if cost else BLANK,
            row["met"] or "nothing",
        ]
        for row in board.to_dict("records")
    ]
    names = list(board["system"])
    means = [[_accuracy(part, name, label) for label in conditions] for name in names]
    chart = kinds.HeatChart(
        f"Probes identified (%), {part.source.title}", names, [*map(_plain, conditions)], means
    )
    unmet = [
        label
        for label in conditions
        if label != CLEAN and not any(has_met(s, label) for s in analysis.record.systems)
    ]
    methods = [[row[key] for key in ("system", *STAGE_NAMES)] for row in board.to_dict("records")]
    path = _figure_path(part, "standings")
    blocks = [
        f"![Accuracy of each system under each condition]({path})",
        f"Accuracy and EER are means over the {counted(len(conditions), 'condition')}, with a 95% "
        "interval. Bold marks the best and those that a paired test cannot tell from it. "
        '"New to all" is the mean over what no system met in training: '
        f"{escape.markdown('; '.join(map(_plain, unmet))) or 'none'}. Cost is processor seconds "
        "for an hour of test audio. It and the training time vary with the machine and its load. "
        "A cohort EER is flattered, as its cohort holds the true speaker.",
        markdown_table(columns, rows),
        "Each system is made of these methods.",
        markdown_table(["System", "VAD", "Features", "Classifier"], methods),
    ]
    return Section("Standings", blocks, {path: chart}, _in_noise(part, showing, unmet))


def ablation(part: Part, _: Showing) -> Section:
    analysis, protocol = part.analysis, _protocol(part)
    whole, conditions = analysis.record.baseline["system"], analysis.pooled_conditions(protocol)
    by_system = _baseline_tests(part)
    columns: list[str | Column] = ["System", *(Column(_plain(one), True) for one in conditions)]
    columns += [Column("Mean change (points)", True), Column("p (Holm)", True), "Verdict"]
    rows = []
    for name in analysis.grids[protocol].ranked:
        row: list[str | Entry] = [name, *(percent(_accuracy(part, name, c)) for c in conditions)]
        if test := by_system.get(name):
            row += _test_entries(test)
        rows.append(row + [""] * (len(columns) - len(row)))
    caption = escape.markdown(
        f"Accuracy in percent. Each row changes one thing of {whole}, and is tested against it. "
        "Training is random, and each row is one training."
    )
    return Section(
        f"What each ingredient of `{whole}` adds", [caption, markdown_table(columns, rows)]
    )


def baseline(part: Part, _: Showing) -> Section:
    tests = sorted(_baseline_tests(part).values(), key=lambda test: -test["difference"])
    columns: list[str | Column] = [
        "System", Column("Difference (points)", True), Column("p (Holm)", True), "Verdict",
    ]  # fmt: skip
    rows = [[test["system"], *_test_entries(test)] for test in tests]
    references = listed(list(dict.fromkeys(test["reference"] for test in tests)))
    caption = escape.markdown(
        f"Each system's accuracy less that of {references}, over all conditions. These are the "
        "full report's tests, corrected apart from the claims."
    )
    return Section("Every system against the baseline", [caption, markdown_table(columns, rows)])


def snr_curves(part: Part, showing: Showing) -> Section:
    families: dict[str, dict[float, str]] = {}
    for condition in part.analysis.record.conditions:
        if condition.snr is not None:
            families.setdefault(condition.family, {})[condition.snr] = condition.label
    every = part.analysis.record.systems
    systems = {one.features: one.name for one in every if one.name in showing.systems}
    plots = []
    for family, labels in families.items():
        snrs = sorted(labels)
        series = [
            kinds.Series(label, snrs, [_accuracy(part, name, labels[s]) for s in snrs], style=style)
            for style, (label, name) in enumerate(systems.items())
        ]
        plots.append(kinds.Plot(_plain(family), series))
    chart = kinds.LineChart(kinds.Axis("SNR (dB)"), kinds.Axis("Accuracy (%)", "percent"), plots)
    path = _figure_path(part, "claims-in-noise")
    columns: list[str | Column] = ["Features", *(Column(plot.title, True) for plot in plots)]
    rows = [
        [name, *(_largest_gain(plot.series[at], plot.series[0]) for plot in plots)]
        for at, name in enumerate(systems)
        if at
    ]
    blocks = [
        f"![Accuracy against SNR]({path})",
        escape.markdown(
            'The paper gives its gains in noise as "up to". These are ours over '
            f"{next(iter(systems))}, in points, each at its best SNR. A largest value flatters, so "
            "the claims test the mean."
        ),
        markdown_table(columns, rows),
    ]
    return Section("In noise", blocks, {path: chart})


def _largest_gain(curve: kinds.Series, reference: kinds.Series) -> str:
    gains = np.subtract(curve.y, reference.y)
    best = int(gains.argmax())
    return (
        BLANK
        if np.isnan(gains[best])
        else f"{points(gains[best])} at {np.asarray(curve.x)[best]:g} dB"
    )


def mixture_curves(part: Part, _: Showing) -> Section:
    plots = []
    for protocol, cells in part.cells({"condition": "*snr=*"}).groupby("protocol", sort=False):
        series = []
        for style, (vad, own) in enumerate(cells.groupby("vad", sort=False)):
            sizes = own.groupby("components")
            means = [part.analysis.mean(str(protocol), pairs(one)).value for _, one in sizes]
            series.append(kinds.Series(str(vad), np.unique(own["components"]), means, style=style))
        plots.append(kinds.Plot(str(protocol).partition(",")[0], series))
    axes = kinds.Axis("Gaussians", "log"), kinds.Axis("Accuracy in noise (%)", "percent")
    path = _figure_path(part, "detectors-in-noise")
    blocks = [f"![Accuracy in noise with each detector, by the size of the mixture]({path})"]
    return Section("Each detector in noise", blocks, {path: kinds.LineChart(*axes, plots)})


def training_accuracy(part: Part, showing: Showing) -> Section:
    protocol = _protocol(part)
    rows: list[list[str | Entry]] = []
    for name in part.analysis.grids[protocol].ranked:
        right, samples = _training_counts(part, name)
        held_out = part.analysis.mean(protocol, [(name, CLEAN)])
        rows.append(
            [
                name,
                f"{showing.paper[name]:g}" if name in showing.paper else BLANK,
                Entry(percent(right / samples), detail=f"{right} of {samples}")
                if samples
                else BLANK,
                rate_entry(held_out.value, held_out.low, held_out.high),
            ]
        )
    columns: list[str | Column] = [
        "System", Column("Paper", True), Column("On the training samples, not held out", True),
        Column("Held out", True),
    ]  # fmt: skip
    caption = (
        "Accuracy in percent, over all texts, with 95% intervals. The classifier counts how many "
        "of its own training samples it gets right; after pruning, only the survivors are left to "
        "count. No ranking or test uses that figure. The paper's figures may belong with the "
        "pruned rows. The full report's notes give the coefficients that the stepwise choice kept."
    )
    blocks, finding = [caption, markdown_table(columns, rows)], _pruning(part, *showing.systems)
    return Section("Training samples and held-out speech", blocks, finding=finding)


def confusions(part: Part, showing: Showing) -> Section:
    protocol, (system,) = _protocol(part), showing.systems
    trials, grid = part.analysis.run.trials[protocol], part.analysis.grids[protocol]
    speakers = [str(speaker) for speaker in trials.speakers]
    identifier, size = Identifier.of(trials), len(speakers)
    if not identifier or size > _MOST_SPEAKERS_DRAWN or (system, CLEAN) not in grid.measured:
        return Section("", [])
    outcomes = identifier.outcomes(part.analysis.run.scores(grid.scored_cell(system, CLEAN)))
    counts = np.diag(np.bincount(trials.probe_speaker[outcomes.correct], minlength=size))
    mistakes = part.analysis.confusions(protocol, system, [CLEAN], most=size**2)
    for speaker, taken_for, count, _ in mistakes.itertuples(index=False):
        counts[speakers.index(speaker), speakers.index(taken_for)] = count
    if (unanswered := identifier.probes - counts.sum(axis=1)).any():
        counts = np.column_stack([counts, unanswered])
    path = _figure_path(part, "confusion-matrix")
    caption = escape.markdown(f"Whom {system} takes each speaker for, on held-out speech.")
    charts = {path: kinds.confusion_chart(speakers, counts)}
    return Section("Confusion matrix", [caption, f"![Confusion matrix]({path})"], charts)


def effects(part: Part, _: Showing) -> Section:
    frame = part.analysis.effects
    frame = frame[frame["protocol"] == _protocol(part)]
    spreads = []
    for stage, name in STAGE_NAMES.items():
        if len(methods := frame[frame["stage"] == stage]) > 1:
            best, worst = methods.iloc[0], methods.iloc[-1]
            spreads.append((best["mean"] - worst["mean"], name, best["method"], worst["method"]))
    spreads.sort(reverse=True)
    columns: list[str | Column] = ["Stage", "Best", "Worst", Column("Points between them", True)]
    rows = [[name, best, worst, f"{100 * gap:.1f}"] for gap, name, best, worst in spreads]
    blocks = [
        "Each method's accuracy is averaged over the rest of the grid. Bars are 95% intervals.",
        f"![The effect of each method]({_figure_path(part, 'stage-effects')})",
        markdown_table(columns, rows),
    ]
    gaps = listed([f"{100 * gap:.1f} points with the {name}" for gap, name, _, _ in spreads])
    finding = (
        f"From the worst choice to the best, mean accuracy on {part.source.title} moves by {gaps}."
    )
    return Section("The effect of each stage", blocks, finding=escape.markdown(finding))


VIEWS: dict[View, Callable[[Part, Showing], Section]] = {
    "standings": standings,
    "ablation": ablation,
    "baseline": baseline,
    "snr_curves": snr_curves,
    "mixture_curves": mixture_curves,
    "training_accuracy": training_accuracy,
    "confusions": confusions,
    "effects": effects,
}


def _in_noise(part: Part, showing: Showing, unmet: Sequence[str]) -> str:
    """The first system beside the best of the rest, in the noises that favour neither."""
    ours, *papers = showing.systems
    grid = part.analysis.grids[_protocol(part)]
    noises = [c for c in part.analysis.record.conditions if c.snr is not None and c.label in unmet]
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
    caveat = ", which flatters it a little" * (part.source.key == showing.flattered_on)
    return escape.markdown(
        f"In noises that it never trained on, at {levels} dB, {ours} identifies "
        f"{percent(means[ours])}% of probes and the best of the papers' systems "
        f"{percent(means[best])}% (on {part.source.title}{caveat})."
    )


def _pruning(part: Part, whole: str, pruned: str) -> str:
    counts = [_training_counts(part, name) for name in (whole, pruned)]
    if not all(samples for _, samples in counts):
        return ""
    before, after = (percent(right / samples) for right, samples in counts)
    held_before, held_after = (percent(_accuracy(part, name, CLEAN)) for name in (whole, pruned))
    return escape.markdown(
        f"On {part.source.title}, pruning misclassified samples takes the coefficients {whole} "
        f"from {before}% right to {after}% on the training samples that remain, and from "
        f"{held_before}% to {held_after}% on held-out speech."
    )


def _training_counts(part: Part, system: str) -> tuple[int, int]:
    """The samples classified rightly, and all of them, over every text."""
    notes = part.analysis.grids[_protocol(part)].cells[system, CLEAN].notes
    counts = _TRAINING_NOTE.findall(" ".join(notes))
    return sum(int(right) for right, _ in counts), sum(int(samples) for _, samples in counts)


def _baseline_tests(part: Part) -> dict[str, Row]:
    wanted = _protocol(part), POOLED, "accuracy", "baseline"
    return {
        test["system"]: test
        for test in part.analysis.comparisons.to_dict("records")
        if (test["protocol"], test["condition"], test["metric"], test["against"]) == wanted
    }


def _test_entries(test: Row) -> list[str | Entry]:
    change = Interval(test["difference"], test["difference_low"], test["difference_high"])
    return [difference_entry(change), p_entry(test["p_holm"]), test["verdict"]]


def _protocol(part: Part) -> str:
    return part.analysis.record.protocols[0].label


def _board(part: Part) -> pd.DataFrame:
    board = part.analysis.leaderboard
    return board[(board["protocol"] == _protocol(part)) & board["rank"].notna()]


def _accuracy(part: Part, system: str, condition: str) -> float:
    grid = part.analysis.grids[_protocol(part)]
    if grid.cells[system, condition].status == "not_applicable":
        return math.nan
    return grid.pool(system, [condition]).value


def _figure_path(part: Part, name: str) -> str:
    return (part.place / "figures" / f"{name}.svg").as_posix()


def _plain(condition: str) -> str:
    for pattern, name in _PLAIN_NAMES.items():
        if found := re.fullmatch(pattern, condition):
            return found.expand(name)
    return condition
