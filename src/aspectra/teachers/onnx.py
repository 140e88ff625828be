"""An encoder that was exported to ONNX: the extra `encoder`, which needs no torch."""

import mmap
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aspectra.teachers.reading import Encoder

LONGEST = 128  # tokens, the length that sentence encoders are trained on


class OnnxEncoder(Encoder):
    """A text's vector is the mean of its tokens' states, unless the graph pools them itself."""

    def __init__(self, tokenizer: Path, weights: Path, eight_bits: bool) -> None:
        # Read when the library loads. Its telemetry is on otherwise.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            # Such a file takes its scales from the whole batch, so texts would affect each other.
            if quantised := contents.find(b"DynamicQuantize") >= 0:
                self.batch_tokens = 0
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # its errors reach the user as exceptions
        graph = _in_eight_bits(weights) if eight_bits and not quantised else weights
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._inputs = {argument.name for argument in self._session.get_inputs()}
        words = Tokenizer.from_file(str(tokenizer))
        super().__init__(words, LONGEST)
        n_weights = weights.stat().st_size // (1 if quantised else 4)
        self.cost = max(n_weights - words.get_vocab_size() * self.dimensions, n_weights // 10)

    def run(self, windows: Sequence[list[int]]) -> tuple[np.ndarray, np.ndarray | None]:
        ids = np.array(windows, np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: feed[name] for name in self._inputs & feed.keys()})[0]
        return (output.sum(axis=1, dtype=np.float32), output) if output.ndim == 3 else (output, None)


def _in_eight_bits(weights: Path) -> bytes:
    """The graph, with each product of states x and weights w made in whole numbers.

    Each token has a scale of its own, so it can't affect another, and there is nothing to calibrate.
    """
    import onnx
    from onnx.helper import make_node, make_opsetid
    from onnx.numpy_helper import from_array, to_array

    model = onnx.load(weights)
    graph = model.graph
    nodes: dict[str, onnx.NodeProto] = {}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    added: dict[str, np.ndarray] = {"step": np.array(1 / 127, np.float32), "zero": np.array(128, np.uint8)}
    for node in graph.node:
        steps = [node]
        if node.op_type == "MatMul" and node.input[1] in constants:
            (x, w), (y,) = node.input, node.output
            matrix = to_array(constants[w])
            # Without VNNI, a CPU adds two products in 16 bits. Weights beyond 63 would overflow them.
            added[f"{w}.steps"] = np.abs(matrix).max(axis=0) / 63
            constants[w].CopyFrom(from_array(np.rint(matrix / added[f"{w}.steps"]).astype(np.int8), w))
            factors = [f"{x}.bytes", w, "step", f"{w}.steps", "zero"]
            steps = [
                make_node("Abs", [x], [f"{x}.sizes"]),
                make_node("ReduceMax", [f"{x}.sizes"], [f"{x}.scale"], axes=[-1]),
                make_node("Div", [x, f"{x}.scale"], [f"{x}.scaled"]),
                make_node("QuantizeLinear", [f"{x}.scaled", "step", "zero"], [f"{x}.bytes"]),
                make_node("MatMulIntegerToFloat", factors, [f"{y}.scaled"], domain="com.microsoft"),
                make_node("Mul", [f"{y}.scaled", f"{x}.scale"], [y]),
            ]
        # By output, so that states which several products share are quantised once.
        nodes |= {step.output[0]: step for step in steps}
    graph.ClearField("node")
    graph.node.extend(nodes.values())
    graph.initializer.extend(from_array(array, name) for name, array in added.items())
    model.opset_import.append(make_opsetid("com.microsoft", 1))
    return model.SerializeToString()
