"""A taught model's labels, answers and checks, as it is edited, refined and updated."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from aspectra import AspectExtractor, read_annotations, read_reviews
from aspectra.annotate.refine.checking import answer_of
from aspectra.annotate.refine.edits import Part
from aspectra.annotate.refine.groups import details
from aspectra.annotate.refine.opening import files_for, open_workshop
from aspectra.formats.annotations import write_annotations
from aspectra.pipeline.model import FittedModel
from tests.teachers import keyword_model
from tests.teachers.keyword_model import DESCRIPTIONS, by_keywords, subject, texts_in
from tests.teachers.test_distilling import complaints

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::aspectra.AspectraWarning")]

MAY = ["The soup was cold in May.", "A rude waiter in May."]
BUILT_IN = {"general", "other complaints"}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return tmp_path_factory.mktemp("made")


@pytest.fixture
def llm(server):
    """With other complaints among its labels, the fit discovers no aspects of its own."""

    def answer(request):
        if keyword_model.kind(request) != "read":
            return by_keywords(request)
        return keyword_model.labels(request, lambda line: subject(line) or ("unlisted" * ("cold" in line)))

    server.answer = answer
    return ["--llm", server.url, "--llm-model", "tiny"]


@pytest.fixture
def ok(run):
    def checked(*arguments):
        result = run(*arguments, *["--threads", 1] * (arguments[0] != "topics"))
        assert result.code == 0, result.err
        return result

    return checked


@pytest.fixture
def problems(ok):
    def table(model, *flags):
        rows = json.loads(ok("report", model, "january.csv", "--json", *flags).out)["aspects"]
        return {row["aspect"]: (row["complaints"], row["basis"]) for row in rows}

    return table


@pytest.fixture(autouse=True)
def taught(made, ok, llm, demo_reviews, tmp_path, monkeypatch):
    """The labels of shop.aspectra, which is taught once and then copied."""
    monkeypatch.chdir(made)
    if not Path("shop.aspectra").exists():
        shutil.copy(demo_reviews, "january.csv")
        Path("may.txt").write_text("\n".join(MAY))
        ok("fit", "january.csv", *llm, "-o", "shop.aspectra")
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "copy"))
    return read_annotations("shop.taught.jsonl")


def refining(model="shop.aspectra"):
    return open_workshop(read_reviews("january.csv"), files_for(Path(model), None, []), [], 0, 1)


def refine():
    """Renames noise, denies one complaint of it, and checks 40 reviews as the language model read them."""
    with refining() as shop:
        shop.finish()
        shop.edit("rename", problem="noise", name="din", description=DESCRIPTIONS["noise"])
        labels = shop.files.labels.annotations()
        said = {one.text: {s.aspect for s in one.spans if s.sentiment == "negative"} for one in labels}
        number = next(n for n, review in enumerate(shop.reviews) if "din" in said[review.text])
        shop.edit("teach", problem="din", answers={number: False})
        listed, sample = shop.board.problems, [row.review for row in shop.checking.rows[:40]]
        shop.files.checks.add(answer_of(each, listed, said[each.text] & {*listed}) for each in sample)
        shop.finish()


@pytest.mark.parametrize("online", [False, True])
def test_the_monthly_routine_keeps_every_label(ok, llm, problems, taught, online):
    before = problems("shop.aspectra")
    ok("topics", "shop.aspectra", "--add", "slowness=slow, slowish", "-o", "new-shop.aspectra")
    after = problems("new-shop.aspectra")
    assert after["noise"] == before["noise"] == (complaints("shop.taught.jsonl", "noise"), "language model")
    assert after["slowness"][0] >= before["service"][0] - after["service"][0] > 0
    result = ok("fit", "may.txt", "--update", "new-shop.aspectra", *llm * online, "-o", "shop.aspectra")
    assert "missing" not in result.err and "moved" not in result.err
    labels = read_annotations("shop.taught.jsonl")
    assert (labels[: len(taught)], len(labels)) == (taught, len(taught) + 2 * online)
    ok("fit", "may.txt", "--update", "shop.aspectra", "-o", "other.aspectra")
    assert read_annotations("other.taught.jsonl") == labels


def test_labels_that_a_file_would_lose_are_set_aside(ok, llm, taught):
    result = ok("fit", "january.csv", *llm, "--sample", 100, "-o", "shop.aspectra")
    assert f"{len(taught) - 100} labelled reviews of it moved to shop.taught-earlier.jsonl" in result.err
    assert read_annotations("shop.taught.jsonl") + read_annotations("shop.taught-earlier.jsonl") == taught

    Path("copy.taught.jsonl").write_text('{"text": "Mine", "spans": []}\n')
    assert "moved" in ok("topics", "shop.aspectra", "--drop", "food", "-o", "copy.aspectra").err
    assert [one.text for one in read_annotations("copy.taught-earlier.jsonl")] == ["Mine"]


def test_the_work_of_refine_counts_in_every_later_step(ok, llm, server, problems, taught):
    refine()
    own, paid = problems("shop.aspectra"), len(server.requests)
    assert own["din"][1] == "checked"
    assert problems("shop.aspectra", *llm) == own
    assert texts_in(server.requests[paid:]) == []

    ok("extract", "shop.aspectra", "january.csv", "-o", "spans.jsonl")
    assert complaints("spans.jsonl", "din") == complaints("shop.taught.jsonl", "noise")

    ok("topics", "shop.aspectra", "--drop", "food", "-o", "new-shop.aspectra")
    edited = problems("new-shop.aspectra")
    assert "food" not in edited and edited["din"] == own["din"]

    ok("fit", "may.txt", "--update", "new-shop.aspectra", *llm, "-o", "may.aspectra")
    Path("june.txt").write_text("The soup was cold in June.\n")
    ok("fit", "june.txt", "--update", "may.aspectra", *llm, "-o", "june.aspectra")
    assert len(read_annotations("june.taught.jsonl")) == len(taught) + 3
    for kind in ("labels", "checked"):
        assert Path(f"june.{kind}.jsonl").read_bytes() == Path(f"shop.{kind}.jsonl").read_bytes()
    with refining("june.aspectra") as shop:
        assert len(shop.files.labels.taught()) == len(taught) + 3
    assert Path("june.before.aspectra").exists()


@pytest.mark.parametrize("name", ["noise", "other complaints"])
def test_a_dropped_aspect_does_not_come_back_with_the_labels(ok, name):
    labels = Path("shop.taught.jsonl")
    assert complaints(labels, name)
    ok("topics", "shop.aspectra", "--drop", name, "-o", "new.aspectra")
    for flags in ([], ["--annotations", labels]):
        ok("extract", "new.aspectra", "january.csv", *flags, "-o", "spans.jsonl")
        assert (complaints("spans.jsonl", name), complaints("spans.jsonl", "food")) == (
            0,
            complaints(labels, "food"),
        )
    tables = json.loads(ok("report", "new.aspectra", "january.csv", "--json").out)
    assert name not in {row["aspect"] for row in tables["aspects"]}
    model = AspectExtractor.load("shop.aspectra").edit(drop=[name])
    assert name not in {span.aspect for spans in model.extract(Path("january.csv")) for span in spans}


def test_labels_go_with_a_theme_that_is_moved(ok, llm, problems):
    themes = json.loads(ok("report", "shop.aspectra", "january.csv", "--json").out)["themes"]
    theme = max(
        (row for row in themes if row["aspect"] == "noise" and row["theme"]),
        key=lambda row: row["complaints"],
    )
    ok("topics", "shop.aspectra", "--move-theme", f"{theme['theme']}=parking", "-o", "new.aspectra")
    before, after = problems("shop.aspectra"), problems("new.aspectra")
    assert after["noise"][0] == pytest.approx(before["noise"][0] - theme["complaints"], abs=2)
    assert after["parking"][0] > before["parking"][0] and problems("new.aspectra", *llm) == after


def test_python_carries_the_labels_and_pays_once_for_names(server, taught):
    options = {"llm": server.url, "llm_model": "tiny"}
    AspectExtractor.load("shop.aspectra").edit(**options).save("named.aspectra")
    paid = len(server.requests)
    AspectExtractor.load("shop.aspectra").edit(**options)
    assert (len(server.requests), read_annotations("named.taught.jsonl")) == (paid, taught)
    AspectExtractor.load("named.aspectra").set_params(**options, n_jobs=1).update(MAY).save("may.aspectra")
    assert len(read_annotations("may.taught.jsonl")) == len(taught) + 2


@pytest.fixture
def reread(problems, llm, server):
    """The problems by a language model, and the reviews that it was paid to read for them."""

    def table(model, *flags):
        paid = len(server.requests)
        return problems(model, *llm, *flags), texts_in(server.requests[paid:])

    return table


@pytest.mark.parametrize(
    "edits",
    [
        [("rename", {"problem": "noise", "name": "din", "description": DESCRIPTIONS["noise"]})],
        [("merge", {"problem": "noise", "to": "service"})],
        [("merge", {"problem": "noise"})],
        [
            ("rename", {"problem": "noise", "name": "din", "description": DESCRIPTIONS["noise"]}),
            ("merge", {"problem": "din", "to": "parking"}),
            ("merge", {"problem": "parking", "to": "service"}),
        ],
    ],
    ids=["rename", "merge", "drop", "several"],
)
def test_reshaping_in_refine_costs_no_reading(problems, reread, edits):
    with refining() as shop:
        for kind, arguments in edits:
            shop.finish()
            shop.edit(kind, **arguments)
        shop.finish()
    assert "noise" not in (own := problems("shop.aspectra"))
    assert reread("shop.aspectra") == (own, [])


def test_a_problem_that_refine_adds_is_read_for_once(reread, server, taught):
    with refining() as shop:
        shop.finish()
        shop.edit("add", name="slowness", description="slow")
        shop.finish()
    assert len(reread("shop.aspectra")[1]) >= len(taught) and "slowness: slow" in str(server.requests)
    assert reread("shop.aspectra")[1] == []


@pytest.mark.parametrize(
    "edit",
    [
        ("--rename", "noise=din"),
        ("--rename", "other complaints=the rest"),
        ("--merge", "noise=service"),
        ("--drop", "noise"),
    ],
    ids=" ".join,
)
def test_reshaping_with_topics_costs_no_reading(ok, problems, reread, edit):
    ok("topics", "shop.aspectra", *edit, "-o", "new.aspectra")
    assert reread("new.aspectra") == (problems("new.aspectra"), [])


SWAP = [("--rename", "noise=spare"), ("--rename", "parking=noise"), ("--rename", "spare=parking")]
REUSE = [("--drop", "noise"), ("--rename", "parking=noise")]
CHAIN = [("--rename", "noise=din"), ("--rename", "parking=Noise")]


def edit_in_turn(ok, edits):
    model = "shop.aspectra"
    for number, edit in enumerate(edits):
        ok("topics", model, *edit, "-o", model := f"{number}.aspectra")
    return model


@pytest.mark.parametrize(
    ("edits", "were"),
    [
        (SWAP, {"noise": "parking", "parking": "noise"}),
        (REUSE, {"noise": "parking"}),
        (CHAIN, {"Noise": "parking", "din": "noise"}),
    ],
    ids=["swap", "drop", "chain"],
)
def test_labels_count_by_the_name_that_they_were_made_under(ok, problems, reread, edits, were):
    before, model = problems("shop.aspectra"), edit_in_turn(ok, edits)
    assert 0 < before["parking"][0] != before["noise"][0] > 0
    right = {name: row for name, row in before.items() if name not in ("noise", "parking")}
    right |= {name: before[old] for name, old in were.items()}
    assert problems(model) == right and reread(model) == (right, [])

    counts = {name: right[name][0] for name in were}
    ok("extract", model, "january.csv", "-o", "spans.jsonl")
    assert {name: complaints("spans.jsonl", name) for name in were} == counts
    found = AspectExtractor.load(model).set_params(n_jobs=1).extract(Path("january.csv"))
    said = [{span.aspect for span in spans if span.sentiment == "negative"} for spans in found]
    assert {name: sum(name in each for each in said) for name in were} == counts

    with refining(model) as shop:
        for _ in ("as it is opened", "once the files have the new names"):
            shop.finish()
            assert {name: shop.board.size(shop.board.rows(name)) for name in were} == counts
            shop.prepare_checks()
    assert not FittedModel.load(model).reused
    assert {name: problems(model)[name][0] for name in were} == counts


def test_checks_count_by_the_name_that_they_were_made_under(ok, problems):
    refine()
    before = problems("shop.aspectra")
    after = problems(edit_in_turn(ok, [("--drop", "din"), ("--rename", "parking=din")]))
    assert after["din"] == before["parking"] != before["din"] and after["din"][1] == "checked"


def test_an_added_problem_inherits_nothing_with_a_dropped_name(ok, server, problems, reread):
    fresh = problems(edit_in_turn(ok, [("--drop", "noise"), ("--add", "slowness=slow, slowish")]))
    model = edit_in_turn(ok, [("--drop", "noise"), ("--add", "noise=slow, slowish")])
    assert problems(model)["noise"] == fresh["slowness"]

    def choose(line):
        return "noise (added)" if subject(line) == "parking" else subject(line)

    server.answer = lambda r: (
        keyword_model.labels(r, choose) if keyword_model.kind(r) == "read" else by_keywords(r)
    )
    online, read = reread(model)
    assert read and "noise (added)" not in online
    assert online["noise"] == (complaints("shop.taught.jsonl", "parking"), "language model")


def test_a_name_that_refine_reuses_inherits_no_reading(ok, llm, problems, reread, monkeypatch):
    Path("mine.toml").write_text("[aspects]\nfood = []\nservice = []\nparking = []\nnoise = []\n")
    ok("fit", "january.csv", *llm, "--aspects", "mine.toml", "-o", "mine.aspectra")
    before = problems("mine.aspectra")
    with refining("mine.aspectra") as shop:
        shop.finish()
        shop.edit("merge", problem="noise")
        shop.edit("rename", problem="parking", name="noise")
        shop.finish()
    monkeypatch.setitem(DESCRIPTIONS, "parking", "parking")
    assert reread("mine.aspectra")[0]["noise"] == problems("mine.aspectra")["noise"] == before["parking"]


@pytest.mark.parametrize("kind", ["add", "split", "promote", "rename"])
def test_a_new_problem_with_no_description_is_read_for(reread, server, kind):
    with refining() as shop:
        shop.finish()
        if kind == "split":
            shop.edit("split", problem="food", parts=[Part(name="food"), Part(name="slow")])
        elif kind == "promote":
            shop.edit("promote", problem="noise", theme=next(iter(details(shop.board, "noise"))), name="slow")
        else:
            shop.edit("add", name="slow" if kind == "add" else "slowish")
        if kind == "rename":
            shop.edit("rename", problem="slowish", name="slow")
        # As when the language model's sample has none of its complaints.
        shop.files.labels.rename("slow", "service")
        shop.finish()
    assert reread("shop.aspectra")[1]
    asked = [request for request in server.requests if keyword_model.kind(request) == "read"]
    assert "slow" in keyword_model.codes_in(asked[-1])


def test_python_reads_any_iterable_once():
    class Once:
        def __init__(self):
            self.rest = iter(texts)

        def __iter__(self):
            return self.rest

        def __len__(self):
            return len(texts)

    texts = [review.text for review in read_reviews("january.csv")]
    model = AspectExtractor.load("shop.aspectra").set_params(n_jobs=1)
    assert model.report(Once()) == model.report(texts)
    texts = read_annotations("shop.taught.jsonl")
    assert model.score(Once()) == model.score(texts) > 0
    assert len(AspectExtractor(n_jobs=1).fit_transform(Once())) == len(texts)


def test_names_with_no_description_and_discovered_aspects_cost_no_reading(ok, llm, server, problems, reread):
    server.answer = by_keywords
    Path("mine.toml").write_text("[aspects]\nfood = []\nservice = []\nparking = []\nnoise = []\n")
    ok("fit", "january.csv", *llm, "--aspects", "mine.toml", "-o", "mine.aspectra")
    found = next(
        a.name for a in FittedModel.load("mine.aspectra").aspects if a.discovered and a.name not in BUILT_IN
    )
    ok("topics", "mine.aspectra", "--rename", f"{found}=found", "-o", "new.aspectra")
    assert reread("new.aspectra") == (problems("new.aspectra"), [])
    with refining("mine.aspectra") as shop:
        shop.finish()
        shop.edit("rename", problem="noise", name="din")
        shop.edit("merge", problem="parking", to="service")
        shop.finish()
    (online, read), own = reread("mine.aspectra"), problems("mine.aspectra")
    assert (online, read) == (own, []) and own["din"][0] == complaints("mine.taught.jsonl", "noise")


def test_the_reading_for_a_model_that_was_fitted_offline_outlasts_its_edits(server, llm):
    def counts():
        rows = model.report(Path("january.csv"))["aspects"]
        return {row["aspect"]: row["complaints"] for row in rows}

    def by_length(request):
        return keyword_model.labels(request, lambda line: listed[len(line) % len(listed)])

    model = AspectExtractor(n_jobs=1).fit(Path("january.csv"))
    listed = sorted({*model.aspects_} - BUILT_IN)
    server.answer = lambda r: by_length(r) if keyword_model.kind(r) == "read" else by_keywords(r)
    model.set_params(llm=server.url, llm_model="tiny")
    before, paid = counts(), len(server.requests)
    listed.sort(key=before.get, reverse=True)
    model.edit(rename={listed[0]: "first"}, merge={listed[1]: listed[2]}, drop=[listed[3]])
    after = counts()
    assert texts_in(server.requests[paid:]) == [] and not {listed[1], listed[3]} & after.keys()
    assert after["first"] == before[listed[0]] > 0
    assert before[listed[2]] < after[listed[2]] <= before[listed[1]] + before[listed[2]]


def test_renaming_in_refine_keeps_the_reading_for_a_model_that_was_fitted_offline(ok, reread):
    ok("fit", "january.csv", "-o", "offline.aspectra")
    before, _ = reread("offline.aspectra")
    with refining("offline.aspectra") as shop:
        shop.finish()
        other = next(name for name in shop.board.problems if name != "parking")
        shop.edit("rename", problem="parking", name="cars")
        shop.edit("rename", problem=other, name="something else")
        shop.finish()
    after, read = reread("offline.aspectra")
    assert (after["cars"], read) == (before["parking"], []) and after["cars"][0] > 0


def test_annotations_under_a_new_name_add_nothing_to_the_list(ok, reread, taught):
    ok("topics", "shop.aspectra", "--rename", "noise=din", "-o", "new.aspectra")
    one = next(one for one in taught if {span.aspect for span in one.spans} == {"noise"})
    write_annotations([replace(one, spans=[replace(s, aspect="din") for s in one.spans])], "mine.jsonl")
    assert reread("new.aspectra", "--annotations", "mine.jsonl")[1] == []


def test_a_report_reads_the_sample_that_the_fit_paid_for(ok, llm, reread):
    Path("aspectra.replies").unlink()
    ok("fit", "january.csv", *llm, "--sample", 100, "--seed", 3, "--language", "de", "-o", "shop.aspectra")
    assert reread("shop.aspectra", "--sample", 100)[1] == []


@pytest.mark.parametrize("refined", [False, True])
def test_python_reports_the_figures_of_the_command(ok, llm, server, refined):
    def command(model, export="january.csv", *flags):
        return json.loads(ok("report", model, export, "--json", *flags).out)

    if refined:
        refine()
    model, tables = AspectExtractor.load("shop.aspectra").set_params(n_jobs=1), command("shop.aspectra")
    assert tables["problems"][0]["basis"] == ("checked" if refined else "language model")
    assert model.report(Path("january.csv")) == tables
    assert model.report(iter(read_reviews("january.csv")))["problems"] == tables["problems"]

    Path("later.csv").write_text(f"{Path('january.csv').read_text()}r999,Inn,2025-05-01,1,{MAY[0]}\n")
    later = command("shop.aspectra", "later.csv")
    assert model.report(Path("later.csv")) == later and later["problems"][0]["basis"] == "model"

    model.edit(merge={"parking": "service"}).save("new.aspectra")
    assert model.report(Path("january.csv")) == command("new.aspectra")
    model.set_params(llm=server.url, llm_model="tiny")
    assert model.report(Path("january.csv")) == command("new.aspectra", "january.csv", *llm)


@pytest.mark.parametrize("as_texts", [False, True])
def test_python_counts_with_the_sample_that_its_fit_had_read(server, as_texts):
    reviews = [one.text for one in read_reviews("january.csv")] if as_texts else Path("january.csv")
    model = AspectExtractor(llm=server.url, llm_model="tiny", sample=100, n_jobs=1).fit(reviews)
    online = model.report(reviews)["problems"]
    assert model.set_params(llm=None, llm_model=None).report(reviews)["problems"] == online
    assert online[0]["basis"] == "language model"
