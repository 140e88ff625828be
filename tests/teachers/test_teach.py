import json
import os
import pty
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from aspectra import (
    Annotation,
    AspectraError,
    Review,
    Span,
    read_annotations,
    read_aspects,
    read_reviews,
    teach,
)
from aspectra.formats.annotations import write_annotations
from aspectra.teachers import chat, listing, sampling
from aspectra.teachers.chat import Chat, count_tokens
from aspectra.teachers.sampling import divide, draw, typical_and_odd
from tests.teachers.keyword_model import (
    by_keywords,
    kind,
    labels,
    listed,
    prompt,
    texts_in,
)
from tests.teachers.mock_chat import Http

ASPECTS = ["food", "service"]
SOUPS = [f"The soup number {n} was good." for n in range(12)]
PARKING = [f"There was no parking on day {n}." for n in range(8)]


@pytest.fixture
def taught(server):
    server.answer = by_keywords
    return lambda texts, **options: teach(
        texts, llm=server.url, llm_model="tiny", **{"aspects": ASPECTS} | options
    )


@pytest.fixture
def command(server, tmp_path, monkeypatch):
    """Twelve reviews, all to be labelled."""
    server.answer = by_keywords
    monkeypatch.chdir(tmp_path)
    export(SOUPS)
    return ["teach", "reviews.csv", "--llm", server.url, "--llm-model", "tiny", "-o", "taught.jsonl"]


def export(texts):
    Path("reviews.csv").write_text("id,text\n" + "".join(f"r{n},{text}\n" for n, text in enumerate(texts)))


def aspects_in(path):
    return {span.aspect for one in read_annotations(path) for span in one.spans}


def process(command, **streams):
    return subprocess.Popen([sys.executable, "-m", "aspectra", *map(str, command)], **streams)


def test_requests_run_in_parallel_and_the_result_does_not_depend_on_it(taught, server, monkeypatch):
    monkeypatch.setattr(chat, "REQUEST_TOKENS", 18)
    steps = []
    alone = taught(SOUPS, parallel=1, progress=lambda *step: steps.append(step)).annotations
    assert steps == [("Reading", done, 6) for done in range(7)]
    together = threading.Barrier(3, timeout=30)
    server.answer = lambda request: (together.wait(), by_keywords(request))[1]
    assert taught(SOUPS, parallel=3).annotations == alone


def test_empty_repeated_and_annotated_reviews_are_not_paid_for(taught, server):
    known = [Annotation("1", "Known soup", labelled_by="model")]
    lesson = taught(["Soup", None, "...", " soup", "Known soup"], annotations=known, sample="all")
    assert ([one.id for one in lesson.annotations], texts_in(server.requests)) == (["1"], ["Soup"])
    with pytest.raises(AspectraError, match="nothing to label"):
        taught(["..."])
    assert taught(["Known soup"], annotations=known).annotations == [] and len(server.requests) == 1


def test_a_text_that_complains_under_one_question_only_gets_no_labels(taught, server):
    def answer(request):
        assert "[Question: Best?]\n2 Soup\n\n[Question: Worst?]\n3 Soup" in prompt(request)[1]
        return {"labels": "1C+,2A+,3A-,4C-"}

    server.answer = answer
    assert taught([Review("", "Soup", question=asked) for asked in ("Worst?", "Best?")]).annotations == []


def test_contact_details_and_authors_names_reach_no_prompt(run, command, server):
    rows = [
        f"Ann Quigley,The soup {n} was cold. Ring Quigley on 020 7946 0123 or ann@example.org"
        for n in range(9)
    ]
    Path("reviews.csv").write_text("\n".join(["author name,text", *rows, "Bo Ek,Ann Quigley is rude staff"]))
    assert run(*command).code == 0 and {kind(request) for request in server.requests} == {"list", "read"}
    assert not any(secret in str(server.requests) for secret in ("Quigley", "7946", "example"))
    assert run(*command, "--no-mask").code == 0 and "020 7946 0123" in str(server.requests[-1])


def test_it_says_what_it_wrote_and_where_the_list_is(run, command):
    said = " ".join(run(*command).out.split())
    assert "Wrote 12 model-labelled reviews" in said and "aspects are in taught.aspects.toml" in said


