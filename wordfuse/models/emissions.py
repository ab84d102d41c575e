"""What a kind of emissions provides. Each is a dataclass in a file of its own, named in `settings.EMISSIONS`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.models.settings import EMISSIONS, HmmSettings

if TYPE_CHECKING:
    from wordfuse.models.hmm.hmm import BestPath


@dataclass(frozen=True)
class Emissions(ABC):
    columns: ClassVar[tuple[str, ...]] = ()  # of evidence, after those that every model has
    language_weight: ClassVar[float] = 10  # that suits its log likelihoods as a rule. The beam is a multiple of it

    @abstractmethod
    def log_likelihoods(self, frames: Array) -> Array:
        """(frames, states) float32. There may be fewer frames than went in."""

    def outputs(self, frames: Array) -> tuple[Array, Array]:
        """The log likelihoods, and the values of each of their frames that `evidence` is to get."""
        return self.log_likelihoods(frames), frames

    def filler(self, loglikes: Array) -> Array | float:
        """Each frame's log likelihood if any state may follow any other."""
        return loglikes.max(axis=1)

    def evidence(self, best: "BestPath", scores: Array, values: Array) -> dict[str, float]:
        """The `columns`, from the best candidate's path, every candidate's score, and the values from `outputs`."""
        return {}

    @property
    def kind(self) -> str:
        return {path: kind for kind, path in EMISSIONS.items()}[f"{type(self).__module__}:{type(self).__name__}"]

    def describe(self) -> str:
        return self.kind

    def describe_state(self, state: int) -> Iterable[str]:
        return ()

    def pomegranate_state(self, state: int) -> Any:
        raise InputError(f"a model with {self.kind} emissions is not a pomegranate model.")

    def save(self, folder: Path) -> dict[str, Array]:
        """Returns the arrays for `model.npz`, and writes anything else itself."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def load(cls, folder: Path, arrays: Mapping[str, Array]) -> Self:
        return cls(*(arrays[field.name] for field in fields(cls)))


class Trainable(Emissions):
    """By Baum-Welch. Every field is an array with a row for each state."""

    quantised: ClassVar[bool] = False  # whether its frames are codewords

    @classmethod
    @abstractmethod
    def flat_start(cls, dim: int, codewords: int) -> Self:
        """One state, which suits the frames of all words alike."""

    @abstractmethod
    def expect(self, frames: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The log likelihoods, and a function from (frames, states) posteriors to the statistics, a row a state."""

    @abstractmethod
    def maximised(self, sums: Array, settings: HmmSettings) -> Self:
        """The M-step, from the summed statistics. A state whose sums are all 0 stays as it is."""

    @property
    def components(self) -> int:
        """Of each state's mixture; 0 where it has none."""
        return 0

    def grown(self, components: int) -> Self:
        return self

    def of_states(self, states: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[states] for field in fields(self)))


def emissions_class(kind: str) -> Any:
    return resolve_name(EMISSIONS[kind])
