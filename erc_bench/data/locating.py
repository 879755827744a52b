"""Where a split's file is: named by the user, in their folder of datasets, or downloaded."""

import os
from pathlib import Path

import pooch
from filelock import FileLock
from requests import RequestException

from erc_bench.data.catalogue import DataSettings, Release
from erc_bench.data.readers import iemocap
from erc_bench.errors import UserError

BUNDLED = Path(__file__).parent


def locate(settings: DataSettings, split: str) -> Path:
    if path := getattr(settings, split):
        return path
    release = settings.release
    if release is None:
        raise UserError(f"data={settings.name} needs your conversations: set data.{split}=FILE.")
    files = release.splits[split].files
    first = next(iter(files))
    folders = [settings.folder] if settings.folder else _usual_folders(release)
    for folder in folders:
        if (folder / first).exists():
            return _complete(folder, files) / first
        # The other edition has labels that USC's release lacks.
        if release.edition == "dialogxl" and iemocap.is_release(folder):
            return folder
    places = " or ".join(str(folder) for folder in folders) or "ERC_BENCH_DATA, which is not set"
    missing = f"{settings.title or settings.name}'s {first} is not in {places}."
    if settings.folder or not settings.url:
        raise UserError(f"{missing} {release.how_to_get or 'Set data.folder to its folder.'}")
    cache = _cache() / settings.name
    for name, sha256 in files.items():
        _download(f"{settings.url.rstrip('/')}/{name}", sha256, cache / name, missing)
    return cache / first


def _usual_folders(release: Release) -> list[Path]:
    if bundled := [BUNDLED / name for name in release.folders if (BUNDLED / name).is_dir()]:
        return bundled
    if not (variable := os.environ.get("ERC_BENCH_DATA")):
        return []
    root = Path(variable).expanduser()
    if not root.is_dir():
        raise UserError(f"ERC_BENCH_DATA is set to {root}, which is not a folder.")
    return [root / name for name in release.folders]


def _complete(folder: Path, names: dict[str, str | None]) -> Path:
    for name in names:
        if not (folder / name).exists():
            raise UserError(f"The copy in {folder} is incomplete: it has no {name}.")
    return folder


def _cache() -> Path:
    return Path(os.environ.get("ERC_BENCH_CACHE") or pooch.os_cache("erc-bench")).expanduser()


def _download(url: str, sha256: str | None, target: Path, missing: str) -> None:
    try:
        # A full cache is only read, so it works offline and on a read-only disk.
        if target.is_file() and pooch.file_hash(str(target)) == sha256:
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        # Pooch renames a checked file into place. The lock has one job of a sweep do it for all.
        with FileLock(target.with_name(f".{target.name}.lock")):
            pooch.retrieve(url, sha256, target.name, target.parent)
    except RequestException as error:
        status = "no connection" if error.response is None else f"HTTP {error.response.status_code}"
        raise UserError(
            f"{missing} Downloading {url} failed ({status}). Run `erc-bench fetch` where there is "
            "a network, or set data.folder to a copy."
        ) from None
    except ValueError:
        raise UserError(
            f"{url} is not the published file: its SHA-256 differs, so it was not kept. "
            "Try again, or set data.folder to a copy."
        ) from None
    except OSError as error:
        raise UserError(
            f"Cannot keep a download in {target.parent}: {error.strerror}. "
            "Set ERC_BENCH_CACHE to another folder."
        ) from None
