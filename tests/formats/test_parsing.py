import pytest

from aspectra import AspectraError, limits
from aspectra.formats.parsing import parse_json, parse_xml


@pytest.mark.parametrize(("parse", "start", "end"), [(parse_json, "[", "]"), (parse_xml, "<a>", "</a>")])
def test_nesting_is_allowed_up_to_the_limit(parse, start, end):
    assert len(parse(start * limits.MAX_NESTING + end * limits.MAX_NESTING, "a")) == 1
    for depth in (limits.MAX_NESTING + 1, 100_000):
        with pytest.raises(AspectraError, match="nested more than"):
            parse(start * depth + end * depth, "a")


def test_syntax_errors_name_their_line():
    with pytest.raises(AspectraError, match="a, line 2, column 3: is not valid JSON"):
        parse_json("[1,\n2 3]", "a")
    with pytest.raises(AspectraError, match="a, line 2: is not valid XML"):
        parse_xml("<a>\n<b></a>", "a")
    with pytest.raises(AspectraError, match="defines entities"):
        parse_xml('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "a")
