"""Fine-tunes an encoder for aspect and sentiment together, by low-rank adapters (LoRA; Hu et al. 2022).

A sentence is read once, and each labelled clause is the mean of its tokens' states. The heads that stand
on it here are thrown away: the fit learns its own, on the tuned vectors.
"""

from typing import NamedTuple

import numpy as np
import torch

from aspectra.models.base import WHOLE_REVIEW, Labels
from aspectra.progress import Progress
from aspectra.teachers.reading import Sentences
from aspectra.teachers.transformer import TorchEncoder, device
from aspectra.text.shard import CONJUNCTION

RANK, RATE, HEAD_RATE, WARM_UP = 16, 2e-3, 3e-3, 0.1
MOST_EPOCHS = 4
# Multiplications in the forward passes: about four minutes of one core. A GPU gets thirty times as many.
WORK, GPU_WORK = 3e12, 1e14
# A step is this many parts of about this many tokens. Each part runs on one thread.
PARTS, PART_TOKENS = 2, 192
# Unit vectors are stretched to this length for the heads, and this share of their dimensions is dropped.
LENGTH, DROPOUT = 8.0, 0.1
# Text that was left unmarked is neutral, with this weight.
UNMARKED = 0.3


class Example(NamedTuple):
    """A window's tokens, each one's clause or -1, and each clause's targets for aspect and sentiment."""

    ids: list[int]
    clauses: np.ndarray
    targets: np.ndarray


def tune(encoder: TorchEncoder, labels: Labels, seed: int, progress: Progress) -> dict[str, np.ndarray]:
    """The adapters, as `TorchEncoder.adapted` takes them. On a CPU, the number of threads changes nothing."""
    rng, student = np.random.default_rng(seed), encoder.twin()
    examples = _examples(encoder, labels)
    sizes = [each.shape[1] for each in (labels.aspects, labels.sentiments)]

    def parameter(values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device(), requires_grad=True)

    adapters = {}
    for name, layer in student.layers().items():
        a = adapters[f"{name}.a"] = parameter(
            rng.normal(0, layer.in_features**-0.5, (RANK, layer.in_features))
        )
        b = adapters[f"{name}.b"] = parameter(np.zeros((layer.out_features, RANK)))
        layer.register_forward_hook(lambda _, given, output, a=a, b=b: output + given[0] @ a.T @ b.T)
    head = [parameter(np.zeros((encoder.dimensions, sum(sizes)))), parameter(np.zeros(sum(sizes)))]
    parameters = [*adapters.values(), *head]

    def gradients(job: tuple[list[Example], int]) -> tuple[torch.Tensor, ...]:
        torch.set_num_threads(1)
        ids, mask, pooling, targets = _tensors(job[0])
        vectors = torch.nn.functional.normalize(pooling @ student.forward(ids, mask)[1].flatten(0, 1))
        kept = np.random.default_rng(job[1]).random(vectors.shape) >= DROPOUT
        logits = LENGTH * (vectors * torch.tensor(kept, device=device())) @ head[0] + head[1]
        guesses = torch.cat([part.log_softmax(dim=1) for part in logits.split(sizes, dim=1)], dim=1)
        return torch.autograd.grad(-(targets * guesses).sum(), parameters, materialize_grads=True)

    work = WORK if device().type == "cpu" else GPU_WORK
    parts = _parts(examples, int(work / encoder.cost), rng)
    steps = [parts[low : low + PARTS] for low in range(0, len(parts), PARTS)]
    groups = [{"params": list(adapters.values())}, {"params": head}]
    optimiser = torch.optim.Adam(groups, foreach=True)

    def descend(found: list[tuple[torch.Tensor, ...]]) -> None:
        torch.set_num_threads(1)
        for one, *shares in zip(parameters, *found, strict=True):
            one.grad = sum(shares[1:], shares[0])
        optimiser.step()

    for number, step in enumerate(steps):
        progress("Fine-tuning the encoder", number, len(steps))
        done = (number + 1) / (len(steps) + 1)
        for group, rate in zip(optimiser.param_groups, (RATE, HEAD_RATE), strict=True):
            group["lr"] = rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        seeds = rng.integers(2**32, size=len(step)).tolist()
        encoder.map(descend, [encoder.map(gradients, zip(step, seeds, strict=True))])
    progress("Fine-tuning the encoder", len(steps), len(steps))
    return {name: tensor.detach().cpu().numpy().astype(np.float16) for name, tensor in adapters.items()}


