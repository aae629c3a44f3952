"""MediaPipe Face Mesh as a peer. It answers one JSON line for each that it reads.

{"mark": PHOTO} gives each face's 468 points (x, y, z) in pixels.
{"time": PHOTO, "frames": N} gives the seconds of each of N frames while it tracks that face.
{"track": FRAMES.npy, "faces": N} gives the CPU seconds for those frames while it looks for N faces,
and each frame's first face.
"""

import json
import sys
import time

import cv2
import mediapipe
import numpy as np

FaceMesh = mediapipe.solutions.face_mesh.FaceMesh
stills, tracker = FaceMesh(static_image_mode=True, max_num_faces=3), FaceMesh(max_num_faces=1)


def mark(pixels):
    return in_pixels(stills.process(pixels).multi_face_landmarks or [], pixels)


def in_pixels(faces, pixels):
    height, width = pixels.shape[:2]
    return [
        [(p.x * width - 0.5, p.y * height - 0.5, p.z * width) for p in f.landmark] for f in faces
    ]


def seconds(pixels):
    started = time.perf_counter()
    found = tracker.process(pixels).multi_face_landmarks
    return time.perf_counter() - started if found else None


def track(frames, faces):
    with FaceMesh(max_num_faces=faces) as mesh:
        mesh.process(np.zeros_like(frames[0]))  # Its start-up is not counted.
        started = time.process_time()
        found = [mesh.process(frame).multi_face_landmarks or [] for frame in frames]
        spent = time.process_time() - started
    points = [in_pixels(each[:1], frames[0]) for each in found]
    return {"seconds": spent, "faces": sum(map(len, found)), "points": points}


for line in sys.stdin:
    job = json.loads(line)
    if "track" in job:
        print(json.dumps(track(np.load(job["track"]), job["faces"])), flush=True)
        continue
    pixels = cv2.cvtColor(cv2.imread(job.get("mark") or job["time"]), cv2.COLOR_BGR2RGB)
    if "mark" in job:
        answer = mark(pixels)
    else:  # It needs the first frames to find the face and settle on it.
        answer = [seconds(pixels) for _ in range(3 + job["frames"])][3:]
    print(json.dumps(answer), flush=True)
