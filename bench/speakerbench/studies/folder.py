"""Writes a study's folder: its page, and each part's report without its scores."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from speakerbench.cache.atomic import replacing, write_text
from speakerbench.engine.plan import load_corpus
from speakerbench.locations import locate
from speakerbench.report import escape
from speakerbench.report.charts.rendering import Renderer
from speakerbench.report.content.outline import size
from speakerbench.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Figure,
    Markdown,
    Paragraph,
    Section,
)
from speakerbench.report.markdown import markdown_text
from speakerbench.results.json_files import write_json
from speakerbench.results.record import FORMAT_VERSION, Record
from speakerbench.studies import repeating
from speakerbench.studies.claims import judge
from speakerbench.studies.declaration import Study
from speakerbench.studies.parts import PlannedRun, StudyRequest, StudyRun, carry_out, parts_of
from speakerbench.studies.sections import Topic, claims_section, table_section, tally, tally_text
from speakerbench.studies.views import VIEWS

GENERATED = "<!-- Written by `speakerbench study`. -->"
SUMMARY_FILE = "summary.json"

_REPORT_FILES = "report.md", "report.html", "*.csv", "figures/*.svg", "tables/*.csv"


class StudySummary(Record):
    """What the index shows of a study, so that one can be rebuilt without the others."""

    format: int = FORMAT_VERSION
    title: str
    question: str = ""
    finding: str
    """Markdown."""
    verdicts: dict[str, int] = Field(default_factory=dict)
    figure: str = ""
    """The page's first, within the study's folder."""


def publish_identification(
    study: Study, plan: list[PlannedRun], request: StudyRequest, folder: Path
) -> bool:
    """Returns whether every cell was free of faults."""
    parts = [carry_out(planned, request) for planned in plan]
    judged = judge(study.claims, parts)
    claims = [claims_section(judged, study.subject)] if judged else []
    shown = list(_topics(study, parts))
    findings = [topic.finding for topic in (*shown, *claims) if topic.finding]
    noise_list = _noise_list(study, request)
    sections = [Section(topic.title, topic.blocks) for topic in (*claims, *shown)]
    sections.append(_repeating(study, parts, request, noise_list is not None))
    write_page(study, folder, findings, sections, [*_cautions(parts)], tally(judged))
    for part in parts:
        copy_part(part, repeating.experiment_toml(part.analysis.record.experiment), folder)
    for part in parts_of(parts, ""):
        manifest = repeating.manifest_csv(load_corpus(part.grid.dataset).utterances, part.source)
        write_text(folder / part.place / "utterances.csv", manifest)
    if noise_list:
        shutil.copyfile(noise_list, folder / "noise.csv")
    return not any(cell.faults for part in parts for cell in part.analysis.record.cells)


def write_page(
    study: Study,
    folder: Path,
    findings: Sequence[str],
    sections: Sequence[Section],
    cautions: Sequence[Block] = (),
    verdicts: dict[str, int] | None = None,
) -> None:
    """Write what the study asks and finds, then its `sections`; and its figures and summary."""
    answers = [answer for answer in (*findings, tally_text(verdicts or {})) if answer]
    asked = Section(study.question or "Findings", [*[Bullets(answers)] * bool(answers), *cautions])
    closed = replace(sections[-1], blocks=[*sections[-1].blocks, Markdown(study.closing)])
    opening = [Markdown(study.introduction)]
    page = Document(study.title, "", opening, [asked, *sections[:-1], closed])
    write_readme(page, folder)
    charts = {figure.path("svg"): figure.chart for figure in page.figures()}
    for path, (svg, _) in Renderer().start(charts):
        write_text(folder / path, svg.decode())
    summary = StudySummary(
        title=study.title,
        question=study.question,
        finding=escape.markdown(next(iter(findings), "")),
        verdicts=verdicts or {},
        figure=next(iter(charts), ""),
    )
    write_json(folder / SUMMARY_FILE, summary)


def write_readme(page: Document, folder: Path) -> None:
    write_text(folder / "README.md", f"{GENERATED}\n\n{markdown_text(page)}")


def _cautions(parts: list[StudyRun]) -> Iterator[Paragraph]:
    for part in parts_of(parts, ""):
        record = part.analysis.record
        caveats = dict.fromkeys([*record.caveats, *record.protocols[-1].caveats])
        if any(cell.faults or cell.status == "failed" for cell in record.cells):
            caveats["Some methods failed, and their trials count as wrong: see the report."] = None
        if caveats:
            yield Paragraph(f"{part.source.title}: {' '.join(caveats)}", "caveat")


def _topics(study: Study, parts: list[StudyRun]) -> Iterator[Topic]:
    made = [
        (table_section(table, part), part)
        for table in study.tables
        for part in parts_of(parts, table.experiment)
    ]
    made += [
        (VIEWS[showing.view](part, showing), part)
        for showing in study.views
        for part in parts_of(parts, showing.experiment)
    ]
    several = len(parts_of(parts, "")) > 1
    for topic, part in made:
        place = part.place.as_posix()
        blocks = [replace(b, folder=place) if isinstance(b, Figure) else b for b in topic.blocks]
        title = f"{topic.title}: {part.source.title}" if several else topic.title
        yield Topic(title, blocks, topic.finding)


def _repeating(
    study: Study, parts: list[StudyRun], request: StudyRequest, lists_noise: bool
) -> Section:
    reports = [
        f"- [`{part.experiment}`]({(part.place / 'report.md').as_posix()}) on "
        f"{escape.markdown(part.source.title)}: {size(part.analysis.record)}."
        for part in parts
    ]
    firsts = parts_of(parts, "")
    words = repeating.command(study.name, [part.source for part in firsts])
    words += ["--noise", "noise"] if study.recorded_noise and request.noise else []
    for key, value in (request.protocol or {}).items():
        words += ["--protocol", f"{key}={str(value).lower()}"]
    prose = [
        "Beside each report are its `report.html`, `results.csv` and `experiment.toml`.",
        "\n".join(reports),
        *(
            repeating.source_text(
                part.source, part.analysis.record.credit, (part.place / "utterances.csv").as_posix()
            )
            for part in firsts
        ),
    ]
    if study.recorded_noise:
        prose.append(_noise_text(request, lists_noise))
    prose.append("Give your copy of a list as `--dataset`, or any other corpus in its place:")
    blocks: list[Block] = [*map(Markdown, prose), Code(shlex.join(words), "console")]
    return Section("Full reports, and how to repeat them", blocks)


def _noise_text(request: StudyRequest, is_listed: bool) -> str:
    if not request.noise:
        return "No recorded noise was used. `--noise FOLDER` adds it as a condition."
    listing = "[noise.csv](noise.csv) lists the recordings, with their credit. " * is_listed
    return (
        f"**Recorded noise.** {listing}Other recordings, or other cuts of these, give other "
        "figures. Without `--noise`, that condition is left out."
    )


def _noise_list(study: Study, request: StudyRequest) -> Path | None:
    if not (study.recorded_noise and request.noise):
        return None
    manifest = locate(Path(request.noise), Path.cwd()) / "manifest.csv"
    return manifest if manifest.is_file() else None


def copy_part(planned: PlannedRun, experiment: str, folder: Path) -> None:
    """Its report without the scores, and the text of its experiment."""
    for pattern in _REPORT_FILES:
        for path in planned.run_folder.glob(pattern):
            with replacing(folder / planned.place / path.relative_to(planned.run_folder)) as copy:
                shutil.copyfile(path, copy)
    write_text(folder / planned.place / "experiment.toml", experiment)
