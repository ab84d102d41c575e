"""From samples or video to features, for the stages and for a `Recognizer`."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from wordfuse.arrays import Array
from wordfuse.features.description import Description
from wordfuse.media.audio import is_silent

if TYPE_CHECKING:
    from wordfuse.media.video import Video


class FrontEnd:
    def __init__(self, description: Description) -> None:
        self.description = description

    def of_sounds(self, sounds: Sequence[Array]) -> list[Array | None]:
        """(frames, dim) for each, from samples at the description's rate; None if it is silent or too short."""
        audible = {index: samples for index, samples in enumerate(sounds) if not is_silent(samples)}
        features = dict(zip(audible, self._extract(list(audible.values())) if audible else [], strict=True))
        return [features[index] if len(features.get(index, ())) else None for index in range(len(sounds))]

    def of_video(self, video: "Video") -> Array:
        """(frames, pixels) uint8. Raises `NoMouthError` if it shows none."""
        images = self._extract(video)
        return images.reshape(len(images), -1)

    @cached_property
    def _extract(self) -> Any:
        """Made when first needed, so that sound alone needs no OpenCV."""
        return self.description.extractor()
