"""`report.html`: `RESULTS.md` with its figures inside, errors to listen to, and what produced it all."""

import base64
import io
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from platform import platform, python_version

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from matplotlib.image import imsave

from wordfuse import __version__
from wordfuse.corpus.archive import read_features
from wordfuse.corpus.datadir import read_scp
from wordfuse.evaluation.fonts import web_font
from wordfuse.evaluation.lip_figures import film_strip
from wordfuse.evaluation.mistakes import SHOWN, Mistake, always_wrong, described, worst
from wordfuse.evaluation.results import Results
from wordfuse.textfiles import read_tsv

TEMPLATE = "report.html.j2"
PACKAGES = "numpy", "scipy", "numba", "torch", "pomegranate", "onnxruntime", "soundfile", "av", "kaldiio"
AUDIO_BYTES = 8_000_000  # in all
LONG_CELL = 20  # letters, from which a cell may be cut short
MOUTH_IMAGES = 8


def report_page(results: Results, markdown: str, folder: Path) -> str:
    """`folder` has the figures and `timing.tsv`."""
    reported, suspects, table, spent = results.reported, always_wrong(results), cache(read_scp), 0

    def audio(mistake: Mistake) -> str:
        nonlocal spent
        data = reported.audio.get(mistake.condition.name)
        file = table(data / "wav.scp").get(mistake.utterance.id) if data else None
        if not file or spent + Path(file).stat().st_size > AUDIO_BYTES:
            return ""
        spent += Path(file).stat().st_size
        return _inline("audio/wav", Path(file).read_bytes())

    def mouths(mistake: Mistake) -> str:
        if not (
            location := table(reported.mouths / "feats.scp").get(mistake.utterance.id) if reported.mouths else None
        ):
            return ""
        strip, file = film_strip(read_features(location), MOUTH_IMAGES), io.BytesIO()
        imsave(file, np.asarray(strip), cmap="gray", vmin=0, vmax=255, format="png")
        return _inline("image/png", file.getvalue())

    body, headings = _rendered(markdown, folder)
    versions = {"wordfuse": __version__, "Python": python_version(), **{name: version(name) for name in PACKAGES}}
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    font = web_font("".join([markdown, *reported.settings.values(), *(u.id + u.word for u in results.utterances)]))
    return environment.get_template(TEMPLATE).render(
        results=results,
        body=body,
        headings=headings,
        font=_inline("font/otf", font) if font else "",
        worst=worst(results),
        suspects=list(described(results, [(row, results.conditions[0]) for row, *_ in suspects[:SHOWN]])),
        suspect_count=len(suspects),
        audio=audio,
        mouths=mouths,
        timing=read_tsv(folder / "timing.tsv")[1],
        versions=versions | {"system": platform()},
        settings=reported.settings,
    )


def _rendered(markdown: str, folder: Path) -> tuple[Markup, Sequence[str]]:
    """The HTML, in which nothing of the text can be markup, and its sections' headings."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "autolink"])
    tokens, headings = parser.parse(markdown), list[str]()
    for token, following in pairwise(tokens):
        if token.type == "heading_open" and token.tag == "h2":
            headings.append(following.content)
            token.attrs["id"] = f"section{len(headings)}"
        elif token.type in ("td_open", "th_open"):
            token.attrs["dir"] = "auto"
            if len(text := "".join(child.content for child in following.children or ())) > LONG_CELL:
                token.attrs["title"] = text
        for child in following.children or ():
            if child.type == "image":
                child.attrs["src"] = _inline(
                    "image/png", (folder / "figures" / Path(str(child.attrs["src"])).name).read_bytes()
                )
    return Markup(parser.renderer.render(tokens, parser.options, {})), headings


def _inline(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
