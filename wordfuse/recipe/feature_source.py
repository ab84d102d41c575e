"""Where a system's features come from: `features: mfcc`, or `features: mine/{condition}.scp`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import PlainSerializer, PlainValidator

from wordfuse.errors import suggestion
from wordfuse.features.settings import KINDS, VISUAL

CONDITION = "{condition}"  # in the path of a user's `feats.scp`, stands for each condition's name


@dataclass(frozen=True)
class Computed:
    """By stage 3 or 4."""

    kind: str

    @property
    def is_visual(self) -> bool:
        return self.kind in VISUAL

    @property
    def hears_noise(self) -> bool:
        return not self.is_visual

    def __str__(self) -> str:
        return self.kind


@dataclass(frozen=True)
class UserScp:
    """Made by the user."""

    pattern: str
    is_visual: ClassVar = False

    @property
    def hears_noise(self) -> bool:
        return CONDITION in self.pattern

    def path(self, condition: str) -> Path:
        return Path(self.pattern.replace(CONDITION, condition))

    def __str__(self) -> str:
        return self.pattern


def _parse(value: object) -> Computed | UserScp:
    if (text := str(value)).endswith(".scp"):
        return UserScp(text)
    if text not in KINDS:
        raise ValueError(f"it is neither a kind of feature nor a .scp file. {suggestion(text, KINDS)}")
    return Computed(text)


FeatureSource = Annotated[Computed | UserScp, PlainValidator(_parse), PlainSerializer(str, return_type=str)]
