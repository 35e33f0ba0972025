import contextlib
import os
import shutil
import struct
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from speakerbench import InputError, find_audio, read_audio
from speakerbench.io.audio import audio_seconds, read_and_compare_channels

RATE = 16_000
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="install ffmpeg")


def chirp(seconds=2.0, rate=RATE):
    """A sweep, so that a part read from the wrong place cannot match."""
    times = np.arange(round(seconds * rate)) / rate
    return 0.5 * np.sin(2 * np.pi * (200 + 100 * times) * times)


def save(path, samples=None, rate=RATE, **options):
    soundfile.write(path, chirp() if samples is None else samples, rate, **options)
    return path


def snr_db(read, written):
    return 10 * np.log10(np.sum(written**2) / (np.sum((read - written) ** 2) + 1e-30))


def convert(source, target, *options):
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *options, target], check=True)
    return target


def long_wav(path, hours):
    """Silence that takes no room on disk, but for a last second of sound."""
    size = round(hours * 3600 * 8000) * 2
    layout = struct.pack("<IHHIIHH", 16, 1, 1, 8000, 16_000, 2, 16)
    with path.open("wb") as file:
        file.write(b"RIFF" + struct.pack("<I", size + 36) + b"WAVEfmt " + layout)
        file.write(b"data" + struct.pack("<I", size))
        file.seek(44 + size - 16_000)
        file.write(np.full(8000, 16_384, "<i2").tobytes())
    return path


