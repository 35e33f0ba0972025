import json
import pickle
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import speakerbench as sb
from speakerbench.registry.datasets import choose_dataset
from speakerbench.registry.labels import label_of, parameters_of
from speakerbench.registry.plugins import Offer, Registry
from speakerbench.registry.spec import (
    choices,
    files_named,
    walk,
    with_parameters,
)


class Harmless:
    def corrupt(self, audio, rng):
        return audio


@dataclass(frozen=True)
class Hiss(Harmless):
    name: ClassVar[str] = "hiss"
    snr: float | None = None
    taps: int = 3
    shape: Literal["flat", "pink"] = "flat"
    edges: tuple[float, ...] = (1.0, 2.0)
    loud: bool = False
    text: str = ""
    folder: Path | None = None

    def __post_init__(self):
        if self.taps < 0:
            raise ValueError("taps must not be negative")


@dataclass(frozen=True)
class Blend(Harmless):
    name: ClassVar[str] = "blend"
    parts: tuple[sb.Corruptor, ...]
    snr: float | None = None


@dataclass(frozen=True)
class Wrap(Harmless):
    name: ClassVar[str] = "wrap"
    estimator: object
    parameters: tuple[tuple[str, object], ...] = ()


@dataclass(frozen=True)
class Plain:
    name: ClassVar[str] = "none"

    def detect(self, audio):
        return sb.Segments()


@dataclass(frozen=True)
class Tree:
    name: ClassVar[str] = "tree"
    fallback: ClassVar[bool] = True
    path: Path

    @classmethod
    def recognise(cls, path):
        return cls(path) if path.is_dir() else None

    def load(self):
        return sb.Corpus([])


@dataclass(frozen=True)
class Table(Tree):
    name: ClassVar[str] = "table"
    fallback: ClassVar[bool] = False

    @classmethod
    def recognise(cls, path):
        return cls(path / "list.csv") if (path / "list.csv").exists() else None


def registry_of(**classes):
    return Registry(tuple(Offer(k, c.name, c, "toys") for k in classes for c in classes[k]))


REGISTRY = registry_of(corruptor=[Hiss, Blend, Wrap], vad=[Plain], dataset=[Tree, Table])


def conditions(spec, base=Path()):
    return choices(spec, "corruptor", REGISTRY, base)


@pytest.mark.parametrize(
    ("spec", "labels"),
    [
        (" hiss( taps = 3.0, snr=+10.0 ) ", ["hiss(snr=10)"]),
        ("hiss(-2.5, 4, 'pink')", ['hiss(snr=-2.5,taps=4,shape="pink")']),
        ("hiss(loud=true,snr=none,edges=(1,2))", ["hiss(loud=true)"]),
        ("hiss(loud=False,snr=None,edges=(5,))", ["hiss(edges=(5,))"]),
        ("hiss(snr=[20,10,10.0])", ["hiss(snr=20)", "hiss(snr=10)"]),
        ("hiss(edges=[(1,2),(3,4)])", ["hiss", "hiss(edges=(3,4))"]),
        ("hiss+[hiss(1),hiss(2)]", ["hiss+hiss(snr=1)", "hiss+hiss(snr=2)"]),
        ("blend(hiss(taps=[3,4]),hiss)", ["blend(hiss,hiss)", "blend(hiss(taps=4),hiss)"]),
        ("blend(parts=(hiss,),snr=5)", ["blend(hiss,snr=5)"]),
        ("wrap('SVC',gamma=1.0,C=1)", ['wrap("SVC",C=1,gamma=1.0)']),
        (Hiss, ["hiss"]),
        ((Hiss(np.float32(5)), "hiss(taps=[4])"), ["hiss(snr=5)+hiss(taps=4)"]),
    ],
)
def test_labels_are_canonical(spec, labels):
    assert [choice.label for choice in conditions(spec)] == labels


def test_a_sweep_gives_columns_and_an_snr_curve():
    found = conditions("blend(hiss(taps=[1,2]),hiss,snr=[20,10])+hiss(loud=[true])")
    assert [dict(choice.swept) for choice in found] == [
        {"taps": taps, "snr": snr} for taps in (1, 2) for snr in (20, 10)
    ]
    assert found[1].family == "blend(hiss(taps=1),hiss)+hiss(loud=true)"
    assert found[1].parts == (Blend((Hiss(taps=1), Hiss()), 10), Hiss(loud=True))
    assert pickle.loads(pickle.dumps(found)) == found
    [single] = conditions("hiss(snr=0)")
    assert (single.snr, single.swept, single.family) == (0, {"snr": 0}, "hiss")


