// Toasts, dialogs and undo: what the user hears back from a correction.

import { get, post } from "./api.js";
import { button, fill, h } from "./dom.js";

const toastBox = document.querySelector("#toast");
const undoButton = document.querySelector("#undo");
let toastTimer;
let pending = Promise.resolve();

export function toast(text, { action, isError = false } = {}) {
  fill(toastBox, h("span", {}, text), action).className = isError ? "shown error" : "shown";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (fill(toastBox).className = ""), isError ? 12000 : 6000);
}

/** Has the open page and the counts fetched anew, and waits for that. */
export function refresh({ unasked = false } = {}) {
  const waits = [];
  dispatchEvent(new CustomEvent("refresh", { detail: { waits, unasked } }));
  return Promise.all(waits);
}

/** Quick typing must not let one correction, or an undo, overtake another. */
function inTurn(work) {
  const result = pending.then(work);
  pending = result.catch(() => {});
  return result;
}

/** Makes a correction, says so with an offer to undo it, and gives the server's answer. */
export const correct = (...correction) => correctInTurn(() => correction);

/** The same for a correction that depends on those before it: `plan` gives the arguments. */
export async function correctInTurn(plan) {
  const [change, message] = await inTurn(async () => {
    const [path, body, message] = await plan();
    return [await post(path, body), message];
  });
  const step = change.step;
  if (step) undoButton.disabled = false;
  toast(message, { action: step && button(".quiet", "Undo", () => undo(step.id)) });
  return change;
}

export async function undo(step) {
  const undone = await inTurn(async () => {
    const latest = (await get("library")).latest_step;
    if (!step && latest?.verb === "import" && !(await askAboutImport())) return null;
    return post("undo", { step: step ?? latest?.id });
  });
  if (undone) toast(`Undid the ${undone.verb}.`);
  await refresh();
}

/** A scan's import may have slipped in after the step that the user means. */
const askAboutImport = () =>
  dialog("Undo the import?", (close) => [
    h(
      "p",
      {},
      "This takes back all the names that a scan found in XMP. They will not be taken again.",
    ),
    buttonRow(
      button("", "Cancel", () => close()),
      button(".primary", "Undo", () => close(true)),
    ),
  ]);

export async function showLatestStep() {
  const totals = await get("library");
  undoButton.disabled = !totals.latest_step;
  undoButton.title = totals.latest_step ? `Undo the latest ${totals.latest_step.verb}` : "";
}

/** Shows a dialog, whose content gets a function to close it with an answer. Escape answers null. */
export function dialog(title, content) {
  return new Promise((resolve) => {
    let answer = null;
    const close = (value = null) => {
      answer = value;
      box.close();
    };
    const box = h("dialog", { "aria-label": title }, h("h2", {}, title), content(close));
    box.addEventListener("close", () => {
      box.remove();
      resolve(answer);
    });
    document.body.append(box);
    box.showModal();
  });
}

export const buttonRow = (...buttons) => h("div.row.end", {}, ...buttons);
