import numpy as np
import pytest
import soundfile
from helpers import tone, write_film
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.errors import InputError
from wordfuse.simulate import variation
from wordfuse.simulate.talk import SHARES, excerpts, read_talk


def pitches(sounds):
    return {round(np.abs(np.fft.rfft(s[k : k + 800])).argmax()) for s in sounds for k in range(0, len(s) - 799, 800)}


@pytest.mark.parametrize("files", [1, 20])
def test_no_sound_is_in_two_parts(tmp_path, files):
    seconds = np.concatenate([tone(1, 8000, 100 + 50 * k) for k in range(60)])
    for number, samples in enumerate(np.split(seconds, files)):
        soundfile.write(tmp_path / f"{number:02}.flac", samples, 8000)
    parts = [pitches(read_talk(tmp_path, part, 8000)) for part in SHARES]
    assert [len(part) for part in parts] == [42, 9, 9]
    assert len(set.union(*parts)) == 60


@pytest.mark.parametrize("samples", [None, np.zeros(160_000), tone(0.5)])
def test_a_folder_without_talk_is_named(tmp_path, samples):
    if samples is not None:
        soundfile.write(tmp_path / "talk.wav", samples, 16000)
    with pytest.raises(InputError, match=r"--talk-dir .* has too little sound"):
        read_talk(tmp_path, "train", 16000)


def test_files_without_sound_are_passed_over(tmp_path):
    soundfile.write(tmp_path / "talk.wav", tone(10, 44100), 44100)
    write_film(tmp_path / "mute.mkv", np.zeros((3, 16, 16), np.uint8), [0, 0.04, 0.08])
    (tmp_path / "notes.txt").write_text("who spoke")
    assert [len(sound) for sound in read_talk(tmp_path, "train", 8000)] == [56_000]


def test_excerpts_are_not_pauses():
    cut = list(excerpts([np.append(tone(1), np.zeros(160_000, "f4"))], "test", 30, 16000, None, 0))
    assert len(cut) == 30
    assert all(clip.samples.any() for clip in cut)


@given(st.integers(0, 1000), st.sampled_from([8000, 16000]))
def test_a_variants_span_is_where_its_word_is(seed, rate):
    word = np.pad(tone(0.4, rate, 700), (rate // 4, rate // 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(variation, "NOISY", 0)
        patch.setattr(variation, "REVERBERANT", 0)
        original, copy = variation.copies_of("a", word, rate, [], 1, seed)
    assert original.samples is word
    loud = np.flatnonzero(np.abs(copy.samples) > 0.1) / rate
    assert (loud[0], loud[-1]) == pytest.approx((copy.start, copy.end), abs=0.04)
