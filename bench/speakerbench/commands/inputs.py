"""The files and folders that an experiment reads, which no command may replace."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from speakerbench.contracts.corpus import Corpus
from speakerbench.protocol.grid import Grid
from speakerbench.registry.spec import files_named


def inputs_of(grid: Grid, corpus: Corpus | None, plugins: Iterable[Path]) -> Iterator[Path]:
    """The experiment file, plugin files, the corpus with its lists, and what the methods name."""
    experiment = grid.experiment
    source = Path(experiment.source)
    if experiment.source:
        yield source / "experiment.toml" if source.is_dir() else source
    yield from (path.expanduser() for path in plugins)
    for choice in (grid.dataset, *grid.methods()):
        for part in choice.parts:
            yield from files_named(part)
    yield from filter(None, (experiment.trial_list, experiment.dev_list))
    if corpus:
        yield from (utterance.path for utterance in corpus.utterances)
        if corpus.trials and corpus.trials.origin:
            yield Path(corpus.trials.origin)
