// A text field that completes the names of the library's people.

import { get } from "./api.js";
import { button, count, faceImage, fill, h } from "./dom.js";
import { buttonRow, dialog } from "./feedback.js";

let boxes = 0;

/**
 * Enter calls `onChoose(person, text)`, where `person` is the highlighted one, the one with just
 * that name, or null. Unless `mustExist`, none is highlighted unasked: Ann must not become Anna.
 */
export function nameBox({ label, placeholder = label, value = "", except, mustExist, onChoose }) {
  const id = `names-${++boxes}`;
  let offered = [];
  let active = -1;
  let lookup = Promise.resolve();
  const options = h("ul.options", { id, role: "listbox", "aria-label": "People", hidden: true });
  const input = h("input", {
    value,
    placeholder,
    role: "combobox",
    "aria-label": label,
    "aria-controls": id,
    "aria-expanded": "false",
    autocomplete: "off",
    autocapitalize: "words",
    spellcheck: "false",
    enterkeyhint: "next",
    maxlength: 1000,
    oninput: () => (lookup = complete()),
    onblur: () => offer([]),
    onkeydown,
  });

  async function complete() {
    const text = input.value.trim();
    const found = text ? (await get("people", { name: text, limit: 6 })).items : [];
    if (text === input.value.trim() && input.matches(":focus")) offer(found);
  }

  function offer(people) {
    offered = people.filter((person) => person.id !== except);
    options.hidden = !offered.length;
    input.ariaExpanded = String(!options.hidden);
    fill(options, offered.map(option));
    highlight(mustExist ? 0 : -1);
    options.classList.remove("leftward");
    options.classList.toggle("leftward", options.getBoundingClientRect().right > innerWidth - 8);
  }

  function option(person, index) {
    const onmousedown = (event) => {
      event.preventDefault(); // or the field would lose the focus, and the list with it
      choose(person, person.name);
    };
    return h(
      "li",
      { id: `${id}-${index}`, role: "option", onmousedown },
      faceImage(person.cover),
      h("span.name", {}, person.name),
      h("small", {}, count(person.photos, "photo")),
    );
  }

  function highlight(index) {
    active = index;
    [...options.children].forEach((each, i) => (each.ariaSelected = String(i === index)));
    input.setAttribute("aria-activedescendant", options.children[index]?.id ?? "");
  }

  function choose(person, text) {
    input.value = mustExist ? "" : (person?.name ?? text);
    offer([]);
    onChoose(person, input.value);
  }

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && offered.length) {
      event.preventDefault();
      highlight(((active + 1 + step + offered.length + 1) % (offered.length + 1)) - 1);
    } else if (event.key === "Escape" && offered.length) {
      event.preventDefault();
      offer([]);
    } else if (event.key === "Enter" && !event.isComposing) {
      event.preventDefault();
      const text = input.value.trim();
      if (mustExist) await lookup;
      if (offered[active]) choose(offered[active], text);
      else if (!mustExist) choose(null, text);
    }
  }

  return h("div.namebox", {}, input, options);
}

/** The other person who has this name, in whatever case it was typed. */
export async function bearerOf(name, except) {
  const plain = (text) => text.normalize().toLowerCase();
  const { items } = await get("people", { name, limit: 10 });
  const bearers = items.filter((each) => each.id !== except && plain(each.name) === plain(name));
  return bearers.find((each) => each.name === name) ?? bearers[0] ?? null;
}

/** Asks for a name in a dialog, and gives `{ person, name }`, or null. */
export async function askName(title, { faces = [], hint, ...settings } = {}) {
  const answer = await dialog(title, (close) => {
    const onChoose = (person, name) => (person || name) && close({ person, name });
    const box = nameBox({ label: "Name", onChoose, ...settings });
    box.firstChild.autofocus = true;
    box.firstChild.select();
    const save = () => onChoose(null, box.firstChild.value.trim());
    return [
      faces.length > 0 && h("div.strip", {}, faces.slice(0, 6).map(faceImage)),
      hint && h("p", {}, hint),
      box,
      buttonRow(
        button("", "Cancel", () => close()),
        !settings.mustExist && button(".primary", "Save", save),
      ),
    ];
  });
  if (answer) answer.person ??= await bearerOf(answer.name, settings.except);
  return answer;
}