def test_two_snrs_make_no_curve_and_keep_both_columns():
    [choice] = conditions("hiss(snr=[1])+hiss(snr=[2])")
    assert (choice.snr, choice.swept) == (None, {"hiss_snr": 1, "hiss_snr_2": 2})


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("his", "Did you mean 'hiss'"),
        ("none", "'none' is a VAD"),
        ("hiss(tap=2)", "Did you mean 'taps'"),
        ("hiss(taps=2.5)", "a whole number, not 2.5"),
        ("hiss(taps=true)", "a whole number, not true"),
        ("hiss(snr='10')", "a number or none"),
        ("hiss(loud=1)", "true or false"),
        ("hiss(shape='pnk')", '"flat" or "pink"'),
        ("hiss(shape=pink)", 'in quotes: "pink"'),
        ("hiss(edges=[1,2])", "is a sweep"),
        ("hiss(taps=-1)", "must not be negative"),
        ("hiss(1,snr=2)", "given twice"),
        ("hiss(snr=1,snr=2)", "given twice"),
        ("hiss(1,2,3,4,5,6,7,8)", "too many values"),
        ("hiss(snr=[])", "one or more values"),
        ("hiss(folder='absent')", "no file or folder 'absent'"),
        ("hiss(folder='')", "a path in quotes"),
        ("hiss(folder='a\\0')", "no file or folder"),
        ("blend", "needs its 'parts'"),
        ("blend(hiss+hiss)", "inside another method"),
        ("hiss,hiss", "one method at a time"),
        ("'hiss'", "without quotes"),
        ("hiss(", "never closed"),
        ("", "Write name"),
        ("hiss(**{})", "not a spec"),
        ("hiss(snr=1*2)", "not a spec"),
        (Plain(), "use it as a VAD"),
        (print, "frozen=True"),
        pytest.param("hiss(taps=0x" + "f" * 5000 + ")", "too large", id="huge number"),
        pytest.param("hiss+" * 3000 + "hiss", "deep", id="long chain"),
        pytest.param("blend(" * 100 + "hiss" + ")" * 100, "deep", id="deep nesting"),
        pytest.param("-" * 19_000 + "1", "deep", id="many signs"),
        pytest.param("(" * 5000, "parenthes", id="many brackets"),
        pytest.param("x" * 10**7, "characters", id="huge text"),
        pytest.param("+".join([f"hiss({list(range(100))})"] * 9), "100,000", id="huge sweep"),
    ],
)
def test_a_fault_is_named(spec, message):
    with pytest.raises(sb.InputError, match=message) as refusal:
        conditions(spec)
    assert len(str(refusal.value)) < 1000


def test_all_faults_are_listed_once():
    with pytest.raises(sb.InputError) as refusal:
        conditions("hiss(snr=[1,2],taps='x',lout=true)")
    assert len(refusal.value.args) == 2


def test_only_features_and_corruptors_chain():
    assert choices("none", "vad", REGISTRY, Path())[0].parts == (Plain(),)
    with pytest.raises(sb.InputError, match="by itself"):
        choices("none+none", "vad", REGISTRY, Path())


def test_nothing_in_a_spec_is_run(tmp_path):
    call = f"open({str(tmp_path / 'ran')!r},'w')"
    for spec in (call, f"hiss(snr={call})", f'hiss(text=f"{{{call}}}")', f"wrap([{call}])"):
        with pytest.raises(sb.InputError):
            conditions(spec)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("spec", ["blend(hiss(folder='./a b/'))", Blend((Hiss(folder="a b"),))])
def test_a_path_is_found_from_the_base_and_labelled_as_typed(tmp_path, spec):
    (tmp_path / "a b").mkdir()
    [choice] = conditions(spec, tmp_path)
    assert choice.label == 'blend(hiss(folder="a b"))'
    assert files_named(choice.parts[0]) == [tmp_path / "a b"]
    assert walk(choice.parts[0])[1:] == [Hiss(folder=tmp_path / "a b")]


def test_parameters_hold_the_defaults():
    assert parameters_of(Blend((Hiss(snr=1.5),)))["parts"] == [
        {"name": "hiss", "snr": 1.5, "taps": 3, "shape": "flat", "edges": [1, 2], "loud": False}
        | {"text": "", "folder": None}
    ]
    assert with_parameters(Hiss(1), taps=5) == Hiss(1, 5)
    with pytest.raises(sb.InputError, match="negative"):
        with_parameters(Hiss(), taps=-1)


def test_an_object_may_not_borrow_a_name():
    @dataclass(frozen=True)
    class Louder(Hiss):
        pass

    with pytest.raises(sb.InputError, match="Give Louder a `name` of its own"):
        conditions(Louder())


