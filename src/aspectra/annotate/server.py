"""Starting `aspectra annotate`: the checks that come first, and the session."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from aspectra.annotate.learner import Learner, advise
from aspectra.annotate.sample import draw, draw_sample, seed_for, text_key
from aspectra.annotate.session import Session
from aspectra.annotate.spot_checks import SpotChecks
from aspectra.annotate.steering import Steering
from aspectra.annotate.store import Store, locked
from aspectra.errors import AspectraError, warn
from aspectra.formats.annotations import read_annotations
from aspectra.inputs import as_annotated
from aspectra.records import Annotation, Review
from aspectra.wording import counted

# Reviews to choose from and to refit on, besides those that are annotated already.
POOL = 4000


@dataclass(frozen=True)
class Options:
    annotations: Path
    aspects: Path
    blind: bool = False
    sample: int | None = None
    seed: int = 0
    threads: int | None = None
    model: Path | None = None
    suggestions: Path | None = None


def check_files(options: Options, inputs: Sequence[Path]) -> None:
    """Refuse now whatever would make the first confirmation fail, or overwrite something else."""
    if options.blind and options.suggestions:
        raise AspectraError("`blind` shows no suggestions. Leave out either it or `suggestions`.")
    for path, flag, suffix in (
        (options.annotations, "annotations", ".jsonl"),
        (options.aspects, "aspects", ".toml"),
    ):
        if path.exists() and any(source.exists() and source.samefile(path) for source in inputs):
            raise AspectraError(
                f"{path}: holds the reviews, and would be overwritten. Give `{flag}` another name."
            )
        if path.is_dir() or path.suffix.lower() != suffix:
            hint = (
                " `aspectra convert` turns other formats into one."
                if path.is_file() and flag == "annotations"
                else ""
            )
            raise AspectraError(
                f"{path}: `{flag}` needs a {suffix} file, which the page will write to.{hint}"
            )
        if not path.parent.is_dir():
            raise AspectraError(
                f"{path}: its folder does not exist. Create it, or give `{flag}` another place."
            )
    try:
        with locked(options.annotations):
            pass
    except OSError as error:
        raise AspectraError(
            f"{options.annotations}: cannot be written: {error.strerror}. Give `annotations` another place."
        ) from None


@contextmanager
def open_session(reviews: Iterable[Review], options: Options) -> Iterator[Session]:
    # These are read first, so that a broken file is named before a long wait for the reviews.
    store, steering = Store(options.annotations), Steering(options.aspects)
    size = POOL + len(store.entries())
    steering.guidance()
    suggestions = _suggestions(options.suggestions) if options.suggestions else {}
    model = None
    if options.model:
        from aspectra.pipeline.model import FittedModel  # slow to import, and the page should open at once

        model = FittedModel.load(options.model)

    reviews = as_annotated(reviews, [*store.annotations(), *suggestions.values()])
    seed = seed_for("checking" if model else "testing" if options.blind else "labelling", options.seed)
    sample = draw_sample(reviews, options.sample, size, seed) if options.sample else None
    if sample:
        pool: dict[str, Review] = {}
        for key, review in sample.drawn:
            if review.text.strip():
                pool.setdefault(key, review)
    else:
        pool = draw(reviews, size, seed)
    if not pool:
        raise AspectraError("No review has any words. Check the file, or name its text with `text_columns`.")

    session = Session(pool, store, steering, sample, suggestions=suggestions)
    _warn_of_sample(session, options)
    with ExitStack() as stack:
        if model and options.model:
            session.model_aspects = [aspect.name for aspect in model.aspects]
            session.bookmark.borrow_slots(session.model_aspects, options.model.parent)
        if model and model.theme_names:
            # From the far end, so that the model's spans give away nothing of the sample.
            rows = [row.review for row in reversed(sample.drawn)] if sample else list(pool.values())
            session.spot_checks = stack.enter_context(closing(SpotChecks(model, rows, store.path)))
        if not options.blind:
            learner = Learner(partial(advise, pool, seed=options.seed, threads=options.threads))
            session.learner = stack.enter_context(closing(learner))
            session.learn()
        yield session


def _suggestions(path: Path) -> dict[str, Annotation]:
    """Whoever made these labels, this user has not confirmed them, so they weigh as a model's."""
    return {text_key(each.text): replace(each, labelled_by="model") for each in read_annotations(path)}


def _warn_of_sample(session: Session, options: Options) -> None:
    if session.sample is None or options.sample is None:
        return
    if session.sample.total < options.sample:
        shown = len(session.queue())
        warn(f"`sample={options.sample}`: there are only {shown} different reviews, so all are shown.")
    keys = {entry.key for entry in (*session.store.entries(), *session.store.taught())}
    if others := keys - {row.key for row in session.sample.rows}:
        warn(
            f"{options.annotations} holds {counted(len(others), 'review')} from outside this sample. "
            "To check a model's counts, give `annotations` a file of its own, and keep to one `seed`."
        )
