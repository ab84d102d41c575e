from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from scipy.interpolate import make_interp_spline
from scipy.stats import kstest

from wordfuse.corpus.utterance import Clip
from wordfuse.features import lips
from wordfuse.features.face import track_mouth
from wordfuse.features.mouth import steady_images
from wordfuse.features.settings import LipSettings
from wordfuse.features.smoothing import smooth
from wordfuse.media.video import Video, read_video
from wordfuse.simulate.talker import FPS, Talker

MOUTH = LipSettings(framing="mouth")


def drawn(centre=(40, 30), half_width=22, degrees=0, frames=10):
    """A dark ellipse that opens."""
    images = np.random.default_rng(0).normal(np.linspace(190, 130, 60)[:, None], 2, (frames, 60, 80)).astype(np.uint8)
    for t, image in enumerate(images):
        cv2.ellipse(image, centre, (half_width, 3 + t // 2), degrees, 0, 360, 40, -1)
    return Video(images, np.arange(frames) / 25)


def test_levelling_removes_light_from_one_side():
    lit = np.expm1(np.log(100) + np.linspace(-0.5, 0.5, 80)) * np.ones((1, 60, 1))
    np.testing.assert_allclose(lips.level_sides(lit), 99, rtol=1e-5)


def test_specified_pixels_are_gaussian_whatever_the_exposure():
    image = np.random.default_rng(0).uniform(1, 200, (1, 60, 80))
    specified = lips.specify_histogram(image)
    assert kstest(specified.ravel(), "norm", (lips.GREY_MEAN, lips.GREY_DEVIATION)).statistic < 1e-3
    np.testing.assert_array_equal(lips.specify_histogram(np.sqrt(image)), specified)


@pytest.mark.parametrize(
    ("centre", "half_width", "degrees"), [((40, 30), 22, 0), ((35, 26), 26, 10), ((44, 33), 19, -12)]
)
def test_corners_are_found_and_put_in_one_place(centre, half_width, degrees):
    steps = lips.lip_steps(drawn(centre, half_width, degrees), MOUTH)
    reach = half_width * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    np.testing.assert_allclose(steps.corners[0], [*(centre - reach), *(centre + reach)], atol=3.5)
    rows, columns = np.nonzero(steps.images[0, :30] < 85)
    assert steps.images.shape == (19, 44, 50)
    assert (np.median(rows), (columns.min() + columns.max()) / 2) == pytest.approx((lips.MOUTH_ROW * 44, 24.5), abs=2)


def test_frames_are_placed_by_their_times():
    times = np.array([1.0, 1.01, 1.07, 1.1])
    images = (100 * times)[:, None, None] * np.ones((1, 2, 2))
    np.testing.assert_allclose(
        lips.at_frame_rate(images, times, 50)[:, 0, 0], [100, 102, 104, 106, 108, 110], atol=1e-4
    )


def test_smoothing_drops_a_false_detection_and_bridges_a_gap():
    times = np.array([0, 0.1, 0.2, 0.3, 0.6, 0.7])
    values = np.array([[5.0], [5], [90], [5], [5], [5]])
    np.testing.assert_allclose(smooth(times, values, np.array([0.2, 0.45]), 0.5), 5)


def test_black_frames_never_reach_the_images():
    video = drawn()
    video.frames[4:6] = 0
    assert lips.lip_steps(video, MOUTH).images.std(axis=(1, 2)).min() > 10


@pytest.mark.parametrize(
    ("frames", "settings", "cause"),
    [
        (np.zeros((10, 60, 80), np.uint8), MOUTH, "blank"),
        (drawn().frames[[3] * 10], MOUTH, "frozen"),
        (np.tile(np.arange(240, dtype=np.uint8), (10, 200, 1)), LipSettings(), "no face"),
    ],
)
def test_a_video_without_a_mouth_says_why(frames, settings, cause):
    with pytest.raises(lips.NoMouthError, match=cause):
        lips.lip_steps(Video(frames, np.arange(10) / 25), settings)


# Model-labelled from frame 40 of each clip, in pixels.
MOUTH_CENTRES = {
    "bbaf2n": (157, 211),
    "brbk7n": (168, 221),
    "lbax4n": (193, 200),
    "lrwp9a": (189, 218),
    "sbwe5n": (181, 203),
}


@pytest.mark.parametrize("name", MOUTH_CENTRES)
def test_the_mouth_is_found_in_real_faces(corpora, name):
    video = read_video(Clip(str(corpora / "grid_faces" / f"{name}.mpg")))
    track, corners = track_mouth(video, 1.0), lips.lip_steps(video, LipSettings()).corners
    scale = track[:, 2:] / lips.REGION_WIDTH
    centres = track[:, :2] + scale * ((corners[:, :2] + corners[:, 2:]) / 2 - [40, 30])
    assert len(centres) == 75
    np.testing.assert_allclose(centres[40], MOUTH_CENTRES[name], atol=6)
    widths = scale[:, 0] * (corners[:, 2] - corners[:, 0])
    assert 30 < widths.min() <= widths.max() < 60
    assert np.abs(np.diff(centres, axis=0)).max() < 1.5


def test_a_face_lost_for_a_few_frames_is_bridged(corpora):
    video = read_video(Clip(str(corpora / "grid_faces" / "lbax4n.mpg"), 1, 2))
    whole = track_mouth(video, 1.0)
    video.frames[8:14, :180] = 0
    np.testing.assert_allclose(track_mouth(video, 1.0), whole, atol=3)


def filmed(path, frames, times, turns):
    """As a phone saves it: compressed, and perhaps lying on its side with a tag that says so."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=30, options={"qmin": "1", "qmax": "2"})
        frames = np.rot90(frames, -turns, axes=(1, 2))
        stream.height, stream.width = frames.shape[1:]
        stream.codec_context.time_base = Fraction(1, 30000)
        stream.set_display_rotation(90 * turns)
        for image, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="gray")
            frame.pts, frame.time_base = round(30000 * time), Fraction(1, 30000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return read_video(Clip(str(path)))


@pytest.mark.parametrize(
    ("steps", "turns"), [([1 / 24], 0), ([1001 / 30000], 1), ([1 / 60], -1), ([1 / 60, 1 / 20, 1 / 30], 2)]
)
def test_any_frame_rate_and_rotation_give_the_same_images(tmp_path, steps, turns):
    rng, settings = np.random.default_rng(0), LipSettings(framing="mouth")
    frames = Talker.random(rng).say(["p", "a", "l"], rng)[1]
    original, times = np.arange(len(frames)) / FPS, np.cumsum([0, *steps * 100])
    times = times[times <= original[-1]]
    between = make_interp_spline(original, frames, k=1)(times).round().astype(np.uint8)
    videos = Video(frames, original), filmed(tmp_path / "phone.mp4", between, times, turns)
    images = [steady_images(video, settings).astype(float) for video in videos]
    assert 0 <= len(images[0]) - len(images[1]) <= 3
    moving = [(clip := each[: len(images[1])]) - clip.mean(axis=0) for each in images]
    assert np.corrcoef(moving[0].ravel(), moving[1].ravel())[0, 1] > 0.85
