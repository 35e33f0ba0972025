"""From the names of studies to a folder of reports."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from speakerbench.commands.inputs import inputs_of
from speakerbench.registry.plugins import Registry
from speakerbench.results.output_folder import output_folder
from speakerbench.studies.declaration import NAMES, load_study
from speakerbench.studies.detection import publish_detection
from speakerbench.studies.folder import publish_identification
from speakerbench.studies.index import around_findings, write_findings, write_index
from speakerbench.studies.outputs import INDEX, PAGE, STUDY, study_files
from speakerbench.studies.parts import StudyRequest, plan_parts


def publish_studies(
    names: Sequence[str], out: Path, request: StudyRequest, findings: Path | None = None
) -> bool:
    """Run the studies, or all if none is named. Returns whether every cell was free of faults."""
    studies = [load_study(name) for name in dict.fromkeys(names or NAMES)]
    if findings:
        around_findings(findings)
    plugins, overwrite = request.options.plugins, request.options.overwrite
    is_sound, outputs = True, []
    with output_folder(out, INDEX, (), overwrite) as index, ExitStack() as stack:
        index.require_free([PAGE])
        registry = Registry.load(plugins)
        plans = [plan_parts(study, request, registry) for study in studies]
        for study, plan in zip(studies, plans, strict=True):
            inputs = [path for each in plan for path in inputs_of(each.grid, None, plugins)]
            output = stack.enter_context(output_folder(out / study.name, STUDY, inputs, overwrite))
            output.require_free(study_files(each.place for each in plan))
            outputs.append(output)
        for study, plan, output in zip(studies, plans, outputs, strict=True):
            publish = publish_detection if study.task == "detection" else publish_identification
            is_sound &= publish(study, plan, request, output.stage())
            output.commit()
            write_index(out, index.stage())
            index.commit()
    if findings:
        write_findings(out, findings)
    return is_sound
