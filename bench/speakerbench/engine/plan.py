"""A corpus, surveyed and divided into the protocols of an experiment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from speakerbench.contracts.corpus import Corpus, TrialList, Utterance
from speakerbench.engine.sample_rate import at_corpus_rate
from speakerbench.engine.survey import Survey
from speakerbench.errors import InputError
from speakerbench.protocol.grid import Grid
from speakerbench.protocol.identification import identification
from speakerbench.protocol.leaks import leaks_of, marked
from speakerbench.protocol.protocol import Protocol
from speakerbench.protocol.verification import listed_utterances, verification

_HOW_TO_ALLOW = " (--allow-leaks goes on, and marks the run)"
_ALLOWED = "The run went on by --allow-leaks, so its scores are optimistically biased."
_AS_PUBLISHED = "The list is the corpus's own, so it was run as it is."


@dataclass(frozen=True)
class Plan:
    corpus: Corpus
    survey: Survey
    protocols: list[Protocol]
    faults: list[str]
    """What is wrong besides bad files: leaks, or why there can be no protocol."""

    def require_sound(self, skip_bad_files: bool) -> None:
        bad_files = [] if skip_bad_files else list(self.survey.bad_files)
        if bad_files:
            bad_files[0] += " (--skip-bad-files goes on without bad files)"
        if self.faults or bad_files:
            raise InputError(*bad_files, *self.faults)


def open_corpus(grid: Grid) -> tuple[Grid, Corpus]:
    """The grid at the rate that it will run at, and its corpus. A command starts here."""
    corpus = load_corpus(grid)
    return at_corpus_rate(grid, corpus.utterances), corpus


def load_corpus(grid: Grid) -> Corpus:
    label = grid.dataset.label
    try:
        corpus = grid.dataset.parts[0].load()
    except (InputError, OSError):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"the dataset {label} raised {type(error).__name__}: {error}") from error
    if not isinstance(corpus, Corpus):
        raise InputError(f"the dataset {label} returned {type(corpus).__name__}, not sb.Corpus")
    if not corpus.utterances:
        raise InputError(f"the dataset {label} has no utterances")
    return corpus


def make_plan(
    grid: Grid,
    corpus: Corpus,
    look: Callable[[Sequence[Utterance]], Survey],
    skip_bad_files: bool = False,
) -> Plan:
    """`look` surveys the utterances that the protocols may use."""
    experiment, utterances = grid.experiment, corpus.utterances
    trials = _trial_list(grid, corpus)
    if trials:
        listed = listed_utterances(utterances, trials)
        background = (u for u, utterance in enumerate(utterances) if utterance.role == "background")
        used = sorted({u for positions in listed.values() for u in positions}.union(background))
        position = {u: index for index, u in enumerate(used)}
        listed = {name: [position[u] for u in positions] for name, positions in listed.items()}
        utterances = [utterances[u] for u in used]
    survey = look(utterances)
    takes = list(survey.takes.values())
    protocols, faults = [], list[str]()
    for setting in grid.settings:
        try:
            protocols.append(
                verification(survey.takes, trials, listed)
                if trials
                else identification(takes, setting, experiment.sample_rate, experiment.seed)
            )
        except InputError as error:
            # What is lacking may be lacking only because of a bad file.
            faults += error.args if skip_bad_files or not survey.bad_files else ()
    refused = set[str]()
    for at, protocol in enumerate(protocols):
        leaks, affected = leaks_of(protocol, survey.copies)
        is_published = bool(leaks) and trials is not None and _is_published(trials, corpus)
        own = {leak.message for leak in leaks if not (is_published and leak.is_of_the_audio)}
        if own and not experiment.allow_leaks:
            refused |= own
        elif leaks:
            protocols[at] = marked(protocol, leaks, affected, _ALLOWED if own else _AS_PUBLISHED)
    faults += (leak + _HOW_TO_ALLOW * (not at) for at, leak in enumerate(sorted(refused)))
    return Plan(corpus, survey, protocols, list(dict.fromkeys(faults)))


def _is_published(trials: TrialList, corpus: Corpus) -> bool:
    from speakerbench.io.trial_lists import read_trial_list

    published = chain(filter(None, [corpus.trials]), map(read_trial_list, corpus.published_lists))
    return any(
        np.array_equal(trials.names, own.names)
        and np.array_equal((trials.enrol, trials.test), (own.enrol, own.test))
        for own in published
    )


def _trial_list(grid: Grid, corpus: Corpus) -> TrialList | None:
    from speakerbench.io.trial_lists import read_trial_list

    path = grid.experiment.trial_list
    trials = read_trial_list(path) if path else corpus.trials
    if trials and (keys := {key for setting in grid.settings for key in setting.chosen()}):
        raise InputError(
            f"{trials.origin or 'a trial list'} fixes the trials, so the protocol cannot also "
            f"set {', '.join(sorted(keys))}"
        )
    return trials
