"""A run's methods as tasks name them, and the setting in which a worker calls one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from speakerbench.cache.global_generators import seed_globals
from speakerbench.cache.keys import Key, is_volatile, key_of
from speakerbench.cache.parcels import Parcel
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.methods import Kind
from speakerbench.engine import guard
from speakerbench.errors import ContractError, InputError
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.hidden_inputs import HiddenInputs, noting
from speakerbench.registry.labels import label_of
from speakerbench.registry.sources import is_built_in
from speakerbench.registry.spec import Choice, walk

T = TypeVar("T")

# By package, since weights that one method loaded serve the next without being opened again.
_inputs: dict[str, HiddenInputs] = {}
_inputs_recorded: dict[Key, int] = {}


@dataclass(frozen=True)
class SentMethod:
    kind: Kind
    name: str
    label: str
    key: Key
    """Of all that its results depend on."""
    parcel: Key
    declared: Key
    """Of its code and parameters alone. Its parcel holds it under this."""
    package: str = ""
    """Where code that is not built in comes from, if it has any."""
    edition: Key = ""
    """Stands for what that code depends on besides, such as its weights. See `cache_check`."""

    def in_edition(self, edition: Key) -> "SentMethod":
        return replace(self, key=key_of(self.declared, edition), edition=edition)

    def call(self, workspace: Workspace, work: Callable[[Any], T], *seed: str | int) -> T:
        """Do `work` with the method itself. Global generators follow the run's and this `seed`."""
        if not self.package:
            return work(workspace.receive(self.parcel)[self.declared])
        if not (inputs := _inputs.get(self.package)):
            own_folders = f"{workspace.scratch}/", f"{workspace.cache.entries_folder}/"
            inputs = _inputs[self.package] = HiddenInputs(self.package, own_folders)
        with noting(inputs):
            method = workspace.receive(self.parcel)[self.declared]
            seed_globals(*self.seed_parts(workspace, *seed))
            result = work(method)
        recorded = _inputs_recorded.get(self.edition, 0)
        if self.edition and not is_volatile(self.key) and len(inputs.read) > recorded:
            _inputs_recorded[self.edition] = len(inputs.read)
            workspace.keep(editions_key(self), [self.edition, inputs.keys(recorded)])
        return result

    def attempt(
        self, workspace: Workspace, step: Key, work: Callable[[Any], T], *seed: str | int
    ) -> T | guard.Setback:
        """As `call`, with a fault, a crash or a hang pinned on this method and that step."""
        with guard.step(step, self.label):
            return guard.attempt(self.label, partial(self.call, workspace, work, *seed))

    def seed_parts(self, workspace: Workspace, *seed: str | int) -> tuple[str | int, ...]:
        return workspace.seed, self.name, *seed


def editions_key(method: SentMethod) -> Key:
    return key_of("editions", method.declared)


def send_methods(
    choices: Iterable[Choice], workspace: Workspace, fingerprints: Fingerprints
) -> dict[int, SentMethod]:
    """By the `id` of each method. Those of one module share a parcel, and so its globals."""
    harness, sent = fingerprints.harness(), {}
    by_parcel: dict[Key, dict[Key, Any]] = {}
    for choice in choices:
        # Normalisers work in the main process, on scores that workers have returned.
        for method in choice.parts[: len(choice.parts) - len(choice.normalisers)]:
            label = choice.label if len(choice.parts) == 1 else label_of(method)
            key = key_of(harness, choice.kind, fingerprints.method(method))
            foreign = [type(each) for each in walk(method) if not is_built_in(type(each))]
            # A built-in has no lasting key when it holds the user's own object.
            cls = foreign[0] if foreign else type(method) if is_volatile(key) else None
            package = cls.__module__.partition(".")[0] if cls else ""
            if not package and hasattr(method, "imports"):  # a built-in that runs the user's code
                package = "imports"
            parcel = key_of(*sorted({each.__module__ for each in foreign}) or [key])
            by_parcel.setdefault(parcel, {})[key] = method
            sent[id(method)] = SentMethod(
                choice.kind, method.name, label, key, parcel, key, package
            )
    for parcel, methods in by_parcel.items():
        workspace.send(parcel, _packed(methods))
    return sent


def learnt_parcel(value: object, call: str) -> Parcel:
    """A model or a fitted method, packed for other workers and known to unpack."""
    try:
        parcel = Parcel.of(value)
        parcel.opened()
    except Exception as error:
        raise ContractError(
            f"{call} returned what cannot be sent to another worker ({error}): keep arrays in it, "
            "and open sessions, files and locks where they are used"
        ) from error
    return parcel


def _packed(methods: dict[Key, Any]) -> Parcel:
    try:
        return Parcel.of(methods)
    except Exception as error:
        names = " or ".join(dict.fromkeys(method.name for method in methods.values()))
        raise InputError(
            f"{names} cannot be sent to a worker ({error}). Open files, sessions and locks inside "
            "its methods, not at the top of its file or in its fields."
        ) from error
