"""Stage 5: fit a transform and train HMMs."""

from collections.abc import Sequence
from pathlib import Path

from wordfuse.arrays import Array
from wordfuse.corpus.archive import ArchiveWriter, Features
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.errors import InputError, some
from wordfuse.experiment.output import Output
from wordfuse.features.description import read_description
from wordfuse.features.own_transform import OwnTransform
from wordfuse.features.settings import TransformSettings
from wordfuse.features.transform import fit_transform
from wordfuse.models.model import Model
from wordfuse.models.phones import Lexicon
from wordfuse.models.settings import HmmSettings
from wordfuse.models.training import train
from wordfuse.textfiles import write_keyed, write_tsv


def run(
    out: Output,
    data: Path,
    transform: TransformSettings,
    hmm: HmmSettings,
    lexicon: Lexicon,
    ids: Sequence[str] | None = None,
    transform_file: Path | None = None,
) -> None:
    chosen = set(ids or ())
    utterances = [u for u in read_data_dir(data) if (ids is None or u.id in chosen) and u.word != UNKNOWN]
    usable = [utterance for utterance in utterances if utterance.features and utterance.word]
    if not usable:
        raise InputError(
            f"{data} has nothing to train on: no training utterance has both features and a word in `text`."
        )
    description = read_description(data)
    if description.kind != "mfcc" or transform_file:  # only in our own MFCCs is the first value known to be the energy
        transform = transform.model_copy(update={"normalise_energy": False})
    stored = Features({utterance.id: utterance.features for utterance in usable if utterance.features})
    text = {utterance.id: utterance.word for utterance in usable}
    fitted, frames = fit_transform(
        stored, transform, OwnTransform.fit(transform_file, stored, text) if transform_file else None
    )

    by_word: dict[str, list[str]] = {word: [] for word in sorted({utterance.word for utterance in usable})}
    for utterance in usable:
        by_word[utterance.word].append(utterance.id)
    examples = {word: [frames[id_] for id_ in own] for word, own in by_word.items()}
    training = train(examples, lexicon, hmm, transform.codewords)
    Model(description, stored[usable[0].id].shape[1], fitted, training.hmm).save(out.folder)
    rows = [(number, p.states, p.gaussians, f"{p.log_likelihood:.4f}") for number, p in enumerate(training.passes, 1)]
    write_tsv(out.folder / "passes.tsv", ["pass", "states", "gaussians", "log_likelihood_per_frame"], rows)
    print(*(f"pass {row[0]}: {row[1]} states, log likelihood {row[3]} a frame" for row in rows), sep="\n")

    alignments: dict[str, Array] = {}
    for word, own in by_word.items():
        if fitting := [id_ for id_ in own if len(frames[id_]) >= len(training.hmm.chains.words[word])]:
            alignments |= dict(zip(fitting, training.hmm.align(word, [frames[id_] for id_ in fitting]), strict=True))
    for name, entries in ("feats", frames), ("ali", alignments):
        with ArchiveWriter(out.folder / f"{name}.ark") as archive:
            scp = {id_: out.published(archive.write(id_, entries[id_])) for id_ in sorted(entries)}
        write_keyed(out.folder / f"{name}.scp", scp)

    left_out = {u.id: "it has no features" for u in utterances if u.id not in frames}
    short = [id_ for id_ in frames if id_ not in alignments]
    write_keyed(
        out.folder / "left_out", left_out | dict.fromkeys(short, "it has fewer frames than its word has states")
    )
    for id_ in short:
        out.note(
            f"{id_} is shorter than its word's chain in {out.final.name}: not trained on, and an error when tested"
        )
    if unheard := sorted(set(lexicon) - set(training.hmm.words) - {utterance.word for utterance in utterances}):
        out.note(f"{out.final.name} cannot recognise {some(unheard)}: no training word has one of their phones")
    if lost := sorted({utterance.word for utterance in utterances} - set(training.hmm.words)):
        out.note(f"{out.final} has no usable training data for {some(lost)}: tests of those words count as errors")
