"""Starting `aspectra annotate`: the checks that come first, and the session."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from aspectra.annotate.advice import advise
from aspectra.annotate.disk import Watched, check_apart, locked
from aspectra.annotate.sample import NO_WORDS, draw, draw_sample, seed_for
from aspectra.annotate.session import Session
from aspectra.annotate.spot_checks import SpotChecks, questions_of
from aspectra.annotate.store import Store
from aspectra.annotate.worker import Worker
from aspectra.errors import AspectraError, warn
from aspectra.formats.annotations import read_annotations
from aspectra.formats.aspects import read_aspects
from aspectra.inputs import as_annotated
from aspectra.pipeline.origin import row_key
from aspectra.records import Guidance, Review
from aspectra.report.checks import theme_checks_path
from aspectra.wording import counted

# Reviews to choose from and to refit on, besides those that are annotated already.
POOL = 4000


def check_files(annotations: Path, aspects: Path, reviews: Sequence[Path]) -> None:
    """Refuse now whatever would make the first confirmation fail, or overwrite something else."""
    for path, option, suffix in ((annotations, "`annotations`", ".jsonl"), (aspects, "`aspects`", ".toml")):
        check_apart(path, reviews, option)
        if path.is_dir() or path.suffix.lower() != suffix:
            hint = " `aspectra convert` turns other formats into one."
            hint *= path.is_file() and path == annotations
            raise AspectraError(f"{path}: {option} needs a {suffix} file for the page to write to.{hint}")
        if not path.parent.is_dir():
            raise AspectraError(f"{path}: its folder does not exist. Create it, or change {option}.")
    try:
        with locked(annotations):
            pass
    except OSError as error:
        raise AspectraError(f"{annotations}: cannot be written: {error.strerror}. Save elsewhere.") from None


@contextmanager
def open_session(
    reviews: Iterable[Review],
    annotations: Path,
    aspects: Path,
    blind: bool = False,
    sample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    model: Path | None = None,
    suggestions: Path | None = None,
) -> Iterator[Session]:
    if blind and suggestions:
        raise AspectraError("`blind` shows no suggestions. Leave out either it or `suggestions`.")
    # These are read first, so that a broken file is named before a long wait for the reviews.
    store, guidance = Store(annotations), Watched(aspects, read_aspects, Guidance())
    size, _ = POOL + len(store.entries()), guidance.read()
    # Whoever made these labels, this user has not confirmed them, so they weigh as a model's.
    given = read_annotations(suggestions) if suggestions else []
    suggested = {row_key(each.text): replace(each, labelled_by="model") for each in given}
    if model:
        from aspectra.pipeline.model import FittedModel  # slow to import, and the page should open at once

        fitted = FittedModel.load(model)

    reviews = as_annotated(reviews, [*store.annotations(), *given])
    order = seed_for("checking" if model else "testing" if blind else "labelling", seed)
    drawn = draw_sample(reviews, sample, size, order) if sample else None
    pool = drawn.pool() if drawn else draw(reviews, size, order)
    if not pool:
        raise AspectraError(NO_WORDS)
    session = Session(pool, store, guidance, drawn, suggestions=suggested)
    if drawn and drawn.total < (sample or 0):
        warn(f"`sample={sample}`: there are only {len(session.queue())} different reviews, so all are shown.")
    if others := drawn and {entry.key for entry in store.read()} - {row.key for row in drawn.rows}:
        warn(
            f"{annotations} holds {counted(len(others), 'review')} from outside this sample. "
            "To check a model's counts, give `annotations` a file of its own, and keep to one `seed`."
        )
    with ExitStack() as stack:
        if model:
            session.model_aspects = [aspect.name for aspect in fitted.aspects]
            session.bookmark.borrow_slots(session.model_aspects, model.parent)
        if model and fitted.theme_names:
            finder = stack.enter_context(closing(Worker(partial(questions_of, fitted))))
            # From the far end, so that the model's spans give away nothing of the sample.
            finder.submit([row.review for row in reversed(drawn.drawn)] if drawn else list(pool.values()))
            session.spot_checks = SpotChecks(theme_checks_path(annotations), finder)
            session.spot_checks.state(str)  # A broken file of answers is named now.
        if not blind:
            work = partial(advise, pool, seed=seed, threads=threads)
            session.learner = stack.enter_context(closing(Worker(work)))
            session.learn()
        yield session
