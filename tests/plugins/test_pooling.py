import numpy as np

import speakerbench as sb
from speakerbench_plugins.models.pooling import Pooling


def example(vectors):
    features = sb.Features(vectors, np.arange(len(vectors)) * 0.01)
    return sb.Example(model="a", audio=None, features=features)


def test_chunks_hold_the_means_and_deviations_of_equal_parts():
    frames = example(1e4 + np.random.default_rng(0).standard_normal((150, 3)))
    pooling = Pooling.suited_to([frames], 0.45)
    parts = frames.features.vectors.astype(float).reshape(3, 50, 3)
    expected = np.hstack([parts.mean(1), parts.std(1)])
    np.testing.assert_allclose(pooling.chunks(frames.features), expected)


def test_one_row_an_utterance_passes_as_it_is():
    single = example([[1.0, 2.0]])
    pooling = Pooling.suited_to([single], 0.5)
    assert pooling.chunks(single.features).tolist() == [[1, 2]]


def test_one_long_recording_does_not_turn_embeddings_into_frames():
    halves = sb.Features([[1.0, 2.0], [3.0, 4.0]], [8.0, 24.0])
    long, short = sb.Example(model="a", audio=None, features=halves), example([[5.0, 6.0]])
    samples, labels = Pooling.suited_to([long, short], 1.0).labelled([[long], [short]])
    assert samples.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert labels.tolist() == [0, 0, 1]


def test_a_probe_of_one_frame_is_as_wide_as_its_enrolment():
    pooling = Pooling.suited_to([example(np.ones((9, 2)))], 0.5)
    assert pooling.chunks(example([[1.0, 2.0]]).features).tolist() == [[1, 2, 0, 0]]
