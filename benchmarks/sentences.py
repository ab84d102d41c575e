#!/usr/bin/env python3
# ruff: noqa: E402
"""Decoding sentences beside Kaldi's gmm-decode-faster, and the search's time as a grammar grows.

WORKDIR is a finished an4. Kaldi gets fold 1's `audio`, Gaussian for Gaussian, with its bigram, weights and beam, as a
determinised and minimised graph. Its programs are those in KALDI_BIN. Times are CPU seconds, the least of three.
"""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir
from dataclasses import replace
from math import log
from pathlib import Path

from wordfuse.commandline import Parser, run_command, use_one_thread

use_one_thread()  # before NumPy loads

import numpy as np
from common import run_step, scratch, timed

from wordfuse.arrays import Array, numbers
from wordfuse.corpus.archive import ArchiveWriter, Features
from wordfuse.corpus.datadir import read_data_dir, read_scp, write_data_dir
from wordfuse.corpus.utterance import Utterance
from wordfuse.errors import InputError
from wordfuse.features.description import read_description
from wordfuse.language.compiling import compiled
from wordfuse.language.grammar import Grammar
from wordfuse.models.decoder import Decoder, Language
from wordfuse.models.hmm.gaussian import Gaussians
from wordfuse.models.model import Model
from wordfuse.scoring.prose import markdown_table
from wordfuse.scoring.wer import wer_lines
from wordfuse.textfiles import read_keyed, read_text, write_text

MODEL, FEATURES = Path("exp/fold1/audio"), Path("feats/mfcc/clean")
REPEATS, GRAMMAR_SIZES = 3, (200, 2000, 20_000)


def kaldi(program: str, *arguments: object) -> float:
    if not (path := Path(os.environ.get("KALDI_BIN", ""), program)).is_file():
        raise InputError("set KALDI_BIN to one folder with all of Kaldi's and OpenFst's programs.")
    return timed(path, *arguments).cpu


def write_model(model: Model, at: Path) -> None:
    """Each of our states is a phone of one state."""
    gaussians = model.hmm.emissions
    assert isinstance(gaussians, Gaussians)
    entries = (
        f"<TopologyEntry> <ForPhones> {phone} </ForPhones> <State> 0 <PdfClass> 0 <Transition> 0 {stay} "
        f"<Transition> 1 {1 - stay} </State> <State> 1 </State> </TopologyEntry>"
        for phone, stay in enumerate(model.hmm.topology.stay, 1)
    )
    write_text(at / "topo", f"<Topology> {' '.join(entries)} </Topology>")
    kaldi("gmm-init-mono", "--binary=false", at / "topo", dim := gaussians.means.shape[2], at / "flat.mdl", at / "tree")

    def matrix(rows: Array) -> str:
        return "[\n" + "\n".join(map(numbers, rows)) + " ]"

    mixtures = (
        f"<DiagGMM> <WEIGHTS> [ {numbers(w)} ] <MEANS_INVVARS> {matrix(m / v)} <INV_VARS> {matrix(1 / v)} </DiagGMM>\n"
        for w, m, v in zip(gaussians.weights, gaussians.means, gaussians.variances, strict=True)
    )
    transitions = read_text(at / "flat.mdl").partition("<DIMENSION>")[0]
    write_text(
        at / "text.mdl", f"{transitions}<DIMENSION> {dim} <NUMPDFS> {len(gaussians.weights)} {''.join(mixtures)}"
    )
    kaldi("gmm-copy", at / "text.mdl", at / "final.mdl")


def write_graph(decoder: Decoder, at: Path) -> None:
    assert decoder.language
    topology, graph, (weight, cost) = decoder.model.hmm.topology, decoder.language.graph, decoder.weights
    ids, backoff, marks = (
        {word: n for n, word in enumerate(graph.words, 1)},
        len(graph.words) + 1,
        len(topology.stay) + 1,
    )
    # Words go from node 1 to node 0, and a pause or none leads back. Each ends in a mark that tells homophones apart.
    arcs, nodes, seen = [f"0 1 0 0 {log(2)}", f"1 1 {marks} {backoff}", "1"], 2, Counter[tuple[int, ...]]()
    ways = [(1, 0, ids[word], chain, 0.0) for word in ids if word in topology.words for chain in topology.chains(word)]
    for source, target, word, chain, price in (0, 1, 0, topology.silence, log(2)), *ways:
        seen[chain] += 1
        path, phones = (
            [source, *range(nodes, nodes := nodes + len(chain)), target],
            [*np.add(chain, 1), marks + seen[chain]],
        )
        arcs += [
            f"{path[k]} {path[k + 1]} {phone} {f'{word} {price}' if k == 0 else 0}" for k, phone in enumerate(phones)
        ]
    words = []
    for point, leaving in enumerate(graph.arcs):
        words += [f"{point} {to} {ids[w]} {ids[w]} {cost - weight * score}" for w, (to, score) in leaving.items()]
        words += [f"{point} {to} {backoff} 0 {-weight * score}" for to, score in [*graph.backed_off(point)][1:]]
    words += [f"{point} {-weight * score}" for point, score in graph.finals.items()]
    for name, lines, side in ("L", arcs, "olabel"), ("G", words, "ilabel"):
        write_text(at / f"{name}.txt", "\n".join([*lines, ""]))
        kaldi("fstcompile", at / f"{name}.txt", at / "unsorted.fst")
        kaldi("fstarcsort", f"--sort_type={side}", at / "unsorted.fst", at / f"{name}.fst")
    write_text(at / "marks", "".join(f"{marks + n}\n" for n in range(1 + max(seen.values()))))
    options = "--transition-scale=1", "--self-loop-scale=1", f"--read-disambig-syms={at}/marks"
    kaldi("compile-graph", *options, *(at / name for name in ("tree", "final.mdl", "L.fst", "G.fst", "HCLG.fst")))