def test_an_edited_list_and_a_later_export_pay_only_for_what_is_new(run, command, server):
    def paid():
        before = len(server.requests)
        assert run(*command).code == 0
        return sorted(texts_in(server.requests[before:]))

    def edit(old, new):
        listed.write_text(listed.read_text().replace(old, new))

    listed = Path("taught.aspects.toml")
    assert paid() == sorted(SOUPS)
    assert read_aspects(listed).descriptions == {"food": "What is served", "service": "The staff"}
    edit("food", "meals")
    assert (paid(), aspects_in("taught.jsonl"), len(server.requests)) == ([], {"meals"}, 2)
    export([*SOUPS, "A rude waiter."])
    assert paid() == ["A rude waiter."]
    edit('service = "The staff"', "")
    assert paid() == [] and aspects_in("taught.jsonl") == {"meals", "other complaints"}
    edit("What is served", "What is served; The staff")
    assert paid() == [] and aspects_in("taught.jsonl") == {"meals"}
    edit("; The staff", "")
    edit("What is served", "Dishes")
    assert len(paid()) == 13


def test_it_adds_what_the_users_aspects_miss_and_rereads_only_that(run, command, server):
    export(SOUPS + PARKING)
    Path("mine.toml").write_text('[aspects]\nfood = ["soup"]\n[descriptions]\nfood = "Mine"')
    assert run(*command, "--aspects", "mine.toml").code == 0
    assert [kind(request) for request in server.requests] == ["read", "read", "list", "read"]
    assert sorted(texts_in(server.requests[3:])) == PARKING and "food: Mine" in prompt(server.requests[3])[0]
    assert aspects_in("taught.jsonl") == {"food", "parking"}
    assert read_aspects("taught.aspects.toml").descriptions == {"parking": "Cars"}
    assert run(*command, "--aspects", "mine.toml").code == 0 and len(server.requests) == 4


def test_corrected_labels_and_the_list_guide_the_next_run_together(run, command, server):
    assert run(*command).code == 0
    write_annotations([Annotation("1", "Fine broth", [Span(0, 10, "food")])], "mine.jsonl")
    assert run(*command, "--annotations", "mine.jsonl").code == 0
    assert "food: What is served" in (system := prompt(server.requests[-1])[0]) and "1 Fine broth" in system


def test_a_list_that_the_user_has_edited_is_never_added_to(run, command, server):
    export(SOUPS + PARKING)
    assert run(*command, "--sample", "0").code == 0
    Path("taught.aspects.toml").write_text(edited := '[descriptions]\nfood = "What is served"  # only this')
    assert run(*command).code == 0 and Path("taught.aspects.toml").read_text() == edited
    assert aspects_in("taught.jsonl") == {"food", "other complaints"}


def test_the_list_is_revised_on_each_round_and_outlasts_bad_names_and_a_flagged_remark(server):
    odd = [{"name": name, "description": ""} for name in ("Food ", "\x1b[2J", "other", "General")]
    answers = [{"aspects": listed(ASPECTS)["aspects"] + odd}, listed([*ASPECTS, "noise"])]
    server.answer = lambda request: Http(403, "flagged") if "vile" in str(request) else answers.pop(0)
    with Chat(server.url, "tiny") as model:
        assert list(listing.propose(model, [["vile", "cold soup"], ["too loud"]])) == [*ASPECTS, "noise"]
    assert prompt(server.requests[-1])[1] == (
        "The list so far:\nfood: What is served\nservice: The staff\n\nRemarks:\n- too loud"
    )


def test_a_revision_that_holds_only_additions_keeps_the_list(server):
    server.answer_in_turn(listed(ASPECTS), listed(["noise"]))
    with Chat(server.url, "tiny") as model:
        assert list(listing.propose(model, [["cold soup"], ["too loud"]])) == [*ASPECTS, "noise"]


def test_a_problem_can_be_split(server):
    server.answer_in_turn(listed(["parking", "noise"]), listed(["noise"]))
    with Chat(server.url, "tiny") as model:
        assert listing.split(model, "place", "", PARKING) == {"parking": "Cars", "noise": "Loudness"}
        with pytest.raises(AspectraError, match="no way to split 'din'"):
            listing.split(model, "din", "", ["Too loud"])


