"""The conditions of an experiment, and where their noises come from."""

from dataclasses import dataclass
from pathlib import Path

from wordfuse.corpus.files import AUDIO_SUFFIXES, find_files
from wordfuse.errors import InputError, suggestion
from wordfuse.simulate.settings import NOISEX, SYNTHETIC, NoiseSettings, Stretch
from wordfuse.textfiles import composed


@dataclass(frozen=True)
class Condition:
    noise: str = ""
    snr: float = 0.0
    stretch: Stretch = "whole"
    dev: bool = False

    @property
    def name(self) -> str:
        return f"{'dev_' * self.dev}{self.noise}_{self.snr:g}dB" if self.noise else "clean"


CLEAN = Condition()


def test_conditions(settings: NoiseSettings) -> list[Condition]:
    """A noise that is also learned from keeps its second half for testing."""
    noisy = (
        Condition(noise, snr, "second half" if noise in settings.dev else "whole")
        for noise in settings.test
        for snr in settings.snrs
    )
    return [CLEAN, *dict.fromkeys(noisy)]


def dev_conditions(settings: NoiseSettings) -> list[Condition]:
    noisy = (
        Condition(noise, snr, "first half" if noise in settings.test else "whole", dev=True)
        for noise in settings.dev
        for snr in settings.dev_snrs
    )
    return [CLEAN, *dict.fromkeys(noisy)]


def find_noise(name: str, folder: Path | None) -> Path | None:
    """The file of that name in `folder`. None for a generated noise, and for one of NOISEX-92's to download."""
    if name in SYNTHETIC or (folder is None and name in NOISEX):
        return None
    if folder is None:
        known = suggestion(name, (*NOISEX, *SYNTHETIC))
        raise InputError(f"{name} is neither in NOISEX-92 nor generated, so it needs --noise-dir. {known}")
    files = list(find_files(folder, (*AUDIO_SUFFIXES, ".mat")))
    matches = [path for path in files if composed(path.stem).casefold() == composed(name).casefold()]
    if len(matches) > 1:
        raise InputError(f"the noise {name} could be {matches[0]} or {matches[1]}. Keep one of them in --noise-dir.")
    if not matches:
        known = suggestion(name, {path.stem for path in files})
        raise InputError(f"{folder} has no noise {name}. Add {name}.wav, or change noise.test or noise.dev. {known}")
    return matches[0]
