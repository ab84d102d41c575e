from typing import Annotated, Literal

from pydantic import Field, field_validator

from wordfuse.errors import suggestion
from wordfuse.settings import Settings

GRAPH = "graph"  # the folder, within a model's, of what may be said

# Each kind of emissions, and its class, as `emissions.py` describes it.
EMISSIONS = {
    "gaussian": "wordfuse.models.hmm.gaussian:Gaussians",
    "discrete": "wordfuse.models.hmm.discrete:Discrete",
    "neural": "wordfuse.models.nnet.neural:Neural",
    "head": "wordfuse.models.head.head:Head",
}


class HmmSettings(Settings):
    emissions: str = "auto"
    units: Literal["auto", "words", "monophones", "triphones"] = "words"
    least_recordings: int = Field(default=20, ge=1)
    states_per_phone: int = Field(default=6, ge=1, le=10)
    frames_per_state: float = Field(default=2.0, ge=1, le=100)
    silence_states: int = Field(default=1, ge=0, le=5)
    gaussians: int = Field(default=3, ge=1, le=64)
    passes: int = Field(default=20, ge=1, le=1000)
    variance_floor: float = Field(default=0.5, gt=0, le=1)

    @field_validator("emissions")
    @classmethod
    def _is_trainable(cls, kind: str) -> str:
        if kind not in (kinds := sorted({"auto", *EMISSIONS} - {"neural", "head"})):
            raise ValueError(f"it is not a kind of emissions that stage 5 trains. {suggestion(kind, kinds)}")
        return kind


class NetworkSettings(Settings):
    width: int = Field(default=128, ge=8, le=2048)
    layers: int = Field(default=5, ge=1, le=32)
    channels: int = Field(default=32, ge=4, le=256)
    step_ms: float = Field(default=30, ge=1, le=200)
    state_ms: float = Field(default=100, ge=1, le=2000)
    crop_ms: float = Field(default=0, ge=0, le=30_000)
    epochs: int = Field(default=70, ge=1, le=10_000)
    least_examples: int = Field(default=30_000, ge=0, le=10**8)
    batch: int = Field(default=64, ge=2, le=4096)
    learning_rate: float = Field(default=0.01, gt=0, le=1)
    weight_decay: float = Field(default=0.4, ge=0, le=10)
    dropout: float = Field(default=0, ge=0, lt=1)
    bfloat16: bool = False
    seed: int = Field(default=0, ge=0)


class SearchSettings(Settings):
    weight: Annotated[float, Field(gt=0, le=1000)] | Literal["auto"] = "auto"
    word_cost: Annotated[float, Field(ge=-1000, le=1000)] | Literal["auto"] = "auto"
    beam: float = Field(default=16, ge=1, le=10_000)
    most_active: int = Field(default=2000, ge=10, le=10**7)
    n_best: int = Field(default=10, ge=1, le=200)


class HeadSettings(Settings):
    state_ms: float = Field(default=200, ge=20, le=2000)
    copies: Annotated[int, Field(ge=0, le=1000)] | Literal["auto"] = "auto"
    talk_share: float = Field(default=0.2, ge=0, le=1)
    shrinkage: float = Field(default=0.02, gt=0, le=100)

    def copies_for(self, recordings: int) -> int:
        """A power of two, so that a new recording seldom changes it."""
        return min(max(1 << (2000 // recordings).bit_length() >> 1, 2), 16) if self.copies == "auto" else self.copies
