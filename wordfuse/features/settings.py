from typing import Literal, Self

from pydantic import Field, model_validator

from wordfuse.settings import Maybe, Settings

IMAGE_SHAPE = 44, 50  # rows and columns of a normalised mouth image
STEADY_SHAPE = 24, 32  # ... and of a steady one, for networks

# Each kind of feature is the module of that name in this package, and takes that section of the settings.
KINDS = {
    "mfcc": "mfcc",
    "fbank": "fbank",
    "whisper": "whisper",
    "lips": "lips",
    "mouth": "lips",
}
VISUAL = tuple(kind for kind, section in KINDS.items() if section == "lips")


class FbankSettings(Settings):
    frame_ms: float = Field(default=25, ge=5, le=200)
    shift_ms: float = Field(default=10, ge=1, le=100)
    mel_bins: int = Field(default=40, ge=3, le=128)


class MfccSettings(FbankSettings):
    mel_bins: int = Field(default=23, ge=3, le=128)
    cepstra: int = Field(default=13, ge=2)

    @model_validator(mode="after")
    def _enough_bins(self) -> Self:
        if self.cepstra > self.mel_bins:
            raise ValueError("cepstra cannot be more than mel_bins")
        return self


class WhisperSettings(Settings):
    model: str = Field(default="openai/whisper-base", min_length=1)
    layers: int = Field(default=5, ge=1, le=32)
    pool: int = Field(default=2, ge=1, le=25)
    stand_ins: int = Field(default=32, ge=0, le=1024)
    least_seconds: float = Field(default=1, ge=0, le=30)


class LipSettings(Settings):
    framing: Literal["face", "mouth", "auto"] = "face"
    fps: int = Field(default=50, ge=10, le=200)
    smoothing: float = Field(default=1.0, ge=0, le=60)


class TransformSettings(Settings):
    file: Maybe[str] = None
    subtract_mean: float = Field(default=1.0, ge=0, le=1)
    normalise_energy: bool = False
    pca: int = Field(default=0, ge=0, le=1000)
    deltas: int = Field(default=1, ge=0, le=3)
    delta_window: int = Field(default=2, ge=1, le=20)
    codewords: int = Field(default=0, ge=0, le=4096)
    taper: float = Field(default=0.75, ge=0, le=3)


class AugmentSettings(Settings):
    """How far a network's training examples are varied. 0 turns an ingredient off."""

    tempo: float = Field(default=0.3, ge=0, le=0.7)
    rubato: float = Field(default=0.3, ge=0, le=1)
    # Audio
    warp: float = Field(default=0.12, ge=0, le=0.5)
    contrast: float = Field(default=0.25, ge=0, le=0.7)
    equaliser_db: float = Field(default=5, ge=0, le=40)
    narrowband: float = Field(default=0.02, ge=0, le=1)
    reverberant: float = Field(default=0.15, ge=0, le=1)
    wordless: float = Field(default=0.01, ge=0, le=0.5)
    talk: float = Field(default=0.12, ge=0, le=0.9)
    noisy: float = Field(default=0.85, ge=0, le=1)
    generated: float = Field(default=0.55, ge=0, le=1)
    lowest_snr: float = Field(default=-6, ge=-30, le=60)
    highest_snr: float = Field(default=25, ge=-30, le=60)
    # Mouth images
    shift: float = Field(default=0.08, ge=0, le=0.5)
    zoom: float = Field(default=0.17, ge=0, le=0.7)
    mirror: bool = True
    # Supplied features
    jitter: float = Field(default=0.8, ge=0, le=5)
