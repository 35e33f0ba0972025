"""The opening: who wins, how sure that is, and what should temper it."""

from collections import Counter
from collections.abc import Sequence

from speakerbench.report.content.view import STAGE_NAMES, ProtocolView, Row, under
from speakerbench.report.wording import counted, listed, points
from speakerbench.results.record import RunRecord
from speakerbench.results.system_names import sweeps_among
from speakerbench.stats.estimates import difference

RANKED_APART = (
    "An EER is optimistically biased by training on the evaluated speakers, or by T-norm over the "
    "enrolled models. Such EERs are ranked only among themselves."
)


def answer(view: ProtocolView) -> str:
    if not view.ranked:
        return why_unranked(view)
    return " ".join(
        filter(None, [verdict(view), _runner_up(view), _range(view), _widest_stage(view)])
    )


def overall_answer(views: Sequence[ProtocolView]) -> str:
    """For a run of several protocols, each of which has an answer of its own."""
    ranked = [view for view in views if view.ranked]
    if not ranked:
        return f"No system could be ranked in any of the {len(views)} protocols."
    tops = [
        [row["system"] for row in view.rivals if row["tied"] or not view.knows_speakers]
        for view in ranked
    ]
    always = [name for name in tops[0] if all(name in top for top in tops)]
    where = f"all {len(views)} protocols" if ranked == views else "every protocol with a ranking"
    standing = "first, or not significantly different from the first"
    if all(len(view.board) == 1 for view in views):
        across = f"One system was run in {len(views)} protocols."
    elif not always:
        across = f"No system is {standing}, in {where}."
    elif all(len(top) == 1 for top in tops):
        across = f"{always[0]} leads outright in {where}."
    else:
        verb = "is" if len(always) == 1 else "are"
        across = f"{listed(always)} {verb} {standing}, in {where}."
    largest = max(ranked, key=lambda view: (view.protocol.speakers, view.protocol.probes))
    return (
        f"{across} In {largest.protocol.label}, {verdict(largest)} {_runner_up(largest)}".rstrip()
    )


def verdict(view: ProtocolView) -> str:
    """The first ranking's result. A biased figure is never given as a plain win."""
    if bias := view.bias(view.ranked[0]):
        return f"{_first_ranking(view)} This {view.metric.title} is optimistically biased: {bias}."
    return _first_ranking(view)


def _first_ranking(view: ProtocolView) -> str:
    leader, *others = view.rivals
    mean, *bounds = view.estimate(leader)
    value, (low, high) = view.text(mean), (view.text(bound, "") for bound in bounds)
    figure = f"{value} {view.scope}" + f" (95% interval {low} to {high})" * view.knows_speakers
    name, metric = leader["system"], view.metric.title
    article = "an" if metric[:1].lower() in "aeiou" or metric.startswith("FN") else "a"
    if not others:
        return f"{name} has {article} {metric} of {figure}."
    best = f"the {'highest' if view.higher_is_better else 'lowest'} {metric}"
    if len(view.rivals) < len(view.ranked):
        best += " in its ranking"
    equal = [row["system"] for row in view.rivals if row["rank"] == 1]
    has_best = f"{name} {'shares' if len(equal) > 1 else 'has'} {best}, {figure}"
    if not view.knows_speakers:
        return f"{has_best}. The speakers are unknown, so no difference is tested."
    tied = [row["system"] for row in others if row["tied"]]
    if not tied:
        kind = "systems" if len(view.rivals) == len(view.board) else "that are ranked with it"
        rest = others[0]["system"] if len(others) == 1 else f"the other {len(others):,} {kind}"
        return f"{name} has {best}, {figure}, and is significantly better than {rest}."
    if len(equal) > len(tied):
        return f"{listed(equal)} are equal, each with {article} {metric} of {value} {view.scope}."
    return f"{has_best}, but is not significantly different from {listed(tied)}."


def _runner_up(view: ProtocolView) -> str:
    if len(view.rivals) < 2 or view.rivals[1]["rank"] == 1:
        return ""
    pair = [view.grid.pool(row["system"], view.pooled) for row in view.rivals[:2]]
    gap = difference(*pair[:: view.metric.direction])
    ends = (gap.value, gap.low, gap.high)
    value, low, high = (points(end, view.metric, view.decimals).lstrip("+") for end in ends)
    interval = f" (95% interval {low} to {high})" if gap.degrees else ""
    return (
        f"The runner-up, {view.rivals[1]['system']}, has {view.text(pair[1].value)} and is "
        f"{value}{' points' * view.metric.percent} behind{interval}."
    )


