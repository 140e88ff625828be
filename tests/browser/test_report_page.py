"""The report in real Chromium and Firefox. A console error or an outside request fails a test."""

import datetime
import io
import re

import pypdf
import pytest
from playwright.sync_api import expect

from aspectra import Annotation, Span
from tests.report.planted import PlantedModel

pytestmark = pytest.mark.slow

HOSTILE = "</script><img src=x onerror=alert(1)>\"'<!--<script>&{{7*7}}"
PHONE = {"width": 360, "height": 740}
ARABIC = "الطعام لذيذ جدا"


def shop_reviews(model):
    """120 reviews over four months. All praise the food; the 40 of North complain of the service."""
    return [
        model.review(
            ("food", "positive", "Crème brûlée 🍮 was fresh" if i % 10 == 0 else "fresh bread"),
            *([("food", "neutral", "more soup, please")] if i % 20 == 0 else []),
            *([("service", "negative", "rude waiter")] if i % 3 == 0 else []),
            *([("service", "positive", "kind waiter")] if i % 3 == 1 else []),
            entity=("North", "South", "West")[i % 3],
            rating=(2, 5, 4)[i % 3] - i % 2,
            date=datetime.date(2024, 1 + i // 30, 5),
        )
        for i in range(120)
    ]


@pytest.fixture
def show(new_page, tmp_path):
    def open_report(report, **options):
        report.save(tmp_path / "report.html")
        page = new_page(**options)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return open_report


@pytest.fixture
def shop():
    model = PlantedModel(themes={"rude waiter": "service", "fresh bread": "food", "more soup": "food"})
    return model.report(shop_reviews(model))


def own_texts(locator):
    """Each span's text, less the tag that names its aspect."""
    return locator.evaluate_all(
        "marks => marks.map(mark => [...mark.childNodes].slice(0, -1).map(node => node.textContent).join(''))"
    )


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


def test_the_first_screen_has_the_answer_even_without_scripts(show, shop):
    page = show(shop, java_script_enabled=False)
    expect(page.locator(".fix h3")).to_have_text(["service"])
    expect(page.locator(".fix .details")).to_have_text("rude waiter")
    expect(page.locator(".fix q")).to_have_text("rude waiter")
    expect(page.locator(".fix .size")).to_have_text(re.compile(r"about 33% \(\d+ to \d+%\)\s+40 found"))
    expect(page.locator(".fix .course")).to_contain_text("No clear change 33% lately 33% before")
    expect(page.locator(".fix .rated")).to_have_text("1.5 ★ others 4.0", use_inner_text=True)
    expect(page.locator(".fix .where")).to_have_text("North 100%, others 0%", use_inner_text=True)
    expect(page.locator("#requests .entry b")).to_have_text(["more soup"])
    expect(page.locator("#loved .entry b")).to_have_text(["food"])
    expect(page.locator("#loved q")).to_be_in_viewport(ratio=1)
    assert not re.search(r"interval|span|topic|F1|regression", page.inner_text("#overview"))


def test_the_model_is_laid_open(show, shop):
    page = show(shop)
    expect(page.locator("#checking")).to_contain_text("in 10 such ranges held")
    expect(page.locator(".score b")).to_have_text(["71", "64"])
    expect(page.get_by_role("img", name="Log probability went from −8.00 to −7.00")).to_be_visible()
    expect(page.locator("#topic-map td:first-child")).to_have_text(["food", "service", "parking discovered"])
    expect(page.locator("#constraints td")).to_have_text(["must-link", "food, service", "0.04"])


def test_filters_and_search_narrow_the_list(show, shop):
    page = show(shop)
    count = page.locator("#review-count")
    expect(count).to_have_text("120 reviews")
    page.select_option("#filter-aspect", label="service")
    expect(count).to_have_text("80 of 120 reviews")
    page.select_option("#filter-sentiment", "positive")
    expect(count).to_have_text("40 of 120 reviews")
    page.click("#more-reviews")
    assert own_texts(page.locator("mark.span")) == ["kind waiter"] * 40
    page.select_option("#filter-entity", "North")
    expect(count).to_have_text("0 of 120 reviews")
    page.click("#clear-filters")
    page.fill("#filter-search", "BRULEE fresh")
    expect(count).to_have_text("12 of 120 reviews")
    expect(page.locator(".review").first.locator(".found")).to_have_text(["brûlée", "fresh"])


def test_clicking_a_chart_lists_the_reviews_that_it_counted(show, shop):
    page = show(shop)
    page.click("#aspect-1 summary")
    page.click("text=Mentions of any kind")
    for target, count in [
        (".fix .size", 40),
        (".fix .course a >> nth=0", 10),
        (".fix .course a >> nth=1", 30),
        (".fix .where a", 40),
        (".fix .quote", 1),
        ("#requests .line", 6),
        (".chart.mention_share rect >> nth=1", 30),
        (".chart.complaint_share rect >> nth=-1", 10),
        (".plot a.negative", 40),
        (".matrix th a >> text=South", 40),
        (".chips a >> text=rude", 40),
    ]:
        page.click(target)
        expect(page.locator("#review-count")).to_have_text(f"{count} of 120 reviews")
        expect(page.locator("#review-count")).to_be_in_viewport()


def test_a_cell_of_complaints_lists_only_complaints(show):
    model = PlantedModel()
    sides = ["negative", "positive", "positive", "neutral"]
    page = show(model.report([model.review(("food", sides[i % 4]), entity="AB"[i // 20]) for i in range(40)]))
    page.click(".matrix tbody td a")
    assert own_texts(page.locator("mark.span")) == ["food was bad"] * 5


def test_back_keeps_the_filters_and_the_list_in_step(show, shop):
    page = show(shop)

    def shows(count, theme="", entity="", search=""):
        expect(page.locator("#review-count")).to_have_text(count)
        expect(page.locator("#filter-theme :checked")).to_have_text(theme or "Any")
        expect(page.locator("#filter-entity")).to_have_value(entity)
        expect(page.locator("#filter-search")).to_have_value(search)

    page.click(".fix .details a")
    page.select_option("#filter-entity", "South")
    shows("0 of 120 reviews", "rude waiter", "South")
    page.type("#filter-search", "kind waiter")
    page.reload()
    shows("0 of 120 reviews", "rude waiter", "South", "kind waiter")
    page.go_back()
    shows("0 of 120 reviews", "rude waiter", "South")
    page.go_back()
    shows("40 of 120 reviews", "rude waiter")
    page.go_back()
    shows("120 reviews")
    expect(page.locator(".fix .size")).to_be_in_viewport()
    page.go_forward()
    shows("40 of 120 reviews", "rude waiter")


def test_going_to_another_section_keeps_the_filters(show, shop):
    page = show(shop)
    page.select_option("#filter-entity", "North")
    page.click("nav >> text=Every aspect")
    expect(page.locator("#aspects h2")).to_be_in_viewport()
    page.click("nav >> text=Reviews")
    expect(page.locator("#review-count")).to_be_in_viewport()
    expect(page.locator("#review-count")).to_have_text("40 of 120 reviews")
    expect(page.locator("#filter-entity")).to_have_value("North")


@pytest.fixture
def branches():
    """Ten aspects with long words, in 120 branches."""
    names = (
        "wait cancellations communication refunds accessibility cleanliness subscriptions app overbooking x"
    )
    model = PlantedModel(names.split())
    opinions = [(name, "negative") for name in model.names]
    return model, model.report(
        [model.review(*opinions[i % 7 :], entity=f"branch {i % 120}") for i in range(360)]
    )


def test_each_printed_page_of_a_table_has_its_headings_in_whole_words(show, branches):
    model, report = branches
    texts = [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(show(report).pdf())).pages]
    tables = [text for text in texts if len(re.findall(r"branch \d+", text)) > 3]
    assert len(tables) > 2
    for text in tables:
        assert [name for name in ("Name", "Reviews", *model.names) if name not in text] == []
    assert len({name for text in tables for name in re.findall(r"branch \d+", text)}) == 120


def test_a_long_table_keeps_its_headings_in_view_on_a_phone(show, branches):
    page = show(branches[1], viewport=PHONE)
    for row in (14, 100):
        page.locator(".matrix tbody tr").nth(row).locator("th").scroll_into_view_if_needed()
        expect(page.locator(".matrix th[scope=col]").first).to_be_in_viewport()
        page.check(".show-all input")


def test_search_goes_by_the_starts_of_words_and_ignores_the_shape_of_marks(show):
    model = PlantedModel()
    texts = [
        "the price",
        "fried rice",
        "it didn’t come",
        "it didn't stay",
        "价格太贵了wifi",
        "delayed (again)",
    ]
    page = show(model.report([model.review(("food", "negative", text)) for text in texts]))
    for query, found in [
        ("rice", ["rice"]),
        ("didn't", ["didn't", "didn’t"]),
        ("didn’t", ["didn't", "didn’t"]),
        ("贵", ["贵"]),
        ("wifi", ["wifi"]),
        ("delay (ag", ["(ag", "delay"]),
    ]:
        page.fill("#filter-search", query)
        assert sorted(page.locator(".found").all_text_contents()) == found


def test_escapes_and_line_breaks_are_shown_as_meant_and_stay_inert(show):
    model = PlantedModel()
    raw = "fish &amp; chips<br />&lt;img src=x onerror=alert(1)&gt;"
    page = show(
        model.report([model.review(("food", "negative", raw), ("service", "positive", "kind waiter"))])
    )
    expect(page.locator(".fix q")).to_have_text("fish & chips <img src=x onerror=alert(1)>")
    assert own_texts(page.locator("mark.span")) == [
        "fish & chips\n<img src=x onerror=alert(1)>",
        "kind waiter",
    ]
    assert page.locator("img").count() == 0


def test_groups_sort_by_a_heading_and_names_in_natural_order(show):
    model = PlantedModel()
    ratings = {"Store 10": 5, "Store 9": 1, "Store 100": 3}
    reviews = [
        model.review(("food", "negative" if rating < 3 else "positive"), entity=name, rating=rating)
        for name, rating in ratings.items()
    ]
    page = show(model.report(reviews))
    for heading, order in [("Rating", (10, 100, 9)), ("food", (9, 10, 100)), ("Name", (9, 10, 100))]:
        button = page.get_by_role("button", name=heading)
        button.press("Enter") if heading == "food" else button.click()
        expect(page.locator(".matrix tbody th")).to_have_text([f"Store {number}" for number in order])


def test_a_phone_shows_every_column_and_value_without_a_pointer(show, shop):
    page = show(shop, viewport=PHONE, has_touch=True)
    assert overflow(page) == 0
    expect(page.locator(".fix")).to_contain_text("Rated 1.5 ★ others 4.0 Worst: North", use_inner_text=True)
    table = page.locator(".matrix").last
    expect(table.locator(".everyone td:visible")).to_have_text(["120", "3.2", "33%40", "0"])
    edges = table.locator("tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.getBoundingClientRect().x))"
    )
    assert edges == [edges[0]] * 5
    page.tap(".values summary >> nth=0")
    expect(page.locator(".values td:visible").last).to_have_text("33%")
    expect(page.locator("#ratings .effect .small").first).to_contain_text("with complaint")
    assert page.locator("main [title]").count() == 0


def test_the_dark_theme_can_be_read_and_paper_stays_light(show, shop):
    page = show(shop, color_scheme="dark")

    def luminance(selector, part):
        colour = page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{part}")
        red, green, blue = ((int(value) / 255) ** 2.2 for value in re.findall(r"\d+", colour)[:3])
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    paper = luminance("body", "backgroundColor")
    for selector in (".fix h3", ".fix q", "#trust a", ".worse", ".better", ".chart"):
        assert luminance(selector, "color") / paper > 4.5
    page.emulate_media(media="print")
    assert luminance("body", "backgroundColor") > 1


def test_the_main_path_in_firefox(firefox, shop, tmp_path):
    shop.save(tmp_path / "report.html")
    firefox.goto((tmp_path / "report.html").as_uri())

    def counts(text):
        firefox.wait(f"document.getElementById('review-count').textContent === '{text}'")

    assert firefox.texts(".fix h3") == ["service"]
    firefox.click(".fix .size")
    counts("40 of 120 reviews")
    firefox.click("#filter-search")
    firefox.type("brulee")
    counts("4 of 120 reviews")
    assert firefox.texts(".found") == ["brûlée"] * 4
    firefox.evaluate("history.back()")
    counts("40 of 120 reviews")
    assert firefox.evaluate("document.getElementById('filter-search').value") == ""


def test_a_tag_stays_on_the_line_of_its_spans_last_word(show):
    model = PlantedModel()
    reviews = [
        model.review(*(("food", "positive", "good " * n + "soup!") for n in range(i, i + 8)))
        for i in range(10)
    ]
    page = show(model.report(reviews), viewport=PHONE)
    lines = page.locator("mark.span").evaluate_all(
        "marks => marks.map(mark => [...mark.getClientRects()].at(-1).width - mark.lastChild.offsetWidth)"
    )
    assert len(lines) == 80
    assert min(lines) > 20


def test_spans_topics_and_gold_sit_on_the_right_words_after_emoji(show):
    model = PlantedModel()
    review = model.review(("food", "positive", "🍣 sushi"), ("service", "negative", "rude waiter"))
    start = review.text.index("waiter")
    gold = Annotation("g", review.text, [Span(start, start + 6, "Staff")], unscored=[(6, 11)])
    page = show(model.report([review], gold=[gold]))
    assert own_texts(page.locator(".predicted mark")) == ["🍣 sushi", "rude waiter"]
    expect(page.locator(".predicted .tag")).to_have_text(["food +", "service −"])
    assert own_texts(page.locator(".annotated mark")) == ["waiter"]
    expect(page.locator(".annotated .tag")).to_have_text("Staff")
    expect(page.locator(".unscored")).to_have_text("𝒱isit")
    page.check("#show-topics")
    expect(page.locator(".word[data-topic='0']")).to_have_text(["🍣", "sushi"])
    expect(page.locator(".word[data-topic='1']")).to_have_text(["rude", "waiter"])


def test_markup_stays_text_everywhere(show):
    model = PlantedModel((HOSTILE, "__proto__"))
    reviews = [
        model.review(
            (HOSTILE, ("negative", "positive", "neutral")[i % 3], HOSTILE),
            ("__proto__", "positive"),
            id=HOSTILE,
            entity=f"{HOSTILE}{i % 2}",
            rating=i % 5,
            date=datetime.date(2024, 1 + i % 6, 1),
        )
        for i in range(60)
    ]
    gold = Annotation(HOSTILE, reviews[0].text, [Span(0, 5, HOSTILE + "!")])
    page = show(model.report(reviews, source=HOSTILE, gold=[gold]), viewport=PHONE)
    page.click(".matrix tbody th a >> nth=0")
    page.fill("#filter-search", "</script>")
    expect(page.locator("#review-count")).to_have_text("30 of 60 reviews")
    assert own_texts(page.locator("mark.span"))[0] == HOSTILE
    for selector in (".fix .name", "#overview q", "#trends .name", "#ratings .name", ".review .entity"):
        expect(page.locator(selector).first).to_contain_text(HOSTILE)
    assert page.title().endswith(HOSTILE)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
    assert overflow(page) == 0


def test_one_review_from_right_to_left(show):
    model = PlantedModel(("طعام", "خدمة"))
    review = model.review(("طعام", "positive", ARABIC))
    review.text = ARABIC
    model.spans[ARABIC] = [Span(0, 6, "طعام", "positive", ARABIC[:6])]
    page = show(model.report([review]), viewport=PHONE)
    expect(page.locator("nav a")).to_have_text(["Overview", "Every aspect", "Reviews", "How far to trust it"])
    expect(page.locator("#review-count")).to_have_text("1 review")
    expect(page.locator("#aspect-0 .subtopics p")).to_have_text(["100%طعام"])
    for selector in ("#overview q", ".review .text"):
        expect(page.locator(selector)).to_have_css("direction", "rtl")
    for selector in ("#filter-entity", "#filter-from"):
        expect(page.locator(selector)).to_be_hidden()


def test_thirty_aspects_and_hundreds_of_entities_fit_a_phone_and_print_whole(show):
    model = PlantedModel([f"a rather long aspect name {number}" for number in range(30)])
    reviews = [
        model.review(
            *(
                (model.names[(i + step) % 30], ("negative", "positive")[i * step % 7 > 2])
                for step in range(3)
            ),
            entity=f"branch {i % 300}",
            rating=i % 5,
            date=datetime.date(2024, 1 + i % 7, 1),
        )
        for i in range(600)
    ]
    page = show(model.report(reviews), viewport=PHONE, java_script_enabled=False)
    assert overflow(page) == 0
    rows = page.locator(".matrix tbody tr")
    expect(page.locator(".matrix tbody tr:visible")).to_have_count(3 * 15)
    assert rows.count() > 3 * 200
    expect(page.locator(".aspect .columns:visible")).to_have_count(0)
    page.set_viewport_size({"width": 688, "height": 1000})
    page.emulate_media(media="print")
    expect(page.locator(".matrix tbody tr:visible")).to_have_count(rows.count())
    expect(page.locator(".aspect .columns:visible")).to_have_count(30)
    expect(page.locator(".fix:visible")).to_have_count(25)
    assert overflow(page) == 0
