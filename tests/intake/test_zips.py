import struct
import zipfile

import pytest

from wordfuse.errors import InputError
from wordfuse.intake.download import unpack


def zip_of(path, name, flags=0, method=0):
    """With one member, whose name is these bytes."""
    with zipfile.ZipFile(path, "w") as zipped:
        zipped.writestr("x" * len(name), "sound")
    data = bytearray(path.read_bytes().replace(b"x" * len(name), name))
    for at in 6, data.index(b"PK\1\2") + 8:
        data[at : at + 4] = struct.pack("<HH", flags, method)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("flags", [0, 0x800])
def test_utf8_names_are_read_with_or_without_their_flag(tmp_path, flags):
    unpack(zip_of(tmp_path / "a.zip", "영/arrêt.wav".encode(), flags), tmp_path / "out", "")
    assert (tmp_path / "out/영/arrêt.wav").read_text() == "sound"


@pytest.mark.parametrize(
    ("name", "flags", "method", "cause"),
    [
        ("영/a.wav".encode("cp949"), 0, 0, "names that are not UTF-8"),
        (b"go/a.wav", 1, 0, "is encrypted"),
        (b"go/a.wav", 1, 99, "is encrypted"),
        (b"go/a.wav", 0, 9, "compression method"),
    ],
)
def test_a_zip_that_cannot_be_read_gets_its_cause(tmp_path, name, flags, method, cause):
    with pytest.raises(InputError, match=cause):
        unpack(zip_of(tmp_path / "a.zip", name, flags, method), tmp_path / "out", "")
