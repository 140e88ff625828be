"""Finds a pretrained model by its name, on the Hugging Face Hub or in a folder, and loads it once."""

import hashlib
import importlib.util
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path

import numpy as np

from aspectra.errors import AspectraError, warn
from aspectra.settings import Settings
from aspectra.teachers.onnx import TOKENIZER, WEIGHTS, OnnxEncoder
from aspectra.teachers.reading import Encoder

AUTO = "auto"
ALIASES = {"minilm": "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"}
# What `auto` chooses from. A revision keeps a model the same when its repository changes.
SMALL = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
LARGE = "sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130"
MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
POLARITY = (
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english@714eb0fa89d2f80546fda750413ed43d93601a13"
)
PACKAGES = {
    "encoder": ("huggingface_hub", "onnxruntime", "tokenizers"),
    "teacher": ("sentence_transformers", "torch"),
}
# A fingerprint says which of the two runs its model, since a repository may have files for both.
TORCH = "torch:"
_SETTINGS = ("*config.json", "config_sentence_transformers.json", "modules.json")
_SMALL_FILES = ("*.json", "*.txt", "*.model")
_VOCABULARIES = (TOKENIZER, "vocab.txt", "vocab.json", "*.model")
_TORCH_WEIGHTS = ("*model*.safetensors", "*pytorch_model*.bin")

_loading = threading.Lock()
_loaded: dict[tuple[str, str | None], Encoder] = {}