class Estimator:
    def __init__(self, weights):
        self.weights, self.tags, self.link = weights, set("abcdef"), lambda x: x + 1


def test_objects_get_labels_that_tell_them_apart_in_any_process():
    tweaked = np.zeros(5000)
    tweaked[2500] = 1
    held = [Estimator(np.zeros(5000)), Estimator(tweaked), tweaked, lambda x: 1, lambda x: 2]
    labels = [label_of(Wrap(each)) for each in held]
    assert len(set(labels)) == len(held)
    assert "0x" not in json.dumps([labels, [parameters_of(Wrap(each)) for each in held]])
    code = f"from {__name__} import *; print(label_of(Wrap(Estimator(np.zeros(5000)))))"
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == (
        labels[0] + "\n"
    )


reals = st.floats(allow_nan=False)
plain = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | reals | st.text()
values = st.recursive(plain, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=5)
hisses = st.builds(
    Hiss,
    snr=st.none() | reals,
    taps=st.integers(0, 10**6),
    shape=st.sampled_from(["flat", "pink"]),
    edges=st.lists(reals, max_size=3).map(tuple),
    loud=st.booleans(),
    text=st.text(st.characters()),
)
extras = st.dictionaries(st.sampled_from(["C", "gamma", "max_iter"]), values)
wraps = st.builds(Wrap, st.text(), extras.map(lambda found: tuple(sorted(found.items()))))
methods = st.recursive(
    hisses | wraps,
    lambda inner: st.builds(Blend, st.lists(inner, max_size=3).map(tuple), st.none() | reals),
    max_leaves=4,
)


@given(st.lists(methods, min_size=1, max_size=3).map(tuple))
def test_a_label_parses_back_to_its_method(chain):
    [made] = conditions(chain)
    [read] = conditions(made.label)
    assert read == made
    assert repr([p for p in read.parts if type(p) is Wrap]) == repr(
        [p for p in chain if type(p) is Wrap]
    )


@given(*[st.lists(st.integers(0, 50), min_size=1, max_size=4, unique=True)] * 2)
def test_sweeps_multiply_in_order(snrs, taps):
    found = conditions(f"hiss(snr={snrs},taps={taps})")
    assert [choice.parts for choice in found] == [(Hiss(s, t),) for s in snrs for t in taps]


WORDS = (
    "hiss blend wrap hiss( blend( wrap( ) ) ( [ ] , + - snr= taps= parts= 1 .5 1e999 'a' none \0"
)


@given(st.lists(st.lists(st.sampled_from(WORDS.split()), max_size=7).map("".join) | st.text()))
def test_any_text_is_a_spec_or_an_input_error(texts):
    for text in texts:
        try:
            found = conditions(text)
        except sb.InputError:
            continue
        assert all(conditions(choice.label)[0].parts == choice.parts for choice in found)


@pytest.mark.parametrize(
    "name", ["my corpus (2)", "a+b", "[x]", 'say "hi"', "tree", "tree(1)", "é"]
)
def test_a_folder_is_recognised_whatever_its_name(tmp_path, name):
    (tmp_path / name).mkdir()
    choice = choose_dataset(name, REGISTRY, tmp_path)
    assert choice.parts == (Tree(tmp_path / name),)
    assert str(tmp_path) not in choice.label
    for same in (choice.label, Path(name), Tree(Path(name))):
        assert choose_dataset(same, REGISTRY, tmp_path) == choice


def test_the_fallback_reader_is_asked_last_and_a_broken_one_is_passed_over(tmp_path):
    class Broken(Table):
        name = "broken"
        recognise = None

    class Greedy(Table):
        name = "greedy"

    (tmp_path / "c").mkdir()
    (tmp_path / "c/list.csv").touch()
    with pytest.warns(UserWarning, match="broken was passed over"):
        choice = choose_dataset("c", registry_of(dataset=[Broken, Tree, Table]), tmp_path)
    assert choice.label == 'table("c/list.csv")'
    with pytest.raises(sb.InputError, match=r"more than one layout. Write greedy.* or table"):
        choose_dataset("c", registry_of(dataset=[Greedy, Table]), tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("no/such folder", "no such file or folder"),
        ("tabel", "Did you mean 'table'"),
        ("file.bin", "no reader knows"),
        ("tree(['.','file.bin'])", "one dataset"),
        ("", "no such file"),
        pytest.param("x/" * 9000, "no such file", id="too long"),
    ],
)
def test_a_dataset_fault_is_named(tmp_path, text, message):
    (tmp_path / "file.bin").touch()
    with pytest.raises(sb.InputError, match=message):
        choose_dataset(text, REGISTRY, tmp_path)
