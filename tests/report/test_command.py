"""`aspectra report`, with a real model."""

import csv
import json
from collections import Counter

import openpyxl
import pytest

from aspectra.demo import CHECKED
from aspectra.report.checks import ThemeCheck, append_theme_check


@pytest.fixture(scope="module")
def written(run, demo_model, demo_reviews, demo_annotations, tmp_path_factory):
    """The tables as JSON, and the workbook from the same run."""
    path = tmp_path_factory.mktemp("report") / "report.xlsx"
    result = run("report", demo_model, demo_reviews, "--gold", demo_annotations, "--json", "-o", path)
    assert result.code == 0, result.err
    return json.loads(result.out), openpyxl.load_workbook(path)


def test_the_figures_are_those_of_extract(run, demo_model, demo_reviews, written):
    records = [json.loads(line) for line in run("extract", demo_model, demo_reviews).out.splitlines()]
    mentions = Counter(name for record in records for name in {span["aspect"] for span in record["spans"]})
    tables, _ = written
    assert Counter({row["aspect"]: row["mentions"] for row in tables["aspects"]}) == mentions
    assert tables["summary"][0]["reviews"] == len(records)
    texts = {record["id"]: " ".join(record["text"].split()) for record in records}
    assert tables["quotes"]
    assert all(row["quote"].removesuffix("…") in texts[row["review_id"]] for row in tables["quotes"])


def test_the_workbook_has_the_same_tables_as_the_json(written):
    tables, workbook = written
    assert workbook.sheetnames == [*tables, "reviews", "spans"]
    assert {"aspects", "trends", "rating_effects", "entities", "accuracy", "topics"} <= tables.keys()
    for name, rows in tables.items():
        header, *cells = workbook[name].values
        assert [dict(zip(header, row, strict=True)) for row in cells] == rows


def test_the_workbook_holds_every_review_behind_a_count(written):
    tables, workbook = written
    header, *rows = workbook["reviews"].values
    names = Counter(
        name for row in rows for name in (row[header.index("complaint_aspects")] or "").split("; ")
    )
    header, *spans = workbook["spans"].values
    spans = [dict(zip(header, row, strict=True)) for row in spans]
    assert len(rows) == tables["summary"][0]["reviews"]
    for row in tables["aspects"]:
        ids = {s["id"] for s in spans if (s["aspect"], s["sentiment"]) == (row["aspect"], "negative")}
        assert names[row["aspect"]] == len(ids) == row["complaints"]


def test_the_tables_agree_with_a_row_for_each_review(run, demo_model, demo_reviews, written, tmp_path):
    assert run("extract", demo_model, demo_reviews, "--per-review", "-o", tmp_path / "rows.csv").code == 0
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    tables, _ = written
    assert tables["themes"]
    for kind, key in (("complaint", "complaints"), ("praise", "praises"), ("request", "requests")):
        for aspect in tables["aspects"]:
            assert sum(int(row[f"{aspect['aspect']}_{kind}"]) for row in rows) == aspect[key]
        themes = Counter(name for row in rows for name in row[f"{kind}_themes"].split("; ") if name)
        assert themes == Counter({theme["theme"]: theme[key] for theme in tables["themes"]})


def test_with_no_model_it_fits_the_one_that_fit_would(run, demo_reviews, tmp_path):
    assert run("fit", demo_reviews, "-o", tmp_path / "any name").code == 0
    result = run("report", demo_reviews, "-o", tmp_path / "report.html", "--json")
    assert json.loads(result.out) == json.loads(
        run("report", tmp_path / "any name", demo_reviews, "--json").out
    )
    assert "aspectra fit reviews.csv -o model.aspectra" in (tmp_path / "report.html").read_text("utf-8")
    assert "is a model. Give the reviews" in run("report", tmp_path / "any name").err


