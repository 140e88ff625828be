"""From a pandas or polars frame to results in the same kind of frame."""

import json
import pickle
from datetime import date
from xml.etree import ElementTree

import pandas as pd
import polars as pl
import pytest

from aspectra import AspectExtractor, AspectraError, AspectraWarning, read_reviews

pytestmark = pytest.mark.slow

TEXTS = ["Delicious pizza, but our waiter was rude.", None, "Far too expensive."]
LONG = 2**60 + 1


@pytest.fixture(scope="module")
def model(demo_model):
    return AspectExtractor.load(demo_model)


@pytest.fixture(scope="module")
def export(demo_reviews):
    return pd.read_csv(demo_reviews, parse_dates=["date"])


@pytest.fixture(scope="module")
def from_file(model, demo_reviews):
    return model.report(demo_reviews)


def as_polars(frame):
    return pl.DataFrame(frame.to_dict("list"))


@pytest.mark.parametrize("per_review", [False, True])
def test_a_frame_holds_the_table_that_the_command_writes(
    per_review, model, export, demo_model, demo_reviews, run, tmp_path
):
    flag = "--per-review" if per_review else "--explain"
    assert run("extract", demo_model, demo_reviews, flag, "-o", tmp_path / "t.parquet").code == 0
    written = pl.read_parquet(tmp_path / "t.parquet")
    options = {"per_review": per_review, "explain": not per_review}
    for given in (demo_reviews, as_polars(export), as_polars(export).lazy()):
        assert model.extract_frame(given, **options).equals(written)
    found = model.extract_frame(export, **options)
    assert found.astype(object).where(found.notna(), None).to_dict("records") == written.to_dicts()


@pytest.mark.filterwarnings("ignore::aspectra.AspectraWarning")
@pytest.mark.parametrize(
    ("given", "keys"),
    [
        (pd.DataFrame({"review_id": [LONG, 8, 9], "text": TEXTS}, index=[5, 5, 1]), [LONG, 9]),
        (pd.DataFrame({"review_id": [7, 8, 9], "text": TEXTS}).set_index("review_id"), [7, 9]),
        (pd.DataFrame({"review_id": [3, 3, 1], "text": TEXTS}, index=[30, 20, 10]), [30, 10]),
        (pd.DataFrame({"stars": [3, 4, 1], "text": TEXTS}, index=[3, 2, 1]), [3, 1]),
        (pd.DataFrame({"stars": [3, 4, 1], "text": TEXTS}, index=[5, 5, 1]), [0, 2]),
        (pd.Series(TEXTS, index=["c", "b", "a"]), ["c", "a"]),
        (pd.Series(TEXTS, pd.MultiIndex.from_arrays([[1, 1, 2], [*"aba"]])), [(1, "a"), (2, "a")]),
        (pl.DataFrame({"id": [7, 8, 9], "text": TEXTS}), [7, 9]),
        (pl.DataFrame({"stars": [3, 4, 1], "text": TEXTS}), [0, 2]),
        (pl.DataFrame({"id": [None, 8, 9], "text": TEXTS}), [0, 2]),
        (pl.DataFrame({"id": [7, 8, 9], "text": TEXTS}).select(review=pl.struct("id", "text"), n=1), [0, 2]),
        (pl.Series(TEXTS), [0, 2]),
        (TEXTS, ["1", "3"]),
    ],
)
def test_each_span_has_its_rows_key(given, keys, model):
    found = model.extract_frame(given)
    assert list(found["aspect"]) == ["food", "service", "price"]
    assert list(found["id"]) == [keys[0], *keys]
    if isinstance(given, pd.DataFrame | pd.Series):
        assert found.index.equals(given.index[[0, 0, 2]])
        assert model.extract_frame(given, per_review=True).index.equals(given.index)
    else:
        assert isinstance(found, pl.DataFrame)


@pytest.mark.parametrize("kind", [pl.UInt8, pl.String, pl.Categorical])
def test_a_key_keeps_its_type(kind, model):
    given = pl.DataFrame({"id": ["7", "8"], "text": TEXTS[::2]}).cast({"id": kind})
    assert given.join(model.extract_frame(given), on="id", maintain_order="left")["aspect"][-1] == "price"


@pytest.mark.filterwarnings("ignore::aspectra.AspectraWarning")
def test_no_rows_and_no_spans_give_a_frame_that_still_joins(model):
    columns = {"id": [7, 8], "text": ["", "?"], "stars": [1, 2]}
    header = model.extract_frame(TEXTS).columns
    for given in (pd.DataFrame(columns), pd.DataFrame(columns)[:0], pl.DataFrame(columns)[:0]):
        found = model.extract_frame(given)
        assert (type(found), len(found), list(found.columns)) == (type(given), 0, header)
    assert pl.DataFrame(columns).join(model.extract_frame(pl.DataFrame(columns)), on="id").is_empty()


