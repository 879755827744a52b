import os
from pathlib import Path

import pytest

REAL_DATA = os.environ.get("ERC_BENCH_DATA")


@pytest.fixture(autouse=True)
def no_data_of_the_users(monkeypatch, tmp_path):
    monkeypatch.delenv("ERC_BENCH_DATA", raising=False)
    monkeypatch.setenv("ERC_BENCH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def real(monkeypatch):
    """Gives a path below ERC_BENCH_DATA, or skips the test if it is not there."""

    def path_of(name):
        if not REAL_DATA or not (Path(REAL_DATA) / name).exists():
            pytest.skip(f"needs {name} in ERC_BENCH_DATA")
        monkeypatch.setenv("ERC_BENCH_DATA", REAL_DATA)
        return Path(REAL_DATA) / name

    return path_of


@pytest.fixture
def write(tmp_path):
    def written(content, name="talk.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return written
