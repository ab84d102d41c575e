from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from wordfuse.settings import Maybe, Settings


class ExportSettings(Settings):
    threshold: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = "auto"
    background: Maybe[Path] = None
    false_words_per_hour: float = Field(default=1, ge=0, le=3600)
