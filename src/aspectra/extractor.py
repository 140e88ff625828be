"""The scikit-learn face of the package."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from aspectra.engine.threads import thread_count
from aspectra.errors import AspectraError
from aspectra.evaluation import f1
from aspectra.evaluation.perplexity import perplexity
from aspectra.formats.annotations import review_key
from aspectra.formats.files import StrPath
from aspectra.formats.output.frames import FrameMaker
from aspectra.formats.reviews import ReadOptions, ReviewFiles
from aspectra.formats.reviews.frames import framed, is_frame
from aspectra.inputs import as_annotations, as_guidance, as_reviews
from aspectra.pipeline.beside import carry, kept_lessons, labels_path, write_labels
from aspectra.pipeline.editing import Edits, edited, followed
from aspectra.pipeline.evidence import Refined, evidence, kept_work
from aspectra.pipeline.fit import fit as fit_model
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.results import table_rows
from aspectra.records import Annotation, Guidance, Review
from aspectra.report.notebook import Highlighted, HighlightedReviews, Tables
from aspectra.settings import InferenceOptions, Settings, TextOptions

if TYPE_CHECKING:
    from distributed import Client

    from aspectra.pipeline.teaching import Teacher

Texts = Iterable[str | Review | Annotation | None] | Path
# The options that a fit's `Settings` have under the same name.
_SETTINGS = [each.name for each in fields(Settings) if each.name != "seed"]
_FITTING = ReadOptions(ids=False, dates=None)


def _rereadable(X: Any) -> Any:
    """Any iterable may be good for one pass only, unless it is a sequence, a table or a file."""
    is_lasting = isinstance(X, Sequence | Mapping | ReviewFiles) or is_frame(X) or hasattr(X, "shape")
    return list(X) if isinstance(X, Iterable) and not is_lasting else X


@dataclass(eq=False, repr=False)
class AspectExtractor(TransformerMixin, BaseEstimator):
    """Finds the aspects that reviews talk about, the span of text for each, and its sentiment.

    Wherever texts are due, any iterable of strings or of `Review` will do, as will a pandas or polars
    frame or column, or the `Path` of a file or a glob. A missing value is an empty review. An
    option left at None is chosen from the data.

    Parameters
    ----------
    aspects : list of names, dict from name to seed words, or Guidance (which adds constraints)
    model : "segment", "sslda" or "lda"
    n_topics : K, the number of topics
    unit : "sentence" or "review": what shares a topic mixture in "lda" and "sslda"
    iterations : the exact number of sweeps; by default the fit stops when it has settled
    alpha, eta, phi : the Dirichlet priors on topic mixtures (θ), topics' words (β) and topics' classes (γ)
    encoder : "auto", "minilm", a Hugging Face name or a folder: a pretrained model that extraction uses too
    teacher : "auto", a name or a folder, or a list of them: pretrained models that help with the fit alone
    grain : 2 for finer themes, 0.5 for coarser ones, 0 for none
    llm, llm_model : an OpenAI-compatible address, and a model there to list the problems and read reviews
    sample : how many reviews that model reads, or "all"
    replies : the file that keeps its replies, so that none is paid for twice; None keeps none
    text : TextOptions
    inference : InferenceOptions
    n_jobs : the number of threads, with None or -1 for every core; it never changes a result
    random_state : the seed

    Attributes
    ----------
    aspects_ : list of str, the aspects' names, named ones first: the columns of `transform`
    themes_ : list of str, the themes' names; `describe` says more of each
    labels_ : list of Annotation, the language model's labels, which `extract` gives for those reviews
    """

    aspects: Guidance | Mapping[str, Sequence[str]] | Sequence[str] | None = None
    _: KW_ONLY
    model: str = "segment"
    n_topics: int | None = None
    unit: str = "sentence"
    iterations: int | None = None
    alpha: float | None = None
    eta: float | None = None
    phi: float | None = None
    encoder: str | None = None
    teacher: str | Sequence[str] | None = None
    grain: float = 1.0
    llm: str | None = None
    llm_model: str | None = None
    sample: int | Literal["all"] = 2000
    replies: StrPath | None = "aspectra.replies"
    text: TextOptions | None = None
    inference: InferenceOptions | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def fit(
        self,
        X: Texts,
        y: object = None,
        *,
        annotations: Iterable[Annotation] | None = None,
        ratings: Iterable[float | None] | None = None,
        dedupe: bool = True,
        mask: bool = True,
        client: "Client | None" = None,
    ) -> Self:
        """Learn from the texts `X`. `y` is ignored, as in any unsupervised step of a pipeline.

        `ratings` has a number on any scale, or None, for each text. `client` is a Dask client.
        With `dedupe=False`, a review that is repeated counts each time. With `mask=False`, a language
        model sees contact details and authors' names.
        """
        return self._fit(
            as_reviews(X, ratings, dedupe=dedupe, options=_FITTING), annotations, mask, client, None
        )

    def update(
        self,
        X: Texts,
        *,
        annotations: Iterable[Annotation] | None = None,
        ratings: Iterable[float | None] | None = None,
        dedupe: bool = True,
        mask: bool = True,
        client: "Client | None" = None,
    ) -> Self:
        """Add new reviews to the model, given all annotations, old and new. Aspects keep their names."""
        reviews = as_reviews(X, ratings, dedupe=dedupe, options=_FITTING)
        return self._fit(reviews, annotations, mask, client, self._fitted())

    def extract(
        self,
        X: Texts,
        *,
        min_confidence: float = 0.0,
        explain: bool = False,
        annotations: Iterable[Annotation] | None = None,
        client: "Client | None" = None,
    ) -> list[Highlighted]:
        """A list of `Span` for each text, in order. A notebook shows them highlighted.

        A review that `annotations` covers gets those spans in place of the model's.
        """
        reviews = list(as_reviews(X))
        fitted = self._labelled(reviews, annotations)
        aspects = [aspect.name for aspect in fitted.aspects]
        results = fitted.stream(reviews, min_confidence=min_confidence, explain=explain, **self._on(client))
        return HighlightedReviews(Highlighted(review.text, spans, aspects) for review, spans in results)

    def extract_frame(
        self,
        X: Texts,
        *,
        per_review: bool = False,
        min_confidence: float = 0.0,
        explain: bool = False,
        annotations: Iterable[Annotation] | None = None,
        client: "Client | None" = None,
    ) -> Any:
        """The table that the command `extract` writes: a row for each span, or with `per_review` each review.

        It is a pandas frame with the rows' index if `X` is pandas', and otherwise a polars frame. `id` holds
        the value of a frame's id column or, without one, the row's index or its position from 0.
        """
        if explain and per_review:
            raise AspectraError("`explain` adds to spans, and `per_review` gives none. Leave one out.")
        source = as_reviews(X := framed(X), options=ReadOptions(ratings=False))
        reviews = list(source)
        fitted = self._labelled(reviews, annotations)
        rows = table_rows(fitted, per_review, explain)
        options = {"min_confidence": min_confidence, "explain": explain, **self._on(client)}
        parts = fitted.stream_found(reviews, finish=rows, **options)
        return FrameMaker.like(X, source)(rows.header, parts)

    def transform(self, X: Texts) -> np.ndarray:
        """float64[reviews, aspects]: the share of each review's characters that each aspect's spans cover."""
        results = self._fitted().stream(as_reviews(X), **self._on(None))
        columns = {name: number for number, name in enumerate(self.aspects_)}
        rows = []
        for review, spans in results:
            rows.append(row := np.zeros(len(columns)))
            for span in spans:
                row[columns[span.aspect]] += (span.end - span.start) / len(review.text)
        return np.array(rows).reshape(len(rows), len(columns))

    def fit_transform(self, X: Texts, y: object = None, **fit_params: Any) -> np.ndarray:
        """`fit`, then `transform`. A generator is held in memory, since it is read twice."""
        texts = _rereadable(X)
        return self.fit(texts, y, **fit_params).transform(texts)

    def score(self, X: Texts, y: object = None) -> float:
        """Higher is better: micro F1 in percent if `X` is annotations, and else the log-likelihood a word."""
        fitted = self._fitted()
        items = _rereadable(X)
        texts = [review.text for review in as_reviews(items)]
        listed: Iterable[Any] = () if isinstance(items, Path) or is_frame(items) else items
        gold = [item for item in listed if isinstance(item, Annotation)]
        if gold:
            return f1.score(gold, fitted.extract(one.text for one in gold)).micro
        shard, settings = fitted.vocabulary.batch(texts).shard, fitted.settings
        return -math.log(perplexity(fitted.model.topics, shard, unit=settings.unit, seed=settings.seed))

    def report(
        self,
        X: Texts,
        path: StrPath | None = None,
        *,
        by: Sequence[str] = (),
        against: Any = None,
        period: str | None = None,
        checked: StrPath | Iterable[Annotation] | None = None,
        annotations: Iterable[Annotation] | None = None,
        gold: Iterable[Annotation] | None = None,
        dedupe: bool = True,
        mask: bool = True,
        client: "Client | None" = None,
    ) -> Tables:
        """The tables that `report --json` prints. With a `path`, the page, workbook or digest is written too.

        A notebook shows them as the report's first screen, and their `frame(name)` gives one as a data frame.

        Trends need reviews with dates, and `by` names their columns: give the export's `Path` or frame, or
        `read_reviews(path, dates=True, keep_columns=True)`. The keywords do what the flags do.
        `against` is a date, or earlier reviews in any of those forms.
        With `llm`, the language model reads a sample of these reviews, unless it already has.
        The labels and checks that the model has of these very reviews count, as they do for the command.
        """
        from aspectra.report.build import report_tables

        fitted, reviews = self._fitted(), framed(X)
        if self.llm or self.labels_ or self._refined.export:
            reviews = _rereadable(reviews)
        read = partial(as_reviews, reviews, dedupe=dedupe, options=ReadOptions())
        given, taught, words = as_annotations(annotations), [], {}
        with self._hired(fitted.settings, mask) as teacher:
            if teacher:
                from aspectra.pipeline.distilling import read_for

                distilled = read_for(teacher, fitted, read(), given, self.labels_)
                taught, words = distilled.labels, distilled.words()
            labels, checks = evidence(fitted, self.labels_, self._refined, read, given, taught)
            return report_tables(
                fitted,
                reviews,
                path,
                by=by,
                against=against,
                period=period,
                checked=checks if checked is None else checked,
                annotations=labels,
                gold=as_annotations(gold),
                dedupe=dedupe,
                mask=mask,
                **self._on(client),
                **words,
            )

    def describe(self) -> dict[str, Any]:
        """Aspects with their topics and words, constraints, and estimated F1: what `topics --json` prints."""
        return self._fitted().describe()

    def edit(
        self,
        *,
        rename: Mapping[str, str] | None = None,
        merge: Mapping[str, str] | None = None,
        drop: Sequence[str] = (),
        rename_theme: Mapping[str, str] | None = None,
        merge_theme: Mapping[str, str] | None = None,
        move_theme: Mapping[str, str] | None = None,
        drop_theme: Sequence[str] = (),
        add: Mapping[str, str] | None = None,
        llm: str | None = None,
        llm_model: str | None = None,
    ) -> Self:
        """Change aspects and themes with no refit, as `aspectra topics` does."""
        pairs = [(edits or {}).items() for edits in (rename, merge, rename_theme, merge_theme, move_theme)]
        edits = Edits._make([*pairs, drop, drop_theme, (add or {}).items()])
        fitted = edited(self._fitted(), edits)
        if llm is not None or llm_model is not None:
            from aspectra.pipeline.distilling import with_named_themes
            from aspectra.pipeline.teaching import consulting

            with consulting(llm, llm_model, Path(self.replies) if self.replies else None) as chat:
                fitted = with_named_themes(fitted, (), chat)
        return self._holding(fitted, self.labels_)

    def save(self, path: StrPath) -> None:
        """Write the model file that the command line reads too, with any labels and checks beside it."""
        fitted = self._fitted()
        if self._has_read:
            write_labels([one for one in self.labels_ if one.asked is None], labels_path(Path(path)))
        if self._file:
            carry(self._file, Path(path), taught=not self._has_read)
        fitted.save(path)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """A fitted extractor, with the options that the model was fitted with and the labels beside it."""
        fitted = FittedModel.load(path)
        options = {name: getattr(fitted.settings, name) for name in _SETTINGS}
        loaded = cls(fitted.guidance, **options, random_state=fitted.settings.seed)
        loaded._file, loaded._has_read, loaded._refined = Path(path).absolute(), False, kept_work(Path(path))
        return loaded._holding(fitted, kept_lessons(fitted, Path(path)))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array([aspect.name for aspect in self._fitted().aspects], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(tags.input_tags, string=True, two_d_array=False, allow_nan=True)
        return tags

    def _fit(
        self,
        reviews: Iterable[Review],
        annotations: Iterable[Annotation] | None,
        mask: bool,
        client: "Client | None",
        previous: FittedModel | None,
    ) -> Self:
        state, earlier = self.random_state, self.labels_ if previous else []
        seed = int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31))
        options = {name: getattr(self, name) for name in _SETTINGS}
        options |= {"text": self.text or TextOptions(), "inference": self.inference or InferenceOptions()}
        settings, engine = Settings(**options, seed=seed), self._on(client)
        given, guidance = [*as_annotations(annotations), *earlier], as_guidance(self.aspects)
        with self._hired(settings, mask) as teacher:
            texts = list(reviews) if teacher and not isinstance(reviews, ReviewFiles) else reviews

            def learn(labels: list[Annotation], listed: Guidance) -> FittedModel:
                return fit_model(texts, labels, listed, settings, previous=previous, **engine)

            if teacher:
                from aspectra.pipeline.distilling import distil

                distilled = distil(teacher, texts, given, guidance, learn, previous=previous)
                fitted, read = distilled.model, distilled.labels
            else:
                fitted, read = learn(given, guidance), []
        # For `save`: the file that the model goes back to, and whether there are labels which that lacks.
        self._file: Path | None = self._file if previous else None
        self._has_read: bool = bool(read or (previous and self._has_read))
        self._refined: Refined = self._refined if previous else Refined()
        return self._holding(fitted, [*earlier, *read])

    @contextmanager
    def _hired(self, settings: Settings, mask: bool) -> Iterator["Teacher | None"]:
        if self.llm is None and self.llm_model is None:
            yield None
            return
        # The language model's client takes a second to import.
        from aspectra.pipeline.teaching import Teacher, consulting

        options: Any = {"seed": settings.seed, "language": settings.text.language, "threads": self._threads()}
        with consulting(self.llm, self.llm_model, Path(self.replies) if self.replies else None) as chat:
            yield Teacher(chat, self.sample, mask=mask, **options)

    def _holding(self, fitted: FittedModel, labels: Sequence[Annotation] = ()) -> Self:
        self._model, self.labels_ = fitted, list(labels)
        self.themes_ = fitted.theme_names
        self.aspects_ = [aspect.name for aspect in fitted.aspects]
        return self

    def _labelled(self, reviews: Sequence[Review], annotations: Iterable[Annotation] | None) -> FittedModel:
        """The model, made to give the spans of the annotations and of a language model's labels."""
        fitted = self._fitted()
        keys = {review_key(review.text) for review in reviews} if self.labels_ else set()
        labels = [one for one in self.labels_ if one.asked is None and review_key(one.text) in keys]
        given = [*as_annotations(annotations), *followed(fitted, labels)]
        return fitted.with_annotations(given) if given else fitted

    def _fitted(self) -> FittedModel:
        check_is_fitted(self)
        return self._model

    def _on(self, client: "Client | None") -> dict[str, Any]:
        return {"threads": self._threads(), "client": client}

    def _threads(self) -> int | None:
        """As in joblib, -1 is every core and -2 is all but one."""
        if self.n_jobs is None or self.n_jobs >= 0:
            return self.n_jobs
        return max(1, thread_count(None) + 1 + self.n_jobs)
