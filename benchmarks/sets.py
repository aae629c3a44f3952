"""The photo sets that are made from the public data. Each is seeded and made once."""

import shutil
from functools import wraps

import cv2
import numpy as np
import pillow_heif


def wider_truth(data):
    """For each photo's name, its rows of x, y, width, height and six flags."""
    lines = iter((data / "wider/boxes.txt").read_text().splitlines())
    return {
        name: np.array([next(lines).split() for _ in range(int(next(lines)))], float)
        for name in lines
    }


def tuning_half(names):
    """Every other name, from the first. Settings are chosen on these alone."""
    return sorted(set(names))[::2]


def made_once(make):
    @wraps(make)
    def folder_of(data, work):
        folder, draft = work / make.__name__, work / "unfinished"
        if not folder.exists():
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            make(data, draft)
            draft.rename(folder)
        return folder

    return folder_of


def variations(data, count):
    """Distinct large photos: cropped, mirrored and relit. One in five is background alone."""
    random = np.random.default_rng(0)
    sources = [cv2.imread(str(path)) for path in sorted((data / "camera").glob("*.jpg"))]
    for number in range(count):
        photo = sources[(number + number // len(sources)) % len(sources)]
        height, width = photo.shape[:2]
        if number % 5 == 4:
            corner = photo[: height // 6, : width // 6]
            below, right = height - len(corner), width - corner.shape[1]
            photo = cv2.copyMakeBorder(corner, 0, below, 0, right, cv2.BORDER_REFLECT)
        top, left, bottom, right = random.integers(1, 80, 4)
        photo = photo[top:-bottom, left:-right][:, :: random.choice([1, -1])]
        yield cv2.convertScaleAbs(photo, alpha=random.uniform(0.85, 1.1))


def phone_like(data, count):
    """12 MP, with a sensor's noise, which is what makes a phone's files large."""
    random = np.random.default_rng(1)
    for photo in variations(data, count):
        size = (4032, 3024) if photo.shape[1] > photo.shape[0] else (3024, 4032)
        noise = 4 * random.standard_normal((size[1], size[0], 1), np.float32)
        yield (cv2.resize(photo, size) + noise).clip(0, 255).astype(np.uint8)


@made_once
def camera(data, folder):
    for number, photo in enumerate(variations(data, 160)):
        cv2.imwrite(str(folder / f"{number:03}.jpg"), photo, [cv2.IMWRITE_JPEG_QUALITY, 85])


@made_once
def phone_jpeg(data, folder):
    for number, photo in enumerate(phone_like(data, 160)):
        cv2.imwrite(str(folder / f"{number:03}.jpg"), photo, [cv2.IMWRITE_JPEG_QUALITY, 95])


@made_once
def phone_heic(data, folder):
    for number, photo in enumerate(phone_like(data, 20)):
        heif = pillow_heif.from_bytes("BGR", photo.shape[1::-1], photo.tobytes())
        settings = {"quality": 45, "tile_size": 512, "enc_params": {"preset": "ultrafast"}}
        heif.save(folder / f"{number:03}.heic", **settings)


@made_once
def tuning_people(data, folder):
    for name in tuning_half(path.name for path in (data / "lfw").iterdir() if path.is_dir()):
        (folder / name).symlink_to(data / "lfw" / name)


@made_once
def without_faces(data, folder):
    """Squares of 256 px from the crowded photos that keep clear of every labelled face."""
    truth = wider_truth(data)
    for name in tuning_half(truth):
        photo, boxes = cv2.imread(str(data / "wider" / name)), truth[name]
        starts, ends = boxes[:, :2] - 16, boxes[:, :2] + boxes[:, 2:4] + 16
        for y in range(0, photo.shape[0] - 255, 128):
            for x in range(0, photo.shape[1] - 255, 256):
                if not ((starts < (x + 256, y + 256)) & (ends > (x, y))).all(axis=1).any():
                    cv2.imwrite(
                        str(folder / f"{y}-{x}-{name}.png"), photo[y : y + 256, x : x + 256]
                    )
