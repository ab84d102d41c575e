"""Whole-word Gaussian HMMs with Kaldi's own programs. Each method returns their CPU seconds.

A word is one "phone", between optional silences of one state. Training is Viterbi training, as in `train_mono.sh`,
realigning in every pass as Baum-Welch does.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from common import timed

from wordfuse.errors import InputError
from wordfuse.textfiles import read_keyed, write_keyed, write_text

BEAMFORMED = 160  # the usual 16, at an acoustic scale of 1 instead of 0.1
UNSCALED = "--transition-scale=1", "--self-loop-scale=1"


class Kaldi:
    def __init__(self, folder: Path, words: Sequence[str], states: int, gaussians: int, passes: int) -> None:
        self.programs = Path(os.environ.get("KALDI_BIN", ""))
        if not (self.programs / "gmm-est").is_file():
            raise InputError("set KALDI_BIN to one folder with all of Kaldi's and OpenFst's programs.")
        self.folder, self.words, self.states, self.gaussians, self.passes = folder, words, states, gaussians, passes
        folder.mkdir(parents=True)

    def features(self, data: Path, name: str) -> tuple[float, float]:
        """MFCCs; and taking out each utterance's mean and adding two orders of deltas."""
        raw, means, level = (f"ark:{self.folder}/{step}.ark" for step in ("raw", "means", "level"))
        return self._run("compute-mfcc-feats", "--dither=0", f"scp:{data}/wav.scp", raw), (
            self._run("compute-cmvn-stats", raw, means)
            + self._run("apply-cmvn", means, raw, level)
            + self._run("add-deltas", level, self._archive(name))
        )

    def train(self, name: str, text: Mapping[str, str], dim: int) -> float:
        at, feats, graphs, alignments = self.folder, self._archive(name), self._archive("fsts"), self._archive("ali")
        self._write_language()
        write_keyed(at / "text", {id_: 1 + self.words.index(word) for id_, word in text.items()})
        model, language = at / "final.mdl", (at / "tree", at / "final.mdl", at / "L.fst")
        seconds = self._run("gmm-init-mono", f"--train-feats={feats}", at / "topo", dim, model, at / "tree")
        seconds += self._run("compile-train-graphs", *language, f"ark:{at}/text", graphs)
        seconds += self._run("align-equal-compiled", graphs, feats, alignments)
        for number in range(1, self.passes + 1):
            if number > 1:
                beams = "--acoustic-scale=1", "--beam=200", "--retry-beam=1000"
                seconds += self._run("gmm-align-compiled", *UNSCALED, *beams, model, graphs, feats, alignments)
            seconds += self._run("gmm-acc-stats-ali", model, feats, alignments, at / "sums")
            # The passes are shared equally among the mixture sizes, as ours are.
            size = min(-(-(number + 1) * self.gaussians // self.passes), self.gaussians)
            total = size * (len(self.words) * self.states + 1)
            seconds += self._run("gmm-est", f"--mix-up={total}", "--power=0", model, at / "sums", model)
        # The decoding graph is the training graph of an "utterance" that may be any one word.
        arcs = "".join(f"0 1 {k} {k}\n" for k in range(1, len(self.words) + 1))
        write_text(at / "G.txt", f"any\n{arcs}1\n\n")
        seconds += self._run("compile-train-graphs-fsts", *UNSCALED, *language, f"ark:{at}/G.txt", f"ark,t:{at}/H.ark")
        write_text(at / "H.txt", (at / "H.ark").read_text().partition("\n")[2])
        return seconds + self._run("fstcompile", at / "H.txt", at / "HCLG.fst")

    def decode(self, name: str) -> tuple[float, dict[str, str]]:
        """A pruned search for the best word alone."""
        at, options = self.folder, ("--acoustic-scale=1", f"--beam={BEAMFORMED}")
        files = at / "final.mdl", at / "HCLG.fst", self._archive(name), f"ark,t:{at}/hyp"
        seconds = self._run("gmm-decode-faster", *options, *files)
        return seconds, {
            id_: self.words[int(k) - 1] for id_, k in read_keyed(at / "hyp", allow_empty=True).items() if k
        }

    def subset(self, name: str, of: str, data: Path) -> None:
        self._run("subset-feats", f"--include={data}/text", self._archive(of), self._archive(name))

    def _write_language(self) -> None:
        at, numbers, silence = self.folder, range(1, len(self.words) + 1), len(self.words) + 1

        def entry(phones: Sequence[int], states: int, stay: float) -> str:
            moves = "<Transition> {0} {2} <Transition> {1} {3:.2f}"
            chain = (
                f"<State> {s} <PdfClass> {s} {moves.format(s, s + 1, stay, 1 - stay)} </State>" for s in range(states)
            )
            listed = f"<ForPhones> {' '.join(map(str, phones))} </ForPhones>"
            return f"<TopologyEntry> {listed} {' '.join(chain)} <State> {states} </State> </TopologyEntry>"

        write_text(
            at / "topo", f"<Topology> {entry(numbers, self.states, 0.75)} {entry([silence], 1, 0.9)} </Topology>"
        )
        arcs = [f"0 1 {silence} 0", *(f"{node} 2 {k} {k}" for node in (0, 1) for k in numbers), f"2 3 {silence} 0"]
        write_text(at / "L.txt", "\n".join([*arcs, "2", "3", ""]))
        self._run("fstcompile", at / "L.txt", at / "L.fst")

    def _archive(self, name: str) -> str:
        return f"ark:{self.folder}/{name}.ark"

    def _run(self, program: str, *arguments: object) -> float:
        return timed(self.programs / program, *arguments).cpu
