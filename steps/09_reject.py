#!/usr/bin/env python3
"""Stage 9: choose thresholds on held-out speakers and words, and accept or reject each answer."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from wordfuse.recipe import stages, step
from wordfuse.corpus.splits import Split
from wordfuse.decisions.rejection import TOO_FEW, VERDICT_COLUMNS, VERDICTS, HeldOut, Rejector
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import RejectionSettings
from wordfuse.digests import digest
from wordfuse.jobs import Job, Output, Task, Unstamped
from wordfuse.recipe.conditions import CLEAN, Condition, Talk, learning_conditions, noise_alone
from wordfuse.recipe.needs import rejection_noises
from wordfuse.recipe.systems import System
from wordfuse.textfiles import write_tsv


class FitRejection(Task):
    method: str
    settings: RejectionSettings
    tables: Sequence[tuple[Path, bool, Sequence[str]]]  # held-out scores; if in noise; the words that their model lacks
    text: Unstamped[Mapping[str, str]]

    def run(self, out: Output) -> None:
        held_out = HeldOut.load(self.tables, self.text)
        rejector = Rejector.fit(self.method, held_out, self.settings)
        rejector.save(out.folder)
        if not (held_out.shows(self.settings.false_alarm / 100) or held_out.groups("talk")):
            out.note(TOO_FEW)
        elif held_out.table.sentences is None and held_out.shows(rate := self.settings.false_alarm / 100):
            accepted = rejector.scores(held_out.table) > rejector.threshold
            if (let_in := accepted[held_out.groups("left out")[0]].mean()) > 2 * rate:
                out.note(f"to spare right answers, {out.final.parent} lets in {let_in:.0%} of held-out other words")
        print(*rejector.summary(held_out), sep="\n")


class Reject(Task):
    rejector: Path
    scores: Path

    def run(self, out: Output) -> None:
        rejector, table = Rejector.load(self.rejector), ScoreTable.load(self.scores)
        answers = zip(table.hypotheses().items(), rejector.scores(table).tolist(), strict=True)
        rows = ((id_, word or "", f"{score:.8g}", int(score > rejector.threshold)) for (id_, word), score in answers)
        write_tsv(out.folder / VERDICTS, VERDICT_COLUMNS, rows)


class Stage(stages.Rejecting):
    def wanted(self) -> Iterator[Job]:
        for system, methods in self.plan.methods.items():
            yield from (self.rejector(split, system, method) for method in methods for split in self.plan.splits)

    @stages.once
    def rejector(self, split: Split, system: System, method: str) -> Job:
        plan, settings, noises = self.plan, self.experiment.rejection, rejection_noises(system)
        turns = self.corpus.oov_turns(split, settings.turns)
        spoken = plan.with_clean(learning_conditions(self.experiment.noise, noises))
        tables = [(plan.scores(turn, system, c), c != CLEAN, turn.left_out) for turn in turns for c in spoken]
        if plan.hears_speechless(system):  # nobody speaks there, so the split's own models can be asked
            tables += [(plan.scores(split, system, alone), True, ()) for alone in noise_alone(spoken, noises)]
        if plan.hears_talk(system):
            tables.append((plan.scores(split, system, Talk("dev")), False, ()))
        text = {utterance.id: utterance.word for turn in turns for utterance in turn.test}
        folders = [(job.folder, noisy, left_out) for job, noisy, left_out in tables]
        task = FitRejection(method, settings.model_copy(update={"systems": ()}), folders, text)
        inputs = [job for job, *_ in tables]
        return Job(9, f"exp/{split.name}/{system.name}/reject_{method}", task, inputs, items=digest(text))

    def verdicts(self, split: Split, system: System, method: str, condition: Condition) -> Job:
        rejector, scores = self.rejector(split, system, method), self.plan.scores(split, system, condition)
        return Job(9, f"{rejector.name}/{condition.name}", Reject(rejector.folder, scores.folder), (rejector, scores))


if __name__ == "__main__":
    step.main(__file__)
