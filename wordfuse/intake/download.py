"""Fetching and unpacking public corpora."""

import http.client
import lzma
import shutil
import tarfile
import urllib.request
import zipfile
import zlib
from pathlib import Path

from wordfuse.errors import InputError

TIMEOUT_SECONDS = 60
ZIP_ENCRYPTED = 1  # a bit of a member's flags


def download(url: str, target: Path, remedy: str) -> None:
    """`remedy` tells the user what to do by hand if this fails."""
    print(f"downloading {url}")
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response, target.open("wb") as file:
            shutil.copyfileobj(response, file)
            if int(response.headers.get("Content-Length", 0)) > file.tell():
                raise OSError("the connection closed early")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"could not download {url} ({getattr(error, 'reason', error)}).\n{remedy}") from error


def download_archive(url: str, folder: Path, remedy: str) -> None:
    download(url, archive := folder / "the download", remedy)
    unpack(archive, folder, remedy)
    archive.unlink()


def unpack(archive: Path, folder: Path, remedy: str) -> None:
    """A zip or tar file. Nothing in it can land outside `folder`."""
    try:
        if tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar:
                _extract_files(tar, folder)
        else:
            _unzip(archive, folder)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{archive.name} is not a whole zip or tar archive ({error}).\n{remedy}") from error


def _unzip(archive: Path, folder: Path) -> None:
    by_hand = "Unpack it with the program that made it, and give the folder."
    try:
        # Most programs write UTF-8 names without the flag that says so.
        with zipfile.ZipFile(archive, metadata_encoding="utf-8") as zipped:
            if any(member.flag_bits & ZIP_ENCRYPTED for member in zipped.infolist()):
                raise InputError(f"{archive.name} is encrypted. Unpack it with its password, and give the folder.")
            zipped.extractall(folder)
    except UnicodeDecodeError as error:
        name = error.object.decode(errors="backslashreplace")
        raise InputError(f"{archive.name} has names that are not UTF-8, such as {name}. {by_hand}") from error
    except NotImplementedError as error:
        raise InputError(f"{archive.name} uses an unknown compression method, such as Deflate64. {by_hand}") from error


def _extract_files(tar: tarfile.TarFile, folder: Path) -> None:
    """Plain files only. (`extractall` is safe only with a filter, which Debian 12's Python lacks.)"""
    for member in tar:
        target = folder / member.name
        is_inside = target.resolve().is_relative_to(folder.resolve())
        if not (is_inside and (member.isfile() or member.isdir() or member.islnk())):
            raise tarfile.TarError(f"{member.name} is a link, or lies outside it")
        if source := tar.extractfile(member):
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(source, file)
