// Building pages. Text only ever enters them as text.

import { thumbnail } from "./api.js";

/** An element, as in `h("a.card", { href, onclick }, "text", child)`. Null and false are skipped. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const use = make("use");
  use.setAttribute("href", `/static/icons.svg#${name}`);
  return fill(make("svg"), use);
}

export const count = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

export const labelOf = (person) => person.name ?? `Person ${person.id}`;

export function faceImage(face) {
  if (face == null) return h("span.face");
  const image = h("img.face", { alt: "", draggable: "false" });
  thumbnail(face).then((jpeg) => jpeg && (image.src = `data:image/jpeg;base64,${jpeg}`));
  return image;
}

/** A button. With a `key`, pressing that key anywhere on the page clicks it. */
export const button = (kind, label, onclick, key) =>
  h(
    `button${kind}`,
    { type: "button", onclick, "aria-keyshortcuts": key },
    label,
    key && h("kbd", { "aria-hidden": "true" }, key),
  );

export const heading = (title, ...beside) => h("div.heading", {}, h("h1", {}, title), ...beside);

/** What stands in place of content that is not there. */
export const notice = (symbol, title, text, ...actions) =>
  h("div.notice", {}, icon(symbol), h("h2", {}, title), h("p", {}, text), ...actions);

/** Lays an element over a box of the picture that its parent shows. */
export function place(element, [x1, y1, x2, y2], { width, height }) {
  const shares = [y1 / height, 1 - x2 / width, 1 - y2 / height, x1 / width];
  element.style.inset = shares.map((share) => `${100 * Math.max(share, 0)}%`).join(" ");
}
