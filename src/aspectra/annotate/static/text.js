// The review's text with its spans, and the way from a mouse selection back to offsets.

import { $, counted, element, isolated, redraw, setText } from "./dom.js";
import { overlap, sameRange } from "./draft.js";

const SIGNS = { negative: "−", neutral: "○", positive: "+" };

/** The class that colours an aspect. One that no longer exists is grey. */
export const colour = (name, aspects) =>
  `c${(aspects.findIndex((aspect) => aspect.name === name) + 10) % 10}`;

export function drawText(draft, aspects) {
  const { key, spans, selection } = draft;
  redraw($("text"), [key, spans, selection, aspects.map((aspect) => aspect.name)], () => {
    const nodes = [];
    let start = 0;
    for (const unit of draft.units()) {
      nodes.push(...pieces(draft, { start, end: unit.start }), unitNode(draft, unit, aspects));
      start = unit.end;
    }
    requestAnimationFrame(revealSelection);
    return [...nodes, ...pieces(draft, { start, end: draft.text.length })];
  });
}

// A label is an attribute that the stylesheet shows, so the element's text is exactly the review's.
function unitNode(draft, unit, aspects) {
  const selected = sameRange(unit, draft.selection);
  const content = selected ? [draft.text.slice(unit.start, unit.end)] : pieces(draft, unit);
  const node = element(unit.aspect ? "mark" : "span", { "data-start": unit.start }, ...content);
  node.className = unit.aspect ? `span ${colour(unit.aspect, aspects)}` : "clause";
  node.classList.toggle("selected", selected);
  if (unit.aspect) {
    const hasDetails = unit.fine_labels.length + unit.rationales.length > 0;
    node.dataset.label = [isolated(unit.aspect), SIGNS[unit.sentiment], hasDetails && "…"]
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
  const range = draft.words.around({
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
