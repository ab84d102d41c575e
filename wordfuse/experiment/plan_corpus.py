"""What stage 1 asks for. The plan of every other stage rests on what it finds."""

from pathlib import Path

from wordfuse.corpus.files import find_files
from wordfuse.corpus.layouts import is_list, listed_files
from wordfuse.digests import digest, file_digest, listing_digest
from wordfuse.experiment.edits import EVERY_FILE
from wordfuse.experiment.job import Job
from wordfuse.experiment.request import Request
from wordfuse.experiment.settings import AUTO
from wordfuse.experiment.sources import module_file


def plan_origin(request: Request) -> Job | None:
    """The job that brings the corpus into the work directory, unless --corpus names a folder."""
    corpus, name, url = request.corpus, request.experiment.corpus.importer, request.experiment.corpus.url
    if corpus is None and url:
        return Job(1, f"downloads/{name}", "fetch_corpus", {"url": url}, sources=None, editable=EVERY_FILE, online=True)
    if corpus is None:
        importer = request.importer
        return Job(1, f"corpus/{name}", "generate_corpus", unstamped={"importer": importer}, sources=(importer,))
    if corpus.is_file() and not is_list(corpus):
        contents, archive = file_digest(corpus), {"archive": corpus}
        return Job(
            1,
            f"corpus/{name}",
            "unpack_corpus",
            unstamped=archive,
            contents=contents,
            sources=None,
            editable=EVERY_FILE,
        )
    return None


def plan_prepare(request: Request, workdir: Path, origin: Job | None) -> Job:
    """The job that makes `data/clean`. Its key holds once `origin` has run."""
    experiment, folder = request.experiment, origin.folder if origin else request.corpus
    assert folder is not None
    own_files = [file_digest(path) if path else "" for path in (experiment.corrections, experiment.folds.file)]
    corpus = workdir / folder
    files: list[Path | str] = [*(find_files(corpus) if corpus.is_dir() else [corpus]), *listed_files(corpus)]
    return Job(
        1,
        "data/clean",
        "prepare",
        {
            "corpus": folder,
            "speaker_pattern": experiment.speaker_pattern,
            "find_framing": experiment.lips.framing == AUTO,
            "shard": experiment.jobs.shard,
            "settings": experiment.corpus.model_copy(update={"lexicon": "", "url": ""}),
            "folds": experiment.folds.model_copy(update={"file": ""}),
        },
        (origin,) if origin else (),
        unstamped={"importer": request.importer, "corrections": experiment.corrections, "folds": experiment.folds},
        contents=digest([own_files, listing_digest(corpus, files)]),
        sources=(request.importer, *[module_file("wordfuse.features.face")] * (experiment.lips.framing == AUTO)),
        passes_on="nothing",
    )
