from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aspectra import Review
from aspectra.pipeline.fit import fit
from aspectra.pipeline.model import FittedModel
from aspectra.text.footers import learn_footers
from aspectra.text.shard import REVIEW
from aspectra.text.vocabulary import Analyser
from aspectra.text.words import split_words

SAID = "The app crashes every morning."
SORRY = "We are sorry for the long delay."
LEGAL = (
    "This email and any files are confidential and intended solely for the addressee. Copying is prohibited."
)
AROUND = [
    "{}\n\nKind regards,\nA. Customer\nSent from my phone",
    "{}\n\nThanks,\nPriya Nair\nHead of Complaints | Acme Ltd.\nTel: 020 7946 0000",
    "{}\nCheers, Tom",
    "{} Best regards, Tom Hill",
    "{}\n-- \nTom Hill\nBroken Hill Mining",
    "{}\n\nMit freundlichen Grüßen\nJan Böse",
    "{}\n\nSent from my Samsung Galaxy smartphone.",
    "{} Get Outlook for iOS",
    f"{{}}\n\n{LEGAL}",
    f"{{}} {LEGAL}",
    "{}\n\nCONFIDENTIALITY NOTICE: All of this message is\nprivileged. If you got it in error, tell us.",
    "CAUTION: This email originated from outside. Do not click links unless you know the sender.\n{}",
    "{}\n\nDiese E-Mail enthält vertrauliche Informationen. Bitte informieren Sie den Absender.",
    f"{{}}\n\nOn Mon, 4 Mar 2024, Help Desk <help@example.com> wrote:\n> {SORRY}\n>\n>> Older still.",
    f"{{}}\n\nOn Mon, Mar 4, 2024 at 9:15 AM Help Desk <\nhelp@example.com> wrote:\n\n> {SORRY}",
    f"{{}}\n\nOn 4 Mar 2024, at 09:15, Help Desk wrote:\n\n{SORRY}",
    f"{{}} On Mon, 4 Mar 2024, Help Desk <help@example.com> wrote: > {SORRY} > Reply here.",
    f"On 4 March, Help Desk wrote:\n> {SORRY}\n\n{{}}\n\n> Is that all?",
    f"{{}}\n\nAm 04.03.2024 um 09:15 schrieb Hilfe <hilfe@example.com>:\n{SORRY}",
    f"{{}}\n\nLe lun. 4 mars 2024 à 09:15, Aide <aide@example.com> a écrit :\n> {SORRY}",
    f"{{}}\n\n2024年3月4日(月) 9:15 Help <help@example.com>:\n> {SORRY}",
    f"{{}}\n> {SORRY}",
    f"<p>{{}}</p><p>&gt; {SORRY}</p>",
    f"{{}}\n\n-----Original Message-----\nFrom: Help\n\n{SORRY}",
    f"{{}}\n\n________________\nFrom: Help Desk\nSent: Monday, March 4, 2024 9:15 AM\nTo: Tom\n\n{SORRY}",
    f"{{}}\n\nFrom: Help Desk\nSent: Monday\nTo: Tom\nSubject: Bad news\n\n{SORRY}",
    f"{{}}\n\n##- Please type your reply above this line -##\n{SORRY}",
    "From: Tom <tom@example.com>\nTo: Help Desk\nDate: 4 March\n\n{}",
    "From: Tom <tom@example.com>\nTo: Help Desk\nSubject: {}",
    "(Translated by Google) {}\n\n(Original)\nLa aplicación falla.",
    "(Translated by Google) {} (Original) La aplicación falla.",
    "La aplicación falla.\n\n(Translated by Google)\n{}",
    "(Von Google übersetzt) {}\n\n(Original)\nLa aplicación falla.",
    "{} (Translated by Google)",
    "{}\n\nSent from my iPhone, please excuse typos",
    "{}\n\nIf you are not the intended recipient, tell the sender.\n\nAcme accepts no liability for damage.",
    f"{{}}\nOn Mon, 4 Mar 2024, Support wrote:\n{SORRY}",
]
OWN = [
    "> fast\n> cheap",
    "Pros:\n> fast\nCons:\n> loud",
    "Slow.\n>3 hours for a pizza\n>:(",
    "On 3 March at 10:15 the seller wrote: no refund. Dreadful.",
    "On 3 March I wrote to help@example.com and wrote:\nplease help. Nobody did.",
    "Late again.\nFrom: London\nTo: Paris\nDate: 4 March\nNever again.",
    "Slow.\nThanks\nbut it still crashes on start",
    "Slow.\nThanks, but no thanks",
    "Good.\nBest\nPizza ever!",
    "Fine. Regards the price, it is too high",
    "I keep getting this message that my confidential files are unauthorized.",
    "Photos sent from my phone never arrive",
    "Sent from my phone but it never arrived",
    "The (original) recipe was better, says Google.",
    "Warning: the soup is cold.\n\nDisclaimer: I only had the soup.",
]


