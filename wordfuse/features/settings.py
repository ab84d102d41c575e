from typing import Literal, Self

from pydantic import Field, model_validator

from wordfuse.settings import Settings

IMAGE_SHAPE = 44, 50  # rows and columns of a normalised mouth image


class MfccSettings(Settings):
    frame_ms: float = Field(25, ge=5, le=200)
    shift_ms: float = Field(10, ge=1, le=100)
    mel_bins: int = Field(23, ge=3, le=128)
    cepstra: int = Field(13, ge=2)

    @model_validator(mode="after")
    def _enough_bins(self) -> Self:
        if self.cepstra > self.mel_bins:
            raise ValueError("cepstra cannot be more than mel_bins")
        return self


class LipSettings(Settings):
    framing: Literal["face", "mouth"] = "face"
    fps: int = Field(50, ge=10, le=200)
    smoothing: float = Field(1.0, ge=0, le=60)


class TransformSettings(Settings):
    subtract_mean: float = Field(1.0, ge=0, le=1)
    normalise_energy: bool = False
    pca: int = Field(0, ge=0, le=1000)
    deltas: int = Field(1, ge=0, le=3)
    delta_window: int = Field(2, ge=1, le=20)
