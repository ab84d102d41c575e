import numpy as np
import soundfile

from wordfuse.corpus.settings import CorpusSettings
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.intake.take_in import take_in
from wordfuse.media.pauses import trimmed_together

RATE = 16000


def burst(start, end, seconds=4.0, seed=0):
    samples = np.random.default_rng(seed).normal(0, 1e-3, round(seconds * RATE)).astype(np.float32)
    samples[round(start * RATE) : round(end * RATE)] *= 100
    return samples


def test_one_cut_keeps_what_any_live_microphone_hears():
    silent = np.zeros(5 * RATE, np.float32)
    kept = trimmed_together([burst(1.5, 2.0), silent, burst(1.7, 2.4, 3.5)], RATE)
    assert (kept.start / RATE, kept.stop / RATE) == (1.25, 2.65)
    assert trimmed_together([silent[:100], silent], RATE) == slice(0, len(silent))


def test_microphones_stay_in_step(tmp_path):
    near = burst(1.5, 2.0)
    for name, samples in {"near": near, "far": np.roll(near, 800)}.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, RATE)
    clips = Clip(str(tmp_path / "near.wav")), Clip(str(tmp_path / "far.wav")), None
    intake = take_in([Utterance("a-go", "a", "go", microphones=clips)], CorpusSettings(importer="x"), tmp_path)
    near, far, absent = (soundfile.read(heard.audio.path)[0] for heard in intake.heard["a-go"])
    assert len(near) == len(far) < 1.5 * RATE
    assert np.correlate(far, near, "full").argmax() - (len(near) - 1) == 800
    assert set(absent) == {0}
