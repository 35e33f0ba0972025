"""Data augmentation: a recording in synthetic sessions and noises, all drawn from the rng."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

import speakerbench as sb
from speakerbench_plugins.corruptors.snr import add_noise

_NOISY_DB, _QUIET_DB = (3.0, 20.0), (25.0, 45.0)
_QUIET_EVERY = 4
_WHITE_SHARE, _TONAL_SHARE = 0.3, 0.15
_ROOM_SHARE, _NARROW_SHARE = 0.7, 0.1
_ROOM_SECONDS = 0.25
_COLOUR_DB = 5.0
_SPEED_DEVIATION = 0.02
_CURVE_POINTS, _CURVE_TERMS = 256, 10


def augmented_copies(
    audio: sb.Audio, count: int, rng: np.random.Generator, *, sessions: bool, noise: bool
) -> Iterator[sb.Audio]:
    """`count` copies, each with a session and a noise of its own where those are asked for."""
    rate = audio.sample_rate
    size = next_fast_len(len(audio.samples) + round(_ROOM_SECONDS * rate) + 1, real=True)
    spectrum = rfft(audio.samples, size)
    for index in range(count):
        copy = audio
        if sessions:
            # Another length of transform plays the recording at another speed.
            stretch = np.exp(rng.normal(-_SPEED_DEVIATION / 3, _SPEED_DEVIATION))
            played = next_fast_len(round(size * stretch), real=True)
            samples = irfft(spectrum * _channel(size, rate, rng), played, overwrite_x=True)
            copy = audio.with_samples(samples[: max(1, len(audio.samples) * played // size)])
        if noise:
            quiet = (index + 1) % _QUIET_EVERY == 0
            snr_db = rng.uniform(*(_QUIET_DB if quiet else _NOISY_DB))
            copy = add_noise(copy, _noise(len(copy.samples), rate, rng), snr_db, "file")
        yield copy


def _channel(size: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """The frequency response of a microphone, often of a small room, and at times of a line."""
    gains = _colour(rate, rng)
    if rng.random() < _NARROW_SHARE:
        hertz = _curve_hertz(rate)
        low_hz, high_hz = rng.uniform(150, 350), rng.uniform(3200, 3800)
        gains /= np.sqrt((1 + (low_hz / (hertz + 1)) ** 10) * (1 + (hertz / high_hz) ** 40))
    response = _piecewise_linear(gains, size // 2 + 1)
    if rng.random() >= _ROOM_SHARE:
        return response
    seconds = np.arange(round(_ROOM_SECONDS * rate), dtype=np.float32) / rate
    room = rng.standard_normal(len(seconds), np.float32)
    room *= np.exp(-seconds / rng.uniform(0.006, 0.06))
    room *= 10 ** (-rng.uniform(2, 20) / 20) / np.linalg.norm(room)
    room[0] = 1
    return np.asarray(response * rfft(room, size))


def _noise(length: int, rate: int, rng: np.random.Generator) -> sb.Float32:
    """White noise, a gliding tone, or coloured noise that may swell and fade, at any level."""
    kind = rng.random()
    if kind < _WHITE_SHARE:
        return rng.standard_normal(length, np.float32)
    if kind < _WHITE_SHARE + _TONAL_SHARE:
        return _tones(length, rate, rng)
    size = next_fast_len(max(2, length), real=True)
    slope = (1 + _curve_hertz(rate) / 100) ** -rng.uniform(0, 1.2)
    spectrum = rng.standard_normal(2 * (size // 2 + 1), np.float32).view(np.complex64)
    spectrum *= _piecewise_linear(_colour(rate, rng) * slope, len(spectrum))
    noise: sb.Float32 = irfft(spectrum, size, overwrite_x=True)[:length]
    if rng.random() < 0.5:
        swells = 2 + int(length / rate / np.exp(rng.uniform(np.log(0.025), np.log(0.5))))
        noise *= _piecewise_linear(10 ** (rng.normal(0, rng.uniform(2, 8), swells) / 20), length)
    return noise


def _tones(length: int, rate: int, rng: np.random.Generator) -> sb.Float32:
    """A gliding note with seven harmonics that comes and goes, as a siren or a cry does."""
    seconds = length / rate
    log_hertz = rng.uniform(np.log(200), np.log(600)) + rng.normal(0, 0.1, 2 + int(seconds / 0.15))
    cycles = np.cumsum(_piecewise_linear(np.exp(log_hertz) / rate, length), dtype=np.float64)
    phases = np.outer(np.arange(256) * (2 * np.pi / 256), np.arange(1, 8))
    period = (np.sin(phases) @ 10 ** (rng.normal(0, 8, 7) / 20)).astype(np.float32)
    loudness = np.maximum(rng.normal(0.3, 1, 2 + int(seconds / 0.375)), 0.02)
    note: sb.Float32 = period[(cycles * 256).astype(np.intp) & 255]
    return note * _piecewise_linear(loudness, length)


def _colour(rate: int, rng: np.random.Generator) -> sb.Float64:
    """Smooth random gains at `_curve_hertz`, which change fastest at low frequencies."""
    decibels = _curve_basis(rate) @ rng.standard_normal(_CURVE_TERMS)
    return np.asarray(10 ** (decibels / 20))


def _curve_hertz(rate: int) -> sb.Float64:
    return np.arange(_CURVE_POINTS, dtype=np.float64) * (rate / 2 / (_CURVE_POINTS - 1))


@cache
def _curve_basis(rate: int) -> sb.Float64:
    warped = np.log1p(_curve_hertz(rate) / 300)
    orders = np.arange(1, _CURVE_TERMS + 1)
    sizes = orders**-0.8
    sizes *= _COLOUR_DB * np.sqrt(2) / np.linalg.norm(sizes)
    return np.asarray(np.cos(np.pi * np.outer(warped / warped[-1], orders)) * sizes)


def _piecewise_linear(points: sb.Float64, length: int) -> sb.Float32:
    """`length` values on straight lines through evenly spaced points."""
    step = -(-length // (len(points) - 1))
    ends = np.interp(
        np.arange(0, length + step, step), np.linspace(0, length, len(points)), points
    ).astype(np.float32)
    lines = np.diff(ends)[:, None] * (np.arange(step, dtype=np.float32) / step)
    lines += ends[:-1, None]
    return np.asarray(lines, np.float32).reshape(-1)[:length]
