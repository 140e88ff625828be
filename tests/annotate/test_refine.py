"""The refining page's actions, with the real model."""

import json
from dataclasses import replace

import numpy as np
import pytest

from aspectra import AspectraError, Guidance, read_annotations, read_aspects, read_reviews
from aspectra.annotate.refine.board import LEFT, Board
from aspectra.annotate.refine.checking import answer_of
from aspectra.annotate.refine.files import Files
from aspectra.annotate.refine.groups import details
from aspectra.annotate.refine.opening import files_for, open_workshop
from aspectra.annotate.refine.page import RefinePage
from aspectra.annotate.refine.workshop import Fitting, Workshop
from aspectra.formats.annotations import write_annotations
from aspectra.formats.aspects import write_aspects
from aspectra.pipeline.editing import Edits, edited
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.records import Annotation, Span
from aspectra.settings import Settings
from tests.annotate.helpers import Client, fixed_worker, records, write_reviews
from tests.annotate.planted import REVIEWS, TRUTH, holders, refit, workshop

pytestmark = pytest.mark.slow

TRUTH_OF = {review.text: planted for review, planted in zip(REVIEWS, TRUTH, strict=True)}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A model with one problem for each that is planted."""
    board = workshop(tmp_path_factory.mktemp("first")).board
    assert len({*holders(board).values()} - {LEFT}) == 5
    return board


@pytest.fixture
def shop(tmp_path, first):
    return workshop(tmp_path, first)


@pytest.fixture
def names(first):
    return holders(first)


class Page(Client):
    def __init__(self, shop):
        super().__init__(RefinePage(shop, {}, None))
        self.shop = shop

    def edit(self, kind, status=200, **arguments):
        response = self.attempt("edit", kind=kind, arguments=arguments)
        assert response.status_code == status, response.text

    def rows(self):
        return {row["name"]: row for row in self("overview")["problems"]}

    def fill(self, names, count):
        """As `check` up to this many, but at one stroke."""
        problems, checking = self.shop.board.problems, self.shop.checking
        reviews = [row.review for row in checking.rows[len(checking.store.entries()) : count]]
        answers = [
            answer_of(each, problems, {names.get(TRUTH_OF[each.text])} & {*problems}) for each in reviews
        ]
        checking.store.add(answers)

    def check(self, names, count):
        """Ticks each review's planted problem. Gives what was asked."""
        asked = []
        for _ in range(count):
            asked.append(shown := self("next_check"))
            ticked = {names.get(TRUTH_OF[shown["text"]])} & {*shown["asked"]}
            self("check", key=shown["key"], asked=shown["asked"], ticked=[*ticked])
        return asked


@pytest.fixture
def page(shop):
    return Page(shop)


def test_only_the_page_itself_gets_in(page, shop, names):
    dropping = {"kind": "merge", "arguments": {"problem": names["late"]}}
    assert page.post("/api/edit", json=dropping, params={"token": ""}).status_code == 403
    page.edit("_rename", 400, old=names["late"], new="post")
    assert not any(path.exists() for path in shop.files.paths)


def test_edits_count_at_once_and_a_refit_keeps_them(page, shop, names):
    before = page.rows()
    page.edit("rename", problem=names["late"], name="<b>zzz")
    page.edit("merge", problem=names["loud"], to=names["dirty"])
    page.edit("merge", problem=names["dear"])
    wanted = {**names, "late": "<b>zzz", "loud": names["dirty"], "dear": ""}
    quick = page.rows()
    assert holders(shop.board) == wanted
    assert quick[names["dirty"]]["count"] == before[names["dirty"]]["count"] + before[names["loud"]]["count"]

    # The refit waits to be asked for.
    shop.learner.result = shop.fitting(shop.lesson)
    assert (page("state")["fresh"], page.rows()) == (True, quick)
    page("catch_up")
    assert (page("state")["fresh"], holders(shop.board)) == (False, wanted)
    assert page.rows().keys() == quick.keys()
    assert page.rows()["<b>zzz"]["count"] == pytest.approx(before[names["late"]]["count"], rel=0.1)
    # What was dropped does not come back to the report as a theme.
    subject = shop.subject()
    assert {subject.items[item].name for item in subject.problems} <= quick.keys()


