import signal
import socket
from urllib.parse import urlsplit

import httpx
import pytest

from aspectra import read_aspects, read_reviews
from aspectra.annotate.opening import open_session
from aspectra.pipeline.model import FittedModel
from tests.annotate.helpers import marked, records, serving, write_reviews

pytestmark = pytest.mark.slow

ANSWER = {"theme": "long wait", "text": "an hour", "id": "1", "fits": True}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_reviews(tmp_path / "reviews.jsonl", ["Great sushi, rude staff.", "A fine view of the bay."])
    return tmp_path


@pytest.mark.parametrize(
    ("flag", "name", "content", "message"),
    [
        ("--annotations", "reviews.jsonl", None, "would be overwritten"),
        ("--annotations", "missing/labels.jsonl", None, "folder does not exist"),
        ("--annotations", "labels.csv", "text,aspect\nGood,food\n", "aspectra convert"),
        (
            "--annotations",
            "doccano.jsonl",
            '{"text": "Good", "label": [[0, 4, "food"]]}\n',
            "aspectra convert",
        ),
        ("--annotations", "cut.jsonl", '{"text": "Good", "spans": []}\n{"text": "Ba', "line 2"),
        ("--aspects", "aspects.toml", "[aspects\n", "not valid TOML"),
    ],
)
def test_a_file_that_cannot_be_continued_is_refused_and_left_alone(run, folder, flag, name, content, message):
    if content:
        (folder / name).write_text(content)
    before = {path: path.read_bytes() for path in folder.glob("[!.]*")}
    result = run("annotate", "reviews.jsonl", flag, name, "--no-browser")
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert {path: path.read_bytes() for path in folder.glob("[!.]*")} == before


def test_a_port_in_use_is_named(run, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("annotate", "reviews.jsonl", "--port", taken.getsockname()[1], "--no-browser")
    assert result.code == 2
    assert "is in use" in result.err


def test_it_serves_on_loopback_until_ctrl_c(folder):
    with serving("reviews.jsonl", "--sample", 5) as server:
        assert urlsplit(server.address).hostname == "127.0.0.1"
        assert httpx.get(server.address, trust_env=False, timeout=60).status_code == 200
        assert httpx.get(server.address.partition("?")[0], trust_env=False).status_code == 403
        server.process.send_signal(signal.SIGINT)
        # The pipes close only when the fitting process has ended too.
        _, errors = server.process.communicate(timeout=60)
    assert server.process.returncode == 0
    assert "only 2 different reviews" in errors
    assert "Traceback" not in errors


def test_the_suggested_fit_reads_the_reviews_in_the_same_way(folder):
    (folder / "two texts.csv").write_text("Why?,What else?\nThe soup was good.,The view is fine.\n")
    (folder / "labels.jsonl").write_text('{"text": "Good", "spans": []}\n')
    with serving("two texts.csv", "--text-column", "Why?", "--text-column", "2", "--sheet", "A") as server:
        httpx.get(server.address, trust_env=False, timeout=60)
        server.process.send_signal(signal.SIGINT)
        _, errors = server.process.communicate(timeout=60)
    assert errors.splitlines()[-1] == (
        "Next: aspectra fit 'two texts.csv' --text-column 'Why?' --text-column 2 --sheet A "
        "--annotations labels.jsonl -o model.aspectra"
    )


def test_blind_coders_get_the_same_sample_and_no_model(folder):
    def shown(texts, coder, seed):
        write_reviews(folder / "all.jsonl", texts)
        flags = ["--annotations", f"{coder}.jsonl", "--blind", "--sample", 3, "--seed", seed]
        with serving("all.jsonl", *flags) as server:
            assert server("state")["model"] is None
            seen = []
            while review := server("next_review"):
                seen.append(review["text"])
                server("skip", key=review["key"])
            return seen

    texts = [f"Visit {number} was fine." for number in range(30)]
    first = shown(texts, "first", 1)
    assert len(first) == 3
    assert first == shown(texts[::-1], "second", 1) != shown(texts, "third", 2)


def test_a_model_to_check_gives_its_aspects_and_a_restart_keeps_the_port(folder, demo_model):
    flags = ["reviews.jsonl", "--annotations", "checked.jsonl", "--blind", "--sample", 1]
    (folder / "checked.jsonl").write_text('{"text": "From elsewhere", "spans": []}\n')
    with serving(*flags, "--model", demo_model) as server:
        state = server("state")
        server.process.send_signal(signal.SIGINT)
        _, errors = server.process.communicate(timeout=60)
    assert [each["name"] for each in state["aspects"]] == [
        each.name for each in FittedModel.load(demo_model).aspects
    ]
    assert (state["checking"], state["model"]) == (True, None)
    assert "1 review from outside this sample" in errors
    assert errors.splitlines()[-1].endswith("reviews.jsonl --checked checked.jsonl -o report.html")

    with serving(*flags) as again:
        refusal = again.attempt("check_theme", **ANSWER)
    assert urlsplit(again.address).port == urlsplit(server.address).port
    assert refusal.text.endswith("Start again with --model.")


def test_a_check_is_drawn_apart_from_the_labelling_and_keeps_its_keys(folder, demo_model, demo_reviews):
    reviews, names = read_reviews(demo_reviews), ["value", "service", "food"]
    (folder / "a.toml").write_text("[aspects]\n" + "".join(f"{name} = []\n" for name in names))

    def opened(name, **options):
        with open_session(reviews, folder / name, folder / f"{name[0]}.toml", sample=20, **options) as s:
            return set(s.queue()), s.slots()

    labelled, keys = opened("a.jsonl")
    tested, _ = opened("b.jsonl", blind=True)
    checked, check_keys = opened("c.jsonl", blind=True, model=demo_model)
    # By chance alone, 20 of 316 reviews have one or two in common with another 20.
    assert max(len(labelled & checked), len(tested & checked), len(labelled & tested)) < 6
    assert [check_keys[name] for name in names[1:]] == [keys[name] for name in names[1:]] == [1, 2]
    assert len(set(check_keys.values())) == len(check_keys)


def test_ctrl_c_saves_an_open_correction_and_names_what_is_unconfirmed(folder):
    (folder / "codes.csv").write_text("name,description\nfood,What is eaten\n")
    span = {"start": 0, "end": 7, "aspect": "food"}
    with serving("reviews.jsonl", "--aspects", "codes.csv", "--blind") as server:
        first = server("next_review")
        saved = server("confirm", key=first["key"], draft={"spans": [], "revision": None})
        server("keep_draft", key=server("next_review")["key"], draft={"spans": [span], "revision": None})
        server("keep_draft", key=first["key"], draft={"spans": [span], "revision": saved["revision"]})
        server("add_aspect", aspect="view")
        server.process.send_signal(signal.SIGINT)
        _, errors = server.process.communicate(timeout=60)
    assert list(map(marked, records(folder / "labels.jsonl"))) == [[(first["text"][:7], "food", None)]]
    assert "Saved 1 correction" in errors
    assert "1 unconfirmed review" in errors
    assert (folder / "codes.csv").read_text() == "name,description\nfood,What is eaten\n"
    assert {*read_aspects(folder / "labels.aspects.toml").aspects} == {"food", "view"}
