"""Pretrained models that run on torch: the extra `teacher`. Importing this takes seconds."""

import copy
import functools
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from aspectra.kernels.meaning import unit
from aspectra.records import SENTIMENTS
from aspectra.teachers.reading import Encoder, Reading

LONGEST = 256  # tokens; attention costs the square of it
GPU_BATCH_TOKENS = 16_384
LEAST_ROWS = 16
_SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


@functools.cache
def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def load(folder: Path) -> Encoder:
    """The model in this folder. Code that comes with a model is never run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.get_num_threads()  # settles this thread's number, which the workers' would otherwise become
    if (folder / "modules.json").is_file():
        # Before version 6, the library runs a folder's code whatever it is told.
        for module in json.loads((folder / "modules.json").read_bytes()):
            if not module["type"].startswith("sentence_transformers."):
                raise ValueError(f"it needs code of its own ({module['type']}), which is never run.")
    elif "ForSequenceClassification" in str(AutoConfig.from_pretrained(folder, **_SAFELY).architectures):
        return SentimentClassifier(folder)
    model = SentenceTransformer(str(folder), device=str(device()), **_SAFELY)
    model.float().eval().requires_grad_(False)
    prompts = {name.lower(): prompt for name, prompt in model.prompts.items()}
    prompt = prompts.get((model.default_prompt_name or "classification").lower()) or ""
    by_token = hasattr(model[0], "auto_model") and hasattr(model.tokenizer, "backend_tokenizer")
    return TorchEncoder(model, prompt) if by_token else PlainEncoder(model, prompt)


class _SteadyLinear(torch.nn.Linear):
    """BLAS rounds a product of few rows in another way, which would make a text depend on its batch."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows = input.flatten(0, -2)
        if len(rows) >= LEAST_ROWS:
            return super().forward(input)
        padded = torch.nn.functional.pad(rows, (0, 0, 0, LEAST_ROWS - len(rows)))
        return super().forward(padded)[: len(rows)].unflatten(0, input.shape[:-1])


class _OnTorch(Encoder):
    def __init__(self, model: Any, tokenizer: Any, longest: int | None, prompt: str = "") -> None:
        if len(tokenizer) <= len(tokenizer.added_tokens_decoder):
            raise ValueError("its tokenizer has no words, so it would read every word as unknown.")
        self.model, self.cost = model, _cost(model)
        for module in model.modules():
            if type(module) is torch.nn.Linear:
                module.__class__ = _SteadyLinear
        if device().type != "cpu":
            self.batch_tokens = GPU_BATCH_TOKENS
        super().__init__(copy.deepcopy(tokenizer.backend_tokenizer), min(longest or LONGEST, LONGEST), prompt)


class TorchEncoder(_OnTorch):
    """A sentence-transformers model, with its own pooling, later layers and prompt."""

    tunable = True

    def __init__(self, model: Any, prompt: str) -> None:
        super().__init__(model, model.tokenizer, model.max_seq_length, prompt)

    def run(self, windows: Sequence[list[int]]) -> tuple[np.ndarray, np.ndarray]:
        torch.set_num_threads(1)
        with torch.inference_mode():
            ids = torch.tensor(windows, device=device())
            vectors, states = self.forward(ids, torch.ones_like(ids))
        return unit(vectors.cpu().numpy()) * ids.shape[1], states.cpu().numpy()

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each row's vector, and its tokens' states in the same space."""
        prompt = {"prompt_length": len(self.opening)} if self.prompt else {}
        output = self.model({"input_ids": ids, "attention_mask": mask} | prompt)
        # Each token goes through the pooling and the later layers as a text of its own.
        alone = {"token_embeddings": output["token_embeddings"].flatten(0, 1)[:, None]}
        alone["attention_mask"] = torch.ones_like(ids).reshape(-1, 1)
        kinds = [type(module).__name__ for module in self.model]
        for kind, module in list(zip(kinds, self.model, strict=True))[kinds.index("Pooling") :]:
            if kind != "Normalize":
                alone = module(alone)
        return output["sentence_embedding"], alone["sentence_embedding"].unflatten(0, ids.shape)

    def layers(self) -> dict[str, torch.nn.Linear]:
        """The linear layers that fine-tuning changes."""
        modules = self.model[0].auto_model.named_modules()
        return {name: m for name, m in modules if isinstance(m, torch.nn.Linear) and "pooler" not in name}

    def twin(self) -> Self:
        """A copy whose layers can be changed. It shares these weights until then."""
        twin = copy.copy(self)
        shared = [*self.model.parameters(), self.model.tokenizer, self.model.model_card_data]
        twin.model = copy.deepcopy(self.model, {id(part): part for part in shared})
        return twin

    def adapted(self, adapters: Mapping[str, np.ndarray]) -> Self:
        """A copy in which each layer's W is W + BA, from the arrays LAYER.a and LAYER.b."""
        twin = self.twin()
        for name, layer in twin.layers().items():
            a, b = (adapters[f"{name}.{part}"].astype(np.float32) for part in "ab")
            change = torch.from_numpy(np.einsum("or,ri->oi", b, a)).to(device())
            layer.weight = torch.nn.Parameter(layer.weight + change.view_as(layer.weight), False)
        return twin


class PlainEncoder(Encoder):
    """A sentence-transformers model with no token states to offer, such as one of static vectors."""

    def __init__(self, model: Any, prompt: str) -> None:
        self.model, self.prompt, self.cost = model, prompt, _cost(model)

    def words(self) -> list[str]:
        return []

    def _compute(self, texts: Sequence[str]) -> list[Reading]:
        def read(text: str) -> Reading:
            torch.set_num_threads(1)
            clean = text.encode(errors="replace").decode()
            vector = unit(self.model.encode([clean], prompt=self.prompt, show_progress_bar=False))[0]
            return Reading(vector, np.empty((0, 0), np.float16), np.empty(0, np.int32))

        return self.map(read, texts)


class SentimentClassifier(_OnTorch):
    """A text classifier whose classes are sentiments or stars. Its vectors are over SENTIMENTS."""

    classifies = True

    def __init__(self, folder: Path) -> None:
        model = AutoModelForSequenceClassification.from_pretrained(folder, **_SAFELY)
        names = [model.config.id2label[number] for number in range(model.config.num_labels)]
        self._sentiments = np.eye(len(SENTIMENTS), dtype=np.float32)[[_sentiment(name) for name in names]]
        tokenizer = AutoTokenizer.from_pretrained(folder, **_SAFELY)
        super().__init__(model.float().eval().to(device()), tokenizer, tokenizer.model_max_length)

    def run(self, windows: Sequence[list[int]]) -> tuple[np.ndarray, None]:
        torch.set_num_threads(1)
        with torch.inference_mode():
            logits = self.model(input_ids=torch.tensor(windows, device=device())).logits
        return np.einsum("nc,cs->ns", logits.softmax(dim=1).cpu().numpy(), self._sentiments), None


def _sentiment(label: str) -> int:
    if stars := re.match(r"([1-5]) stars?$", label.lower()):
        return int(np.sign(int(stars[1]) - 3)) + 1
    for number, name in enumerate(SENTIMENTS):
        if name in label.lower() or label.lower() == name[:3]:
            return number
    raise ValueError(f"its class {label!r} is neither a sentiment nor a number of stars.")


def _cost(model: torch.nn.Module) -> int:
    linear = sum(module.weight.numel() for module in model.modules() if isinstance(module, torch.nn.Linear))
    return max(linear, 1_000_000)
