"""Results get passed on, so they must not say where anything lies on the user's machine."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

MEDIA = "media"  # the one folder of `results/` with voices and faces
PATTERNS = "speaker_pattern", "folds.test"  # settings in which a slash need not begin a path
# A folder's name may hold spaces and quotes, so a path may run to the last slash before the next one begins.
_FOLDERS = re.compile(r"""(?:file://|(?<![^\s'"=(\[]))/(?=\S)(?:(?!\s['"(]?(?:file:)?/).)*/(?=\S)""")
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")


def without_paths(text: str) -> str:
    """Each absolute path is cut down to its last name, and an address loses its login."""
    home = re.escape(str(Path.home())) + r"/?(?![^\s'\",;:)])"  # whose last name is the user's
    return _FOLDERS.sub(_last_name, _LOGIN.sub("", re.sub(rf"(?<![\w/]){home}", "~", text)))


def shown_settings(settings: Mapping[str, str]) -> dict[str, str]:
    def shown(key: str, value: str) -> str:
        is_path = value.startswith("/") and key not in PATTERNS and Path(value) != Path.home()
        return f"…/{Path(value).name}" if is_path else without_paths(value)

    return {key: shown(key, value) for key, value in settings.items()}


def _last_name(match: re.Match[str]) -> str:
    """Where the file is still there, it shows that the path ends sooner, and the words after it are kept."""
    for end in re.finditer(r"[\s'\",:)]", match[0]):
        if os.path.isfile(path := match[0][: end.start()]):
            return f"…/{Path(path).name}{match[0][end.start() :]}"
    return "…/"
