"""Measured impulse responses in a folder: DIRHA's MATLAB files, or sound files."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.files import by_folder, find_files, has_sound, is_recording
from wordfuse.corpus.matlab import largest_size, read_matlab
from wordfuse.corpus.settings import MAX_MICROPHONES
from wordfuse.corpus.utterance import Clip
from wordfuse.errors import InputError, fault_list, some
from wordfuse.media.audio import chosen_channels, mixed_down, read_as_stored, resample, too_long
from wordfuse.media.levels import doubled, doublings_for, peak_of
from wordfuse.simulate.room import Room, from_onset, is_noise_place
from wordfuse.textfiles import read_text, token

LONGEST_SECONDS = 20.0
_MICROPHONE = r"(?i:mic|microphone|ch|channel)[-_ ]?\d+"
ADVICE = "a response is the room's answer to one click, so cut it off where that has died away"
DIRHA_RATE, DIRHA_LDM_RATE = 48000, 16000  # the second is that of its line of digital microphones, LDM01 to LDM16
DIRHA_NO_MICROPHONES = "Beam_", "ref-chirp"  # the outputs of beamformers, and the signal that was played
LAYOUTS = (
    "It takes <position>/<microphone>.wav, <position>_<microphone>.wav, or <position>.wav with a channel for each "
    "microphone."
)

Responses = Mapping[str, Mapping[str, Clip]]  # by place and microphone


def find_responses(folder: Path) -> Responses:
    """Every place has the same microphones, in the same order."""
    files = list(filter(_is_response, find_files(folder)))
    if not files:
        raise InputError(f"--rir-dir {folder} has no impulse responses. {LAYOUTS}")
    channels = _stored(Clip(str(files[0])))[0].shape[1]
    in_folders, found = len(by_folder(files)) > 1, dict[str, dict[str, Clip]]()
    named_apart = len({path.stem for path in files}) == len(files)
    for path in files:
        if channels > 1:
            place = path.stem if named_apart else path.parent.name
            heard = {f"channel {k + 1}": Clip(str(path), channel=(k, channels)) for k in range(channels)}
        else:
            place, name = _place_and_microphone(path, in_folders)
            heard = {name: Clip(str(path))}
        known = found.setdefault(token(place), {})
        if twice := known.keys() & heard.keys():
            raise InputError(f"{path} and {known[min(twice)].path} are the same place and microphone. Keep one.")
        known |= heard
    names = sorted({name for heard in found.values() for name in heard}, key=_naturally)
    if not 2 <= len(names) <= MAX_MICROPHONES:
        raise InputError(
            f"--rir-dir {folder} must have 2 to {MAX_MICROPHONES} microphones, not {len(names)}. {LAYOUTS}"
        )
    lacking = {place: [name for name in names if name not in heard] for place, heard in found.items()}
    if faults := [f"{place} lacks {some(heard)}" for place, heard in lacking.items() if heard]:
        raise fault_list(f"the places in --rir-dir {folder} have different microphones", faults, LAYOUTS)
    if len(found) < 2 or all(map(is_noise_place, found)):
        raise InputError(f"--rir-dir {folder} needs two places or more: one for the talker, and one for the noise.")
    return {place: {name: found[place][name] for name in names} for place in sorted(found, key=_naturally)}


def read_room(folder: Path, rate: int) -> Room:
    found = find_responses(folder)
    stored = {place: [_stored(clip) for clip in clips.values()] for place, clips in found.items()}
    # One gain for all, since their levels relative to each other are the room's.
    doublings = doublings_for(max(peak_of(samples) for heard in stored.values() for samples, _ in heard))
    responses = {}
    for place, heard in stored.items():
        mono = [(mixed_down(doubled(samples, doublings)), stored_rate) for samples, stored_rate in heard]
        # A response's samples are per sample: at a lower rate there are fewer, and each must count for more.
        responses[place] = from_onset([resample(r, old, rate) * np.float32(old / rate) for r, old in mono], rate)
    if silent := [place for place, heard in responses.items() if not any(response.any() for response in heard)]:
        raise InputError(f"in --rir-dir {folder}, every response of {some(silent)} is silent. Take them out.")
    names = ", ".join(next(iter(found.values())))
    return Room.of(f"dry speech through measured responses ({names})", rate, responses, _geometry(found))


def _place_and_microphone(path: Path, in_folders: bool) -> tuple[str, str]:
    if in_folders:
        folder = path.parent.name
        stem = re.sub(rf"^{re.escape(folder)}[-_ .]|[-_ .]{re.escape(folder)}$", "", path.stem)
        return (stem, folder) if re.fullmatch(_MICROPHONE, folder) else (folder, stem)
    if match := re.fullmatch(rf"({_MICROPHONE})[-_ .](.+)", path.stem):
        return match[2], match[1]
    match = re.fullmatch(rf"(.+?)[-_ .]({_MICROPHONE}|[^-_ .]+)", path.stem)
    return (match[1], match[2]) if match else (path.stem, "")


def _is_response(path: Path) -> bool:
    if _is_matlab(path):
        return not path.name.startswith(DIRHA_NO_MICROPHONES)
    return is_recording(path) and has_sound(path)


def _stored(clip: Clip) -> tuple[Array, int]:
    """(samples, channels) at the file's own level, and their rate."""
    if not _is_matlab(path := Path(clip.path)):
        channels, rate = read_as_stored(clip, LONGEST_SECONDS, ADVICE)
        return chosen_channels(clip, channels).copy(), rate
    rate = DIRHA_LDM_RATE if path.name.startswith("LDM") else DIRHA_RATE
    if largest_size(path) > LONGEST_SECONDS * rate:
        raise too_long(path, LONGEST_SECONDS, ADVICE)
    if "risp_imp" not in (arrays := read_matlab(path)):
        raise InputError(f"{path} is not one of DIRHA's files, so its rate is unknown. Save it as WAV.")
    return arrays["risp_imp"].reshape(-1, 1), rate


def _geometry(found: Responses) -> dict[str, Array]:
    """From the text files beside DIRHA's responses; nothing without them."""

    def position(clip: Clip, tag: str) -> list[float]:
        path = Path(clip.path).with_suffix(".txt")
        text = read_text(path) if _is_matlab(Path(clip.path)) and path.is_file() else ""
        match = re.search(rf"<{tag}>.*xpos=(\d+\.?\d*),ypos=(\d+\.?\d*),zpos=(\d+\.?\d*)", text)
        return [float(centimetres) / 100 for centimetres in match.groups()] if match else []

    places = [position(next(iter(heard.values())), "pos") for heard in found.values()]
    microphones = [position(clip, "mic") for clip in next(iter(found.values())).values()]
    return {"places": np.array(places), "microphones": np.array(microphones)} if all(places + microphones) else {}


def _is_matlab(path: Path) -> bool:
    return path.suffix.lower() == ".mat"


def _naturally(name: str) -> str:
    """Sorts mic10 after mic9."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())
