#!/usr/bin/env python3
"""Turns a WAV file into the log-mel spectrogram that Whisper takes. Needs `pip install numpy`.

The steps are those of Radford et al., "Robust Speech Recognition via Large-Scale Weak
Supervision" (2022), on the mel scale of Slaney's Auditory Toolbox.
"""

import argparse
import sys
import wave
from pathlib import Path

import numpy as np
import numpy.typing as npt

RATE_HZ, SECONDS = 16_000, 30
WINDOW, HOP = 400, 160  # in samples
Signal = npt.NDArray[np.float64]


def read_wav(path: Path) -> Signal:
    """One channel at RATE_HZ. Raises ValueError unless the file has 16-bit samples."""
    try:
        with wave.open(str(path)) as file:
            rate_hz, channels, width = file.getframerate(), file.getnchannels(), file.getsampwidth()
            frames = file.readframes(file.getnframes())
    except (wave.Error, EOFError) as error:
        raise ValueError(f"{path} is not a PCM WAV file: {error}") from error
    if width != 2 or not frames:
        raise ValueError(f"{path} must hold 16-bit samples")
    samples = np.frombuffer(frames, "<i2").reshape(-1, channels).mean(axis=1) / 2**15
    count = max(round(len(samples) * RATE_HZ / rate_hz), 1)
    return np.fft.irfft(np.fft.rfft(samples), count) * count / len(samples)


def mel_filters(bands: int) -> Signal:
    """Triangles of equal area. The scale is linear up to 1 kHz, at 15 mels, then logarithmic."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE_HZ / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))[:, None]
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    hz = np.fft.rfftfreq(WINDOW, 1 / RATE_HZ)
    sides = np.minimum((hz - low) / (middle - low), (high - hz) / (high - middle))
    return np.asarray(np.maximum(sides, 0) * 2 / (high - low))


def log_mel(path: Path, bands: int) -> npt.NDArray[np.float32]:
    """[1, bands, 3000], of the first 30 seconds."""
    samples = read_wav(path)
    if len(samples) > RATE_HZ * SECONDS:
        print(f"warning: only the first {SECONDS} s of {path} are used", file=sys.stderr)
        samples = samples[: RATE_HZ * SECONDS]
    padded = np.pad(np.pad(samples, (0, RATE_HZ * SECONDS - len(samples))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(mel_filters(bands) @ power.T, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8)[None] + 4) / 4, np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wav", type=Path)
    parser.add_argument("npy", type=Path, help="for `vnpu generate --input input_features=NPY`")
    parser.add_argument("--bands", type=int, default=80, help="the model's num_mel_bins")
    arguments = parser.parse_args()
    try:
        np.save(arguments.npy, log_mel(arguments.wav, arguments.bands))
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
