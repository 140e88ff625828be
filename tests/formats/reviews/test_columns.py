import json

import pytest

from aspectra import AspectraError, AspectraWarning
from aspectra.formats.reviews import ReadOptions
from aspectra.formats.reviews.columns import Sample
from aspectra.formats.reviews.table import Table

CELLS = {
    "text": ["The soup was cold and late.", "Lovely garden, kind staff.", "Too loud to talk."],
    "long": [
        f"Dear guest number {n}, thank you for writing. We are sorry, and hope to see you soon."
        for n in "123"
    ],
    "short": ["Never again", "Very nice", "So loud"],
    "id": ["R1", "R2", "R3"],
    "rating": ["1", "5", "5"],
    "count": ["0", "3", "2"],
    "date": ["2024-01-15", "2024-02-03", "2024-03-28"],
    "entity": ["Zum Löwen", "Zum Löwen", "Chez Marie"],
    "url": [f"https://example.com/reviews/{n * 90}" for n in "123"],
    "pros": ["Kind staff", "Big rooms", "The view"],
    "cons": ["Thin walls", "No lift", "The price"],
}
ROLES = ("text", "id", "rating", "date", "entity", "pros", "cons")


def choose(layout, **options):
    """Each column is `name=kind of cell`. A `!` marks a kind that is there to mislead."""
    columns = dict(column.split("=") for column in layout.split("|"))
    rows = [{name: CELLS[kind.rstrip("!")][n] for name, kind in columns.items()} for n in range(3)]
    return columns, Sample(Table("export", enumerate(rows, 1))).choose(ReadOptions(dates=True, **options))


@pytest.mark.parametrize(
    "layout",
    [
        "reviewerID=id!|asin=entity|reviewerName=short|helpful=count|reviewText=text|overall=rating|summary=short"
        "|unixReviewTime=date",
        "customer_id=id!|review_id=id|product_id=id!|product_title=entity|product_category=short|star_rating=rating"
        "|helpful_votes=count|review_headline=short|review_body=text|review_date=date",
        "Id=id|ProductId=entity|UserId=id!|ProfileName=short|Score=rating|Time=date|Summary=short|Text=text",
        "reviewId=id|userName=short|userImage=url|content=text|score=rating|thumbsUpCount=count|at=date"
        "|replyContent=long|repliedAt=date!",
        "Package Name=entity|App Version Name=id!|Review Last Update Date and Time=date!|Star Rating=rating"
        "|Review Submit Date and Time=date|Review Title=short|Review Text=text|Developer Reply Text=long"
        "|Review Link=url",
        "Review Id=id|Review Created (UTC)=date|Review Username=short|Review Title=short|Review Content=text"
        "|Review Stars=rating|Company Response=long|Company Reply Date (UTC)=date!|Location Name=entity",
        "place_name=entity|rating=count|reviews=count|review_rating=rating|review_text=text|owner_answer=long",
        "reviewId=id|reviewer.displayName=short|starRating=rating|comment=text|updateTime=date!|createTime=date"
        "|reviewReply.comment=long",
        "id=id|attributes.title=short|attributes.body=text|attributes.rating=rating|attributes.createdDate=date",
        "Hotel_Address=long|Review_Date=date|Average_Score=count|Hotel_Name=entity|Negative_Review=cons"
        "|Positive_Review=pros|Reviewer_Score=rating|Text=text",
        "Nr.=id|Produktname=entity|Bewertung=rating|Titel=short|Bewertungstext=text|Antwort des Händlers=long"
        "|Bewertungsdatum=date",
        "Sterne=rating|Bewertung=text|Antwort=long|Datum=date|Filiale=entity",
        "Établissement=entity|Note=rating|Titre=short|Avis=text|Réponse du propriétaire=long"
        "|Date de l'avis=date",
        "Calificacio\u0301n=rating|Título=short|Resen\u0303a=text|Respuesta=long|Fecha=date|Producto=entity",
        "Оценка=rating|Текст отзыва=text|Ответ магазина=long|Дата=date|Достоинства=pros|Недостатки=cons",
        "商品名称=entity|评分=rating|评论内容=text|商家回复=long|评论时间=date",
        "Sản phẩm=entity|Số sao=rating|Nội dung=text|Ngày=date",
        "Timestamp=date|How would you rate our hotel?=rating|What could our hotel do better?=text",
        "ResponseId=id|Response=text|url=url",
        "einkunn=rating|umsögn=text|dagsetning=date|slóð=url",
        "product description=long|product review=text|title=short",
        "review_author=short|customer_review=text|review_text_translated=long",
        "title=text|url=url|stars=rating",
    ],
)
def test_columns_of_real_exports_are_found(layout):
    columns, chosen = choose(layout)
    expected = dict.fromkeys(ROLES) | {kind: name for name, kind in columns.items() if kind in ROLES}
    assert {role: getattr(chosen, role) for role in ROLES} == expected | {"text": (expected["text"],)}


