"""A trained recogniser of one stream, and its folder: `model.json`, `model.npz` and perhaps `network.onnx`."""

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
from wordfuse.models.neural import Neural

FORMAT_VERSION = 1
NETWORK = "network.onnx"


@dataclass(frozen=True)
class Model:
    features: Description
    stored_dim: int
    transform: Transform | None  # a network normalises its own input
    hmm: Hmm[Gaussians] | Hmm[Neural]

    def log_likelihoods(self, stored: Array) -> Array:
        """(frames, states) from one utterance's features, as stage 3 or 4 stores them."""
        if stored.shape[1] != self.stored_dim:
            raise InputError(
                f"the features have {stored.shape[1]} values a frame, and the model was trained on {self.stored_dim}. "
                "Make them with the model's settings."
            )
        return self.hmm.emissions.log_likelihoods(self.transform(stored) if self.transform else stored)

    def score(self, stored: Array) -> Array:
        """(words,) log likelihoods."""
        return self.hmm.search(self.log_likelihoods(stored))

    def dense_hmm(self, word: str) -> Any:
        """The word's model as a `pomegranate.hmm.DenseHMM`. It takes frames from `transform`."""
        from wordfuse.models.pomegranate_hmm import dense_hmm  # scoring needs neither pomegranate nor torch

        if not isinstance(self.hmm.emissions, Gaussians):
            raise InputError("only a model with Gaussian emissions is a pomegranate model.")
        return dense_hmm(Hmm(self.hmm.chains, self.hmm.emissions), word)

    def save(self, folder: Path) -> None:
        chains, transform, emissions = self.hmm.chains, self.transform, self.hmm.emissions
        description = {
            "features": self.features.model_dump(exclude_none=True),
            "stored_dim": self.stored_dim,
            "transform": transform.settings.model_dump() if transform else None,
            "emissions": "gaussian" if isinstance(emissions, Gaussians) else "neural",
            "silence": chains.silence,
            "words": dict(chains.words),
        }
        arrays = {"stay": chains.stay}
        if transform:
            arrays |= {"offset": transform.offset, "scale": transform.scale}
            arrays |= {f"pca_{name}": values for name, values in vars(transform.pca).items()} if transform.pca else {}
        if isinstance(emissions, Gaussians):
            arrays |= {name: getattr(emissions, name) for name in ("weights", "means", "variances")}
        save_arrays(folder / "model", FORMAT_VERSION, description, arrays)
        if isinstance(emissions, Neural):
            (folder / NETWORK).write_bytes(emissions.onnx)

    @classmethod
    def load(cls, folder: Path | str) -> "Model":
        folder = Path(folder)
        if not (folder / "model.json").is_file():
            raise InputError(f"{folder} has no model.json. Name a folder that stage 5 wrote, such as exp/fold1/audio.")
        description, arrays = load_arrays(folder / "model", FORMAT_VERSION)
        try:
            words = {word: tuple(states) for word, states in description["words"].items()}
            chains = Chains(words, tuple(description["silence"]), arrays["stay"])
            chains.graph(words)  # fails if a chain names a state that is not there
            hmm: Hmm[Gaussians] | Hmm[Neural]
            if description["emissions"] == "neural":
                hmm = Hmm(chains, Neural((folder / NETWORK).read_bytes()))
            else:
                hmm = Hmm(chains, Gaussians(arrays["weights"], arrays["means"], arrays["variances"]))
            transform = None
            if description["transform"] is not None:
                settings = TransformSettings(**description["transform"])
                pca = Pca(arrays["pca_mean"], arrays["pca_modes"], arrays["pca_deviations"]) if settings.pca else None
                transform = Transform(settings, pca, arrays["offset"], arrays["scale"])
            return cls(Description(**description["features"]), description["stored_dim"], transform, hmm)
        except (KeyError, IndexError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"the model in {folder} is damaged. Train it again.") from error
