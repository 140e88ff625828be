import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aspectra.text.markup import mask
from aspectra.text.words import clauses, forms_of, normalise, sentences, split_words

FRAGMENTS = ["Good", "l'eau", "房间", "很好", "อร่อย", "है", "방", "🍣", "3.5", "\u0301", "\u200d", "\ud83d"]
FRAGMENTS += [" ", ". ", "。", ",", "-", "'", '"', "\r\n", "<br>", "&amp;", "&#233;", "http://a.example/b"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=15).map("".join)


def cut(text, ranges):
    return [text[start:end] for start, end in ranges]


def spellings(text):
    words = split_words([text])
    return cut(text, zip(words.starts, words.ends, strict=True))


def rows(texts):
    words = split_words(texts)
    forms = [words.forms[number] for number in words.numbers]
    table = list(zip(forms, words.gaps, words.starts, words.ends, strict=True))
    return [table[low:high] for low, high in pairwise(words.review_start)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Didn’t pay $1,200.50 for 'wi-fi'!", "Didn’t pay $ 1,200.50 for wi fi"),
        ("房间很干净，价格不好。", "房间 很 干净 价格 不好"),
        ("部屋はきれい、スタッフの対応", "部屋 は きれい スタッフ の 対応"),
        ("ｶﾞｲﾄﾞの対応", "ｶﾞｲﾄﾞ の 対応"),
        ("พนักงานบริการไม่ดี", "พนักงาน บริการ ไม่ ดี"),
        ("कमरा साफ़ था।", "कमरा साफ़ था"),
        ("الغرفة نظيفة، جيِّد", "الغرفة نظيفة جيِّد"),
        ("방은 깨끗했어요.", "방은 깨끗했어요"),
        ("Всё чисто—спасибо", "Всё чисто спасибо"),
        ("İstanbul'da kahvaltı", "İstanbul'da kahvaltı"),
        ("🍣🍣🍣🍣 房间干净 ok👍🏽", "🍣 🍣 🍣 🍣 房间 干净 ok 👍🏽"),
        ("iPhone15价格", "iPhone15 价格"),
        ("... !!", ""),
    ],
)
def test_words_in_any_script(text, words):
    assert spellings(text) == words.split()


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Lee paid 3.50, e.g. in cash.", '"Never again!"', "we left."],
        ["房间很干净。", "价格太贵了！"],
        ["कमरा साफ़ था।", "खाना ठंडा है.", "सेवा अच्छी थी"],
        ["هل السعر مناسب؟", "نعم."],
        ["맛 굿.", "배송 빨라요."],
        ["¿Es caro?", "¡No!"],
    ],
)
def test_sentences(parts):
    text = " ".join(parts)
    assert cut(text, sentences(text)) == parts


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "<br>", "<BR />", "</p><p>", "&lt;br&gt;"])
def test_a_line_ends_a_sentence_unless_it_was_only_wrapped(end):
    text = end.join(["Good", "food", "Slow staff", "배송 빨라요"])
    assert cut(text, sentences(text)) == [f"Good{end}food", "Slow staff", "배송 빨라요"]


@pytest.mark.parametrize(
    ("language", "parts"),
    [
        (None, ["Good stir-fry, ", "cheap ", "but slow."]),
        ("de", ["Gut ", "aber teuer."]),
        ("zh", ["房间干净、", "安静", "但是价格不好。"]),
        ("th", ["อาหารอร่อย ", "พนักงานดี"]),
    ],
)
def test_clauses(language, parts):
    text = "".join(parts)
    assert cut(text, clauses(text, language)) == [part.strip() for part in parts]


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("Caf&eacute; didn&#39;t&nbsp;open", "café didn't open"),
        ("fish &amp;amp; chips", "fish chips"),
        ('<a href="/x?a=1&amp;b=2">nice</a> <b>view</b>', "nice view"),
        ("see https://shop.example/a?b=c, or www.shop.example. Awww.", "see or awww"),
        ("SEE WWW.SHOP.EXAMPLE", "see"),
        ("Www.shop.example has it", "has it"),
        ("房间http://a.example/b价格", "房间 价格"),
        ("R&D; price <a lot, size> ok &notice;", "r d price a lot size ok notice"),
        ("ＷｉＦｉ break\u00adfast جـــدا", "wifi breakfast جدا"),
    ],
)
def test_markup_and_typography_make_no_words(marked, plain):
    assert forms_of(marked) == plain.split()


def test_offsets_point_at_the_original_entities():
    assert spellings("<p>Caf&eacute; &amp; bar</p>") == ["Caf&eacute;", "bar"]


@pytest.mark.parametrize(
    "text", ["Điện thoại rất đẹp. Ở đây rẻ", "Été à l'hôtel", "방은 좋아요", "ガイドが親切"]
)
def test_decomposed_accents_give_the_same_words_and_gaps(text):
    composed, decomposed = rows([text, unicodedata.normalize("NFD", text)])
    assert [row[:2] for row in decomposed] == [row[:2] for row in composed]


def test_accents_are_kept():
    assert forms_of("Má mà MA") == ["má", "mà", "ma"]


@given(TEXTS)
def test_offsets_are_exact(text):
    (words,) = rows([text])
    offsets = [offset for *_, start, end in words for offset in (start, end)]
    assert offsets == sorted(offsets) and len(mask(text)) == len(text)
    for form, _, start, end in words:
        assert form and form == normalise(mask(text)[start:end])


@given(TEXTS)
def test_clauses_do_not_overlap_and_hold_every_word(text):
    ranges = clauses(text)
    assert all(end <= start for (_, end), (start, _) in pairwise(ranges))
    for *_, start, end in rows([text])[0]:
        assert any(low <= start and end <= high <= len(text) for low, high in ranges)


@given(st.lists(TEXTS, max_size=4))
def test_a_text_is_split_alike_in_any_batch(texts):
    assert rows(texts) == [rows([text])[0] for text in texts]
