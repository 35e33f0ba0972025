"""The manual's commands, run as a reader would: page by page, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import speakerbench as sb

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# A `console` block needs the reader's own files, the network, or this very test run.
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks_of(page):
    return BLOCK.findall(page.read_text("utf-8"))


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=name_of)
def test_every_command_succeeds(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for number, (language, code) in enumerate(blocks_of(page)):
        named = re.match(r"# (\w+\.(?:py|toml))\n", code)
        file = tmp_path / (named[1] if named else f"block_{number}.{language}")
        file.write_text(code, "utf-8")
        if language == "sh":
            command = ["bash", "-e", file]
        elif named or "[project" in code:
            continue
        elif language == "toml":
            command = ["speakerbench", "run", file]
        else:
            tests = re.findall(r"^def (test_\w+)\(\)", code, re.MULTILINE)
            command = [sys.executable, "-c", code + "".join(f"\n{test}()" for test in tests)]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("reports/**/README.md"))], ids=name_of)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_api_reference_has_every_public_name():
    page = (ROOT / "docs/reference/api.md").read_text("utf-8")
    generated = re.findall(r"^\.\. auto\w+:: speakerbench\.(\w+)", page, re.MULTILINE)
    tabled = re.findall(r"`sb\.(\w+)`", page.partition("## Constants and type names")[2])
    assert {*generated, *tabled} == set(sb.__all__)
