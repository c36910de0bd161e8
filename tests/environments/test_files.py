import html
import io
import random
import re
import shutil
import tarfile
import zipfile

import pytest
from asgiref.sync import async_to_sync
from django.conf import settings

from environments.archives import Archive
from environments.contents import files, packs
from tests import rows
from tests.pictures import PNG

PAGE = "/envs/acme/quiz/"
ARCHIVE = "/api/v1/environments/acme/quiz/archive"
FILES = {
    "src/deep/é #1?.py": "def f():\n    return '<script>'\n",
    "logo.png": PNG,
    "fake.png": "<svg onload='alert(1)'/>",
    "weights.bin": b"\0\1\2",
    "no-nul.bin": bytes(range(1, 256)),
    "long.txt": "".join(f"line {n}\n" for n in range(6000)),
    "notes.txt": "héllo".encode("utf-16"),
    "empty": "",
    ".env": "KEY=my-own-key",
}


@pytest.fixture
def quiz(team):
    return rows.release(team.writer, files=FILES)


@async_to_sync
async def body(response):
    assert response.is_async
    content = b"".join([chunk async for chunk in response])
    assert len(content) == int(response["Content-Length"])
    return content


def test_the_tree_leads_to_a_highlighted_file(quiz):
    path, client = f"{PAGE}files/", rows.browser()
    for _ in range(3):
        path += re.search(r'<li><a href="([^/"]+/)">', client.get(path).text)[1]
    page = client.get(path).text
    assert '<a href="#L2"' in page
    assert '<span class="hl-keyword">def</span>' in page
    assert "<script>" not in page

    download = client.get(re.search(r'href="(\S+)">Download', page)[1])
    assert body(download).decode() == FILES["src/deep/é #1?.py"]
    assert download["Content-Type"] == "application/octet-stream"
    assert download["Content-Disposition"].startswith("attachment;")


def test_each_kind_of_file_is_shown_as_what_it_is(quiz):
    expected = {
        "logo.png": f'<img src="{PAGE}images/logo.png/"',
        "weights.bin": "not a text file",
        "no-nul.bin": "not a text file",
        "notes.txt": "héllo",
        "empty": "is empty",
        "long.txt": "only the start",
    }
    for name, shown in expected.items():
        page = html.unescape(rows.browser().get(f"{PAGE}files/{name}/").text)
        assert shown in page
    assert ("line 4999" in page, "line 5000" in page) == (True, False)


def test_only_a_real_raster_image_is_served_inline(quiz):
    client = rows.browser()
    image = client.get(f"{PAGE}images/logo.png/")
    assert (image["Content-Type"], body(image)) == ("image/png", PNG)
    assert (
        client.get(f"{PAGE}images/logo.png/", HTTP_IF_NONE_MATCH=image["ETag"]).status_code == 304
    )
    assert client.get(f"{PAGE}images/fake.png/").status_code == 404


def test_a_path_that_is_not_in_the_release_is_not_found(quiz):
    for path in (".env", "../files.json", "sr", "/etc/passwd", "a%00b", "%2F", "x/" * 2000):
        for route in ("files", "raw", "images"):
            assert rows.browser().get(f"{PAGE}{route}/{path}/").status_code == 404, (route, path)


def test_the_archive_is_the_release_and_nothing_else_that_was_uploaded(team, quiz):
    content = body(rows.program(team.outsider).get(ARCHIVE))
    assert Archive(io.BytesIO(content), 10**6).inspect().digest == quiz.digest
    assert "package/.env" not in zipfile.ZipFile(io.BytesIO(content)).namelist()


def test_a_deleted_pack_is_made_again(team, quiz):
    assert "logo.png" in files.open_pack(team.reader, quiz).entries
    shutil.rmtree(settings.DATA_DIR / "packs")
    assert body(rows.browser().get(f"{PAGE}raw/logo.png/")) == PNG


@pytest.mark.parametrize("rule", ["private = ['answer']", "held_out = ['test']"])
def test_the_files_of_a_release_with_answers_are_for_its_writers(team, rule):
    rows.release(team.writer, files={"rollyard.toml": f"tasks.{rule}", "key.png": PNG})
    pages = [
        PAGE + path for path in ("files/", "files/key.png/", "raw/key.png/", "images/key.png/")
    ]
    for user, status in ((team.writer, 200), (team.reader, 403), (None, 403)):
        assert {rows.browser(user).get(page).status_code for page in pages} == {status}
    closed = rows.browser(team.reader).get(pages[0]).text
    assert ("give the answers away" in closed, "key.png" in closed) == (True, False)
    assert rows.program(team.writer).get(ARCHIVE).status_code == 200
    assert rows.program(team.writer, ["read", "play"]).get(ARCHIVE).status_code == 403


def test_a_pack_gives_back_each_file_of_a_tar_in_bounded_chunks(tmp_path):
    sizes = (0, 1, packs.CHUNK - 1, packs.CHUNK, packs.CHUNK + 1, 3 * packs.CHUNK)
    contents = {f"noise{size}": random.Random(0).randbytes(size) for size in sizes}
    contents |= {f"zeros{size}": bytes(size) for size in sizes}
    with tarfile.open(upload := tmp_path / "upload", "w:gz", compresslevel=1) as tar:
        for name, content in contents.items():
            (info := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(info, io.BytesIO(content))
    packs.write(upload, 10**8, tmp_path)
    read = {name: list(packs.chunks(tmp_path, e)) for name, e in packs.entries(tmp_path).items()}
    assert {name: b"".join(chunks) for name, chunks in read.items()} == contents
    assert max(len(chunk) for chunks in read.values() for chunk in chunks) == packs.CHUNK
