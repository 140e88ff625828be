import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspectra.text.private import MASK, full_names, masked

PRIVATE = """
jane.doe+shop@mail.example.co.uk; o'brien@example.com; jane (at) example.com; müller@bücher.example
555-0134; (415) 555-0134; +1 (415) 555-0134; +44 (0)20 7946 0958; 07700 900123; 415.555.0134; 06.12.34.56.78
06 12 34 56 78; 030/1234567; 0800 100 000; 4155550000; ０９０－１２３４－５６７８; 4111 1111 1111 1111
415 - 555 - 0134
123456; 112-1234567-1234567; ORD-2024-00123; 1Z999AA10123456784; AB123456; X4K9P2M7; 1234567-A
"""
HARMLESS = """
$1,299.99; 1.299,00 €; 150000đ; 1.500.000; 2 500 000 VND; Rs. 125499; 1,234,567; $1250-1475; 1200-1500; 250000
2024-03-12; 12/03/2024; 12.03.24; 12/03/2024 10:30; 2024-03-12T10:30:00Z; 12/03/2024-15/03/2024
3/12 3/14 3/15; March 12 2024; 2019-2020; 2018 2019 2020; 10:30-11:45; 10.30-11.45
UA1234; flight 1234; room 101; 10/10; 4.5/5
3 990 000; 10.490.000vnđ; 1920x1080; 10000mAh; WH-1000XM4
version 10.15.7; @united; dinner @ 7.30; 24/7; 99.99 129.99
"""


def listed(examples):
    return examples.strip().replace("\n", "; ").split("; ")


@pytest.mark.parametrize("detail", listed(PRIVATE))
def test_a_contact_detail_is_masked_whole(detail):
    for frame in ("{}", "Reach me on {}, please.", "Mine is {}.", "请联系{}谢谢"):
        assert masked(frame.format(detail)) == frame.format(MASK * len(detail))


@pytest.mark.parametrize("number", listed(HARMLESS))
def test_prices_dates_and_short_numbers_stay(number):
    for frame in ("{}", "It was {}, I think.", "It said ({})."):
        assert masked(frame.format(number)) == frame.format(number)


def test_a_phone_number_is_found_beside_a_date():
    assert masked("On 12/03/2024 555-0134 rang") == "On 12/03/2024 •••••••• rang"


@pytest.mark.parametrize(
    ("text", "author", "expected"),
    [
        ("I will not return. Will Peña", "Will Pena", "I will not return. •••• ••••"),
        ("this is will pena again", "Will Peña", "this is •••• •••• again"),
        ("Mrs PENA is cross. thanks, will", "Peña, Will", "Mrs •••• is cross. thanks, ••••"),
        ("The pizza was cold. A pity.", "A Pizza Lover", "The pizza was cold. A pity."),
        ("ask for jdoe77 there", "jdoe77", "ask for •••••• there"),
        ("我是王小明，很失望", "王小明", "我是•••，很失望"),
    ],
)
def test_the_author_is_masked(text, author, expected):
    assert masked(text, author) == expected


def test_other_authors_are_masked_by_their_whole_names():
    others = full_names(["Rose M. Hill", "Happy Customer", "May", None])
    text = "In May, Rose Hill was a happy customer. Rose early."
    assert masked(text, None, others) == "In May, •••• •••• was a happy customer. Rose early."


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("0123456789 -.@+()aAé王\n"), st.text("aAé王 @(", max_size=6))
def test_masking_only_covers_characters(text, author):
    assert all(new in (old, MASK) for old, new in zip(text, masked(text, author), strict=True))
