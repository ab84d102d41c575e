#!/usr/bin/env python3
"""Stage 7: score every word for every utterance. A data dir without features gets the model's made first."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from wordfuse.recipe import stages, step
from wordfuse.commandline import Parser
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.splits import Split, made_up_words
from wordfuse.corpus.utterance import Utterance
from wordfuse.digests import digest
from wordfuse.errors import InputError
from wordfuse.features.description import read_description
from wordfuse.features.settings import VISUAL
from wordfuse.jobs import Job, Output, Sharded, Task, Unstamped
from wordfuse.jobs.sharding import joined, part_of
from wordfuse.recipe.conditions import CLEAN, Commandless, Condition, Noisy
from wordfuse.recipe.plan import Plan
from wordfuse.recipe.shards import JoinParts
from wordfuse.recipe.systems import Single

MADE_UP = "part0"  # decodes the made-up words, whose halves may lie in any shards


class Decode(Task):
    """An utterance without features keeps its row, with no word scored."""

    data: Sharded[Path]
    model: Path
    transform_file: Unstamped[Path | None]  # the user's, if the model was trained with one
    ids: Unstamped[Sequence[str] | None] = None  # None for all
    made_up: Unstamped[Mapping[str, Sequence[str]] | None] = None  # further rows, with the utterances behind each

    def run(self, out: Output) -> None:
        from wordfuse.arrays import Array
        from wordfuse.corpus.archive import OpenFiles, read_features
        from wordfuse.decisions.scores import ScoreTable
        from wordfuse.models.evidence import decode
        from wordfuse.models.made_up import made_up_frames
        from wordfuse.models.model import Model

        model, description = Model.load(self.model, self.transform_file), read_description(self.data)
        needed = model.features.with_encoder(None)
        if "supplied" not in (description.kind, needed.kind) and description != needed:
            raise InputError(
                f"the features of {self.data} were not made as {self.model} needs them: compare feats.json with "
                "`features` in model.json. Decode the data dir that they were made from instead."
            )
        locations = {utterance.id: utterance.features for utterance in read_data_dir(self.data)}

        def frames(id_: str) -> Array | None:
            return read_features(location, files) if (location := locations[id_]) else None

        with closing(OpenFiles()) as files:
            rows = {id_: decode(model, frames(id_)) for id_ in (locations if self.ids is None else self.ids)}
            for id_, sources in (self.made_up or {}).items():
                spoken = [(stored := frames(source), rows.get(source) or decode(model, stored)) for source in sources]
                rows[id_] = decode(model, made_up_frames(spoken))
        table = ScoreTable.of(model.hmm.words, dict(sorted(rows.items())))
        table.save(out.folder)
        print(f"{len(table.ids)} utterances; no word could score {sum(~table.scored)} of them")


class Rows(NamedTuple):
    ids: Sequence[str]
    made_up: Mapping[str, Sequence[str]]
    digest: str  # of what they rest on


class Stage(stages.Decoding):
    by_hand_folders = "DATA_DIR", "MODEL_DIR", "OUT_DIR"

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._row_bytes = 500 + 10 * len({utterance.word for utterance in self.corpus.utterances})

    @stages.once
    def scores(self, split: Split, system: Single, condition: Condition) -> Job:
        if isinstance(condition, Noisy) and not system.features.hears_noise:
            return self.scores(split, system, CLEAN)
        features = self.plan.features(system.features, condition, self.plan.listener(system.microphone))
        folder, code = f"exp/{split.name}/{system.name}/decode_{condition.name}", system.user_code
        job = self._job(folder, self.plan.model(split, system), features, code)
        if isinstance(condition, Commandless):
            return job
        everything, shards = self._rows(split, "video" if system.features.is_visual else "audio")
        if not features[0].parts:
            return self._testing(job, everything)
        whole = self._testing(replace(job, inputs=job.inputs[:2]), everything)
        parts = {name: self._testing(part_of(whole, name), rows) for name, rows in shards.items()}
        if everything.made_up:
            part = replace(job, name=f"{folder}/{MADE_UP}", whole=whole)
            parts[MADE_UP] = self._testing(part, everything._replace(ids=[]))
        return joined(whole, parts, JoinParts, whole.size)

    def _job(self, folder: str, model: Job, features: Sequence[Job], code: Path | None) -> Job:
        task = Decode(features[0].folder, model.folder, code)
        return Job(7, folder, task, (model, *features), sources=(code,) if code else ())

    def _testing(self, job: Job, rows: Rows) -> Job:
        assert isinstance(job.task, Decode)
        task, size = replace(job.task, ids=rows.ids, made_up=rows.made_up), len(rows.ids) + len(rows.made_up)
        return replace(job, task=task, items=rows.digest, size=size * self._row_bytes)

    @stages.once
    def _rows(self, split: Split, stream: Literal["audio", "video"]) -> tuple[Rows, dict[str, Rows]]:
        """All that the split tests, and those of each shard."""

        def rows(tested: Sequence[Utterance], made_up: Mapping[str, Sequence[str]]) -> Rows:
            return Rows([u.id for u in tested], made_up, digest([self.corpus.digest(tested, stream), made_up]))

        ids = {utterance.id for utterance in split.test}
        shards = {name: [u for u in shard if u.id in ids] for name, shard in self.corpus.shards.items()}
        everything = rows(split.test, made_up_words(split) if split.held_out == "oov" else {})
        return everything, {name: rows(tested, {}) for name, tested in shards.items() if tested}

    @staticmethod
    def add_options(parser: Parser) -> None:
        parser.add_argument("--transform", type=Path, metavar="FILE", help="your own, if the model was trained with it")

    def by_hand(self, given: Namespace) -> Job:
        """The model's features are fixed, so audio comes before features of unknown making."""
        from wordfuse.models.model import Model  # slow to import

        plan, wanted, stored = self.plan, Model.load(given.model_dir).features, self.corpus.features
        if wanted.kind == "supplied" and not (stored and stored.kind == "supplied"):
            raise InputError(f"the model was trained on supplied features, and {given.data_dir} has none such.")
        if wanted.kind in (*VISUAL, "supplied") or not self.corpus.has_waveforms or stored == wanted.with_encoder(None):
            features = plan.described_features(wanted, CLEAN, None)
        else:
            features = [plan.audio_features.extracted(wanted, CLEAN, plan.listener())]
        return self._job("decode", stages.given_folder(given.model_dir), features, given.transform)


if __name__ == "__main__":
    step.main(__file__)
