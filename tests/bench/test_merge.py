import pytest

from speakerbench.errors import InputError
from speakerbench.results.consistency import record_faults
from speakerbench.results.merge import merge
from speakerbench.stats import analyse
from tests.bench.fake_runs import fake_run, with_record


def run_of(*classifiers, **changes):
    return fake_run(["energy"], ["mfcc"], classifiers or ["gmm"], **changes)


def with_noise_scaled(run, factor):
    (protocol,) = run.record.protocols
    noise = {label: tuple(factor * x for x in sketch) for label, sketch in protocol.noise.items()}
    return with_record(run, protocols=(protocol.model_copy(update={"noise": noise}),))


def test_systems_of_several_runs_share_one_ranking():
    runs = run_of("gmm"), run_of("vq", skills={"vq": 1})
    merged = merge(runs)
    board = analyse(merged).leaderboard
    assert board.classifier.tolist() == ["vq", "gmm"]
    assert board.accuracy.tolist() == [analyse(run).leaderboard.accuracy[0] for run in runs[::-1]]
    assert merged.costs == runs[0].costs + runs[1].costs


def test_namesakes_stay_apart_unless_their_scores_are_equal():
    changed = run_of("gmm", "vq", skills={"vq": 1})
    merged = merge([run_of("gmm", "vq"), changed, changed], names=["old", "new", "again"])
    names = ["energy / mfcc / gmm", "energy / mfcc / vq", "energy / mfcc / vq [new]"]
    assert [system.name for system in merged.record.systems] == names
    assert [cost.system for cost in merged.costs] == names
    assert not list(record_faults(merged.record))
    assert analyse(merged).leaderboard.system[0] == names[2]


def test_another_enrolment_is_named_and_not_credited_to_a_method():
    noisy = with_record(run_of("vq"), experiment={"enrol_conditions": ["clean", "pink(snr=5)"]})
    merged = merge([run_of("gmm"), noisy], names=["one", "two"])
    assert "'two' enrolled under clean and pink(snr=5)" in merged.record.caveats[0]
    assert analyse(merged).effects.empty
    assert len(analyse(merge([run_of("gmm"), run_of("vq")])).effects) == 2


def test_protocols_are_matched_by_their_trials():
    merged = merge([run_of("gmm", populations=[6, 12]), run_of("vq", speakers=12)])
    board = analyse(merged).leaderboard
    assert board.protocol.value_counts().to_dict() == {"speakers=6": 1, "speakers=12": 2}


def test_rounding_is_not_other_noise():
    assert len(merge([run_of("gmm"), with_noise_scaled(run_of("vq"), 1.0001)]).record.systems) == 2


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (run_of(corpus_seed=1), "audio differs"),
        (with_record(run_of(), sample_rate=16000), "audio differs .sample rate 8000 against 16000"),
        (run_of(unknown=1), "trials differ.*speakers 12 against 11"),
        (run_of(seed=1), r"noise differs under awgn\(snr=0\).*seed 0 against 1"),
        (with_noise_scaled(run_of(), 1.1), "noise differs.*a corruptor or its recordings changed"),
        (run_of(clean=False, snrs=[3]), r"no condition is in all of them.*awgn\(snr=3\)"),
    ],
)
def test_the_difference_is_named(other, message):
    with pytest.raises(InputError, match=message):
        merge([run_of(), other])


def test_a_third_run_does_not_hide_a_difference():
    with pytest.raises(InputError, match=r"'b' and 'c'.*noise differs"):
        merge([run_of(snrs=()), run_of(), run_of(seed=1)], names="abc")
