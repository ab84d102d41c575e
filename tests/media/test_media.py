from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import tone, write_film

from wordfuse.corpus.audio import wav_path, write_wav
from wordfuse.corpus.utterance import Clip
from wordfuse.errors import InputError
from wordfuse.media.audio import read_speech
from wordfuse.media.video import check_video, read_video


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "change"),
    [
        ("a.wav", "PCM_24", 48000, lambda x: x),
        ("a.WAV", "FLOAT", 44100, lambda x: x * 1e-5),
        ("a.wav", "FLOAT", 16000, lambda x: x * 32768),
        ("a.flac", "PCM_16", 8000, lambda x: x + 0.2),
        ("it's $a | b.wav", "PCM_16", 16000, lambda x: np.column_stack([x, 0 * x])),
    ],
)
def test_ordinary_files_give_the_same_sound(tmp_path, name, subtype, rate, change):
    soundfile.write(tmp_path / name, change(tone(rate=rate)), rate, subtype)
    samples = read_speech(Clip(str(tmp_path / name)), 16000)
    assert np.corrcoef(samples, tone())[0, 1] > 0.999
    assert abs(samples.mean()) < 1e-4
    assert 0.1 < np.abs(samples).max() < 1


def test_a_full_scale_recording_keeps_its_level(tmp_path):
    write_wav(tmp_path / "a.wav", tone(level=1.2) + 0.002, 16000)
    assert np.abs(read_speech(Clip(str(tmp_path / "a.wav")), 16000)).max() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("steps", [[0], [-1], [-1, 0, 1, 0]])
def test_a_muted_microphone_stays_silent_at_any_rate(tmp_path, steps):
    soundfile.write(tmp_path / "a.wav", np.resize(np.array(steps, np.int16), 22050), 44100)
    assert not read_speech(Clip(str(tmp_path / "a.wav")), 16000).any()


def test_a_plain_wav_is_copied_exactly(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(), 16000)
    write_wav(tmp_path / "b.wav", read_speech(Clip(str(tmp_path / "a.wav")), 16000), 16000)
    assert (tmp_path / "a.wav").read_bytes() == (tmp_path / "b.wav").read_bytes()


@pytest.mark.parametrize("size", [b"\xff\xff\xff\xff", b"\x00\xf0\xff\x7f"])
def test_a_streamed_wav_is_read_whole(tmp_path, size):
    write_wav(tmp_path / "a.wav", tone(), 16000)
    data = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(data[:4] + size + data[8:40] + size + data[44:])
    assert len(read_speech(Clip(str(tmp_path / "a.wav")), 16000)) == 8000


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:5000], "cut short"),
        (lambda data: b"", "cannot be read as audio"),
        (lambda data: b"some text\n" * 50, "cannot be read as audio"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, damage, cause):
    write_wav(tmp_path / "a.wav", tone(), 16000)
    (tmp_path / "a.wav").write_bytes(damage((tmp_path / "a.wav").read_bytes()))
    with pytest.raises(InputError, match=rf"a\.wav.* {cause}"):
        read_speech(Clip(str(tmp_path / "a.wav")), 16000)


def test_limits_segments_and_pipes(tmp_path):
    path = str(tmp_path / "a.wav")
    soundfile.write(path, tone(40, 8000), 8000)
    assert (
        len(read_speech(Clip(path, 35, 36.5), 8000))
        == len(read_speech(Clip(f"cat {path}", 1, 2.5, True), 8000))
        == 12000
    )
    for clip, cause in (
        (Clip(path), "over 30 s"),
        (Clip(path, 39, 41), "ends before its segment"),
        (Clip(f"cat {path}; false", 0, 1, piped=True), "exit code 1"),
        (Clip(f"cat {path} |"), "does not exist"),
    ):
        with pytest.raises(InputError, match=cause):
            read_speech(clip, 8000)


def test_no_id_leads_out_of_the_data_dir(tmp_path):
    paths = {Path(wav_path(tmp_path, id_)) for id_ in ("../a", "..%2Fa", "/a", ".a")}
    assert len(paths) == 4
    assert all(path.parent == tmp_path / "wav" and not path.name.startswith(".") for path in paths)


NUMBERED = np.arange(10, dtype=np.uint8)[:, None, None] * np.full((1, 16, 24), 20, np.uint8)


def test_frame_times_come_from_the_container(tmp_path):
    times = np.cumsum([0, 0.02, 0.05, 0.04, 0.1, 0.03, 0.03, 0.06, 0.04, 0.04])
    write_film(tmp_path / "a.mkv", NUMBERED, times)
    video = read_video(Clip(str(tmp_path / "a.mkv")))
    np.testing.assert_allclose(video.times, times, atol=1e-3)
    np.testing.assert_array_equal(video.frames, NUMBERED)


def test_a_segment_is_measured_as_a_player_shows_it(tmp_path):
    write_film(tmp_path / "a.mkv", NUMBERED, 3 + np.arange(10) / 10, tone(0.7), sound_starts=3.2)
    clip = Clip(str(tmp_path / "a.mkv"), 0.15, 0.35)
    assert (read_video(clip).frames[:, 0, 0] // 20).tolist() == [1, 2, 3, 4]
    np.testing.assert_allclose(read_speech(clip, 16000), np.pad(tone(0.7)[:2400], (800, 0)), atol=1e-3)


def test_bad_video_is_named(tmp_path):
    write_film(tmp_path / "a.mkv", NUMBERED, np.arange(10) / 10)
    (tmp_path / "b.mp4").write_text("not a film")
    soundfile.write(tmp_path / "c.wav", tone(), 16000)
    for name, end, cause in (
        ("a.mkv", 2, "ends before"),
        ("b.mp4", None, "cannot be read"),
        ("c.wav", None, "no picture"),
    ):
        with pytest.raises(InputError, match=cause):
            check_video(Clip(str(tmp_path / name), 0, end))
