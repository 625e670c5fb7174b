"""Classifies images with ONNX Runtime, and marks what `gwatt run` should measure.

    pip install onnx onnxruntime
    gwatt run --html run.html -- python examples/inference.py [BATCHES]

It builds a small network with random weights, so it needs no download.
"""

import sys

import numpy
import onnx
import onnxruntime  # type: ignore[import-untyped]

import gwatt
from gwatt import monitoring

BATCH = (8, 3, 96, 96)
CLASSES = 10
images = monitoring.Counter("/inference/images", "Images classified.").get_cell()
random = numpy.random.default_rng(0)


def build_model() -> bytes:
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        classifier (float{list(BATCH)} images) => (float[{BATCH[0]}, {CLASSES}] scores) {{
            edges = Conv(images, first)
            strong_edges = Relu(edges)
            shapes = Conv(strong_edges, second)
            found = GlobalAveragePool(shapes)
            logits = Flatten(found)
            scores = Softmax(logits)
        }}""")
    for name, shape in (("first", (32, 3, 5, 5)), ("second", (CLASSES, 32, 5, 5))):
        weights = random.normal(0, 0.1, shape).astype(numpy.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    return bytes(model.SerializeToString())


def main(batches: int) -> None:
    with gwatt.section("load"):
        session = onnxruntime.InferenceSession(build_model(), providers=["CPUExecutionProvider"])
    with gwatt.measure("inference") as window:
        for _ in range(batches):
            batch = random.random(BATCH, numpy.float32)
            (scores,) = session.run(None, {"images": batch})
            images.increase_by(len(scores))
    print(f"{images.value()} images in {window.duration:.2f} s")
    print(f"The last image's scores add up to {scores[-1].sum():.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
