import shlex
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from wordfuse.settings import Settings


def _splits_as_a_shell_does(options: str) -> str:
    shlex.split(options)
    return options


Options = Annotated[
    str,
    BeforeValidator(lambda v: " ".join(map(str, v)) if isinstance(v, list) else v),
    AfterValidator(_splits_as_a_shell_does),
]


class JobSettings(Settings):
    shard: int = Field(default=4096, ge=1)


class SlurmSettings(Settings):
    options: Options = ""
    stage_options: dict[Annotated[int, Field(ge=1, le=11)], Options] = Field(default_factory=dict)
    setup: Annotated[tuple[str, ...], BeforeValidator(lambda v: v.splitlines() if isinstance(v, str) else v)] = ()
