import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.registry.plugins import Registry
from speakerbench.registry.sources import package_of, plugin_files_of, source_of
from speakerbench.registry.spec import choices

PLUGIN = '''
from __future__ import annotations
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
import speakerbench as sb

@dataclass(frozen=True)
class Mine:
    """Find nothing.

    At any margin.
    """
    name: ClassVar[str] = "mine"
    margin: float = 1.0
    folder: Path | None = None
    def detect(self, audio: sb.Audio) -> sb.Segments:
        return answer()

@sb.hookimpl
def speakerbench_vads():
    return [Mine]
'''


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def install(folder, package, text):
    module = package.replace("-", "_")
    written(folder / f"{module}.py", text)
    record = folder / f"{module}-2.0.dist-info"
    written(record / "METADATA", f"Metadata-Version: 2.1\nName: {package}\nVersion: 2.0\n")
    written(record / "entry_points.txt", f"[speakerbench]\nmine = {module}\n")


def test_a_file_and_its_sibling_reach_a_process_that_cannot_import_them(tmp_path):
    sibling = "import functools\ncalls = []\n@functools.cache\ndef answer():\n"
    written(tmp_path / "beside.py", sibling + "    calls.append(1)\n    return calls\n")
    file = written(tmp_path / "my-vad.py", PLUGIN + "from beside import answer\n")
    [choice] = choices("mine(2,'.')", "vad", Registry.load([file]), tmp_path)
    cls = type(choice.parts[0])
    assert (choice.parts[0].folder, source_of(cls)) == (tmp_path, file)
    assert plugin_files_of(cls) == (file, tmp_path / "beside.py")
    assert package_of(cls) == ("my-vad.py", "")

    code = (
        "import pickle, sys; sent = sys.stdin.buffer.read()\n"
        "one, two = (pickle.loads(sent).parts[0].detect(None) for _ in range(2))\n"
        "print(one, one is two)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], input=cloudpickle.dumps(choice))
    assert output.strip() == b"[1] True"


def test_an_edit_is_seen_at_once(tmp_path):
    for version in "12":
        written(tmp_path / "beside.py", f"number = {version}")
        text = PLUGIN + f"import beside\ndef answer(): return beside.number, {version}"
        cls = Registry.load([written(tmp_path / "mine.py", text)]).find("vad", "mine")
        assert cls().detect(None) == (int(version),) * 2


def test_files_of_one_name_keep_their_own_siblings_and_sources(tmp_path):
    for name in ("one", "two"):
        written(tmp_path / name / "beside.py", f"def answer(): return '{name}'")
        text = PLUGIN.replace('"mine"', f'"{name}"') + "from beside import answer"
        written(tmp_path / name / "mine.py", text)
    registry = Registry.load([tmp_path / "one/mine.py", tmp_path / "two/mine.py"] * 2)
    for name in ("one", "two"):
        cls = registry.find("vad", name)
        assert (cls().detect(None), source_of(cls)) == (name, tmp_path / name / "mine.py")


def test_a_notebook_class_has_no_source():
    assert source_of(type("Typed", (), {"__module__": "builtins"})) is None
    assert source_of(Registry) == Path(sb.__file__).parent / "registry/plugins.py"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nimport absent_library", "No module named 'absent_library' ("),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("def broken(:", "SyntaxError"),
        (PLUGIN + "SPEAKERBENCH_API = 99", "needs plugin API 99"),
        ("SPEAKERBENCH_API = 99\nfrom speakerbench import Future", "needs plugin API 99"),
        (PLUGIN + "SPEAKERBENCH_API = '1'", "whole number"),
        (PLUGIN.replace("@sb.hookimpl", ""), "@sb.hookimpl"),
        (PLUGIN.replace("_vads", "_vad"), "Did you mean 'speakerbench_vads'"),
        (PLUGIN.replace("[Mine]", "Mine"), "a list of classes"),
        (PLUGIN.replace("[Mine]", "None"), "a list of classes"),
        (PLUGIN.replace("[Mine]", "[Mine()]"), "the classes themselves"),
        (PLUGIN.replace("[Mine]", "1 / 0"), "ZeroDivisionError"),
        (PLUGIN.replace("frozen=True", ""), "@dataclass(frozen=True)"),
        (PLUGIN.replace("ClassVar[str]", "str"), 'name: ClassVar[str] = "mine"'),
        (PLUGIN.replace('"mine"', '"my vad"'), "to an identifier"),
        (PLUGIN.replace("def detect", "def find"), "def detect(self, audio)"),
    ],
    ids=lambda value: value[-24:].strip(),
)
def test_a_broken_plugin_is_reported_and_the_others_go_on(tmp_path, text, message):
    good = written(tmp_path / "good.py", PLUGIN.replace('"mine"', '"good"'))
    registry = Registry.load([written(tmp_path / "bad.py", text), good])
    [failure] = registry.failures
    assert "bad.py" in failure
    assert message in failure
    assert registry.find("vad", "good")
    with pytest.raises(sb.InputError, match=r"bad\.py"):
        registry.find("vad", "mine")


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(sb.InputError, match=r"absent\.py: no such file"):
        Registry.load([tmp_path / "absent.py"])


def test_installed_packages(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    install(tmp_path, "first-one", PLUGIN)
    assert package_of(Registry.load().find("vad", "mine")) == ("first-one", "2.0")
    assert Registry.load([tmp_path / "first_one.py"]).find("vad", "mine")

    install(tmp_path / "more", "second-one", PLUGIN)
    monkeypatch.syspath_prepend(tmp_path / "more")
    with pytest.raises(sb.InputError, match="second-one and first-one both offer a VAD"):
        Registry.load()


def listed(capsys, *arguments):
    with pytest.raises(SystemExit) as ending:
        main(["list", *map(str, arguments)])
    return ending.value.code, *capsys.readouterr()


def test_list(tmp_path, capsys):
    plugins = ["--plugin", written(tmp_path / "mine.py", PLUGIN)]
    plugins += ["--plugin", written(tmp_path / "bad.py", "raise OSError('\x1b[2J')")]
    status, out, err = listed(capsys, *plugins)
    assert status == 0
    assert f"mine  [{tmp_path}/mine.py]\n      Find nothing.\n      margin=1, folder=none\n" in out
    assert f"gmm  [speakerbench {sb.__version__}]" in out
    assert "bad.py" in err
    assert "\x1b" not in err

    for narrow in ("VADs", "mine"):
        _, out, _ = listed(capsys, narrow, *plugins)
        assert "At any margin." in out
        assert "a path in quotes or none" in out
        assert "gmm" not in out
    status, _, err = listed(capsys, "clasifier")
    assert status == 2
    assert "Did you mean 'classifier'" in err


def test_list_imports_no_heavy_library():
    # The command's own work: some versions of typer import pydantic to parse any command line.
    code = "from speakerbench.cli.list import command; command()"
    command = [sys.executable, "-X", "importtime", "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    heavy = "pydantic pandas numba scipy rich sklearn matplotlib onnxruntime requests soundfile"
    assert "pluggy" in imported
    assert not imported & set(heavy.split())
    assert "warning:" not in done.stderr
