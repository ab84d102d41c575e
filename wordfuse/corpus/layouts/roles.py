"""What the name of a folder or a file says that it stands for: a split, a speaker, a take, or no word at all."""

import re
from collections.abc import Collection, Iterable
from enum import StrEnum
from functools import cache


class Side(StrEnum):
    """Of a published split."""

    TRAIN = "train"
    DEV = "dev"
    TEST = "test"


_SIDES = {
    Side.TRAIN: "train|training",
    Side.DEV: "dev|devel|development|val|valid|validation|eval|evaluation",
    Side.TEST: "test|testing",
}
NOT_SPEECH = re.compile(r"_*background[-_ ]noises?_*|_+(silence|background|noises?)_*", re.IGNORECASE)
INTRUDERS = re.compile(r"<unk>|_+(unk|unknown|others?|oov)_*", re.IGNORECASE)
SPEAKER = re.compile(
    r"(speaker|spkr?|talker|subject|subj|participant|actor)(\d+|[-_ ](?!(on|off|up|down|left|right)$).+)"
    r"|(user|person|voice|id|sp)[-_ ]?\d+",
    re.IGNORECASE,
)
SPEAKER_CODE = re.compile(r"([spfm]|(fe)?male|(wo)?man|child)[-_ ]?\d+", re.IGNORECASE)  # or words, such as f1
OCCASION = re.compile(
    r"(take|t|rep|repetition|trial|try|session|sess|day|round|run|batch|set|part|fold|rec|recording|sample|clip|utt"
    r"|mic|microphone|ch|channel)[-_ ]?\d+|(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d([-_ t]?[\d:.-]+)?"
    r"|\d\d?[-_.]\d\d?[-_.](19|20)\d\d",
    re.IGNORECASE,
)
GROUP = re.compile(
    r"(fe)?males?|(wo)?m[ae]n|child(ren)?|adults?|clean|noisy|quiet|original|augmented|raw|processed|audio|video|wavs?"
    r"|clips|recordings|commands|words|digits",
    re.IGNORECASE,
)
_COMMONEST_WORDS = re.compile(
    r"zero|one|two|three|four|five|six|seven|eight|nine|ten|yes|no|up|down|left|right|on|off|stop|go|start|open|close"
    r"|back|backward|forward|next|play|pause|help|cancel",
    re.IGNORECASE,
)


def all_match(pattern: re.Pattern[str], names: Iterable[str]) -> bool:
    return all(map(pattern.fullmatch, names))


def usual_words(names: Iterable[str]) -> int:
    """How many are English digits, or commands that most vocabularies have."""
    return sum(bool(_COMMONEST_WORDS.fullmatch(name)) for name in names)


@cache
def side_of(name: str) -> Side | None:
    """As in `test`, `Test_set`, `test-clean` and `digits_test`. The last such part counts."""
    for part in reversed(re.split(r"[\W\d_]+", name.casefold())):
        for side, names in _SIDES.items():
            if re.fullmatch(f"({names})(set|data)?", part):
                return side
    return None


def are_sides(names: Collection[str]) -> bool:
    sides = set(map(side_of, names))
    return None not in sides and len(sides) > 1