def shorten_sphere(path, samples):
    """SPHERE around the simplest shorten stream: no prediction, and Rice codes of one width."""

    def rice(value, width):
        return "0" * (value >> width) + "1" + format(value % (1 << width), f"0{width}b")

    header = (5, 1, 256, 0, 0, 0)  # 16-bit, channels, block size, LPC order, means, skipped bytes
    bits = [rice(9, 2) + rice(value, 9) for value in header]
    for block in samples.reshape(-1, 256).tolist():
        bits += [rice(0, 2), rice(14, 3), *(rice(2 * x if x >= 0 else ~(2 * x), 15) for x in block)]
    stream = "".join(bits) + rice(4, 2)
    stream += "0" * (-len(stream) % 32)
    fields = (
        f"NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i {len(samples)}\n"
        f"sample_rate -i {RATE}\nsample_n_bytes -i 2\nsample_byte_format -s2 01\n"
        "sample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    )
    body = b"ajkg\x02" + int(stream, 2).to_bytes(len(stream) // 8, "big")
    path.write_bytes(fields.encode().ljust(1024) + body)
    return path


@pytest.mark.parametrize(
    ("name", "container", "coding", "least_db"),
    [
        ("a.wav", "WAV", "PCM_U8", 35),
        ("a.wav", "WAV", "PCM_16", 80),
        ("a.wav", "WAV", "PCM_24", 120),
        ("a.wav", "WAV", "PCM_32", 120),
        ("a.wav", "WAV", "FLOAT", 120),
        ("a.wav", "WAV", "DOUBLE", 120),
        ("a.wav", "WAVEX", "PCM_24", 120),
        ("a.wav", "WAV", "ULAW", 30),
        ("a.wav", "WAV", "ALAW", 30),
        ("a.flac", "FLAC", "PCM_16", 80),
        ("a.ogg", "OGG", "VORBIS", 20),
        ("a.mp3", "MP3", "MPEG_LAYER_III", 20),
        ("SA1.WAV", "NIST", "PCM_16", 80),
    ],
)
def test_formats_read_whole_and_in_part(tmp_path, monkeypatch, name, container, coding, least_db):
    monkeypatch.setenv("PATH", "")
    path = save(tmp_path / name, format=container, subtype=coding)
    assert audio_seconds(path) == 2
    assert snr_db(read_audio(path).samples, chirp()) > least_db
    assert snr_db(read_audio(path, 0.5, 1.25).samples, chirp()[8000:20_000]) > least_db


@pytest.mark.parametrize("rate", [8000, 11_025, 22_050, 44_100, 48_000, 96_000])
def test_any_rate_arrives_at_the_one_asked_for(tmp_path, rate):
    audio = read_audio(save(tmp_path / "a.wav", chirp(rate=rate), rate), sample_rate=RATE)
    assert audio.sample_rate == RATE
    assert snr_db(audio.samples[200:-200], chirp()[200:-200]) > 70


def test_channels_are_averaged(tmp_path):
    path = save(tmp_path / "a.wav", np.column_stack((chirp(), 0 * chirp())), subtype="FLOAT")
    np.testing.assert_allclose(read_audio(path).samples, chirp() / 2, atol=1e-7)


def test_very_quiet_audio_keeps_its_precision(tmp_path):
    path = save(tmp_path / "a.wav", 1e-7 * chirp(), subtype="FLOAT")
    assert snr_db(read_audio(path).samples, 1e-7 * chirp()) > 120


def test_a_part_of_a_long_recording_is_read_alone(tmp_path):
    path = long_wav(tmp_path / "a.wav", hours=5)
    tracemalloc.start()
    audio = read_audio(path, start=5 * 3600 - 2)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(audio.samples, np.repeat([0, 0.5], 8000))
    assert peak_bytes < 1e6


@pytest.mark.parametrize("read", [read_audio, audio_seconds])
def test_an_utterance_over_four_hours_is_refused_from_its_header(tmp_path, monkeypatch, read):
    monkeypatch.delattr(soundfile.SoundFile, "read")
    with pytest.raises(InputError, match=r"a\.wav.*limit is 4 hours"):
        read(long_wav(tmp_path / "a.wav", hours=4.01))


@pytest.mark.parametrize("part", [(2, None), (1, 3), (-1, 1), (1, 1), (1, 0.5), (0, np.nan)])
def test_a_part_outside_the_file_is_refused(tmp_path, part):
    with pytest.raises(InputError, match=r"a\.wav"):
        read_audio(save(tmp_path / "a.wav"), *part)


def test_a_rounded_end_may_overshoot(tmp_path):
    assert read_audio(save(tmp_path / "a.wav"), 1, 2.45).seconds == 1


@pytest.mark.parametrize("read", [read_audio, audio_seconds])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (Path.touch, "is empty"),
        (Path.mkdir, "not a file"),
        (os.mkfifo, "not a file"),
        (lambda path: path.write_text("<html>404</html>"), "cannot be decoded"),
        (lambda path: save(path, np.zeros(0)), "no audio"),
    ],
)
def test_unusable_files_are_named(tmp_path, read, make, cause):
    make(tmp_path / "a.wav")
    with pytest.raises(InputError, match=rf"a\.wav .*{cause}"):
        read(tmp_path / "a.wav")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_samples_must_be_finite(tmp_path, value):
    with pytest.raises(InputError, match=r"a\.wav holds NaN"):
        read_audio(save(tmp_path / "a.wav", np.append(chirp(), value), subtype="FLOAT"))


@pytest.mark.parametrize(
    "container", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "NIST", "FLAC", "OGG", "MP3"]
)
def test_a_file_cut_short_is_refused(tmp_path, container):
    path = save(
        tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 48_000), format=container
    )
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(InputError, match=r"a\.wav is cut short"):
        read_audio(path)


def with_sizes(path, riff, data):
    content = bytearray(path.read_bytes())
    content[4:8], content[40:44] = struct.pack("<I", riff), struct.pack("<I", data)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("riff", [0, 36, 64_036])
def test_a_header_of_no_data_is_refused(tmp_path, riff):
    with pytest.raises(InputError, match=r"a\.wav has a header that says it holds no audio"):
        read_audio(with_sizes(save(tmp_path / "a.wav"), riff, 0))


@pytest.mark.parametrize(
    "sizes", [(2**32 - 1, 2**32 - 1), (0x7FFFF024, 0x7FFFF000), (64_044, 64_000)]
)
def test_a_wav_from_a_pipe_or_a_careless_writer_is_whole(tmp_path, sizes):
    assert read_audio(with_sizes(save(tmp_path / "a.wav"), *sizes)).seconds == 2


