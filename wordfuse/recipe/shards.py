"""Dividing a job over a large corpus among its shards."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.shards import join_tables
from wordfuse.jobs import Job, Output, Task
from wordfuse.jobs.sharding import joined, part_of
from wordfuse.recipe.prepared import PreparedCorpus


class JoinParts(Task):
    parts: Sequence[Path]

    def run(self, out: Output) -> None:
        join_tables(self.parts, out.folder)


def per_utterance(corpus: PreparedCorpus, job: Job) -> Job:
    """A job that treats each utterance's audio alone, in shards if the corpus is large."""
    job = replace(job, items=corpus.audio_digest, passes_on="method")
    parts = {
        name: replace(part_of(job, name), items=items, size=job.size // len(corpus.shards))
        for name, items in corpus.shard_digests.items()
    }
    return joined(job, parts, JoinParts) if parts else job
