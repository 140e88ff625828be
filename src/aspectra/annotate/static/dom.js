// Building the page. Strings only ever become text nodes, so markup in a review or a name stays text.

// Nobody reads a review this fast, so the same key or button again is the second half of a double press.
export const READING_MS = 500;

export const $ = (id) => document.getElementById(id);

export function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

const drawn = new WeakMap();

/** Refills a container if its data has changed, and keeps the focus on the control with the same `data-id`. */
export function redraw(container, data, build) {
  const json = JSON.stringify(data);
  if (drawn.get(container) === json) return;
  drawn.set(container, json);
  const focused = container.contains(document.activeElement) && document.activeElement.dataset.id;
  container.replaceChildren(...build().filter(Boolean));
  if (focused)
    [...container.querySelectorAll("[data-id]")].find((node) => node.dataset.id === focused)?.focus();
}

/** Screen readers announce every write to a live region, even of the same words. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const splitWords = (typed) =>
  typed
    .split(/[,，、،]/)
    .map((word) => word.trim())
    .filter(Boolean);

/** Keeps right-to-left words from reordering the sentence around them. */
export const isolated = (text) => `\u2068${text}\u2069`;

export const quoted = (name) => `“${isolated(name)}”`;
