import json
import random

import numpy as np
import pytest
import safetensors

from aspectra import AspectraError, __version__
from aspectra.formats import archive
from aspectra.pipeline.model import FittedModel
from tests.fits import LINKED, MODELS, quick_fit, texts


@pytest.fixture(scope="module")
def data():
    return quick_fit().to_bytes()


def with_header(data, change):
    length = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + length])
    change(header)
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data[8 + length :]


@pytest.mark.parametrize("model", MODELS)
def test_a_loaded_model_is_the_saved_one(model, tmp_path):
    fitted = quick_fit(model, guidance=LINKED)
    fitted.save(tmp_path / "model")
    loaded = FittedModel.load(tmp_path / "model")
    assert loaded.extract(texts(), explain=True) == fitted.extract(texts(), explain=True)
    assert loaded.describe() == fitted.describe()
    assert loaded.to_bytes() == (tmp_path / "model").read_bytes(), "extraction changed the model"


def test_the_file_is_plain_safetensors_without_review_text(demo_model):
    with safetensors.safe_open(demo_model, "numpy") as file:
        assert json.loads(file.metadata()["aspectra"])["version"] == __version__
        document = json.loads(file.get_tensor("document").tobytes())
    assert set(document["origin"]["hashes"][0]) == {"reviews", "annotations", "aspects"}
    content = demo_model.read_bytes().lower()
    assert not [text for text in texts() if len(text) > 30 and text[:30].lower().encode() in content]


@pytest.mark.parametrize("kept", [3, 8, 100, 5000, -1])
def test_a_cut_off_file(data, kept):
    with pytest.raises(AspectraError, match="cut off"):
        FittedModel.from_bytes(data[:kept])


@pytest.mark.parametrize("content", [b"id,text\n1,Good\n", b'{"text": "Good"}', b"\x80\x04\x95" + bytes(40)])
def test_another_kind_of_file(content):
    with pytest.raises(AspectraError, match="not an aspectra model"):
        FittedModel.from_bytes(content)


def test_a_newer_format(data):
    newer = with_header(
        data, lambda header: header["__metadata__"].update(aspectra='{"format": 4, "version": "9.1"}')
    )
    with pytest.raises(AspectraError, match=r"format 4, from aspectra 9\.1.*Upgrade"):
        FittedModel.from_bytes(newer)


@pytest.mark.parametrize(
    ("entry", "cause"), [({"data_offsets": [0, 2**40]}, "limit"), ({"shape": [2**20, 2**20]}, "damaged")]
)
def test_huge_declared_arrays(data, entry, cause):
    with pytest.raises(AspectraError, match=cause):
        FittedModel.from_bytes(with_header(data, lambda header: header["topics.counts"].update(entry)))


def test_no_changed_byte_goes_unnoticed(data):
    rng = random.Random(0)
    tensors = data.index(b'"data_offsets"')
    for place in [*range(8), *rng.sample(range(tensors, 800), 150), *rng.sample(range(2000, len(data)), 50)]:
        changed = bytearray(data)
        changed[place] ^= 1 << rng.randrange(8)
        with pytest.raises(AspectraError):
            FittedModel.from_bytes(bytes(changed))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("topics.counts", lambda array: array[:-1]),
        ("topics.alpha", lambda array: array * np.nan),
        ("topics.classes", lambda array: array + 100),
        ("vocabulary.form_terms", lambda array: array + 10_000),
    ],
)
def test_arrays_that_do_not_fit_together(data, name, change):
    document, arrays, _ = archive.unpack(data, "model")
    with pytest.raises(AspectraError, match="damaged"):
        FittedModel.from_bytes(archive.pack(document, arrays | {name: change(arrays[name])}))


@pytest.mark.parametrize(("model", "name", "value"), [("segment", "scorer_weight", 5), ("lda", "rounds", 1)])
def test_extraction_goes_by_the_config_in_the_file(model, name, value):
    fitted = quick_fit(model)
    document, arrays, _ = archive.unpack(fitted.to_bytes(), "model")
    document["config"]["model"][name] = value
    assert FittedModel.from_bytes(archive.pack(document, arrays)).extract(texts()) != fitted.extract(texts())


@pytest.mark.parametrize("section", [{"rounds": 10}, {"rounds": 1.5, "sentence_votes": 2}])
def test_a_config_with_a_missing_or_wrong_number(data, section):
    document, arrays, _ = archive.unpack(data, "model")
    document["config"]["model"] = section
    with pytest.raises(AspectraError, match="damaged"):
        FittedModel.from_bytes(archive.pack(document, arrays))
