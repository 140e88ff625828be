"""`aspectra teach`"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from aspectra.cli.common import Json, Reviews, Seed, note, option, print_json, print_table, progress_bars, say
from aspectra.cli.review_options import with_read_options
from aspectra.errors import AspectraError
from aspectra.formats.reviews.options import ReadOptions
from aspectra.wording import counted

if TYPE_CHECKING:
    from aspectra.pipeline.teaching import Lesson, Teacher

Llm = Annotated[
    str | None,
    option(
        "--llm",
        "URL",
        "An OpenAI-compatible server, such as http://localhost:11434/v1. Text from your reviews is sent "
        "there. A key is read from ASPECTRA_LLM_KEY.",
    ),
]
LlmModel = Annotated[str | None, option("--llm-model", "NAME", "The model, as that server calls it.")]
Sample = Annotated[
    str | None, option("--sample", "N|all", "How many reviews the language model reads. Default: 2,000.")
]
Mask = Annotated[
    bool, option("--mask/--no-mask", None, "Hide contact details and authors' names. Default: yes.")
]


def sample_size(sample: str | None) -> dict[str, Any]:
    """--sample as a keyword argument, if it was given."""
    if sample is None:
        return {}
    digits = sample.replace(",", "").strip()
    return {"sample": int(digits) if digits.isdecimal() else sample.lower()}


@contextmanager
def hired(
    llm: str | None, llm_model: str | None, sample: str | None, output: Path | None, **choices: Any
) -> Iterator["Teacher | None"]:
    """The language model that the flags name, if any. Its replies are kept beside the `output`."""
    if llm is None and llm_model is None:
        if sample is not None:
            raise AspectraError("--sample is for a language model to read. Name it with --llm.")
        yield None
        return
    from aspectra.pipeline.teaching import Teacher, consulting
    from aspectra.teachers.journal import journal_beside

    with consulting(llm, llm_model, journal_beside(output), note) as chat:
        yield Teacher(chat, **sample_size(sample), **choices, note=note)


@with_read_options
def teach(
    reviews: Reviews,
    *,
    output: Annotated[Path | None, option("--output -o", "FILE", "The labels to write (.jsonl).")] = None,
    llm: Llm = None,
    llm_model: LlmModel = None,
    annotations: Annotated[
        list[Path] | None, option("--annotations", "FILE", "Your own, as examples and as a test. Repeatable.")
    ] = None,
    aspects: Annotated[
        Path | None, option("--aspects", "FILE", "Your own (TOML or a spreadsheet). Others are proposed.")
    ] = None,
    sample: Sample = None,
    examples: Annotated[int, option("--examples", "N", "The most annotated reviews in a prompt.")] = 20,
    parallel: Annotated[int, option("--parallel", "N", "Requests at a time.")] = 4,
    language: Annotated[str | None, option("--language", "CODE", "Default: found from the reviews.")] = None,
    mask: Mask = True,
    dry_run: Annotated[
        bool, option("--dry-run", None, "Show a prompt and the expected tokens, and send nothing.")
    ] = False,
    seed: Seed = 0,
    as_json: Json = False,
    read: ReadOptions,
) -> None:
    """Have a language model label reviews, for `fit` to learn from."""
    from aspectra.formats.annotations import read_annotations
    from aspectra.formats.aspects import read_aspects
    from aspectra.formats.destination import check_output
    from aspectra.formats.reviews import ReviewFiles
    from aspectra.pipeline import teaching
    from aspectra.pipeline.beside import aspects_path
    from aspectra.teachers.chat import cost

    if not dry_run and (output is None or str(output) == "-"):
        raise AspectraError("Name a file for the labels, such as -o taught.jsonl.")
    source: Any = ReviewFiles(reviews, read.counted_once(), note)
    check_output(output, "taught", [*source.paths, *(annotations or ()), aspects])
    size = sample_size(sample)
    run = partial(
        teaching.teach,
        llm=llm,
        llm_model=llm_model,
        annotations=[one for path in annotations or () for one in read_annotations(path)],
        aspects=read_aspects(aspects) if aspects else None,
        examples=examples,
        parallel=parallel,
        language=language,
        mask=mask,
        output=output,
        dry_run=dry_run,
        random_state=seed,
        note=note,
    )
    proposal = aspects_path(output) if output else None
    proposing = proposal and not (annotations or aspects or proposal.exists() or dry_run)
    if proposing and size.get("sample") != 0 and sys.stdin.isatty() and sys.stderr.isatty():
        # A new aspect or description after the labelling would mean paying for it again.
        source = rereadable(source)
        with progress_bars() as progress:
            proposed = run(source, sample=0, progress=progress).aspects
        note(f"Proposed in {proposal}: {', '.join(proposed.aspects)}.")
        note("Edit that file if you like, then press Enter to label with it.")
        sys.stdin.readline()
    with progress_bars() as progress:
        lesson = run(source, **size, progress=progress)
    if as_json:
        print_json(_as_json(lesson))
    elif dry_run:
        for message in lesson.prompt:
            say(f"[{message['role']}]\n{message['content']}\n")
        say(f"Nothing was sent. Apart from any reasoning, expect about {cost(lesson.usage)}.")
    else:
        _print_lesson(lesson, output, proposal)


def rereadable(source: Any) -> Any:
    """The files of reviews or, since a pipe can be read only once, its reviews."""
    from aspectra.pipeline.evidence import is_piped

    return list(source) if is_piped(source) else source


def _as_json(lesson: "Lesson") -> dict[str, Any]:
    return {
        "reviews": len(lesson.annotations),
        "aspects": list(lesson.aspects.aspects),
        "check": lesson.check and lesson.check._asdict(),
        "lost": [{"id": id, "cause": cause} for id, cause in lesson.lost],
        "usage": lesson.usage,
        "prompt": lesson.prompt or None,
    }


def _print_lesson(lesson: "Lesson", output: Path | None, proposal: Path | None) -> None:
    if lesson.annotations:
        spans = [span for one in lesson.annotations for span in one.spans]
        kinds = (spans, [s for s in spans if s.sentiment == "negative"], [s for s in spans if s.request])
        counts = [Counter(span.aspect for span in kind) for kind in kinds]
        print_table(
            ("aspect", "spans", "complaints", "requests"),
            [(name, *(count[name] for count in counts)) for name in {**lesson.aspects.aspects, **counts[0]}],
            f"Wrote {counted(len(lesson.annotations), 'model-labelled review')} to {output}",
        )
    if proposal and proposal.exists():
        say(f"The proposed aspects are in {proposal}. To label with others, edit it and run this again.")
    if check := lesson.check:
        interval = "; the difference is {:+.0f} to {:+.0f}".format(*check.interval) if check.interval else ""
        say(
            f"F1 by {check.by} on {check.reviews:,} of your annotated reviews, kept out of the prompt: "
            f"{check.teacher:.1f} for the teacher, {check.own:.1f} for aspectra's own model{interval}."
        )
    if lesson.lost:
        say(f"Lost {counted(len(lesson.lost), 'review')} to bad replies. Run this again to retry only those.")
