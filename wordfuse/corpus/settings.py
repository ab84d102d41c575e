from typing import Annotated, Final, Literal

from pydantic import Field

from wordfuse.settings import Name, Pattern, Settings, Several

# Inputs past these limits are refused.
MAX_UTTERANCE_SECONDS = 30.0
LOWEST_RATE = 8000
MAX_WORDS = 5000
MAX_MICROPHONES = 64
MAX_VIDEO_SIDE = 8192

HIGHEST_AUTO_RATE = 16000

BEAM: Final = "beam"  # what all microphones hear together
Microphone = Annotated[int, Field(ge=0)] | Literal["beam"]  # from 1; 0 where there is only one


class CorpusSettings(Settings):
    importer: Name
    url: str = ""
    rate: Annotated[int, Field(ge=LOWEST_RATE, le=96000)] | Literal["auto"] = "auto"
    lexicon: str = ""
    vocabulary: Several[str] = ()
    leave_out: Several[str] = ()
    long_pauses: bool = False
    stereo: Literal["average", "microphones"] = "average"

    @property
    def hertz(self) -> int:
        """The rate, which is taken to be the highest that `auto` can find until stage 1 has found it."""
        return self.rate if isinstance(self.rate, int) else HIGHEST_AUTO_RATE


class FoldSettings(Settings):
    count: int = Field(default=4, ge=2, le=1000)
    file: str = ""
    test: Pattern = ""
