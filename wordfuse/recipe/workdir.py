"""What a work directory remembers between runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from wordfuse.corpus.datadir import WORKDIR_MARKER
from wordfuse.errors import InputError
from wordfuse.textfiles import read_text, write_json

FORMAT_VERSION = 1
RESERVED_FOLDERS = ("corpus", "data", "downloads", "exp", "export", "feats", "log", "results")
_PATHS = "workdir", "recipe", "corpus", "noise_dir", "rir_dir", "talk_dir", "config"


@dataclass(frozen=True)
class Memory:
    """`workdir.json`: what a resumed run need not be told again. Paths are absolute."""

    workdir: Path | None = None  # where it was, so that paths into it can follow it
    recipe: Path | None = None
    corpus: Path | None = None
    noise_dir: Path | None = None
    rir_dir: Path | None = None
    talk_dir: Path | None = None
    config: Path | None = None
    assignments: Mapping[str, str] = field(default_factory=dict)
    steps: Sequence[str] = ()  # each stage's file, as the recipe lists it
    settings: Mapping[str, Any] = field(default_factory=dict)  # every setting of the last run
    version: int = FORMAT_VERSION

    @property
    def folders(self) -> dict[str, Path | None]:
        given = self.corpus, self.noise_dir, self.rir_dir, self.talk_dir
        return dict(zip(("--corpus", "--noise-dir", "--rir-dir", "--talk-dir"), given, strict=True))

    @property
    def config_files(self) -> list[Path]:
        return list(filter(None, [self.recipe and self.recipe / "conf" / "experiment.yaml", self.config]))


def recall(work: Path) -> Memory:
    marker = work / WORKDIR_MARKER
    if work.exists() and not work.is_dir():
        raise InputError(f"--workdir {work} is a file. Name a folder.")
    if not marker.is_file():
        if taken := [name for name in RESERVED_FOLDERS if (work / name).exists()]:
            raise InputError(
                f"{work} is not a wordfuse work directory, and a run would write into its {', '.join(taken)}. "
                "Give another --workdir."
            )
        return Memory()
    try:
        text = read_text(marker)
        if json.loads(text).get("version", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(f"{marker} is from a later wordfuse. Upgrade wordfuse, or give another --workdir.")
        places = json.loads(text).get("workdir") or work, work
        old, new = (json.dumps(f"{place}/", ensure_ascii=False)[:-1] for place in places)
        values = json.loads(text.replace(old, new)) | {"workdir": work}
        return Memory(**values | {name: Path(values[name]) if values.get(name) else None for name in _PATHS})
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{marker} is damaged. Replace its text with {{}}, and give the options again.") from error


def remember(work: Path, memory: Memory) -> None:
    values = asdict(memory)
    write_json(aside := work / f".{WORKDIR_MARKER}.partial", values | {k: values[k] and str(values[k]) for k in _PATHS})
    aside.replace(work / WORKDIR_MARKER)
