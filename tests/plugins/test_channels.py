from functools import partial
from typing import get_args

import numpy as np
import pytest
import soundfile
from scipy import signal

import speakerbench as sb
from speakerbench_plugins.corruptors.bandwidth import BandLimit
from speakerbench_plugins.corruptors.clip import Clipping
from speakerbench_plugins.corruptors.codec import Codec, Format
from speakerbench_plugins.corruptors.dropout import Dropout
from speakerbench_plugins.corruptors.ffmpeg_codecs import FFMPEG_CODECS
from speakerbench_plugins.corruptors.reverb import Reverb
from speakerbench_plugins.corruptors.telephone import Telephone

CODECS = [Codec(name) for name in get_args(Format)]
CHANNELS = [Telephone(), Reverb(rt60=0.3), Clipping(), Dropout(), BandLimit(3000), *CODECS]


def through(corruptor, samples, rate, seed=0):
    result = corruptor.corrupt(sb.Audio(samples, rate), np.random.default_rng(seed))
    assert (result.sample_rate, len(result.samples)) == (rate, len(samples))
    return result.samples


def wide_band_speech(corpora):
    files = sb.find_audio(corpora / "librispeech-test-clean")[:3]
    return sb.Audio(np.concatenate([sb.read_audio(file).samples for file in files]), 16000)


def impulse(count, at):
    return np.eye(1, count, at)[0]


def lag(changed, original):
    return signal.correlate(changed, original).argmax() - len(original) + 1


def snr_db(changed, original):
    return 10 * np.log10(np.sum(original**2) / np.sum((changed - original) ** 2))


def rt60(response, rate):
    """Schroeder's backward integral, with a line fitted from 5 to 25 dB down."""
    remaining = np.cumsum(response[::-1].astype(np.float64) ** 2)[::-1] + 1e-30
    decay_db = 10 * np.log10(remaining / remaining[0])
    fitted = np.flatnonzero((decay_db < -5) & (decay_db > -25))
    return -60 / np.polyfit(fitted / rate, decay_db[fitted], 1)[0]


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("channel", CHANNELS, ids=repr)
def test_length_and_alignment_are_kept(channel, rate, read_speech):
    speech = read_speech.resampled(rate).samples[: 2 * rate + 7]
    changed = through(channel, speech, rate)
    assert not np.array_equal(changed, speech)
    # Opus's speech mode filters the lowest harmonics, which turns their phase a little.
    slack = rate // 8000 if channel == Codec("opus") else 0
    assert abs(lag(np.diff(changed), np.diff(speech))) <= slack


@pytest.mark.parametrize("channel", CHANNELS, ids=repr)
def test_gain_changes_nothing_else(channel, read_speech):
    speech = read_speech.samples[:16000]
    quiet = through(channel, speech / 1024, 16000)
    np.testing.assert_allclose(1024 * quiet, through(channel, speech, 16000), atol=1e-6)


@pytest.mark.parametrize("channel", CHANNELS, ids=repr)
def test_odd_audio_stays_finite(channel, capfd):
    assert not through(channel, np.zeros(800), 8000).any()
    for samples in ([], [0.5], np.ones(80), np.resize([1.0] * 20 + [-1.0] * 20, 4000)):
        assert np.isfinite(through(channel, samples, 11025)).all()
    assert not capfd.readouterr().err


