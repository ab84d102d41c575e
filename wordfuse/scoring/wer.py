"""Word error rates, printed as Kaldi's `compute-wer` prints them."""

from collections.abc import Mapping

from kaldialign import edit_distance

from wordfuse.errors import InputError, some
from wordfuse.textfiles import composed


def wer_lines(text: Mapping[str, str], hypotheses: Mapping[str, str], present_only: bool = False) -> str:
    """An utterance without a hypothesis counts as deleted, unless `present_only` leaves it out."""
    if unknown := sorted(hypotheses.keys() - text.keys()):
        raise InputError(f"the reference has no {some(unknown)}. Give the `text` of the data that was decoded.")
    scored = [id_ for id_ in text if id_ in hypotheses or not present_only]
    pairs = [(composed(text[id_]).split(), composed(hypotheses.get(id_, "")).split()) for id_ in scored]
    if not (words := sum(len(reference) for reference, _ in pairs)):
        raise InputError("there are no reference words to score.")
    counts = [edit_distance(*pair) for pair in pairs]
    errors, inserted, deleted, substituted = (sum(c[kind] for c in counts) for kind in ("total", "ins", "del", "sub"))
    wrong = sum(reference != hypothesis for reference, hypothesis in pairs)
    return (
        f"%WER {100 * errors / words:.2f} [ {errors} / {words}, {inserted} ins, {deleted} del, {substituted} sub ]\n"
        f"%SER {100 * wrong / len(scored):.2f} [ {wrong} / {len(scored)} ]\n"
        f"Scored {len(scored)} sentences, {len(text) - len(hypotheses)} not present in hyp."
    )
