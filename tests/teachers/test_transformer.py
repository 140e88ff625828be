import json
import shutil

import numpy as np
import pytest

from aspectra.errors import AspectraError
from aspectra.kernels.meaning import unit
from aspectra.teachers import encoder, reading
from aspectra.teachers.encoder import load_encoder
from aspectra.text.shard import CONJUNCTION, REVIEW, Segments, split_at
from tests.fits import quick_fit, texts
from tests.teachers import tiny

pytestmark = pytest.mark.slow

TEXTS = ["The soup was cold.", "ok", "Great pizzas, but a rude waiter!", "The wine was warm."]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny.sentence_model(tmp_path_factory.mktemp("tiny"), dense=True, prompt="query: ")[0]


@pytest.fixture(scope="module")
def vocabulary():
    return quick_fit().vocabulary


@pytest.mark.parametrize(
    "options",
    [
        {"pooling": "cls"},
        {"pooling": "max", "dense": True},
        {"prompt": "query: "},
        {"prompt": "query: ", "include_prompt": False},
    ],
)
def test_a_model_keeps_its_own_pooling_layers_and_prompt(tmp_path, options):
    name, model = tiny.sentence_model(tmp_path, **options)
    expected = model.encode(TEXTS, normalize_embeddings=True)
    assert load_encoder(name).encode(TEXTS) == pytest.approx(expected, abs=1e-5)


def test_a_model_of_static_vectors_reads_each_segment_alone(tmp_path, vocabulary):
    from sentence_transformers import SentenceTransformer, models

    tokenizer = tiny.transformers.AutoTokenizer.from_pretrained(tiny.bert(tmp_path / "base"))
    model = SentenceTransformer(modules=[models.StaticEmbedding(tokenizer, embedding_dim=8)], device="cpu")
    model.save(str(tmp_path / "model"), create_model_card=False)
    batch = vocabulary.batch(TEXTS)
    clauses = split_at(batch.shard, CONJUNCTION)
    expected = model.encode(batch.strings(clauses), normalize_embeddings=True)
    assert load_encoder(str(tmp_path / "model")).vectors(batch, clauses) == pytest.approx(expected, abs=1e-5)


def test_a_segment_is_the_mean_of_its_tokens_in_their_sentence(tmp_path, vocabulary):
    name, model = tiny.sentence_model(tmp_path, prompt="query: ")
    states = model.encode("Great pizzas, rude waiter!", output_value="token_embeddings").numpy()
    # [CLS] query : | great pizzas , | rude waiter ! | [SEP]
    expected = unit(np.array([states[3:-4].sum(axis=0), states[-4:-1].sum(axis=0)]))
    batch = vocabulary.batch(["", "We came. Great pizzas, rude waiter! "])
    found = load_encoder(name).vectors(batch, Segments(np.array([2, 4]), np.array([4, 6])))
    assert found == pytest.approx(expected, abs=2e-3)


def test_each_sentence_is_read_once_however_it_is_cut(folder, vocabulary, monkeypatch):
    model, seen = load_encoder(folder), []
    compute = model._compute
    monkeypatch.setattr(model, "_compute", lambda texts: seen.extend(texts) or compute(texts))
    batch = vocabulary.batch(["Great food, but slow. We left."])
    for gap in (CONJUNCTION, REVIEW):
        model.vectors(batch, split_at(batch.shard, gap), 0.5)
    assert seen == ["Great food, but slow.", "We left."]


def test_a_vector_depends_on_neither_batch_nor_threads(folder, vocabulary, monkeypatch):
    model, reviews = load_encoder(folder), [*TEXTS, *texts()[:12], "very " * 300 + "good", "👍", "\ud800 a"]

    def vectors(some):
        batch = vocabulary.batch(some)
        return model.vectors(batch, split_at(batch.shard, CONJUNCTION), 0.5)

    alone = np.vstack([vectors([review]) for review in reviews])
    monkeypatch.setattr(reading.Encoder, "threads", 3)
    monkeypatch.setattr(reading, "SENTENCES_AT_ONCE", 5)
    assert np.array_equal(vectors(reviews), alone)


def test_changed_settings_or_damaged_weights_are_refused(folder, tmp_path, monkeypatch):
    fingerprint, copy = load_encoder(folder).fingerprint, shutil.copytree(folder, tmp_path / "copy")
    assert load_encoder(str(copy)).fingerprint == fingerprint
    monkeypatch.setattr(encoder, "_loaded", {})
    settings = copy / "config_sentence_transformers.json"
    settings.write_text(settings.read_text().replace("query: ", "passage: "))
    with pytest.raises(AspectraError, match="not the one that this model was fitted with"):
        load_encoder(str(copy), fingerprint)
    (copy / "model.safetensors").write_text("cut off")
    with pytest.raises(AspectraError, match="do not work as a sentence encoder"):
        load_encoder(str(copy))


@pytest.mark.parametrize("kind", ["sentences", "plain", "classifier"])
def test_a_model_without_its_tokenizer_is_refused(folder, tmp_path, kind):
    make = {
        "sentences": lambda: shutil.copytree(folder, tmp_path, dirs_exist_ok=True),
        "plain": lambda: tiny.bert(tmp_path),
        "classifier": lambda: tiny.classifier(tmp_path, ["positive", "negative"], [0, 0]),
    }
    make[kind]()
    for file in [*tmp_path.glob("tokenizer.json"), *tmp_path.glob("vocab.*")]:
        file.unlink()
    with pytest.raises(AspectraError, match="tokenizer"):
        load_encoder(str(tmp_path))


def test_a_download_that_lacks_its_tokenizer_is_completed(folder, tmp_path, monkeypatch):
    shutil.copytree(
        folder, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("tokenizer*", "vocab*")
    )

    def download(repository, local_files_only=False, **options):
        return tmp_path if local_files_only else shutil.copytree(folder, tmp_path, dirs_exist_ok=True)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert np.array_equal(load_encoder("owner/half").encode(TEXTS), load_encoder(folder).encode(TEXTS))


@pytest.mark.parametrize("file", ["modules.json", "config.json"])
def test_a_models_own_code_is_never_run(folder, tmp_path, monkeypatch, file):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    settings = json.loads((copy / file).read_text())
    if file == "modules.json":
        settings[1]["type"] = "own.Pooling"
    else:
        (copy / "modules.json").unlink()
        settings |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (copy / file).write_text(json.dumps(settings))
    monkeypatch.setattr("builtins.input", lambda question: "y")
    with pytest.raises(AspectraError, match="code"):
        load_encoder(str(copy))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["POSITIVE", "NEGATIVE"], [1, 0, 1]),
        (["1 star", "2 stars", "3 stars", "4 stars", "5 stars"], [2, 1, 2]),
        (["Very Negative", "neg", "Neutral"], [2, 1, 0]),
    ],
)
def test_a_classifier_s_classes_become_sentiments(tmp_path, labels, expected):
    model = load_encoder(tiny.classifier(tmp_path, labels, [0] * len(labels)))
    assert model.encode(["ok"])[0] == pytest.approx(expected / np.linalg.norm(expected), abs=1e-6)


def test_a_classifier_of_something_else_is_refused(tmp_path):
    with pytest.raises(AspectraError, match="'spam' is neither a sentiment nor"):
        load_encoder(tiny.classifier(tmp_path, ["spam", "ham"], [0, 0]))
