"""Against llama.cpp's own server, with a model that is far too small for the work."""

import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from aspectra import AspectraError, Guidance, teach
from aspectra.teachers.chat import Chat, Reply, TooLong, count_tokens
from aspectra.teachers.labelling import Labeller
from aspectra.teachers.sampling import showing

KEY = "key-for-this-test"
pytestmark = pytest.mark.slow


class Verdict(Reply):
    yes: bool


def write_gguf(folder, path):
    """A Llama-type model with a GPT-2 tokeniser, from Hugging Face's files, in llama.cpp's format."""
    import gguf
    import numpy as np
    from safetensors import deserialize

    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in deserialize((folder / "model.safetensors").read_bytes()):
        # bfloat16 is the upper half of a float32.
        weights = (
            (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4").reshape(tensor["shape"])
        )
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, where transformers pairs a head's two halves.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    if not (program := shutil.which("llama-server")):
        pytest.skip("needs llama-server on PATH: conda-forge's llama.cpp has it")
    from huggingface_hub import snapshot_download

    folder = tmp_path_factory.mktemp("llama")
    files = ["config.json", "tokenizer*.json", "model.safetensors"]
    source = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files)
    write_gguf(Path(source), folder / "tiny.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", folder / "tiny.gguf", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--ctx-size", "1024", "--parallel", "1", "--threads", "1", "--no-warmup", "--offline"]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"LLAMA_API_KEY": KEY}) as process,
    ):
        try:
            while not _is_ready(port):
                assert process.poll() is None, (folder / "log").read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
    (folder / "tiny.gguf").unlink()


def _is_ready(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_a_reply_has_the_shape_and_the_prompt_the_expected_tokens(llama, monkeypatch):
    monkeypatch.setenv("ASPECTRA_LLM_KEY", KEY)
    question = Labeller(Guidance({"food": (), "l'accueil é": ()}), "en", showing()).question([])
    with Chat(llama, "tiny") as chat:
        assert isinstance(chat.send(question._replace(user="Is soup a food?"), Verdict).yes, bool)
        expected = count_tokens(f"{question.system} Is soup a food?")
        assert chat.usage["input_tokens"] == pytest.approx(expected, rel=0.2)
        with pytest.raises(TooLong, match="context"):
            chat.send(question._replace(user="x9" * 600), Verdict)


def test_a_weak_model_is_noticed_and_leaves_the_offline_answer(
    run, llama, tmp_path, monkeypatch, demo_reviews
):
    monkeypatch.setenv("ASPECTRA_LLM_KEY", KEY)
    monkeypatch.chdir(tmp_path)
    Path("aspects.toml").write_text("[aspects]\nfood = []\nservice = []")
    command = ["fit", demo_reviews, "--aspects", "aspects.toml", "--threads", "1", "-o"]
    result = run(*command, "with.aspectra", "--llm", llama, "--llm-model", "tiny", "--sample", "2")
    assert result.code == 0 and "tiny is too weak" in result.err
    assert run(*command, "without.aspectra").code == 0
    assert Path("with.aspectra").read_bytes() == Path("without.aspectra").read_bytes()


def test_a_wrong_key_stops_it(llama, monkeypatch):
    monkeypatch.setenv("ASPECTRA_LLM_KEY", "another")
    with pytest.raises(AspectraError, match="refuses the key"):
        teach(["Great soup."], aspects=["food"], llm=llama, llm_model="tiny")
