// The banner that follows a scan or an export, on every page.

import { get, post, request } from "./api.js";
import { button, count, fill, h, icon } from "./dom.js";
import { buttonRow, dialog, refresh } from "./feedback.js";

const banner = document.querySelector("#job");
const VERBS = { scan: "Scanning", folders: "Making folders", xmp: "Writing sidecars" };
const POLL_MS = 400;
const POLLS_A_REFRESH = 5;
export let running = null;

export async function start(path, body) {
  follow(await post(path, body));
}

export async function resume() {
  const job = await get("job");
  if (job?.state === "running" && !running) follow(job);
}

async function follow(job) {
  const text = h("span");
  const bar = h("progress", { "aria-label": VERBS[job.kind] });
  fill(
    banner,
    text,
    bar,
    button(".quiet", "Stop", () => request("DELETE", "job")),
  );
  banner.className = "";
  banner.hidden = false;
  try {
    for (let polls = 0; job.state === "running"; polls++) {
      running = job;
      text.textContent = progressOf(job);
      if (job.total) Object.assign(bar, { max: job.total, value: job.done });
      if (polls % POLLS_A_REFRESH === 0) await refresh({ unasked: true });
      await new Promise((wake) => setTimeout(wake, POLL_MS));
      job = await get("job");
    }
  } catch (error) {
    job = { ...job, state: "failed", error: error.message };
  }
  running = null;
  showOutcome(job);
  await refresh({ unasked: true });
}

function progressOf({ kind, done, total }) {
  if (total === null) return `${VERBS[kind]}…`;
  if (kind === "scan" && done === total) return "Grouping the faces…";
  return `${VERBS[kind]}: ${done.toLocaleString("en")} of ${count(total, "file")}`;
}

function outcomeOf({ kind, state, counts, error, fell_back }) {
  if (state === "failed") return `That failed: ${error}`;
  if (state === "cancelled") return "Stopped. Start it again, and it goes on from here.";
  if (kind === "folders") {
    const missing = counts.out_of_reach && ` ${count(counts.out_of_reach, "photo")} out of reach.`;
    return `Made ${count(counts.folders, "folder")} with ${count(counts.files, "photo")}.${missing || ""}`;
  }
  if (kind === "xmp") {
    return `Wrote ${count(counts.sidecars, "sidecar")}; ${counts.unchanged} needed no change.`;
  }
  if (!counts.photos) return "There are no photos in that folder.";
  return [
    `Scanned ${count(counts.photos, "photo")}, ${counts.new.toLocaleString("en")} new.`,
    counts.imported && `Took the names of ${count(counts.imported, "face")} from XMP.`,
    fell_back &&
      "The less accurate offline models are in use; `mien models use standard` upgrades.",
  ]
    .filter(Boolean)
    .join(" ");
}

function showOutcome(job) {
  const title = count(job.counts.problems ?? 0, "problem");
  const list = () =>
    dialog(title, (close) => [
      h(
        "ul.lines",
        { tabindex: 0 },
        job.problems.map((problem) => h("li", {}, problem)),
      ),
      buttonRow(button(".primary", "Close", () => close())),
    ]);
  banner.className = job.state === "failed" ? "error" : "";
  fill(
    banner,
    h("span.grow", { role: "status" }, outcomeOf(job)),
    job.problems.length > 0 && button(".quiet", title, list),
    h(
      "button.quiet",
      { "aria-label": "Dismiss", onclick: () => (banner.hidden = true) },
      icon("close"),
    ),
  );
}
