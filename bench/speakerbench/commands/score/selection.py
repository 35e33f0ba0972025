"""Chooses among each sweep of classifiers on the dev trials, and keeps only the choice."""

from collections.abc import Sequence
from dataclasses import replace

from speakerbench.commands.metrics import call_metric
from speakerbench.commands.score.evaluation import SystemScores
from speakerbench.contracts.arrays import Mask
from speakerbench.engine.normalisation import Normalised
from speakerbench.errors import InputError, some_of
from speakerbench.registry.spec import Choice
from speakerbench.results.system_names import sweeps_among


def chosen_on_dev(
    systems: Sequence[SystemScores], target: Mask, metric: Choice
) -> list[SystemScores]:
    """`systems` share their embeddings, and `target` is of the dev trials that did not fail."""
    by_label = {each.back_end.label: each for each in systems if each.back_end}
    (method,) = metric.parts
    best_of = max if getattr(method, "higher_is_better", False) else min
    for sweep in sweeps_among(by_label) or [list(by_label)]:
        values = {
            label: call_metric(method, result.dev, target)
            for label in sweep
            for result in by_label[label].cells.values()
            if isinstance(result, Normalised) and result.dev is not None
            if result.llr or not getattr(method, "needs_llr", False)
        }
        if not values:
            raise InputError(
                f"--select dev: none of {some_of(sweep)} has a {metric.label} on dev trials. Give "
                "--dev-trials and their embeddings, and leave out --select to see what else lacks."
            )
        best = best_of(values, key=values.__getitem__)
        figures = [f"{x} ({values[x]:.4g})" if x in values else f"{x} (none)" for x in sweep]
        note = (
            f"{systems[0].source} / {best} was chosen on the dev trials by its {metric.label}, "
            f"from {some_of(figures)}."
        )
        by_label[best] = replace(by_label[best], notes=(*by_label[best].notes, note))
        by_label = {x: each for x, each in by_label.items() if x == best or x not in sweep}
    return list(by_label.values())
