"""Recognising one word or sentence in a file or an array, with the code that the stages use."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.files import film_of, has_sound
from wordfuse.corpus.settings import BEAMFORMED, LOWEST_RATE, MAX_MICROPHONES, Microphone
from wordfuse.corpus.utterance import UNKNOWN, Clip
from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.rejection import Rejector
from wordfuse.errors import InputError, NoMouthError, counted
from wordfuse.features.front_end import FrontEnd
from wordfuse.features.settings import VISUAL
from wordfuse.media.audio import as_speech, is_silent, mixed_down, read_audio, read_channels
from wordfuse.media.clip import MAX_UTTERANCE_SECONDS
from wordfuse.media.levels import levelled
from wordfuse.media.pauses import trimmed_together
from wordfuse.models.decoder import Decoder
from wordfuse.models.model import Model
from wordfuse.recognizer.ensemble import Ensemble
from wordfuse.recognizer.export import WINDOW_MARGIN, WINDOW_SECONDS, Manifest
from wordfuse.recognizer.finding import ADDED_MARGIN, Place, discounted, places, unpadded, widened, with_margins
from wordfuse.recognizer.listening import Listening
from wordfuse.recognizer.result import Result

File = str | os.PathLike[str]
ADVICE = "find the words in it with `wordfuse recognize --ctm`, or with `spot`"


class Recognizer:
    def __init__(
        self,
        manifest: Manifest,
        models: Sequence[Model],
        fusion: Fusion | None,
        rejector: Rejector,
        listening: Listening | None = None,
    ) -> None:
        """`models` has one for each of the manifest's streams."""
        self.manifest, self._listening = manifest, (listening := listening or Listening())
        named = dict(zip((stream.model for stream in manifest.streams), models, strict=True))
        decoders = {name: Decoder(model, listening.languages.get(name)) for name, model in named.items()}
        allowed = listening.words.words if listening.words else None
        self._ensemble = Ensemble([decoders[s.model] for s in manifest.streams], fusion, rejector, allowed)
        self.hears_sentences = bool(listening.languages)
        # Streams with the same features share them, and the one copy of an encoder.
        kinds = [model.features.with_encoder(None) for model in models]
        with_encoders = {
            model.features.with_encoder(None): model.features for model in models if model.features.encoder
        }
        front_ends = {kind: FrontEnd(with_encoders.get(kind, kind)) for kind in kinds}
        self._inputs = [(front_ends[kind], s.microphone) for kind, s in zip(kinds, manifest.streams, strict=True)]
        self.words = tuple(sorted({word for model in models for word in model.hmm.words}))
        self.rate = next((model.features.rate for model in models if model.features.rate), None)
        self.microphones = manifest.microphones
        self._sees = any(model.features.kind in VISUAL for model in models)

    @classmethod
    def load(cls, model_dir: File, grammar: File | None = None) -> "Recognizer":
        """With a `grammar`, it listens for those sentences only."""
        manifest = Manifest.load(folder := Path(model_dir))
        models = {name: Model.load(folder / "models" / name) for name in {stream.model for stream in manifest.streams}}
        fusion = Fusion.load(folder / "fusion") if len(manifest.streams) > 1 else None
        known = {word for model in models.values() for word in model.hmm.words}
        listening = Listening.load(folder, models, known, Path(grammar) if grammar else None)
        streams = [models[stream.model] for stream in manifest.streams]
        if (
            rejector := Rejector.load(folder / "rejection")
        ).judges_sentences and listening.languages.keys() != models.keys():
            raise InputError(f"{folder / 'models'} lacks a model's graph of sentences. Copy the export again.")
        return cls(manifest, streams, fusion, rejector, listening)

    def listens_for(self, text: str) -> bool:
        return text in (self._listening.graph or self.words)

    def recognize(
        self, source: File | Sequence[File] | Array, rate: int | None = None, threshold: float | None = None
    ) -> Result:
        """`source` is a file; a list of files, one for each microphone; or samples at `rate`.

        Samples are (samples,) or (samples, channels), as floats or integers. A `threshold` under 0 rejects nothing.
        """
        film, recordings = None, []
        if isinstance(source, str | os.PathLike):
            path = Path(source)
            film = film_of(path) if self._sees else None
            if not self.rate and not film:
                raise InputError(f"{path} is no video, and this recogniser only reads lips")
            if self.rate and (film != path or has_sound(path)):
                recordings = self.by_microphone(
                    *read_channels(Clip(str(path)), MAX_UTTERANCE_SECONDS, ADVICE), str(path)
                )
        elif len(source) and isinstance(source[0], str | os.PathLike):
            if len(source) != self.microphones:
                raise InputError(f"this recogniser takes {counted(self.microphones, 'file')}, one for each microphone")
            recordings = [read_audio(Clip(os.fspath(path)), MAX_UTTERANCE_SECONDS, ADVICE) for path in source]
        else:
            recordings = self.by_microphone(*_checked(np.asarray(source), rate), "the array")
        return self.answer(recordings, Clip(str(film)) if film else None, threshold)

    def by_microphone(self, channels: Array, rate: int, name: str) -> list[tuple[Array, int]]:
        """From (samples, channels). One channel, or several that are the same, count as the first microphone."""
        if not self.rate:
            raise InputError(f"{name} is sound, and this recogniser only reads lips")
        if self.microphones == 1 or (channels == channels[:, :1]).all():
            return [(mixed_down(channels), rate)]
        if channels.shape[1] > self.microphones:
            raise InputError(
                f"{name} has {channels.shape[1]} channels; this recogniser has {self.microphones} microphones"
            )
        return [(np.ascontiguousarray(channel), rate) for channel in channels.T]

    def decide(self, sounds: Sequence[Array], video: Any = None, threshold: float | None = None) -> Result:
        """From each microphone's samples at `self.rate`, as they are. Times count from their start."""
        features = {
            (front_end, microphone): _lips(front_end, video)
            if front_end.description.kind in VISUAL
            else next(iter(front_end.of_sounds(self._heard(sounds, microphone))), None)
            for front_end, microphone in dict.fromkeys(self._inputs)
        }
        result = self._ensemble.decide([features[key] for key in self._inputs], _duration(sounds, self.rate, video))
        if result.words and (grammar := self._listening.grammar):
            intent, slots = grammar.meaning(result.best)
            result = replace(result, intent=intent, slots=slots)
        return self._verdict(result, threshold)

    def answer(self, recordings: Sequence[tuple[Array, int]], film: Clip | None, threshold: float | None) -> Result:
        """For each microphone's samples and their rate. The word is judged where it lies."""
        rate, video, origin = self.rate or LOWEST_RATE, None, 0.0
        film = film if self._sees else None
        if not film:
            recordings, origin = unpadded(recordings, self.manifest.window_seconds)
        whole = [as_speech(samples, recorded_rate, rate) for samples, recorded_rate in recordings]
        longest, results = max(map(len, whole), default=0), []
        for kept, share in self._places(whole, rate, bool(film)):
            start = origin + kept.start / rate
            if film:
                from wordfuse.media.video import read_video  # sound alone does without it

                end = film.end if kept == slice(0, longest) else film.start + kept.stop / rate
                video = read_video(replace(film, start=film.start + start, end=end))
            result = self._judge([samples[kept] for samples in whole], rate, video)
            results.append(result.later(start).with_confidences(partial(discounted, share=share)))
        return self._verdict(max(results, key=lambda result: result.confidence), threshold)

    def _places(self, sounds: Sequence[Array], rate: int, has_video: bool) -> list[Place]:
        """What stage 1 would keep, unless that is longer than the training clips."""
        kept, window = trimmed_together(sounds, rate) if sounds else slice(0, 0), self.manifest.window_seconds
        if (
            self.hears_sentences
            or not WINDOW_SECONDS[0] <= window < WINDOW_SECONDS[1]  # it says nothing of the training clips
            or kept.stop - kept.start <= (window - WINDOW_MARGIN) * rate
            or max(map(len, sounds)) <= window * rate
        ):
            return [
                Place(
                    widened(kept, round(self.manifest.shortest_seconds * rate), max(map(len, sounds), default=0)), 1.0
                )
            ]
        found = places([samples[kept] for samples in sounds], rate, self.manifest.shortest_seconds, window)
        if has_video and found[0].share <= 0.5:  # the lips may show what the sound does not
            return [Place(kept, 1.0)]
        return [Place(slice(kept.start + at.start, kept.start + at.stop), share) for at, share in found]

    def _judge(self, sounds: Sequence[Array], rate: int, video: Any) -> Result:
        """A clip that is cut tight gets margins, unless a video must stay in step with it."""
        seconds = max(map(len, sounds), default=0) / rate
        if video or seconds >= self.manifest.shortest_seconds:
            return self.decide(sounds, video)
        result = self.decide([with_margins(samples, round(ADDED_MARGIN * rate)) for samples in sounds])
        return result.with_times(lambda time: min(max(time - ADDED_MARGIN, 0.0), seconds))

    def _verdict(self, result: Result, threshold: float | None) -> Result:
        is_sure = result.confidence > (self.manifest.threshold if threshold is None else threshold)
        return replace(result, word=result.best if is_sure else UNKNOWN)

    def _heard(self, sounds: Sequence[Array], microphone: Microphone) -> Sequence[Array]:
        """A list of one, or of none if that microphone is absent."""
        if len(sounds) == 1 and not self._ensemble.fusion:
            return sounds
        if microphone != BEAMFORMED:
            return sounds[max(microphone, 1) - 1 :][:1]
        from wordfuse.features.beamformer import beamform  # slow to import, and one microphone does without it

        return [beamform(sounds, self.rate)] if sounds and self.rate else []


