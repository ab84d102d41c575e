"""Which system is better than which, with a paired test for each claim."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from wordfuse.errors import some
from wordfuse.evaluation.balance import imbalance, weak_words
from wordfuse.evaluation.prose import markdown_table, plain
from wordfuse.evaluation.reported import Condition
from wordfuse.evaluation.results import Results
from wordfuse.evaluation.statistics import by_condition


def recommendation(results: Results) -> Iterator[str]:
    best, sample, exported = results.best, results.sample, results.reported.exported

    def measured(system: str, conditions: Sequence[Condition], unit: str = "") -> str:
        low, high = sample.interval(results.wrong(system, conditions))
        return f"{results.accuracy(system, conditions):.1f}{unit} ({low:.1f} to {high:.1f})"

    columns = {"clean": results.conditions[:1], **({"in noise": results.noisy} if results.noisy else {})}
    others = [system for system in results.ranked[1:] if not results.is_deaf(system)]
    verdicts = [sample.verdict(results.wrong(other), results.wrong(best)) for other in others]
    close = [f"`{other}`" for other, (_, verdict) in zip(others, verdicts, strict=True) if verdict != "worse"]
    lead = "In the mean over words, it gets" if sample.is_weighted else "It gets"
    said = [f"**Use `{best}`.** {lead} {measured(best, columns['clean'], '%')} of clean words right"]
    said.append(f", and {measured(best, results.noisy, '%')} in noise." if results.noisy else ".")
    if others:
        said.append(" Its mean is the highest, " if sample.is_weighted else " It makes the fewest errors, ")
        said.append(f"but is not shown to be better than {some(close)}." if close else "and significantly so.")
    if exported:
        said.append(" It is what stage 11 exports." if exported == best else f" Stage 11 exports `{exported}`.")
    yield "## Which system to use"
    yield "".join(said)
    if sample.is_weighted:
        yield plain(" ".join(about_words(results)))
    rows = [
        [system, *(measured(system, own) for own in columns.values()), f"{results.errors(system):,}", *test]
        for system, test in zip(results.ranked, chain([("", "")], verdicts, repeat(("", ""))), strict=False)
    ]
    if others:
        yield markdown_table([["system", *columns, "errors", "p", f"against {best}"], *rows])
    yield sample.method


def about_words(results: Results) -> Iterator[str]:
    """Sentences for unbalanced words."""
    yield imbalance(results.words)
    for where, conditions in ("On clean speech", results.conditions[:1]), ("In noise", results.noisy):
        if conditions and (weak := weak_words(results.words, results.wrong(results.best, conditions))):
            yield f"{where}, {results.best} fails most on {weak}."


def fusion_rows(results: Results) -> Iterator[list[str]]:
    """Each fusion against its streams, and against other fusions of them. Of microphones, only the best is tested."""
    pairs = [
        (system, other)
        for system, streams in results.fusions.items()
        for other in (
            *_best_of_each_kind(results, streams),
            *(name for name, fused in results.fusions.items() if name != system and fused == streams),
        )
    ]
    yield ["system", "against", "errors", "its errors", "fewer", "p", "verdict", "never worse"]
    names = [condition.name for condition in results.conditions]
    for system, other in pairs:
        test = results.sample.verdict(results.wrong(system), results.wrong(other))
        pooled = by_condition(*(dict(zip(names, results.wrong(name), strict=True)) for name in (system, other)))
        never = "yes" if pooled.never_worse else f"no: {some(pooled.worse_in, 3)}" if pooled.worse_in else "no"
        yield [system, other, *_fewer(pooled.errors, pooled.other_errors), *test, never]
    for system, streams in results.fusions.items():
        if len(microphones := _microphones(results, streams)) > 1:
            mean = sum(map(results.errors, microphones)) / len(microphones)
            yield [system, "the mean microphone", *_fewer(results.errors(system), mean), "", "", ""]


def _microphones(results: Results, streams: Sequence[str]) -> list[str]:
    """Those of the streams that are microphones, the best first."""
    return [name for name in results.ranked if name in streams and results.reported.systems[name].is_microphone]


def _best_of_each_kind(results: Results, streams: Sequence[str]) -> list[str]:
    worse = _microphones(results, streams)[1:]
    return [name for name in streams if name not in worse]


def _fewer(errors: int, theirs: float) -> list[str]:
    return [f"{errors:,}", f"{theirs:,.0f}", f"{100 * (1 - errors / theirs):.1f}%" if theirs else "-"]
