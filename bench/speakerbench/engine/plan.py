"""A corpus, surveyed and divided into the protocols of an experiment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from speakerbench.contracts.corpus import Corpus, TrialList, Utterance
from speakerbench.engine.normalisation import NO_DEV
from speakerbench.engine.sample_rate import at_corpus_rate
from speakerbench.engine.survey import Survey
from speakerbench.errors import InputError
from speakerbench.io.trial_lists import read_trial_list
from speakerbench.protocol.grid import Grid
from speakerbench.protocol.identification import identification
from speakerbench.protocol.leaks import leaks_of, marked
from speakerbench.protocol.protocol import Protocol
from speakerbench.protocol.roles import dev_identification, dev_verification, speakers_in_two_roles
from speakerbench.protocol.settings import Setting
from speakerbench.protocol.verification import listed_utterances, verification
from speakerbench.registry.spec import Choice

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
    corpus = load_corpus(grid.dataset)
    return at_corpus_rate(grid, corpus.utterances), corpus


def load_corpus(dataset: Choice) -> Corpus:
    label = dataset.label
    try:
        corpus = dataset.parts[0].load()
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
    dev_trials = read_trial_list(experiment.dev_list) if experiment.dev_list else None
    uses_dev = bool(grid.learnt_on_dev or grid.chosen_on_dev)
    listed = [listed_utterances(utterances, each) if each else {} for each in (trials, dev_trials)]
    if trials:
        roles = ("background", "dev") if uses_dev and not dev_trials else ("background",)
        named = (u for each in listed for positions in each.values() for u in positions)
        used = sorted({*named, *(u for u, each in enumerate(utterances) if each.role in roles)})
        position = {u: index for index, u in enumerate(used)}
        listed = [{n: [position[u] for u in at] for n, at in each.items()} for each in listed]
        utterances = [utterances[u] for u in used]
    survey = look(utterances)
    takes, rate, seed = list(survey.takes.values()), experiment.sample_rate, experiment.seed

    def dev_protocol(setting: Setting) -> Protocol | None:
        if dev_trials:
            return verification(survey.takes, dev_trials, listed[1])
        if not (uses_dev and any(take.role == "dev" for take in takes)):
            if grid.chosen_on_dev:
                raise InputError(f'select = "dev": {NO_DEV}')
            return None
        if trials:
            return dev_verification(takes, seed)
        return dev_identification(takes, setting, rate, seed)

    protocols, faults = [], list[str]()
    for setting in grid.settings:
        try:
            protocol = (
                verification(survey.takes, trials, listed[0])
                if trials
                else identification(takes, setting, rate, seed)
            )
            protocols.append(replace(protocol, dev=dev_protocol(setting)))
        except InputError as error:
            # What is lacking may be lacking only because of a bad file.
            faults += error.args if skip_bad_files or not survey.bad_files else ()
    refused = set[str]()
    for at, protocol in enumerate(protocols):
        leaks, affected = leaks_of(protocol, survey.copies)
        leaks += speakers_in_two_roles(protocol, corpus.utterances)
        is_published = bool(leaks) and trials is not None and _is_published(trials, corpus)
        own = {leak.message for leak in leaks if not (is_published and leak.is_of_the_audio)}
        if protocol.dev:
            of_dev = set(leaks_of(protocol.dev, survey.copies)[0]).difference(leaks)
            if not (dev_trials and _is_published(dev_trials, corpus)):
                leaks += of_dev
                own |= {leak.message for leak in of_dev}
        if own and not experiment.allow_leaks:
            refused |= own
        elif leaks:
            protocols[at] = marked(protocol, leaks, affected, _ALLOWED if own else _AS_PUBLISHED)
    faults += (leak + _HOW_TO_ALLOW * (not at) for at, leak in enumerate(sorted(refused)))
    return Plan(corpus, survey, protocols, list(dict.fromkeys(faults)))


def _is_published(trials: TrialList, corpus: Corpus) -> bool:
    published = chain(filter(None, [corpus.trials]), map(read_trial_list, corpus.published_lists))
    return any(
        np.array_equal(trials.names, own.names)
        and np.array_equal((trials.enrol, trials.test), (own.enrol, own.test))
        for own in published
    )


def _trial_list(grid: Grid, corpus: Corpus) -> TrialList | None:
    path = grid.experiment.trial_list
    trials = read_trial_list(path) if path else corpus.trials
    if trials and (keys := {key for setting in grid.settings for key in setting.chosen()}):
        raise InputError(
            f"{trials.origin or 'a trial list'} fixes the trials, so the protocol cannot also "
            f"set {', '.join(sorted(keys))}"
        )
    return trials
