"""What `auto` stands for in the lists of noises and systems."""

from pathlib import Path

from wordfuse.errors import InputError, some
from wordfuse.experiment.conditions import noise_files
from wordfuse.experiment.settings import AUTO, Experiment
from wordfuse.simulate.settings import NOISEX, SYNTHETIC, NoiseSettings
from wordfuse.textfiles import as_name

MAX_TESTED = 100  # of a folder's noises, since each costs a copy of the corpus at every SNR


def with_noises(experiment: Experiment, folder: Path | None) -> tuple[Experiment, list[str]]:
    """Generated noises without a folder, and else its files. Also what the user must be told of those."""
    lists = [key for key in ("test", "train", "dev") if getattr(experiment.noise, key) == (AUTO,)]
    chosen: dict[str, tuple[str, ...]] = {"test": SYNTHETIC, "train": SYNTHETIC[:1], "dev": SYNTHETIC[:1]}
    notes = []
    if folder and lists:
        files, passed_over = noise_files(folder)
        if not (names := tuple(dict.fromkeys(as_name(path.stem) for path in files))):
            raise InputError(f'--noise-dir {folder} has no sound files. Add some, or forget it with --noise-dir "".')
        chosen = _lists_of(names)
        if "test" in lists and len(chosen["test"]) > MAX_TESTED:
            raise InputError(
                f"--noise-dir {folder} has {len(names):,} noises, and the limit to test in is {MAX_TESTED}. Name "
                f'some, as in: --set noise.test="{" ".join(names[:2])}". Networks still train in all.'
            )
        if "test" in lists and (untested := [name for name in names if name.casefold() not in _folded(chosen["test"])]):
            notes.append(f"--noise-dir is NOISEX-92, so its usual noises are tested in, and not {some(untested, 15)}")
        if passed_over:
            notes.append(f"not sound, so passed over in --noise-dir: {some([path.name for path in passed_over])}")
    noise = experiment.noise.model_copy(update={key: chosen[key] for key in lists})
    return experiment.model_copy(update={"noise": noise}), notes


def _lists_of(names: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """Each noise is cut in two, to train and to test in. NOISEX-92's keep their usual lists, beside any others."""
    usual = NoiseSettings()
    if not {*usual.test, *usual.train} <= _folded(names):
        return {"test": names, "train": names, "dev": names[:1]}
    others = tuple(name for name in names if name.casefold() not in NOISEX)
    return {"test": usual.test + others, "train": usual.train + others, "dev": usual.dev}


def _folded(names: tuple[str, ...]) -> set[str]:
    return {name.casefold() for name in names}


def systems_for(sound: bool, video: bool, microphones: bool, lexicon: bool) -> list[str]:
    if microphones:
        return [*["ml", "li", "bn"] * lexicon, *["lips_robust"] * video, "mics_robust"]
    if sound and video:
        return ["av", "av_robust"]
    return ["audio", "audio_robust"] if sound else ["lips", "lips_robust"]
