"""What `auto` stands for in the lists of noises and systems."""

from pathlib import Path

from wordfuse.corpus.files import AUDIO_SUFFIXES, find_files
from wordfuse.errors import InputError
from wordfuse.experiment.settings import AUTO, Experiment
from wordfuse.simulate.settings import SYNTHETIC, NoiseSettings
from wordfuse.textfiles import as_name

MOST_TESTED = 4  # of a folder's noises, since each costs a copy of the corpus at every SNR


def with_noises(experiment: Experiment, folder: Path | None) -> Experiment:
    """Generated noises without a folder; the usual lists if it is NOISEX-92; else its files, each cut in two."""
    lists = [key for key in ("test", "train", "dev") if getattr(experiment.noise, key) == (AUTO,)]
    chosen = {"test": SYNTHETIC, "train": SYNTHETIC[:1], "dev": SYNTHETIC[:1]}
    if folder and lists:
        usual = NoiseSettings()
        names = tuple(dict.fromkeys(as_name(path.stem) for path in find_files(folder, (*AUDIO_SUFFIXES, ".mat"))))
        if not names:
            raise InputError(f'--noise-dir {folder} has no sound files. Add some, or forget it with --noise-dir "".')
        chosen = {"test": names[:MOST_TESTED], "train": names, "dev": names[:1]}
        if {*usual.test, *usual.train} <= {name.casefold() for name in names}:
            chosen = usual.model_dump()
    return experiment.model_copy(update={"noise": experiment.noise.model_copy(update={k: chosen[k] for k in lists})})


def systems_for(sound: bool, video: bool, microphones: bool, lexicon: bool) -> list[str]:
    if microphones:
        return [*["ml", "li", "bn"] * lexicon, *["lips_robust"] * video, "mics_robust"]
    if sound and video:
        return ["av", "av_robust"]
    return ["audio", "audio_robust"] if sound else ["lips", "lips_robust"]
