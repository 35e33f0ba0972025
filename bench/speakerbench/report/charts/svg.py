"""matplotlib's SVG made fit for a page: its series named, and its panels free to wrap."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from speakerbench.report.escape import printable

_PIXELS_PER_POINT = 1.55


@dataclass(frozen=True)
class Annotation:
    """What the page needs to know of one group of shapes."""

    series: str = ""
    tips: Sequence[str] = ()
    """One for each marker."""
    key: str = ""
    """For a sample in the legend, the name beside it."""
    box: tuple[float, float, float, float] | None = None
    """For a panel or a sample: its left, top, width and height."""
    frame: str = ""
    """For a panel, as JSON: the `box` of its axes, and their limits `x` and `y`."""


def annotated(svg: bytes, annotations: Mapping[str, Annotation]) -> bytes:
    """Add the annotations to the groups that have their ids."""
    root = _parsed(svg)
    root.set("xmlns", "http://www.w3.org/2000/svg")
    for group in root.iter("g"):
        note = annotations.get(group.attrib.pop("id", ""), Annotation())
        box = " ".join(f"{length:.2f}" for length in note.box or ())
        named = {"data-series": note.series, "data-key": note.key, "data-box": box}
        named["data-frame"] = note.frame
        group.attrib |= {name: printable(text) for name, text in named.items() if text}
        if note.series:
            for marker, tip in zip(list(group.iter("use")), note.tips, strict=False):
                SubElement(marker, "title").text = printable(tip)
            SubElement(group, "title").text = printable(note.series)
    return f"{ElementTree.tostring(root, 'unicode')}\n".encode()


def cut_up(svg: bytes, label: str) -> tuple[list[str], dict[str, str]]:
    """An annotated figure's panels, and its legend's samples by name, as elements for a page."""
    root = _parsed(svg)
    panels, keys = [], {}
    # Panels share their clipping paths. matplotlib's style sheet would apply to the whole page.
    shared = [defs for defs in root.findall("defs") if defs.find("style") is None]
    ground = [first for first in root.findall("g/g[1]") if "data-box" not in first.attrib]
    for group in root.iterfind(".//g[@data-box]"):
        box = group.attrib["data-box"]
        width, height = (str(round(_PIXELS_PER_POINT * float(n))) for n in box.split()[2:])
        piece = Element("svg", viewBox=box, width=width, height=height)
        if name := group.get("data-key"):
            piece.append(group)
            piece.set("aria-hidden", "true")
            keys[name] = ElementTree.tostring(piece, "unicode")
        else:
            piece.extend([*ground, group, *shared])
            shared = []
            piece.attrib |= {"role": "img", "aria-label": printable(label)}
            panels.append(ElementTree.tostring(piece, "unicode"))
    return panels, keys


def width_in_points(svg: bytes) -> float:
    return float(re.findall(rb'width="([\d.]+)pt"', svg[:500])[0])


def _parsed(svg: bytes) -> Element:
    """Without namespaces, which HTML does not read, and without needless digits and spaces."""
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        element.tag, element.tail = element.tag.rpartition("}")[2], None
        element.attrib = {name.rpartition("}")[2]: text for name, text in element.items()}
        if len(element):
            element.text = None
        for name in element.attrib.keys() & {"d", "x", "y"}:
            element.set(name, " ".join(re.sub(r"(\.\d\d)\d+", r"\1", element.attrib[name]).split()))
    return root
