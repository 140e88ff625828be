"""The page's actions, with a learner that gives fixed advice."""

import json

import pytest

from aspectra.annotate.advice import Advice
from aspectra.annotate.disk import Watched
from aspectra.annotate.sample import Row, Sample, draw
from aspectra.annotate.session import Session
from aspectra.annotate.store import Store
from aspectra.formats.aspects import read_aspects
from aspectra.pipeline.origin import row_key
from aspectra.records import Annotation, Guidance, Review, Span
from tests.annotate.helpers import Client, fixed_worker, marked, records

POOL = draw([Review(str(n), f"Great sushi, rude staff on day {n}.") for n in range(4)], 4, seed=0)
KEYS = list(POOL)
FOOD = {"start": 0, "end": 11, "aspect": "food", "sentiment": "positive"}
STAFF = {"start": 13, "end": 23, "aspect": "staff"}


@pytest.fixture
def labels(tmp_path):
    return tmp_path / "labels.jsonl"


@pytest.fixture
def aspects(tmp_path):
    path = tmp_path / "aspects.toml"
    path.write_text('# Ours\n[aspects]\nfood = ["sushi"]  # raw too\nstaff = ["waiter"]\n')
    return path


@pytest.fixture
def start(labels, aspects):
    def client(learner=None, sample=None, **more):
        if isinstance(sample, int):
            sample = Sample([Row(*row) for row in POOL.items()], sample, len(POOL))
        guidance = Watched(aspects, read_aspects, Guidance())
        return Client(Session(POOL, Store(labels), guidance, sample, learner, **more))

    return client


def learner(annotated=0, estimate=None):
    spans = {key: [Span(0, 11, "Food", "positive"), Span(13, 23, "renamed since")] for key in KEYS}
    return fixed_worker(Advice(KEYS[::-1], spans, [], estimate, annotated))


def confirm(client, key, spans, revision=None):
    return client.attempt("confirm", key=key, draft={"spans": spans, "revision": revision})


@pytest.mark.parametrize(
    "changes",
    [
        {"params": {"token": ""}},
        {"params": {"token": "sécret"}},
        {"headers": {"Host": "example.test:8000"}},
        {"headers": {"Host": "127.0.0.1.example.test"}},
        {"headers": {"Origin": "http://example.test"}},
        {"headers": {"Origin": "http://127.0.0.1:9000"}},
        {"headers": {"Origin": "null"}},
    ],
)
def test_only_the_page_itself_gets_in(start, labels, changes):
    client = start()
    assert client.get("/", **changes).status_code == 403
    assert client.get("/report", **changes).status_code == 403
    assert client.post("/api/next_review", json={}, **changes).status_code == 403
    saving = {"key": KEYS[0], "draft": {"spans": [], "revision": None}}
    assert client.post("/api/confirm", json=saving, **changes).status_code == 403
    assert not labels.exists()


@pytest.mark.parametrize("name", ["save_corrections", "store", "advice", "__init__", "nothing"])
def test_only_actions_can_be_called(start, name):
    assert start().attempt(name).status_code == 404


def test_half_an_emoji_in_a_saved_review_is_shown(start, labels):
    labels.write_text(json.dumps({"text": "Nice \ud83d", "spans": []}))
    client = start()
    assert client("review", key=client("saved")[0])["text"][:-1] == "Nice "


def test_the_page_may_load_nothing_from_outside(start):
    response = start().get("/", headers={"Host": "localhost:9000", "Origin": "http://localhost:9000"})
    assert response.status_code == 200
    assert response.headers["Content-Security-Policy"].startswith("default-src 'self';")


def test_suggestions_are_shown_but_only_what_is_confirmed_is_saved(start, labels):
    model = learner()
    client = start(model)
    review = client("next_review")
    assert review["key"] == KEYS[-1]
    assert [span["aspect"] for span in review["suggestions"]] == ["food"]
    assert not labels.exists()

    confirm(client, review["key"], [STAFF])
    assert [record["spans"] for record in records(labels)] == [[STAFF]]
    client("state")
    assert [annotation.text for annotation in model.tasks[-1].annotations] == [review["text"]]


def test_a_restart_resumes_after_confirmed_and_skipped_reviews(start):
    client = start(sample=3)
    confirm(client, KEYS[0], [FOOD])
    client("skip", key=KEYS[1])

    client = start(sample=3)
    assert client("next_review")["key"] == KEYS[2]
    confirm(client, KEYS[2], [])
    assert client("next_review") is None
    state = client("state")
    assert (state["done"], state["skipped"], state["sample"], state["model"]) == (2, 1, 3, None)
    client("unskip_all")
    assert client("next_review")["key"] == KEYS[1]


