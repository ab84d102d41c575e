from pydantic import Field

from wordfuse.settings import Name, Settings, Several

# Each rule is the module of that name in this package, as `fusion.Rule` describes it. The stronger come later.
RULES = (
    *("max_likelihood", "fixed_weight", "bayes_network", "likelihood_integration", "weight_network"),
    *("product", "calibrated"),
)
PAPER_METHODS = "likelihood_ratio", "entropy", "model_entropy"  # for discrete models
BEST = "best"  # stands for the strongest of a run's systems


class FusionSettings(Settings):
    hidden_units: int = Field(default=5, ge=1, le=100)
    margin: float = Field(default=0.4, ge=0, le=0.5)
    saturation: float = Field(default=0.1, ge=0, le=1)
    restarts: int = Field(default=5, ge=1, le=100)
    weight_decay: float = Field(default=1e-6, gt=0, le=1)
    n_best: int = Field(default=10, ge=1, le=1000)
    dirichlet: float = Field(default=100, gt=0, le=10**6)
    tied_from: int = Field(default=0, ge=0)


class RejectionSettings(Settings):
    systems: Several[Name] = (BEST,)
    false_alarm: float = Field(default=5, ge=0, le=100)
    intruders: float = Field(default=25, gt=0, lt=100)
    turns: int = Field(default=1, ge=1, le=4)
