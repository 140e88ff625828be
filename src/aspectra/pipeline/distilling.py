"""From a language model's reading to a fitted model with named themes, and its words on each problem."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from aspectra.errors import AspectraError, warn
from aspectra.formats.annotations import aspects_of, review_key
from aspectra.formats.destination import check_output
from aspectra.models.themes.model import DEFINED
from aspectra.pipeline.beside import aspects_path, kept_aspects, labels_path, write_labels
from aspectra.pipeline.editing import followed, merge_theme, rename_theme
from aspectra.pipeline.labels import continuing, reconciled
from aspectra.pipeline.model import FittedModel
from aspectra.pipeline.teaching import Course, Lesson, Teacher
from aspectra.records import Annotation, Guidance, Review, aspect_key
from aspectra.teachers.chat import REQUEST_TOKENS, Chat, Question, WeakModel
from aspectra.teachers.labelling import GENERAL, OTHER
from aspectra.teachers.listing import LIST_TOKENS
from aspectra.teachers.naming import name_group, name_groups, sum_up
from aspectra.teachers.sampling import POOL, complaints_of, remark, showing

# The remarks that a theme is named from and a problem is summed up from, and the problems that are.
_THEME_REMARKS, _PROBLEM_REMARKS, _PROBLEMS = 5, 12, 10
_LONGEST_QUOTE = 120
# For the estimate of the cost: naming and summing up each take about two full requests.
_LATER = [Question("", "word " * REQUEST_TOKENS, LIST_TOKENS)] * 2

Fit = Callable[[list[Annotation], Guidance], FittedModel]
Quotes = dict[str | None, list[str]]


@dataclass(frozen=True)
class Distilled:
    """`labels` are the language model's, for a random sample. There are none if it was found too weak."""

    model: FittedModel
    labels: list[Annotation] = field(default_factory=list)
    course: Course | None = None

    def words(self) -> dict[str, Any]:
        """The language model's part in a report, as fields of its subject."""
        if not (course := self.course):
            return {}

        def namer(remarks: Sequence[str]) -> str | None:
            return name_group(course.teacher.chat, [course.show(Review("", text)) for text in remarks])

        return {"summaries": _summaries(course, self.model.with_annotations(self.labels)), "namer": namer}


def distil(
    teacher: Teacher,
    reviews: Iterable[Review],
    annotations: Sequence[Annotation],
    guidance: Guidance,
    fit: Fit,
    model_file: Path | None = None,
    *,
    previous: FittedModel | None = None,
    reporting: bool = False,
) -> Distilled:
    """Teach, `fit`, and name the themes. The list and the labels are kept beside the `model_file`.

    An update of a `previous` model keeps its list.
    """
    check_output(model_file and labels_path(model_file), "taught")
    if previous:
        course = _course_for(teacher, previous, reviews, annotations, annotations)
    else:
        course = Course(teacher, reviews, annotations, guidance, model_file and aspects_path(model_file))
    if not (lesson := _unless_weak(course, _LATER * (1 + reporting))):
        kept = kept_aspects(aspects_path(model_file)) if reporting and model_file else None
        return Distilled(fit(list(annotations), kept or guidance))
    if model_file and lesson.annotations:
        earlier = [one for one in annotations if previous and one.labelled_by and one.asked is None]
        write_labels([*earlier, *lesson.annotations], labels_path(model_file))
    model = fit([*annotations, *lesson.annotations], guidance if previous else lesson.aspects)
    if model.theme_names:
        teacher.progress("Naming themes", 0, None)
        quotes = _quotes(model.with_annotations(lesson.annotations), course.pool[:POOL], course.show)
        model = _named(model, teacher.chat, quotes)
    return Distilled(model, lesson.annotations, course)


def read_for(
    teacher: Teacher,
    model: FittedModel,
    reviews: Iterable[Review],
    annotations: Sequence[Annotation],
    lessons: Sequence[Annotation],
) -> Distilled:
    """A reading of a sample under a fitted model's aspects, which stay. It was fitted to the `lessons`."""
    course = _course_for(teacher, model, reviews, annotations, lessons)
    lesson = _unless_weak(course, _LATER)
    return (
        Distilled(model, followed(model, lesson.annotations, added=False), course)
        if lesson
        else Distilled(model)
    )


def _unless_weak(course: Course, later: Sequence[Question]) -> Lesson | None:
    try:
        return course.run(later)
    except WeakModel as error:
        warn(f"{error} Its work is left out, so this is the result with no language model.")
        return None


def _summaries(course: Course, labelled: FittedModel) -> dict[str, list[tuple[str, list[str]]]]:
    """For each of the commonest problems: sentences, each with the ids of the reviews that bear it out."""
    reviews = {review_key(review.text): review for review in reversed(course.sample)}
    complaints = defaultdict(list)
    for key, one in labelled.given.items():
        for name, span in complaints_of(one).items():
            complaints[name].append((reviews[key], span))
    names = sorted(complaints.keys() - {GENERAL, OTHER}, key=lambda name: (-len(complaints[name]), name))
    # Without the name, so that a new name costs nothing.
    groups = [complaints[name][:_PROBLEM_REMARKS] for name in names[:_PROBLEMS]]
    course.teacher.progress("Summing up", 0, None)
    written = sum_up(course.teacher.chat, [[remark(*one, course.show) for one in group] for group in groups])
    return {
        names[place]: [(text, [groups[place][row][0].id for row in rows]) for text, rows in sentences]
        for place, sentences in written.items()
    }


