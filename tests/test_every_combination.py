"""Every built-in VAD, feature set and classifier, crossed. A new built-in joins by itself."""

import pytest

import speakerbench as sb
from speakerbench.methods.registry import Registry
from tests.plugins.conftest import onnx_model, silero_model  # noqa: F401


@pytest.mark.parametrize("sample_rate", [8000, 16000])
def test_every_combination_runs(sample_rate, onnx_model, silero_model):  # noqa: F811
    registry = Registry.load()
    needs_argument = {"onnx": f'onnx("{onnx_model}")'}
    vads, features, classifiers = (
        [
            needs_argument.get(e.name, e.name)
            for e in registry.entries(kind)
            if e.package == "speakerbench"
        ]
        for kind in ("vad", "features", "classifier")
    )
    table = sb.run(
        dataset=f"synthetic(speakers=3, sessions=2, utterances=4, words=2, sample_rate={sample_rate})",
        sample_rate=sample_rate,
        vads=vads,
        features=[*features, "mfcc+ar"],
        classifiers=classifiers,
        jobs=1,
        cache=False,
        progress=False,
    ).table
    assert not registry.failures
    assert len(table) == len(vads) * (len(features) + 1) * len(classifiers)
    assert table[table.status == "failed"].reason.tolist() == []
    scored, declined = table[table.status == "ok"], table[table.status == "not_applicable"]
    assert scored.reason.fillna("").eq("").all()
    assert declined.reason.str.len().gt(10).all()
    assert set(scored.trials) == {6}
    assert scored.groupby("classifier").accuracy.mean().min() > 1 / 3
    for stage, names in (("vad", vads), ("features", features), ("classifier", classifiers)):
        assert set(scored[stage]) >= set(names)
