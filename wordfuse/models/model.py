"""A trained recogniser of one stream, and its folder: `model.json`, `model.npz` and perhaps `network.onnx`."""

import shutil
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from wordfuse.arrays import Array, load_arrays, save_arrays
from wordfuse.errors import InputError
from wordfuse.features.description import Description
from wordfuse.features.own_transform import OwnTransform
from wordfuse.features.settings import TransformSettings
from wordfuse.features.transform import Pca, Transform
from wordfuse.models.chains import Chains
from wordfuse.models.discrete import Discrete
from wordfuse.models.gaussian import Gaussians
from wordfuse.models.hmm import Hmm, Trainable
from wordfuse.models.neural import Neural
from wordfuse.models.prototypes import Prototypes

FORMAT_VERSION = 1
OWN = "own_"  # begins the names of the arrays of a user's transform
NETWORK = "network.onnx"
ENCODER = "encoder"  # the folder of a Whisper that travels with the model
EMISSIONS: dict[type, str] = {Gaussians: "gaussian", Discrete: "discrete", Neural: "neural"}


@dataclass(frozen=True)
class Model:
    features: Description
    stored_dim: int
    transform: Transform | None  # a network normalises its own input
    hmm: Hmm[Trainable | Neural]

    def score(self, stored: Array) -> Array:
        """(words,) log likelihoods, from one utterance's features as stage 3 or 4 stores them."""
        return self.hmm.score(self.frames(stored))

    def frames(self, stored: Array) -> Array:
        """What the emissions take."""
        if stored.shape[1] != self.stored_dim:
            raise InputError(
                f"the features have {stored.shape[1]} values a frame, and the model was trained on {self.stored_dim}. "
                "Make them with the model's settings."
            )
        return self.transform(stored) if self.transform else stored

    def dense_hmm(self, word: str) -> Any:
        """The word's model as a `pomegranate.hmm.DenseHMM`. It takes frames from `transform`."""
        from wordfuse.models.pomegranate_hmm import dense_hmm  # scoring needs neither pomegranate nor torch

        if isinstance(self.hmm.emissions, Neural):
            raise InputError("a model with neural emissions is not a pomegranate model.")
        return dense_hmm(Hmm(self.hmm.chains, self.hmm.emissions), word)

    def save(self, folder: Path) -> None:
        chains, transform, emissions = self.hmm.chains, self.transform, self.hmm.emissions
        description = {
            "features": self.features.model_dump(exclude_none=True),
            "stored_dim": self.stored_dim,
            "transform": transform.settings.model_dump() if transform else None,
            "emissions": EMISSIONS[type(emissions)],
            "silence": chains.silence,
            "phone_states": chains.phone_states,
            "words": dict(chains.words),
        }
        arrays = {"stay": chains.stay}
        if transform:
            arrays |= {"offset": transform.offset, "scale": transform.scale}
            arrays |= {f"pca_{name}": values for name, values in vars(transform.pca).items()} if transform.pca else {}
            arrays |= {} if transform.codebooks is None else {"codebooks": transform.codebooks}
            arrays |= {OWN + name: own for name, own in transform.own.parameters.items()} if transform.own else {}
        tables = emissions.prototypes if isinstance(emissions, Neural) else emissions
        arrays |= {field.name: getattr(tables, field.name) for field in fields(tables)}
        save_arrays(folder / "model", FORMAT_VERSION, description, arrays)
        if isinstance(emissions, Neural):
            (folder / NETWORK).write_bytes(emissions.onnx)

    def export(self, folder: Path) -> None:
        """Saved for another machine: a Whisper from a local folder goes with it, in place of that folder's path."""
        whisper = self.features.whisper
        if not whisper or not Path(whisper.model).is_absolute():
            self.save(folder)
            return
        replace(self, features=self.features.with_encoder(ENCODER)).save(folder)
        (folder / ENCODER).mkdir()
        for name in "config.json", "model.safetensors":
            shutil.copyfile(Path(whisper.model, name), folder / ENCODER / name)

    @classmethod
    def load(cls, folder: Path | str, transform_file: Path | None = None) -> "Model":
        """A user's transform is only run if its file is given here."""
        folder = Path(folder)
        if not (folder / "model.json").is_file():
            raise InputError(f"{folder} has no model.json. Name a folder that stage 5 wrote, such as exp/fold1/audio.")
        description, arrays = load_arrays(folder / "model", FORMAT_VERSION)
        try:
            words = {word: tuple(states) for word, states in description["words"].items()}
            chains = Chains(words, tuple(description["silence"]), arrays["stay"], description["phone_states"])
            chains.graph(words)  # fails if a chain names a state that is not there
            kind = {name: kind for kind, name in EMISSIONS.items()}[description["emissions"]]
            emissions: Trainable | Neural
            if kind is Neural:
                emissions = Neural(
                    (folder / NETWORK).read_bytes(), Prototypes(*(arrays[f.name] for f in fields(Prototypes)))
                )
            else:
                emissions = kind(*(arrays[field.name] for field in fields(kind)))
            transform = None
            if description["transform"] is not None:
                settings = TransformSettings(**description["transform"])
                pca = Pca(arrays["pca_mean"], arrays["pca_modes"], arrays["pca_deviations"]) if settings.pca else None
                theirs = {name.removeprefix(OWN): values for name, values in arrays.items() if name.startswith(OWN)}
                own = OwnTransform(transform_file, theirs) if settings.file else None
                transform = Transform(settings, pca, arrays["offset"], arrays["scale"], arrays.get("codebooks"), own)
            features = Description(**description["features"])
            if features.whisper and features.whisper.model == ENCODER:
                features = features.with_encoder(str(folder.absolute() / ENCODER))
            return cls(features, description["stored_dim"], transform, Hmm(chains, emissions))
        except (KeyError, IndexError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"the model in {folder} is damaged. Train it again.") from error
