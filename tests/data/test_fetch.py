import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from pqk import PQKError
from pqk.data import fetch as fetching
from pqk.data.fetch import PUBLISHED, fetch


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "cart").iterdir()}


@pytest.fixture
def own_mirror(mirror, tmp_path, monkeypatch):
    copy = tmp_path / "mirror" / "cart"
    copy.mkdir(parents=True)
    for file in PUBLISHED:
        shutil.copyfile(mirror / "cart" / file.name, copy / file.name)
    monkeypatch.setenv("PQK_DATA_MIRROR", str(copy.parent))
    return copy


@pytest.fixture
def upstream(own_mirror, tmp_path, monkeypatch):
    """A loopback server that has each file under its pinned commit only."""
    root = tmp_path / "upstream"
    for file in PUBLISHED:
        (root / file.commit).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(own_mirror / file.name, root / file.commit / file.name)
    handler = partial(SimpleHTTPRequestHandler, directory=root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/{{commit}}/{{name}}"
        monkeypatch.setattr(fetching, "ADDRESS", address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("PQK_DATA_MIRROR")
        yield root
        server.shutdown()


def test_download_gives_the_published_values_in_one_clean_spelling(upstream, mirror, tmp_path):
    files = fetch(tmp_path / "data")
    assert pd.read_csv(files.train).equals(pd.read_csv(mirror / "cart/train_data.csv"))
    assert pd.read_csv(files.test).shape == (74, 7)
    published = np.loadtxt(mirror / "cart/projections_test.csv")
    np.testing.assert_array_equal(np.loadtxt(files.projections_test), published)
    assert not any(b"\r" in text or b'"' in text for text in contents(tmp_path / "data").values())


def test_a_missing_or_cut_download_is_refused_and_not_kept(upstream, tmp_path):
    served = upstream / PUBLISHED[0].commit / PUBLISHED[0].name
    served.write_bytes(served.read_bytes()[:2000])
    with pytest.raises(PQKError, match=r"truncated or altered.*PQK_DATA_MIRROR"):
        fetch(tmp_path / "data")
    served.unlink()
    with pytest.raises(PQKError, match=r"Cannot download.*404.*PQK_DATA_MIRROR"):
        fetch(tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_respelled_files_give_the_same_bytes(own_mirror, tmp_path):
    fetch(tmp_path / "first")
    train = pd.read_csv(own_mirror / "train_data.csv").replace({"motif.3": {14: 17}})
    lines = train.to_csv(index=False).splitlines()
    (own_mirror / "train_data.csv").write_text("".join(f'"{line}"\r\n' for line in lines))
    np.savetxt(own_mirror / "projections_test.csv", np.loadtxt(own_mirror / "projections_test.csv"))
    fetch(tmp_path / "second")
    assert contents(tmp_path / "first") == contents(tmp_path / "second")


def test_the_spacer_is_respelled_in_motif_columns_only():
    table = fetching.parse_table(b"Cell Number,motif,motif.1\n17,17,3\n")
    assert table.to_numpy().tolist() == [[17, 14, 3]]


@pytest.mark.parametrize("name", ["test_data.csv", "projections_train.csv"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: text.replace(b"8", b"9", 1),
        lambda text: b"",
        lambda text: b"\xff\xfe<html>",
    ],
)
def test_a_damaged_file_is_neither_used_nor_overwritten(own_mirror, tmp_path, name, damage):
    path = fetch(tmp_path / "data").train.with_name(name)
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(PQKError, match=f"{name} does not hold.*delete it and run `pqk fetch`"):
        fetch(tmp_path / "data")
    assert path.read_bytes() == damaged


def test_a_file_missing_from_the_mirror_is_named_unless_it_is_already_here(own_mirror, tmp_path):
    files = fetch(tmp_path / "data")
    (own_mirror / "test_data.csv").unlink()
    assert fetch(tmp_path / "data") == files
    with pytest.raises(PQKError, match=r"test_data.csv.*Point PQK_DATA_MIRROR"):
        fetch(tmp_path / "other")


def test_fetches_at_once_leave_only_whole_files(own_mirror, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fetch, [tmp_path / "shared"] * 4))
    fetch(tmp_path / "alone")
    assert contents(tmp_path / "shared") == contents(tmp_path / "alone")
