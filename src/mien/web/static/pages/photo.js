// One photo, with a labelled box on each face.

import { address, get } from "../api.js";
import { button, count, faceImage, fill, h, heading, place } from "../dom.js";
import { correct, refresh } from "../feedback.js";
import { askName } from "../namebox.js";

const CROWD = 12; // faces, past which only names are written on the photo

export async function photoPage(id, query) {
  const [boxes, rows] = [h("div"), h("ul.cast")];
  const missing = h(
    "p.problem",
    { hidden: true },
    "The file has been moved, changed or unplugged. Scan its folder again.",
  );
  const size = Math.min(
    Math.round(Math.max(innerWidth * 0.75, innerHeight) * devicePixelRatio),
    4096,
  );
  const onerror = () => (missing.hidden = false);
  const image = h("img", { src: address(`photos/${id}/image`, { size }), alt: "", onerror });
  const frame = h("div.frame", {}, image, boxes);
  let photo;

  function box(face) {
    const state = !face.name ? "unknown" : face.confirmed ? "confirmed" : "guess";
    const label = face.name ? face.name + (face.confirmed ? "" : "?") : "Unknown";
    const element = h(
      `button.box.${state}`,
      {
        onclick: () => name(face),
        "aria-label": label,
        "aria-current": query.get("face") === String(face.id) && "true",
      },
      (face.name || photo.faces.length <= CROWD) && h("span.name", {}, label),
    );
    place(element, face.box, photo);
    return element;
  }

  async function load() {
    const before = JSON.stringify(photo);
    photo = await get(`photos/${id}`);
    if (JSON.stringify(photo) === before) return;
    const faces = photo.faces.toSorted((a, b) => a.box[0] - b.box[0]);
    frame.style.setProperty("--shape", photo.width / photo.height);
    fill(boxes, faces.map(box));
    fill(rows, faces.map(row));
  }

  await load();
  const title = photo.paths[0].split(/[\\/]/).at(-1);
  const about = h(
    "aside",
    {},
    photo.faces.length ? rows : h("p", {}, "mien found no face here."),
    h("small", {}, `${photo.width} × ${photo.height}`),
    photo.paths.map((path) => h("small.path", {}, path)),
  );
  const back = button(".quiet", "Back", () => history.back(), "Esc");
  return {
    title,
    content: [heading(title, back), missing, h("div.photo", {}, h("div", {}, frame), about)],
    refresh: load,
  };
}

function row(face) {
  const say = (verb, message) => async () => {
    await correct(`faces/${verb}`, { faces: [face.id] }, message);
    await refresh();
  };
  const label = face.name ?? "Unknown";
  return h(
    "li",
    {},
    faceImage(face.id),
    h(
      "div.grow",
      {},
      face.person
        ? h("a.name", { href: `#/people/${face.person}` }, label)
        : h("span.name", {}, label),
      h(
        "div.row",
        {},
        face.name &&
          !face.confirmed &&
          button(".small.primary", "Confirm", say("confirm", `Confirmed ${label}.`)),
        button(".small", face.name ? "Change" : "Add a name", () => name(face)),
        face.name
          ? button(".small", "Not them", say("reject", `That is not ${label}.`))
          : button(".small", "Not a face", say("dismiss", "Removed 1 face.")),
      ),
    ),
  );
}

/** An Unknown who is in other photos too is named in all of them, unless the user says no. */
async function name(face) {
  const group = !face.name && face.person ? await get(`people/${face.person}`) : null;
  const tick = h("input", { type: "checkbox", checked: true });
  const others =
    group?.photos > 1 ? (await get(`people/${group.id}/faces`, { limit: 6 })).items : [];
  const hint =
    others.length > 0 &&
    h("label", {}, tick, `Also in ${count(group.photos - 1, "other photo")} of this person`);
  const faces = [...new Set([face.id, ...others.map((each) => each.id)])];
  const answer = await askName("Who is this?", { faces, hint });
  if (!answer) return;
  const message = `Named ${answer.person?.name ?? answer.name}.`;
  const to = answer.person?.id ?? answer.name;
  const with_group = Boolean(group) && tick.checked;
  await correct("faces/assign", { faces: [face.id], to, with_group }, message);
  await refresh();
}
