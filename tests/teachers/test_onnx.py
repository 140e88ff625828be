import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from aspectra.errors import AspectraError, AspectraWarning
from aspectra.teachers import encoder, reading
from aspectra.teachers.encoder import load_encoder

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


def on_hub(file):
    repository, _, revision = encoder.ALIASES["minilm"].partition("@")
    hub = pytest.importorskip("huggingface_hub", reason="needs the extra `encoder`")
    try:
        return Path(hub.hf_hub_download(repository, file, revision=revision))
    except OSError as error:
        pytest.skip(f"needs MiniLM's {file}: {error}")


@pytest.fixture(scope="module")
def files():
    return on_hub("tokenizer.json"), on_hub("onnx/model.onnx")


@pytest.fixture
def quantised_file():
    return on_hub("onnx/model_quantized.onnx")


@pytest.fixture
def cache(files, quantised_file, hub, tmp_path, monkeypatch):
    """A cache that has only the quantised file, and the files that the hub can add to it."""
    (tmp_path / "onnx").mkdir()
    shutil.copy(files[0], tmp_path)
    (tmp_path / "onnx/model_quantized.onnx").symlink_to(quantised_file.resolve())
    offered = {}

    def download(repository, allow_patterns, local_files_only=False, **options):
        if not (local_files_only or offered):
            raise hub.errors.LocalEntryNotFoundError("no connection")
        for name in () if local_files_only else offered.keys() & allow_patterns:
            (tmp_path / name).symlink_to(offered[name].resolve())
        return tmp_path

    monkeypatch.setattr(hub, "snapshot_download", download)
    return offered


def digest(*files):
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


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


def test_eight_bits_stay_close_to_the_full_weights_which_older_models_keep(minilm, files, tmp_path):
    full = load_encoder(folder_with(tmp_path, *files))
    assert full.fingerprint == digest(*files) != minilm.fingerprint
    cosines = (minilm.encode(TEXTS) * full.encode(TEXTS)).sum(axis=1)
    assert cosines.min() > 0.97 and 0.99 < cosines.mean() < 0.9999
    assert np.array_equal(load_encoder("minilm", full.fingerprint).encode(TEXTS), full.encode(TEXTS))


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
    def cached_only(*arguments, local_files_only=False, fetch=hub.snapshot_download, **options):
        if not local_files_only:
            pytest.fail("asked the hub")
        return fetch(*arguments, local_files_only=True, **options)

    monkeypatch.setattr(hub, "snapshot_download", cached_only)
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
    with pytest.raises(AspectraError, match="has no weights"):
        load_encoder(str(tmp_path))
    (tmp_path / "model.onnx").write_text("cut off")
    with pytest.raises(AspectraError, match="has no tokenizer"):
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

    monkeypatch.setattr(hub, "snapshot_download", unreachable)
    with pytest.raises(AspectraError, match=r"could not be downloaded.*as `encoder`"):
        load_encoder("minilm")


def test_a_mistyped_folder_is_not_taken_for_a_network_fault(hub, tmp_path):
    with pytest.raises(AspectraError, match="neither a folder nor a model"):
        load_encoder(str(tmp_path / "absent"))


def test_a_cached_quantised_file_is_used_only_if_the_full_one_cannot_be_had(files, quantised_file, cache):
    with pytest.warns(AspectraWarning, match="its quantised ones are used"):
        assert load_encoder("minilm").fingerprint.endswith(digest(files[0], quantised_file))
    encoder._loaded.clear()
    cache["onnx/model.onnx"] = files[1]
    assert load_encoder("minilm").fingerprint.endswith(digest(*files))


def test_a_model_that_was_fitted_on_the_quantised_file_still_gets_it(files, quantised_file):
    fingerprint = digest(files[0], quantised_file)
    assert load_encoder("minilm", fingerprint).fingerprint == fingerprint


def test_weights_that_cannot_be_downloaded_are_not_taken_for_changed_ones(files, cache):
    with pytest.raises(AspectraError, match="could not be downloaded"):
        load_encoder("minilm", digest(*files))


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