def _examples(encoder: TorchEncoder, labels: Labels) -> list[Example]:
    labels = labels.where(labels.sources != WHOLE_REVIEW)
    shard, owners, sentences = labels.batch.shard, labels.word_labels(), Sentences.of(labels.batch)
    opens = (shard.gaps >= CONJUNCTION) | (np.diff(owners, prepend=-2) != 0)
    clause_of, firsts = np.cumsum(opens) - 1, np.flatnonzero(opens)

    sentiments = labels.sentiments.copy()
    sentiments[:, 1] += UNMARKED * labels.aspects[:, -1] * ~sentiments.any(axis=1)
    targets = np.hstack([_evened(labels.aspects), _evened(sentiments)]) * labels.weights[:, None]
    targets = np.pad(targets, ((0, 1), (0, 0)))[owners[firsts]]
    # A longer clause counts for more, but not in proportion.
    targets *= np.sqrt(np.diff(firsts, append=shard.n_words))[:, None]

    examples, chosen = [], np.flatnonzero(np.maximum.reduceat(owners, sentences.edges[:-1]) >= 0)
    margins = len(encoder.opening), len(encoder.closing)
    for number, tokens in zip(chosen, encoder.tokens([sentences.texts[n] for n in chosen]), strict=True):
        ends = np.cumsum([len(ids) - sum(margins) for ids in tokens.windows])
        clauses = np.split(clause_of[sentences.words(number, tokens.ends)], ends[:-1])
        for ids, own in zip(tokens.windows, clauses, strict=True):
            present, places = np.unique(own, return_inverse=True)
            examples.append(Example(ids, np.pad(places, margins, constant_values=-1), targets[present]))
    return [example for example in examples if example.targets.any()]


def _evened(targets: np.ndarray) -> np.ndarray:
    """Halfway to equal classes, so that a rare one shapes the vectors too."""
    evened = targets / np.sqrt(targets.sum(axis=0) + 10)
    return evened * (targets.sum() / max(evened.sum(), 1e-9))


def _parts(examples: list[Example], tokens: int, rng: np.random.Generator) -> list[list[Example]]:
    """Epochs of shuffled parts, up to this many tokens. A part has like lengths, to pad little."""
    lengths, parts = np.array([len(example.ids) for example in examples]), []
    for _ in range(MOST_EPOCHS):
        order = np.argsort(lengths + rng.uniform(0, 3, len(lengths)))
        epoch = np.split(order, np.flatnonzero(np.diff(np.cumsum(lengths[order]) // PART_TOKENS)) + 1)
        parts += [epoch[number] for number in rng.permutation(len(epoch))]
    spent = np.cumsum([lengths[part].sum() for part in parts])
    return [[examples[n] for n in part] for part in parts[: np.searchsorted(spent, tokens) + 1] if len(part)]


def _tensors(examples: list[Example]) -> list[torch.Tensor]:
    """The padded tokens, their mask, the matrix that sums them over each clause, and the targets."""
    ids = np.zeros((len(examples), max(len(example.ids) for example in examples)), np.int64)
    mask, clauses, count = np.zeros_like(ids), np.full(ids.shape, -1), 0
    for row, (own, places, targets) in enumerate(examples):
        ids[row, : len(own)], mask[row, : len(own)] = own, 1
        clauses[row, : len(own)] = np.where(places >= 0, places + count, -1)
        count += len(targets)
    pooling = (clauses.ravel() == np.arange(count)[:, None]).astype(np.float32)
    targets = np.vstack([example.targets for example in examples]).astype(np.float32)
    return [torch.from_numpy(array).to(device()) for array in (ids, mask, pooling, targets)]
