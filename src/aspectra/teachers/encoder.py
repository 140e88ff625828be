"""Finds a pretrained model by its name, on the Hugging Face Hub or in a folder, and loads it once."""

import hashlib
import importlib.util
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path

import numpy as np

from aspectra.errors import AspectraError, warn
from aspectra.settings import Settings
from aspectra.teachers.onnx import OnnxEncoder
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
# A fingerprint opens with how its model is run, since the same files can be run in several ways.
_TORCH, _EIGHT_BITS, _FULL = "torch:", "int8:", ""
# For each way, the extra that it needs and the packages that it imports.
_NEEDS = {
    _TORCH: ("teacher", ["sentence_transformers", "torch"]),
    _EIGHT_BITS: ("encoder", ["huggingface_hub", "onnxruntime", "onnx"]),
    _FULL: ("encoder", ["huggingface_hub", "onnxruntime"]),
}
# The kinds of weights, the best first. Torch's can be tuned, and a quantised file must run a text at a time.
_TORCH_WEIGHTS = ("*model*.safetensors", "*pytorch_model*.bin")
_ONNX_WEIGHTS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
_TOKENIZER = "tokenizer.json"
_SETTINGS = ("*config.json", "config_sentence_transformers.json", "modules.json", _TOKENIZER)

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
    return dict(sorted(((name, load_encoder(name)) for name in names), key=lambda pair: pair[1].cost))


def vector_teacher(settings: Settings, languages: Sequence[str]) -> Encoder | None:
    """The teacher that gives each word a vector: the quickest, as a vocabulary is long."""
    return next((one for one in teachers_of(settings, languages).values() if not one.classifies), None)


def with_models_checked(settings: Settings) -> Settings:
    """With `teacher` as a tuple, and folders by their absolute paths, so that a model works from anywhere."""

    def checked(option: str, given: object) -> str:
        if not isinstance(given, str | PathLike) or not (name := str(given)).strip():
            raise AspectraError(f"`{option}` is {given!r}. Give auto, a model's name or a folder.")
        if name == AUTO:
            _require(_TORCH, f"`{option}='auto'`")
        return str(folder.resolve()) if (folder := _folder(name)) else name

    given: object = settings.teacher or ()
    teachers = given if isinstance(given, list | tuple) else [given]
    return replace(
        settings,
        encoder=checked("encoder", settings.encoder) if settings.encoder else None,
        teacher=tuple(dict.fromkeys(checked("teacher", one) for one in teachers)),
    )


@dataclass(frozen=True)
class _Files:
    """A model's folder, and one `kind` of weights that it may have."""

    folder: Path
    kind: str

    def matching(self, *patterns: str) -> set[Path]:
        # A later layer keeps its own files in a numbered folder.
        places = ("", "[0-9]*_*/")
        return {file for each in patterns for place in places for file in self.folder.glob(place + each)}

    def __bool__(self) -> bool:
        """Whether they are there. A model on torch may have any kind of tokenizer, which loading checks."""
        return bool(self.matching(self.kind) and (self.kind in _TORCH_WEIGHTS or self.matching(_TOKENIZER)))

    @cached_property
    def digest(self) -> str:
        """Of all that decides the vectors."""
        files = [self.folder / _TOKENIZER, self.folder / self.kind]
        if self.kind in _TORCH_WEIGHTS:
            files = sorted(self.matching(*_SETTINGS, self.kind) - {self.folder / "data_config.json"})
        digest = hashlib.sha256()
        for path in files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()


