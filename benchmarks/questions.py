"""How many "same person?" answers it takes to finish what grouping began."""

import tempfile

from benchmarks.accuracy import bcubed, central_face, owner
from mien import Library
from mien.people.gallery import Gallery

GOAL = 0.97


def answer_truthfully(library, folder):
    """Yields the F before any answer and after each, with what that answer was.

    It judges by the two large faces on the page, as a user would.
    """
    answer = None
    while True:
        results = library.sort(folder).photos
        photos = [each.record() for each in results]
        yield bcubed(photos)[1], answer
        truth = {
            face.id: owner(photo)
            for result, photo in zip(results, photos, strict=True)
            for face in result.faces
            if face.record() == central_face(photo)
        }
        if not (suggestions := Gallery(library.db).suggestions(1)):
            return
        known, other = suggestions[0].known, suggestions[0].other
        person, face = known.person.id, other.faces[0].id
        answer = truth.get(known.faces[0].id, "one") == truth.get(face, "another")
        if other.person and answer:
            library.merge(other.person.id, into=person)
        elif other.person:
            library.separate(other.person.id, person)
        elif answer:
            library.assign(face, to=person)
        else:
            library.reject(face, person=person)


def report(data):
    print(
        f"| `cfp` | automatic F | answers to {GOAL} | of them yes | all questions | F after all |"
    )
    print("| --- | --- | --- | --- | --- | --- |")
    for pack in ("standard", "offline"):
        with (
            tempfile.TemporaryDirectory() as scratch,
            Library(f"{scratch}/a.db", models=pack) as library,
        ):
            scores, answers = zip(*answer_truthfully(library, data / "cfp"), strict=True)
        needed = next((index for index, score in enumerate(scores) if score >= GOAL), None)
        cells = ("never", "") if needed is None else (needed, sum(answers[1 : needed + 1]))
        print(
            f"| {pack} | {scores[0]:.3f} | {cells[0]} | {cells[1]} "
            f"| {len(scores) - 1} | {scores[-1]:.3f} |"
        )
