#!/usr/bin/env python3
"""Stage 7: score every word, or find and score the best sentences. A data dir gets the model's features first."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Literal, NamedTuple

from wordfuse.recipe import stages, step
from wordfuse.arrays import Array
from wordfuse.commandline import Parser
from wordfuse.corpus.archive import Features, OpenFiles, read_features
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.splits import WITHOUT_SUFFIX, Split, made_up_words, withheld_words
from wordfuse.corpus.utterance import Utterance
from wordfuse.digests import digest
from wordfuse.errors import InputError
from wordfuse.features.description import read_description
from wordfuse.features.settings import VISUAL
from wordfuse.jobs import Job, Output, Sharded, Task, Unstamped
from wordfuse.jobs.sharding import joined, part_of
from wordfuse.language.word_graph import WordGraph
from wordfuse.models.settings import GRAPH, SearchSettings
from wordfuse.recipe.conditions import CLEAN, Commandless, Condition, Noisy, learning_conditions
from wordfuse.recipe.plan import Plan
from wordfuse.recipe.settings import AUTO, HeadSystem
from wordfuse.recipe.shards import JoinParts
from wordfuse.recipe.systems import Fused, Single, is_neural
from wordfuse.textfiles import read_keyed, write_tsv

MADE_UP = "part0"  # decodes the made-up words, whose halves may lie in any shards
MILD_SNR = 10
SENTENCE_BYTES = 3000  # of an utterance's lists, as a rule


class HeldOut(NamedTuple):
    model: Path
    data: Sequence[Path]  # its features, in each condition
    transcripts: Sequence[str]  # that the model was trained on
    text: Mapping[str, str]  # that it is tested on


class MakeGraph(Task):
    grammar: Unstamped[WordGraph | None]
    transcripts: Unstamped[Sequence[str]]  # for a bigram, where there is no grammar
    search: SearchSettings | Path  # or the graph whose settings it takes
    held_out: Unstamped[Sequence[HeldOut]] = ()  # to choose the settings that are `auto` on
    transform_file: Unstamped[Path | None] = None

    def run(self, out: Output) -> None:
        from wordfuse.language.bigram import bigram
        from wordfuse.models.decoder import Decoder, Language
        from wordfuse.models.model import Model
        from wordfuse.models.tuning import tuned

        search = Language.load(self.search).settings if isinstance(self.search, Path) else self.search

        def decoder(turn: HeldOut) -> Decoder:
            language = Language(self.grammar or bigram(turn.transcripts), search)
            return Decoder(Model.load(turn.model, self.transform_file), language)

        def utterances(turn: HeldOut) -> Iterator[tuple[str, Array]]:
            for data in turn.data:
                features = Features({u.id: u.features for u in read_data_dir(data) if u.features})
                yield from ((said, features[id_]) for id_, said in turn.text.items() if id_ in features)

        if self.held_out:
            search = tuned(((decoder(turn), utterances(turn)) for turn in self.held_out), search)
        Language(graph := self.grammar or bigram(self.transcripts), search).save(out.folder)
        print(f"{len(graph.words):,} words on {graph.size:,} arcs; {search}")
        if self.grammar and (outside := sorted({said for said in self.transcripts if said not in graph})):
            out.note(
                f"transcripts outside the grammar are trained on, and are errors when tested, such as: {outside[0]}"
            )


class Decode(Task):
    """An utterance without features keeps its row, with nothing scored."""

    data: Sharded[Path]
    model: Path
    transform_file: Unstamped[Path | None]  # the user's, if the model was trained with one
    graph: Path | None = None  # for sentences
    lists: Sequence[Path] = ()  # score tables whose sentences it scores, in place of a search
    ids: Unstamped[Sequence[str] | None] = None  # None for all
    made_up: Unstamped[Mapping[str, Sequence[str]] | None] = None  # further rows, with the utterances behind each
    withheld: Unstamped[Mapping[str, str] | None] = None  # these get a further row, searched without that word

    def run(self, out: Output) -> None:
        from wordfuse.decisions.scores import ScoreTable, united
        from wordfuse.models.decoder import Decoder, Language
        from wordfuse.models.made_up import made_up_frames
        from wordfuse.models.model import Model

        model, description = Model.load(self.model, self.transform_file), read_description(self.data)
        needed = model.features.with_encoder(None)
        if "supplied" not in (description.kind, needed.kind) and description != needed:
            raise InputError(
                f"the features of {self.data} were not made as {self.model} needs them: compare feats.json with "
                "`features` in model.json. Decode the data dir that they were made from instead."
            )
        decoder = Decoder(model, language := Language.load(self.graph) if self.graph else None)
        locations = {utterance.id: utterance.features for utterance in read_data_dir(self.data)}
        lists, withheld = [*map(ScoreTable.load, self.lists)], self.withheld or {}
        rows, times, texts = {}, [], united(lists) if lists else {}

        def frames(id_: str) -> Array | None:
            return read_features(location, files) if (location := locations[id_]) else None

        with closing(OpenFiles()) as files:
            for id_ in locations if self.ids is None else self.ids:
                heard = decoder.hear(frames(id_))
                for row, without in (id_, None), *([(id_ + WITHOUT_SUFFIX, withheld[id_])] if id_ in withheld else []):
                    if language and not lists:
                        texts[row] = [*(found := decoder.n_best(heard, without))]
                        times += [(row, text, " ".join(map("%.2f-%.2f".__mod__, at))) for text, at in found.items()]
                    rows[row] = decoder.score(heard, texts.get(row))
            for id_, sources in (self.made_up or {}).items():
                stored = [*map(frames, sources)]
                said = [rows.get(s) or decoder.score(decoder.hear(f)) for s, f in zip(sources, stored, strict=True)]
                rows[id_] = decoder.score(decoder.hear(made_up_frames([*zip(stored, said, strict=True)])))
        if language:
            width = sum(len(table.words) for table in lists) or language.settings.n_best
            table = ScoreTable.of_sentences(width, dict(sorted(rows.items())), texts)
            if not lists:
                write_tsv(out.folder / "times.tsv", ["utt", "text", "times"], sorted(times, key=itemgetter(0)))
        else:
            table = ScoreTable.of(model.hmm.words, dict(sorted(rows.items())))
        table.save(out.folder)
        print(f"{len(table.ids)} utterances; nothing could score {sum(~table.scored)} of them")


class Rows(NamedTuple):
    ids: Sequence[str]
    made_up: Mapping[str, Sequence[str]]
    withheld: Mapping[str, str]
    digest: str  # of what they rest on


class Stage(stages.Decoding):
    by_hand_folders = "DATA_DIR", "MODEL_DIR", "OUT_DIR"

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._row_bytes = 500 + (SENTENCE_BYTES if self.corpus.has_sentences else 10 * len(self.corpus.words))

    @stages.once
    def scores(self, split: Split, system: Single, condition: Condition) -> Job:
        if isinstance(condition, Noisy) and not system.features.hears_noise:
            return self.scores(split, system, CLEAN)
        return self._decoding(f"decode_{condition.name}", split, system, condition, ())

    @stages.once
    def rescored(self, split: Split, fusion: Fused, condition: Condition) -> Sequence[Job]:
        lists = [self.scores(split, stream, condition) for stream in fusion.streams]
        if not self.corpus.has_sentences:  # every stream has scored every word
            return lists
        name = f"rescore_{fusion.name}_{condition.name}"
        return [self._decoding(name, split, stream, condition, lists) for stream in fusion.streams]

    @stages.once
    def graph(self, split: Split, model: str) -> Job:
        """The weights are chosen once for a fold, and its held-out splits take them over."""
        plan, stream, grammar = self.plan, self.plan.systems.stream(model), self.plan.vocabulary.grammar
        assert not isinstance(stream.settings, HeadSystem)
        search, code, said = stream.settings.search, stream.user_code, [utterance.word for utterance in split.train]
        task, inputs, heard = MakeGraph(grammar, said, search), [plan.model(split, stream)], []
        if split.held_out:
            inputs.append(main := self.graph(self.corpus.main_split(split), model))
            task = replace(task, search=main.folder)
        elif AUTO in (search.weight, search.word_cost):
            # Only a network hears well enough in noise for that to say anything.
            noisy = learning_conditions(self.experiment.noise, "train") if is_neural(stream) else []
            mild = [condition for condition in noisy if condition.snr >= MILD_SNR and stream.features.hears_noise]
            features = [plan.features(stream.features, c, plan.listener()) for c in plan.with_clean(mild)]
            inputs += [job for jobs in features for job in jobs]
            held_out, folders = [], [jobs[0].folder for jobs in features]
            for turn in self.corpus.oov_turns(split, 1):
                inputs.append(trained := plan.model(turn, stream))
                text = {u.id: u.word for u in turn.test if not grammar or u.word in grammar}
                held_out.append(HeldOut(trained.folder, folders, [u.word for u in turn.train], text))
                heard.append(
                    self.corpus.digest(turn.test, "video" if stream.features.is_visual else "audio", labels=True)
                )
            task = replace(task, held_out=held_out, transform_file=code)
        contents, items = digest([*grammar.lines()]) if grammar else None, digest([said, heard])
        sources = (code,) if code else ()
        return Job(
            7, f"exp/{split.name}/{model}/{GRAPH}", task, inputs, contents=contents, items=items, sources=sources
        )

    def _decoding(self, name: str, split: Split, system: Single, condition: Condition, lists: Sequence[Job]) -> Job:
        heard = CLEAN if isinstance(condition, Noisy) and not system.features.hears_noise else condition
        features = self.plan.features(system.features, heard, self.plan.listener(system.microphone))
        folder, graph = f"exp/{split.name}/{system.name}/{name}", None
        if self.corpus.has_sentences:
            graph = self.graph(split, system.model)
        job = self._job(folder, self.plan.model(split, system), features, system.user_code, graph, lists)
        if isinstance(condition, Commandless):
            return job
        everything, shards = self._rows(split, "video" if system.features.is_visual else "audio")
        if not features[0].parts:
            return self._testing(job, everything)
        whole = self._testing(
            replace(job, inputs=[needed for needed in job.inputs if needed not in features[1:]]), everything
        )
        parts = {name: self._testing(part_of(whole, name), rows) for name, rows in shards.items()}
        if everything.made_up:
            part = replace(job, name=f"{folder}/{MADE_UP}", whole=whole)
            parts[MADE_UP] = self._testing(part, everything._replace(ids=[]))
        return joined(whole, parts, JoinParts, whole.size)

    def _job(
        self,
        folder: str,
        model: Job,
        features: Sequence[Job],
        code: Path | None,
        graph: Job | None,
        lists: Sequence[Job] = (),
    ) -> Job:
        task = Decode(
            features[0].folder, model.folder, code, graph.folder if graph else None, [job.folder for job in lists]
        )
        return Job(7, folder, task, (model, *features, *filter(None, [graph]), *lists), sources=(code,) if code else ())

    def _testing(self, job: Job, rows: Rows) -> Job:
        assert isinstance(job.task, Decode)
        task = replace(job.task, ids=rows.ids, made_up=rows.made_up, withheld=rows.withheld)
        return replace(job, task=task, items=rows.digest, size=(len(rows.ids) + len(rows.made_up)) * self._row_bytes)

    @stages.once
    def _rows(self, split: Split, stream: Literal["audio", "video"]) -> tuple[Rows, dict[str, Rows]]:
        """All that the split tests, and those of each shard."""
        has_intruders, sentences = split.held_out == "oov", self.corpus.has_sentences
        withheld = withheld_words(split) if has_intruders and sentences else {}

        def rows(tested: Sequence[Utterance], made_up: Mapping[str, Sequence[str]]) -> Rows:
            without = {u.id: withheld[u.id] for u in tested if u.id in withheld}
            return Rows(
                [u.id for u in tested], made_up, without, digest([self.corpus.digest(tested, stream), made_up, without])
            )

        ids = {utterance.id for utterance in split.test}
        shards = {name: [u for u in shard if u.id in ids] for name, shard in self.corpus.shards.items()}
        everything = rows(split.test, made_up_words(split) if has_intruders and not sentences else {})
        return everything, {name: rows(tested, {}) for name, tested in shards.items() if tested}

    @staticmethod
    def add_options(parser: Parser) -> None:
        parser.add_argument("--transform", type=Path, metavar="FILE", help="your own, if the model was trained with it")
        said = parser.add_mutually_exclusive_group()
        said.add_argument("--grammar", type=Path, metavar="FILE", help="what may be said (default: MODEL_DIR/graph)")
        said.add_argument("--bigram", type=Path, metavar="TEXT", help="or a bigram of these transcripts, by their ids")

    def by_hand(self, given: Namespace) -> Job:
        """The model's features are fixed, so audio comes before features of unknown making."""
        from wordfuse.models.model import Model  # slow to import

        loaded = Model.load(given.model_dir)
        plan, wanted, stored = self.plan, loaded.features, self.corpus.features
        if wanted.kind == "supplied" and not (stored and stored.kind == "supplied"):
            raise InputError(f"the model was trained on supplied features, and {given.data_dir} has none such.")
        if wanted.kind in (*VISUAL, "supplied") or not self.corpus.has_waveforms or stored == wanted.with_encoder(None):
            features = plan.described_features(wanted, CLEAN, None)
        else:
            features = [plan.audio_features.extracted(wanted, CLEAN, plan.listener())]
        model, graph = stages.given_folder(given.model_dir), self._given_graph(given, loaded.hmm.words)
        return self._job("decode", model, features, given.transform, graph)

    def _given_graph(self, given: Namespace, known: Sequence[str]) -> Job | None:
        own = folder if (folder := given.model_dir.absolute() / GRAPH).is_dir() else None
        if given.bigram:
            return Job(7, GRAPH, MakeGraph(None, [*read_keyed(given.bigram).values()], own or SearchSettings()))
        if given.grammar:
            from wordfuse.language.compiling import compiled  # slow to import
            from wordfuse.language.grammar import Grammar

            grammar = compiled(Grammar.read(given.grammar), known, f"utils/show.py {given.model_dir} lists its words.")
            return Job(7, GRAPH, MakeGraph(grammar, (), own or SearchSettings()))
        if self.corpus.has_sentences and not own:
            raise InputError(
                f"{given.data_dir} has sentences. Give --grammar FILE, or --bigram with the training `text`."
            )
        return own and stages.given_folder(own)


if __name__ == "__main__":
    step.main(__file__)