def test_the_model_does_not_reorder_a_sample(start):
    assert start(learner(), sample=3)("next_review")["key"] == KEYS[0]


def test_estimates_are_kept_across_restarts(start):
    for count, micro in [(8, 40.0), (12, 48.0), (11, 45.0)]:
        state = start(learner(count, {"micro": micro, "macro": 30.0}))("state")
    assert state["model"]["history"] == [{"reviews": 8, "micro": 40.0}, {"reviews": 11, "micro": 45.0}]


@pytest.mark.parametrize(
    ("spans", "status", "message"),
    [
        ([FOOD | {"end": 99}], 400, "outside the text"),
        ([FOOD, STAFF | {"start": 6}], 400, "overlap"),
        ([FOOD | {"sentiment": "happy"}], 400, "positive"),
        ([FOOD | {"aspect": "meal"}], 409, "renamed or removed"),
    ],
)
def test_bad_spans_are_refused(start, labels, spans, status, message):
    response = confirm(start(), KEYS[0], spans)
    assert (response.status_code, message in response.text) == (status, True)
    assert not labels.exists()


def test_merging_moves_spans_and_seeds(start, labels, aspects):
    client = start()
    confirm(client, KEYS[0], [FOOD, STAFF])
    assert client("rename_aspect", aspect="staff", to=" FOOD") == "food"
    assert marked(records(labels)[0]) == [("Great sushi", "food", "positive"), ("rude staff", "food", None)]
    assert read_aspects(aspects).aspects == {"food": ["sushi", "waiter"]}


def test_aspects_keep_their_number_keys(start, labels):
    labels.write_text('{"text": "Cheap", "spans": [{"start": 0, "end": 5, "aspect": "price"}]}\n')
    client = start()
    client("add_aspect", aspect="view")
    client("rename_aspect", aspect="food", to="meal")
    names = [aspect["name"] for aspect in start()("state")["aspects"]]
    assert names == ["meal", "staff", "price", "view"]


def test_only_an_unused_aspect_can_be_removed(start, aspects):
    client = start()
    confirm(client, KEYS[0], [FOOD])
    assert client.attempt("rename_aspect", aspect="food", to=None).status_code == 400
    client("rename_aspect", aspect="staff", to=None)
    assert list(read_aspects(aspects).aspects) == ["food"]


def test_steering_adds_to_the_aspects_file_as_it_is_now(start, aspects):
    client, other = start(), start()
    client("add_aspect", aspect="Food", words=[" wine  list", "sushi"])
    other("link", kind="must_link", words=["waiter", "server"])
    client("link", kind="cannot_link", words=["cheap", "noisy"])
    client("link", kind="cannot_link", words=["tip", "rice"])
    other("link", kind="cannot_link", words=["rice", "tip"], linked=False)
    other("remove_seeds", aspect="staff", words=["waiter"])
    assert client.attempt("link", kind="must_link", words=["one", "one "]).status_code == 400

    seeds = {"food": ["sushi", "wine list"], "staff": []}
    assert read_aspects(aspects) == Guidance(seeds, [["waiter", "server"]], [["cheap", "noisy"]])
    assert "# raw too" in aspects.read_text()


@pytest.mark.parametrize("words", [["host", "waiter"], ["waiters", "Host"], ["table", "tables"]])
def test_a_link_that_a_fit_would_refuse_is_not_saved(start, aspects, words):
    client = start()
    for group in (["waiter", "server"], ["server", "host"]):
        client("link", kind="must_link", words=group)
    response = client.attempt("link", kind="cannot_link", words=words)
    assert (response.status_code, "contradict" in response.text) == (400, True)
    assert (len(read_aspects(aspects).must_link), read_aspects(aspects).cannot_link) == (2, [])


def test_only_a_review_that_the_model_picked_is_marked_as_chosen(start, labels):
    before_the_first_fit = learner()
    before_the_first_fit.result = None
    for client in (start(learner()), start(before_the_first_fit), start(), start(learner(), sample=4)):
        confirm(client, client("next_review")["key"], [FOOD])
    assert [record.get("chosen_by") for record in records(labels)] == ["model", None, None, None]


def test_a_sample_has_a_line_for_each_row_and_asks_about_each_text_once(start, labels):
    one, other, third = POOL[KEYS[0]].text, POOL[KEYS[1]].text, POOL[KEYS[2]].text
    texts = [one, " ", one, other, one, third]
    rows = [Row(row_key(text), Review(str(number), text)) for number, text in enumerate(texts)]
    client = start(sample=Sample(rows, 5, 1000))
    assert client("next_review")["key"] == KEYS[0]
    revision = confirm(client, KEYS[0], [FOOD]).json()["revision"]
    assert client("next_review")["key"] == KEYS[1]
    # A later copy waits for its turn, or a sample that is left unfinished would favour repeated texts.
    assert [record["text"] for record in records(labels)] == texts[:3]
    confirm(client, KEYS[1], [])
    assert client("next_review") is None
    assert client("state")["done"] == 5
    confirm(client, KEYS[0], [STAFF], revision)
    assert [record["spans"] for record in records(labels)] == [[STAFF], [], [STAFF], [], [STAFF]]

    client("extend_sample")
    assert start(sample=Sample(rows, 5, 1000))("next_review")["key"] == KEYS[2]