def test_every_cluster_shows_its_typical_and_its_odd_remark_first():
    reviews = [Review(str(n), "text") for n in range(103)]
    found = [
        [Span(0, 4, "rare" if n >= 100 else "common", "negative", confidence=n % 50)] for n in range(103)
    ]
    assert {review.id for review, _ in typical_and_odd(reviews, found)[:4]} == {"0", "99", "100", "102"}


@pytest.mark.parametrize("aspects", [None, ASPECTS])
def test_a_model_that_places_no_complaint_is_weak_and_leaves_no_list(taught, server, tmp_path, aspects):
    server.answer = lambda request: labels(request) if kind(request) == "read" else listed(ASPECTS)
    with pytest.raises(AspectraError, match="only 0 of 40 complaints"):
        taught([f"Day {n} was awful." for n in range(40)], aspects=aspects, output=tmp_path / "taught.jsonl")
    assert [path.name for path in tmp_path.iterdir()] == ["aspectra.replies"]


def test_an_unedited_proposal_is_extended_when_the_reviews_are_read(run, command, server):
    export(SOUPS + PARKING)
    assert run(*command, "--sample", "0").code == run(*command).code == 0
    assert set(read_aspects("taught.aspects.toml").descriptions) == {"food", "service", "parking"}


def test_reading_is_expected_to_cost_under_three_times_the_reviews_own_tokens(demo_reviews, demo_aspects):
    reviews = list(read_reviews(demo_reviews))
    usage = teach(reviews, aspects=read_aspects(demo_aspects), dry_run=True).usage
    assert usage["input_tokens"] + usage["output_tokens"] < 3 * sum(count_tokens(one.text) for one in reviews)


