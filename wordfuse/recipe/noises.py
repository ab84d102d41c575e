"""The files of `--noise-dir`, and what `auto` stands for in the lists of noises."""

from functools import cache
from pathlib import Path

from wordfuse.corpus.files import find_recordings
from wordfuse.errors import InputError, some, suggestion
from wordfuse.recipe.settings import AUTO, Experiment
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
        if taken := [name for name in names if name in SYNTHETIC]:
            raise InputError(
                f"{some(taken)} in --noise-dir {folder}: a generated noise has that name. Rename the file."
            )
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
    return experiment.changed("noise", **{key: chosen[key] for key in lists}), notes


def _lists_of(names: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """Each noise is cut in two, to train and to test in. NOISEX-92's keep their usual lists, beside any others."""
    usual = NoiseSettings()
    if not {*usual.test, *usual.train} <= _folded(names):
        return {"test": names, "train": names, "dev": names[:1]}
    others = tuple(name for name in names if name.casefold() not in NOISEX)
    return {"test": usual.test + others, "train": usual.train + others, "dev": usual.dev}


def _folded(names: tuple[str, ...]) -> set[str]:
    return {name.casefold() for name in names}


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
