import io
import os
import sys
import tracemalloc
from contextlib import nullcontext
from fractions import Fraction

import av
import kaldiio
import numpy as np
import pytest
import scipy.io
import soundfile
from helpers import tone, write_film

from wordfuse.corpus.utterance import Clip
from wordfuse.errors import InputError
from wordfuse.media.audio import read_audio, read_channels, read_speech
from wordfuse.media.levels import levelled_stream
from wordfuse.media.parts import Window
from wordfuse.media.video import check_video, read_video
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.responses import read_room

RATE = 16000


class Pipe:
    """An encoder cannot go back in it to state the length."""

    def __init__(self, file):
        self.write = file.write


def encoded(samples, form, codec, rate=RATE, layout="mono", piped=False, left_out=(0, 0), options=None):
    file = io.BytesIO()
    with av.open(Pipe(file) if piped else file, "w", format=form) as container:
        stream = container.add_stream(codec, rate=rate, layout=layout, options=options)
        frame = av.AudioFrame.from_ndarray(np.rint(samples * 32768).astype(np.int16)[None], "s16", "mono")
        frame.sample_rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
        for packet in [*stream.encode(frame), *stream.encode()]:
            if not left_out[0] < packet.pts * packet.time_base < left_out[1]:
                container.mux(packet)
    return file.getvalue()


def beeps(seconds, rate=RATE):
    """One from 0.5 to 0.7 s of every second, each at its own pitch."""
    time = np.arange(seconds * rate) / rate
    return 0.3 * np.sin(2 * np.pi * (400 + 37 * np.floor(time)) * time) * (abs(time % 1 - 0.6) < 0.1)


def onsets(path):
    samples, rate = read_audio(Clip(str(path)), 100)
    loud = np.flatnonzero(abs(samples) > 0.1)
    return loud[np.diff(loud, prepend=-rate) > rate / 4] / rate


@pytest.mark.parametrize(
    ("form", "codec", "piped", "error"),
    [
        ("webm", "libopus", False, 0.005),
        ("webm", "libopus", True, 0.005),
        ("caf", "alac", False, 0.001),
        ("caf", "pcm_s16le", True, 0.001),
        ("ogg", "libopus", True, 0.005),
        ("wav", "libmp3lame", True, 0.08),
        ("flac", "flac", True, 0.001),
        ("mp3", "libmp3lame", False, 0.005),
        ("mp3", "libmp3lame", True, 0.08),  # without its tag, the encoder's delay is unknown
        ("mp4", "aac", False, 0.005),
    ],
)
def test_a_file_is_read_by_content_with_each_word_at_its_time(tmp_path, form, codec, piped, error):
    (tmp_path / "a.wav").write_bytes(encoded(beeps(4), form, codec, piped=piped))
    np.testing.assert_allclose(onsets(tmp_path / "a.wav"), np.arange(4) + 0.5, atol=error)


@pytest.mark.parametrize("form", ["webm", "ogg"])
def test_a_gap_in_the_timestamps_is_silence(tmp_path, form):
    (tmp_path / "a").write_bytes(encoded(beeps(4), form, "libopus", left_out=(0.99, 2.2)))
    np.testing.assert_allclose(onsets(tmp_path / "a"), [0.5, 2.5, 3.5], atol=0.01)
    assert not read_audio(Clip(str(tmp_path / "a"), 1.2, 2), 30)[0].any()


@pytest.mark.parametrize(("rate", "layout"), [(48000, "mono"), (24000, "stereo")])
@pytest.mark.parametrize(
    ("form", "codec", "error"),
    [
        ("ogg", "libopus", 0.005),
        ("flac", "flac", 0.005),
        ("wav", "pcm_s16le", 0.005),
        ("aiff", "pcm_s16be", 0.005),
        ("au", "pcm_s16be", 0.005),
        ("mp3", "libmp3lame", 0.2),
        ("adts", "aac", 0.1),
    ],
)
def test_joined_files_are_read_whole(tmp_path, form, codec, error, rate, layout):
    first, second = encoded(beeps(2, 48000), form, codec, 48000), encoded(beeps(2, rate), form, codec, rate, layout)
    (tmp_path / "a").write_bytes(first + second)
    np.testing.assert_allclose(onsets(tmp_path / "a"), np.arange(4) + 0.5, atol=error)
    assert read_speech(Clip(str(tmp_path / "a"), 3.4, 3.9), RATE).std() > 0.05


