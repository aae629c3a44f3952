// A long list that loads as the user scrolls, and can be refreshed without losing their place.

import { h } from "./dom.js";

const PAGE = 48;

/** A field that is being typed in stays, or the next letters would be taken for shortcuts. */
function leave(element) {
  if (!element.querySelector("input:focus")) return element.remove();
  element.classList.add("gone");
  element.addEventListener("focusout", () => setTimeout(() => element.remove()));
}

export class List {
  #entries = new Map(); // by id: the item as JSON, and its element
  #wanted = PAGE;
  #turn = 0;
  total = 0;

  /** `fetchPage(offset, limit)` gives `{ total, items }`, and `render(item)` an element. */
  constructor(grid, fetchPage, render) {
    Object.assign(this, { grid, fetchPage, render });
    const end = h("div");
    this.element = h("div", {}, grid, end);
    const watcher = new IntersectionObserver(
      async (seen) => {
        if (!seen.at(-1).isIntersecting || !this.hasMore) return;
        await this.more();
        watcher.unobserve(end);
        watcher.observe(end);
      },
      { rootMargin: "200px" },
    );
    this.watch = () => watcher.observe(end);
  }

  get hasMore() {
    return this.#wanted < this.total;
  }

  /** Longer lists grow in longer steps, since each step fetches all that is shown. */
  more() {
    this.#wanted += Math.max(PAGE, this.#wanted >> 1);
    return this.load({ keepOrder: true });
  }

  /** With `keepOrder`, what is shown stays in its place, and only new items go to the end. */
  async load({ keepOrder = false } = {}) {
    const turn = ++this.#turn;
    const { total, items } = await this.fetchPage(0, this.#wanted);
    if (turn !== this.#turn) return;
    this.total = total;
    const before = this.#entries;
    this.#entries = new Map(items.map((item) => [item.id, this.#entry(item, before.get(item.id))]));
    for (const [id, { element }] of before) if (!this.#entries.has(id)) leave(element);
    let previous = null;
    for (const { element } of this.#entries.values()) {
      const place = previous ? previous.nextSibling : this.grid.firstChild;
      if (!keepOrder && element !== place) this.grid.insertBefore(element, place);
      else if (!element.parentNode) this.grid.append(element);
      previous = element;
    }
    this.watch();
    this.onLoad?.();
  }

  #entry(item, known) {
    const json = JSON.stringify({ ...item, distance: null });
    const typing = known?.element.querySelector("input:focus");
    if (known && (known.json === json || typing)) return known;
    const element = this.render(item);
    const hadFocus = known?.element.contains(document.activeElement);
    known?.element.replaceWith(element);
    if (hadFocus) (element.querySelector("a") ?? element).focus();
    return { json, element };
  }
}