def test_a_merged_problem_is_a_theme_that_can_be_moved_and_made_a_problem(page, shop, names):
    page.edit("merge", problem=names["loud"], to=names["dirty"])
    page.edit("move", problem=names["dirty"], theme=names["loud"], to=names["rude"], name="din")
    assert holders(shop.board) == holders(refit(shop)) == {**names, "loud": names["rude"]}
    assert "din" in [theme["name"] for theme in page("detail", problem=names["rude"])["themes"]]
    page.edit("promote", problem=names["rude"], theme="din", name="racket")
    assert holders(refit(shop)) == {**names, "loud": "racket"}
    assert read_aspects(shop.files.guidance.path).homes == {}


def test_a_split_finds_the_parts_and_only_ticked_checks_are_asked_again(page, shop, names):
    page.fill(names, 30)
    page.edit("merge", problem=names["loud"], to=names["late"])
    assert page.rows()[names["late"]]["checked"]
    parts = page("parts", problem=names["late"], count=2)
    page.edit(
        "split",
        problem=names["late"],
        parts=[parts[0] | {"name": "a"}, parts[1] | {"name": "b"}],
    )
    wanted = holders(shop.board)
    assert ({wanted["late"], wanted["loud"]}, holders(refit(shop))) == ({"a", "b"}, wanted)

    ticked = [each for each in records(shop.files.checks.path) if TRUTH_OF[each["text"]] in ("late", "loud")]
    rows = page.rows()
    assert (rows["a"]["checked"], rows["a"]["needs"], rows[names["rude"]]["checked"]) == (
        False,
        len(ticked),
        True,
    )
    again = page.check(wanted, len(ticked))
    assert [(each["text"], each["asked"]) for each in again] == [
        (each["text"], ["a", "b"]) for each in ticked
    ]
    assert (page.rows()["a"]["checked"], page("next_check")["again"]) == (True, False)


def test_a_problem_is_found_by_meaning_and_needs_every_check_again(page, shop, names):
    page.fill(names, 12)
    page.edit("merge", problem=names["dirty"])
    found = page("search", words="unclean restroom")
    assert found["words"]["count"] == 0
    assert {TRUTH[each["number"]] for each in found["meaning"]["reviews"]} == {"dirty"}
    assert page("search", words="FILTHY")["words"]["count"] == sum("filthy" in text for text in TRUTH_OF)
    page.edit("add", name="hygiene", description="unclean restroom")
    assert (page.rows()["hygiene"]["count"], page.rows()["hygiene"]["needs"]) == (
        found["meaning"]["count"],
        12,
    )
    board = refit(shop)
    assert {TRUTH[number] for number in board.complaints.reviews[board.rows("hygiene")]} == {"dirty"}


def test_what_is_left_comes_in_groups_that_stay_as_others_are_placed(tmp_path):
    listed = {"late": "slow delivery", "rude": "rude staff", "dear": "high prices", LEFT: ""}
    write_aspects(Guidance(descriptions=listed), tmp_path / "m.aspects.toml")
    page = Page(shop := workshop(tmp_path))
    largest, *rest = page("detail", problem=LEFT)["themes"]
    assert largest["count"] >= rest[0]["count"]
    page.edit("promote", problem=LEFT, theme=largest["name"], name="new")
    assert (page.rows()["new"]["count"], page("detail", problem=LEFT)["themes"]) == (
        largest["count"],
        rest,
    )
    (planted,) = {TRUTH[each["number"]] for each in page("detail", problem="new")["reviews"]}
    assert holders(refit(shop))[planted] == "new"


def test_a_rename_changes_nothing_else(page, shop, names, first):
    page.edit("rename", problem=names["late"], name="cold food")
    assert refit(shop).model.model.config == first.model.model.config
    assert holders(shop.board) == {**names, "late": "cold food"}


