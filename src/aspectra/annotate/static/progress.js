// How far the work has come: the count of reviews, and the model's estimated F1 as that count grows.

import { $, counted, element, isolated, redraw, setText } from "./dom.js";

const MILESTONES = [20, 50, 100, 200];
const CHART = { width: 160, height: 48, margin: 4 };

export function drawProgress({ done, sample, model }) {
  const goal = sample ?? MILESTONES.find((count) => count >= done);
  setText($("count"), goal ? `${done} of ${counted(goal, "review")}` : counted(done, "review"));
  Object.assign($("progress"), { hidden: !goal, max: goal ?? 1, value: done });
  $("enough").hidden = !model || sample !== null || done !== MILESTONES[0];
}

export function drawModel({ busy, annotated, estimate, history, warnings }) {
  const fitted =
    annotated === null ? "" : annotated ? `Learned from ${counted(annotated, "review")}` : "Ready";
  setText($("model-state"), busy ? "Learning…" : fitted);
  $("model-state").classList.toggle("busy", busy);
  redraw($("warnings"), warnings, () => warnings.map((text) => element("li", {}, text)));
  redraw($("estimate"), [estimate, history], () =>
    estimate ? estimateNodes(estimate, history) : [noEstimate()],
  );
}

const noEstimate = () =>
  element(
    "p",
    { class: "small muted" },
    "It learns as you go. Its estimated F1 shows here once there are enough reviews to test it on.",
  );

function estimateNodes({ micro, macro, aspects }, history) {
  const ranked = Object.entries(aspects).sort((one, other) => one[1] - other[1]);
  const weakest =
    ranked.length > 1 ? ` Weakest: ${isolated(ranked[0][0])} (${Math.round(ranked[0][1])}).` : "";
  return [
    element(
      "div",
      { class: "estimate" },
      element(
        "p",
        {},
        element("strong", {}, String(Math.round(micro))),
        element("span", { class: "small muted" }, "estimated F1"),
      ),
      history.length > 1 && chart(history),
    ),
    element(
      "p",
      { class: "small muted" },
      `Cross-validated on your reviews. Macro F1 ${Math.round(macro)}.${weakest}`,
    ),
  ];
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function chart(history) {
  const { width, height, margin } = CHART;
  const [first, last] = [history[0], history.at(-1)];
  const scores = history.map((point) => point.micro);
  // At least 20 points high, so that noise doesn't look like progress.
  const low = Math.min(...scores);
  const range = Math.max(20, Math.max(...scores) - low);
  const points = history.map(({ reviews, micro }) => [
    margin + ((reviews - first.reviews) / (last.reviews - first.reviews)) * (width - 2 * margin),
    height - margin - ((micro - low) / range) * (height - 2 * margin),
  ]);
  const [cx, cy] = points.at(-1);
  const ends = [first, last].map(({ reviews, micro }) => `${Math.round(micro)} at ${reviews}`);
  const label = `Estimated F1 went from ${ends[0]} reviews to ${ends[1]}`;
  const line = [shape("polyline", { points: points.join(" ") }), shape("circle", { cx, cy, r: 3 })];
  return element(
    "figure",
    {},
    shape(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, width, height, role: "img", "aria-label": label },
      ...line,
    ),
    element(
      "figcaption",
      {},
      element("span", {}, String(first.reviews)),
      element("span", {}, counted(last.reviews, "review")),
    ),
  );
}
