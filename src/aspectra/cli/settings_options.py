"""The flags that set a fit's `Settings`."""

from aspectra.cli.flags import Flag, grouped

# By the field of Settings, TextOptions or InferenceOptions that each one sets.
_FLAGS = {
    "model": Flag("--model", "segment|sslda|lda", str, "Default: segment, the most accurate."),
    "n_topics": Flag("--topics", "K", int, "The number of topics. Default: chosen from the data."),
    "encoder": Flag(
        "--encoder", "auto|minilm|NAME|FOLDER", str, "Read with a pretrained model, at extraction too."
    ),
    "teacher": Flag(
        "--teacher",
        "auto|NAME|FOLDER",
        list[str],
        "Learn from a pretrained model in the fit alone. Repeatable.",
    ),
    "grain": Flag("--grain", "X", float, "2 for finer themes, 0.5 for coarser, 0 for none. Default: 1."),
    "iterations": Flag(
        "--iterations", "N", int, "Run exactly N sweeps. Default: stop when the fit has settled."
    ),
    "seed": Flag("--seed", "N", int, "The same seed gives the same model. Default: 0."),
    "language": Flag("--language", "CODE", str, "Such as de, or en,es for a mix. Default: detected."),
    "stop_words": Flag(
        "--stop-words", "FILE|none", str, "Words to ignore, instead of the language's own list."
    ),
    "stem": Flag("--stem/--no-stem", None, bool, "Count a word's inflections as one term. Default: yes."),
    "phrases": Flag("--phrases/--no-phrases", None, bool, "Count frequent phrases as terms. Default: yes."),
    "min_df": Flag(
        "--min-df", "N", int, "Ignore words in fewer than N reviews. Default: by the corpus's size."
    ),
    "alpha": Flag("--alpha", "X", float, "The prior on topic mixtures. Default: the model's choice."),
    "eta": Flag("--eta", "X", float, "The prior on a topic's words."),
    "phi": Flag("--phi", "X", float, "The prior on a topic's classes."),
    "sigma": Flag("--sigma", "X", float, "How loosely constraints hold. Default: 0.01."),
    "unit": Flag(
        "--unit", "sentence|review", str, "lda, sslda: what shares a topic mixture. Default: sentence."
    ),
    "method": Flag(
        "--inference", "METHOD", str, "lda, sslda: gibbs (the default), variational or uncollapsed."
    ),
    "classes": Flag(
        "--classes", "summed|sampled", str, "sslda: the classes of unannotated words. Default: summed."
    ),
    "labelling": Flag(
        "--labelling", "RULE", str, "lda, sslda: soft, counts, classes, or a distance such as js."
    ),
    "burn_in": Flag("--burn-in", "N", int, "lda, sslda: sweeps to discard before averaging."),
    "thin": Flag("--thin", "N", int, "lda, sslda: average one sweep in N."),
}

with_settings_options = grouped("choices", _FLAGS, dict)
