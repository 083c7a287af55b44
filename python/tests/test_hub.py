"""`hf://`, against a mock of the Hub with its redirects, pages and limits."""

import json
import pickle
import shutil
import subprocess
import sys
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from serving import Server
from sources import batches, command, epoch, loader_of

import recfeed

FIRST, SECOND = "1" * 40, "2" * 40
PETS = "hf://datasets/open/pets"


class Hub:
    """Each commit is a folder of the store. A signature is bound to the range that it was asked with."""

    def __init__(self, server, store):
        self.url, self.store, self.signature = server.url, store, 1
        self.revisions = {"main": FIRST, "refs/convert/parquet": FIRST, FIRST: FIRST, SECOND: SECOND}
        self.calls, self.resolves = [], []
        server.fault, store.fault = self.answer, self.check_signature

    def check_signature(self, request):
        query = parse_qs(urlsplit(request.path).query)
        is_valid = query["signature"] == [str(self.signature)] and query["range"][0] in (
            "None",
            request.headers["Range"],
        )
        return None if is_valid and "Authorization" not in request.headers else 403

    def answer(self, request):
        url = urlsplit(request.path)
        is_call = url.path.startswith("/api/")
        (self.calls if is_call else self.resolves).append(url.path)
        _, owner, name, verb, revision, *path = map(unquote, url.path.removeprefix("/api")[1:].split("/"))
        if name != "pets":
            return 401, b"", {"X-Error-Code": "RepoNotFound"}
        if revision not in self.revisions:
            return 404, b"", {"X-Error-Code": "RevisionNotFound"}
        commit = self.store.folder / self.revisions[revision]
        if verb == "revision":
            return 200, json.dumps({"sha": commit.name}).encode()
        if not (place := commit.joinpath(*path)).exists():
            return 404, b"", {"X-Error-Code": "EntryNotFound"}
        if verb == "tree":
            return self.page(url, commit, place)
        if owner == "gated" and request.headers["Authorization"] != "Bearer word":
            return 401, b"", {"X-Error-Code": "GatedRepo"}
        query = f"signature={self.signature}&range={request.headers['Range']}"
        return 302, b"", {"Location": f"{self.store.url}/{place.relative_to(self.store.folder).as_posix()}?{query}"}

    def page(self, url, commit, folder):
        query = parse_qs(url.query)
        start, found = int(query.get("cursor", [0])[0]), sorted(folder.glob("**/*" if "recursive" in query else "*"))
        entries = [
            {"type": "file" if path.is_file() else "directory", "path": path.relative_to(commit).as_posix()}
            for path in found
        ]
        link = f'<{self.url}{url.path}?cursor={start + 2}{"&recursive=true" * ("recursive" in query)}>; rel="next"'
        return 200, json.dumps(entries[start : start + 2]).encode(), {"Link": link} if start + 2 < len(found) else {}


@pytest.fixture
def hub(server, stored, tmp_path, monkeypatch):
    shutil.copytree(stored, tmp_path / "store" / FIRST / "my data")
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("HUGGING_FACE_HUB_TOKEN", raising=False)
    with Server(tmp_path / "store") as store:
        yield Hub(server, store)


def test_files_globs_folders_and_revisions_give_the_local_batches(hub, stored):
    wanted = batches(stored / "a.rec")
    for source in (
        "/my data/a.rec",
        "/my data",
        "/my data/s-*.tar",
        "/**/s-?.tar",
        "@refs/convert/parquet/my data/s-{0..1}.tar",
    ):
        assert batches(PETS + source) == wanted, source
    assert "records:       200" in command("info", f"{PETS}@{FIRST}/my data/a.rec")


def test_a_run_stays_at_its_commit_when_its_signatures_expire(hub, stored):
    loader, reader = loader_of(f"{PETS}/my data/a.rec"), recfeed.Reader(f"{PETS}/my data/a.rec")
    first = epoch(loader)
    (hub.store.folder / SECOND).mkdir()
    hub.revisions["main"], hub.signature = SECOND, 2
    assert first + epoch(loader) == batches(stored / "a.rec")
    assert pickle.loads(pickle.dumps(reader))[7] == recfeed.Reader(stored / "a.rec")[7]
    with pytest.raises(FileNotFoundError, match="has no such file"):
        loader_of(f"{PETS}/my data/a.rec")


def test_eight_ranks_ask_for_each_file_about_once(hub, stored):
    for number in range(2, 20):
        shutil.copy(stored / "s-0.tar", hub.store.folder / FIRST / f"my data/s-{number}.tar")
    code = f"import recfeed; assert len(list(recfeed.ImageLoader('{PETS}/my data/*.tar', 'faces', threads=1, transforms=recfeed.transforms.Resize(8))))"  # noqa: E501
    ranks = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(8)]
    assert [rank.wait(120) for rank in ranks] == [0] * 8
    pages = -(-len(list((hub.store.folder / FIRST / "my data").iterdir())) // 2)
    assert 20 <= len(hub.resolves) <= 40 and len(hub.calls) <= 8 * (1 + pages)


def test_the_token_is_found_as_the_hubs_client_finds_it(hub, tmp_path, monkeypatch):
    source = "hf://datasets/gated/pets/my data/a.rec"
    with pytest.raises(PermissionError, match="gated.*set HF_TOKEN"):
        recfeed.Reader(source)
    (tmp_path / "home").mkdir(exist_ok=True)
    (tmp_path / "home/token").write_text(" word\r\n")
    assert len(recfeed.Reader(source)) == 200
    monkeypatch.setenv("HF_TOKEN", "other")
    with pytest.raises(PermissionError, match="gated.*the token's account"):
        recfeed.Reader(source)
    monkeypatch.setenv("HF_TOKEN", "word")
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    with pytest.raises(PermissionError, match="set HF_TOKEN"):
        recfeed.Reader(source)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("hf://datasets/open/none/a.rec", "does not exist, or is private"),
        (f"{PETS}@v9/a.rec", "no such revision"),
        (f"{PETS}/none/*.tar", "no file matches"),
        ("hf://open/pets/a.rec", "must be hf://datasets/OWNER/NAME"),
    ],
)
def test_what_is_missing_is_named(hub, source, words):
    with pytest.raises(OSError, match=words):
        loader_of(source)
