// One person: their faces, the least certain first, and all that can be said about them.

import { get, request } from "../api.js";
import { button, count, faceImage, fill, h, icon, labelOf } from "../dom.js";
import { buttonRow, correct, dialog, refresh, toast } from "../feedback.js";
import { List } from "../list.js";
import { askName } from "../namebox.js";
import { Selection } from "../selection.js";

export async function personPage(id) {
  let person;
  const top = h("div.profile");
  const bar = h("div.selection", { role: "toolbar", "aria-label": "Selected faces", hidden: true });
  const chosen = h("strong");
  const grid = h("div.tiles", {
    role: "listbox",
    "aria-label": "Faces",
    "aria-multiselectable": "true",
  });
  const list = new List(
    grid,
    (offset, limit) => get(`people/${id}/faces`, { offset, limit }),
    tile,
  );
  const selection = new Selection(grid, {
    onChange() {
      bar.hidden = !selection.ids.size;
      chosen.textContent = `${selection.ids.size.toLocaleString("en")} selected`;
    },
    onOpen: (element) => element.querySelector("a")?.click(),
  });
  list.onLoad = () => selection.show();

  async function onSelected(verb, message, more = {}) {
    const faces = [...selection.ids];
    if (!faces.length) return;
    const place = [...grid.children].findIndex((each) => each.ariaSelected === "true");
    const emptied = !person.name && faces.length === list.total && verb !== "confirm";
    selection.set([]); // at once, so that a second press of the key does nothing
    const change = await correct(
      `faces/${verb}`,
      { faces, ...more },
      message(count(faces.length, "face")),
    );
    if (emptied) return location.replace(change.person ? `#/people/${change.person.id}` : "#/");
    await refresh();
    (grid.children[place] ?? grid.lastChild)?.focus();
  }

  async function move() {
    const answer = await askName("Who is this?", { faces: [...selection.ids] });
    const to = answer?.person?.id ?? answer?.name;
    if (answer)
      await onSelected("assign", (faces) => `Moved ${faces} to ${answer.person?.name ?? to}.`, {
        to,
      });
  }

  fill(
    bar,
    chosen,
    button(
      ".primary",
      "Confirm",
      () => onSelected("confirm", (faces) => `Confirmed ${faces}.`),
      "C",
    ),
    button(
      "",
      "Not this person",
      () => onSelected("reject", (faces) => `Took out ${faces}.`, { person: person.id }),
      "N",
    ),
    button("", "Move to…", move, "M"),
    button(
      "",
      "Split off",
      () => onSelected("split", (faces) => `Made ${faces} a new person.`),
      "S",
    ),
    button("", "Not a face", () => onSelected("dismiss", (faces) => `Removed ${faces}.`), "X"),
    button(".quiet", "Clear", () => selection.set([]), "Esc"),
  );

  function selectAll() {
    const guesses = [...grid.querySelectorAll(".guess")];
    const all = !guesses.length || guesses.every((each) => each.ariaSelected === "true");
    selection.set(all ? [...grid.children] : guesses);
  }

  async function load() {
    const before = JSON.stringify(person);
    [person] = await Promise.all([get(`people/${id}`), list.load()]);
    if (JSON.stringify(person) !== before) fill(top, profile(person));
  }

  await load();
  const legend = h(
    "div.legend",
    {},
    h("span.grow", {}, "Least certain first. A ", h("span.mark", {}, "?"), " is mien's guess."),
    button(".quiet", "Select", selectAll, "A"),
  );
  return { title: labelOf(person), content: [top, legend, list.element, bar], refresh: load };
}

const tile = (face) =>
  h(
    face.confirmed ? "div.tile" : "div.tile.guess",
    {
      role: "option",
      tabindex: -1,
      "data-id": face.id,
      "aria-label": face.confirmed ? "Confirmed face" : "Guessed face",
    },
    faceImage(face.id),
    h("span.tick", {}, icon("check")),
    !face.confirmed && h("span.mark", {}, "?"),
    face.photo &&
      h(
        "a",
        { href: `#/photos/${face.photo}?face=${face.id}`, tabindex: -1, title: "Open the photo" },
        icon("photo"),
      ),
  );

function profile(person) {
  const facts = [
    count(person.photos, "photo"),
    person.guesses ? count(person.guesses, "guess", "guesses") : "all confirmed",
    person.hidden && "hidden",
  ];
  return [
    faceImage(person.cover),
    h("div.grow", {}, h("h1", {}, labelOf(person)), h("p", {}, facts.filter(Boolean).join(" · "))),
    h(
      "div.row",
      {},
      button(
        person.name ? "" : ".primary",
        person.name ? "Rename" : "Add a name",
        () => rename(person),
        "R",
      ),
      h("a.button", { href: `#/search?person=${person.id}` }, "Photos"),
      button("", "Merge…", () => merge(person)),
      button("", person.hidden ? "Show" : "Hide", () => hide(person), "H"),
      button(".danger", "Forget…", () => forget(person)),
    ),
  ];
}

async function rename(person) {
  const settings = { faces: [person.cover], value: person.name ?? "", except: person.id };
  const answer = await askName(person.name ? "Rename" : "Who is this?", settings);
  if (!answer) return;
  if (answer.person) return mergeInto(person, answer.person);
  await correct(`people/${person.id}/rename`, { name: answer.name }, `Named ${answer.name}.`);
  await refresh();
}

async function merge(person) {
  const hint = "They become one person, under the name that you choose here.";
  const settings = { faces: [person.cover], hint, except: person.id, mustExist: true };
  const answer = await askName(`Merge ${labelOf(person)} with…`, settings);
  if (answer) await mergeInto(person, answer.person);
}

async function mergeInto(person, into) {
  const message = `Merged ${labelOf(person)} into ${into.name}.`;
  await correct(`people/${person.id}/merge`, { into: into.id }, message);
  location.replace(`#/people/${into.id}`);
}

async function hide(person) {
  const message = `${labelOf(person)} is ${person.hidden ? "shown again" : "hidden"}.`;
  await correct(`people/${person.id}/hide`, { hidden: !person.hidden }, message);
  await refresh();
}

async function forget(person) {
  const name = labelOf(person);
  const isSure = await dialog(`Forget ${name}?`, (close) => [
    h(
      "p",
      {},
      `This erases their name, and all that mien has stored of their face in ${count(person.photos, "photo")}. The photos themselves stay as they are.`,
    ),
    h(
      "p",
      {},
      h("strong", {}, "It cannot be undone."),
      " To only take them off the list, hide them.",
    ),
    buttonRow(
      button("", "Cancel", () => close()),
      button(".primary.danger", "Forget for good", () => close(true)),
    ),
  ]);
  if (!isSure) return;
  toast("Erasing…");
  const { sidecars } = await request("DELETE", `people/${person.id}`);
  toast(`Forgot ${name}.`);
  location.replace("#/");
  if (!sidecars.length) return;
  await dialog("The name is still in sidecars", (close) => [
    h("p", {}, "Other programs read these files. Edit or remove them to be rid of the name."),
    h(
      "ul.lines",
      { tabindex: 0 },
      sidecars.map((path) => h("li", {}, path)),
    ),
    buttonRow(button(".primary", "Close", () => close())),
  ]);
}
