"""`feats.json`: how the features of a data dir were made. A model keeps a copy, and so knows what it needs."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from wordfuse.errors import InputError
from wordfuse.features.settings import LipSettings, MfccSettings
from wordfuse.settings import Settings
from wordfuse.textfiles import read_text, write_json

FILE = "feats.json"


class Description(Settings):
    version: Literal[1] = 1
    kind: Literal["mfcc", "lips", "supplied"]
    rate: int | None = None
    mfcc: MfccSettings | None = None
    lips: LipSettings | None = None

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self.model_dump(exclude_none=True))


def read_description(folder: Path) -> Description:
    """Features without a description were made elsewhere."""
    if not (folder / FILE).is_file():
        return Description(kind="supplied")
    try:
        return Description.model_validate_json(read_text(folder / FILE))
    except ValidationError as error:
        raise InputError(f"{folder / FILE} is damaged, or from a later wordfuse. Make the features again.") from error
