import numpy as np
import pytest
import scipy.io
import soundfile
from pyroomacoustics.experimental import measure_rt60
from scipy.signal import fftconvolve

from wordfuse.errors import InputError
from wordfuse.simulate import shoebox
from wordfuse.simulate.mixing import Noise
from wordfuse.simulate.responses import read_room
from wordfuse.simulate.room import Room
from wordfuse.simulate.settings import RoomSettings

RESPONSES = np.random.default_rng(0).normal(size=(2, 3, 400)) * np.exp(-np.arange(400) / 60) / 5


def test_the_simulated_room_rings_as_long_as_asked_and_its_microphones_face_the_centre(monkeypatch):
    monkeypatch.setattr(shoebox, "MICROPHONES", [(0.3, 0.5, 0.55)])
    places = {"ahead": (0.4, 0.5, 0.55), "beside": (0.3, 0.62, 0.55), "behind": (0.2, 0.5, 0.55)}  # each 0.6 m away
    monkeypatch.setattr(shoebox, "PLACES", places)
    monkeypatch.setattr(shoebox, "from_onset", lambda responses, rate: responses)
    responses = shoebox.simulate_room(RoomSettings(t60=0.25), 8000).responses[:, 0]
    assert measure_rt60(responses[2], 8000, decay_db=20) == pytest.approx(0.25, rel=0.35)
    direct = np.linalg.norm(responses[:, :66], axis=1)
    assert direct / direct[0] == pytest.approx([1, 0.5, 0], abs=0.06)


def test_speech_and_noise_come_from_their_own_places():
    rng, room = np.random.default_rng(1), Room("", 8000, ("a", "b"), RESPONSES.astype(np.float32), {})
    dry, source = rng.normal(0, 0.05, 3000).astype(np.float32), rng.normal(0, 0.1, 20000).astype(np.float32)
    talker = room.places.index(room.position("u"))
    speech = np.column_stack([room.speech("u", dry, microphone) for microphone in range(3)])
    expected = fftconvolve(dry[None] * 0.2 / np.abs(dry).max(), RESPONSES[talker]).T
    np.testing.assert_allclose(speech[: len(expected)], expected, atol=1e-5)

    mixture = room.mix("u", speech, Noise("n", source, 0, 0.01, ""), 5, "utterance", 0, sensor_db=-20)
    noise = mixture.samples / mixture.scale - speech
    assert 10 * np.log10(np.mean(speech**2) / np.mean(noise**2)) == pytest.approx(5, abs=0.01)
    rooms = mixture.gain * fftconvolve(source[None], RESPONSES[1 - talker]).T[mixture.offset + 400 :][: len(noise)]
    assert 10 * np.log10(np.var(noise - rooms, axis=0) / np.var(rooms)) == pytest.approx([-20] * 3, abs=0.4)
    assert np.abs(np.corrcoef((noise - rooms).T) - np.eye(3)).max() < 0.06


def write(folder, pattern):
    for place, own in zip(("p1", "p2"), RESPONSES, strict=True):
        for microphone, response in zip((1, 2, 10), own, strict=True):
            (path := folder / pattern.format(place, microphone)).parent.mkdir(exist_ok=True)
            if path.suffix == ".mat":
                scipy.io.savemat(path, {"risp_imp": response[:, None]})
            else:
                soundfile.write(path, response if "{1}" in pattern else own.T, 48000, "FLOAT")
    return folder


@pytest.mark.parametrize(
    "pattern",
    [
        "{0}/m{1}.wav",
        "{0}/{0}_m{1}.wav",
        "{0}_mic{1}.WAV",
        "{0} mic {1}.wav",
        "{0}.wav",
        "{0}/m{1}.mat",
        "mic{1}/{0}.wav",
        "mic{1}_{0}.wav",
        "{0}_{1}.wav",
        "{0}/rir.wav",
    ],
)
def test_every_layout_of_responses_gives_the_same_room(tmp_path, pattern):
    room = read_room(write(tmp_path, pattern), 48000)
    assert room.places == ("p1", "p2")
    np.testing.assert_allclose(room.responses, RESPONSES / np.linalg.norm(RESPONSES, axis=2).max(), atol=1e-6)


def test_a_late_response_is_the_same_as_an_early_one(tmp_path):
    for place, own, delay in zip("ab", RESPONSES, (0, 24000), strict=True):
        soundfile.write(tmp_path / f"{place}.wav", np.pad(own.T, ((delay, 0), (0, 0))), 8000, "FLOAT")
    responses = read_room(tmp_path, 8000).responses
    assert responses.shape[2] < 420
    np.testing.assert_allclose(
        responses[1].var(axis=1) / responses[0].var(axis=1),
        RESPONSES[1].var(axis=1) / RESPONSES[0].var(axis=1),
        rtol=0.02,
    )


def test_a_place_that_lacks_a_microphone_is_named(tmp_path):
    (write(tmp_path, "{0}/m{1}.wav") / "p2/m2.wav").unlink()
    with pytest.raises(InputError, match="p2 lacks m2"):
        read_room(tmp_path, 16000)


def test_dirhas_responses_come_with_their_plan(corpora):
    room = read_room(corpora / "dirha", 16000)
    assert (room.places, room.responses.shape[:2]) == (("T1_O6", "T2_O5", "T3_O3"), (3, 4))
    assert room.geometry["microphones"][0].tolist() == pytest.approx([1.768, 0, 2.034])


def test_dirhas_folder_as_published(tmp_path):
    microphones = [f"L{k}" for k in range(47)] + [f"LDM{k:02}" for k in range(1, 17)]
    for place in "T1_O6", "T2_O5":
        (tmp_path / place).mkdir()
        for name in [*microphones, *(f"Beam_{k}" for k in range(5)), "ref-chirp"]:
            rate = 16000 if name.startswith("LDM") else 48000
            click = np.zeros(rate // 10)
            click[rate // 100], click[rate // 20] = 1, 0.5
            scipy.io.savemat(tmp_path / place / f"{name}.mat", {"risp_imp": click})
    responses = read_room(tmp_path, 16000).responses
    assert responses.shape[:2] == (2, 63)
    np.testing.assert_allclose(responses.argmax(axis=2), 32)
    np.testing.assert_allclose(responses[:, :, 100:].argmax(axis=2), 32 + 640 - 100)
