"""Running the checks in worker processes, so that a crash or a hang is one more finding."""

import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from speakerbench.commands.check_plugin import (
    classifiers,
    datasets,
    front_ends,
    metrics,
    normalisers,
)
from speakerbench.commands.check_plugin.check import (
    READY,
    Check,
    Finding,
    Subject,
    Verdict,
    identical,
)
from speakerbench.commands.check_plugin.targets import Candidate, file_named, resolve
from speakerbench.engine import guard
from speakerbench.engine.workers import Crash, Supervision, Workers, local_workers
from speakerbench.errors import InputError
from speakerbench.registry.kinds import kind_named
from speakerbench.registry.plugins import Registry
from speakerbench.results.record import Fault

_CHECKLISTS = {
    "classifier": classifiers.CHECKLIST,
    "normaliser": normalisers.CHECKLIST,
    "metric": metrics.CHECKLIST,
    "dataset": datasets.CHECKLIST,
}
_IN_A_WORKER = "use in a worker"
_LONGEST_TIMEOUT_SECONDS = 86_400
_PICKLING_ADVICE = (
    "Keep parameters to plain values, and open files, locks and sessions in a function under "
    "functools.cache, not in a field or a global."
)


def examine(
    targets: Sequence[Any], kind: str | None, plugins: Sequence[Path], timeout: float
) -> Iterator[Verdict]:
    """A verdict for each method that the targets stand for, as soon as it is reached."""
    if not targets:
        raise InputError("name a method, a .py file or a package to check.")
    if not 0 < timeout <= _LONGEST_TIMEOUT_SECONDS:
        raise InputError(f"the time-out must be above 0 seconds and at most a day, not {timeout}.")
    only = kind_named(kind) if kind else None
    files = [*plugins, *filter(None, map(file_named, targets))]
    with _worker(timeout, hash_seed=1) as first, _worker(timeout, hash_seed=2) as second:
        loading = first.submit(partial(_guarded, partial(_load, files))).result()
        if isinstance(loading, Crash):
            advice = "Do no work on import: move it into a function that the method calls."
            yield Verdict("plugins", (_finding("import", loading, advice),))
            return
        registry = Registry.load(files)
        for found in [each for target in targets for each in resolve(target, only, registry)]:
            if isinstance(found, Candidate):
                found = Verdict(f"{found.kind} {found.label}", (*_findings(found, first, second),))
            yield found


@contextmanager
def _worker(timeout: float, hash_seed: int) -> Iterator[Workers]:
    """Each orders its sets in its own way, as a run's workers do."""
    with tempfile.TemporaryDirectory(prefix="speakerbench-") as scratch:
        supervision = Supervision(Path(scratch), timeout, {"PYTHONHASHSEED": str(hash_seed)})
        with local_workers(1, supervision) as workers:
            yield workers


def _load(files: Sequence[Path]) -> None:
    Registry.load(files)


def _guarded(call: Callable[[], Any]) -> Any:
    # Awkward audio is meant to provoke. What counts is what comes back.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return guard.attempt("", call)


def _arrives(subject: Subject) -> None:
    subject.fresh()


def _findings(candidate: Candidate, first: Workers, second: Workers) -> Iterator[Finding]:
    try:
        subject = Subject(candidate.kind, cloudpickle.dumps(candidate.method))
    except Exception as error:
        yield Finding(_IN_A_WORKER, f"it cannot be sent to a worker ({error}). {_PICKLING_ADVICE}")
        return

    def outcome(run: Callable[[Subject], Any], workers: Workers = first) -> Any:
        return workers.submit(partial(_guarded, partial(run, subject))).result()

    def tried(check: Check) -> Finding:
        return _finding(check.name, outcome(check.run), check.advice)

    if (arrival := tried(Check(_IN_A_WORKER, _arrives, _PICKLING_ADVICE))).problem:
        yield arrival
        return
    checklist = _CHECKLISTS.get(candidate.kind, front_ends.CHECKLIST)
    repeatable = True
    for check in (READY, checklist.basic, *checklist.others):
        if not repeatable and check.name == "probe independence":
            continue
        yield (finding := tried(check))
        if finding.fatal or (finding.problem and check not in checklist.others):
            return
        repeatable &= not (finding.problem and check.name == "determinism")
    if repeatable:
        yield _in_two_workers([outcome(checklist.sample, workers) for workers in (first, second)])


def _in_two_workers(samples: list[Any]) -> Finding:
    for sample in samples:
        if (finding := _finding(_IN_A_WORKER, sample, _PICKLING_ADVICE)).problem:
            return finding
    if identical(*samples):
        return Finding(_IN_A_WORKER)
    return Finding(
        _IN_A_WORKER,
        "two workers gave different results. Depend on nothing that differs between processes: "
        "hash(), the order of a set, random numbers drawn on import, or a global that an earlier "
        "call filled.",
    )


def _finding(check: str, outcome: Any, advice: str) -> Finding:
    match outcome:
        case Crash(_, fault, timed_out):
            remedy = (
                "End the loop or wait shown below, or allow longer with --timeout."
                if timed_out
                else "Raise an exception in place of exiting, and check the sizes and bounds that "
                "compiled code is given."
            )
            lines = [f"it {fault.message}. {remedy}", advice, fault.traceback.strip()]
            return Finding(check, "\n".join(lines).strip(), fatal=True)
        case guard.Inapplicable(reason):
            return Finding(check, f"it raised sb.NotApplicable{reason}\n{advice}")
        case Fault(message=message, traceback=""):
            return Finding(check, message)
        case Fault(message=message) if message.startswith("InputError: "):
            return Finding(check, f"{message.removeprefix('InputError: ')}\n{advice}")
        case Fault(message=message, traceback=stack):
            if "read-only" in message or "readonly" in message:
                check = "inputs left unchanged"
                advice = "The arrays that it is given are shared, and read-only. Work on a .copy()."
            return Finding(check, f"{_last_frames(stack)}\n{advice}")
    return Finding(check)


def _last_frames(stack: str) -> str:
    """The traceback from where the checker handed over to the plugin."""
    lines = stack.strip().splitlines()
    ours = ("calls", "guard", "normalisation", *(p.stem for p in Path(__file__).parent.iterdir()))
    frames = [number for number, line in enumerate(lines) if line.startswith('  File "')]
    theirs = [n for n in frames if lines[n].split('"')[1].removesuffix(".py") not in ours]
    return "\n".join(lines[theirs[0] :] if theirs else lines)
