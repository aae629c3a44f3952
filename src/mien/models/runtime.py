"""Running a network on ONNX Runtime."""

import cv2
import numpy as np
import onnxruntime

from mien.geometry import Floats, Pixels
from mien.models.catalogue import Weights
from mien.models.weights import convert, converted_path

_PROVIDERS = ("CUDAExecutionProvider", "CoreMLExecutionProvider", "CPUExecutionProvider")

onnxruntime.disable_telemetry_events()  # in case the caller imported it before mien


class Network:
    """A network that any number of threads may call at once, each on one core."""

    def __init__(self, weights: Weights) -> None:
        try:
            self._session = open_session(str(converted_path(weights)))
        except Exception:  # The cached file is missing or damaged; the types vary by cause.
            self._session = open_session(convert(weights))
        self._input = self._session.get_inputs()[0].name

    def __call__(self, pictures: Pixels) -> list[Floats]:
        """The outputs for RGB pictures (N, H, W, 3)."""
        # OpenCV parts the channels twice as fast as a transposed copy does.
        channels = np.array(cv2.split(pictures.reshape(-1, *pictures.shape[2:])), np.float32)
        planes = np.ascontiguousarray(channels.reshape(-1, *pictures.shape[:3]).swapaxes(0, 1))
        outputs: list[Floats] = self._session.run(None, {self._input: planes})
        return outputs


def open_session(network: str | bytes) -> onnxruntime.InferenceSession:
    """An ONNX file or its bytes, ready to run on one core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Whole photos side by side use the cores better.
    options.enable_mem_pattern = False  # It would keep a plan for every photo size.
    options.log_severity_level = 4
    providers = [name for name in _PROVIDERS if name in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(network, options, providers)
