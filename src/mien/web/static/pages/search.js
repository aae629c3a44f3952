// Finding photos: by a name, by several people together, or by another photo.

import { address, get, request } from "../api.js";
import { count, faceImage, fill, h, heading, icon, labelOf, notice } from "../dom.js";
import { List } from "../list.js";
import { nameBox } from "../namebox.js";

const PREVIEW_SIZE = 480; // px; a 12 MP JPEG gives that at its quickest scale
let upload = null;
let uploads = 0;

export function searchFor(file) {
  if (!file) return;
  upload = file;
  location.hash = `#/search?photo=${++uploads}`;
}

const hashOf = (ids) => `#/search?${new URLSearchParams(ids.map((id) => ["person", id]))}`;

export async function searchPage(_, query) {
  const ids = [...new Set(query.getAll("person").map(Number))];
  const body = query.has("photo") ? upload : null;
  const [chips, below] = [h("div.row.chips"), h("div")];

  async function fetchPage(offset, limit) {
    if (!body) return get("photos", { person: ids, offset, limit });
    const { people, photos } = await request("POST", "search", { query: { offset, limit }, body });
    fill(
      chips,
      h("span", {}, `Like ${body.name}`),
      people.slice(0, 8).map((person) => chip(person, `#/people/${person.id}`)),
    );
    return photos;
  }

  const list = new List(h("div.hits"), fetchPage, hit);
  const found = h("small", { role: "status" });
  async function load() {
    const asked = Promise.all(ids.map((id) => get(`people/${id}`)));
    const problem = await list.load().catch((error) => error);
    const without = (person) => hashOf(ids.filter((id) => id !== person.id));
    if (!body)
      fill(
        chips,
        (await asked).map((person) => chip(person, without(person), icon("close"))),
      );
    found.textContent = problem ? "" : count(list.total, "photo");
    fill(
      below,
      problem
        ? notice("photo", "That cannot be searched for", problem.message)
        : !list.total && nothing(ids, body),
    );
  }

  const onChoose = (person) => (location.hash = hashOf([...ids, person.id]));
  const box = nameBox({
    label: ids.length ? "Together with…" : "Search by name",
    mustExist: true,
    onChoose,
  });
  const picker = h("input", {
    type: "file",
    accept: "image/*,.heic",
    hidden: true,
    onchange: () => searchFor(picker.files[0]),
  });
  const byPhoto = h(
    "button",
    { onclick: () => picker.click(), title: "Or drop or paste one anywhere" },
    icon("photo"),
    "By photo",
  );
  if (ids.length || body) await load();
  else
    fill(
      below,
      notice(
        "search",
        "Who are you looking for?",
        "Type a name, and add more to find people together. Or drop in a photo of someone.",
      ),
    );
  return {
    title: "Search",
    content: [
      heading("Search", found),
      h("div.row.query", {}, box, byPhoto, picker),
      chips,
      list.element,
      below,
    ],
    refresh: ids.length ? load : undefined,
    shown: () =>
      !body &&
      matchMedia("(hover: hover)").matches &&
      box.firstChild.focus({ preventScroll: true }),
  };
}

const chip = (person, href, symbol) =>
  h(
    "a.chip",
    { href, "aria-label": symbol && `Remove ${labelOf(person)}` },
    faceImage(person.cover),
    h("span.name", {}, labelOf(person)),
    symbol,
  );

/** The face is there at once, and the photo takes its place once it has been decoded. */
function hit(photo) {
  const src = address(`photos/${photo.id}/image`, { size: PREVIEW_SIZE });
  const preview = h("img.preview", { alt: "", onload: () => preview.classList.add("ready") });
  const face = faceImage(photo.faces[0]);
  const element = h(
    "a.hit",
    { href: `#/photos/${photo.id}`, title: photo.name, "aria-label": photo.name },
    face,
    preview,
  );
  preview.dataset.src = src;
  for (const event of ["load", "error"])
    face.addEventListener(event, () => inView.observe(preview));
  return element;
}

// The browser's own lazy loading looks thousands of pixels ahead, and each photo is a decode.
const inView = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((each) => each.isIntersecting)) {
    target.src = target.dataset.src;
    inView.unobserve(target);
  }
});

function nothing(ids, body) {
  if (body) return notice("search", "No match", "Nobody in the library looks like that.");
  return notice(
    "search",
    "No photos",
    ids.length > 1 ? "They are in no photo together." : "No file shows them.",
  );
}
