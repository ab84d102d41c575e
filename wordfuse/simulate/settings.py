from typing import Annotated, Literal

from pydantic import Field

from wordfuse.settings import Maybe, Name, Settings, Several

MAX_NOISE_SECONDS = 3600.0
SIMULATED_MICROPHONES = 4
EXCERPT_SECONDS, LONGEST_EXCERPT = (0.25, 0.9), 5  # of talk: beside isolated words, and beside any sentences
TAIL_SECONDS = 0.2  # of a room's reverberation are kept after an utterance's end

Snr = Annotated[float, Field(ge=-30, le=60)]
SpeechPower = Literal["active", "utterance"]
Stretch = Literal["whole", "first half", "second half"]
TalkPart = Literal["train", "dev", "test"]  # to learn from, to choose thresholds on, and to measure

NOISEX = (
    *("babble", "buccaneer1", "buccaneer2", "destroyerengine", "destroyerops", "f16", "factory1", "factory2"),
    *("hfchannel", "leopard", "m109", "machinegun", "pink", "volvo", "white"),
)
# Generated noises go by these names, and by no others.
SYNTHETIC = ("synthetic_hiss", "synthetic_engine", "synthetic_clatter", "synthetic_murmur")


class NoiseSettings(Settings):
    test: Several[Name] = ("white", "f16", "factory1", "destroyerops")
    snrs: Several[Snr] = (25, 20, 15, 10, 5, 0)
    train: Several[Name] = ("white", "babble", "pink", "volvo", "buccaneer1", "m109", "hfchannel")
    train_snrs: Several[Snr] = (0, 10, -5)
    dev: Several[Name] = ("white",)
    dev_snrs: Several[Snr] = (20, 10, 0)
    speech_power: SpeechPower = "active"
    seed: int = Field(default=0, ge=0)
    url: str = "https://spib.linse.ufsc.br/data/noise"


class TalkSettings(Settings):
    url: Maybe[str] = "https://www.openslr.org/resources/31/dev-clean-2.tar.gz"
    excerpts: int = Field(default=2000, ge=40, le=100_000)


class RoomSettings(Settings):
    simulate: bool = False
    size: Several[Annotated[float, Field(ge=1.5, le=100)]] = Field(default=(6, 5, 2.8), min_length=3, max_length=3)
    t60: float = Field(default=0.4, ge=0.05, le=3)
    sensor_db: float = Field(default=-20, ge=-120, le=20)
