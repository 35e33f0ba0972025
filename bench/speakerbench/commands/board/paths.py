"""An entry is published, so it names files without their folders, which are private."""

import ast
import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from speakerbench.locations import locate

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_FOLDERS = re.compile(
    r"""(?<=['"])(?:~?/|[A-Za-z]:\\)[^'"]*[/\\]|(?<![\w.:/])(?:~?/|[A-Za-z]:\\)[^\s'"]*[/\\]"""
)


def label_without_folders(label: str) -> str:
    def bare(text: str) -> str:
        is_file = os.path.lexists(locate(Path(text), Path.cwd()))
        return Path(text).name or text if is_file else text

    return _with_strings(label, bare)


def label_with_files(label: str, files: Mapping[str, Path]) -> str:
    """`files` says, by name, where some of the label's files are."""
    return _with_strings(label, lambda text: str(files.get(text, text)))


def message_without_folders(message: str) -> str:
    return _FOLDERS.sub("", message)


def _with_strings(label: str, change: Callable[[str], str]) -> str:
    def changed(match: re.Match[str]) -> str:
        try:
            return json.dumps(change(ast.literal_eval(match[0])), ensure_ascii=False)
        except (SyntaxError, ValueError):
            return match[0]

    return _QUOTED.sub(changed, label)