def _course_for(
    teacher: Teacher,
    model: FittedModel,
    reviews: Iterable[Review],
    annotations: Sequence[Annotation],
    lessons: Sequence[Annotation],
) -> Course:
    teacher = replace(teacher, language=teacher.language or model.settings.text.language)
    known, _ = continuing(*reconciled(annotations, Guidance()), model)
    return Course(teacher, reviews, known, _list_of(model, lessons), fixed=True)


def _list_of(model: FittedModel, lessons: Sequence[Annotation]) -> Guidance:
    """What a language model is told of a model's aspects. No edit but an addition makes it say more."""
    given, (classes, shown, general), is_taught = model.guidance, model.naming, bool(model.origin.taught)
    # One that a fit found beside a language model's list is no part of that, even once it has a centre.
    said = {*given.descriptions, *(name for one in lessons for name in aspects_of(one))}
    found = {
        name for name in given.centres.keys() - said if is_taught and lessons and not given.aspects.get(name)
    }
    # Under the names that they were fitted with, to which a renamed, merged or dropped aspect still answers.
    aspects = {name: [*given.aspects.get(name, ())] for name in classes if name not in found}
    names = {
        aspect.name: name for name, aspect in zip(classes, shown, strict=False) if aspect and name in aspects
    }
    # An aspect that the fit discovered, or an edit made, has only its themes to explain it.
    for number, aspect in enumerate(shown):
        if aspect and number > len(classes) and number != general:
            themes = [one for one in model.themes.entries if one.owner == number]
            if is_taught:
                themes = [one for one in themes if one.origin == DEFINED and not aspect.discovered]
            if themes or not is_taught:
                words = [
                    word for one in themes for word in (one.phrases if one.origin == DEFINED else [one.name])
                ]
                aspects.setdefault(names.get(aspect.name) or model.label_name(aspect.name), []).extend(words)
    aspects = {name: words for name, words in aspects.items() if name not in (GENERAL, OTHER)}
    return Guidance(
        aspects,
        descriptions={name: line for name, line in given.descriptions.items() if name in aspects},
        excluded={name: words for name, words in given.excluded.items() if name in aspects},
        homes=given.homes,
        centres=given.centres,
    )


def with_named_themes(fitted: FittedModel, reviews: Iterable[Review], chat: Chat) -> FittedModel:
    """The language model renames and merges the themes, having seen their spans in `reviews`, if any."""
    if not fitted.theme_names:
        raise AspectraError("The model has no themes. Fit it again, with `grain` above 0 or more reviews.")
    sample = list(islice(reviews, POOL))
    return _named(fitted, chat, _quotes(fitted, sample, showing(sample)), needed=True)


def _quotes(fitted: FittedModel, reviews: Sequence[Review], show: Callable[[Review], str]) -> Quotes:
    """Masked spans of each theme, taken evenly."""
    found = defaultdict(list)
    for review, spans in zip(reviews, fitted.extract(reviews), strict=True):
        for span in spans:
            found[span.theme].append((review, span))
    quotes = {}
    for theme, pairs in found.items():
        taken = pairs[:: max(len(pairs) // _THEME_REMARKS, 1)][:_THEME_REMARKS]
        quotes[theme] = [show(review)[span.start : span.end][:_LONGEST_QUOTE] for review, span in taken]
    return quotes


def _named(fitted: FittedModel, chat: Chat, quotes: Quotes, needed: bool = False) -> FittedModel:
    """Names that the user chose stay, and only themes of one aspect and one kind are merged."""
    themes = sorted((one for one in fitted.theme_list if not one.general), key=lambda one: one.aspect)
    groups = [[f"{t.aspect}, {t.kind}: {t.name}", *(quotes.get(t.name) or t.phrases)] for t in themes]
    named = name_groups(chat, groups)
    if needed and themes and not named:
        raise AspectraError(f"{chat.model} named no theme: no reply was usable. Try another `llm_model`.")
    if len(named) < len(themes):
        warn(f"{len(themes) - len(named)} of {len(themes)} themes keep their names: the reply was unusable.")
    # Each theme's name as it now stands, or that of the theme that it has joined.
    current = [theme.name for theme in themes]
    for place, (name, twin) in sorted(named.items()):
        if (theme := themes[place]).defined or theme.renamed:
            continue
        if twin is None:
            twin = next((n for n in range(place) if aspect_key(current[n]) == aspect_key(name)), place)
        if twin < place and (themes[twin].aspect, themes[twin].kind) == (theme.aspect, theme.kind):
            fitted, current[place] = merge_theme(fitted, theme.name, current[twin]), current[twin]
        else:
            with suppress(AspectraError):  # another theme has that name
                fitted, current[place] = rename_theme(fitted, theme.name, name), name
    return fitted
