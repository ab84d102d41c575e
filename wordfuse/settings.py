"""The base of every layer's settings."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints

T = TypeVar("T")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True)


def _as_list(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _is_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"it is not a regular expression ({error})") from error
    return pattern


Pattern = Annotated[str, AfterValidator(_is_pattern)]
# A YAML list, or the same as "a b" or "a,b".
Several = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
# `--set key=` gives None.
Maybe = Annotated[T | None, BeforeValidator(lambda value: value or None)]
# Where torch runs: the first GPU that works, or else the CPU; or as torch names them.
Device = Annotated[str, StringConstraints(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
# A name that becomes part of a path in the work directory.
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.+-]*$", max_length=100)]