def read(text, analyser=None):
    words = analyser.words([text]) if analyser else split_words([text])
    return [text[start:end] for start, end in zip(words.starts, words.ends, strict=True)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("frame", AROUND)
def test_only_the_writers_words_are_read(frame, line_end):
    assert read(frame.format(SAID).replace("\n", line_end)) == SAID[:-1].split()


@pytest.mark.parametrize("text", OWN)
def test_what_only_looks_like_boilerplate_is_read(text, monkeypatch):
    words = read(text)
    monkeypatch.setattr("aspectra.text.boilerplate.without_boilerplate", lambda text, kinds: text)
    assert words == read(text)


@pytest.mark.parametrize("more", ["P.S. Export Fails", "Also, the export fails.", "STILL NO REFUND FROM YOU"])
def test_words_after_a_signature_are_read(more):
    assert read(f"{SAID}\n\nRegards,\nTom\n\n{more}") == read(f"{SAID} {more}")


@given(st.lists(st.lists(st.sampled_from([*AROUND, SAID, "", "\n"]), max_size=3).map("".join), max_size=4))
def test_a_text_is_read_the_same_in_any_batch(texts):
    words, alone = split_words(texts), [split_words([text]) for text in texts]
    assert np.diff(words.review_start).tolist() == [len(each.gaps) for each in alone]
    assert words.gaps.tolist() == [gap for each in alone for gap in each.gaps]
    assert all(each.gaps[0] == REVIEW for each in alone if len(each.gaps))


REMARKS = [
    f"The {thing} is {fault}."
    for thing, fault in product(
        ["app", "search", "login", "export"], ["slow", "broken", "confusing", "lovely"]
    )
]
FOOTER = "Acme is not responsible for lost or damaged goods. Complaints about order {} are never answered."


@pytest.mark.parametrize("frame", ["{0}\n\n{1}", "{0} {1}", "Hi team,\n\n{0}\n{1}\nThanks,\nTom"])
def test_a_repeated_footer_is_learnt(frame):
    texts = [frame.format(remark, FOOTER.format(number)) for number, remark in enumerate(REMARKS[:4])]
    analyser = Analyser("en", True, frozenset(), footers=learn_footers(texts + REMARKS))
    assert read(f"Sync fails.\n{FOOTER.format(99)}\nBadly.", analyser) == ["Sync", "fails", "Badly"]


def test_a_banner_above_most_texts_is_learnt():
    banner = "[This review was collected as part of a promotion.] "
    analyser = Analyser("en", True, frozenset(), footers=learn_footers([banner + each for each in REMARKS]))
    assert read(f"{banner}Sync fails.", analyser) == ["Sync", "fails"]


LONG = "The parcel came three days late and nobody answered the phone."


@pytest.mark.parametrize(
    "texts",
    [
        [f"{remark}\n\nWould not recommend." for remark in REMARKS],
        [f"{remark} {LONG}" for remark in REMARKS],
        [f"{remark}\n\nI have asked three times and I still have no refund." for remark in REMARKS],
        [f"{remark}\n{LONG}" for remark in REMARKS[:3]] + [LONG, f"{LONG} Awful."],
        [f"Hi team,\n{LONG}\nOrder {number} again" for number in range(9)],
        [f"{LONG}\n{remark}" for remark in REMARKS[:4]] + REMARKS,
        [f"{REMARKS[0]}\n{LONG}"] * 9,
    ],
    ids=["short", "inline", "personal", "alone", "all that is said", "first", "duplicates"],
)
def test_a_remark_that_many_people_make_is_no_footer(texts):
    assert learn_footers(texts) == frozenset()


@pytest.mark.slow
def test_a_stored_model_gives_boilerplate_no_span():
    frames = ["{}\n\n" + FOOTER.format("AB1234567"), AROUND[0], AROUND[13], AROUND[29]]
    texts = {frame.format(remark): remark for frame in frames for remark in REMARKS}
    data = fit([Review(str(n), text) for n, text in enumerate(texts)], threads=1).to_bytes()
    found = FittedModel.from_bytes(data).extract(texts)
    assert sum(map(bool, found)) > len(texts) / 2
    assert all(
        span.text in remark for remark, spans in zip(texts.values(), found, strict=True) for span in spans
    )
    assert b"acme" not in data


def test_boilerplate_in_a_body_spares_the_title_and_the_cons():
    body = f"From: Tom <tom@example.com>\nTo: Help\n\n{SAID}\n-----Original Message-----\n{SORRY}"
    text = f"Crash\n{body}\nSlow"
    words = split_words([text], bodies=[(6, 6 + len(body))])
    assert [words.forms[number] for number in words.numbers] == f"crash {SAID[:-1].lower()} slow".split()