@needs_ffmpeg
def test_m4a_reads_whole_and_in_part_under_any_name(tmp_path, monkeypatch):
    sweep = chirp(5)
    convert(save(tmp_path / "a.wav", sweep), tmp_path / "-i concat:a|b é.m4a")
    monkeypatch.chdir(tmp_path)
    path = Path("-i concat:a|b é.m4a")
    assert snr_db(read_audio(path).samples, sweep) > 20
    assert snr_db(read_audio(path, 3.25, 4).samples, sweep[52_000:64_000]) > 20


def test_shorten_sphere_is_lossless(tmp_path):
    samples = np.round(chirp()[:25_600] * 32_767).astype(int)
    path = shorten_sphere(tmp_path / "a.sph", samples)
    np.testing.assert_array_equal(read_audio(path).samples * 32_768, samples)
    np.testing.assert_array_equal(read_audio(path, 1, 1.5).samples * 32_768, samples[16_000:24_000])


@needs_ffmpeg
def test_an_mp3_with_no_length_tag_is_read_to_its_end(tmp_path):
    loud_then_quiet = np.append(np.random.default_rng(0).normal(0, 0.2, RATE), np.zeros(3 * RATE))
    source = save(tmp_path / "a.wav", loud_then_quiet)
    path = convert(source, tmp_path / "a.mp3", "-q:a", "2", "-write_xing", "0")
    assert read_audio(path).seconds == pytest.approx(4, abs=0.15)


@needs_ffmpeg
@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile real.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(tmp_path, script):
    save(tmp_path / "real.wav")
    (tmp_path / "a.m4a").write_text(script)
    with pytest.raises(InputError, match="cannot be decoded"):
        read_audio(tmp_path / "a.m4a")


@needs_ffmpeg
@pytest.mark.parametrize("suffix", ["m4a", "webm", "aac", "wma", "wv", "mka"])
def test_no_program_need_be_installed(tmp_path, monkeypatch, suffix):
    path = convert(save(tmp_path / "a.wav"), tmp_path / f"a.{suffix}")
    monkeypatch.setenv("PATH", "")
    assert read_audio(path).seconds == audio_seconds(path) == pytest.approx(2, abs=0.15)


def test_mu_law_shorten_is_named_with_its_decoder(tmp_path):
    path = shorten_sphere(tmp_path / "a.sph", np.zeros(256, int))
    path.write_bytes(path.read_bytes().replace(b"-s26 pcm,", b"-s27 ulaw,"))
    with pytest.raises(InputError, match=r"a\.sph is µ-law SPHERE with shorten.*sph2pipe -p"):
        read_audio(path)


