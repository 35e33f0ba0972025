"""From the names of studies to a folder of reports."""

from collections.abc import Sequence
from pathlib import Path

from speakerbench.registry.plugins import Registry
from speakerbench.studies.declaration import NAMES, Study, load_study
from speakerbench.studies.detection import publish_detection
from speakerbench.studies.folder import require_ours, write_study
from speakerbench.studies.index import around_findings, write_findings, write_index
from speakerbench.studies.parts import Planned, Request, carry_out, plan_parts


def publish_studies(
    names: Sequence[str], out: Path, request: Request, findings: Path | None = None
) -> bool:
    """Run the studies, or all if none is named. Returns whether every cell was free of faults."""
    studies = [load_study(name) for name in dict.fromkeys(names or NAMES)]
    if findings:
        around_findings(findings)
    if not request.options.overwrite:
        require_ours(out, whole=False)
        for study in studies:
            require_ours(out / study.name, whole=True)
    registry = Registry.load(request.options.plugins)
    plans = [plan_parts(study, request, registry) for study in studies]
    is_sound = True
    for study, plan in zip(studies, plans, strict=True):
        publish = publish_detection if study.task == "detection" else _publish_identification
        is_sound &= publish(study, plan, request, out / study.name)
        write_index(out)
    if findings:
        write_findings(out, findings)
    return is_sound


def _publish_identification(
    study: Study, plan: list[Planned], request: Request, folder: Path
) -> bool:
    parts = [carry_out(planned, request) for planned in plan]
    write_study(study, parts, request, folder)
    return not any(cell.faults for part in parts for cell in part.analysis.record.cells)
