import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import speakerbench as sb
from speakerbench.cache.codec import Unencodable, decode, encode

LEAVES = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats()
    | st.text()
    | st.binary()
    | arrays.arrays(
        st.sampled_from(["<f4", "<f8", "<i8", "?"]), arrays.array_shapes(min_dims=0, min_side=0)
    )
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@given(VALUES)
def test_values_come_back_as_they_were(value):
    assert repr(decode(encode(value))) == repr(value)


def test_objects_keep_their_arrays_layout_and_flags():
    features, matrix = decode(encode([sb.Features([[1, 2]], [0.5]), np.eye(3, 2, order="F")]))
    assert features.vectors.tolist() == [[1, 2]]
    assert not features.vectors.flags.writeable
    assert np.isfortran(matrix)


@pytest.mark.parametrize("value", [print, lambda: 1, np.array([object()]), {1}, np.random.PCG64()])
def test_what_is_not_data_is_not_stored(value):
    with pytest.raises(Unencodable):
        encode(value)


@pytest.mark.parametrize("name", [("subprocess", "Popen"), ("speakerbench.cli.app", "main")])
def test_an_entry_cannot_name_other_code(name):
    with pytest.raises(ValueError, match="not a plain class"):
        decode(msgpack.packb(msgpack.ExtType(4, msgpack.packb([*name, {}]))))
