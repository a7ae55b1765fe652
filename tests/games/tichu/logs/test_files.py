"""Files as people save, pack and damage them."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

import tichujax
from tests.games.tichu.logs.test_tch import ROUND
from tests.recorded import played, report, run
from tichujax import TichujaxError, records
from tichujax.games.tichu.logs import Tch
from tichujax.records import decoding, files, reading

pytestmark = pytest.mark.optimised  # every replay steps a whole batch of games

TWO = ROUND * 2
UMLAUTS = TWO.replace("bob", "Jürgen\xa0Ö\x85")

SAVED = {
    "windows": TWO.replace("\n", "\r\n").encode(),
    "old mac": TWO.replace("\n", "\r").encode(),
    **{
        code: UMLAUTS.encode(code)
        for code in ("utf-8-sig", "latin-1", "utf-16", "utf-16-be", "utf-32")
    },
    "spaces": TWO.replace(" ", " \t ").replace("\n", "  \n ").encode(),
    "blank lines": TWO.replace("\n", "\n\n").encode(),
    "a title": f"Tichu: (1) our games\n(2) evenings\n\n{TWO}".encode(),
    "markers": f"{ROUND}--END GAME--\nErgebnis: 1000 - 300\n{ROUND}the end".encode(),
    "cat": (ROUND.strip() * 2).encode(),
    "cat with a title": f"{ROUND.strip()}Next game\n{ROUND}".encode(),
    "cat with marks": ROUND.strip().encode("utf-8-sig") * 2,
    "zeros after a power cut": TWO.encode() + bytes(4096),
    **{
        f"the name {name!r}": TWO.replace("bob", name).encode()
        for name in (
            "",
            "a - b",
            "--",
            "R2",
            "x passt.",
            "a: R2 - b",
            "Ergebnis: 1 - 2",
            "(3)",
            '"moves"',
            "{",
        )
    },
}


def play_in(path):
    return [record.rounds for record in records.load(path)]


@pytest.fixture
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "clean.tch"
    path.write_text(ROUND)
    return play_in(path)


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(content, clean, tmp_path):
    (tmp_path / "saved.tch").write_bytes(content)
    assert play_in(tmp_path / "saved.tch") == clean * 2


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


PACKERS = {
    ".gz": lambda name, data: gzip.compress(data),
    ".bz2": lambda name, data: bz2.compress(data),
    ".xz": lambda name, data: lzma.compress(data, preset=0),
    ".zip": lambda name, data: zipped({name: data}),
    ".tar": lambda name, data: tarred({name: data}),
}


def test_any_archive_may_hold_any_other_three_deep(tmp_path):
    packed = {"a.tch": ROUND.encode()}
    for _ in range(3):
        packed = {n + end: pack(n, x) for n, x in packed.items() for end, pack in PACKERS.items()}
    for name, content in packed.items():
        (tmp_path / name).write_bytes(content)
    assert [item.score for _, item in reading.read(tmp_path)] == [(200, 0)] * 125


@pytest.mark.filterwarnings("ignore:.*run.tar")
def test_unrelated_files_are_named_and_passed_over(clean, tmp_path, capsys):
    metrics = b'{"step": 1, "moves": 3}\n'
    unrelated = {
        "empty.jsonl": b"",
        "metrics.jsonl": metrics,
        "photos.zip": zipped({"a.jpg": "x"}),
        "run.tar": tarred({"metrics.jsonl": metrics}),
        "weights.bin.gz": gzip.compress(bytes(range(256))),
    }
    for name, content in unrelated.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(TichujaxError, match=f"{name}: holds no round"):
            list(records.load(tmp_path / name))
    assert "holds no round" in report(capsys, tmp_path)["rejected"][0]["reason"]

    (tmp_path / "z.tch").write_text(ROUND)
    with pytest.warns(UserWarning, match="skipped, as it holds no round") as said:
        assert play_in(tmp_path) == clean
    assert all(name in str(w.message) for name, w in zip(unrelated, said, strict=True))
    code, text = run(capsys, "replay", tmp_path)
    assert (code, text.splitlines()[-1]) == (0, "1 of 1 rounds pass; 5 files skipped")
    assert len(report(capsys, tmp_path)["skipped"]) == 5
    list(records.decisions(tmp_path, played("tichu").env, tally := records.Tally()))
    assert (tally.skipped_files, tally.bad_files, tally.first_problem) == (5, 0, "")
    assert (
        "also 5 unrelated files" in run(capsys, "convert", tmp_path, "--out", tmp_path / "o.tch")[1]
    )


def test_a_tilde_is_the_home_folder_in_every_path(tmp_path, monkeypatch, capsys):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    games = played("tichu")
    records.check_destination("~/a.jsonl")
    records.save("~/a.jsonl", games.records[0])
    records.save_html("~/b.html", records.load("~/a.jsonl"))
    assert run(capsys, "replay", "~/a.jsonl", "--html=~/c.html")[0] == 0
    assert run(capsys, "convert", "~", "--out=~/d.tch")[0] == 0
    tichujax.draw(games.states_of(0), limit=1).save("~/e.txt")
    assert sorted(path.stem for path in tmp_path.iterdir()) == list("abcde")


@pytest.mark.parametrize("filler", [b"\n", b"{\n", b"-- a marker --\n"])
def test_text_without_a_round_is_given_up_at_a_limit(filler, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_IDLE_LINES", 1000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(ROUND.encode() * 30 + filler * 10**4))
    *rounds, (_, damage) = reading.read(tmp_path / "a.gz")
    assert [script.score for _, script in rounds] == [(200, 0)] * 30
    assert "after 1,000 lines without a round" in damage.reason


def test_a_line_of_endless_objects_is_given_up_too(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_IDLE_LINES", 1000)
    (tmp_path / "a").write_text('{"a":1}' * 10**4)
    [(_, damage)] = reading.read(tmp_path / "a")
    assert damage.reason.endswith("given up at line 1, after 1,000 objects without a round")


def test_long_lines_without_a_round_are_given_up_too(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_IDLE_CHARACTERS", 1000)
    (tmp_path / "a").write_text(f"{'x' * 400}\n" * 9)
    [(_, damage)] = reading.read(tmp_path / "a")
    assert damage.reason.endswith("given up at line 3, after 1,000 characters without a round")


def test_deep_folders_and_large_inner_zips_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_INNER_ZIP", 100)
    (tmp_path / "b.tar").write_bytes(tarred({"a.zip": zipped({"a.tch": ROUND})}))
    tmp_path.joinpath(*"a" * 100).mkdir(parents=True)
    assert [damage.reason for _, damage in reading.read(tmp_path)] == [
        "cannot be read: folders are nested more than 100 deep",
        "cannot be read: a zip within an archive may take 100 bytes",
    ]


def test_folders_and_archives_are_searched_for_logs(tmp_path, capsys):
    log, wrong = ROUND.encode(), ROUND.replace("200 - 0", "0 - 0")
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "A.TCH").write_bytes(log)
    (tmp_path / "README.md").write_text("not a log")
    (tmp_path / "b.tch.gz").write_bytes(gzip.compress(log) * 2)
    members = {"x/1.tch": wrong, "2.tch.gz": gzip.compress(log), "__MACOSX/._1.tch": "junk"}
    (tmp_path / "c.zip").write_bytes(zipped({**members, "in.zip": zipped({"3.tch": log})}))
    with tarfile.open(tmp_path / "d.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "sub", ".")
    result = report(capsys, tmp_path)
    assert (result["rounds"], result["ok"]) == (7, 6)
    assert [entry["file"] for entry in result["rejected"]] == [f"{tmp_path}/c.zip/x/1.tch"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no round"),
        (b"Dear diary\n", "holds no round"),
        (bytes(range(256)) * 9, "holds no round"),
        (zipped({"notes.txt": "none"}), "holds no round"),
        (zipped({"a.tch": ROUND})[:-30], "cannot be read"),
        (b"\x1f\x8b junk", "cannot be read"),
        (lzma.compress(ROUND.encode())[:20], "cannot be read"),
        (b"7z\xbc\xaf\x27\x1c", "unpack it first"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"")))), "nested"),
    ],
    ids=range(9),
)
def test_a_file_without_a_round_says_so_and_costs_no_other(content, cause, tmp_path, capsys):
    (tmp_path / "a.tch").write_bytes(content)
    (tmp_path / "b.tch").write_text(ROUND)
    result = report(capsys, tmp_path)
    [rejected] = result["rejected"]
    assert (result["rounds"], result["ok"], rejected["round"]) == (1, 1, None)
    assert cause in rejected["reason"]


def test_a_cut_off_archive_keeps_every_round_before_the_cut(tmp_path, capsys):
    (tmp_path / "a.gz").write_bytes(gzip.compress((ROUND * 3).encode())[:-8])
    result = report(capsys, tmp_path / "a.gz")
    assert (result["ok"], [entry["round"] for entry in result["rejected"]]) == (3, [None])


def test_an_endless_line_is_given_up(tmp_path, capsys):
    (tmp_path / "a.tch").write_text(ROUND + "x" * (decoding.MAX_LINE + 1))
    result = report(capsys, tmp_path / "a.tch")
    assert result["ok"] == 1
    assert result["rejected"][0]["reason"] == "line 50 is longer than 33,554,432 characters"


def test_a_missing_path_is_one_line(tmp_path, capsys):
    assert run(capsys, "replay", tmp_path / "a") == (
        2,
        f"error: {tmp_path}/a: no such file or folder\n",
    )


def test_reading_runs_only_one_batch_ahead(tmp_path):
    (tmp_path / "long.tch").write_text(ROUND * 5000)
    [_, lines] = next(walk := files.text_files(tmp_path / "long.tch", ()))
    tch = Tch()
    next(reading.verdicts((reading.Place("", 0, 1), item) for item in tch.read(lines)))
    assert next(lines)[0] < 600 * ROUND.count("\n")
    assert not list(walk)


def test_links_are_followed_and_each_file_is_read_once(tmp_path):
    for folder in ("logs", "disk"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.tch").write_text(ROUND)
    links = {"logs/2023": "../disk", "logs/again": "../disk", "logs/b.tch": "a.tch"}
    for name, target in (links | {"logs/self": ".", "disk/back": "../logs"}).items():
        (tmp_path / name).symlink_to(target)
    found = [place.file for place, _ in reading.read(tmp_path / "logs")]
    assert found == [str(tmp_path / "logs" / name) for name in ("2023/a.tch", "a.tch")]


def test_what_may_hold_games_and_cannot_be_reached_is_named(tmp_path):
    (tmp_path / "a.tch").write_text(ROUND)
    (tmp_path / "b.7z").touch()
    (tmp_path / "disk").symlink_to("unplugged")
    (tmp_path / "loop.jsonl").symlink_to("loop.jsonl")
    with tarfile.open(tmp_path / "packed.tar", "w") as archive:
        archive.add(tmp_path / "disk", "2023")
    _, packed, broken, loop, inner = (item for _, item in reading.read(tmp_path))
    assert [type(x).__name__ for x in (packed, broken, inner, loop)] == ["Skipped"] * 3 + ["Damage"]
    assert "unpack it first" in packed.reason
    assert "a link that leads nowhere" in broken.reason
    assert "cannot be read" in loop.reason
    assert "links in archives" in inner.reason


def test_decisions_without_a_tally_name_what_they_leave_out(tmp_path):
    (tmp_path / "a.tch").write_text("no game")
    with pytest.warns(UserWarning, match=r"1 bad files were left out, first .*a\.tch"):
        assert not list(records.decisions(tmp_path / "a.tch", tichujax.make("tichu")))
