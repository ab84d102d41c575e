"""MFCCs as Kaldi's `compute-mfcc-feats --dither=0` gives them: the raw log energy, then c1 onwards."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.fft

from wordfuse.arrays import Array
from wordfuse.features.description import Description
from wordfuse.features.fbank import Fbank
from wordfuse.features.settings import MfccSettings

LIFTER = 22


class Mfcc:
    def __init__(self, settings: MfccSettings, rate: int) -> None:
        self._fbank = Fbank(settings, rate)
        lifter = 1 + LIFTER / 2 * np.sin(np.pi * np.arange(settings.cepstra) / LIFTER)
        dct = scipy.fft.dct(np.eye(settings.mel_bins), norm="ortho")[:, : settings.cepstra]
        self._to_cepstra = (dct * lifter).astype(np.float32)

    def __call__(self, samples: Array) -> Array:
        """(frames, cepstra) from float32 samples; no rows if they do not fill one frame."""
        log_mel, log_energy = self._fbank.with_energy(samples)
        cepstra = log_mel @ self._to_cepstra
        cepstra[:, 0] = log_energy
        return cepstra


def extractor(description: Description) -> Callable[[Sequence[Array]], list[Array]]:
    assert description.mfcc
    assert description.rate
    compute = Mfcc(description.mfcc, description.rate)
    return lambda utterances: [compute(samples) for samples in utterances]
