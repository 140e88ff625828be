"""Finds a sentence encoder's tokenizer and weights, in a folder or on the Hugging Face Hub."""

from collections.abc import Sequence
from pathlib import Path

from aspectra.errors import AspectraError

ALIASES = {"minilm": "Xenova/all-MiniLM-L6-v2"}
TOKENIZER = "tokenizer.json"
# Full precision first: in batches it is as fast as the quantised file, which must run a text at a time.
WEIGHTS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")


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
            "Hub. Check the spelling, run `hf auth login` if it is private, or use --encoder minilm."
        ) from error
    except Exception as error:  # a broken connection raises whatever the hub's HTTP library does
        raise AspectraError(
            f"The encoder {repository} is not on this machine and could not be downloaded "
            f"({type(error).__name__}). Check its name and the network, or copy its {TOKENIZER} and "
            f"{WEIGHTS[0]} into a folder and pass --encoder FOLDER."
        ) from error
