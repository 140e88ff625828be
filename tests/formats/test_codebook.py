import pytest
import xlsxwriter

from aspectra import AspectraError, Guidance, read_aspects
from aspectra.formats.aspects import editable, write_aspects

LINES = {"slow delivery": "Late, lost or damaged", "login problems": "Can't sign in"}
PLAIN = Guidance({"slow delivery": [], "login problems": []}, descriptions=LINES)
SEEDED = Guidance({"slow delivery": ["late", "courier"], "login problems": []}, descriptions=LINES)
NAMES = Guidance({"login problems": [], "slow delivery": []})


def read(folder, text, name="codes.csv"):
    (folder / name).write_bytes(text.encode())
    return read_aspects(folder / name)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('name,description\nslow delivery,"Late, lost or damaged"\nlogin problems,Can\'t sign in\n', PLAIN),
        ("Problem, Meaning\nslow delivery, Late, lost or damaged\nlogin problems, Can't sign in\n", PLAIN),
        ("slow delivery\tLate, lost or damaged\nlogin problems\tCan't sign in\n", PLAIN),
        ("slow delivery: Late, lost or damaged\nlogin problems: Can't sign in\n", PLAIN),
        ("1;slow delivery;Late, lost or damaged\n2;login problems;Can't sign in\n", PLAIN),
        (
            "\ufeffOur codes;;;\r\n;;;\r\nCode;Owner;Definition;Label\r\n"
            "C1;Ann;Late, lost or damaged;slow delivery\r\nC2;Bo;Can't sign in; login problems \r\n",
            PLAIN,
        ),
        (
            'Aspect name,Description,Seed words\nslow delivery,"Late, lost or damaged",late,courier\n'
            "login problems,Can't sign in,n/a\n",
            SEEDED,
        ),
        (
            "Kategorie;Stichwörter;Beschreibung\nslow delivery;late;Late, lost or damaged\n;courier;\n"
            "login problems;;Can't sign in\n",
            SEEDED,
        ),
        ("login problems\nslow delivery\n", NAMES),
        ("Category\nlogin problems\n\nslow delivery\nSlow delivery\n", NAMES),
        ("Our list\n\nAspect\nlogin problems\nslow delivery\n", NAMES),
        ("# From the March workshop\nCategory\nlogin problems\nslow delivery\n", NAMES),
        ("slow delivery\nlabel\n", Guidance({"slow delivery": [], "label": []})),
        ("slow delivery\n\nterms\n", Guidance({"slow delivery": [], "terms": []})),
    ],
)
def test_as_people_type_it(tmp_path, text, wanted):
    assert read(tmp_path, text) == wanted


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return path


def test_the_codebook_is_found_among_the_sheets(tmp_path):
    reviews = [["Review", "Stars"], ["It came late.", 1]]
    codes = [["Name", "Description"], *LINES.items()]
    assert read_aspects(workbook(tmp_path / "a.xlsx", Data=reviews, Empty=[], Sheet3=codes)) == PLAIN
    with pytest.raises(AspectraError, match='"Old" or "New"'):
        read_aspects(workbook(tmp_path / "b.xlsx", Old=codes, New=codes))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no aspects"),
        ("name,description\n", "holds no aspects"),
        ("name,description\n,Late\nprice,Dear\n", 'line 2: "Late" has no aspect'),
        ("We came on a Monday and waited for an hour to be seated\n" * 3, "holds sentences"),
    ],
)
def test_what_is_no_codebook_is_refused(tmp_path, text, message):
    with pytest.raises(AspectraError, match=message):
        read(tmp_path, text)


def test_changes_go_to_a_copy_and_neither_file_is_lost(tmp_path):
    sheet, copy = tmp_path / "codes.csv", tmp_path / "copy.toml"
    read(tmp_path, "name\nfood\n")
    with pytest.raises(AspectraError, match="never to a spreadsheet"):
        write_aspects(PLAIN, sheet)
    assert read_aspects(editable(sheet, copy)).aspects == {"food": []}
    # An untouched copy follows the spreadsheet, and a changed one is gone on with.
    read(tmp_path, "name,description\nfood,Meals\n")
    assert read_aspects(editable(sheet, copy)).descriptions == {"food": "Meals"}
    write_aspects(PLAIN, copy)
    assert read_aspects(editable(sheet, copy)).descriptions == LINES
    read(tmp_path, "name\nview\n")
    with pytest.raises(AspectraError, match="holds changes"):
        editable(sheet, copy)
    assert (read_aspects(copy).descriptions, sheet.read_text()) == (LINES, "name\nview\n")


def test_a_description_alone_lists_an_aspect(tmp_path):
    write_aspects(PLAIN, path := tmp_path / "aspects.toml")
    assert "[aspects]" not in path.read_text()
    assert read_aspects(path).aspects == PLAIN.aspects
    write_aspects(NAMES, path)
    assert (read_aspects(path).aspects, read_aspects(path).descriptions) == (NAMES.aspects, {})