def least(work: Callable[[], object]) -> float:
    def once() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once() for _ in range(REPEATS))


def beside_kaldi(decoder: Decoder, title: str, chosen: Sequence[Utterance], at: Path) -> list[str]:
    assert decoder.language
    stored, text = Features(read_scp(FEATURES / "feats.scp")), {u.id: u.word for u in chosen}
    write_data_dir(data := at / f"{len(chosen)}", chosen, os.path.abspath)
    read_description(FEATURES).save(data)
    with ArchiveWriter(at / "frames.ark") as archive:
        for id_ in text:
            archive.write(id_, decoder.model.frames(stored[id_]))
    beam = f"--beam={decoder.language.settings.beam * decoder.model.hmm.emissions.language_weight}"
    files = at / "final.mdl", at / "HCLG.fst", f"ark:{at}/frames.ark", f"ark,t:{at}/hyp"
    theirs = min(kaldi("gmm-decode-faster", "--acoustic-scale=1", beam, *files) for _ in range(REPEATS))
    step = min(run_step(7, data, MODEL, at / "decode").cpu for _ in range(REPEATS))

    def decode() -> None:
        for id_ in text:
            decoder.score(heard := decoder.hear(stored[id_]), [*decoder.n_best(heard)])

    def wer(said: Mapping[str, str]) -> str:
        return wer_lines(text, said).split()[1]

    words, numbered = decoder.language.graph.words, read_keyed(at / "hyp", allow_empty=True)
    their_words = {id_: " ".join(words[int(n) - 1] for n in line.split()) for id_, line in numbered.items()}
    rates = wer(read_keyed(at / "decode/hyp.txt", allow_empty=True)), wer(their_words)
    return [
        title,
        f"{theirs:.2f}",
        *(f"{ours:.2f} ({theirs / ours:.1f}×)" for ours in (step, least(decode))),
        ", ".join(rates),
    ]


def growing(decoder: Decoder, tested: Sequence[Utterance], at: Path) -> Iterator[list[str]]:
    """Each grammar lists the test's sentences, and random ones of four of the model's words."""
    assert decoder.language
    known, stored = decoder.model.hmm.words, Features(read_scp(FEATURES / "feats.scp"))
    said = [u.word for u in tested if set(u.words) <= set(known)]
    lines = [*said, *map(" ".join, np.random.default_rng(0).choice(known, (max(GRAMMAR_SIZES), 4)))]
    heard, before = [decoder.hear(stored[u.id]) for u in tested if u.word in said], None
    for size in GRAMMAR_SIZES:
        write_text(at / "grammar.txt", "\n".join(lines[:size]))
        started, graph = time.process_time(), compiled(Grammar.read(at / "grammar.txt"), known)
        (search := replace(decoder, language=Language(graph, decoder.language.settings)).n_best)(heard[0])
        built, seconds = time.process_time() - started, least(lambda: [*map(search, heard)])
        yield [
            f"{size:,}",
            f"{graph.size:,}",
            f"{built:.2f}",
            f"{seconds:.3f}",
            f"{seconds / before:.2f}×" if before else "",
        ]
        before = seconds


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("workdir", metavar="WORKDIR", type=Path)
    with scratch() as at, chdir(parser.parse_args().workdir):
        decoder, utterances = Decoder(Model.load(MODEL), Language.load(MODEL / "graph")), read_data_dir(FEATURES)
        ids = {utterance.id for utterance in read_data_dir(Path("data/clean")) if utterance.fold == 1}
        write_model(decoder.model, at)
        write_graph(decoder, at)
        sets = {"the test set": [u for u in utterances if u.id in ids], "all of an4": utterances}
        header = ["", "Kaldi, s", "steps/07_decode.py, s", "without start-up, s", "WER (%): ours, Kaldi's"]
        print(markdown_table([header, *(beside_kaldi(decoder, title, chosen, at) for title, chosen in sets.items())]))
        header = ["sentences listed", "arcs", "compiling, s", "search, s", "against a tenth of the grammar"]
        print(f"\n{markdown_table([header, *growing(decoder, sets['the test set'], at)], names=0)}")


if __name__ == "__main__":
    run_command(main)
