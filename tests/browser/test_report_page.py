"""The report in real Chromium. The fixtures fail a test on any console error or outside request."""

import datetime

import pytest
from playwright.sync_api import expect

from aspectra import Annotation, Span
from tests.report.planted import PlantedModel

HOSTILE = "</script><img src=x onerror=alert(1)>\"'<!--<script>&amp;{{7*7}}"
PHONE = {"width": 360, "height": 740}
ARABIC = "الطعام لذيذ جدا"


def shop_reviews(model):
    """120 reviews over four months. All praise the food; the 40 of North complain of the service."""
    return [
        model.review(
            ("food", "positive", "Crème brûlée 🍮 was fresh" if i % 10 == 0 else "fresh bread"),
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
    model = PlantedModel()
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
    expect(page.locator(".rank .name")).to_have_text(["food", "service"])
    expect(page.locator(".rank b")).to_have_text(["100%", "67%"])
    expect(page.locator("#overview .voice.negative q")).to_have_text("rude waiter")
    expect(page.locator("#overview .voice.positive q").last).to_be_in_viewport(ratio=1)


def test_the_model_is_laid_open(show, shop):
    page = show(shop)
    expect(page.locator("#aspect-0 .subtopics p")).to_have_text(["100%food"])
    expect(page.locator("#diagnostics .intro")).to_contain_text("leave out the model's own errors")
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
    for target, count in [
        (".rank .bar .negative", 40),
        (".chart.mention_share rect >> nth=1", 30),
        (".chart.negative_share rect >> nth=-1", 10),
        (".plot a.negative", 40),
        ("tr[data-entity=South] td a >> nth=1", 40),
        (".chips a >> text=rude", 40),
    ]:
        page.click(target)
        expect(page.locator("#review-count")).to_have_text(f"{count} of 120 reviews")
        expect(page.locator("#review-count")).to_be_in_viewport()


def test_entities_sort_by_a_heading(show, shop):
    page = show(shop)
    page.click(".matrix button >> text=Rating")
    expect(page.locator(".matrix tbody th")).to_have_text(["South", "West", "North"])
    page.click(".matrix button >> text=service")
    expect(page.locator(".matrix tbody th")).to_have_text(["North", "South", "West"])


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1280, "height": 800}])
def test_the_entities_figures_stand_under_their_headings_on_one_scale(show, shop, viewport):
    page = show(shop, viewport=viewport)
    edges = page.locator(".matrix tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.getBoundingClientRect().x))"
    )
    assert edges == [edges[0]] * 5
    expect(page.locator(".everyone .count")).to_have_text(["120", "3.2"])
    assert len(set(page.locator(".matrix td a").evaluate_all("bars => bars.map(a => a.offsetWidth)"))) == 1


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
    for selector in (".rank .name", "#overview q", "#trends .name", "#ratings .name", ".review .entity"):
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
    expect(page.locator("nav a")).to_have_text(["Overview", "Aspects", "Reviews", "Diagnostics"])
    expect(page.locator("#review-count")).to_have_text("1 review")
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
    page = show(model.report(reviews), viewport=PHONE)
    assert overflow(page) == 0
    expect(page.locator(".rank .bar:visible")).to_have_count(9)
    expect(page.locator(".matrix tbody tr:visible")).to_have_count(15)
    page.check("#all-entities")
    expect(page.locator(".matrix tbody tr").last).to_be_visible()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".rank .bar:visible")).to_have_count(30)
    assert overflow(page) == 0
