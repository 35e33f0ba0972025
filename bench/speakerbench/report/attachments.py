"""A report's figures and tables on disk, and the note of which files are the report's own."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib import resources
from pathlib import Path

from speakerbench.cache.atomic import replacing, write_text
from speakerbench.report.charts.files import render
from speakerbench.report.charts.marks import Drawing
from speakerbench.report.charts.svg import svg_file

_LEDGER = ".report-files.json"
_FOLDERS = ("figures", "tables")


@dataclass(frozen=True)
class _Written:
    source: str
    """A digest of what the file was made from."""
    content: str


def write_attachments(
    folder: Path, figures: Mapping[str, Drawing], tables: Mapping[str, str]
) -> None:
    """Write `figures/NAME.svg`, `figures/NAME.pdf` and `tables/NAME.tex`.

    A file that is up to date is left alone. One that an earlier report wrote and this one lacks is
    removed, unless someone has changed it since.
    """
    code = resources.files("speakerbench.report.charts")
    painter = "".join(code.joinpath(name).read_text("utf-8") for name in ("pdf.py", "font.py"))
    wanted: dict[str, tuple[str, Drawing | None]] = {}
    for name, sheet in figures.items():
        svg = svg_file(sheet)
        wanted[f"figures/{name}.svg"] = svg, None
        wanted[f"figures/{name}.pdf"] = svg + painter, sheet
    wanted |= {f"tables/{name}.tex": (text, None) for name, text in tables.items()}

    ledger = _untouched(folder)
    for name in ledger.keys() - wanted.keys():
        (folder / name).unlink()
        del ledger[name]
    try:
        for name, (text, drawing) in wanted.items():
            source = _digest(text.encode())
            if name not in ledger or ledger[name].source != source:
                content = render(drawing, folder / name) if drawing else text.encode()
                with replacing(folder / name) as temporary:
                    temporary.write_bytes(content)
                ledger[name] = _Written(source, _digest(content))
    finally:
        entries = {name: asdict(written) for name, written in sorted(ledger.items())}
        write_text(folder / _LEDGER, json.dumps(entries, indent=1) + "\n")


def _untouched(folder: Path) -> dict[str, _Written]:
    """The files that are still as a report wrote them."""
    try:
        entries = json.loads((folder / _LEDGER).read_bytes())
        ledger = {name: _Written(**entry) for name, entry in entries.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
    # Names come from the folders, not the ledger: someone else's ledger may point anywhere.
    present = {
        f"{name}/{path.name}": path
        for name in _FOLDERS
        if not (folder / name).is_symlink()
        for path in (folder / name).glob("*")
    }
    return {
        name: ledger[name]
        for name, path in present.items()
        if name in ledger and path.is_file() and _digest(path.read_bytes()) == ledger[name].content
    }


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=12).hexdigest()
