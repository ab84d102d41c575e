"""Letters that Matplotlib's own font lacks. That one has Latin, Greek, Cyrillic, Hebrew and Arabic."""

import io
import unicodedata
from functools import cache
from importlib.resources import files
from pathlib import Path

from matplotlib import font_manager

# Hangul, Chinese and Japanese. It is a dependency, since compute servers seldom have such a font.
CJK_FILE = Path(str(files("noto_cjk_sans_jp_regular") / "NotoSansCJKjp-Regular.otf"))
DEFAULT_FAMILY = "DejaVu Sans"

font_manager.fontManager.addfont(CJK_FILE)


def families_for(text: str) -> list[str]:
    """Matplotlib's font, then whichever others it takes to draw `text`: ours, or any that is installed."""
    families, lacking = [DEFAULT_FAMILY], {ord(letter) for letter in text if letter.isprintable()}
    lacking -= _letters(font_manager.findfont(DEFAULT_FAMILY))
    upright = (font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400)
    for font in sorted(upright, key=lambda font: (font.fname != str(CJK_FILE), font.name)):
        if lacking and "Last Resort" not in font.name and (found := lacking & _letters(font.fname)):
            families.append(font.name)
            lacking -= found
    return families


def web_font(text: str) -> bytes | None:
    """Our font with only the wide letters of `text`; nothing if it has none."""
    if not (letters := {ord(letter) for letter in text if unicodedata.east_asian_width(letter) in "WF"}):
        return None
    from fontTools import subset  # slow to import

    options = subset.Options(layout_features=[], hinting=False, desubroutinize=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "BASE", "vhea", "vmtx", "VORG"]
    font, cutter, file = subset.load_font(CJK_FILE, options), subset.Subsetter(options), io.BytesIO()
    cutter.populate(unicodes=letters)
    cutter.subset(font)
    font.save(file)
    return file.getvalue()


@cache
def _letters(file: str) -> set[int]:
    return set(font_manager.get_font(file).get_charmap()) if Path(file).is_file() else set()
