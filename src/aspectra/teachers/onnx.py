"""An encoder that was exported to ONNX: the extra `encoder`, which needs no torch."""

import mmap
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aspectra.teachers.reading import Encoder

TOKENIZER = "tokenizer.json"
# Full precision first: in batches it is as fast as the quantised file, which must run a text at a time.
WEIGHTS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
LONGEST = 128  # tokens, the length that sentence encoders are trained on


class OnnxEncoder(Encoder):
    """A text's vector is the mean of its tokens' states, unless the graph pools them itself."""

    def __init__(self, tokenizer: Path, weights: Path) -> None:
        # Read when the library loads. Its telemetry is on otherwise.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # its errors reach the user as exceptions
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = {argument.name for argument in self._session.get_inputs()}
        with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
            # Dynamic quantisation takes its scale from the whole batch, so texts would affect each other.
            quantised = graph.find(b"DynamicQuantize") >= 0
        if quantised:
            self.batch_tokens = 0
        words = Tokenizer.from_file(str(tokenizer))
        super().__init__(words, LONGEST)
        n_weights = weights.stat().st_size // (1 if quantised else 4)
        self.cost = max(n_weights - words.get_vocab_size() * self.dimensions, n_weights // 10)

    def run(self, windows: Sequence[list[int]]) -> tuple[np.ndarray, np.ndarray | None]:
        ids = np.array(windows, np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: feed[name] for name in self._inputs & feed.keys()})[0]
        return (output.sum(axis=1, dtype=np.float32), output) if output.ndim == 3 else (output, None)
