"""Sentence vectors from a pretrained ONNX model: the extra `encoder`."""

import functools
import hashlib
import importlib.util
import mmap
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from aspectra.engine.threads import thread_count
from aspectra.errors import AspectraError

ALIASES = {"minilm": "Xenova/all-MiniLM-L6-v2"}
TOKENIZER = "tokenizer.json"
# Full precision first: in batches it is as fast as the quantised file, which must run a text at a time.
WEIGHTS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")
WINDOW = 126  # tokens; with the two special ones, the length that sentence encoders are trained on
BATCH_TOKENS = 512
REMEMBERED = 40_000  # texts; 60 MB of MiniLM's vectors


class Encoder:
    """Turns texts into unit vectors, each of which depends on its own text alone.

    `fingerprint` identifies the weights and the tokenizer. `threads` may be set; None means every core.
    """

    def __init__(self, tokenizer: Path, weights: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.threads: int | None = None
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # a typed "[SEP]" is text, not a command
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # threads share out batches, and never split a sum
        options.log_severity_level = 4  # its errors reach the user as exceptions
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = {argument.name for argument in self._session.get_inputs()}

        digest = hashlib.sha256(tokenizer.read_bytes())
        with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
            digest.update(graph)
            # Dynamic quantisation takes its scale from the whole batch, so texts would affect each other.
            self._batch_tokens = 0 if graph.find(b"DynamicQuantize") >= 0 else BATCH_TOKENS
        self.fingerprint = digest.hexdigest()

        bare, wrapped = (self._tokens(["a"], special)[0] for special in (False, True))
        at = wrapped.index(bare[0])
        self._opening, self._closing = wrapped[:at], wrapped[at + len(bare) :]
        self.dimensions: int = self._run([wrapped]).shape[1]
        self._memory: OrderedDict[str, np.ndarray] = OrderedDict()
        self._lock = threading.Lock()

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """float32[n, dimensions]. Recent texts are remembered, as short phrases recur."""
        with self._lock:
            found = {text: self._memory[text] for text in texts if text in self._memory}
        new = [text for text in dict.fromkeys(texts) if text not in found]
        if new:
            found.update(zip(new, map(np.copy, self._compute(new)), strict=True))
        with self._lock:
            for text, vector in found.items():
                self._memory[text] = vector
                self._memory.move_to_end(text)
            while len(self._memory) > REMEMBERED:
                self._memory.popitem(last=False)
        return np.array([found[text] for text in texts], np.float32).reshape(len(texts), self.dimensions)

    def _compute(self, texts: Sequence[str]) -> np.ndarray:
        """The direction of the sum of each text's token vectors, over all its windows."""
        owners, windows = [], []
        for number, tokens in enumerate(self._tokens(texts, special=False)):
            for piece in _even_pieces(tokens, WINDOW):
                owners.append(number)
                windows.append(self._opening + piece + self._closing)

        batches = _equal_lengths(windows, self._batch_tokens)
        sums = np.zeros((len(windows), self.dimensions), np.float32)
        pool = ThreadPoolExecutor(thread_count(self.threads))
        try:
            results = pool.map(lambda rows: self._run([windows[row] for row in rows]), batches)
            for rows, result in zip(batches, results, strict=True):
                sums[rows] = result
        finally:
            pool.shutdown(cancel_futures=True)  # Ctrl-C must not wait for the queue

        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        np.add.at(vectors, owners, sums)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))

    def _tokens(self, texts: Sequence[str], special: bool) -> list[list[int]]:
        # Rust refuses the lone surrogates that JSON can hold.
        clean = [text.encode(errors="replace").decode() for text in texts]
        encodings = self._tokenizer.encode_batch_fast(clean, add_special_tokens=special)
        return [encoding.ids for encoding in encodings]

    def _run(self, windows: Sequence[list[int]]) -> np.ndarray:
        ids = np.array(windows, np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: feed[name] for name in self._inputs & feed.keys()})[0]
        return output.sum(axis=1, dtype=np.float32) if output.ndim == 3 else output


