// The review's text with its spans, and the way from a mouse selection back to offsets.

import { $, counted, element, isolated, redraw, setText } from "./dom.js";
import { overlap, sameRange } from "./draft.js";
import { direction } from "./words.js";

export const SIGNS = { negative: "−", neutral: "○", positive: "+", mixed: "+ −" };

/** The class that colours an aspect. One that no longer exists is grey. */
export const colour = (name, aspects) =>
  `c${(aspects.find((aspect) => aspect.name === name)?.slot ?? 9) % 10}`;

let shown = null;

/** While aspects are ticked for the whole review, it has no selection to show. */
export function drawText(draft, aspects, ticking) {
  const { key, spans, text } = draft;
  const selection = ticking ? null : draft.selection;
  if (shown !== key) scrollTo(0, 0);
  shown = key;
  redraw($("text"), [key, spans, selection, aspects.map(({ name, slot }) => [name, slot])], () => {
    $("text").dir = direction(text) ?? "ltr";
    $("text").classList.toggle("ticking", ticking);
    const view = { text, selection };
    const nodes = [];
    let start = 0;
    for (const unit of draft.units()) {
      nodes.push(...pieces(view, { start, end: unit.start }), unitNode(view, unit, aspects));
      start = unit.end;
    }
    requestAnimationFrame(revealSelection);
    return [...nodes, ...pieces(view, { start, end: text.length })];
  });
}

// A label is an attribute that the stylesheet shows, so the element's text is exactly the review's.
function unitNode(view, unit, aspects) {
  const words = view.text.slice(unit.start, unit.end);
  const selected = sameRange(unit, view.selection);
  const content = selected ? [words] : pieces(view, unit);
  const node = element(unit.aspect ? "mark" : "span", { "data-start": unit.start }, ...content);
  // With a direction of its own, a span ends where its words do, and its label stands there.
  node.dir = direction(words) ?? $("text").dir;
  node.className = unit.aspect ? `span ${colour(unit.aspect, aspects)}` : "clause";
  node.classList.toggle("selected", selected);
  if (unit.aspect) {
    const hasDetails = unit.fine_labels.length + unit.rationales.length > 0;
    node.dataset.label = [
      isolated(unit.aspect),
      SIGNS[unit.sentiment],
      unit.request && "request",
      hasDetails && "…",
    ]
      .filter(Boolean)
      .join(" ");
    node.classList.toggle("suggested", Boolean(unit.suggested));
  }
  return node;
}

function pieces({ text, selection }, range) {
  if (!selection || !overlap(range, selection)) return [text.slice(range.start, range.end)];
  const start = Math.max(range.start, selection.start);
  const end = Math.min(range.end, selection.end);
  const chosen = element("span", { class: "selected part" }, text.slice(start, end));
  return [text.slice(range.start, start), chosen, text.slice(end, range.end)];
}

/** Scrolls a long review, whose selection may be under the tools that stick to the window's foot. */
function revealSelection() {
  const box = [...$("text").querySelectorAll(".selected")].at(-1)?.getBoundingClientRect();
  if (!box || $("side").contains(document.activeElement)) return;
  const margin = 24;
  const hidden = box.bottom + margin - document.querySelector(".tools").getBoundingClientRect().top;
  if (box.top < margin) scrollBy(0, box.top - 4 * margin);
  else if (hidden > 0) scrollBy(0, Math.min(hidden + margin, box.top - margin));
}

/** Enter saves every span, so those that are still out of sight are pointed out. */
export function drawSpansBelow() {
  const edge = document.querySelector(".tools").getBoundingClientRect().top;
  const marks = [...$("text").querySelectorAll("mark")];
  const count = marks.filter((mark) => mark.getBoundingClientRect().bottom > edge).length;
  $("below").hidden = count === 0;
  setText($("below"), `↓ ${counted(count, "more span")}`);
}

/** Makes what the user dragged over the draft's selection, widened to whole words. Says whether it did. */
export function takeDragged(draft) {
  const native = getSelection();
  if (!draft || native.isCollapsed || !native.getRangeAt(0).intersectsNode($("text"))) return false;
  const { startContainer, startOffset, endContainer, endOffset } = native.getRangeAt(0);
  const offset = (node, at) => {
    const before = new Range();
    before.setStart($("text"), 0);
    before.setEnd(node, at);
    return Math.min(before.toString().length, draft.text.length);
  };
  const range = draft.words.dragged({
    start: offset(startContainer, startOffset),
    end: offset(endContainer, endOffset),
  });
  native.removeAllRanges();
  draft.selection = range ?? draft.selection;
  return true;
}

export function takeClicked(draft, target) {
  const start = target.closest?.("#text [data-start]")?.dataset.start;
  if (start !== undefined) draft.selection = draft.units().find((unit) => unit.start === Number(start));
}

export const isRightToLeft = () => getComputedStyle($("text")).direction === "rtl";
