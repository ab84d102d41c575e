from pydantic import Field

from wordfuse.settings import Settings


class HmmSettings(Settings):
    states_per_phone: int = Field(6, ge=1, le=10)
    frames_per_state: float = Field(2.0, ge=1, le=100)
    silence_states: int = Field(1, ge=0, le=5)
    gaussians: int = Field(3, ge=1, le=64)
    passes: int = Field(20, ge=1, le=1000)
    variance_floor: float = Field(0.5, gt=0, le=1)
