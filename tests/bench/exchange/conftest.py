import pytest

from speakerbench.cli.app import main


@pytest.fixture
def command(capsys):
    """Runs the program in this process, and gives its status and all that it printed."""

    def command(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return ended.value.code, "".join(capsys.readouterr())

    return command
