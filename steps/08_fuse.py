#!/usr/bin/env python3
"""Stage 8: learn how to fuse the streams from held-out scores, and fuse the score tables."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from wordfuse.recipe import stages, step
from wordfuse.corpus.splits import Split
from wordfuse.decisions.fusion import Fusion, learns, rule_named
from wordfuse.decisions.scores import ScoreTable, load_held_out, stack
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams
from wordfuse.digests import digest
from wordfuse.errors import InputError
from wordfuse.jobs import Job, Output, Task, Unstamped
from wordfuse.jobs.sources import module_file
from wordfuse.recipe.conditions import Condition, learning_conditions
from wordfuse.recipe.systems import Fused


class FitFusion(Task):
    rule: Unstamped[str | Path]
    settings: FusionSettings
    tables: Sequence[Sequence[Path]]  # each stream's held-out scores
    text: Unstamped[Mapping[str, str]]

    def run(self, out: Output) -> None:
        if not learns(self.rule):
            Fusion(self.rule, {}, self.settings).save(out.folder)
            return
        held_out = Streams.of(*map(stack, load_held_out(self.tables)))
        Fusion.fit(self.rule, held_out, self.text, self.settings).save(out.folder)
        print(f"fitted {self.rule} on {len(held_out.ids)} held-out rows")


class Fuse(Task):
    rule: Unstamped[str | Path]
    fusion: Path
    streams: Sequence[Path]

    def run(self, out: Output) -> None:
        Fusion.load(self.fusion, self.rule)(Streams.of(*map(ScoreTable.load, self.streams))).save(out.folder)


class Stage(stages.Fusing):
    def wanted(self) -> Iterator[Job]:
        for system in (system for system in self.plan.methods if isinstance(system, Fused)):
            yield from (self.fusion(split, system) for split in reversed(self.plan.splits))

    @stages.once
    def fusion(self, split: Split, system: Fused) -> Job:
        settings, count = system.settings, len(system.streams)
        if count != (taken := getattr(rule_named(system.rule), "STREAMS", count)):
            raise InputError(f"system.{system.name}: the rule {settings.rule} takes {taken} streams, not {count}.")
        # Networks are costly, so those that stage 9 needs serve here too, where the rule learns in `train`.
        turns_of = self.corpus.oov_turns if settings.learns_in == "train" else self.corpus.dev_turns
        turns = turns_of(split, settings.turns) if learns(system.rule) else []
        conditions = self.plan.with_clean(learning_conditions(self.experiment.noise, settings.learns_in))
        heard = [self.plan.decoding.rescored(turn, system, condition) for condition in conditions for turn in turns]
        tables = [[jobs[stream] for jobs in heard] for stream in range(count)]
        text = {utterance.id: utterance.word for turn in turns for utterance in turn.test}
        task = FitFusion(system.rule, settings.fusion, [[job.folder for job in jobs] for jobs in tables], text)
        inputs = [job for jobs in tables for job in jobs]
        rule = system.user_code or module_file(f"wordfuse.decisions.{system.rule}")
        return Job(8, f"exp/{split.name}/{system.name}", task, inputs, items=digest(text), sources=(rule,))

    @stages.once
    def scores(self, split: Split, system: Fused, condition: Condition) -> Job:
        fusion = self.fusion(self.corpus.main_split(split), system)  # it is not fitted again to choose its threshold
        streams = self.plan.decoding.rescored(split, system, condition)
        task = Fuse(system.rule, fusion.folder, [job.folder for job in streams])
        folder = f"exp/{split.name}/{system.name}/decode_{condition.name}"
        return Job(8, folder, task, (fusion, *streams), size=streams[0].size)


if __name__ == "__main__":
    step.main(__file__)
