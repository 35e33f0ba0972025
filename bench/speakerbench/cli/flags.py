"""Flags that several commands share."""

import sys
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from speakerbench.errors import InputError

if TYPE_CHECKING:
    from speakerbench.engine.session import Options
    from speakerbench.registry.plugins import Registry


def _specs(flag: str, what: str) -> Any:
    return typer.Option(flag, metavar="SPEC", help=f"{what}. Repeatable.")


def _choose_device(context: typer.Context, chosen: str | None) -> str | None:
    from speakerbench.contracts.devices import choosing

    context.with_resource(choosing(chosen))
    return chosen


ExperimentFile: TypeAlias = Annotated[
    str | None, typer.Argument(metavar="[EXPERIMENT]", help="A TOML file, or a study's name.")
]
Datasets: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--dataset", metavar="DATASET", help="A folder, a manifest or a dataset spec."),
]
Enhancers: TypeAlias = Annotated[list[str] | None, _specs("--enhancer", "A speech enhancer")]
Vads: TypeAlias = Annotated[list[str] | None, _specs("--vad", "A voice detector")]
FeatureSets: TypeAlias = Annotated[list[str] | None, _specs("--features", "A feature set")]
Classifiers: TypeAlias = Annotated[list[str] | None, _specs("--classifier", "A classifier")]
Conditions: TypeAlias = Annotated[list[str] | None, _specs("--condition", "A noise or channel")]
EnrolConditions: TypeAlias = Annotated[
    list[str] | None, _specs("--enrol-condition", "A noise or channel for enrolment")
]
Metrics: TypeAlias = Annotated[list[str] | None, _specs("--metric", "A metric. The first ranks")]
ProtocolSettings: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--protocol", metavar="KEY=VALUE", help="Such as test_seconds=7. Repeatable."),
]
Seed: TypeAlias = Annotated[int | None, typer.Option(help="Of all randomness. By default 0.")]
SampleRate: TypeAlias = Annotated[
    int | None, typer.Option(help="In hertz. By default the audio's commonest, up to 16000.")
]
Plugins: TypeAlias = Annotated[
    list[Path] | None, typer.Option("--plugin", help="A Python file of methods. Repeatable.")
]
Jobs: TypeAlias = Annotated[
    int | None, typer.Option(help="Worker processes. By default all cores.")
]
Device: TypeAlias = Annotated[
    str | None,
    typer.Option(
        callback=_choose_device, help="For networks: auto (the default), cpu, cuda, cuda:N or mps."
    ),
]
Timeout: TypeAlias = Annotated[float | None, typer.Option(help="Seconds for one call to a plugin.")]
Cache: TypeAlias = Annotated[Path | None, typer.Option(help="The cache's folder.")]
NoCache: TypeAlias = Annotated[bool, typer.Option("--no-cache", help="Use no cache.")]
Overwrite: TypeAlias = Annotated[
    bool, typer.Option("--overwrite", help="Replace what the output folder holds.")
]
OverwriteFile: TypeAlias = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file that this command did not write.")
]
By: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Report groups by a column, or `duration`. Repeatable."),
]
Select: TypeAlias = Annotated[
    str | None, typer.Option(metavar="dev", help="Report only each sweep's best on dev.")
]
SkipBadFiles: TypeAlias = Annotated[
    bool, typer.Option("--skip-bad-files", help="Go on without unreadable audio, and list it.")
]
AllowLeaks: TypeAlias = Annotated[
    bool | None,
    typer.Option("--allow-leaks", help="Go on though speech is shared, and mark the run."),
]
Failed: TypeAlias = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The probes and models that have no scores.")
]
Llr: TypeAlias = Annotated[
    bool, typer.Option("--llr", help="The scores are natural-log likelihood ratios.")
]
Norm: TypeAlias = Annotated[
    str,
    typer.Option(
        help="What the scores were normalised against: none, background (other speakers), "
        "pooled (all enrolment as one) or cohort (the enrolled models)."
    ),
]
Met: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(metavar="NOISE", help="A kind of noise seen in training. Repeatable."),
]
SuiteCorpora: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--corpus", metavar="NAME=FOLDER", help="Your copy of a suite's corpus."),
]
SuiteEmbeddings: TypeAlias = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="Of the suite's export. Repeatable.")
]
SuiteScores: TypeAlias = Annotated[
    list[str] | None, typer.Option(metavar="[TASK=]FILE", help="Of its trials. Repeatable.")
]
SuiteExport: TypeAlias = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="That export. By default exports/SUITE.")
]


def corpus_copies(assignments: list[str] | None) -> dict[str, str]:
    """By the name that a suite gives a corpus, where the user's copy is."""
    parts = [assignment.partition("=") for assignment in assignments or ()]
    if faulty := ["".join(part) for part in parts if not all(part)]:
        raise InputError(f"--corpus {faulty[0]}: write NAME=FOLDER, as in fsdd=corpora/fsdd")
    return {name: folder for name, _, folder in parts}


def suite_inputs(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's `arguments` that say where a suite's and a system's files are."""
    files = {name: arguments[name] for name in ("embeddings", "scores", "export", "failed")}
    return files | {"corpora": corpus_copies(arguments["corpora"])}


def options_from(arguments: Mapping[str, Any]) -> "Options":
    """From those of a command's `arguments` that are named as the fields of `Options` are."""
    from speakerbench.engine.session import Options

    cache, no_cache = arguments.get("cache"), arguments.get("no_cache")
    if cache and no_cache:
        raise InputError("give --cache or --no-cache, not both")
    given = {name: arguments[name] for name in Options.__dataclass_fields__ if name in arguments}
    given |= {"cache": cache or not no_cache, "plugins": tuple(arguments["plugins"] or ())}
    return Options(**given)


def experiment_keys(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's `arguments` that are named as an experiment's keys are."""
    from speakerbench.experiment import Experiment

    keys = {
        name: arguments[name]
        for name in (*Experiment.model_fields, "dev_trials")
        if name in arguments
    }
    return keys | {"protocol": protocol_keys(arguments.get("protocol"))}


def load_plugins(files: Sequence[Path]) -> "Registry":
    """The installed methods and those in `files`, with a warning for each that fails to load."""
    from speakerbench.registry.plugins import Registry
    from speakerbench.report.escape import printable

    registry = Registry.load(files)
    for failure in registry.failures:
        print(f"warning: {printable(failure)}", file=sys.stderr)
    return registry


def protocol_keys(assignments: list[str] | None) -> dict[str, Any] | None:
    """Each value is read as TOML, or else stands as text."""
    keys = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--protocol {assignment}: write KEY=VALUE, as in test_seconds=7")
        try:
            keys[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            keys[key] = text
    return keys or None