@pytest.mark.parametrize(
    ("form", "codec", "piped"),
    [
        ("mp3", "libmp3lame", True),
        ("matroska", "flac", False),
        ("matroska", "flac", True),
        ("ogg", "flac", False),
        ("mp4", "alac", False),
        ("mpegts", "mp2", False),
    ],
)
def test_a_segment_is_found_to_the_sample_without_decoding_all_before_it(tmp_path, monkeypatch, form, codec, piped):
    (path := tmp_path / "a").write_bytes(
        encoded(np.random.default_rng(0).normal(0, 0.1, 90 * 44100), form, codec, 44100, piped=piped)
    )
    whole, rate = read_audio(Clip(str(path)), 100)
    read_audio(Clip(str(path), 88, 89), 30)
    readinto, counts = Window.readinto, []
    monkeypatch.setattr(Window, "readinto", lambda *given: counts.append(readinto(*given)) or counts[-1])
    for start in 83.4321, 71.55:
        segment = read_audio(Clip(str(path), start, start + 1), 30)[0]
        np.testing.assert_allclose(segment, whole[round(start * rate) :][:rate], atol=1e-4)
    assert 0 < sum(counts) < path.stat().st_size


@pytest.mark.parametrize(
    ("form", "codec"),
    [
        ("webm", "libopus"),
        ("mp4", "aac"),
        ("caf", "alac"),
        ("ogg", "libopus"),
        ("wav", "libmp3lame"),
        ("avi", "pcm_s16le"),
        ("flv", "aac"),
    ],
)
def test_a_container_that_is_cut_is_refused(tmp_path, form, codec):
    data = encoded(beeps(4), form, codec)
    (tmp_path / "a").write_bytes(data[: len(data) * 2 // 3])
    with pytest.raises(InputError, match=r"cut short|cannot be read"):
        read_speech(Clip(str(tmp_path / "a")), RATE)


def test_a_size_that_counts_the_header_is_no_cut(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", tone(), RATE)
    data = path.read_bytes()
    path.write_bytes(data[:40] + len(data).to_bytes(4, "little") + data[44:])
    np.testing.assert_allclose(read_speech(Clip(str(path)), RATE), tone(), atol=1e-4)


@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile b.mp3\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nb.mp3\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_is_not_followed(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "b.mp3").write_bytes(encoded(beeps(2), "mp3", "libmp3lame"))
    (tmp_path / "a.m3u8").write_text(text)
    for read in (lambda clip: read_speech(clip, RATE)), check_video:
        with pytest.raises(InputError, match="cannot be read"):
            read(Clip("a.m3u8"))


def test_without_pyav_the_message_says_to_install_it(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.flac", tone(), RATE)
    (tmp_path / "a.mp3").write_bytes(encoded(beeps(1), "mp3", "libmp3lame", piped=True))
    monkeypatch.setitem(sys.modules, "av", None)
    assert len(read_speech(Clip(str(tmp_path / "a.flac")), RATE)) == 8000
    with pytest.raises(InputError, match="pip install av"):
        read_speech(Clip(str(tmp_path / "a.mp3")), RATE)


def test_entries_of_an_archive_and_segments_that_overshoot(tmp_path):
    sounds = {f"u{k}": np.random.default_rng(k).integers(-9000, 9000, RATE, np.int16) for k in range(3)}
    kaldiio.save_ark(str(tmp_path / "x.ark"), {k: (RATE, v) for k, v in sounds.items()}, scp=str(tmp_path / "wav.scp"))
    entries = dict(line.split() for line in (tmp_path / "wav.scp").read_text().splitlines())
    for id_, samples in sounds.items():
        np.testing.assert_array_equal(read_audio(Clip(entries[id_]), 30)[0] * 32768, samples)
        np.testing.assert_array_equal(read_audio(Clip(entries[id_], 0.5, 1.5), 30)[0] * 32768, samples[8000:])
    with pytest.raises(InputError, match="ends before its segment"):
        read_audio(Clip(entries["u0"], 0.5, 1.6), 30)
    with pytest.raises(InputError, match="no WAV file at byte 1"):
        read_audio(Clip(f"{tmp_path}/x.ark:1"), 30)
    write_film(tmp_path / "a.mkv", np.zeros((25, 16, 16), np.uint8), np.arange(25) / 25)
    assert check_video(Clip(str(tmp_path / "a.mkv"), 0.5, 1.5)) == pytest.approx(0.5)


@pytest.mark.parametrize(("form", "piped"), [("flac", False), ("flac", True), ("matroska", True)])
def test_a_long_noise_is_refused_before_it_fills_the_memory(tmp_path, monkeypatch, form, piped):
    monkeypatch.setattr("wordfuse.simulate.noise.MAX_NOISE_SECONDS", 600)
    (tmp_path / "a").write_bytes(encoded(np.zeros(602 * RATE, np.float32), form, "flac", piped=piped))
    tracemalloc.start()
    with pytest.raises(InputError, match=r"over 600 s.*typical of the noise"):
        load_noise("a", tmp_path / "a", RATE, "whole")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * RATE * 4 / 2


def test_a_long_matlab_noise_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("wordfuse.simulate.noise.MAX_NOISE_SECONDS", 1)
    scipy.io.savemat(tmp_path / "f16.mat", {"f16": tone(2)})
    with pytest.raises(InputError, match="typical of the noise"):
        load_noise("f16", tmp_path / "f16.mat", RATE, "whole")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("level", "subtype"), [(1e20, "FLOAT"), (3e38, "FLOAT"), (1e300, "DOUBLE"), (1e-38, "FLOAT")])
def test_floats_at_any_level_give_the_same_sound(tmp_path, level, subtype):
    loud = tone(rate=48000).astype(float) * level
    for place, gain in ("a", 1), ("b", 0.25):
        soundfile.write(tmp_path / f"{place}.wav", np.column_stack([loud, loud / 2]) * gain, 48000, subtype)
    assert np.isfinite(read_channels(Clip(str(tmp_path / "a.wav")), 30)[0]).all()
    for samples in (
        read_speech(Clip(str(tmp_path / "a.wav")), RATE),
        load_noise("a", tmp_path / "a.wav", RATE, "whole").samples,
    ):
        assert np.corrcoef(samples, tone())[0, 1] > 0.999
    np.testing.assert_allclose(
        np.linalg.norm(read_room(tmp_path, RATE).responses, axis=2), [[1, 0.5], [0.25, 0.125]], 1e-3
    )


def test_a_glitch_does_not_deafen_a_stream():
    quiet = tone(0.1)
    blocks = list(levelled_stream([quiet, quiet.astype(float) * 1e300, quiet]))
    assert 2 <= abs(blocks[1]).max() < 4
    np.testing.assert_array_equal(blocks[2], quiet.astype(np.float32))


def film(frames, form, codec="libx264", options=None, shown=None, piped=False):
    file = io.BytesIO()
    with av.open(Pipe(file) if piped else file, "w", format=form) as container:
        stream = container.add_stream(codec, rate=25, options=options)
        stream.height, stream.width = frames.shape[1:]
        if shown:
            stream.set_display_rotation(shown[0], hflip=shown[1])
        for image in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="gray")))
        container.mux(stream.encode())
    return file.getvalue()


