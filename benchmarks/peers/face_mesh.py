"""MediaPipe Face Mesh as a peer. It answers one JSON line for each that it reads.

{"mark": PHOTO} gives each face's 468 points (x, y, z) in pixels.
{"time": PHOTO, "frames": N} gives the seconds of each of N frames while it tracks that face.
"""

import json
import sys
import time

import cv2
import mediapipe

FaceMesh = mediapipe.solutions.face_mesh.FaceMesh
stills, tracker = FaceMesh(static_image_mode=True, max_num_faces=3), FaceMesh(max_num_faces=1)


def mark(pixels):
    height, width = pixels.shape[:2]
    faces = stills.process(pixels).multi_face_landmarks or []
    return [
        [(p.x * width - 0.5, p.y * height - 0.5, p.z * width) for p in f.landmark] for f in faces
    ]


def seconds(pixels):
    started = time.perf_counter()
    found = tracker.process(pixels).multi_face_landmarks
    return time.perf_counter() - started if found else None


for line in sys.stdin:
    job = json.loads(line)
    pixels = cv2.cvtColor(cv2.imread(job.get("mark") or job["time"]), cv2.COLOR_BGR2RGB)
    if "mark" in job:
        answer = mark(pixels)
    else:  # It needs the first frames to find the face and settle on it.
        answer = [seconds(pixels) for _ in range(3 + job["frames"])][3:]
    print(json.dumps(answer), flush=True)
