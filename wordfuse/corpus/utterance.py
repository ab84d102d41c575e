"""What an importer finds in a corpus, and what a data dir lists."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wordfuse.media.clip import Clip as Clip  # importers take it from here

UNKNOWN = "<unk>"  # the word of an intruder: it is tested, and never trained on
NOBODY = "unknown"  # the speaker of every recording in a corpus that names none


class Sentence(str):
    """A transcript whose spaces divide its words. Any other label is one command, such as `zoom in`."""


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    speaker: str
    word: str  # or the words of a sentence
    audio: Clip | None = None
    video: Clip | None = None
    features: str | None = None  # an archive entry, as in `feats.scp`
    fold: int = 0  # the fold that tests it; 0 if it is only trained on
    duration: float | None = None
    microphones: tuple[Clip | None, ...] = ()  # from an importer, in place of `audio`; None where one is absent
    former_id: str | None = None  # the id that the corpus gives it, if Kaldi's order needed another

    @property
    def words(self) -> list[str]:
        return self.word.split()

    @property
    def clip(self) -> Clip | None:
        """Its audio, else its first microphone's, else its video."""
        return self.audio or next(filter(None, self.microphones), self.video)


@dataclass(frozen=True)
class Fault:
    """Why an utterance cannot be used."""

    id: str
    cause: str


Found = Sequence[Utterance | Fault]


def utterances_in(found: Found) -> list[Utterance]:
    return [item for item in found if isinstance(item, Utterance)]


def has_sentences(utterances: Iterable[Utterance]) -> bool:
    return any(" " in utterance.word for utterance in utterances)


def word_counts(utterances: Iterable[Utterance]) -> Counter[str]:
    """Without the intruders."""
    return Counter(word for utterance in utterances if utterance.word != UNKNOWN for word in utterance.word.split())


def faults_in(found: Found) -> list[Fault]:
    return [item for item in found if isinstance(item, Fault)]