@pytest.mark.parametrize(("form", "copies"), [("avi", 1), ("asf", 1), ("mp4", 1), ("mpegts", 1), ("mpegts", 2)])
def test_every_frame_comes_in_order_and_at_its_time(tmp_path, form, copies):
    places = np.arange(225) % 50
    frames = np.repeat(np.eye(64, dtype=np.uint8)[places][:, None] * 255, 32, axis=1)
    (tmp_path / "a").write_bytes(
        film(frames, form, options={"x264-params": "bframes=2:b-adapt=0:keyint=75:scenecut=0"}) * copies
    )
    video = read_video(Clip(str(tmp_path / "a")))
    assert video.frames.mean(axis=1).argmax(axis=1).tolist() == places.tolist() * copies
    first = video.times[0] if form == "asf" else 0  # its clock starts with the decoding
    np.testing.assert_allclose(video.times - first, np.arange(225 * copies) / 25, atol=1e-3)
    assert check_video(Clip(str(tmp_path / "a"))) - first == pytest.approx(9 * copies)
    start = first + 9 * copies - 1
    segment = read_video(Clip(str(tmp_path / "a"), start, start + 0.4))
    np.testing.assert_array_equal(segment.frames, video.frames[-25:][:11])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_display_matrix_turns_and_mirrors(tmp_path, turns, mirrored):
    frames = np.zeros((3, 32, 48), np.uint8)
    frames[:, :16, :16] = 255
    (tmp_path / "a").write_bytes(film(frames, "mp4", shown=(90 * turns, mirrored)))
    expected = np.rot90(frames[0], turns)
    np.testing.assert_array_equal(
        read_video(Clip(str(tmp_path / "a"))).frames[0] > 128, (np.fliplr(expected) if mirrored else expected) > 128
    )


@pytest.mark.parametrize("channels", [1, 2, 8, 16])
@pytest.mark.parametrize("form", ["WAV", "PAF", "IRCAM", "streamed"])
def test_lossless_samples_are_exact_in_every_channel(tmp_path, form, channels):
    steps = np.random.default_rng(0).integers(-30000, 30000, (5000, channels), np.int16)
    soundfile.write(path := tmp_path / "a", steps, RATE, "PCM_16", format="WAV" if form == "streamed" else form)
    if form == "streamed":
        data = path.read_bytes()
        path.write_bytes(data[:40] + bytes(4) + data[44:])
    np.testing.assert_array_equal(read_channels(Clip(str(path)), 30)[0] * 32768, steps)


