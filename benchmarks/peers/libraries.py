"""The other libraries, set up as their documentation shows. It runs in .venv-peers."""

import os
import sys
import types
from pathlib import Path

import numpy as np


def opencv_models(score_threshold):
    import cv2

    cv2.setNumThreads(1)
    folder = Path(os.environ["MIEN_MODELS"])
    yunet, sface = (str(next(folder.glob(f"*{name}*.onnx"))) for name in ("yunet", "sface"))
    detector = cv2.FaceDetectorYN.create(yunet, "", (320, 320), score_threshold)
    return detector, cv2.FaceRecognizerSF.create(sface, "")


def facenet_pytorch():
    """The package, with the one function that it needs of torchvision supplied through OpenCV.

    torchvision's wheels do not load beside the CPU build of torch.
    """
    import cv2
    import torch

    def batched_nms(boxes, scores, _images, overlap):
        xywh = torch.cat([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], dim=1)
        kept = cv2.dnn.NMSBoxes(xywh.tolist(), scores.tolist(), 0, overlap)
        return torch.as_tensor(np.array(kept, dtype=np.int64))

    def to_tensor(pixels):
        return torch.as_tensor(pixels).permute(2, 0, 1)

    for name in ("", ".ops", ".ops.boxes", ".transforms"):
        module = sys.modules[f"torchvision{name}"] = types.ModuleType(name)
        module.batched_nms = batched_nms
        module.functional = types.SimpleNamespace(to_tensor=to_tensor)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    import facenet_pytorch

    return facenet_pytorch
