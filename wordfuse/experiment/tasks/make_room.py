"""Stage 2: a room's impulse responses, simulated or measured."""

from pathlib import Path

from wordfuse.experiment.output import Output
from wordfuse.simulate.responses import read_room
from wordfuse.simulate.settings import RoomSettings


def run(out: Output, settings: RoomSettings | None, rir_dir: Path | None, rate: int) -> None:
    if rir_dir:
        room = read_room(rir_dir, rate)
    else:
        from wordfuse.simulate.shoebox import simulate_room  # slow to import

        assert settings
        room = simulate_room(settings, rate)
    room.save(out.folder)
    out.note(f"{room.origin}; {room.responses.shape[1]} microphones; places: {', '.join(room.places)}")
