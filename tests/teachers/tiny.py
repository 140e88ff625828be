"""Pretrained models with random weights, small enough to build in a test."""

import re

import pytest

from tests.fits import annotations, texts

torch = pytest.importorskip("torch", reason="needs the extra `teacher`")
transformers = pytest.importorskip("transformers", reason="needs the extra `teacher`")

WIDTH = 32


def bert(folder, kind=None, **options):
    words = re.findall(r"\w+|\S", " ".join([*texts(), *(one.text for one in annotations())]).lower())
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted({*words, "query", ":", "##s", "zucchini"}),
    ]
    transformers.BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    sizes = {
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(tokens), initializer_range=0.1, **sizes, **options)
    (kind or transformers.BertModel)(config).save_pretrained(folder)
    return str(folder)


def sentence_model(folder, pooling="mean", dense=False, prompt=None, include_prompt=True):
    from sentence_transformers import SentenceTransformer, models

    modules = [
        models.Transformer(bert(folder / "base"), max_seq_length=64),
        models.Pooling(WIDTH, pooling, include_prompt=include_prompt),
        *([models.Dense(WIDTH, 8)] if dense else []),
    ]
    prompts = {"prompts": {"query": prompt}, "default_prompt_name": "query"} if prompt else {}
    model = SentenceTransformer(modules=modules, device="cpu", **prompts)
    model.save(str(folder / "model"), create_model_card=False)
    return str(folder / "model"), model


def classifier(folder, labels, bias):
    """One that says the same of every text."""
    kind = transformers.BertForSequenceClassification
    model = kind.from_pretrained(bert(folder, kind, id2label=dict(enumerate(labels))))
    model.classifier.weight.data *= 0
    model.classifier.bias.data = torch.tensor(bias, dtype=torch.float32)
    model.save_pretrained(folder)
    return str(folder)
