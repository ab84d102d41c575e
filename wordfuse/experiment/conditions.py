"""The conditions of an experiment, and where their noises come from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice, product
from pathlib import Path
from typing import Literal

from wordfuse.corpus.files import find_recordings
from wordfuse.errors import InputError, suggestion
from wordfuse.simulate.settings import NOISEX, SYNTHETIC, NoiseSettings, Stretch
from wordfuse.textfiles import as_name


@dataclass(frozen=True)
class Condition:
    noise: str = ""
    snr: float = 0.0
    stretch: Stretch = "whole"
    dev: bool = False

    @property
    def name(self) -> str:
        return f"{'dev_' * self.dev}{self.noise}_{self.snr:g}dB" if self.noise else "clean"


@dataclass(frozen=True)
class Speechless:
    """Clips without speech."""

    name: str
    noises: tuple[tuple[str, Stretch], ...] = ()
    generated: bool = False


CLEAN = Condition()
SILENCE = Speechless("silence")


def stretch(settings: NoiseSettings, noise: str, for_tests: bool) -> Stretch:
    """A noise that is both learned from and tested in is cut in two."""
    if noise not in settings.test or noise not in (*settings.dev, *settings.train):
        return "whole"
    return "second half" if for_tests else "first half"


def test_conditions(settings: NoiseSettings) -> list[Condition]:
    return _conditions(settings, product(settings.test, settings.snrs), dev=False)


def learning_conditions(settings: NoiseSettings, noises: Literal["dev", "train"]) -> list[Condition]:
    """Each `dev` noise at each of its SNRs; or the `train` noises, which are many, taking theirs in turn."""
    if noises == "dev":
        return _conditions(settings, product(settings.dev, settings.dev_snrs), dev=True)
    count = max(len(settings.train), len(settings.train_snrs))
    return _conditions(settings, islice(zip(cycle(settings.train), cycle(settings.train_snrs)), count), dev=True)


def noise_alone(conditions: Sequence[Condition], learned: Literal["", "dev", "train"] = "") -> list[Speechless]:
    """The noises of those conditions. What is learned from has generated noise too."""
    noises = tuple(dict.fromkeys((condition.noise, condition.stretch) for condition in conditions if condition.noise))
    return [Speechless(f"{learned}_noise_alone".lstrip("_"), noises, bool(learned))] if noises or learned else []


def _conditions(settings: NoiseSettings, pairs: Iterable[tuple[str, float]], dev: bool) -> list[Condition]:
    noisy = (Condition(noise, snr, stretch(settings, noise, for_tests=not dev), dev) for noise, snr in pairs)
    return [CLEAN, *dict.fromkeys(noisy)]


@cache
def noise_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its recordings and MATLAB files, and the files that are neither."""
    recordings, others = find_recordings(folder)
    matlab = [path for path in others if path.suffix.lower() == ".mat"]
    return sorted(recordings + matlab), [path for path in others if path not in matlab]


def find_noise(name: str, folder: Path | None) -> Path | None:
    """The file of that name in `folder`. None for a generated noise, and for one of NOISEX-92's to download."""
    if name in SYNTHETIC or (folder is None and name in NOISEX):
        return None
    if folder is None:
        known = suggestion(name, (*NOISEX, *SYNTHETIC))
        raise InputError(f"{name} is neither in NOISEX-92 nor generated, so it needs --noise-dir. {known}")
    files = noise_files(folder)[0]
    matches = [path for path in files if as_name(path.stem).casefold() == as_name(name).casefold()]
    if len(matches) > 1:
        raise InputError(f"the noise {name} could be {matches[0]} or {matches[1]}. Keep one of them in --noise-dir.")
    if not matches:
        known = suggestion(name, {as_name(path.stem) for path in files})
        remedy = f"Add {name}.wav, or take it out of noise.test, noise.train and noise.dev."
        raise InputError(f"{folder} has no noise {name}. {remedy} {known}")
    return matches[0]