def test_a_blind_session_hides_a_language_models_labels_and_replaces_them(start, labels):
    taught = {"text": POOL[KEYS[0]].text, "spans": [FOOD], "labelled_by": "model", "chosen_by": "model"}
    labels.write_text(json.dumps(taught))
    client = start(sample=1)
    review = client("next_review")
    assert (review["key"], review["spans"], review["suggestions"]) == (KEYS[0], [], [])
    confirm(client, KEYS[0], [STAFF])
    assert records(labels) == [{"id": POOL[KEYS[0]].id, "text": taught["text"], "spans": [STAFF]}]


def test_suggestions_from_another_file_follow_a_rename_across_restarts(start):
    taught = Annotation("t", "Warm beer", [Span(0, 9, "drinks")], labelled_by="model")
    suggestions, model = {row_key(taught.text): taught}, learner()
    model.result = None
    start(model, suggestions=suggestions)("rename_aspect", aspect="drinks", to="bar")
    client = start(model, suggestions=suggestions)
    assert [each["name"] for each in client("state")["aspects"]] == ["food", "staff", "bar"]
    assert [span["aspect"] for span in client("next_review")["suggestions"]] == ["bar"]
    assert (model.tasks[-1].annotations, model.tasks[-1].taught[0].spans) == ([], [Span(0, 9, "bar")])


def test_an_aspect_survives_the_undoing_of_its_last_span(start, labels):
    price = FOOD | {"aspect": "price"}
    labels.write_text(json.dumps({"text": POOL[KEYS[0]].text, "spans": [price]}))
    client = start()
    revision = client("review", key=KEYS[0])["revision"]
    revision = confirm(client, KEYS[0], [], revision).json()["revision"]
    assert confirm(client, KEYS[0], [price], revision).status_code == 200


def test_a_key_is_given_again_only_when_no_fresh_one_is_left(start):
    client = start()
    client("state")
    client("rename_aspect", aspect="food", to=None)
    for name in "abcdefghij":
        client("add_aspect", aspect=name)
    slots = {each["name"]: each["slot"] for each in client("state")["aspects"]}
    assert [slots[name] for name in ("staff", "a", "h", "i", "j")] == [1, 2, 9, 0, 10]


def test_merging_adds_up_ticks(start, labels):
    client = start()
    ticks = [{"aspect": "food", "sentiment": "positive"}, {"aspect": "staff", "sentiment": "negative"}]
    client("confirm", key=KEYS[0], draft={"spans": [], "ticks": ticks, "revision": None})
    client("rename_aspect", aspect="staff", to="food")
    assert client("review", key=KEYS[0])["ticks"] == [{"aspect": "food", "sentiment": "mixed"}]


def test_an_aspect_of_the_model_being_checked_keeps_its_name(start):
    response = start(model_aspects=["Food"]).attempt("rename_aspect", aspect="food", to="meal")
    assert (response.status_code, "aspectra topics" in response.text) == (400, True)


def test_descriptions_exclusions_and_themes_stay_and_follow_their_aspect(start, aspects):
    more = """
[descriptions]
food = "What is eaten"  # short
Staff = "Who serves"
[not]
staff = ["sushi", "rod"]
[themes]
"long wait" = ["we waited an hour"]  # seen often
"""
    aspects.write_text(aspects.read_text() + more)
    client = start()
    client("add_aspect", aspect="view", words=["bay"])
    client("link", kind="must_link", words=["waiter", "server"])
    assert all(line in aspects.read_text() for line in more.splitlines())

    client("rename_aspect", aspect="staff", to="service")
    assert read_aspects(aspects).descriptions == {"food": "What is eaten", "service": "Who serves"}
    assert read_aspects(aspects).excluded == {"service": ["sushi", "rod"]}
    client("rename_aspect", aspect="service", to="food")
    assert read_aspects(aspects).descriptions == {"food": "What is eaten; Who serves"}
    assert read_aspects(aspects).excluded == {"food": ["rod"]}
    client("rename_aspect", aspect="food", to=None)
    left = read_aspects(aspects)
    assert (left.descriptions, left.excluded, left.themes) == ({}, {}, {"long wait": ["we waited an hour"]})