def test_annotations_stand_in_for_the_models_spans(run, demo_model, tmp_path):
    texts = [f"The pizza was wonderful, visit {number}." for number in range(5)]
    span = {"start": 0, "end": 9, "aspect": "oven", "sentiment": "negative"}
    (tmp_path / "r.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"text": t, "spans": [span]}) for t in texts[:3]))
    arguments = demo_model, tmp_path / "r.jsonl", "--annotations", tmp_path / "a.jsonl"
    rows = json.loads(run("report", *arguments, "--json", "-o", tmp_path / "r.html").out)["aspects"]
    assert {row["aspect"]: row["complaints"] for row in rows if row["complaints"]} == {"oven": 3}
    assert all(row["mentions"] <= 2 for row in rows if row["aspect"] != "oven")
    assert sum(row["praises"] for row in rows) >= 2


def test_rows_are_chosen_and_compared_by_any_column(run, demo_model, tmp_path):
    versions = ["2.10", "2.9", " 2.9", "N/A", "10.0.1"]
    lines = [
        f"The waiter was rude {i} times.,{versions[i % 5]},{'DE' if i < 20 else 'FR'}" for i in range(30)
    ]
    (tmp_path / "r.csv").write_text("\n".join(["text,version,country", *lines]))
    flags = "--by", "version", "--where", "country=DE", "--json"
    tables = json.loads(run("report", demo_model, tmp_path / "r.csv", *flags).out)
    assert list({row["value"]: row["reviews"] for row in tables["by"]}.items()) == [
        ("2.9", 8),
        ("2.10", 4),
        ("10.0.1", 4),
        ("(blank)", 4),
    ]
    assert "DE" in tables["summary"][0]["selection"]
    assert "version" in run("report", demo_model, tmp_path / "r.csv", "--by", "verson", "--json").err


def test_a_surveys_answers_are_compared_by_their_question(run, demo_model, tmp_path):
    lines = [f"The pizza was delicious on day {i}.,The waiter was rude at table {i}." for i in range(12)]
    (tmp_path / "r.csv").write_text("\n".join(["What went well?,What went badly?", *lines]))
    flags = (
        "--text-column",
        "What went well?",
        "--text-column",
        "What went badly?",
        "--per-question",
        "--json",
    )
    rows = json.loads(run("report", demo_model, tmp_path / "r.csv", *flags).out)["by"]
    assert {
        (row["column"], row["value"]): row["complaints"] for row in rows if row["aspect"] == "service"
    } == {
        ("question", "What went badly?"): 12,
        ("question", "What went well?"): 0,
    }


def test_checks_of_themes_are_found_beside_the_checked_file(run, demo_model, demo_reviews, written, tmp_path):
    theme = written[0]["themes"][0]["theme"]
    for text, fits in (("a", True), ("b", True), ("c", True), ("c", False)):
        append_theme_check(tmp_path / "checked.themes.jsonl", ThemeCheck(theme, text, "1", fits))
    arguments = "report", demo_model, demo_reviews, "--checked", tmp_path / "checked.jsonl", "--json"
    row = json.loads(run(*arguments).out)["themes"][0]
    assert (row["checked_spans"], row["fit_share"]) == (3, 0.6667)
    with (tmp_path / "checked.themes.jsonl").open("a") as file:
        file.write('{"theme": "x", "text": "y", "fits": "no"}')
    assert "line 5: this is not a check" in run(*arguments).err


def test_a_random_sample_that_the_fit_saw_still_checks_the_counts(run, demo_reviews, tmp_path):
    assert run("fit", demo_reviews, "--annotations", CHECKED, "-o", tmp_path / "m.aspectra").code == 0
    result = run("report", tmp_path / "m.aspectra", demo_reviews, "--checked", CHECKED, "--json")
    tables = json.loads(result.out)
    assert tables["summary"][0]["checked_reviews"] == len(CHECKED.read_text("utf-8").splitlines())
    assert {row["basis"] for row in tables["aspects"] if not row["discovered"]} == {"language model"}


def test_a_glob_of_parts_counts_like_the_whole(run, demo_model, demo_reviews, written, tmp_path):
    with demo_reviews.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    for part in range(3):
        with (tmp_path / f"part{part}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows[part::3]])
    tables = json.loads(run("report", demo_model, tmp_path / "part*.csv", "--json").out)
    assert tables["summary"][0]["source"] == "part0.csv and 2 more files"
    for name in ("aspects", "trends", "entities"):
        assert tables[name] == written[0][name]


def test_the_page_is_the_same_on_any_number_of_threads(run, demo_model, demo_reviews, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("report", demo_model, demo_reviews, "--threads", 1)
    run("report", demo_model, demo_reviews, "--threads", 3, "-o", "again.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page == (tmp_path / "again.html").read_text(encoding="utf-8")
    assert "such ranges held" in page
    assert str(demo_reviews.parent) not in page


@pytest.mark.parametrize(
    ("output", "cause"), [("report.pdf", ".html or .xlsx"), ("reviews.xlsx", "is also an input")]
)
def test_a_bad_output_is_refused_and_left_untouched(run, demo_model, tmp_path, output, cause):
    for name in ("reviews.xlsx", output):
        (tmp_path / name).write_text("precious")
    result = run("report", demo_model, tmp_path / "reviews.xlsx", "-o", tmp_path / output)
    assert result.code == 2
    assert cause in result.err
    assert (tmp_path / output).read_text() == "precious"
