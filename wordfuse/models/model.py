"""A trained recogniser of one stream, and its folder: `model.json` and `model.npz`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wordfuse.arrays import Array, load_arrays, save_arrays
from wordfuse.errors import InputError
from wordfuse.features.description import Description
from wordfuse.features.settings import TransformSettings
from wordfuse.features.transform import Pca, Transform
from wordfuse.models.chains import Chains
from wordfuse.models.gaussian import Gaussians
from wordfuse.models.hmm import Hmm

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Model:
    features: Description
    stored_dim: int
    transform: Transform
    hmm: Hmm

    def score(self, stored: Array) -> Array:
        """(words,) log likelihoods of one utterance's features, as stage 3 or 4 stores them."""
        if stored.shape[1] != self.stored_dim:
            raise InputError(
                f"the features have {stored.shape[1]} values a frame, and the model was trained on {self.stored_dim}. "
                "Make them with the model's settings."
            )
        return self.hmm.score(self.transform(stored))

    def dense_hmm(self, word: str) -> Any:
        """The word's model as a `pomegranate.hmm.DenseHMM`. It takes frames from `transform`."""
        from wordfuse.models.pomegranate_hmm import dense_hmm  # scoring needs neither pomegranate nor torch

        return dense_hmm(self.hmm, word)

    def save(self, folder: Path) -> None:
        chains, transform = self.hmm.chains, self.transform
        description = {
            "features": self.features.model_dump(exclude_none=True),
            "stored_dim": self.stored_dim,
            "transform": transform.settings.model_dump(),
            "silence": chains.silence,
            "words": dict(chains.words),
        }
        arrays = {"offset": transform.offset, "scale": transform.scale, "stay": chains.stay}
        arrays |= {name: getattr(self.hmm.emissions, name) for name in ("weights", "means", "variances")}
        if transform.pca:
            arrays |= {f"pca_{name}": values for name, values in vars(transform.pca).items()}
        save_arrays(folder / "model", FORMAT_VERSION, description, arrays)

    @classmethod
    def load(cls, folder: Path | str) -> "Model":
        folder = Path(folder)
        if not (folder / "model.json").is_file():
            raise InputError(f"{folder} has no model.json. Name a folder that stage 5 wrote, such as exp/fold1/audio.")
        description, arrays = load_arrays(folder / "model", FORMAT_VERSION)
        try:
            settings = TransformSettings(**description["transform"])
            pca = Pca(arrays["pca_mean"], arrays["pca_modes"], arrays["pca_deviations"]) if settings.pca else None
            words = {word: tuple(states) for word, states in description["words"].items()}
            chains = Chains(words, tuple(description["silence"]), arrays["stay"])
            hmm = Hmm(chains, Gaussians(arrays["weights"], arrays["means"], arrays["variances"]))
            # The compiled search does not check its indices.
            if chains.graph(words).state.max() >= len(hmm.emissions.weights):
                raise ValueError("a chain names a state that has no emission")
            transform = Transform(settings, pca, arrays["offset"], arrays["scale"])
            return cls(Description(**description["features"]), description["stored_dim"], transform, hmm)
        except (KeyError, IndexError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"the model in {folder} is damaged. Train it again.") from error
