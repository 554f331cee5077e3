"""The strongest wave in a small patch of an image: its period, its direction, and how clear it is."""

from typing import NamedTuple

import cv2
import numpy as np

from ridgeseg.arrays import Grey

PATCH = 64  # pixels a side: about seven ridges at 500 dpi
USUAL_PERIOD = 9.2  # pixels from ridge to ridge at 500 dpi, in the median adult
LEAST_POWER = 50_000  # that of ridges one grey level high
CLEAR_FROM = 0.04  # four patches in five of an ordinary print reach this clarity
RULED_FROM = 0.8

_TAPER = np.hanning(PATCH + 1)[:-1]
_WINDOW = np.outer(_TAPER, _TAPER).astype(np.complex64)  # OpenCV transforms complex input fastest
# Cycles per pixel. A real image's spectrum is symmetric, so its upper half says everything.
_ACROSS, _DOWN = np.meshgrid(np.fft.fftfreq(PATCH), np.fft.rfftfreq(PATCH))
_FREQUENCY = np.hypot(_ACROSS, _DOWN)
# Shading and edges have most of their power in long waves; weighting by frequency evens that out.
# The longest waves are the mean grey, smeared by the window, and the shortest are a camera's interlacing.
_COUNTED = (_FREQUENCY > 1.5 / PATCH) & (_FREQUENCY < 0.47)
_AMPLITUDE_WEIGHTS = np.sqrt(_FREQUENCY * _COUNTED).astype(np.float32).ravel()
_PERIODS: list[float] = (1 / np.maximum(_FREQUENCY, 1 / PATCH)).ravel().tolist()
_ON_AXIS: list[bool] = (_DOWN * _ACROSS == 0).ravel().tolist()


class Wave(NamedTuple):
    """The peak of a patch's spectrum."""

    period: float  # pixels
    on_axis: bool  # whether it runs exactly along rows or columns
    clarity: float  # the peak's share of the power: about 0.01 for noise, 0.05 to 0.3 for ridges


def strongest_wave(patch: Grey) -> Wave | None:
    """The wave of a PATCH x PATCH piece of an image, or None if the piece is flat.

    Every image pays for a call or two, so this is written to take about a dozen microseconds.
    """
    # Much of a slap or a page is pure white, and two pixels are enough to rule that out.
    if patch.item(0) == patch.item(-1) and cv2.meanStdDev(patch)[1].item() == 0:
        return None
    tapered = patch.astype(np.complex64)
    tapered *= _WINDOW
    spectrum = cv2.dft(tapered.view(np.float32).reshape(PATCH, PATCH, 2))[: len(_FREQUENCY)]
    amplitude = np.abs(spectrum.view(np.complex64)).ravel()
    amplitude *= _AMPLITUDE_WEIGHTS
    power, peak = float(amplitude.dot(amplitude)), amplitude.argmax()
    if power < LEAST_POWER:
        return None
    return Wave(_PERIODS[peak], _ON_AXIS[peak], amplitude.item(peak) ** 2 / power)


def are_ruled(waves: list[Wave]) -> bool:
    """Whether nearly all the waves run exactly along the image's rows or columns, as in text or tables."""
    return sum(wave.on_axis for wave in waves) >= RULED_FROM * len(waves)
