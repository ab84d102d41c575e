"""The conditions of an experiment: clean speech, speech in a noise, its variants, and clips without a command."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice, product
from typing import ClassVar, Literal

from wordfuse.simulate.settings import NoiseSettings, Stretch, TalkPart

NoiseList = Literal["dev", "train"]  # the lists of `noise` that are learned from


@dataclass(frozen=True)
class Clean:
    name: ClassVar = "clean"


@dataclass(frozen=True)
class Noisy:
    noise: str
    snr: float
    stretch: Stretch
    learned_from: bool

    @property
    def name(self) -> str:
        return f"{'dev_' if self.learned_from else ''}{self.noise}_{self.snr:g}dB"


@dataclass(frozen=True)
class Speechless:
    name: str
    noises: tuple[tuple[str, Stretch], ...] = ()
    generated: bool = False


@dataclass(frozen=True)
class Talk:
    """Excerpts of other speech."""

    part: TalkPart
    plain: bool = False  # as it was recorded, and not varied

    @property
    def name(self) -> str:
        return "talk" if self.part == "test" else f"{self.part}_talk{'_plain' if self.plain else ''}"


@dataclass(frozen=True)
class Varied:
    """Each recording as it is, and that many variants of it."""

    copies: int

    @property
    def name(self) -> str:
        return f"varied_{self.copies}"


Spoken = Clean | Noisy
Commandless = Speechless | Talk  # these have clips of their own, and none of the corpus
Condition = Spoken | Varied | Commandless
CLEAN, SILENCE = Clean(), Speechless("silence")


def stretch(settings: NoiseSettings, noise: str, for_tests: bool) -> Stretch:
    """A noise that is both learned from and tested in is cut in two."""
    if noise not in settings.test or noise not in (*settings.dev, *settings.train):
        return "whole"
    return "second half" if for_tests else "first half"


def test_conditions(settings: NoiseSettings) -> list[Noisy]:
    return _conditions(settings, product(settings.test, settings.snrs), learned_from=False)


def learning_conditions(settings: NoiseSettings, noises: NoiseList) -> list[Noisy]:
    """Each `dev` noise at each of its SNRs; or the `train` noises, which are many, taking theirs in turn."""
    if noises == "dev":
        return _conditions(settings, product(settings.dev, settings.dev_snrs), learned_from=True)
    count = max(len(settings.train), len(settings.train_snrs))
    pairs = islice(zip(cycle(settings.train), cycle(settings.train_snrs)), count)
    return _conditions(settings, pairs, learned_from=True)


def noise_alone(conditions: Sequence[Spoken], learned: NoiseList | None = None) -> list[Speechless]:
    """The noises of those conditions. What is learned from has generated noise too."""
    noises = tuple(dict.fromkeys((noisy.noise, noisy.stretch) for noisy in conditions if isinstance(noisy, Noisy)))
    if learned:
        return [Speechless(f"{learned}_noise_alone", noises, generated=True)]
    return [Speechless("noise_alone", noises)] if noises else []


def _conditions(settings: NoiseSettings, pairs: Iterable[tuple[str, float]], learned_from: bool) -> list[Noisy]:
    noisy = (Noisy(noise, snr, stretch(settings, noise, not learned_from), learned_from) for noise, snr in pairs)
    return list(dict.fromkeys(noisy))
