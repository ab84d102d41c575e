"""Stage 1: download a public corpus."""

from wordfuse.corpus.download import download, unpack
from wordfuse.experiment.output import Output


def run(out: Output, url: str) -> None:
    remedy = f"Get {url} some other way, and rerun with --corpus naming that file, or the folder that you unpack it to."
    archive = out.folder / "the download"
    download(url, archive, remedy)
    unpack(archive, out.folder, remedy)
    archive.unlink()
