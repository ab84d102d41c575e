"""`report.html`: `RESULTS.md` with its figures inside, the worst errors, and what produced it all.

Voices and faces stay in a folder beside it, so that the page alone is safe to send.
"""

import base64
import shutil
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from itertools import count, pairwise
from pathlib import Path
from platform import machine, python_version, system

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from matplotlib.image import imsave

from wordfuse import __version__
from wordfuse.corpus.archive import read_features
from wordfuse.corpus.datadir import read_scp
from wordfuse.report.fonts import web_font
from wordfuse.report.lip_figures import film_strip
from wordfuse.report.mistakes import SHOWN, Mistake, always_wrong, described, worst
from wordfuse.report.privacy import MEDIA, shown_settings
from wordfuse.report.results import Results
from wordfuse.textfiles import read_tsv, write_text

TEMPLATE = "report.html.j2"
PACKAGES = "numpy", "scipy", "numba", "torch", "pomegranate", "onnxruntime", "soundfile", "av", "kaldiio"
# The page hides what is in the media folder, unless it finds this there. So it needs no script to do without.
SHOW_MEDIA = "main .media { display: block; }\nmain .without-media, main [data-absent]::after { display: none; }\n"
LONG_CELL = 20  # letters, from which a cell may be cut short
MOUTH_IMAGES = 8


def report_page(results: Results, markdown: str, folder: Path) -> str:
    """`folder` has the figures and `timing.tsv`."""
    reported, suspects, table, numbers = results.reported, always_wrong(results), cache(read_scp), count(1)

    def media(mistake: Mistake) -> tuple[str | None, str | None]:
        """Put its sound and its mouth images beside the page, and return their paths from there."""
        name, id_, sound, strip = f"{MEDIA}/{next(numbers)}", mistake.utt, None, None
        if (data := reported.audio.get(mistake.condition)) and (file := table(data / "wav.scp").get(id_)):
            shutil.copyfile(file, folder / (sound := f"{name}.wav"))
        if reported.mouths and (location := table(reported.mouths / "feats.scp").get(id_)):
            images = film_strip(read_features(location), MOUTH_IMAGES)
            imsave(folder / (strip := f"{name}.png"), images, cmap="gray", vmin=0, vmax=255)
        return sound, strip

    write_text(folder / MEDIA / "show.css", SHOW_MEDIA)
    settings = shown_settings(reported.settings)
    body, headings = _rendered(markdown, folder)
    versions = {"wordfuse": __version__, "Python": python_version(), **{name: version(name) for name in PACKAGES}}
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    font = web_font("".join([markdown, *settings.values(), *(u.id + u.word for u in results.utterances)]))
    return environment.get_template(TEMPLATE).render(
        results=results,
        body=body,
        headings=headings,
        font=_inline("font/otf", font) if font else None,
        worst=list(described(results, worst(results))),
        suspects=list(described(results, suspects.head(SHOWN))),
        suspect_count=len(suspects),
        media=media,
        timing=read_tsv(folder / "timing.tsv")[1],
        versions=versions | {"system": f"{system()} {machine()}"},
        settings=settings,
    )


def _rendered(markdown: str, folder: Path) -> tuple[Markup, Sequence[str]]:
    """The HTML, in which nothing of the text can be markup, and its sections' headings."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "autolink"])
    tokens, headings = parser.parse(markdown), list[str]()
    for token, following in pairwise(tokens):
        if token.type == "heading_open" and token.tag == "h2":
            headings.append(following.content)
            token.attrs["id"] = f"section{len(headings)}"
        elif following.content.startswith("![") and f"]({MEDIA}/" in following.content:
            token.attrs["data-absent"] = f"This picture is in the folder {MEDIA}, which is not beside this page."
        elif token.type in ("td_open", "th_open"):
            token.attrs["dir"] = "auto"
            if len(text := "".join(child.content for child in following.children or ())) > LONG_CELL:
                token.attrs["title"] = text
        for child in following.children or ():
            if child.type == "image" and (source := str(child.attrs["src"])).startswith(MEDIA):
                child.attrs["class"] = "media"
            elif child.type == "image":
                child.attrs["src"] = _inline("image/png", (folder / source).read_bytes())
    return Markup(parser.renderer.render(tokens, parser.options, {})), headings


def _inline(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
