"""A job: one call of a task, which fills one folder of the work directory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from wordfuse.digests import digest
from wordfuse.experiment.sources import module_file, source_digest

TASKS = "wordfuse.experiment.tasks"


@dataclass(frozen=True, eq=False)
class Job:
    """Its `key` says what its output must have been made from. Keys follow from the plan alone, before any work."""

    stage: int
    name: str  # its folder, relative to the work directory
    task: str  # the module in `tasks` whose `run` does the work
    arguments: Mapping[str, Any] = field(default_factory=dict)
    inputs: tuple["Job", ...] = ()
    # Arguments that stay out of the key, because `contents` or `utterances` covers what they point to.
    unstamped: Mapping[str, Any] = field(default_factory=dict)
    contents: str = ""  # a digest of the outside files that it reads
    utterances: str = ""  # a digest of the recordings and labels that it reads
    sources: tuple[Path, ...] | None = ()  # files that it runs without importing them; None if code cannot matter
    editable: str | None = None  # a file that users may change where it lies, or `EVERY_FILE`; that is no damage
    # What later jobs depend on. They name their own utterances, so of a job that treats each utterance
    # alone they need only its "method", and of stage 1 "nothing": a changed recording then redoes only
    # the splits that hold it.
    passes_on: Literal["everything", "method", "nothing"] = "everything"
    parts: Mapping[str, "Job"] = field(default_factory=dict)  # its shards, if it only joins their tables
    whole: "Job | None" = None  # for those and their shards: the job undivided, on which later ones depend
    size: int = 0  # about how many bytes it writes, if that is much
    online: bool = False  # it downloads, so it runs where the run does

    @property
    def folder(self) -> Path:
        return Path(self.name)

    @property
    def with_parts(self) -> tuple["Job", ...]:
        """What a job needs if it opens the files that this one's tables point to."""
        return self, *self.parts.values()

    @cached_property
    def key(self) -> dict[str, str]:
        """A digest for each reason to redo it."""
        entries = module_file(f"{TASKS}.{self.task}"), *(self.sources or ())
        return {
            "settings": digest([self.task, self.arguments]),
            "source code": "" if self.sources is None else source_digest(*entries),
            "input files": self.contents,
            "recordings or labels": self.utterances,
            "earlier steps": digest(sorted({job.identity for job in self.inputs})),
        }

    @cached_property
    def identity(self) -> str:
        if self.whole:
            return self.whole.identity
        if self.passes_on == "nothing":
            return ""
        return digest(self.key | ({"recordings or labels": ""} if self.passes_on == "method" else {}))


def with_inputs(jobs: Iterable[Job]) -> list[Job]:
    """Each after its inputs."""
    ordered: dict[Job, None] = {}

    def add(job: Job) -> None:
        if job not in ordered:
            for needed in job.inputs:
                add(needed)
            ordered[job] = None

    for job in jobs:
        add(job)
    return list(ordered)
