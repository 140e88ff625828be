import json
import re

import pytest

from aspectra import read_annotations
from aspectra.evaluation.f1 import score

UNSEEN = "[t] new\nF+#The pasta was delicious.\nS-#Our waiter was rude and slow.\n"


def test_it_scores_what_extract_writes_and_warns_of_training_reviews(
    run, tmp_path, demo_model, demo_annotations
):
    assert run("extract", demo_model, demo_annotations, "-o", tmp_path / "spans.jsonl").code == 0
    gold = read_annotations(demo_annotations)
    expected = score(gold, [review.spans for review in read_annotations(tmp_path / "spans.jsonl")])
    evaluated = run("evaluate", demo_model, demo_annotations, "--json")
    result = json.loads(evaluated.out)
    assert (result["micro"], result["macro"], result["sentiment"]) == (
        expected.micro,
        expected.macro,
        expected.sentiment,
    )
    assert 0 <= result["calibration"]["error"] < 1 < result["perplexity"]["left_to_right"]
    assert f"trained on {len(gold)} of the {len(gold)} test reviews" in evaluated.err
    assert re.search(
        rf"micro( +[\d.]+){{2}} +{expected.micro:.1f} ", run("evaluate", demo_model, demo_annotations).out
    )


def test_unseen_reviews_give_no_warning_and_a_model_ties_with_itself(run, demo_model):
    result = run("evaluate", demo_model, "-", "--against", demo_model, stdin=UNSEEN.encode())
    assert (result.code, result.err) == (0, "")
    assert "better on 0, worse on 0 and level on 1; p = 1." in result.out
    assert "+0.0 (+0.0 to +0.0)" in result.out


def test_unknown_aspects_and_words(run, demo_model):
    result = run("evaluate", demo_model, "-", "--json", stdin=b"[t]\nfoods#Qqq zzz.")
    assert "no aspect called 'foods', so F1 is 0 there. Near matches: food" in result.err
    assert json.loads(result.out)["perplexity"] is None


@pytest.mark.parametrize(
    ("gold", "cause"), [(b"[t]\n#Hello.", "has no spans"), (b"", "no annotated reviews")]
)
def test_nothing_to_score(run, demo_model, gold, cause):
    result = run("evaluate", demo_model, "-", stdin=gold)
    assert (result.code, result.out, cause in result.err) == (2, "", True)


def test_it_reports_complaints_and_says_when_a_model_made_the_gold(run, demo_model):
    spans = [{"start": 0, "end": 29, "aspect": "service", "sentiment": "negative"}]
    gold = json.dumps(
        {"text": "Our waiter was rude and slow.", "spans": spans, "labelled_by": "model"}
    ).encode()
    printed = run("evaluate", demo_model, "-", stdin=gold)
    assert "Complaint F1: 100.0\nOvercount: 100 complaints" in printed.out
    assert "of which model-labelled: 1" in printed.out and "agreement with that model" in printed.err
    result = json.loads(run("evaluate", demo_model, "-", "--json", stdin=gold).out)
    assert (result["complaints"], result["overcount"], result["model_labelled"]) == (100, 100, 1)


def test_whole_text_labels_are_scored_by_review_alone(run, demo_model):
    text = "The pasta was delicious. Our waiter was rude and slow."
    labels = {"food": "positive", "service": "negative"}
    gold = json.dumps({"text": text, "spans": [], "unscored": [[0, len(text)]], "review_labels": labels})
    printed = run("evaluate", demo_model, "-", stdin=gold.encode()).out
    assert re.search(r"all +100.0 +2 +100.0 +1\n", printed) and "Scores by word" not in printed
