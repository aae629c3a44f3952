"""`reference.py MODEL PHOTO.png`: the makers' own output for a photo, as JSON, for the tests."""

import json
import sys
from pathlib import Path

import cv2
import libraries
import numpy as np


def opencv(path):
    detector, recogniser = libraries.opencv_models(0.8)
    photo = cv2.imread(path)
    detector.setInputSize(photo.shape[1::-1])
    for row in detector.detect(photo)[1]:
        yield {
            "box": np.r_[row[:2], row[:2] + row[2:4]],
            "score": row[14],
            "keypoints": row[4:14].reshape(5, 2),
            "descriptor": recogniser.feature(recogniser.alignCrop(photo, row))[0].copy(),
        }


def mtcnn(path):
    pixels = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    found = libraries.facenet_pytorch().MTCNN().detect(pixels, landmarks=True)
    for box, score, keypoints in zip(*found, strict=True):
        yield {"box": box, "score": score, "keypoints": keypoints}


def mtcnn_networks(path):
    import torch

    peer = libraries.facenet_pytorch().MTCNN()
    pixels = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    for network, side in ((peer.pnet, 37), (peer.rnet, 24), (peer.onet, 48)):
        crop = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
        planes = torch.as_tensor(crop).permute(2, 0, 1)[None].float()
        yield {"crop": crop, "outputs": network((planes - 127.5) / 128)}


def facenet(path):
    """It also writes the random weights beside the photo, as the published checkpoint has them."""
    import torch

    package = libraries.facenet_pytorch()
    torch.manual_seed(0)
    network = package.InceptionResnetV1().eval()
    network.logits = torch.nn.Linear(512, 8631)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):  # The default would let the picture fade out.
            torch.nn.init.kaiming_normal_(layer.weight)
        elif hasattr(layer, "running_var"):
            for values in (layer.bias, layer.running_mean):
                values.normal_(0, 0.2)
            layer.running_var.uniform_(0.02, 0.2)
            layer.weight.uniform_(0.7, 1.2).mul_(layer.running_var.sqrt())
    torch.save(network.state_dict(), Path(path).with_suffix(".pth"))
    crop = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    for pixels in (crop, 255 - crop):
        planes = torch.as_tensor(pixels).permute(2, 0, 1)[None].float()
        yield {"descriptor": network(package.fixed_image_standardization(planes))[0]}


def dlib(path):
    import dlib
    import face_recognition_models as files

    pixels = dlib.load_rgb_image(path)
    marker = dlib.shape_predictor(files.pose_predictor_five_point_model_location())
    network = dlib.face_recognition_model_v1(files.face_recognition_model_location())
    for box in dlib.get_frontal_face_detector()(pixels):
        crop = dlib.get_face_chip(pixels, marker(pixels, box))
        yield {
            "box": [box.left(), box.top(), box.right(), box.bottom()],
            "crop": crop,
            "descriptor": np.array(network.compute_face_descriptor(crop)),
        }


if __name__ == "__main__":
    model = {f.__name__: f for f in (opencv, mtcnn, mtcnn_networks, facenet, dlib)}[sys.argv[1]]
    print(json.dumps(list(model(sys.argv[2])), default=lambda value: value.tolist()))
