// Everyone, as a grid of faces to name.

import { get } from "../api.js";
import { button, count, faceImage, fill, h, heading, labelOf, notice } from "../dom.js";
import { correctInTurn, refresh, toast } from "../feedback.js";
import * as job from "../job.js";
import { List } from "../list.js";
import { bearerOf, nameBox } from "../namebox.js";
import { scanForm } from "./library.js";

const TITLES = { main: "People", once: "Seen once", hidden: "Hidden" };

export async function peoplePage(shelf = "main") {
  const grid = h("div.people");
  const list = new List(grid, (offset, limit) => get("people", { shelf, offset, limit }), card);
  const [top, below] = [h("div"), h("div")];
  let hasNamed = false; // From then on the cards keep their places, so that none jumps away.
  let shownState;

  function card(person) {
    const href = `#/people/${person.id}`;
    const onChoose = async (known, name) => {
      focusAfter(element);
      if (!name) return;
      hasNamed = true;
      element.classList.add("saving");
      try {
        await correctInTurn(() => naming(person, known, name));
      } catch (error) {
        if (error.status !== 404) throw error;
        toast(`${name} was not saved: mien had just recognised that face as someone.`);
      } finally {
        element.classList.remove("saving");
      }
      await refresh();
    };
    const label = `Name of ${labelOf(person)}`;
    const element = h(
      "div.person",
      {},
      h(
        "a",
        { href, "aria-label": labelOf(person), title: person.name },
        faceImage(person.cover),
        person.name && h("span.name", {}, person.name),
      ),
      !person.name && nameBox({ label, placeholder: "Add a name", onChoose }),
      h("small", {}, count(person.photos, "photo")),
    );
    return element;
  }

  async function focusAfter(element) {
    const fields = () => [...grid.querySelectorAll(".person:not(.saving) input")];
    const isLater = (field) =>
      element.compareDocumentPosition(field) === Node.DOCUMENT_POSITION_FOLLOWING;
    let next;
    while (!(next = fields().find((field) => !element || isLater(field))) && list.hasMore)
      await list.more();
    (next ?? document.querySelector("main")).focus({ preventScroll: true });
    next?.closest(".person").scrollIntoView({ block: "center", behavior: "smooth" });
  }

  function showAround(totals) {
    const tab = (name) =>
      h(
        "a",
        { href: name === "main" ? "#/" : `#/${name}`, "aria-current": name === shelf && "page" },
        name === "main" ? "Everyone" : TITLES[name],
        h("small", {}, totals.people[name].toLocaleString("en")),
      );
    const shelves = Object.keys(TITLES).filter(
      (name) => totals.people[name] || name === shelf || name === "main",
    );
    const unnamed = grid.querySelector("input") || list.hasMore;
    const isNew = !totals.photos && !list.total && !job.running;
    const state = JSON.stringify([
      totals.people,
      totals.photos,
      Boolean(unnamed),
      isNew,
      Boolean(job.running),
    ]);
    if (state === shownState) return; // A folder's path may be half typed.
    shownState = state;
    fill(
      top,
      !isNew &&
        heading(
          TITLES[shelf],
          unnamed && button(".primary", "Start naming", () => focusAfter(null), "N"),
        ),
      shelves.length > 1 && h("div.tabs", {}, shelves.map(tab)),
    );
    fill(below, isNew ? welcome() : !list.total && nobody(shelf, totals));
  }

  async function load() {
    const keepOrder = hasNamed || grid.contains(document.activeElement);
    const [totals] = await Promise.all([get("library"), list.load({ keepOrder })]);
    showAround(totals);
  }

  await load();
  const shown = () => below.querySelector("input")?.focus();
  return { title: TITLES[shelf], content: [top, list.element, below], refresh: load, shown };
}

/** A name that someone already has makes the group part of them. */
async function naming(group, known, name) {
  const bearer = known ?? (await bearerOf(name));
  if (!bearer) return [`people/${group.id}/rename`, { name }, `Named ${name}.`];
  const message = `Added ${count(group.photos, "photo")} to ${bearer.name}.`;
  return [`people/${group.id}/merge`, { into: bearer.id }, message];
}

const welcome = () =>
  notice(
    "folder",
    "Find the people in your photos",
    "Choose a folder. mien looks through all of it, changes no photo, and sends nothing anywhere.",
    scanForm(),
  );

function nobody(shelf, totals) {
  if (shelf === "hidden")
    return notice("people", "Nobody is hidden", "Hide someone from their page.");
  if (job.running)
    return notice("search", "Looking for faces", "People appear here as they are found.");
  if (shelf === "once")
    return notice("people", "Nobody", "Everyone has a name, or several photos.");
  const more = h("a.button", { href: "#/library" }, "Add a folder");
  return totals.people.once
    ? notice(
        "people",
        "Nobody is in two photos yet",
        "Name someone under Seen once, or add more.",
        more,
      )
    : notice("people", "No faces to show", `mien knows ${count(totals.photos, "photo")}.`, more);
}
