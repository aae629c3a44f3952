// Choosing a folder on the machine that runs mien. A browser's own picker never tells the path.

import { get } from "./api.js";
import { button, fill, h, icon } from "./dom.js";
import { buttonRow, dialog } from "./feedback.js";

export function folderForm({ label, placeholder, verb, onSubmit }) {
  const input = h("input.grow", {
    "aria-label": label,
    placeholder,
    required: true,
    spellcheck: "false",
  });
  const problem = h("p.problem", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    problem.textContent = "";
    await onSubmit(input.value).catch((error) => (problem.textContent = error.message));
  }
  async function browse() {
    input.value = (await pickFolder(input.value)) ?? input.value;
    input.focus();
  }
  const row = h("div.row", {}, input, button("", "Browse…", browse), h("button.primary", {}, verb));
  return h("form", { onsubmit }, row, problem);
}

async function pickFolder(typed) {
  let here = await get("folders", { path: typed }).catch(() => get("folders"));
  const place = h("p.path");
  const list = h("div.folders");
  const entry = (symbol, name, path) =>
    h("button.quiet", { onclick: () => enter(path) }, icon(symbol), h("span.name", {}, name));
  function show() {
    place.textContent = here.path;
    const inside = Object.entries(here.folders).map(([name, path]) => entry("folder", name, path));
    fill(list, here.parent && entry("up", "Up", here.parent), inside);
  }
  async function enter(path) {
    try {
      here = await get("folders", { path });
      show();
      list.firstChild?.focus();
    } catch (error) {
      place.textContent = error.message;
    }
  }
  show();
  return dialog("Choose a folder", (close) => [
    place,
    list,
    buttonRow(
      button("", "Cancel", () => close()),
      button(".primary", "Choose", () => close(here.path)),
    ),
  ]);
}