def test_undo_takes_back_each_change_in_the_files_too(page, shop, names):
    states = []
    for body in (
        {"kind": "rename", "problem": names["late"], "name": "post"},
        {"kind": "teach", "problem": "post", "answers": {3: True}},
        {"kind": "merge", "problem": "post", "to": names["rude"]},
        {"kind": "merge", "problem": names["rude"]},
    ):
        states.append((page.rows(), shop.files.contents()))
        page.edit(**body)
    for state in reversed(states):
        page("undo")
        assert (page.rows(), shop.files.contents()) == state
    assert page.attempt("undo").status_code == 400

    page.edit("merge", problem=names["late"])
    shop.files.guidance.path.write_text(mine := shop.files.guidance.path.read_text() + "# Mine\n")
    assert page.attempt("undo").status_code == 409
    assert shop.files.guidance.path.read_text() == mine


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"kind": "rename", "name": " "}, 400),
        ({"kind": "rename", "name": "Other Complaints"}, 400),
        ({"kind": "add", "name": "🙂"}, 400),
        ({"kind": "merge", "to": "gone"}, 409),
        ({"kind": "split", "parts": [{"name": "a"}, {"name": "A"}]}, 400),
        ({"kind": "promote", "theme": "gone"}, 409),
    ],
)
def test_a_refused_edit_changes_nothing(page, shop, names, body, status):
    page.edit(status=status, **body, **({} if body["kind"] == "add" else {"problem": names["late"]}))
    assert (any(path.exists() for path in shop.files.paths), page("state")["undo"]) == (False, None)


def test_a_change_that_a_kill_cut_short_is_taken_back(page, shop, names, tmp_path):
    page.edit("teach", problem=names["late"], answers={3: True})
    before, killed = shop.files.contents(), shop.files.changing()
    killed.__enter__()
    shop.files.labels.rename(names["late"], "post")
    assert shop.files.contents() != before
    Files(shop.files.model, shop.files.guidance.path).recover()
    assert shop.files.contents() == before


def test_answers_speak_of_one_problem_and_teach_it(page, shop, names, run, tmp_path):
    asked = []
    for _ in range(20):
        asked.append(number := page("question", problem=names["rude"])["number"])
        page.edit("teach", problem=names["rude"], answers={number: TRUTH[number] == "rude"})
    assert len(set(asked)) == 20
    saved = read_annotations(shop.files.labels.path)
    assert {(*each.asked, each.extra["chosen_by"]) for each in saved} == {(names["rude"], "model")}
    assert "no" in {"yes" if each.review_labels else "no" for each in saved}
    assert holders(refit(shop)) == names
    assert not any(row["checked"] for row in page.rows().values())

    # Now the user counts noise as rudeness.
    for number in [number for number, planted in enumerate(TRUTH) if planted == "loud"][:15]:
        page.edit("teach", problem=names["rude"], answers={number: True})
    assert holders(shop.board) == holders(refit(shop)) == (wanted := {**names, "loud": names["rude"]})

    # An update with next month's reviews keeps what was taught.
    may = write_reviews(tmp_path / "may.jsonl", [each.text.replace("Visit", "Day") for each in REVIEWS[:99]])
    assert run("fit", may, "--update", shop.files.model, "-o", tmp_path / "may.aspectra").code == 0
    model = FittedModel.load(tmp_path / "may.aspectra")
    assert holders(Board.of(model, shop.lesson, REVIEWS, 1)) == wanted


def test_checks_narrow_the_ranges_until_more_is_not_worth_it(page, names):
    page.fill(names, 29)
    assert not page.rows()[names["late"]]["checked"]
    page.check(names, 1)
    early = page.rows()[names["late"]]
    assert (early["checked"], page("overview")["checks"]["enough"]) == (True, False)
    page.fill(names, 150)
    page.edit("rename", problem=names["late"], name="post")
    late = page.rows()["post"]
    assert late["checked"]
    assert late["high"] - late["low"] < (early["high"] - early["low"]) / 2
    assert late["low"] <= TRUTH.count("late") / len(TRUTH) <= late["high"]
    assert page("overview")["checks"]["enough"]


