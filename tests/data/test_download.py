"""Downloads, from a server on this machine that has the sample."""

import hashlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from erc_bench.data.catalogue import named
from erc_bench.data.corpus import load_corpus
from erc_bench.data.locating import BUNDLED
from erc_bench.errors import UserError


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = shutil.copytree(BUNDLED / "sample", tmp_path / "site" / "remote")
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    release = named("sample").release.model_dump() | {"folders": ["remote"]}
    for split, published in release["splits"].items():
        content = (folder / f"{split}.csv").read_bytes()
        published["files"] = {f"{split}.csv": hashlib.sha256(content).hexdigest()}

    def stop():
        server.shutdown()
        server.server_close()

    settings = named("sample", url=f"http://127.0.0.1:{server.server_port}", releases=[release])
    cache = tmp_path / "cache" / "sample"
    yield SimpleNamespace(settings=settings, folder=folder, asked=asked, stop=stop, cache=cache)
    stop()


def test_jobs_that_start_together_download_once_and_then_work_offline(site):
    with ThreadPoolExecutor(6) as jobs:
        assert all(corpus.standard for corpus in jobs.map(load_corpus, [site.settings] * 6))
    assert sorted(site.asked) == ["/dev.csv", "/test.csv", "/train.csv"]
    site.stop()
    assert load_corpus(site.settings).standard


def test_only_the_splits_asked_for_are_downloaded(site):
    load_corpus(site.settings, ["train", "dev"])
    assert site.asked == ["/train.csv", "/dev.csv"]


def test_a_local_copy_comes_before_any_download(site, monkeypatch):
    monkeypatch.setenv("ERC_BENCH_DATA", str(site.folder.parent))
    assert load_corpus(site.settings).standard
    assert site.asked == []


def test_a_damaged_cache_is_replaced(site):
    load_corpus(site.settings)
    (site.cache / "dev.csv").write_text("dialogue,text,label\n1,cut short,joy")
    assert load_corpus(site.settings).standard


def test_a_wrong_download_is_not_kept(site):
    (site.folder / "train.csv").write_text("<html>Sign in to the network</html>")
    with pytest.raises(UserError, match="SHA-256 differs"):
        load_corpus(site.settings)
    assert [path for path in site.cache.iterdir() if path.suffix != ".lock"] == []


def test_a_failed_download_says_why_and_what_to_do(site):
    (site.folder / "train.csv").unlink()
    with pytest.raises(UserError, match=r"HTTP 404.*data\.folder"):
        load_corpus(site.settings)
    site.stop()
    with pytest.raises(UserError, match=r"no connection.*erc-bench fetch"):
        load_corpus(site.settings)


def test_a_mistyped_folder_is_an_error_and_not_a_download(site, monkeypatch, tmp_path):
    with pytest.raises(UserError, match=r"train\.csv is not in"):
        load_corpus(site.settings.model_copy(update={"folder": tmp_path}))
    monkeypatch.setenv("ERC_BENCH_DATA", str(tmp_path / "typo"))
    with pytest.raises(UserError, match="not a folder"):
        load_corpus(site.settings)
    assert site.asked == []
