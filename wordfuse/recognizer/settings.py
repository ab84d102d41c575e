from pydantic import Field

from wordfuse.settings import Settings


class ExportSettings(Settings):
    background: str = ""
    false_words_per_hour: float = Field(default=1, ge=0, le=3600)