def test_checks_of_another_export_are_set_aside(page, shop, names):
    page.fill(names, 12)
    saved = records(shop.files.checks.path)
    others = replace(shop.fitting, reviews=[replace(each, text=f"{each.text} In May.") for each in REVIEWS])
    later = Workshop(others, shop.files, fixed_worker())
    refit(later)
    with pytest.warns(Warning, match="12 checks of another sample"):
        assert later.checking.usable() == []
    assert records(shop.files.named("checked-earlier.jsonl")) == saved


def test_fit_and_report_give_the_pages_figures(page, shop, names, run, tmp_path):
    page.edit("rename", problem=names["late"], name="post")
    page.edit("merge", problem=names["loud"], to=names["dirty"])
    page.edit("teach", problem="post", answers={TRUTH.index("late"): True})
    page.edit("teach", problem="post", answers={TRUTH.index("rude"): False})
    page.fill({**names, "late": "post", "loud": names["dirty"]}, 30)
    refit(shop)
    files, reviews = shop.files, write_reviews(tmp_path / "reviews.jsonl", TRUTH_OF)
    labels = ["--annotations", files.labels.path]
    assert (
        run("fit", reviews, *labels, "--aspects", files.guidance.path, "-o", tmp_path / "again.aspectra").code
        == 0
    )
    shown = {
        name: [row["count"], *(round(row[key], 4) for key in ("value", "low", "high"))]
        for name, row in page.rows().items()
    }
    keys = ("complaints", "complaint_share", "complaint_low", "complaint_high")
    for arguments in ([files.model], [tmp_path / "again.aspectra", *labels, "--checked", files.checks.path]):
        table = json.loads(run("report", *arguments, reviews, "--json").out)
        assert {
            row["aspect"]: [row[key] for key in keys] for row in table["aspects"] if not row["general"]
        } == shown

    # In a longer export, the checked reviews are no random sample.
    write_reviews(reviews, [*TRUTH_OF, "The courier was late again."])
    table = json.loads(run("report", files.model, reviews, "--json").out)
    assert {row["basis"] for row in table["problems"]} == {"model"}


def test_labels_follow_an_edit_or_the_refit_would_undo_it(tmp_path, first):
    def label(review, planted):
        name = "ambience" if planted in ("loud", "dirty") else planted
        return Annotation(
            review.id, review.text, [Span(0, review.text.index("."), name, "negative")] * bool(name)
        )

    files = Files(tmp_path / "m.aspectra", tmp_path / "m.aspects.toml")
    files.labels.add(map(label, REVIEWS[:100], TRUTH))
    shop = workshop(tmp_path)
    parts = [{"name": "din", "description": "noisy music"}, {"name": "dirt", "description": "dirty toilets"}]
    Page(shop).edit("split", problem="ambience", parts=parts)
    wanted = {"late": "late", "rude": "rude", "dear": "dear", "loud": "din", "dirty": "dirt"}
    assert {
        (TRUTH_OF[each.text], span.aspect) for each in files.labels.annotations() for span in each.spans
    } == {*wanted.items()}
    assert holders(refit(shop)) == wanted


def test_a_problem_that_the_labels_are_silent_on_is_added_beside_them(tmp_path):
    labelled = ("late", "rude", "dear")
    files = Files(tmp_path / "m.aspectra", tmp_path / "m.aspects.toml")
    labels = [
        Annotation(
            each.id, each.text, [Span(0, each.text.index("."), name, "negative")] if name in labelled else []
        )
        for each, name in zip(REVIEWS[:40], TRUTH, strict=False)
    ]
    files.labels.add(labels)
    page = Page(shop := workshop(tmp_path))
    for found in {*shop.board.problems} - {*labelled}:
        page.edit("merge", problem=found)
    page.edit("add", name="din", description="noisy music")
    assert not {*labelled} & {*files.guidance.read().centres}
    count, board = shop.board.size(shop.board.rows("din")), refit(shop)
    assert [holders(board)[name] for name in labelled] == [*labelled]
    assert {TRUTH[number] for number in board.complaints.reviews[board.rows("din")]} == {"loud"}
    assert board.size(board.rows("din")) == pytest.approx(count, rel=0.25)


