"""A suite's audio, for a system that runs elsewhere: an export for each task, and one list."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from speakerbench.cache.atomic import write_text
from speakerbench.commands.board.experiments import SuiteExperiments
from speakerbench.commands.board.folder import SUITE_FILE
from speakerbench.commands.board.freezing import frozen_suite, published_fingerprints
from speakerbench.commands.board.suite import Suite
from speakerbench.commands.export.exporting import export
from speakerbench.engine.session import Options
from speakerbench.io.utterances import read_utt2spk
from speakerbench.registry.plugins import Registry
from speakerbench.results.json_files import write_json
from speakerbench.results.output_folder import Layout, output_folder

AUDIO_LIST = "wav.scp"
_SUITE_EXPORT = Layout("suite-export", SUITE_FILE)


def default_export(suite: Suite) -> Path:
    return Path("exports", suite.name)


def export_suite(
    suite: Suite, registry: Registry, corpora: Mapping[str, str], options: Options
) -> tuple[Path, int]:
    """Returns the folder, and how many distinct files it lists."""
    experiments, folder = SuiteExperiments(suite, registry, corpora), options.out
    folder = folder or default_export(suite)
    with output_folder(folder, _SUITE_EXPORT, [suite.path], options.overwrite) as output:
        output.require_free([SUITE_FILE, AUDIO_LIST])
        known = published_fingerprints(suite.name, suite.path)
        frozen = frozen_suite(experiments, suite.tasks, options, known)
        audio: dict[str, str] = {}
        for task in suite.tasks:
            export(experiments.of(task, {}), registry, replace(options, out=folder / task.name))
            paths = read_utt2spk(folder / task.name / AUDIO_LIST).with_role("test")
            audio = {name: f"{task.name}/{path}" for name, path in paths.items()} | audio
        lines = (f"{name} {path}\n" for name, path in sorted(audio.items()))
        write_text(output.stage() / AUDIO_LIST, "".join(lines))
        write_json(output.staging / SUITE_FILE, frozen)
        output.commit()
    return folder, len(audio)
