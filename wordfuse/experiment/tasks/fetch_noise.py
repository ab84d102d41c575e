"""Stage 2: download one of NOISEX-92's noises."""

from wordfuse.corpus.download import download
from wordfuse.corpus.matlab import read_matlab
from wordfuse.errors import InputError
from wordfuse.experiment.output import Output


def run(out: Output, url: str, name: str) -> None:
    remedy = (
        f"Get NOISEX-92's {name}.mat (or a {name}.wav) and the experiment's other noises some other way, put them "
        "in one folder, and rerun with --noise-dir naming it. Or go on without: "
        "--set noise.test= --set noise.train= --set noise.dev="
    )
    path = out.folder / f"{name}.mat"
    download(url, path, remedy)
    try:
        read_matlab(path)
    except InputError as error:
        raise InputError(f"{url} did not give a MATLAB file.\n{remedy}") from error
