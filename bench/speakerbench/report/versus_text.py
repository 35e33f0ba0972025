"""Two systems' paired tests, for a terminal."""

import math

from tabulate import tabulate

from speakerbench.report.content.view import metric_header
from speakerbench.report.escape import printable
from speakerbench.report.plain_text import wrapped
from speakerbench.report.tables import BLANK
from speakerbench.report.wording import counted, decimals_of, metric_text, p_entry, points
from speakerbench.stats.planning import POWER
from speakerbench.stats.versus import SystemPair, versus_table

_WIDTH = 80
_VERDICTS = {"better": "A is better", "worse": "B is better", "tied": "not significant"}


def versus_text(pair: SystemPair, difference: float | None = None) -> str:
    """With `difference`, it also says how many speakers would find that."""
    protocol, metric = pair.first.protocol, pair.first.analysis.metrics[pair.metric]
    is_trial_list = not pair.first.analysis.run.trials[protocol.label].identification
    decimals = decimals_of(metric, is_trial_list)
    table = versus_table([pair]).to_dict("records")

    def interval(low: float, high: float) -> str:
        ends = (points(end, metric, decimals) for end in (low, high))
        return BLANK if math.isnan(low) else " to ".join(ends)

    rows = [
        [
            printable(row["condition"]),
            metric_text(row["value"], metric, decimals=decimals),
            metric_text(row["reference_value"], metric, decimals=decimals),
            points(row["difference"], metric, decimals=decimals),
            interval(row["difference_low"], row["difference_high"]),
            BLANK if math.isnan(row["p_adjusted"]) else p_entry(row["p_adjusted"]).text,
            _VERDICTS.get(row["verdict"], row["verdict"]),
        ]
        for row in (table if len(pair.conditions) > 1 else table[1:])
    ]
    headings = "Condition", "A", "B", "A minus B", "95% interval", "p", "Verdict"
    sides = "left", *["right"] * 5, "left"
    notes = ["The tests are paired, with speakers as the unit."]
    if not pair.is_comparable:
        notes = [
            "One learnt from the evaluated speakers as the other did not, so there is no test."
        ]
    elif not protocol.speakers:
        notes = ["Without speakers there is no test. Give score --utterances or --speakers."]
    elif len(pair.conditions) > 1:
        notes.append("The conditions' p-values have Holm's correction. The intervals have none.")
    if difference is not None and pair.is_comparable:
        notes.append(
            f"To find a true difference of {difference:g} with {POWER:.0%} power would take about "
            f"{counted(pair.speakers_needed(difference, POWER), 'speaker')} like these."
        )
    title = f"{protocol.label}: " * (len(pair.first.analysis.grids) > 1)
    speakers = counted(protocol.speakers, "speaker") if protocol.speakers else "speakers unknown"
    title += f"{metric_header(metric).heading}, {speakers}"
    names = title, f"A: {table[0]['system']}", f"B: {table[0]['reference']}"
    body = tabulate(rows, headings, colalign=sides, disable_numparse=True)
    return "\n\n".join(["\n".join(map(printable, names)), body, wrapped(" ".join(notes), _WIDTH)])