@needs_ffmpeg
@pytest.mark.parametrize(
    "suffix", ["mp3", "wav", "aiff", "caf", "w64", "flac", "ogg", "opus", "webm", "m4a"]
)
def test_a_stream_saved_in_chunks_is_read_whole(tmp_path, suffix):
    sweep, path = chirp(3), tmp_path / f"a.{suffix}"
    chunks = (
        convert(save(tmp_path / "chunk.w64", chunk), tmp_path / f"{at}.{suffix}").read_bytes()
        for at, chunk in enumerate(np.split(sweep, [RATE // 2, 2 * RATE]))
    )
    path.write_bytes(b"".join(chunks))
    assert read_audio(path).seconds == audio_seconds(path) == pytest.approx(3, abs=0.12)
    assert np.std(read_audio(path, 2.5, 2.9).samples) == pytest.approx(sweep.std(), rel=0.1)


@needs_ffmpeg
def test_an_mp3_that_goes_on_after_its_length_tag_is_read_whole(tmp_path):
    first = convert(save(tmp_path / "a.wav"), tmp_path / "1.mp3")
    second = convert(tmp_path / "a.wav", tmp_path / "2.mp3", "-write_xing", "0")
    (tmp_path / "a.mp3").write_bytes(first.read_bytes() + second.read_bytes())
    assert read_audio(tmp_path / "a.mp3").seconds == pytest.approx(4, abs=0.25)


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST"])
def test_audio_after_a_stale_header_is_read_or_refused(tmp_path, container):
    early = save(tmp_path / "a.wav", chirp()[:8000], format=container).read_bytes()
    whole = save(tmp_path / "a.wav", format=container).read_bytes()
    (tmp_path / "a.wav").write_bytes(early + whole[len(early) :])
    try:
        outcome = read_audio(tmp_path / "a.wav").seconds
    except InputError as error:
        outcome = str(error)
    assert outcome == 2 or "a.wav has 48,000 bytes more than its header" in str(outcome)


@needs_ffmpeg
def test_the_advice_for_a_stale_header_recovers_all_the_audio(tmp_path):
    stale = with_sizes(save(tmp_path / "OLD.wav"), 16_036, 16_000)
    with pytest.raises(InputError) as refusal:
        read_audio(stale)
    subprocess.run(str(refusal.value).split("`")[1].split(), cwd=tmp_path, check=True)
    assert snr_db(read_audio(tmp_path / "NEW.wav").samples, chirp()) > 80


@pytest.mark.parametrize(
    "tail", [b"LIST" + struct.pack("<I", 9001) + b"x" * 9001, b"ID3\3" + b"x" * 9000, bytes(2000)]
)
def test_tags_and_padding_after_the_audio_are_no_fault(tmp_path, tail):
    path = save(tmp_path / "a.wav")
    path.write_bytes(path.read_bytes() + tail)
    assert read_audio(path).seconds == 2


@needs_ffmpeg
@pytest.mark.parametrize("suffix", ["webm", "m4a", "mka"])
def test_a_gap_in_the_timestamps_is_silence(tmp_path, suffix):
    drop = "asetnsamples=160,aselect='not(between(t,1.5,3.5))'"
    path = convert(save(tmp_path / "a.wav", chirp(6)), tmp_path / f"a.{suffix}", "-af", drop)
    assert read_audio(path).seconds == pytest.approx(6, abs=0.04)
    assert not read_audio(path, 2, 3).samples.any()
    spectrum = np.abs(np.fft.rfft(read_audio(path, 4.95, 5.05, RATE).samples, RATE))
    assert spectrum.argmax() == pytest.approx(200 + 2 * 100 * 5, abs=8)


@pytest.mark.parametrize("counted", [1, 8000, 8192, 80_000])
def test_a_flac_that_counts_too_few_samples_is_read_whole(tmp_path, counted):
    content = bytearray(save(tmp_path / "a.flac", chirp(6)).read_bytes())
    content[22:26] = counted.to_bytes(4)
    (tmp_path / "a.flac").write_bytes(content)
    assert snr_db(read_audio(tmp_path / "a.flac").samples, chirp(6)) > 80


@needs_ffmpeg
@pytest.mark.parametrize("codec", ["libopus", "libvorbis"])
def test_a_part_of_an_ogg_file_is_refused_only_if_the_file_has_gaps(tmp_path, codec):
    drop = "asetnsamples=160,aselect='not(between(t,1.5,3.5))'"
    source = save(tmp_path / "a.wav", chirp(6))
    whole = convert(source, tmp_path / "whole.ogg", "-c:a", codec)
    assert snr_db(read_audio(whole, 2, 3).samples, chirp(6)[32_000:48_000]) > 15
    with pytest.raises(InputError, match="gaps in its timestamps"):
        read_audio(convert(source, tmp_path / "gaps.ogg", "-af", drop, "-c:a", codec), 2, 3)


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_vorbis_with_blocks_of_both_sizes_has_no_gaps(tmp_path, rate):
    rng = np.random.default_rng(0)
    bursts = rng.normal(0, 0.1, 400_000) * np.repeat(rng.random(200) > 0.5, 2000)
    assert read_audio(save(tmp_path / "a.ogg", bursts, rate), 1, 2).seconds == 1


@needs_ffmpeg
def test_the_advice_for_gaps_in_ogg_restores_the_timeline(tmp_path):
    drop = "asetnsamples=160,aselect='not(between(t,1.5,3.5))'"
    source = save(tmp_path / "a.wav", chirp(6))
    path = convert(source, tmp_path / "OLD.ogg", "-af", drop, "-c:a", "libopus")
    with pytest.raises(InputError, match="gaps in its timestamps") as refusal:
        read_audio(path)
    subprocess.run(str(refusal.value).split("`")[1].split(), cwd=tmp_path, check=True)
    assert audio_seconds(tmp_path / "NEW.flac") == pytest.approx(6, abs=0.04)


@needs_ffmpeg
@pytest.mark.parametrize(("suffix", "options"), [("webm", ()), ("m4a", ("-movflags", "faststart"))])
def test_a_container_cut_short_is_refused(tmp_path, suffix, options):
    path = convert(save(tmp_path / "a.wav", chirp(6)), tmp_path / f"a.{suffix}", *options)
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(InputError, match="cut short"):
        read_audio(path)


@needs_ffmpeg
def test_a_second_track_is_not_passed_over(tmp_path):
    path = convert(save(tmp_path / "a.wav"), tmp_path / "a.m4a", "-map", "0", "-map", "0")
    with pytest.raises(InputError, match=r"a\.m4a has 2 audio tracks"):
        read_audio(path)


@needs_ffmpeg
@pytest.mark.parametrize("suffix", ["wav", "m4a", "wv"])
def test_one_channel_is_read_alone(tmp_path, suffix):
    sides = np.column_stack((chirp(), chirp()[::-1]))
    path = convert(save(tmp_path / "a.w64", sides), tmp_path / f"a.{suffix}")
    for channel in (0, 1):
        assert snr_db(read_audio(path, channel=channel).samples, sides[:, channel]) > 20
    with pytest.raises(InputError, match="has no channel 2"):
        audio_seconds(path, channel=2)


@pytest.mark.parametrize("gains", [(1, -1), (0.8, -1.2), (1, -1, 1, -1)])
def test_channels_of_opposite_polarity_do_not_cancel(tmp_path, gains):
    audio, differ = read_and_compare_channels(save(tmp_path / "a.wav", np.outer(chirp(), gains)))
    assert snr_db(audio.samples, chirp()) > 70
    assert not differ


def test_two_talkers_differ_and_two_microphones_do_not(corpora, tmp_path):
    one, other = (
        np.concatenate([read_audio(path).samples for path in sorted(files)])[:16_000]
        for files in map(corpora.glob, ("fsdd/*/?_theo_0.*", "fsdd/*/?_lucas_0.*"))
    )
    for second, expected in [
        (other * one.std() / other.std(), True),
        (0.7 * np.roll(one, 40) + 0.4 * np.roll(one, 333), False),
        (0 * one, False),
    ]:
        path = save(tmp_path / "a.wav", np.column_stack((one, second)), 8000)
        assert read_and_compare_channels(path)[1] == expected


@needs_ffmpeg
@pytest.mark.parametrize("suffix", ["m4a", "webm", "mp3", "flac"])
def test_damage_anywhere_gives_finite_audio_or_a_message(tmp_path, suffix):
    whole = convert(save(tmp_path / "a.wav", chirp(0.3)), tmp_path / f"a.{suffix}").read_bytes()
    rng = np.random.default_rng(0)
    for attempt in range(40):
        content = np.frombuffer(whole, np.uint8).copy()
        content[rng.integers(len(content), size=6)] = rng.integers(256, size=6)
        (path := tmp_path / f"{attempt}.{suffix}").write_bytes(content.tobytes())
        with contextlib.suppress(InputError):
            assert np.isfinite(read_audio(path).samples).all()


def test_finding_audio_passes_over_clutter_and_loops(tmp_path):
    audio = ["Zoë B/one two.WAV", "ann/2021/a.flac", "ann/b.Mp3"]
    clutter = [".DS_Store", "ann/._b.wav", "ann/Thumbs.db", "ann/b.txt", "__MACOSX/ann/b.wav"]
    for name in audio + clutter:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "ann/loop").symlink_to(tmp_path)
    assert find_audio(tmp_path) == [tmp_path / name for name in audio]


@given(st.lists(st.tuples(st.integers(0, 43), st.integers(0, 255)), max_size=3))
def test_a_damaged_header_gives_finite_audio_or_a_message(tmp_path_factory, damage):
    path = save(tmp_path_factory.getbasetemp() / "damaged.wav", chirp(0.1))
    content = bytearray(path.read_bytes())
    for at, byte in damage:
        content[at] = byte
    path.write_bytes(content)
    try:
        samples, message = read_audio(path).samples, ""
    except InputError as error:
        samples, message = np.zeros(0), str(error)
    assert np.isfinite(samples).all()
    assert len(samples) or "damaged.wav" in message
