"""A new plugin's package: a working method, its test, and what pip needs."""

import keyword
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from string import Template

from speakerbench.cache.atomic import write_text
from speakerbench.contracts.methods import Kind
from speakerbench.errors import InputError
from speakerbench.hookspecs import API_VERSION
from speakerbench.registry.kinds import CONTRACTS, is_name, kind_named
from speakerbench.registry.plugins import Registry
from speakerbench.results.output_folder import require_free_file
from speakerbench.version import __version__

_TEMPLATES = Path(__file__).with_name("templates")
_LONGEST_NAME = 40
_IMPORTED_BY_TEMPLATES = ("Any", "ClassVar", "Path", "Sequence")
_COMPARISONS: dict[Kind, str] = {
    "enhancer": "--enhancer none --enhancer $name --condition clean --condition 'awgn(snr=10)'",
    "vad": "--vad energy --vad $name",
    "features": "--features mfcc --features $name",
    "corruptor": "--condition clean --condition '$name(snr=[20,10])'",
    "classifier": "--classifier gmm --classifier $name",
    "normaliser": "--dataset path/to/roles.csv --classifier gmm_ubm --classifier gmm_ubm+$name",
    "metric": "--metric $name",
}


@dataclass(frozen=True)
class Package:
    folder: Path
    source: Path
    commands: tuple[str, ...]
    """From inside the folder: install it, test it, and run it."""


def write_plugin(
    name: str, kind: str, folder: Path | None = None, overwrite: bool = False
) -> Package:
    """Write the package into a folder, by default one called `name`."""
    is_embedding = kind.lower().removesuffix("s") == "embedding"
    chosen, method = "features" if is_embedding else kind_named(kind), name.replace("-", "_")
    _check_name(name, method, chosen)
    folder = Path(name) if folder is None else folder

    module = f"speakerbench_{method.lower()}"
    if module in ("speakerbench_plugins", "speakerbench_datasets"):
        module += "_extra"
    cls = "".join(word[:1].upper() + word[1:] for word in method.split("_"))
    if keyword.iskeyword(cls) or cls in _IMPORTED_BY_TEMPLATES:
        cls += "Method"
    if chosen == "dataset":
        run = "speakerbench run --dataset " + shlex.quote(f'{method}("path/to/audio")')
    else:
        run = "speakerbench run " + Template(_COMPARISONS[chosen]).substitute(name=method)
    commands = ("pip install -e '.[test]'", "pytest", run)
    words = {
        "name": method,
        "cls": cls,
        "module": module,
        "package": module.replace("_", "-"),
        "noun": CONTRACTS[chosen].noun,
        "libraries": '"numpy", "torch"' if is_embedding else '"numpy"',
        "api": API_VERSION,
        "version": __version__,
        "commands": "\n".join(commands),
    }
    source = folder / "src" / module / "__init__.py"
    test = "test_dataset.py" if chosen == "dataset" else "test_method.py"
    texts = {source.with_name("py.typed"): ""}
    for path, template in (
        (folder / "pyproject.toml", "pyproject.toml"),
        (folder / "README.md", "README.md"),
        (source, "embedding.py" if is_embedding else f"{chosen}.py"),
        (folder / "tests" / f"test_{method.lower()}.py", test),
    ):
        text = (_TEMPLATES / f"{template}.txt").read_text(encoding="utf-8")
        texts[path] = Template(text).substitute(words)
    for path in texts:
        require_free_file(path, (), overwrite)
    for path, text in texts.items():
        write_text(path, text)
    return Package(folder, source, commands)


def _check_name(name: str, method: str, kind: Kind) -> None:
    fits = re.fullmatch(r"[A-Za-z](\w*[^\W_])?", method) and len(method) <= _LONGEST_NAME
    if not (fits and is_name(method)):
        raise InputError(
            f"'{name}' cannot name a method. Use up to {_LONGEST_NAME} letters, digits and _, as "
            "in my_vad: start with a letter, and avoid Python's keywords."
        )
    for entry in Registry.load().entries(kind):
        if entry.name == method:
            raise InputError(
                f"{entry.package} already has a {CONTRACTS[kind].noun} named '{method}'. "
                "Choose another name."
            )
