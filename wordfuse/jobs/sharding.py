"""A job over many items, as one job for each shard and one that joins them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from wordfuse.jobs.job import Job
from wordfuse.jobs.task import Task


def part_of(job: Job, name: str) -> Job:
    """The same work on the shard `name`. It reads that shard of its inputs, so its cost does not grow with theirs."""

    def in_shard(folder: Path) -> Path:
        makers = (needed for needed in job.inputs if folder.is_relative_to(needed.folder))
        maker = max(makers, key=lambda needed: len(needed.name))
        return maker.folder / name / folder.relative_to(maker.folder)

    task = job.task.with_paths(in_shard, job.task.sharded)
    inputs = [needed.parts.get(name, needed) for needed in job.inputs]
    return replace(job, name=f"{job.name}/{name}", task=task, inputs=inputs, whole=job)


def joined(job: Job, parts: Mapping[str, Job], join: Callable[[Sequence[Path]], Task], size: int = 0) -> Job:
    """What stands in `job`'s place."""
    # Nothing else may ask for the whole of its inputs, and users should find those too.
    inputs = (*parts.values(), *(needed for needed in job.inputs if needed.parts))
    task = join([part.folder for part in parts.values()])
    return Job(job.stage, job.name, task, inputs, items=job.items, parts=parts, whole=job, size=size)


def stale_parts(job: Job, work: Path) -> list[Path]:
    """Those that an earlier run left in its folder, when the items were divided otherwise."""
    return [folder for folder in (work / job.name).glob("part[0-9]*") if folder.name not in job.parts]