@dataclass(frozen=True, eq=False)
class Pretrained:
    """What a model file keeps of an encoder: its name and fingerprint, and the `adapters` if it was tuned."""

    name: str
    fingerprint: str
    adapters: Mapping[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def model(self) -> Encoder:
        frozen = load_encoder(self.name, self.fingerprint)
        try:
            return frozen.adapted(self.adapters) if self.adapters else frozen
        except (LookupError, ValueError, RuntimeError) as error:
            raise AspectraError(
                f"The model file's tuned weights do not fit the encoder {self.name} ({error}). Fit it again."
            ) from error


def load_encoder(name: str, fingerprint: str | None = None) -> Encoder:
    """The model with this alias, folder, or hub name (OWNER/NAME, or OWNER/NAME@REVISION).

    A fitted model passes the `fingerprint` that it was fitted with, and other weights are refused.
    """
    with _loading:
        if (name, fingerprint) not in _loaded:
            encoder = _load(name, fingerprint)
            _loaded[name, fingerprint] = _loaded.setdefault((name, encoder.fingerprint), encoder)
        return _loaded[name, fingerprint]


def teachers_of(settings: Settings, languages: Sequence[str]) -> dict[str, Encoder]:
    """The models that help with the fit of a corpus in these languages, by name, the quickest first."""
    chosen = (SMALL, LARGE, POLARITY) if list(languages) == ["en"] else (MULTILINGUAL,)
    names = [name for given in settings.teacher for name in (chosen if given == AUTO else [given])]
    teachers = dict(sorted(((name, load_encoder(name)) for name in names), key=lambda pair: pair[1].cost))
    readers = [name for name, teacher in teachers.items() if not teacher.classifies]
    if idle := [name for name in readers[1 : None if settings.encoder else -1] if name in settings.teacher]:
        warn(
            f"The teacher {' and '.join(idle)} is not used. Of several sentence encoders, the quickest gives "
            "word vectors, and the largest teaches the aspects unless there is an `encoder`."
        )
    return teachers


def vector_teacher(settings: Settings, languages: Sequence[str]) -> Encoder | None:
    """The teacher that gives each word a vector: the quickest, as a vocabulary is long."""
    return next((one for one in teachers_of(settings, languages).values() if not one.classifies), None)


def with_models_checked(settings: Settings) -> Settings:
    """With `teacher` as a tuple, and folders by their absolute paths, so that a model works from anywhere."""

    def checked(option: str, given: object) -> str:
        if not isinstance(given, str | PathLike) or not (name := str(given)).strip():
            raise AspectraError(f"`{option}` is {given!r}. Give auto, a model's name or a folder.")
        if name == AUTO:
            require("teacher", f"`{option}='auto'`")
        return str(folder.resolve()) if (folder := _folder(name)) else name

    given: object = settings.teacher or ()
    teachers = given if isinstance(given, list | tuple) else [given]
    return replace(
        settings,
        encoder=checked("encoder", settings.encoder) if settings.encoder else None,
        teacher=tuple(dict.fromkeys(checked("teacher", one) for one in teachers)),
    )


def require(extra: str, user: str) -> None:
    if missing := _missing(extra):
        raise AspectraError(
            f"{user} needs packages that are not installed ({', '.join(missing)}). "
            f"In aspectra's folder, run: pip install '.[{extra}]'"
        )


def _load(name: str, fingerprint: str | None) -> Encoder:
    on_torch = fingerprint.startswith(TORCH) if fingerprint else name not in ALIASES and _prefers_torch(name)
    require("teacher" if on_torch else "encoder", f"The model {name}")
    if on_torch:
        folder = _torch_folder(name)
        files: tuple[Path, ...] = _torch_files(folder)
        found = TORCH + _digest(files)
    else:
        files = encoder_files(name, fingerprint)
        found = _digest(files)
    if fingerprint not in (None, found):
        raise AspectraError(
            f"The encoder {name} is not the one that this model was fitted with: its files have the "
            f"fingerprint {found[:18]}, and the model needs {str(fingerprint)[:18]}. "
            "Put the original files back, or fit the model again."
        )
    try:
        if on_torch:
            from aspectra.teachers import transformer

            encoder = transformer.load(folder)
        else:
            encoder = OnnxEncoder(*files)
        encoder.encode(["a"])
    except Exception as error:  # these libraries' errors have no narrower base class
        what = f"The files of {name}" if on_torch else f"{files[1]} and its {TOKENIZER}"
        raise AspectraError(
            f"{what} do not work as a sentence encoder: {error} "
            "If a file is damaged, delete it and fetch it again; otherwise choose another model."
        ) from error
    encoder.fingerprint = found
    return encoder


def _missing(extra: str) -> list[str]:
    return [package for package in PACKAGES[extra] if importlib.util.find_spec(package) is None]


def _folder(name: str) -> Path | None:
    folder = Path(name).expanduser()
    return folder if name not in (AUTO, *ALIASES) and folder.is_dir() else None


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _prefers_torch(name: str) -> bool:
    """A model that has files for both runs on torch if that is installed, since it can then be tuned."""
    folder = _folder(name)
    if _missing("teacher"):
        return bool(folder and _weights(folder) and not any((folder / file).is_file() for file in WEIGHTS))
    try:
        return bool(_weights(_torch_folder(name)))
    except AspectraError:
        if _missing("encoder") or not any(_cached(name, file) for file in WEIGHTS):
            raise
        return False


def _weights(folder: Path) -> list[Path]:
    """The first kind that the folder has. A later layer keeps its own in a numbered folder."""
    for pattern in _TORCH_WEIGHTS:
        if files := [*folder.glob(pattern), *folder.glob(f"[0-9]*_*/{pattern}")]:
            return files
    return []


def _torch_files(folder: Path) -> tuple[Path, ...]:
    """What decides the vectors."""
    patterns = [f"{inside}{file}" for inside in ("", "[0-9]*_*/") for file in (*_SETTINGS, TOKENIZER)]
    found = {file for pattern in patterns for file in folder.glob(pattern)} - {folder / "data_config.json"}
    return tuple(sorted({*found, *_weights(folder)}))


def _torch_folder(name: str) -> Path:
    """The cached files if there are any, with no request: an update must not break a fitted model."""
    if given := _folder(name):
        return given
    from huggingface_hub import snapshot_download

    repository, revision = _on_hub(name)
    with _hub_errors(name):
        for pattern in _TORCH_WEIGHTS:
            fetch = partial(
                snapshot_download, repository, revision=revision, allow_patterns=[*_SMALL_FILES, pattern]
            )
            with suppress(OSError):
                # A download that was cut short can leave the weights without the tokenizer.
                folder = Path(fetch(local_files_only=True))
                if _weights(folder) and any(
                    file.match(kind) for file in folder.rglob("*") for kind in _VOCABULARIES
                ):
                    return folder
            if _weights(folder := Path(fetch())):
                break
    return folder


def encoder_files(name: str, fingerprint: str | None = None) -> tuple[Path, Path]:
    """The tokenizer and the ONNX weights. Of several at hand, those with this fingerprint come first."""
    folder = _folder(name)

    def at_hand(file: str) -> Path | None:
        return _cached(name, file) if not folder else folder / file if (folder / file).is_file() else None

    tokenizer, present = at_hand(TOKENIZER), [path for file in WEIGHTS if (path := at_hand(file))]
    if tokenizer and fingerprint:
        for weights in present:
            if _digest([tokenizer, weights]) == fingerprint:
                return tokenizer, weights
    if folder:
        if not (tokenizer and present):
            raise AspectraError(
                f"The folder {folder} has no {TOKENIZER if present else 'ONNX model'}. It needs the files of "
                f"a sentence-transformers model, or {TOKENIZER} and one of {', '.join(WEIGHTS)}."
            )
        return tokenizer, present[0]
    try:
        return _fetched(name, [TOKENIZER]), _fetched(name, WEIGHTS)
    except AspectraError:
        if not (tokenizer and present):
            raise
        if "quantized" in present[0].name:
            warn(f"The full weights of {name} could not be downloaded, so its quantised ones are used.")
        return tokenizer, present[0]


def _fetched(name: str, files: Iterable[str]) -> Path:
    """The first of these files that the repository has. One in the cache needs no request."""
    from huggingface_hub import errors, hf_hub_download

    repository, revision = _on_hub(name)
    with _hub_errors(name):
        for file in files:
            with suppress(errors.RemoteEntryNotFoundError):
                return _cached(name, file) or Path(hf_hub_download(repository, file, revision=revision))
    raise AspectraError(
        f"The model {repository} has no {' or '.join(files)}. Choose one that was exported to ONNX, such as "
        "minilm. For a sentence-transformers model, run in aspectra's folder: pip install '.[teacher]'"
    )


def _cached(name: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    repository, revision = _on_hub(name)
    with _hub_errors(name):
        path = try_to_load_from_cache(repository, file, revision=revision)
    return Path(path) if isinstance(path, str) else None


def _on_hub(name: str) -> tuple[str, str | None]:
    repository, _, revision = ALIASES.get(name, name).partition("@")
    return repository, revision or None


@contextmanager
def _hub_errors(name: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except AspectraError:
        raise
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise AspectraError(
            f"{name} is neither a folder nor a model that you can read on the Hugging Face Hub. "
            "Check the spelling, run `hf auth login` if it is private, or give auto or minilm."
        ) from error
    except Exception as error:  # a broken connection raises whatever the hub's HTTP library does
        raise AspectraError(
            f"The model {name} is not on this machine and could not be downloaded ({type(error).__name__}). "
            "Check its name and the network, or copy its files into a folder and give that as `encoder` or "
            "`teacher`."
        ) from error
