"""`aspectra fit`"""

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

from aspectra.cli import common
from aspectra.cli.common import File, Files, Json, Reviews, Scheduler, Threads, note, option
from aspectra.cli.flags import Flag, grouped
from aspectra.cli.review_options import with_read_options
from aspectra.cli.teach import Llm, LlmModel, Mask, Sample, hired, rereadable
from aspectra.formats.reviews.options import ReadOptions
from aspectra.records import Annotation, Guidance
from aspectra.settings import Settings

# By the field of Settings, TextOptions or InferenceOptions that each one sets.
_SETTINGS = {
    "model": Flag("--model", "segment|sslda|lda", str, "Default: segment, the most accurate."),
    "n_topics": Flag("--topics", "K", int, "The number of topics. Default: chosen from the data."),
    "encoder": Flag("--encoder", "auto|minilm|NAME|FOLDER", str, "A pretrained model, for extraction too."),
    "teacher": Flag("--teacher", "auto|NAME|FOLDER", list[str], "One for the fit alone. Repeatable."),
    "grain": Flag("--grain", "X", float, "2 for finer themes, 0.5 for coarser, 0 for none. Default: 1."),
    "iterations": Flag("--iterations", "N", int, "Run exactly N sweeps. Default: until the fit has settled."),
    "seed": Flag("--seed", "N", int, "The same seed gives the same model. Default: 0."),
    "language": Flag("--language", "CODE", str, "Such as de, or en,es for a mix. Default: detected."),
    "stop_words": Flag("--stop-words", "FILE|none", str, "Words to ignore. Default: the language's list."),
    "stem": Flag("--stem/--no-stem", None, bool, "Count a word's inflections as one term. Default: yes."),
    "phrases": Flag("--phrases/--no-phrases", None, bool, "Count frequent phrases as terms. Default: yes."),
    "min_df": Flag("--min-df", "N", int, "Ignore words in fewer than N reviews. Default: by their number."),
    "alpha": Flag("--alpha", "X", float, "The prior on topic mixtures. Default: the model's choice."),
    "eta": Flag("--eta", "X", float, "The prior on a topic's words."),
    "phi": Flag("--phi", "X", float, "The prior on a topic's classes."),
    "sigma": Flag("--sigma", "X", float, "How loosely constraints hold. Default: 0.01."),
    "unit": Flag("--unit", "sentence|review", str, "lda, sslda: what has a mixture. Default: sentence."),
    "method": Flag("--inference", "METHOD", str, "lda, sslda: gibbs (default), variational or uncollapsed."),
    "classes": Flag("--classes", "summed|sampled", str, "sslda: for unannotated words. Default: summed."),
    "labelling": Flag("--labelling", "RULE", str, "lda, sslda: soft, counts, classes, or a distance, as js."),
    "burn_in": Flag("--burn-in", "N", int, "lda, sslda: sweeps to discard before averaging."),
    "thin": Flag("--thin", "N", int, "lda, sslda: average one sweep in N."),
}


@with_read_options
@grouped("choices", _SETTINGS, dict)
def fit(
    reviews: Reviews,
    *,
    output: Annotated[Path, option("--output -o", "MODEL", "The model file to write.")],
    annotations: Annotated[Files, option("--annotations", "FILE", "Marked reviews. Repeatable.")] = None,
    aspects: Annotated[File, option("--aspects", "FILE", "Your aspects, in TOML or a spreadsheet.")] = None,
    update: Annotated[File, option("--update", "MODEL", "Add the reviews to this model.")] = None,
    llm: Llm = None,
    llm_model: LlmModel = None,
    sample: Sample = None,
    mask: Mask = True,
    resume: Annotated[bool, option("--resume", None, "Go on from where this fit was stopped.")] = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    choices: dict[str, Any],
    read: ReadOptions,
) -> None:
    """Learn aspects from reviews, guided by annotations, seed words, both or neither."""
    from aspectra.formats.read_ahead import ReadAhead
    from aspectra.text.language import DETECTOR

    # The reviews are already being read while the rest loads.
    read = replace(read.counted_once(), ids=bool(llm), dates=None)
    source = ReadAhead(reviews, read, note, 1 if scheduler else threads)
    if not (update or choices.get("language")):
        DETECTOR.start(threads)
    from aspectra.cli.summary import print_summary
    from aspectra.engine import connect
    from aspectra.engine.checkpoints import CheckpointFile
    from aspectra.formats.annotations import read_annotations
    from aspectra.formats.aspects import read_aspects, read_stop_words
    from aspectra.formats.destination import check_output, mark_output
    from aspectra.pipeline.beside import carry, kept_lessons, labels_path
    from aspectra.pipeline.fit import fit as fit_model
    from aspectra.pipeline.model import FittedModel

    stop_words = choices.get("stop_words")
    check_output(output, "model", [*source.paths, *(annotations or ()), aspects, update, stop_words])
    if stop_words is not None:
        choices["stop_words"] = () if stop_words.lower() == "none" else read_stop_words(stop_words)
    previous = FittedModel.load(update) if update else None
    settings = _settings(previous.settings if previous else Settings(), choices)
    checkpoint = CheckpointFile(output.with_name(f"{output.name}.checkpoint"), resume=resume)
    given = [annotation for path in annotations or () for annotation in read_annotations(path)]
    given += kept_lessons(previous, update) if update and previous else []
    guidance = read_aspects(aspects) if aspects else Guidance()
    texts = rereadable(source) if llm else source
    options = {"mask": mask, "seed": settings.seed, "language": settings.text.language, "threads": threads}
    with (
        connect(scheduler) as client,
        common.progress_bars() as progress,
        hired(llm, llm_model, sample, output, **options, progress=progress) as teacher,
        checkpoint,
    ):

        def learn(labels: list[Annotation], listed: Guidance) -> FittedModel:
            source.note = None if teacher else note  # a teacher has read the files once
            engine: dict[str, Any] = {"threads": threads, "client": client, "checkpoint": checkpoint}
            return fit_model(texts, labels, listed, settings, previous=previous, **engine, progress=progress)

        if teacher:
            from aspectra.pipeline.distilling import distil

            distilled = distil(teacher, texts, given, guidance, learn, output, previous=previous)
            model = distilled.model
        else:
            model = learn(given, guidance)
        if update:
            carry(update, output, taught=not (teacher and distilled.labels))
        model.save(output)
        mark_output(output, "model")
    if as_json:
        common.print_json(model.describe())
    else:
        print_summary(model, output)
    if teacher and distilled.labels:
        note(f"The language model's labels are in {labels_path(output)}.")


def _settings(base: Settings, choices: dict[str, Any]) -> Settings:
    def chosen(options: Any) -> Any:
        return replace(options, **{f.name: choices[f.name] for f in fields(options) if f.name in choices})

    return replace(chosen(base), text=chosen(base.text), inference=chosen(base.inference))