def test_pros_and_cons_are_the_text_where_there_is_no_body(read):
    (review,) = read("headline,pros,cons\nGood first job,Kind people,Low pay\n")
    assert (review.text, review.body) == ("Good first job\nKind people\nLow pay", (15, 34))
    assert (review.pros, review.cons) == ("Kind people", "Low pay")


@pytest.mark.parametrize(
    "layout", ["review=text|comment=long", "What was good?=text|What was bad?=long", "q1=pros|q2=cons"]
)
def test_an_ambiguous_text_lists_the_candidates_and_the_flag(layout):
    with pytest.raises(AspectraError, match="`text_columns`") as error:
        choose(layout)
    assert all(column.split("=")[0] in str(error.value) for column in layout.split("|"))


def test_an_ambiguous_rating_is_left_out_with_a_warning():
    with pytest.warns(AspectraWarning, match='"food rating" or "service rating".*`rating_column`'):
        _, chosen = choose("text=text|food rating=rating|service rating=count")
    assert chosen.rating is None


def test_a_category_named_like_the_text_does_not_hide_it(read):
    rows = "".join(f"Yes,Waited {n} minutes for a table\n" for n in range(10))
    with pytest.raises(AspectraError, match=r'"Feedback" .*"Yes".* or "Q7" .*"Waited'):
        read("Feedback,Q7\n" + rows)


def test_text_columns_are_joined_in_the_order_given(read):
    content = "Body,Title\nCold soup.,Never again\nNice view.,\n"
    reviews = read(content, text_columns=["title ", "1"])
    assert [review.text for review in reviews] == ["Never again\nCold soup.", "Nice view."]


def test_an_unknown_column_gets_near_matches(read):
    with pytest.raises(
        AspectraError, match=r'no column "ratng"\. Near matches: rating\. Give `rating_column`'
    ):
        read("text,rating\nGood,5\n", rating_column="ratng")


def test_other_columns_are_kept_on_request(read):
    record = {"id": "a", "text": "Good", "shop": {"zip": "01067"}, "votes": 3}
    (review,) = read(json.dumps(record), "reviews.jsonl", keep_columns=True)
    assert review.columns == {"shop.zip": "01067", "votes": 3}


@pytest.mark.parametrize(
    ("keyword", "message"), [("text_column", "Near matches: text_columns"), ("ids", "no keyword 'ids'")]
)
def test_only_the_documented_keywords_are_taken(read, keyword, message):
    with pytest.raises(TypeError, match=message):
        read("text\nGood\n", **{keyword: "text"})


@pytest.mark.parametrize("text", [2, [2], "2"])
def test_a_column_may_be_given_by_its_number(read, text):
    (review,) = read("a,b,c\n7,Good food,Fine wine\n", text_columns=text, id_column=1)
    assert (review.id, review.text) == ("7", "Good food")