def _even_pieces(tokens: list[int], longest: int) -> list[list[int]]:
    count = max(1, -(-len(tokens) // longest))
    return [tokens[len(tokens) * i // count : len(tokens) * (i + 1) // count] for i in range(count)]


def _equal_lengths(windows: Sequence[list[int]], tokens: int) -> list[list[int]]:
    """Batches of window numbers that need no padding, which would cost time and change the rounding."""
    by_length = defaultdict(list)
    for number, window in enumerate(windows):
        by_length[len(window)].append(number)
    batches = []
    for length, numbers in sorted(by_length.items(), reverse=True):
        size = max(1, tokens // length)
        batches += [numbers[i : i + size] for i in range(0, len(numbers), size)]
    return batches


def load_encoder(name: str, fingerprint: str | None = None) -> Encoder:
    """The encoder with this alias, hub name or folder, loaded once a process.

    A fitted model passes the `fingerprint` that it was fitted with, and other weights are refused.
    """
    with _loading:
        encoder = _load(name)
    if fingerprint not in (None, encoder.fingerprint):
        raise AspectraError(
            f"The encoder {name} is not the one that this model was fitted with: its files have the "
            f"fingerprint {encoder.fingerprint[:12]}, and the model needs {str(fingerprint)[:12]}. "
            "Put the original files back, or fit the model again."
        )
    return encoder


_loading = threading.Lock()


@functools.cache
def _load(name: str) -> Encoder:
    if missing := [package for package in PACKAGES if importlib.util.find_spec(package) is None]:
        raise AspectraError(
            f"The encoder {name} needs packages that are not installed ({', '.join(missing)}). "
            "In aspectra's folder, run: pip install '.[encoder]'"
        )
    tokenizer, weights = encoder_files(name)
    try:
        return Encoder(tokenizer, weights)
    except Exception as error:  # onnxruntime's errors have no narrower base class
        raise AspectraError(
            f"{weights} and its {TOKENIZER} do not work as a sentence encoder: {error} "
            "If a file is damaged, delete it and fetch it again; otherwise try `encoder='minilm'`."
        ) from error


def encoder_files(name: str) -> tuple[Path, Path]:
    """The tokenizer and the weights of the encoder with this alias, hub name or folder."""
    folder = Path(name).expanduser()
    local = name not in ALIASES and folder.is_dir()
    return _in_folder(folder) if local else _from_hub(ALIASES.get(name, name))


def _in_folder(folder: Path) -> tuple[Path, Path]:
    weights = next((folder / file for file in WEIGHTS if (folder / file).is_file()), None)
    if weights is None or not (folder / TOKENIZER).is_file():
        raise AspectraError(
            f"The encoder folder {folder} has no {TOKENIZER if weights else 'ONNX model'}. "
            f"It needs {TOKENIZER} and one of {', '.join(WEIGHTS)}."
        )
    return folder / TOKENIZER, weights


def _from_hub(repository: str) -> tuple[Path, Path]:
    """The cached files if there are any, with no request: an update must not break a fitted model."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    def fetch(files: Sequence[str]) -> Path:
        for file in files:
            if isinstance(cached := try_to_load_from_cache(repository, file), str):
                return Path(cached)
        for file in files:
            try:
                return Path(hf_hub_download(repository, file))
            except errors.RemoteEntryNotFoundError:
                continue
        raise AspectraError(
            f"The encoder {repository} has no {' or '.join(files)}. "
            "Choose a model that was exported to ONNX, such as minilm."
        )

    try:
        return fetch([TOKENIZER]), fetch(WEIGHTS)
    except AspectraError:
        raise
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise AspectraError(
            f"The encoder {repository} is neither a folder nor a model that you can read on the Hugging Face "
            "Hub. Check the spelling, run `hf auth login` if it is private, or use `encoder='minilm'`."
        ) from error
    except Exception as error:  # a broken connection raises whatever the hub's HTTP library does
        raise AspectraError(
            f"The encoder {repository} is not on this machine and could not be downloaded "
            f"({type(error).__name__}). Check its name and the network, or copy its {TOKENIZER} and "
            f"{WEIGHTS[0]} into a folder and give that as `encoder`."
        ) from error
