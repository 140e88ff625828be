// Draws the review's card: its heading, its text and the tools under it.

import { $, counted, element, isolated, redraw, setText } from "./dom.js";
import { colour, drawText, SIGNS } from "./text.js";

export function drawEditor(desk) {
  const { draft, state, ticking } = desk;
  $("editor").hidden = !draft;
  $("finished").hidden = draft !== null;
  redraw($("aspect-names"), state.aspects, () => state.aspects.map(({ name }) => new Option(name)));
  if (!draft) return drawFinished(state);

  setText($("review-id"), draft.id);
  setText($("review-state"), standing(draft));
  setText($("selection"), ticking ? describeTick(draft, state) : describeSelection(draft, state));
  $("fill").hidden = !draft.hasNews;
  setText($("fill").firstChild, draft.taken.length ? "Update suggestions" : "Fill in suggestions");
  drawText(draft, state.aspects, ticking);
  drawChoices(draft, state.aspects, ticking);
  $("whole").hidden = !(state.sample || ticking || draft.ticks.length);
  $("whole").setAttribute("aria-pressed", ticking);
  for (const node of document.querySelectorAll("[data-mode]"))
    node.hidden = (node.dataset.mode === "ticks") !== ticking;

  $("back").disabled = !desk.canGoBack;
  $("undo").disabled = !desk.canUndo;
  $("latest").hidden = desk.isLatest;
  setText($("skip").firstChild, draft.revision ? "Next" : "Skip");
  $("confirm").classList.toggle("primary", !draft.isEmpty);
  setText($("confirm").firstChild, draft.isEmpty ? "Confirm as empty" : "Confirm");
}

function standing(draft) {
  if (draft.revision) return draft.edited ? "Changed: it is saved when you move on" : "✓ Saved";
  const suggested = draft.spans.filter((span) => span.suggested).length;
  const source = draft.taught ? " from a language model" : "";
  return suggested ? `${counted(suggested, "suggestion")}${source}, dashed: correct, then confirm` : "";
}

function describeTick(draft, { aspects }) {
  const aspect = aspects.find(({ name }) => name === draft.ticked);
  if (!aspect) return "Tick each aspect that the review talks about, with its sentiment.";
  const tick = draft.tickOf(aspect.name);
  const feeling = tick?.sentiment === "mixed" ? "both positive and negative" : tick?.sentiment;
  const standing = tick ? (feeling ?? "positive, negative, or both?") : "not ticked";
  const about = aspect.description ? ` (${isolated(aspect.description)})` : "";
  return `${isolated(aspect.name)}${about}: ${standing}`;
}

function describeSelection({ span, selection, text }, state) {
  if (!state.aspects.length) return "Start by adding an aspect: what is the outlined clause about?";
  if (!selection) return "Select some words, then choose their aspect.";
  const words = `“${isolated(shortened(text.slice(selection.start, selection.end)))}”`;
  if (!span) return `${words}: choose an aspect, or move on`;
  const labels = [span.aspect, span.sentiment, span.request && "request", ...span.fine_labels]
    .filter(Boolean)
    .map(isolated);
  return `${words}: ${labels.join(", ")}${span.suggested ? " (suggested)" : ""}`;
}

function shortened(text) {
  const characters = [...text];
  return characters.length > 48 ? `${characters.slice(0, 46).join("")}…` : text;
}

function drawChoices(draft, aspects, ticking) {
  const chosen = ticking ? draft.tickOf(draft.ticked) : draft.span;
  const current = ticking ? draft.ticked : chosen?.aspect;
  const shown = aspects.map(({ name, slot, description }) => ({ name, slot, description }));
  redraw($("aspects"), [shown, current, draft.ticks, ticking], () =>
    shown.map(({ name, slot, description }) => {
      const tick = draft.tickOf(name);
      return element(
        "button",
        {
          class: `choice ${colour(name, aspects)}${ticking && name === current ? " current" : ""}`,
          "data-id": name,
          "data-aspect": slot,
          "aria-pressed": ticking ? Boolean(tick) : name === current,
          title: description ?? "",
        },
        slot < 10 && element("kbd", {}, String((slot + 1) % 10)),
        element("span", { class: "swatch" }),
        element("bdi", {}, name),
        // It has its room in advance, so that a tick moves no button from under the mouse.
        (ticking || tick) && element("b", { class: "tick" }, tick && (SIGNS[tick.sentiment] ?? "✓")),
      );
    }),
  );
  $("add").className = aspects.length ? "quiet" : "button primary";
  $("add").firstChild.data =
    aspects.length > 10 ? "Find or add " : aspects.length ? "Add " : "Add an aspect ";
  $("edit").hidden = aspects.length === 0;
  const pressed = chosen?.sentiment === "mixed" ? ["positive", "negative"] : [chosen?.sentiment];
  if (chosen?.request) pressed.push("request");
  for (const button of $("sentiments").querySelectorAll(".choice"))
    button.setAttribute("aria-pressed", pressed.includes(button.dataset.command));
}

function drawFinished({ done, skipped, sample, more, narrower, files }) {
  const bias = sample ? " A sample is random only with all of them, so give each your best reading." : "";
  const rest = skipped ? ` You skipped ${counted(skipped, "review")}.${bias}` : "";
  setText($("finished-title"), sample && !skipped ? "The sample is checked" : "No reviews are left");
  setText(
    $("finished-text"),
    `${counted(done, "review")} saved in ${files.annotations}.${rest} Press Ctrl-C in the terminal to stop.`,
  );
  $("revisit").hidden = skipped === 0;
  $("more").hidden = $("narrower").hidden = !more;
  if (!more) return;
  const gain = `${Math.round(100 * narrower)}% narrower`;
  setText($("more").firstChild, `Check ${more} more`);
  setText($("narrower"), `${more} more would make the report's intervals about ${gain}.`);
}