def _lips(front_end: FrontEnd, video: Any) -> Array | None:
    try:
        return front_end.of_video(video).astype(np.float32) if video else None
    except NoMouthError:
        return None


def _duration(sounds: Sequence[Array], rate: int | None, video: Any) -> float:
    """In seconds: of the first microphone that is not silent, or else of the last, or else of the video."""
    if sounds and rate:
        return len(next((samples for samples in sounds[:-1] if not is_silent(samples)), sounds[-1])) / rate
    return float(np.ptp(video.times)) if video else 0.0


def _checked(samples: Array, rate: int | None) -> tuple[Array, int]:
    """(samples, channels) float32. Libraries differ in which axis they put first, so the shorter is the channels'."""
    if rate is None or not LOWEST_RATE // 2 <= rate <= 768_000:
        raise InputError("give the samples' rate in Hz, as in: recognize(samples, rate=16000)")
    if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2) or not samples.size:
        raise InputError("the samples must be numbers, as (samples,) or (samples, channels)")
    channels = samples.reshape(len(samples), -1)
    channels = channels.T if len(channels) < channels.shape[1] else channels
    if len(channels) > MAX_UTTERANCE_SECONDS * rate or channels.shape[1] > MAX_MICROPHONES:
        raise InputError(
            f"the limits are {MAX_UTTERANCE_SECONDS:g} s and {MAX_MICROPHONES} channels; `spot` takes longer sound"
        )
    return levelled(as_float(channels)), int(rate)


def as_float(samples: Array) -> Array:
    """Integers of up to 16 bits are brought to full scale; the level of any others does not matter."""
    if not np.isfinite(samples).all():
        raise InputError("the samples hold NaN or infinite values")
    scale = np.iinfo(samples.dtype).max + 1 if samples.dtype.kind in "iu" and samples.itemsize <= 2 else 1
    return samples / scale