def _load(name: str, fingerprint: str | None) -> Encoder:
    if fingerprint:
        ways = [next(way for way in _NEEDS if fingerprint.startswith(way))]
    elif name in ALIASES:  # no other model is known to keep its accuracy in eight bits
        ways = [_EIGHT_BITS]
    else:
        # With no torch, a folder's weights for it are still looked for, so as to name the extra they need.
        ways = [_TORCH, _FULL] if not _missing(_TORCH) else [_FULL, _TORCH] if _folder(name) else [_FULL]
    if not _folder(name):
        _require(ways[0], f"The model {name}")
    way_of = {kind: way for way in ways for kind in (_TORCH_WEIGHTS if way == _TORCH else _ONNX_WEIGHTS)}
    files = _find(name, list(way_of), fingerprint and fingerprint.rpartition(":")[2])
    _require(way := way_of[files.kind], f"The model {name}")
    try:
        if way == _TORCH:
            from aspectra.teachers import transformer

            encoder = transformer.load(files.folder)
        else:
            encoder = OnnxEncoder(files.folder / _TOKENIZER, files.folder / files.kind, way == _EIGHT_BITS)
        encoder.encode(["a"])
    except Exception as error:  # these libraries' errors have no narrower base class
        raise AspectraError(
            f"{files.folder / files.kind} and the files beside it do not work as a sentence encoder: {error} "
            "If a file is damaged, delete it and fetch it again; otherwise choose another model."
        ) from error
    encoder.fingerprint = way + files.digest
    return encoder


def _find(name: str, kinds: Sequence[str], digest: str | None) -> _Files:
    """The first kind of weights that the model has, or those with this `digest`."""
    at_hand = [files for kind in kinds if (files := _files(name, kind, download=False))]
    if same := next((files for files in at_hand if digest and files.digest == digest), None):
        return same
    found = None
    try:
        for found in filter(None, (_files(name, kind, download=True) for kind in kinds)):
            if digest in (None, found.digest):
                return found
    except AspectraError:
        if digest or not at_hand:
            raise
        found = at_hand[0]
    if not found:
        folder = _folder(name)
        lack = "tokenizer" if folder and _Files(folder, "").matching(*kinds) else "weights that can be run"
        raise AspectraError(
            f"The model {name} has no {lack}. It needs {_TOKENIZER} and one of {', '.join(_ONNX_WEIGHTS)}; "
            "or a sentence-transformers model's files, and in aspectra's folder: pip install '.[teacher]'"
        )
    if digest:
        raise AspectraError(
            f"The encoder {name} is not the one that this model was fitted with: its files have the "
            f"fingerprint {found.digest[:12]}, and the model needs {digest[:12]}. "
            "Put the original files back, or fit the model again."
        )
    if "quantized" in found.kind:
        warn(f"The full weights of {name} could not be downloaded, so its quantised ones are used.")
    return found


def _files(name: str, kind: str, download: bool) -> _Files | None:
    """Cached files are used with no request: an update on the hub must not break a fitted model."""
    if folder := _folder(name):
        return _Files(folder, kind)
    from huggingface_hub import errors, snapshot_download

    repository, _, revision = ALIASES.get(name, name).partition("@")
    wanted = [kind, "*.json", "*.txt", "*.model"] if kind in _TORCH_WEIGHTS else [kind, _TOKENIZER]
    fetch = partial(snapshot_download, repository, revision=revision or None, allow_patterns=wanted)
    try:
        with suppress(OSError):
            cached = _Files(Path(fetch(local_files_only=True)), kind)
            # A download that was cut short can leave the weights without the tokenizer.
            if cached and cached.matching(_TOKENIZER, "vocab.txt", "vocab.json", "*.model"):
                return cached
        return _Files(Path(fetch()), kind) if download else None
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


def _folder(name: str) -> Path | None:
    folder = Path(name).expanduser()
    return folder if name not in (AUTO, *ALIASES) and folder.is_dir() else None


def _missing(way: str) -> list[str]:
    return [package for package in _NEEDS[way][1] if importlib.util.find_spec(package) is None]


def _require(way: str, user: str) -> None:
    if missing := _missing(way):
        raise AspectraError(
            f"{user} needs packages that are not installed ({', '.join(missing)}). "
            f"In aspectra's folder, run: pip install '.[{_NEEDS[way][0]}]'"
        )
