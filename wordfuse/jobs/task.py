"""A task: the typed arguments of one job, and its work."""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar, cast, dataclass_transform

from wordfuse.jobs.output import Output

T = TypeVar("T")
# An argument that stays out of the job's key, because one of the job's digests covers what it stands for.
Unstamped = Annotated[T, "unstamped"]
# A folder, or several, of which each shard of the job reads only its own shard.
Sharded = Annotated[T, "sharded"]


@dataclass_transform(frozen_default=True)
class Task(ABC):
    """A frozen dataclass. Its job is redone when the file that defines it changes, or a module of ours that it imports.

    Imports within a task's class count for that task alone, and cost nothing while a run is planned.
    """

    stamps_code: ClassVar[bool] = True  # not for a download, which code cannot change
    online: ClassVar[bool] = False  # it downloads, so it runs where the run does
    editable: ClassVar[str | None] = None  # a file that users may change where it lies, or `EVERY_FILE`
    kind: ClassVar[str]
    file: ClassVar[Path]
    unstamped: ClassVar[list[str]]
    sharded: ClassVar[list[str]]

    def __init_subclass__(cls) -> None:
        arguments = fields(cast(Any, dataclass(frozen=True)(cls)))
        marks = {argument.name: getattr(argument.type, "__metadata__", ()) for argument in arguments}
        cls.unstamped = [name for name in marks if "unstamped" in marks[name]]
        cls.sharded = [name for name in marks if "sharded" in marks[name]]
        cls.kind = re.sub("(?<=.)(?=[A-Z])", "_", cls.__name__).lower()
        cls.file = Path(str(sys.modules[cls.__module__].__file__))

    @abstractmethod
    def run(self, out: Output) -> None:
        """Fills `out.folder`."""

    def stamped(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self.unstamped}

    def with_paths(self, change: Callable[[Path], Path], names: Iterable[str]) -> Self:
        """With each path in those arguments changed."""

        def changed(value: object) -> Any:
            if isinstance(value, list | tuple):
                return [*map(changed, value)]
            return change(value) if isinstance(value, Path) else value

        return type(self)(**vars(self) | {name: changed(getattr(self, name)) for name in names})
