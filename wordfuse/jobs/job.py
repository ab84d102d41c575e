"""A job: one task, which fills one folder of the work directory, and what that rests on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from wordfuse.digests import digest, file_digest
from wordfuse.jobs.sources import source_digest
from wordfuse.jobs.task import Task


@dataclass(frozen=True, eq=False)
class Job:
    """Its `key` says what its output must have been made from. Keys follow from the plan alone, before any work."""

    stage: int
    name: str  # its folder, relative to the work directory
    task: Task
    inputs: Sequence["Job"] = ()
    _: KW_ONLY
    contents: str | None = None  # a digest of the outside files that it reads
    items: str | None = None  # a digest of those items of the data that it reads
    sources: Sequence[Path] = ()  # files that it runs without importing them
    # What later jobs depend on. They name their own items, so of a job that treats each item alone they need
    # only its "method", and of the job that lists the items "nothing": a changed item then redoes only the jobs
    # that read it.
    passes_on: Literal["everything", "method", "nothing"] = "everything"
    parts: Mapping[str, "Job"] = field(default_factory=dict)  # its shards, if it only joins them
    whole: "Job | None" = None  # for those and their shards: the job undivided, on which later ones depend
    size: int = 0  # about how many bytes it writes, if that is much

    @cached_property
    def folder(self) -> Path:
        return Path(self.name)

    @property
    def with_parts(self) -> tuple["Job", ...]:
        """What a job needs if it opens the files that this one's tables point to."""
        return self, *self.parts.values()

    @cached_property
    def key(self) -> dict[str, str]:
        """A digest for each reason to redo it."""
        task = self.task
        reasons = {
            "settings": digest([task.kind, task.stamped()]),
            "source code": source_digest(task.file, type(task).__name__, *self.sources) if task.stamps_code else None,
            "input files": self.contents,
            "data": self.items,
            "earlier steps": digest(sorted({job.identity for job in self.inputs})),
        }
        return {reason: value for reason, value in reasons.items() if value}

    @cached_property
    def identity(self) -> str:
        if self.whole:
            return self.whole.identity
        if self.passes_on == "nothing":
            return file_digest(self.task.file)  # an edit there may change the items after they are described
        return digest({**self.key, "data": None} if self.passes_on == "method" else self.key)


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