@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_telephone_has_the_gain_of_scipys_chebyshev_filter(rate):
    gain = np.abs(np.fft.rfft(through(Telephone(), impulse(rate, rate // 2), rate)))
    design = signal.cheby1(4, 1, (300, 3400), "bandpass", fs=8000, output="sos")
    expected = signal.sosfreqz(design, np.arange(4000), fs=8000)[1]
    np.testing.assert_allclose(gain[:4000], np.abs(expected), atol=1e-4)
    assert gain[4000:].max() < 1e-5, "a telephone line carries nothing above 4 kHz"
    assert 20 * np.log10(gain[300:3401].min()) == pytest.approx(-1, abs=0.01)


def test_telephone_at_a_rate_too_low_for_its_band():
    gain = np.abs(np.fft.rfft(through(Telephone(), impulse(4000, 2000), 4000)))
    assert gain[100] < 0.01 < 0.89 < gain[300:1990].min()
    with pytest.raises(sb.NotApplicable, match="nothing above 5000 Hz"):
        through(Telephone(5000, 7000), impulse(100, 0), 8000)


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize(("seconds", "drr_db"), [(0.2, 0), (0.6, 3), (1.5, -10)])
def test_a_simulated_room_has_its_rt60_and_direct_share(rate, seconds, drr_db):
    response = through(Reverb(rt60=seconds, drr_db=drr_db), impulse(2 * rate, 100), rate)
    assert rt60(response[101:], rate) == pytest.approx(seconds, rel=0.08)
    direct_db = 10 * np.log10(response[100] ** 2 / np.sum(response[101:] ** 2))
    assert direct_db == pytest.approx(drr_db, abs=0.01)
    assert np.sum(response**2) == pytest.approx(1, rel=1e-4)


def test_measured_rooms_keep_their_rt60_and_lose_their_delay(corpora):
    rooms = sb.find_audio(corpora / "rir")
    for room in rooms:
        response = through(Reverb(room), impulse(56000, 2000), 16000)
        assert rt60(response, 16000) == pytest.approx(rt60(*soundfile.read(room)), rel=0.001)
        strong = np.flatnonzero(np.abs(response) > 0.25 * np.abs(response).max())
        assert 2000 - 32 < strong[0] <= 2000
        assert 2000 in strong
    heard = {
        through(Reverb(corpora / "rir"), impulse(800, 0), 8000, s).tobytes() for s in range(40)
    }
    assert len(heard) == len(rooms) == 5


def test_reverb_aligns_on_the_direct_sound_and_not_on_a_louder_echo(tmp_path, read_speech):
    response = 0.5 * impulse(2000, 300) + 0.9 * impulse(2000, 900)
    soundfile.write(tmp_path / "room.wav", response, 16000, "FLOAT")
    speech = read_speech.samples[:16000]
    expected = np.convolve(speech, response)[300:16300]
    expected *= np.linalg.norm(speech) / np.linalg.norm(expected)
    np.testing.assert_allclose(through(Reverb(tmp_path), speech, 16000), expected, atol=1e-5)


def test_g711_has_eight_bit_levels_and_gsm_is_coarser(read_speech):
    speech = read_speech.resampled(8000).samples[:32000]
    for name in ("g711", "g711a"):
        coded = through(Codec(name), speech, 8000)
        assert len(np.unique(coded)) <= 256
        assert 33 < snr_db(coded, speech) < 40
    assert 5 < snr_db(through(Codec("gsm"), speech, 8000), speech) < 20


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize(("name", "bit_rates"), [("mp3", (8, 24, 32, 96)), ("opus", (8, 16, 32))])
def test_a_codec_spends_the_bits_asked_for_and_more_sound_better(
    name, bit_rates, rate, read_speech
):
    speech = sb.Audio(read_speech.resampled(rate).samples[: 3 * rate], rate)
    quality = []
    for kbps in bit_rates:
        codec = Codec(name, kbps)
        # Opus's rate varies, and its Ogg headers and page tables come to 2 kbit/s of this length.
        spent = len(codec.encode(speech)) * 8 / 3000 - (2 if name == "opus" else 0)
        assert spent == pytest.approx(kbps, rel=0.15)
        quality.append(snr_db(through(codec, speech.samples, rate), speech.samples))
    assert quality[0] > 3
    assert quality[0] < quality[1] < quality[-1]


@pytest.mark.parametrize(
    ("name", "rate", "bit_rates", "least_db"),
    [
        ("g722", 16000, [64], 23.5),  # The G722 package's own code gives 23.56 on this speech.
        ("g723", 8000, [6.3], 5),
        ("g726", 8000, [16, 24, 32, 40], 9),
        ("aac", 16000, [16, 24, 48], 7),
    ],
)
def test_ffmpegs_codecs_spend_their_bits_and_more_sound_better(
    name, rate, bit_rates, least_db, corpora
):
    samples = wide_band_speech(corpora).resampled(rate).samples[: 4 * rate]
    speech, quality = sb.Audio(samples / np.abs(samples).max() / 2, rate), [least_db]
    for kbps in bit_rates:
        _, packets = FFMPEG_CODECS[name].encode(speech, round(1000 * kbps))
        assert sum(packet.size for packet in packets) * 8 / 4000 == pytest.approx(kbps, rel=0.15)
        codec = Codec(name, kbps if len(bit_rates) > 1 else None)
        quality.append(snr_db(through(codec, speech.samples, rate), speech.samples))
    assert np.diff(quality).min() > 0, quality


def test_g726_is_as_faithful_as_libsndfiles_own_adpcm(read_speech, tmp_path):
    """G.721 is G.726 at 32 kbit/s, and libsndfile's code owes nothing to FFmpeg's."""
    speech = read_speech.resampled(8000).samples[:32000]
    speech = speech / np.abs(speech).max() / 2
    soundfile.write(tmp_path / "coded.au", speech, 8000, "G721_32")
    expected = snr_db(soundfile.read(tmp_path / "coded.au")[0][:32000], speech)
    assert snr_db(through(Codec("g726"), speech, 8000), speech) == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize(("rate", "hz"), [(16000, 4000), (16000, 2500), (44100, 7000)])
def test_bandwidth_is_flat_below_its_edge_and_passes_nothing_above(rate, hz):
    response = np.fft.rfft(np.roll(through(BandLimit(hz), impulse(rate, 3001), rate), -3001))
    np.testing.assert_allclose(response[: int(0.9 * hz)], 1, atol=0.005)
    assert np.abs(response[hz:]).max() < 1e-4
    assert np.array_equal(through(BandLimit(hz), impulse(99, 9), 2 * hz), impulse(99, 9))


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_the_share_clipped(read_speech, share):
    speech = read_speech.resampled(8000).samples
    clipped = through(Clipping(share), np.pad(speech, (0, 10 * len(speech))), 8000)[: len(speech)]
    changed = clipped != speech
    assert changed.mean() == pytest.approx(share, rel=0.01)
    assert (clipped[changed] == np.sign(speech[changed]) * np.abs(clipped).max()).all()


def test_the_share_lost_in_whole_packets():
    lost_before = np.zeros(5000, bool)
    for share in (0, 0.05, 0.3, 1):
        packets = through(Dropout(share), np.ones(5000 * 160), 8000).reshape(-1, 160)
        lost = ~packets.any(axis=1)
        assert (packets[~lost] == 1).all()
        assert lost.mean() == pytest.approx(share, rel=0.12)
        assert lost[lost_before].all()
        lost_before = lost


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (partial(Telephone, 3400, 300), "low_hz"),
        (partial(Reverb, rt60=0), "rt60"),
        (partial(Reverb, rt60=0.5, set="rirs_simulated"), "simulated room"),
        (partial(Codec, "amr"), "format"),
        (partial(Codec, "g722", 48), "one bit rate"),
        (partial(Codec, "g726", 20), "kbps"),
        (partial(Codec, "aac", 6), "kbps"),
        (partial(BandLimit, 4), "hz"),
        (partial(Codec, "gsm", 8), "one bit rate"),
        (partial(Codec, "mp3", 17), "kbps"),
        (partial(Codec, "opus", 2), "kbps"),
        (partial(Clipping, 10), "share"),
        (partial(Dropout, float("nan")), "share"),
    ],
)
def test_nonsense_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
