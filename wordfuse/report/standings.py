"""Which system is better than which, with a paired test for each claim."""

from collections.abc import Iterator, Sequence
from itertools import compress

from wordfuse.errors import some
from wordfuse.report.results import Results
from wordfuse.scoring.prose import markdown_table, plain
from wordfuse.scoring.statistics import significantly_worse


def recommendation(results: Results) -> Iterator[str]:
    best, sample, exported = results.best, results.sample, results.reported.exported

    def measured(system: str, conditions: Sequence[str], form: str = "{:.1f} ({:.1f} to {:.1f})") -> str:
        return form.format(results.accuracy(system, conditions), *sample.interval(results.errors(system, conditions)))

    columns = {"clean": ["clean"], **({"in noise": [*results.noisy]} if results.noisy else {})}
    clean, *noisy = (measured(best, pooled, "{:.1f}% ({:.1f} to {:.1f})") for pooled in columns.values())
    rivals = [system for system in results.ranked[1:] if system not in results.deaf]
    tests = {system: sample.verdict(results.errors(system), results.errors(best)) for system in rivals}
    close = [f"`{system}`" for system, (_, verdict) in tests.items() if verdict != "worse"]
    said = f"**Use `{best}`.** {'In the mean over words, it' if results.unbalanced else 'It'} gets {clean}"
    said += f" of clean words right, and {noisy[0]} in noise" if noisy else " of clean words right"
    said += ", without rejection."
    if rivals:
        said += " Its mean is the highest, " if results.unbalanced else " It makes the fewest errors, "
        said += f"but is not shown to be better than {some(close)}." if close else "and significantly so."
    if exported:
        said += " It is what stage 11 exports." if exported == best else f" Stage 11 exports `{exported}`."
    yield from ("## Which system to use", said)
    if results.unbalanced:
        yield plain(" ".join(about_words(results)))
    if rivals:
        rows = [["system", *columns, "errors", "p", f"against {best}"]]
        for system in results.ranked:
            accuracies = (measured(system, pooled) for pooled in columns.values())
            rows.append([system, *accuracies, f"{results.errors(system).sum():,}", *tests.get(system, ("", ""))])
        yield markdown_table(rows)
    yield sample.method


def about_words(results: Results) -> Iterator[str]:
    """Sentences for unbalanced words."""
    yield results.imbalance()
    for where, conditions in ("On clean speech", ["clean"]), ("In noise", [*results.noisy]):
        if conditions and (weak := results.weak_words(results.best, conditions)):
            yield f"{where}, {results.best} fails most on {weak}."


def fusion_rows(results: Results) -> Iterator[list[str]]:
    """Each fusion against its streams, and against other fusions of them. Of microphones, only the best is tested."""
    microphones = {
        system: [name for name in results.ranked if name in streams and results.reported.systems[name].is_microphone]
        for system, streams in results.fusions.items()
    }
    yield ["system", "against", "errors", "its errors", "fewer", "p", "verdict", "never worse"]
    for system, streams in results.fusions.items():
        siblings = [name for name, fused in results.fusions.items() if name != system and fused == streams]
        for other in (name for name in (*streams, *siblings) if name not in microphones[system][1:]):
            errors, theirs = results.errors(system), results.errors(other)
            worse = [*compress(results.conditions, significantly_worse(errors, theirs))]
            never = f"no: {some(worse, 3)}" if worse else "yes" if errors.sum() <= theirs.sum() else "no"
            yield [system, other, *_fewer(errors.sum(), theirs.sum()), *results.sample.verdict(errors, theirs), never]
    for system, names in microphones.items():
        if len(names) > 1:
            mean = sum(results.errors(name).sum() for name in names) / len(names)
            yield [system, "the mean microphone", *_fewer(results.errors(system).sum(), mean), "", "", ""]


def _fewer(errors: int, theirs: float) -> list[str]:
    return [f"{errors:,}", f"{theirs:,.0f}", f"{100 * (1 - errors / theirs):.1f}%" if theirs else "-"]
