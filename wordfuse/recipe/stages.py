"""What each stage promises the others. Each file in `steps/` has a class `Stage` that keeps its promise.

A method returns the job that makes a thing. Where it returns several, the first one's folder has the tables, and the
others have the audio or archives that those point into.
"""

from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar, cast

from wordfuse.commandline import Parser
from wordfuse.corpus.settings import Microphone
from wordfuse.corpus.splits import Split
from wordfuse.features.description import Description
from wordfuse.jobs import Job, Output, Task
from wordfuse.jobs.ledger import Ledger
from wordfuse.recipe.conditions import Condition, Spoken
from wordfuse.recipe.feature_source import UserScp
from wordfuse.recipe.request import Request
from wordfuse.recipe.systems import Fused, Single, System

if TYPE_CHECKING:
    from wordfuse.recipe.plan import Plan

F = TypeVar("F", bound=Callable[..., Any])


def once(method: F) -> F:
    """Asked again with the same positional arguments, it gives the same job."""
    return cast(F, cache(method))


class Given(Task):
    def run(self, out: Output) -> None:
        raise AssertionError("the user made this folder")


def given_folder(folder: Path) -> Job:
    """For a step that is run by hand: it stands in the plan for the job that would have made it."""
    return Job(0, str(folder.absolute()), Given())


class Sound(NamedTuple):
    job: Job
    data: Path  # the data dir, in that job's folder


class NoiseFile(NamedTuple):
    path: Path | None  # None for a generated noise
    digest: str | None  # of a file of the user's
    download: tuple[Job, ...]


class Preparing(ABC):
    """Stage 1, which runs before any other can be planned."""

    def __init__(self, request: Request, work: Path) -> None:
        self.request, self.experiment, self.work = request, request.experiment, work

    @abstractmethod
    def origin(self) -> Job | None:
        """The job that brings the corpus into the work directory, unless --corpus names a folder."""

    @abstractmethod
    def prepared(self, origin: Job | None) -> Job:
        """The job that makes `data/clean`. Its key holds once `origin` has run."""


class Stage:
    by_hand_folders: ClassVar[Sequence[str]] = ()  # its arguments, if it also runs on any data dir

    def __init__(self, plan: "Plan") -> None:
        self.plan, self.experiment, self.corpus = plan, plan.experiment, plan.corpus

    def wanted(self) -> Iterable[Job]:
        """The jobs that it asks for itself. Others run only if a later job needs them."""
        return ()

    @staticmethod
    def add_options(parser: Parser) -> None:
        """Those that it takes by hand."""

    @staticmethod
    def assignments(given: Namespace) -> list[str]:
        """The settings that those options stand for."""
        return []

    def by_hand(self, given: Namespace) -> Job:
        """The job whose folder becomes OUT_DIR."""
        raise NotImplementedError


class Mixing(Stage, ABC):
    room: Job | None
    microphones: range  # from 1; empty for ordinary recordings

    @abstractmethod
    def noise(self, name: str) -> NoiseFile: ...

    @abstractmethod
    def sound(self, condition: Condition, microphone: Microphone | None) -> Sound:
        """Without a microphone, as it was recorded."""

    @abstractmethod
    def talk_download(self) -> Job | None:
        """The run tries it before it settles its plan, and can do without it."""

    @abstractmethod
    def talk_folder(self) -> Path | None:
        """None if other speech has to be generated."""


class AudioFeatures(Stage, ABC):
    @abstractmethod
    def extracted(self, description: Description, condition: Condition, microphone: Microphone | None) -> Job: ...

    @abstractmethod
    def pooled(self, description: Description, condition: Spoken) -> Sequence[Job]:
        """Of all microphones in one data dir, with ids that end in `-mic<k>`."""

    @abstractmethod
    def imported(self, source: UserScp, condition: Spoken) -> Job: ...

    @abstractmethod
    def encoder(self, description: Description) -> Job | None:
        """The job that makes the graph of its Whisper, if it has one."""


class LipImages(Stage, ABC):
    @abstractmethod
    def images(self, description: Description) -> Sequence[Job]: ...

    @abstractmethod
    def pictures(self, description: Description) -> Job: ...


class Training(Stage, ABC):
    @abstractmethod
    def model(self, split: Split, name: str, /) -> Job: ...


class HmmTraining(Training, ABC):
    @abstractmethod
    def dry_model(self, split: Split, name: str) -> Job:
        """Of the recordings as they were before they were placed in a room."""


class Decoding(Stage, ABC):
    @abstractmethod
    def scores(self, split: Split, system: Single, condition: Condition) -> Job: ...

    @abstractmethod
    def graph(self, split: Split, model: str) -> Job:
        """Of what may be said, with the weights that suit that model. Only a corpus of sentences has one."""

    @abstractmethod
    def rescored(self, split: Split, fusion: Fused, condition: Condition) -> Sequence[Job]:
        """Each stream's scores of the same candidates."""


class Fusing(Stage, ABC):
    @abstractmethod
    def fusion(self, split: Split, system: Fused) -> Job: ...

    @abstractmethod
    def scores(self, split: Split, system: Fused, condition: Condition) -> Job: ...


class Rejecting(Stage, ABC):
    @abstractmethod
    def rejector(self, split: Split, system: System, method: str) -> Job: ...

    @abstractmethod
    def verdicts(self, split: Split, system: System, method: str, condition: Condition) -> Job: ...


class Exporting(Stage, ABC):
    @abstractmethod
    def exported(self) -> System | None: ...

    @abstractmethod
    def status(self, ledger: Ledger, stages: Sequence[int]) -> Iterator[str]:
        """What a run of those stages says of `export/` as it ends."""
