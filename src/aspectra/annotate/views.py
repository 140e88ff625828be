"""What the page is sent. Offsets count code points, as in the files."""

import hashlib
from collections.abc import Callable
from typing import Any

from aspectra.annotate.bookmark import DraftSpan
from aspectra.annotate.session import Session
from aspectra.annotate.store import ticks_of
from aspectra.records import Annotation
from aspectra.report.checks import narrowing
from aspectra.text.words import clauses

_WORDS = 8
_THEMES = 40


def review_view(session: Session, key: str) -> dict[str, Any]:
    annotation, revision, suggested, draft = session.show(key)
    return {
        "key": key,
        "id": annotation.id,
        "text": annotation.text,
        "revision": revision,
        "clauses": [
            {"start": start, "end": end} for start, end in clauses(annotation.text, session.language)
        ],
        "spans": _spans(annotation),
        "ticks": _ticks(annotation),
        "suggestions": _spans(suggested) if suggested else [],
        "suggested_ticks": _ticks(suggested) if suggested else [],
        "taught": bool(suggested and suggested.labelled_by),
        "draft": draft,
    }


def _spans(annotation: Annotation) -> list[dict[str, Any]]:
    fields = [field for field in DraftSpan.model_fields if field != "suggested"]
    return [{field: getattr(span, field) for field in fields} for span in annotation.spans]


def _ticks(annotation: Annotation) -> list[dict[str, Any]]:
    return [{"aspect": aspect, "sentiment": tick} for aspect, tick in ticks_of(annotation).items()]


def state_view(session: Session, wording: Callable[[str], str]) -> dict[str, Any]:
    """All that the page shows around the review."""
    guidance, sample, checks = session.steering.guidance(), session.sample, session.spot_checks
    described = session.advice.aspects if session.advice else []
    rename, counts = session.current_names(), session.aspects()
    found = {rename(aspect["name"]): aspect for aspect in reversed(described)}
    return {
        "files": {
            "annotations": session.store.path.name,
            "aspects": session.steering.path.name,
            "id": hashlib.sha256(bytes(session.store.path.resolve())).hexdigest()[:20],
        },
        "done": session.done(),
        "sample": sample and sample.size,
        "more": sample
        and {"reviews": sample.more, "narrower": narrowing(sample.size, sample.total, sample.more)},
        "checking": bool(sample and session.model_aspects and not session.learner),
        "skipped": len(session.skipped()),
        "aspects": [
            {
                "name": name,
                "slot": slot,
                "spans": counts.get(name, 0),
                "description": guidance.descriptions.get(name),
                "seeds": guidance.aspects.get(name, []),
                "words": found.get(name, {}).get("words", [])[:_WORDS],
                "suggested_seeds": found.get(name, {}).get("suggested_seeds", [])[:_WORDS],
            }
            for name, slot in session.slots().items()
        ],
        "discovered": [
            {"name": aspect["name"], "share": aspect["share"], "words": aspect["words"][:_WORDS]}
            for aspect in described
            if aspect["discovered"]
        ],
        "themes": _themes(session),
        "links": [
            {"kind": kind, "words": group}
            for kind in ("must_link", "cannot_link")
            for group in getattr(guidance, kind)
        ],
        "model": _model_view(session, wording),
        "spot_checks": checks
        and {
            "busy": checks.busy,
            "themes": checks.themes(),
            "file": checks.path.name,
            "problem": checks.problem and wording(checks.problem),
        },
    }


def _themes(session: Session) -> list[dict[str, Any]]:
    """The refit's specific themes, those with the most complaints first."""
    themes = [theme for theme in (session.advice.themes if session.advice else ()) if not theme["general"]]
    themes.sort(key=lambda theme: (-theme["complaint_share"], -theme["share"]))
    return [
        {key: theme[key] for key in ("name", "aspect", "kind", "share", "quote")}
        | {"words": theme["phrases"][:_WORDS]}
        for theme in themes[:_THEMES]
    ]


def _model_view(session: Session, wording: Callable[[str], str]) -> dict[str, Any] | None:
    if session.learner is None:
        return None
    busy, advice, problem = session.learner.busy, session.advice, session.learner.problem
    estimates = sorted(session.bookmark.read().estimates.items())
    return {
        "busy": busy,
        "annotated": advice.annotated if advice else None,
        "estimate": advice.estimate if advice else None,
        "history": [{"reviews": count, "micro": micro} for count, (micro, _) in estimates],
        "warnings": list(map(wording, [problem] if problem else advice.warnings if advice else [])),
    }
