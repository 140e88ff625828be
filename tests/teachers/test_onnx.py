import importlib.util
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from aspectra.errors import AspectraError
from aspectra.teachers import encoder, reading
from aspectra.teachers.encoder import encoder_files, load_encoder

TEXTS = [
    "The soup was delicious.",
    "A very tasty broth.",
    "We parked behind the station.",
    "The staff was rude.",
    "The bill was huge.",
    "ok",
    "",
    "Máy đẹp 👍 \ud800",
]


@pytest.fixture
def hub():
    return pytest.importorskip("huggingface_hub", reason="needs the extra `encoder`")


@pytest.fixture(autouse=True)
def forget_loaded_encoders(monkeypatch):
    monkeypatch.setattr(encoder, "_loaded", {})


@pytest.fixture(scope="module")
def files(minilm):
    return encoder_files("minilm")


@pytest.fixture
def quantised_file(hub):
    repository, revision = encoder._on_hub("minilm")
    try:
        return Path(hub.hf_hub_download(repository, "onnx/model_quantized.onnx", revision=revision))
    except OSError as error:
        pytest.skip(f"needs the quantised MiniLM: {error}")


def computed(model, texts):
    return np.array([one.vector for one in model._compute(texts)])


def folder_with(tmp_path, tokenizer, weights):
    shutil.copy(tokenizer, tmp_path / "tokenizer.json")
    (tmp_path / "model.onnx").symlink_to(weights.resolve())
    return str(tmp_path)


def test_vectors_have_unit_length_and_follow_meaning(minilm):
    vectors = minilm.encode(TEXTS)
    assert (vectors.shape, vectors.dtype) == ((len(TEXTS), 384), np.float32)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3
    assert minilm.encode([]).shape == (0, 384)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_vector_depends_on_neither_batch_nor_threads(minilm, monkeypatch, threads):
    alone = np.vstack([computed(minilm, [text]) for text in TEXTS])
    monkeypatch.setattr(minilm, "threads", threads)
    assert np.array_equal(computed(minilm, TEXTS), alone)


def test_a_quantised_model_is_independent_of_its_batch_too(files, quantised_file, tmp_path):
    quantised = load_encoder(folder_with(tmp_path, files[0], quantised_file))
    alone = np.vstack([computed(quantised, [text]) for text in TEXTS])
    assert np.array_equal(computed(quantised, TEXTS), alone)


def test_the_end_of_a_long_text_counts(minilm):
    opening = "We drove along the road for a while. " * 65  # past the model's 512 positions
    soup, phone, topic = minilm.encode(
        [opening + "The soup was delicious. " * 30, opening + "The battery died. " * 30, "tasty soup"]
    )
    assert soup @ topic > phone @ topic + 0.1


@pytest.mark.parametrize("length", [0, 1, 126, 127, 1000])
def test_windows_hold_every_token_once(length):
    pieces = reading.even_pieces(list(range(length)), 126)
    assert [token for piece in pieces for token in piece] == list(range(length))
    assert min(map(len, pieces)) + 1 >= max(map(len, pieces)) <= 126


def test_a_repeated_text_is_computed_once(minilm, monkeypatch):
    assert minilm.dimensions  # which takes a reading of its own
    seen, compute = [], minilm._compute
    monkeypatch.setattr(minilm, "_compute", lambda texts: seen.extend(texts) or compute(texts))
    vectors = minilm.encode(["uno", "dos", "uno", "tres"])
    assert np.array_equal(vectors[0], vectors[2])
    assert seen == ["uno", "dos", "tres"]


def test_threads_share_one_encoder_from_the_cache_with_no_request(minilm, hub, monkeypatch):
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, **__: pytest.fail("asked the hub"))
    with ThreadPoolExecutor(3) as pool:
        loaded = set(pool.map(load_encoder, ["minilm"] * 3))
    assert [one.fingerprint for one in loaded] == [minilm.fingerprint]


def test_a_folder_serves_the_same_model_and_changed_files_are_refused(minilm, files, tmp_path):
    folder = folder_with(tmp_path, *files)
    assert np.array_equal(load_encoder(folder, minilm.fingerprint).encode(TEXTS), minilm.encode(TEXTS))
    tokenizer = tmp_path / "tokenizer.json"
    tokenizer.write_bytes(tokenizer.read_bytes().replace(b'"lowercase": true', b'"lowercase": false'))
    encoder._loaded.clear()
    with pytest.raises(AspectraError, match="not the one that this model was fitted with"):
        load_encoder(folder, minilm.fingerprint)


def test_a_damaged_or_incomplete_folder_is_named(files, tmp_path):
    with pytest.raises(AspectraError, match="has no ONNX model"):
        load_encoder(str(tmp_path))
    (tmp_path / "model.onnx").write_text("cut off")
    with pytest.raises(AspectraError, match=r"has no tokenizer\.json"):
        load_encoder(str(tmp_path))
    shutil.copy(files[0], tmp_path / "tokenizer.json")
    with pytest.raises(AspectraError, match=r"model\.onnx .* do not work as a sentence encoder"):
        load_encoder(str(tmp_path))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(AspectraError, match=r"pip install '\.\[encoder\]'"):
        load_encoder("minilm")


def test_a_missing_network_says_what_to_do(hub, monkeypatch):
    def unreachable(*_, **__):
        raise hub.errors.LocalEntryNotFoundError("no connection")

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(hub, "hf_hub_download", unreachable)
    with pytest.raises(AspectraError, match=r"could not be downloaded.*as `encoder`"):
        load_encoder("minilm")


def test_a_mistyped_folder_is_not_taken_for_a_network_fault(hub, tmp_path):
    with pytest.raises(AspectraError, match="neither a folder nor a model"):
        load_encoder(str(tmp_path / "absent"))


def test_a_cached_quantised_file_does_not_win_over_the_full_one(files, quantised_file, hub, monkeypatch):
    cache = {"tokenizer.json": str(files[0]), "onnx/model_quantized.onnx": str(quantised_file)}
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda _, file, **__: cache.get(file))
    monkeypatch.setattr(hub, "hf_hub_download", lambda _, file, **__: {"onnx/model.onnx": files[1]}[file])
    assert encoder_files("minilm") == files


def test_a_model_that_was_fitted_on_the_quantised_file_still_gets_it(files, quantised_file):
    assert encoder_files("minilm", encoder._digest([files[0], quantised_file]))[1] == quantised_file


def test_onnx_runs_without_torch_and_with_telemetry_off(minilm):
    program = """
import os, sys
from aspectra.teachers.encoder import load_encoder
def spy(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.getenv("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(spy)
load_encoder("minilm").encode(["tasty soup"])
print("torch" in sys.modules)
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "False"], done.stderr
