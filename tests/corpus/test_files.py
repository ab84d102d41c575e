import av
import numpy as np
import soundfile
from helpers import tone, write_film

from wordfuse.corpus.files import film_of, find_recordings, has_picture, has_sound

FRAMES = np.zeros((5, 16, 24), np.uint8)


def photograph():
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 24, 16, "gray"
    return b"".join(map(bytes, [*encoder.encode(av.VideoFrame.from_ndarray(FRAMES[0], "gray")), *encoder.encode()]))


def test_recordings_are_told_by_content_or_by_their_claim(tmp_path):
    for name in "a.wave", "b":
        soundfile.write(tmp_path / name, tone(), 16000, format="WAV")
    write_film(tmp_path / "c.mkv", FRAMES, np.arange(5) / 10)
    (tmp_path / "c.mkv").rename(tmp_path / "c.take1")
    (tmp_path / "d.wav").write_text("damaged")
    others = {
        "Thumbs.db": np.random.default_rng(0).bytes(20000),
        "empty": b"",
        "list.ffconcat": b"ffconcat version 1.0\nfile a.wave\n",
        "notes.txt": b"some text\n" * 500,
        "photo.png": photograph(),
    }
    for name, data in others.items():
        (tmp_path / name).write_bytes(data)
    recordings, passed_over = find_recordings(tmp_path)
    assert [path.name for path in recordings] == ["a.wave", "b", "c.take1", "d.wav"]
    assert [path.name for path in passed_over] == list(others)
    assert [has_sound(path) for path in recordings] == [True, True, False, True]
    assert [film_of(path) for path in recordings] == [None, None, tmp_path / "c.take1", None]


def test_cover_art_is_no_picture(tmp_path):
    soundfile.write(path := tmp_path / "a.take1", tone(), 16000, format="MP3")
    art = b"\0image/png\0\3\0" + photograph()
    frame = b"APIC" + len(art).to_bytes(4, "big") + b"\0\0" + art
    path.write_bytes(b"ID3\3\0\0\0\0" + bytes(divmod(len(frame), 128)) + frame + path.read_bytes())
    with av.open(path) as container:
        assert container.streams.video
    assert (has_sound(path), has_picture(path)) == (True, False)