def test_beside_marked_labels_a_refit_keeps_the_size_of_added_and_discovered_problems(tmp_path, data_dir):
    task, files = data_dir / "tasks" / "restaurants", Files(tmp_path / "m.aspectra")
    files.labels.add(read_annotations(task / "pool.jsonl")[:30])
    shop = Workshop(
        Fitting(read_reviews(task / "reviews.jsonl")[:1000], Settings(), 1), files, fixed_worker()
    )
    refit(shop)
    for name in ("waited a long time", "too loud"):
        shop.edit("add", name=name)
    names, boards = files.guidance.read().centres, (shop.board, refit(shop))
    shown, refitted = (np.array([board.size(board.rows(name)) for name in names]) for board in boards)
    assert np.abs(refitted - shown).sum() < 0.15 * shown.sum()


def test_it_starts_from_a_model_with_its_edits_and_resumes_after_a_kill(tmp_path, first, names):
    edits = Edits(rename=[(names["late"], "post")], merge=[(names["loud"], names["dirty"])])
    edits = edits._replace(rename_theme=[(next(iter(details(first, names["dear"]))), "the bill")])
    edited(first.model, edits).save(path := tmp_path / "m.aspectra")
    original = path.read_bytes()
    with open_workshop(REVIEWS, files_for(path, None, []), [], 0, 1) as shop:
        shop.finish()
        with (
            pytest.raises(AspectraError, match="another aspectra process"),
            open_workshop(REVIEWS, shop.files, [], 0, 1),
        ):
            pass
        shop.edit("rename", problem=names["rude"], name="manners")
    assert path.read_bytes() == (tmp_path / "m.before.aspectra").read_bytes() == original
    with open_workshop(REVIEWS, files_for(path, None, []), [], 0, 1) as shop:
        shop.finish()
        assert holders(shop.board) == {**names, "late": "post", "loud": names["dirty"], "rude": "manners"}
        assert "the bill" in details(shop.board, names["dear"])
    assert path.read_bytes() == shop.board.model.to_bytes()


def test_a_taught_model_is_copied_first_and_keeps_the_users_own_aspects(tmp_path):
    added, own = Guidance(descriptions={"noise": "Loud rooms"}), {"staff": ["rude"], "noise": []}
    labels = [Annotation("1", REVIEWS[0].text, [Span(0, 8, "noise", "negative")], labelled_by="model")]
    fit(REVIEWS, labels, replace(added, aspects=own), threads=1).save(path := tmp_path / "m.aspectra")
    write_aspects(added, tmp_path / "m.aspects.toml")
    write_annotations(labels, tmp_path / "m.taught.jsonl")
    original = path.read_bytes()
    with open_workshop(REVIEWS, files_for(path, None, []), [], 0, 1) as shop:
        shop.finish()
        assert shop.board.model.guidance.aspects == own
    assert (tmp_path / "m.before.aspectra").read_bytes() == original


@pytest.mark.parametrize("listed", [False, True])
def test_a_model_is_not_refined_without_the_labels_that_it_learnt_from(tmp_path, listed):
    if listed:
        write_aspects(Guidance({"a": []}), tmp_path / "m.aspects.toml")
    labels = [Annotation("1", REVIEWS[0].text, [Span(0, 8, "a", "negative")])]
    fit(REVIEWS, labels, Guidance(), threads=1).save(path := tmp_path / "m.aspectra")
    with (
        pytest.raises(AspectraError, match="1 annotated review"),
        open_workshop(REVIEWS, files_for(path, None, []), [], 0, 1),
    ):
        pass