@pytest.mark.parametrize(
    "make",
    [
        lambda frame: frame.set_index("id"),
        lambda frame: frame.set_index("date").rename_axis(None).tz_localize("Asia/Tokyo"),
        lambda frame: frame.set_index(["id", "date"]),
        lambda frame: frame.set_index(["id", "date"], drop=False).drop(columns="date"),
        lambda frame: as_polars(frame).lazy(),
    ],
)
def test_a_frames_report_is_its_files(make, model, export, from_file):
    tables = model.report(make(export))
    for name in ("problems", "trends", "entities", "rating_effects"):
        assert tables[name] == from_file[name]


def test_a_column_keeps_the_dates_of_its_index(model, export, from_file):
    assert model.report(export.set_index("date")["text"])["trends"] == from_file["trends"]


def test_a_frames_model_is_its_files(export, demo_reviews):
    quick = AspectExtractor(model="lda", n_topics=4, iterations=2, grain=0)
    assert quick.fit(export)._fitted().to_bytes() == quick.fit(demo_reviews)._fitted().to_bytes()
    assert quick.score(as_polars(export).lazy()) == quick.score(demo_reviews)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("overlap", [0, 5])
def test_the_reports_tables_are_frames_whose_quotes_lead_to_their_rows(kind, has_ids, overlap, model, export):
    given = export.set_axis(range(2 * len(export), 0, -2)).assign(id=range(LONG, LONG + len(export)))
    given = pd.concat([given[:overlap].set_axis(range(1, 2 * overlap, 2)), given])
    given = given if has_ids else given.drop(columns="id")
    keys = (
        given["id"] if has_ids and not overlap else given.index if kind is pd.DataFrame else range(len(given))
    )
    texts = dict(zip(keys, given["text"], strict=True))
    tables = model.report(given if kind is pd.DataFrame else as_polars(given))
    for name, rows in tables.items():
        frame = tables.frame(name)
        assert (type(frame), len(frame)) == (kind, len(rows))
        assert all(list(frame.columns) == list(row) for row in rows)
    assert not tables["emerging"] and "complaint_share" in tables.frame("emerging").columns
    for frame in map(tables.frame, ("quotes", "themes")):
        pairs = [pair for pair in zip(frame["quote"], frame["review_id"], strict=True) if pair[1] is not None]
        assert len(pairs) > 5 and all(quote.strip("…") in texts[key] for quote, key in pairs)
    assert isinstance(tables.frame("trends")["first_date"][0], date)


@pytest.mark.filterwarnings("ignore:.*is repeated")
@pytest.mark.parametrize("make", [pd.DataFrame, as_polars, lambda frame: frame.set_index("id")])
@pytest.mark.parametrize("dedupe", [True, False])
def test_a_report_and_the_spans_share_their_keys_when_rows_repeat(make, dedupe, model, export):
    given = pd.concat([export[:60], export[:60]], ignore_index=True)
    quotes = model.report(make(given), dedupe=dedupe).frame("quotes")
    keys = list(quotes["review_id"])
    assert keys and set(keys) <= set(model.extract_frame(make(given))["id"])
    assert all(
        quote.strip("…") in given["text"][key] for quote, key in zip(quotes["quote"], keys, strict=True)
    )
    assert not dedupe or max(keys) < 60


def test_spans_are_grouped_and_joined_by_an_id_that_was_the_index(model):
    given = pd.DataFrame({"id": [7, 8, 9], "comment": TEXTS, "shop": [*"abc"]}).set_index("id")
    with pytest.warns(AspectraWarning, match="nothing in"):
        found = model.extract_frame(given)
    assert found.groupby("id").size().to_dict() == {7: 2, 9: 1}
    assert list(found.join(given)["shop"]) == list(found.merge(given, on="id")["shop"]) == [*"aac"]


def test_the_tables_are_still_a_plain_dict(from_file):
    assert json.loads(json.dumps(from_file)) == from_file
    assert pickle.loads(pickle.dumps(from_file)).frame("problems").to_dicts() == from_file["problems"]
    with pytest.raises(AspectraError, match=r"no table 'problem'. It has .*problems"):
        from_file.frame("problem")


def test_a_notebook_shows_the_first_screen_with_users_text_as_text(model, demo_reviews):
    name = "<img src=x> *food* [a](http://b.example) $1$"
    renamed = pickle.loads(pickle.dumps(model)).edit(rename={"food": name})
    tables = renamed.report(read_reviews(demo_reviews, dates=True))
    screen = ElementTree.fromstring(tables._repr_html_())
    shown = [each.text.replace("\u2060", "") for each in screen.findall("ol/li/strong")]
    assert shown == [row["theme"] or row["aspect"] for row in tables["problems"][:10]] and name in shown
    assert not {each.tag for each in screen.iter()} & {"img", "a", "em"}


def test_faults_are_named(model):
    with pytest.raises(AspectraError, match="`explain`"):
        model.extract_frame(TEXTS, per_review=True, explain=True)
    with pytest.warns(AspectraWarning, match="is repeated"):
        model.extract_frame(pd.DataFrame({"id": [1, 1], "text": ["Cold soup.", "Rude staff."]}))
