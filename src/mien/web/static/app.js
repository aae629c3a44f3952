// The frame around the pages: addresses, keys, the theme, and errors.
// A page is an async function that gives `{ title, content, refresh?, shown?, left? }`.

import { button, fill, h, notice } from "./dom.js";
import { buttonRow, dialog, refresh, showLatestStep, toast, undo } from "./feedback.js";
import * as job from "./job.js";
import { cameraPage } from "./pages/camera.js";
import { libraryPage } from "./pages/library.js";
import { peoplePage } from "./pages/people.js";
import { personPage } from "./pages/person.js";
import { photoPage } from "./pages/photo.js";
import { reviewPage } from "./pages/review.js";
import { searchFor, searchPage } from "./pages/search.js";

const ROUTES = [
  [/^\/?(once|hidden)?$/, peoplePage],
  [/^\/people\/(\d+)$/, personPage],
  [/^\/photos\/(\d+)$/, photoPage],
  [/^\/review$/, reviewPage],
  [/^\/search$/, searchPage],
  [/^\/library$/, libraryPage],
  [/^\/camera$/, cameraPage],
];
const SHORTCUTS = [
  ["1 – 5", "Go to a page"],
  ["/", "Search"],
  ["Z", "Undo"],
  ["N", "People: start naming"],
  ["Enter", "Save a name, or skip, and go to the next"],
  ["← ↑ → ↓", "Move among a person's faces, with Shift to select"],
  ["Space", "Select a face"],
  ["Enter", "Open a face's photo"],
  ["Y, N, S", "Review: same, different, skip"],
];

const main = document.querySelector("main");
const links = [...document.querySelectorAll("nav a")];
const scrolls = new Map();
let page = null;
let visits = 0;

async function navigate(event) {
  const visit = ++visits;
  const [path, query] = location.hash.slice(1).split("?");
  if (event) scrolls.set(new URL(event.oldURL).hash, scrollY);
  const next = await open(path, new URLSearchParams(query)).catch(errorPage);
  if (visit !== visits) return;
  page?.left?.();
  show(next);
  for (const link of links) link.ariaCurrent = link.hash === `#${path || "/"}` ? "page" : null;
  main.focus({ preventScroll: true });
  scrollTo(0, scrolls.get(location.hash) ?? 0);
  next.shown?.();
}

async function open(path, query) {
  const [pattern, make] = ROUTES.find(([each]) => each.test(path)) ?? [];
  if (!make) throw new Error("There is no such page.");
  return make(path.match(pattern)[1], query);
}

function show(next) {
  page = next;
  document.title = `${next.title} · mien`;
  fill(main, next.content);
}

function errorPage(error) {
  const home = h("a.button", { href: "#/" }, "Show everyone");
  const content = notice("close", "This cannot be shown", error.message, home);
  return { title: "Error", content, refresh: () => navigate() };
}

async function refreshPage(unasked) {
  const shown = page;
  await shown?.refresh?.(unasked).catch((error) => {
    if (error.status !== 404) throw error;
    if (page === shown) show(errorPage(error));
  });
}

function onKey(event) {
  if (event.defaultPrevented || event.altKey || document.querySelector("dialog")) return;
  const key = event.key === "Escape" ? "Esc" : event.key.toUpperCase();
  const isTyping = event.target.matches("input:not([type=checkbox], [type=file])");
  const modified = event.ctrlKey || event.metaKey;
  if (isTyping && key === "Esc") return main.focus({ preventScroll: true });
  if (isTyping && !(modified && key === "Z" && !event.target.value)) return;
  if (event.repeat || (modified && (key !== "Z" || event.shiftKey))) return;
  const target = [...main.querySelectorAll("[aria-keyshortcuts]")].find(
    (each) => each.ariaKeyShortcuts === key && each.checkVisibility(),
  );
  const everywhere = {
    Z: () => undo(),
    "?": showShortcuts,
    "/": () => (location.hash = "#/search"),
  };
  const act = target
    ? () => target.click()
    : (everywhere[key] ?? links[key - 1]?.click.bind(links[key - 1]));
  if (!act) return;
  event.preventDefault();
  act();
}

function showShortcuts() {
  const rows = SHORTCUTS.flatMap(([keys, what]) => [
    h("dt", {}, h("kbd", {}, keys)),
    h("dd", {}, what),
  ]);
  dialog("Keyboard", (close) => [
    h("dl", {}, rows),
    h("p", {}, "Other keys are shown on their buttons."),
    buttonRow(button(".primary", "Close", () => close())),
  ]);
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (localStorage.theme || system) === "dark" ? "light" : "dark";
  document.documentElement.style.colorScheme = localStorage.theme = other === system ? "" : other;
}

document.documentElement.style.colorScheme = localStorage.theme ?? "";
document.querySelector("#theme").onclick = switchTheme;
document.querySelector("#keys").onclick = showShortcuts;
document.querySelector("#undo").onclick = () => undo();
addEventListener("keydown", onKey);
addEventListener("hashchange", navigate);
addEventListener("refresh", ({ detail }) =>
  detail.waits.push(refreshPage(detail.unasked), showLatestStep()),
);
// A command may have changed the library while the user was away.
addEventListener("focus", () => refresh({ unasked: true }));
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  toast(event.reason.message, { isError: true });
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  searchFor(event.dataTransfer.files[0]);
});
addEventListener("paste", (event) => searchFor(event.clipboardData.files[0]));

await navigate();
await Promise.all([job.resume(), showLatestStep()]);
