"""Measures the shipped model's inner values, so that it can run on integers.

python tools/measure_ranges.py DATA/300w/train    (whenever keypoints68.onnx changes)
"""

import json
import sys

import numpy as np
import onnx

import mien
from mien.models.runtime import open_session
from mien.vision.framing import Shape
from mien.vision.keypoints import RANGES, SHIPPED

model, card = onnx.load(SHIPPED), mien.KeypointModel(SHIPPED).card
nodes = list(model.graph.node)
# The first convolution is slower on integers, and the last one's maps need their precision.
first, *_, last = (index for index, node in enumerate(nodes) if node.op_type == "Conv")
into_relu = {node.input[0] for node in nodes if node.op_type == "Relu"}
names = [node.output[0] for node in nodes[first:last] if node.output[0] not in into_relu]
model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
session, shape, extremes = open_session(model.SerializeToString()), Shape(card.shape), []
for example in mien.read_dataset(sys.argv[1]).examples:
    pixels = example.photo().warp(shape.view_of(example.points), card.framing.size)
    values = session.run(names, {"picture": card.framing.prepared(pixels)[None].astype("f4")})
    extremes.append([(min(each.min(), 0), each.max()) for each in values])
# Each range clips one face in a hundred, which costs less than coarser steps for all.
lows, highs = (np.percentile(np.array(extremes)[..., i], p, axis=0) for i, p in enumerate((1, 99)))
lines = (
    f"  {json.dumps(n)}: [{a:.3f}, {b:.3f}]" for n, a, b in zip(names, lows, highs, strict=True)
)
RANGES.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