@pytest.mark.slow
def test_at_a_terminal_it_waits_for_the_proposal_to_be_edited(command, server, tmp_path):
    ours, theirs = pty.openpty()
    with process(command, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL) as running:
        os.close(theirs)
        shown = b""
        while b"press Enter" not in shown:
            shown += os.read(ours, 4096)
        assert len(server.requests) == 1
        (tmp_path / "taught.aspects.toml").write_text('[aspects]\nfood = ["broth"]')
        os.write(ours, b"\n")
        with pytest.raises(OSError):  # how a terminal says that the other side has ended
            while os.read(ours, 4096):
                pass
    os.close(ours)
    assert running.returncode == 0 and "broth" in str(server.requests[1])


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_after_a_kill_only_the_request_under_way_is_sent_again(run, command, server, demo_aspects, ending):
    stuck, release = threading.Event(), threading.Event()

    def answer(request):
        if len(server.requests) == 4:
            stuck.set()
            release.wait(60)
        return by_keywords(request)

    server.answer = answer
    export(f"The soup number {n} was good." for n in range(600))
    command += ["--aspects", demo_aspects, "--parallel", "1"]
    with process(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as running:
        assert stuck.wait(120)
        running.send_signal(ending)
        said = running.communicate(timeout=30)[1]
    release.set()
    assert ending == signal.SIGKILL or b"run the same again" in said
    assert json.loads(run(*command, "--dry-run", "--json").out)["usage"]["requests"] == 1
    assert "Used 1 request," in run(*command).err and server.requests[3:] == [server.requests[3]] * 2
    assert len(read_annotations("taught.jsonl")) == 600


def test_running_out_of_credit_keeps_what_was_paid_for_and_no_file_has_the_key(
    run, command, server, tmp_path, monkeypatch
):
    monkeypatch.setenv("ASPECTRA_LLM_KEY", "sk-very-secret")
    monkeypatch.setattr(chat, "REQUEST_TOKENS", 9)
    spent = Http(429, {"error": {"code": "insufficient_quota", "message": "sk-very-secret is spent"}})
    server.answer = lambda request: spent if len(server.requests) > 5 else by_keywords(request)
    result = run(*command, "--parallel", "1")
    assert result.code == 2 and "out of credit. The replies so far are in" in result.err
    assert len(server.requests) == 6 and "Used 5 requests" in result.err
    server.answer = by_keywords
    assert "Used 8 requests" in run(*command).err
    assert "secret" not in "".join([result.err, *(path.read_text() for path in tmp_path.iterdir())])
    assert "soup" not in Path("aspectra.replies").read_text()


def test_a_dry_run_needs_no_server_and_writes_nothing(run, command, server, tmp_path, demo_aspects):
    for arguments in (command, command[:2]):
        result = run(*arguments, "--aspects", demo_aspects, "--dry-run")
        assert "\n2 The soup number" in result.out
        assert re.search(r"about 1 request, \d+ tokens in and \d+ out.$", result.out)
    assert "list 8 to 12 aspects" in run(*command, "--dry-run").out
    assert not server.requests and [path.name for path in tmp_path.iterdir()] == ["reviews.csv"]


def test_a_persons_corrections_are_never_erased(run, command, server):
    assert run(*command).code == run(*command).code == 0
    output = Path("taught.jsonl")
    output.write_text(corrected := output.read_text().replace("positive", "negative", 1))
    result = run(*command)
    assert (result.code, output.read_text()) == (2, corrected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--llm", ""], "Give --llm the server's address"),
        (["--llm-model", ""], "Name the model with --llm-model"),
        (["--sample", "many"], "or --sample all"),
        (["--parallel", "0"], "--parallel is 0"),
        (["-o", "-"], "Name a file"),
        (["-o", "taught.json"], "only JSON Lines"),
        (["-o", "mine.jsonl"], "mine.jsonl: was edited, or is not known as aspectra's own output"),
    ],
)
def test_mistakes_are_refused_before_anything_is_sent(
    run, command, server, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    write_annotations([Annotation("1", "Mine")], "mine.jsonl")
    result = run(*command, *arguments)
    assert (result.code, message in result.err, server.requests) == (2, True, [])


@pytest.mark.slow
def test_it_is_tested_on_annotations_that_no_prompt_shows(server, demo_reviews, demo_annotations):
    known = read_annotations(demo_annotations)
    options = {"llm": server.url, "llm_model": "tiny", "annotations": known, "sample": 8}
    shown, tested = divide(known, 20, 0)

    def truly(line):
        gold = next((one for one in tested if line in one.text), None)
        at = gold.text.index(line) + len(line) // 2 if gold else -1
        return next(
            (span.aspect for span in (gold.spans if gold else ()) if span.start <= at < span.end), None
        )

    server.answer = lambda request: labels(request, truly)
    lesson = teach(list(read_reviews(demo_reviews)), **options)
    assert lesson.check[:2] == (6, "word") and lesson.check.teacher > max(95, lesson.check.own)
    assert lesson.check.interval[0] <= lesson.check.teacher - lesson.check.own <= lesson.check.interval[1]
    assert [one.extra for one in lesson.annotations] == [None] * 8
    assert not {one.text for one in lesson.annotations} & {one.text for one in known}
    system = prompt(server.requests[-1])[0]
    assert [one.text[:30] in re.sub(r"\n\d+", "", system) for one in [*shown, *tested]] == [True] * 14 + [
        False
    ] * 6

    server.answer = lambda request: labels(request, lambda line: None)
    with pytest.raises(AspectraError, match=r"tiny is too weak.* worse than aspectra's own model"):
        teach(list(read_reviews(demo_reviews)), **options)


def test_whole_text_labels_test_it_by_review(taught):
    labels = {"food": None, "service": None}
    known = [
        Annotation(str(n), f"Good soup {n}. Rude waiter", [], [(0, 24)], review_labels=labels)
        for n in range(6)
    ]
    assert taught(["Fine soup", "Slow waiter"], annotations=known).check[:3] == (2, "review", 100)


def test_the_examples_cover_every_aspect():
    people = [Annotation(str(n), f"text {n}", [Span(0, 4, "rare" if n == 7 else "food")]) for n in range(300)]
    shown, tested = divide(people, 5, 0)
    assert (
        (len(shown), len(tested)) == (5, 50)
        and people[7] in shown
        and not any(one in tested for one in shown)
    )
    assert divide(people[:5], 20, 0)[1] == []


def test_a_sample_is_random_whatever_the_files_order_and_a_larger_one_holds_it(monkeypatch):
    monkeypatch.setattr(sampling, "POOL", 100)
    reviews = [Review(str(n), f"text {n}") for n in range(3000)]
    pool = draw(reviews, [], 100, seed=0)[0]
    assert pool == draw(reviews[::-1], [], 200, seed=0)[0][:100] != draw(reviews, [], 100, seed=1)[0]
    assert len(draw(reviews, [], 10, seed=0)[0]) == 100
    assert 35 <= sum(int(review.id) < 1500 for review in pool) <= 65
