"""Reading and writing the JSON files of a run, which may be a stranger's."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from speakerbench.cache.atomic import replacing
from speakerbench.errors import InputError
from speakerbench.results.record import FORMAT_VERSION

ModelT = TypeVar("ModelT", bound=BaseModel)


def write_json(path: Path, content: BaseModel) -> None:
    """One line for each item of a list, so that a change to one cell is one line of a diff."""
    members = []
    for key, value in content.model_dump().items():
        if value and isinstance(value, tuple):
            items = ",\n".join(f"  {json.dumps(item, ensure_ascii=False)}" for item in value)
            text = f"[\n{items}\n ]"
        else:
            text = json.dumps(value, ensure_ascii=False, indent=1).replace("\n", "\n ")
        members.append(f' "{key}": {text}')
    with replacing(path) as temporary:
        text = "{\n" + ",\n".join(members) + "\n}\n"
        # A file name that is not UTF-8 becomes a JSON escape.
        temporary.write_bytes(text.encode(errors="backslashreplace"))


def read_json(path: Path, model: type[ModelT]) -> ModelT:
    advice = "Get a whole copy, or run the experiment again."
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}. {advice}") from error
    version = content.get("format") if isinstance(content, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{path} was not written by speakerbench: it has no format version.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} is in format {version}, from a newer speakerbench; this one reads format "
            f"{FORMAT_VERSION}. Upgrade speakerbench."
        )
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{path} is damaged at {place!r}: {first['msg']}. {advice}") from error
