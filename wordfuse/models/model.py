"""A trained recogniser of one stream, and its folder: `model.json`, `model.npz` and perhaps ONNX graphs."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wordfuse.arrays import Array, loading, save_arrays
from wordfuse.errors import InputError
from wordfuse.features.description import ENCODER, Description
from wordfuse.features.settings import TransformSettings
from wordfuse.features.transform import Transform
from wordfuse.models.emissions import Emissions, emissions_class
from wordfuse.models.hmm.hmm import Hmm
from wordfuse.models.hmm.topology import Topology

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Model:
    features: Description
    stored_dim: int
    transform: Transform | None  # a network normalises its own input
    hmm: Hmm[Emissions]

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
        from wordfuse.models.hmm.pomegranate_bridge import dense_hmm  # scoring needs neither pomegranate nor torch

        return dense_hmm(self.hmm, word)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        topology, transform, emissions = self.hmm.topology, self.transform, self.hmm.emissions
        description = {
            "features": self.features.model_dump(exclude_none=True),
            "stored_dim": self.stored_dim,
            "transform": transform.settings.model_dump() if transform else None,
            "emissions": emissions.kind,
            "silence": topology.silence,
            "phone_states": topology.phone_states,
            "words": dict(topology.words),
            "variants": dict(topology.variants),
        }
        if self.features.encoder:
            shutil.copyfile(self.features.encoder, folder / ENCODER)
            description["has_encoder"] = True
        arrays = {"stay": topology.stay, **(transform.arrays() if transform else {}), **emissions.save(folder)}
        arrays |= {} if topology.parents is None else {"parents": topology.parents}
        save_arrays(folder / "model", FORMAT_VERSION, description, arrays)

    def export(self, folder: Path, encoder: Path | None) -> None:
        """Saved for another machine: its Whisper goes with it, and the path of a local one does not."""
        features = self.features
        if (whisper := features.whisper) and Path(whisper.model).is_absolute():
            features = features.model_copy(update={"whisper": whisper.model_copy(update={"model": ENCODER})})
        replace(self, features=features.with_encoder(encoder if whisper else None)).save(folder)

    @classmethod
    def load(cls, folder: Path | str, transform_file: Path | None = None) -> "Model":
        """A user's transform is only run if its file is given here."""
        folder = Path(folder)
        if not (folder / "model.json").is_file():
            raise InputError(f"{folder} has no model.json. Name a folder that stage 5 wrote, such as exp/fold1/audio.")
        with loading(folder / "model", FORMAT_VERSION, "Train it again.") as (description, arrays):
            words = {word: tuple(states) for word, states in description["words"].items()}
            variants = {word: tuple(map(tuple, ways)) for word, ways in description.get("variants", {}).items()}
            silence, phone_states = tuple(description["silence"]), description["phone_states"]
            topology = Topology(words, silence, arrays["stay"], phone_states, variants, arrays.get("parents"))
            topology.graph(words)  # fails if a chain names a state that is not there
            emissions = emissions_class(description["emissions"]).load(folder, arrays)
            transform = None
            if description["transform"] is not None:
                transform = Transform.of(TransformSettings(**description["transform"]), arrays, transform_file)
            if whisper := description["features"].get("whisper"):
                description["features"]["whisper"] = {"stand_ins": 0, "least_seconds": 0} | whisper  # as in 0.1.0
            encoder = folder.absolute() / ENCODER if (folder / ENCODER).is_file() else None
            if description.get("has_encoder") and not encoder:
                raise InputError(f"{folder / ENCODER} is missing. Copy the export again.")
            features = Description.model_validate(description["features"]).with_encoder(encoder)
            return cls(features, description["stored_dim"], transform, Hmm(topology, emissions))
