"""How `fit` and `topics` show a model."""

from pathlib import Path
from typing import Any

from aspectra.cli.common import print_table, say
from aspectra.pipeline.model import FittedModel
from aspectra.wording import counted

_WORDS = 8
_WEAKEST = 3
_THEMES = 8


def print_summary(model: FittedModel, path: Path) -> None:
    described = model.describe()
    corpus = described["corpus"]
    mix = model.vocabulary.mix
    shares = ", ".join(f"{code} {share:.0%}" for code, share in mix.items())
    languages = f"languages {shares}" if len(mix) > 1 else f"language {corpus['language']}"
    say(
        f"Fitted {counted(corpus['reviews'], 'review')} ({corpus['annotated']:,} annotated; {languages}): "
        f"{counted(corpus['terms'], 'term')}, {counted(corpus['topics'], 'topic')}, "
        f"{counted(len(model.theme_names), 'theme')}, {counted(corpus['sweeps'], 'sweep')}.\n"
    )
    # The built-in classes can be all but empty.
    shown = [one for one in described["aspects"] if one["share"] >= 0.001 or not one["discovered"]]
    print_table(["Aspect", "Share", "Words"], [_row(_title(aspect), aspect) for aspect in shown])
    _print_themes(
        described, [t for t in described["themes"] if t["complaint_share"] and not t["general"]][:_THEMES]
    )
    _print_constraints(described["constraints"], each=False)
    for reason, number in corpus["skipped"].items():
        say(f"Skipped {counted(number, 'review')}: {reason}.")
    _print_estimate(described["estimate"])
    say(f"Wrote {path}.")


def print_topics(described: dict[str, Any]) -> None:
    rows = []
    for aspect in described["aspects"]:
        rows.append(_row(_title(aspect), aspect))
        if len(aspect["topics"]) > 1:
            rows += [_row(f"  topic {topic['id']}", topic) for topic in aspect["topics"]]
    if described["unassigned"]:
        rows.append(["(no aspect)", "", ""])
        rows += [_row(f"  topic {topic['id']}", topic) for topic in described["unassigned"]]
    print_table(["Aspect", "Share", "Words"], rows)
    _print_themes(described, described["themes"])
    if seeds := [
        [a["name"], ", ".join(a["suggested_seeds"])] for a in described["aspects"] if a["suggested_seeds"]
    ]:
        print_table(["Aspect", "Seed words to consider for the aspects file"], seeds)
    _print_constraints(described["constraints"], each=True)
    _print_estimate(described["estimate"])


def _print_themes(described: dict[str, Any], themes: list[dict[str, Any]]) -> None:
    """Shares are of reviews. The last row keeps in sight the complaints that no theme has."""
    if themes:
        rows = [[t["name"], t["aspect"], f"{t['complaint_share']:.1%}", f"{t['share']:.1%}"] for t in themes]
        rows.append(["(no theme)", "", f"{described['unthemed_complaint_share']:.1%}", ""])
        print_table(["Theme", "Aspect", "Complain", "Mention"], rows)


def _title(aspect: dict[str, Any]) -> str:
    return aspect["name"] + (" (discovered)" if aspect["discovered"] else "")


def _row(title: str, group: dict[str, Any]) -> list[str]:
    return [title, f"{group['share']:.1%}", ", ".join(group["words"][:_WORDS])]


def _print_constraints(constraints: list[dict[str, Any]], each: bool) -> None:
    if constraints and each:
        rows = [[c["kind"], f"{c['divergence']:.3f}", ", ".join(c["words"])] for c in constraints]
        print_table(["Constraint", "Divergence", "Words"], rows)
    for kind, aim in (("must_link", 0), ("cannot_link", 1)):
        if found := [constraint["divergence"] for constraint in constraints if constraint["kind"] == kind]:
            mean = sum(found) / len(found)
            say(f"{counted(len(found), f'{kind} constraint')}: mean divergence {mean:.3f}; the aim is {aim}.")


def _print_estimate(estimate: dict[str, Any] | None) -> None:
    if estimate is None:
        return
    say(
        f"Estimated F1: {estimate['micro']:.0f} micro, {estimate['macro']:.0f} macro, "
        f"cross-validated on {counted(estimate['reviews'], 'annotated review')}."
    )
    if "complaints" in estimate:
        say(
            f"Complaints: F1 {estimate['complaints']:.0f}. "
            f"The model finds {estimate['overcount'] / 100:.1f} times as many as were marked."
        )
    scores = estimate["aspects"]
    if weakest := sorted(scores, key=scores.get)[: min(_WEAKEST, len(scores) // 2)]:
        listed = ", ".join(f"{name} ({scores[name]:.0f})" for name in weakest)
        say(f"Weakest: {listed}. Annotate more reviews that mention them, or give them seed words.")
