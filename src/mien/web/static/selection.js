// Selecting among the options of a grid, by mouse, touch or keyboard.

export class Selection {
  ids = new Set();
  #anchor = null;

  /** Each of the grid's children has its id in `data-id`. */
  constructor(grid, { onChange, onOpen }) {
    Object.assign(this, { grid, onChange, onOpen });
    grid.addEventListener("click", (event) => this.#onClick(event));
    grid.addEventListener("keydown", (event) => this.#onKey(event));
    grid.addEventListener("focusin", (event) => this.#rove(event.target.closest("[data-id]")));
  }

  get #tiles() {
    return [...this.grid.children];
  }

  set(tiles) {
    this.ids = new Set(tiles.map((tile) => Number(tile.dataset.id)));
    this.show();
  }

  /** Marks the selected tiles, and lets go of those that are no longer there. */
  show() {
    const selected = this.#tiles.filter((tile) => this.ids.has(Number(tile.dataset.id)));
    this.ids = new Set(selected.map((tile) => Number(tile.dataset.id)));
    for (const tile of this.#tiles)
      tile.ariaSelected = String(this.ids.has(Number(tile.dataset.id)));
    if (!this.grid.querySelector('[tabindex="0"]')) this.#rove(this.grid.firstChild);
    this.onChange();
  }

  #toggle(tile) {
    const id = Number(tile.dataset.id);
    if (!this.ids.delete(id)) this.ids.add(id);
    this.#anchor = tile;
    this.show();
  }

  #extend(from, to) {
    const [a, b] = [from, to].map((tile) => this.#tiles.indexOf(tile));
    const range = this.#tiles.slice(Math.min(a, b), Math.max(a, b) + 1);
    for (const tile of range) this.ids.add(Number(tile.dataset.id));
    this.show();
  }

  /** The grid is one stop for Tab, however many tiles it has. */
  #rove(tile) {
    this.grid.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    tile?.setAttribute("tabindex", 0);
  }

  #onClick(event) {
    const tile = event.target.closest("[data-id]");
    if (!tile || event.target.closest("a")) return;
    if (event.shiftKey && this.#anchor?.isConnected) this.#extend(this.#anchor, tile);
    else this.#toggle(tile);
  }

  #onKey(event) {
    const tile = event.target.closest("[data-id]");
    const columns = getComputedStyle(this.grid).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (step && !event.altKey) {
      const next = this.#tiles[this.#tiles.indexOf(tile) + step] ?? tile;
      if (event.shiftKey) this.#extend(tile, next);
      next.focus();
    } else if (event.key === " ") this.#toggle(tile);
    else if (event.key === "Enter") this.onOpen(tile);
    else return;
    event.preventDefault();
  }
}