def cautions(record: RunRecord, views: Sequence[ProtocolView]) -> list[str]:
    found = [] if record.finished else ["This run did not finish. Run it again to complete it."]
    found += record.caveats
    crossed = (
        system.name for system in record.systems if system.features and system.origin != "named"
    )
    if sweeps_among(crossed) and not record.experiment.get("select"):
        found.append(
            "The winner of a sweep was picked on the test trials, so its figure is optimistically "
            "biased. To pick it on dev trials instead, give --select dev."
        )
    if record.format == 1 and any(
        c.status == "ok" and c.score_norm == "none" for c in record.cells
    ):
        found.append(
            "Version 0.1.0 wrote this run, and did not mark every method that was trained on the "
            "evaluated speakers. An unmarked EER may be optimistically biased: run it again."
        )
    for caveat in dict.fromkeys(one for protocol in record.protocols for one in protocol.caveats):
        labels = [protocol.label for protocol in record.protocols if caveat in protocol.caveats]
        everywhere = len(labels) == len(record.protocols)
        found.append(caveat if everywhere else f"In {listed(labels)}: {caveat}")
    if failed := sum(cell.status == "failed" for cell in record.cells):
        found.append(
            f"{failed:,} of {counted(len(record.cells), 'cell')} failed. In a system's mean, "
            "every trial of a failed cell counts as wrong."
        )
    if faulty := sum(cell.status == "ok" and bool(cell.faults) for cell in record.cells):
        found.append(
            f"In {counted(faulty, 'cell')}, a method failed on some probes, which count as wrong."
        )
    if record.skipped_files:
        found.append(f"The run left out {counted(len(record.skipped_files), 'bad file')}.")
    for view in views:
        found += _lacking_metrics(view)
        if view.ranked:
            found += _biases(view)
    return list(dict.fromkeys(found))


def _lacking_metrics(view: ProtocolView) -> list[str]:
    grid, found = view.grid, []
    for name in (metric.name for metric in view.analysis.record.metrics):
        if grid.metrics[name].identification and view.is_trial_list:
            found.append(f"There is no {name}: a trial list has no identification metric.")
        systems: dict[str, list[str]] = {}
        for system in grid.score_norms:
            systems.setdefault(grid.why_lacking(system, name), []).append(system)
        found += [
            f"There is no {name} for {listed(who)}: {why}." for why, who in systems.items() if why
        ]
    return found


def _biases(view: ProtocolView) -> list[str]:
    leader, found = view.ranked[0], []
    if any(view.cells[leader["system"], label]["met"] for label in view.pooled):
        found.append(
            f"{leader['system']} is tested on a kind of noise seen in its training "
            f"({leader['met']}). It may do worse in unseen noise."
        )
    if any(map(view.bias, view.ranked)):
        found.append(RANKED_APART)
    return found


def why_unranked(view: ProtocolView) -> str:
    reasons = Counter(cell["reason"] for cell in view.cells.values() if cell["status"] != "ok")
    if not reasons:
        return "No system could be ranked, as there is no condition with a result for them all."
    reason = reasons.most_common(1)[0][0].partition("\n")[0][:300]
    return (
        f"No system could be ranked: {reasons.total():,} of {counted(len(view.cells), 'cell')} "
        f"gave no scores. The {'' if len(reasons) == 1 else 'commonest '}reason: {reason}"
    )


def _range(view: ProtocolView) -> str:
    cells = [view.cells[view.ranked[0]["system"], label] for label in view.pooled]
    scored = [cell for cell in cells if cell["status"] == "ok"]
    scored.sort(key=lambda cell: cell[view.metric.name], reverse=view.higher_is_better)
    best, worst = (view.text(cell[view.metric.name]) for cell in (scored[0], scored[-1]))
    if best == worst:
        return ""
    subject = "The first one's" if any(row["tied"] for row in view.rivals[1:]) else "Its"
    return (
        f"{subject} {view.metric.title} runs from {best} {under(scored[0]['condition'])} "
        f"to {worst} {under(scored[-1]['condition'])}."
    )


def stage_gaps(view: ProtocolView) -> list[tuple[Row, Row]]:
    """The best and the worst method of each stage that the grid varies, widest gap first."""
    effects = view.rows(view.analysis.effects)
    stages = ([row for row in effects if row["stage"] == stage] for stage in STAGE_NAMES)
    ends = [(methods[0], methods[-1]) for methods in stages if methods]
    return sorted(ends, key=lambda pair: -abs(pair[0]["mean"] - pair[1]["mean"]))


def _widest_stage(view: ProtocolView) -> str:
    if len(gaps := stage_gaps(view)) < 2:
        return ""
    best, worst = gaps[0]
    if all(row["effect_low"] <= 0 <= row["effect_high"] for row in (best, worst)):
        return ""
    return (
        f"The widest gap within a stage is in the {STAGE_NAMES[best['stage']]}: {best['method']} "
        f"averages {view.text(best['mean'])} and {worst['method']} {view.text(worst['mean'])}."
    )
