"""`sort.py PEER FOLDER`: what a user of that library would write. It prints JSON Lines.

A process for each core decodes photos in full, shrinks them to 1024 px, and finds and describes
the faces. Every pair above the library's similarity is then joined.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import libraries
import numpy as np

LONG_SIDE = 1024
YUNET_SCORE = 0.8


def opencv(interpolation="INTER_AREA"):
    import cv2

    detector, recogniser = libraries.opencv_models(YUNET_SCORE)

    def faces_in(path):
        if path.suffix == ".heic":
            import pillow_heif

            photo = np.asarray(pillow_heif.open_heif(path, bgr_mode=True))
        else:
            photo = cv2.imread(str(path))
        small, scale = photo, min(LONG_SIDE / max(photo.shape), 1)
        if scale < 1:
            method = getattr(cv2, interpolation)
            small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=method)
        detector.setInputSize(small.shape[1::-1])
        rows = detector.detect(small)[1]
        faces = [
            (np.r_[row[:2], row[:2] + row[2:4]] / scale, recogniser.feature(crop)[0].copy())
            for row in ([] if rows is None else rows)
            for crop in [recogniser.alignCrop(small, row)]
        ]
        return photo.shape[1::-1], faces

    return faces_in


def shrunk(path):
    from PIL import Image

    photo = Image.open(path).convert("RGB")
    scale = min(LONG_SIDE / max(photo.size), 1)
    small = photo.resize([round(side * scale) for side in photo.size], Image.Resampling.BILINEAR)
    return photo.size, small, scale


def face_recognition():
    import face_recognition as peer

    def faces_in(path):
        size, small, scale = shrunk(path)
        pixels = np.array(small)
        places = peer.face_locations(pixels)
        boxes = [np.roll(place, 1) / scale for place in places]
        return size, list(zip(boxes, peer.face_encodings(pixels, places), strict=True))

    return faces_in


def facenet_pytorch():
    peer = libraries.facenet_pytorch()
    # Untrained weights take the same time as the published ones, which need a download.
    detector, network = peer.MTCNN(keep_all=True), peer.InceptionResnetV1().eval()

    def faces_in(path):
        size, small, scale = shrunk(path)
        boxes = detector.detect(small)[0]
        if boxes is None:
            return size, []
        descriptors = network(detector.extract(small, boxes, None)).numpy()
        return size, list(zip(boxes / scale, descriptors, strict=True))

    return faces_in


PEERS = {  # how to set each up, and the cosine similarity above which it joins faces
    "opencv": (opencv, 0.64),
    "opencv-linear": (lambda: opencv("INTER_LINEAR"), 0.64),
    "face_recognition": (face_recognition, 0.93),
    "facenet-pytorch": (facenet_pytorch, 0.8),
}


def start(name):
    global faces_in
    faces_in = PEERS[name][0]()


def work(path):
    return faces_in(path)


def joined(descriptors, similarity):
    units = descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True)
    rows, columns = np.nonzero(units @ units.T > similarity)
    labels = np.arange(len(units))
    while (labels[rows] != labels[columns]).any():
        np.minimum.at(labels, rows, labels[columns])
    return labels.tolist()


def main(name, folder):
    paths = sorted(path for path in Path(folder).rglob("*") if path.suffix in (".jpg", ".heic"))
    with multiprocessing.Pool(os.cpu_count(), start, [name]) as pool:
        photos = pool.map(work, paths, chunksize=2)
    descriptors = np.array([descriptor for _, faces in photos for _, descriptor in faces])
    people = iter(joined(descriptors, PEERS[name][1]))
    for path, ((width, height), faces) in zip(paths, photos, strict=True):
        records = [
            {"box": box.tolist(), "person": next(people), "descriptor": descriptor.tolist()}
            for box, descriptor in faces
        ]
        print(json.dumps({"path": str(path), "width": width, "height": height, "faces": records}))


if __name__ == "__main__":
    main(*sys.argv[1:])
