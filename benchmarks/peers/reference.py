"""`reference.py MODEL PHOTO.png`: the makers' own output for a photo, as JSON, for the tests."""

import json
import sys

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
    model = {f.__name__: f for f in (opencv, mtcnn, mtcnn_networks, dlib)}[sys.argv[1]]
    print(json.dumps(list(model(sys.argv[2])), default=lambda value: value.tolist()))
