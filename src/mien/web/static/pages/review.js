// "Same person?": one question at a time, the most valuable first.

import { get } from "../api.js";
import { button, count, faceImage, fill, h, heading, labelOf, notice } from "../dom.js";
import { correct, refresh } from "../feedback.js";

const MOST_SKIPPED = 98;

export async function reviewPage() {
  const stage = h("div");
  const skipped = new Set();
  let shown;
  let isBusy = false; // A second key press is not an answer to a question not yet seen.

  async function answer({ known, other }, isSame) {
    if (isBusy) return;
    isBusy = true;
    const person = known.person.id;
    const faces = [other.faces[0].id];
    const message = `${isSame ? "Added to" : "Kept apart from"} ${labelOf(known.person)}.`;
    const [path, body] = other.person
      ? [
          `people/${other.person.id}/${isSame ? "merge" : "separate"}`,
          isSame ? { into: person } : { other: person },
        ]
      : [
          `faces/${isSame ? "assign" : "reject"}`,
          isSame ? { faces, to: person } : { faces, person },
        ];
    try {
      await correct(path, body, message);
    } finally {
      await refresh().finally(() => (isBusy = false));
    }
  }

  function skip(question) {
    skipped.add(keyOf(question));
    return load();
  }

  const ask = (question) => [
    heading("Same person?"),
    h("div.pair", {}, side(question.known), side(question.other)),
    h(
      "div.row.answers",
      {},
      button(".primary", "Same", () => answer(question, true), "Y"),
      button("", "Different", () => answer(question, false), "N"),
      button(".quiet", "Skip", () => skip(question), "S"),
    ),
  ];

  async function load(unasked) {
    if (unasked && shown) return; // The question must not change under the user's finger.
    const questions = await get("suggestions", { limit: Math.min(skipped.size, MOST_SKIPPED) + 1 });
    const question = questions.find((each) => !skipped.has(keyOf(each)));
    if (shown === (question ? keyOf(question) : "")) return;
    shown = question ? keyOf(question) : "";
    const home = h("a.button", { href: "#/" }, "Show everyone");
    fill(
      stage,
      question
        ? ask(question)
        : notice(
            "check",
            "No questions",
            "mien asks here when two groups may be one person.",
            home,
          ),
    );
  }

  await load();
  return { title: "Review", content: stage, refresh: load };
}

const keyOf = ({ known, other }) => `${known.person.id} ${other.person?.id ?? -other.faces[0].id}`;

function side({ person, faces }) {
  const linked = (face) =>
    face.photo
      ? h(
          "a",
          { href: `#/photos/${face.photo}?face=${face.id}`, "aria-label": "Open the photo" },
          faceImage(face.id),
        )
      : faceImage(face.id);
  return h(
    "section.side",
    {},
    h("div.lead", {}, linked(faces[0])),
    h(
      "h2.name",
      {},
      person ? h("a", { href: `#/people/${person.id}` }, labelOf(person)) : "Unknown",
    ),
    h("small", {}, count(person?.photos ?? 1, "photo")),
    h("div.strip", {}, faces.slice(1).map(linked)),
  );
}
