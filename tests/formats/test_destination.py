import os
import shutil
import socket
from pathlib import Path
from typing import get_args

import pytest

from aspectra import AspectraError
from aspectra.formats import archive
from aspectra.formats.destination import Kind, check_output, mark_output
from aspectra.formats.files import atomic_write

RELEASED = Path(__file__).parents[1] / "released"
EXTRACTED = ["a.jsonl", "a.jsonl.gz", "a.csv", "a.tsv", "a.xlsx", "a.parquet"]


def accepted(path):
    kinds = set()
    for kind in get_args(Kind):
        try:
            check_output(path, kind)
            kinds.add(kind)
        except AspectraError as error:
            assert "would be replaced" in str(error)
    return kinds


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    for name in ("in.csv", "old.csv"):
        (tmp_path / name).touch()
    os.link(tmp_path / "in.csv", tmp_path / "alias.csv")
    check_output(tmp_path / "old.csv", "results", [tmp_path / "in.csv", None])
    with pytest.raises(AspectraError, match="is also an input"):
        check_output(tmp_path / "alias.csv", "results", [tmp_path / "in.csv"])


@pytest.mark.parametrize("flags", [[], ["--per-review"], ["--topic-mixture"]])
@pytest.mark.parametrize("name", EXTRACTED)
def test_results_replace_results(run, demo_model, tmp_path, name, flags):
    (tmp_path / "new.txt").write_text("The pizza was cold.\nRude waiter.\n")
    assert run("extract", demo_model, tmp_path / "new.txt", *flags, "-o", tmp_path / name).code == 0
    assert accepted(tmp_path / name) == {"results"}


@pytest.fixture(params=["attribute", "note"])
def either_mark(request, tmp_path, monkeypatch):
    monkeypatch.setattr("aspectra.formats.destination.user_state_path", lambda *_, **__: tmp_path / "state")
    if request.param == "note":
        monkeypatch.delattr(os, "setxattr", raising=False)
        monkeypatch.delattr(os, "getxattr", raising=False)


@pytest.mark.usefixtures("either_mark")
def test_only_an_unchanged_output_of_the_same_kind_is_replaced(tmp_path):
    path = tmp_path / "work" / "digest.md"
    path.parent.mkdir()
    path.write_text("12% complain")
    assert accepted(path) == set()
    mark_output(path, "report")
    moved = path.rename(path.with_name("may.md"))
    assert (accepted(moved), list(path.parent.iterdir())) == ({"report"}, [moved])
    moved.write_text("13% complain")
    assert accepted(moved) == set()


def test_an_empty_file_is_replaced(tmp_path):
    (tmp_path / "tmp.x7").touch()
    assert accepted(tmp_path / "tmp.x7") == set(get_args(Kind))


def test_a_model_is_replaced_unless_it_holds_edits(demo_model, tmp_path):
    path = shutil.copyfile(demo_model, tmp_path / "shop.aspectra")
    assert accepted(path) == {"model", "edited model"}
    mark_output(path, "edited model")
    assert accepted(path) == {"edited model"}


def test_an_earlier_versions_model_is_replaced_unless_it_holds_edits(tmp_path):
    for model in RELEASED.glob("*/*.aspectra"):
        kinds = accepted(shutil.copyfile(model, tmp_path / "shop.aspectra"))
        assert kinds == ({"edited model"} if model.stem == "edited" else {"model", "edited model"})


@pytest.mark.parametrize(
    "edit",
    [
        lambda document: document["naming"]["shown"][0].__setitem__(0, "mood"),
        lambda document: document["naming"]["shown"].__setitem__(6, ["delivery", False]),
        lambda document: document["naming"]["shown"].__setitem__(6, document["naming"]["shown"][7]),
        lambda document: document["naming"]["shown"].__setitem__(6, None),
        lambda document: document["themes"]["entries"][1].update(renamed=True),
        lambda document: document["themes"]["entries"][1].update(owner=0),
        lambda document: document["themes"]["patterns"][2].update(theme=2),
        lambda document: document["themes"]["patterns"][2].update(theme=-1),
    ],
)
def test_each_edit_that_2_0_could_make_is_noticed(tmp_path, monkeypatch, edit):
    document, arrays, number = archive.unpack((RELEASED / "2.0" / "guided.aspectra").read_bytes(), "")
    edit(document)
    monkeypatch.setattr(archive, "FORMAT", number)
    (tmp_path / "shop.aspectra").write_bytes(archive.pack(document, arrays))
    assert accepted(tmp_path / "shop.aspectra") == {"edited model"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "extract MODEL REVIEWS -o a.jsonl",
        "extract MODEL REVIEWS -o a.csv",
        "report MODEL REVIEWS -o a.html",
        "report MODEL REVIEWS -o a.xlsx",
        "convert LABELS -o a.json",
        "convert LABELS -o a.txt",
    ],
)
def test_a_rerun_works_until_a_person_edits_the_output(
    run, demo_model, demo_reviews, demo_annotations, tmp_path, command
):
    files = {"MODEL": demo_model, "REVIEWS": demo_reviews, "LABELS": demo_annotations}
    *words, name = (files.get(word, word) for word in command.split())
    path = tmp_path / name
    assert [run(*words, path).code for _ in range(2)] == [0, 0]
    path.write_bytes(edited := path.read_bytes() + b" ")
    assert (run(*words, path).code, path.read_bytes(), list(tmp_path.iterdir())) == (2, edited, [path])


def test_a_conversion_loses_no_review_of_an_earlier_one(run, demo_annotations, tmp_path):
    one, path = tmp_path / "one.jsonl", tmp_path / "labels.jsonl"
    one.write_bytes(demo_annotations.read_bytes().splitlines()[0])
    assert [run("convert", source, "-o", path).code for source in (one, demo_annotations)] == [0, 0]
    assert "19 annotated reviews that the new file lacks" in run("convert", one, "-o", path).err
    assert len(path.read_bytes().splitlines()) == 20


def test_what_a_kill_left_is_cleared_but_not_what_another_run_is_writing(tmp_path):
    path = tmp_path / "a[1].csv"
    for name in (".a[1].csv.0123abcd.part", ".a[1].csv.mine.part"):
        (tmp_path / name).write_text("half")
    with atomic_write(path) as slow:
        with atomic_write(path) as quick:
            quick.write(b"quick")
        slow.write(b"slow")
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {
        "a[1].csv": "slow",
        ".a[1].csv.mine.part": "half",
    }


@pytest.mark.parametrize(
    "command",
    [
        "fit REVIEWS -o",
        "extract MODEL REVIEWS -o",
        "topics MODEL --rename food=meals -o",
        "convert LABELS -o",
        "teach REVIEWS --llm http://127.0.0.1:PORT/v1 --llm-model any -o",
    ],
)
def test_no_command_replaces_reviews(run, demo_model, demo_reviews, demo_annotations, tmp_path, command):
    path, held = tmp_path / "p1.jsonl", '{"text": "Good soup."}\n{"text": "Cold tea."}\n'
    path.write_text(held)
    files = {"MODEL": demo_model, "REVIEWS": demo_reviews, "LABELS": demo_annotations}
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        words = command.replace("PORT", str(unanswered.getsockname()[1])).split()
        result = run(*(files.get(word, word) for word in words), path)
    assert (result.code, "would be replaced" in result.err, path.read_text()) == (2, True, held)
