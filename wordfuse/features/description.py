"""The kinds of feature, and `feats.json`, which says how a data dir's were made. A model keeps a copy."""

import importlib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, ValidationError

from wordfuse.errors import InputError
from wordfuse.features.settings import KINDS, FbankSettings, LipSettings, MfccSettings, WhisperSettings
from wordfuse.settings import Settings
from wordfuse.textfiles import read_text, write_json

FILE, ENCODER = "feats.json", "encoder.onnx"


class Description(Settings):
    """Of the settings, only those of its kind are set."""

    version: Literal[1] = 1
    kind: Annotated[str, StringConstraints(pattern=f"^({'|'.join(KINDS)}|supplied)$")]
    rate: int | None = None
    mfcc: MfccSettings | None = None
    fbank: FbankSettings | None = None
    whisper: WhisperSettings | None = None
    lips: LipSettings | None = None
    encoder: Path | None = Field(default=None, exclude=True)  # Whisper's graph; where it lies is no part of them

    @property
    def module(self) -> str:
        """It has an `extractor` that takes this description, and returns a function: from a list of
        utterances' samples to their features, or from one video to its images.
        """
        return f"wordfuse.features.{self.kind}"

    @property
    def frame_ms(self) -> float | None:
        """From one frame to the next; unknown for supplied features."""
        if spectral := self.mfcc or self.fbank:
            return spectral.shift_ms
        return 1000 / self.lips.fps if self.lips else 20 * self.whisper.pool if self.whisper else None

    def with_encoder(self, file: Path | None) -> "Description":
        return self.model_copy(update={"encoder": file})

    def extractor(self) -> Any:
        return importlib.import_module(self.module).extractor(self)

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self.model_dump(exclude_none=True))


def fft_size(settings: FbankSettings, rate: int) -> int:
    """The power of two that holds one frame."""
    return 1 << (int(rate * settings.frame_ms / 1000) - 1).bit_length()


def read_description(folder: Path) -> Description:
    """Features without a description were made elsewhere."""
    if not (folder / FILE).is_file():
        return Description(kind="supplied")
    try:
        return Description.model_validate_json(read_text(folder / FILE))
    except ValidationError as error:
        raise InputError(f"{folder / FILE} is damaged, or from a later wordfuse. Make the features again.") from error
