from pydantic import Field

from wordfuse.settings import Settings

# Each rule is the module of that name in this package, with `fit` and `weigh` as in `fusion.Rule`.
RULES = ("weight_network", "fixed_weight", "calibrated", "product")


class FusionSettings(Settings):
    hidden_units: int = Field(default=5, ge=1, le=100)
    margin: float = Field(default=0.4, ge=0, le=0.5)
    saturation: float = Field(default=0.1, ge=0, le=1)
    restarts: int = Field(default=5, ge=1, le=100)
    weight_decay: float = Field(default=1e-6, gt=0, le=1)
