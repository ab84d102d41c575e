"""Pieces of Markdown."""

import re
from collections.abc import Sequence

Rows = Sequence[Sequence[str]]


def markdown_table(rows: Rows, names: int = 1, escaped: bool = True) -> str:
    """Markdown that also lines up on a terminal. The first `names` columns are set flush left."""
    rows = [[plain(cell) if escaped else cell for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width if index < names else "-" * (width - 1) + ":" for index, width in enumerate(widths)]
    pads = [str.ljust if index < names else str.rjust for index in range(len(widths))]
    lines = (zip(pads, row, widths, strict=True) for row in (rows[0], rule, *rows[1:]))
    return "\n".join(f"| {' | '.join(pad(cell, width) for pad, cell, width in line)} |" for line in lines)


def shortened(text: str, most: int = 18) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def plain(text: str) -> str:
    """Users' words and file names stay text."""
    return re.sub(r"[\\`*\[\]>|&$~]|<(?! )|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
