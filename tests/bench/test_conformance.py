import numpy as np
import pytest
import soundfile

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.commands.check_plugin import classifiers, datasets, front_ends, normalisers
from speakerbench.commands.check_plugin.checker import examine
from speakerbench.registry.kinds import kinds_of
from tests.bench.broken_plugins import FAILS, Files
from tests.bench.test_registry import PLUGIN, written


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    soundfile.write(folder / "a.wav", np.sin(np.arange(8000)) / 2, 8000)
    targets = [cls(folder) if issubclass(cls, Files) else cls for cls in FAILS]
    return dict(zip(FAILS, examine(targets, None, (), 60), strict=True))


@pytest.mark.parametrize("cls", FAILS)
def test_a_broken_plugin_fails_its_own_check_alone_and_is_told_what_to_change(verdicts, cls):
    check, advice = FAILS[cls]
    assert [finding.check for finding in verdicts[cls].failures] == [check], str(verdicts[cls])
    assert advice in str(verdicts[cls])


@pytest.mark.parametrize(
    ("suite", "kinds"),
    [
        (front_ends.CHECKLIST, {"enhancer", "vad", "features", "corruptor"}),
        (classifiers.CHECKLIST, {"classifier"}),
        (normalisers.CHECKLIST, {"normaliser"}),
        (datasets.CHECKLIST, {"dataset"}),
    ],
)
def test_every_check_has_a_broken_plugin(suite, kinds):
    caught = {check for cls, (check, _) in FAILS.items() if kinds & set(kinds_of(cls))}
    assert {check.name for check in (suite.basic, *suite.others)} <= caught


def test_a_hang_is_a_failure(tmp_path):
    file = written(tmp_path / "mine.py", PLUGIN + "import time\ndef answer(): time.sleep(600)")
    with pytest.raises(AssertionError, match=r"(?s)vad mine: FAILED.*time-out of 4 s.*in answer"):
        sb.check_plugin(file, timeout=4)


def checked(capsys, *arguments):
    with pytest.raises(SystemExit) as ending:
        main(["check-plugin", *map(str, arguments)])
    return ending.value.code, "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("text", "message"), [("import os; os._exit(1)", "crashed"), ("import absent", "absent")]
)
def test_a_file_that_cannot_be_imported_fails(tmp_path, capsys, text, message):
    status, output = checked(capsys, written(tmp_path / "mine.py", text))
    assert status == 1
    assert "FAILED  import" in output
    assert message in output


def test_a_name_that_several_kinds_share_checks_each(tmp_path, capsys):
    both = PLUGIN.replace(
        "    def detect", "    corrupt = lambda _, audio, rng: audio\n    def detect"
    )
    both += "answer = sb.Segments\n@sb.hookimpl\ndef speakerbench_corruptors(): return [Mine]"
    status, output = checked(capsys, "mine(margin=2)", "--plugin", written(tmp_path / "m.py", both))
    assert status == 0
    assert "vad mine(margin=2): passed" in output
    assert "corruptor mine(margin=2): passed" in output


@pytest.mark.parametrize(
    ("name", "message"), [("enrgy", "Did you mean 'energy'"), ("librispeech", "(path=...)")]
)
def test_checking_nothing_is_bad_input(capsys, name, message):
    status, output = checked(capsys, name)
    assert status == 2
    assert message in output
