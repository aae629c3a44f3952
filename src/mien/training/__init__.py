"""From labelled faces to a keypoint model. This is the only package that needs torch."""

from importlib.util import find_spec

from mien.errors import MienError

if not all(map(find_spec, ("accelerate", "jinja2", "onnxscript", "safetensors", "torch"))):
    raise MienError("training needs the train extra: `pip install '.[train]'` in mien's folder")
