"""Word error rates, printed as Kaldi's `compute-wer` prints them."""

from collections.abc import Mapping, Sequence

from wordfuse.errors import InputError, some
from wordfuse.textfiles import composed


def edits(reference: Sequence[str], hypothesis: Sequence[str]) -> tuple[int, int, int]:
    """Insertions, deletions and substitutions on a cheapest alignment."""
    row = [(inserted, 0, 0) for inserted in range(len(hypothesis) + 1)]
    for deleted, word in enumerate(reference, 1):
        above, row = row, [(0, deleted, 0)]
        for column, guess in enumerate(hypothesis):
            (i1, d1, s1), (i2, d2, s2), (i3, d3, s3) = row[-1], above[column + 1], above[column]
            row.append(min((i1 + 1, d1, s1), (i2, d2 + 1, s2), (i3, d3, s3 + (word != guess)), key=sum))
    return row[-1]


def wer_lines(text: Mapping[str, str], hypotheses: Mapping[str, str], present_only: bool = False) -> str:
    """An utterance without a hypothesis counts as deleted, unless `present_only` leaves it out."""
    if unknown := sorted(hypotheses.keys() - text.keys()):
        raise InputError(f"the reference has no {some(unknown)}. Give the `text` of the data that was decoded.")
    scored = [id_ for id_ in text if id_ in hypotheses or not present_only]
    pairs = [(composed(text[id_]).split(), composed(hypotheses.get(id_, "")).split()) for id_ in scored]
    if not (words := sum(len(reference) for reference, _ in pairs)):
        raise InputError("there are no reference words to score.")
    counts = [edits(*pair) for pair in pairs]
    inserted, deleted, substituted = map(sum, zip(*counts, strict=True))
    errors, wrong = inserted + deleted + substituted, sum(map(any, counts))
    return (
        f"%WER {100 * errors / words:.2f} [ {errors} / {words}, {inserted} ins, {deleted} del, {substituted} sub ]\n"
        f"%SER {100 * wrong / len(scored):.2f} [ {wrong} / {len(scored)} ]\n"
        f"Scored {len(scored)} sentences, {len(text) - len(hypotheses)} not present in hyp."
    )
