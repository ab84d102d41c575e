from pathlib import Path
from typing import Annotated, Final, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from wordfuse.settings import Maybe, Name, Pattern, Settings, Several

# Inputs past these limits are refused.
LOWEST_RATE, HIGHEST_RATE = 8000, 96000
MAX_WORDS = 5000
MAX_MICROPHONES = 64

HIGHEST_AUTO_RATE = 16000

BEAMFORMED: Final = "beam"  # what all microphones hear together
Microphone = Annotated[int, Field(ge=0)] | Literal["beam"]  # from 1; 0 where there is only one


def _one_fault(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    """In place of one for each side of the union."""
    try:
        return validate(value)
    except ValidationError as error:
        raise ValueError(f"it should be auto, or from {LOWEST_RATE} to {HIGHEST_RATE}") from error


Rate = Annotated[Annotated[int, Field(ge=LOWEST_RATE, le=HIGHEST_RATE)] | Literal["auto"], WrapValidator(_one_fault)]


class CorpusSettings(Settings):
    importer: Name
    url: Maybe[str] = None
    rate: Rate = "auto"
    lexicon: Maybe[Path] = None
    vocabulary: Several[str] = ()
    leave_out: Several[str] = ()
    sentences: bool | Literal["auto"] = "auto"
    long_pauses: bool = False
    stereo: Literal["average", "microphones"] = "average"

    @property
    def hertz(self) -> int:
        """The rate, which is taken to be the highest that `auto` can find until stage 1 has found it."""
        return self.rate if isinstance(self.rate, int) else HIGHEST_AUTO_RATE


class FoldSettings(Settings):
    count: int = Field(default=4, ge=2, le=1000)
    file: Maybe[Path] = None
    test: Maybe[Pattern] = None
