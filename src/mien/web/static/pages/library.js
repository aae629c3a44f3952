// Bringing folders in, and taking the result out.

import { address, get } from "../api.js";
import { button, count, h, heading } from "../dom.js";
import { folderForm } from "../folderform.js";
import * as job from "../job.js";

export const scanForm = () =>
  folderForm({
    label: "Folder of photos",
    placeholder: "~/Pictures",
    verb: "Scan",
    async onSubmit(path) {
      await job.start("scan", { path });
      location.hash = "#/";
    },
  });

const panel = (title, text, ...controls) =>
  h("section.panel", {}, h("h2", {}, title), h("p", {}, text), ...controls);

export async function libraryPage() {
  const facts = h("small");
  async function load() {
    const { photos, faces, named } = await get("library");
    facts.textContent = `${count(photos, "photo")} · ${count(faces, "face")} · ${named.toLocaleString("en")} named`;
  }

  const [copies, guesses] = [h("input", { type: "checkbox" }), h("input", { type: "checkbox" })];
  const folders = folderForm({
    label: "Folder to sort into",
    placeholder: "~/People",
    verb: "Make folders",
    onSubmit: (path) => job.start("export/folders", { path, copies: copies.checked }),
  });
  await load();
  const panels = h(
    "div.panels",
    {},
    panel(
      "Add photos",
      "Scan a new folder, or a known one to pick up what has changed. Names that other programs saved in XMP come along.",
      scanForm(),
    ),
    panel(
      "Sort into folders",
      "A folder for each person, with links to their photos. The photos stay where they are.",
      folders,
      h("label", {}, copies, "Make copies, not links"),
    ),
    panel(
      "Save names beside the photos",
      "Writes the confirmed names to a photo.jpg.xmp next to each photo, for digiKam, Immich and PhotoPrism.",
      h(
        "div.row",
        {},
        button("", "Write sidecars", () => job.start("export/xmp", { guesses: guesses.checked })),
        h("label", {}, guesses, "Include guesses"),
      ),
    ),
    panel(
      "Spreadsheet",
      "A row for each face, with its file, name and place.",
      h("a.button", { href: address("export/csv"), download: true }, "Download CSV"),
    ),
  );
  return { title: "Library", content: [heading("Library", facts), panels], refresh: load };
}