def test_a_short_opus_clip_keeps_the_rate_of_its_recording(tmp_path):
    (tmp_path / "a").write_bytes(encoded(beeps(2, 8000), "ogg", "libopus", 8000))
    whole, rate = read_audio(Clip(str(tmp_path / "a")), 30)
    assert (len(whole), rate) == (16000, 8000)
    np.testing.assert_array_equal(read_audio(Clip(str(tmp_path / "a"), 0.5, 1.5), 30)[0], whole[4000:12000])


def test_a_segment_of_a_telephone_wav_is_read(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", beeps(2, 8000), 8000, "GSM610")
    segment = read_audio(Clip(str(path), 1.5, 1.7), 30)[0]
    np.testing.assert_allclose(segment, soundfile.read(path)[0][12000:13600], atol=1e-4)


@pytest.mark.parametrize("form", ["avi", "matroska", "flv"])
def test_a_silent_film_that_is_cut_is_refused(tmp_path, form):
    data = film(np.random.default_rng(0).integers(0, 255, (75, 32, 32), np.uint8), form)
    (tmp_path / "a").write_bytes(data[: len(data) * 2 // 3])
    for read in read_video, check_video:
        with pytest.raises(InputError, match=r"cut short|cannot be read"):
            read(Clip(str(tmp_path / "a")))


def test_a_piped_avi_is_whole(tmp_path):
    frames = np.repeat(np.eye(64, dtype=np.uint8)[:50, None] * 255, 32, axis=1)
    (tmp_path / "a").write_bytes(film(frames, "avi", piped=True))
    video = read_video(Clip(str(tmp_path / "a")))
    assert video.frames.mean(axis=1).argmax(axis=1).tolist() == list(range(50))
    np.testing.assert_allclose(video.times, np.arange(50) / 25, atol=1e-3)
    assert check_video(Clip(str(tmp_path / "a"))) == pytest.approx(2)


def test_channels_come_in_one_order_in_short_and_long_ogg_files(tmp_path):
    orders = []
    for seconds in 0.3, 4:
        noise = np.random.default_rng(0).normal(0, 0.1, (round(seconds * RATE), 3)) * [1, 0.5, 0.25]
        soundfile.write(tmp_path / "a.ogg", noise, RATE)
        orders.append(read_channels(Clip(str(tmp_path / "a.ogg")), 30)[0].std(axis=0).argsort().tolist())
    assert orders[0] == orders[1]


def test_a_pipe_is_not_said_to_be_missing(tmp_path):
    os.mkfifo(tmp_path / "a.wav")
    with pytest.raises(InputError, match="is a pipe"):
        read_speech(Clip(str(tmp_path / "a.wav")), RATE)


def test_of_two_tracks_the_default_is_heard(tmp_path):
    with av.open(tmp_path / "a.mka", "w", format="matroska") as container:
        silent, default = (container.add_stream("pcm_s16le", rate=RATE, layout="mono") for _ in range(2))
        default.disposition = av.stream.Disposition.default
        for stream, level in (silent, 0), (default, 32768):
            frame = av.AudioFrame.from_ndarray((beeps(2) * level).astype(np.int16)[None], "s16", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    np.testing.assert_allclose(onsets(tmp_path / "a.mka"), [0.5, 1.5], atol=0.005)


@pytest.mark.parametrize(
    ("form", "codec", "rate"), [("mp3", "libmp3lame", 16000), ("mp3", "libmp3lame", 44100), ("ogg", "libopus", 48000)]
)
def test_a_short_clip_sounds_as_ffmpeg_hears_it(tmp_path, monkeypatch, form, codec, rate):
    (tmp_path / "a").write_bytes(encoded(beeps(2, rate), form, codec, rate))
    with av.open(tmp_path / "a") as container:
        heard = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    monkeypatch.setitem(sys.modules, "av", None)
    np.testing.assert_allclose(read_audio(Clip(str(tmp_path / "a")), 30)[0], heard, atol=1e-3)


def test_a_frame_whose_time_steps_back_before_the_segment_is_passed_over(monkeypatch):
    frame = av.VideoFrame.from_ndarray(np.zeros((16, 16), np.uint8), format="gray")
    monkeypatch.setattr("wordfuse.media.video._opened", lambda clip: nullcontext((None, frame, 0.0)))
    monkeypatch.setattr("wordfuse.media.video._frames", lambda *_: [(t, frame) for t in (0.8, 0.9, 1.1, 0.95, 1.2)])
    assert read_video(Clip("film", 1.0, 1.2)).times.tolist() == [0.9, 1.1, 1.2]
