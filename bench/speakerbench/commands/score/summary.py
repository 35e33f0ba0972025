"""The metrics of one system's scores on a bare trial list, with no run and no report."""

from pathlib import Path

import numpy as np
import pandas as pd

from speakerbench.commands.score.answer_key import NO_SPEAKERS, Metadata, read_answer_key
from speakerbench.commands.score.precision import moved_note, narrowed
from speakerbench.commands.score.submission import Submission
from speakerbench.io.score_files import read_scores
from speakerbench.report.content.ranking import COST_HEADERS
from speakerbench.report.document import Bullets, Listing
from speakerbench.report.plain_text import plain_text
from speakerbench.report.tables import ReportTable, write_csv
from speakerbench.results.output_folder import require_free_file
from speakerbench.results.trials import Trials
from speakerbench.stats.cells import Evaluator
from speakerbench.stats.estimates import interval
from speakerbench.stats.metrics import EER, INDEPENDENT

_REVERSED = "This is worse than chance. Higher must mean more alike, so negate distances."
_BIASED = "The EER is optimistically biased: {}."


def score_list(submission: Submission, out: Path | None, overwrite: bool) -> str:
    """The text to print. The same figures go to the CSV file `out`."""
    if out:
        require_free_file(out, submission.inputs(), overwrite)
    found, notes = _measured(submission)
    if out:
        said = {"system": submission.title, "score_norm": submission.norm}
        write_csv(pd.DataFrame([{**said, **found}]), out)
    trials = f"{found['trials']:,} ({found['targets']:,} target, {found['failed']:,} failed)"
    eer = f"{found['eer']:.3%}"
    if "eer_low" in found:
        eer += f" ({found['eer_low']:.3%} to {found['eer_high']:.3%})"
    rows = [("Trials", trials), (EER.title, eer + ", with leaks" * ("leaks" in found))]
    rows += [(h.heading, f"{found[key]:.4f}") for key, h in COST_HEADERS.items() if key in found]
    return plain_text([Listing(ReportTable.of(["", ""], rows)), Bullets(notes)])


def _measured(submission: Submission) -> tuple[dict[str, float], list[str]]:
    """Columns as in `results.csv`, without those that do not apply, and then notes."""
    key = read_answer_key(submission.trials, Metadata.of(submission), submission.allow_leaks)
    (paths,), listed, notes = submission.scores.values(), key.listed, list(key.notes)
    joined = read_scores(paths, listed, submission.failures(listed))
    notes[1:1] = [f"Read {each}." for each in joined.readings]
    notes += [] if key.knows_speakers else [NO_SPEAKERS]
    if joined.unlisted:
        notes.append(f"Scores of no trial in the list, which were not used: {joined.unlisted:,}.")
    if key.self_trials:
        notes.insert(0, _BIASED.format(key.leak))
    # Verification treats both sides alike, and this one is sorted.
    names, who = np.array(listed.names), key.speakers.of_name
    sides = listed.enrol.view(np.int32), listed.test.view(np.int32)
    trials = Trials(key.speakers.names, names, who, names, who, *sides, key.target, False)
    exact, leaks = joined.scores, key.self_trials
    del key, listed, joined
    scores, moved = narrowed(exact)
    del exact
    measures = Evaluator.of(trials).measure(scores, submission.llr)
    eer = interval(measures.estimates["eer"])
    columns = {"targets": int(np.count_nonzero(trials.target)), "eer": eer.value}
    if len(trials.speakers) > 1:
        columns |= {"eer_low": eer.low, "eer_high": eer.high}
    notes += [moved_note(moved)] if moved else []
    notes += [_REVERSED] if eer.value > 0.5 and not measures.columns["failed"] else []
    if (group := EER.group(submission.norm)) != INDEPENDENT:
        notes.append(_BIASED.format(group))
    if leaks:
        columns["leaks"] = leaks
    counts = {name: measures.columns[name] for name in ("trials", "failed")}
    return counts | columns | dict(measures.columns), notes
