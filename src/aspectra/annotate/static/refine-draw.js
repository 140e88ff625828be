// Draws the refining page from what the server said last, and from where the user is.

import { $, counted, element, quoted, redraw, setText } from "./dom.js";

/** The keys that tick a check's problems, in the list's own order. Z undoes, and so is not among them. */
export const TICK_KEYS = [..."1234567890abcdefghijklmnopqrstuvwxy"];
// The answers on one problem after which more teach little.
const ENOUGH_ANSWERS = 30;

const small = (...content) => element("span", { class: "small muted" }, ...content);
const paragraph = (...content) => element("p", { class: "small muted" }, ...content);
const name = (text) => element("bdi", {}, text);

export const control = (label, command, key, kind = "quiet") =>
  element("button", { class: kind, "data-command": command }, label, key && element("kbd", {}, key));

/** The problems under their keys, which stay the same from one review to the next. */
export const keyed = ({ problems }) =>
  problems.map(({ name }) => name).sort((one, other) => one.localeCompare(other, "en"));

export function draw(page) {
  const { state, overview, view } = page;
  $("menu").hidden = !overview;
  $("opening").hidden = Boolean(overview || state?.problem);
  $("list-view").hidden = !overview || view !== "list";
  $("ask-view").hidden = !overview || view === "list";
  if (!overview) return;
  setText($("status"), page.status || `Everything is saved as you go, beside ${state.model}`);
  $("fresh").hidden = !state.fresh || view !== "list";
  $("undo").disabled = !state.undo;
  $("undo").title = state.undo ?? "";
  for (const button of document.querySelectorAll(".top .button")) button.hidden = view !== "list";
  ({ list: drawList, teach: drawTeaching, check: drawChecking })[view](page);
}

function estimate(problem, { problems }) {
  const top = Math.max(...problems.map(({ high }) => high ?? 0)) || 1;
  // A style attribute would be refused by the page's policy.
  const bar = (share) => Object.assign(element("i", {}), { style: `width: ${(100 * share) / top}%` });
  return element(
    "span",
    { class: "size" },
    element(
      "span",
      {},
      small("about "),
      element("b", { class: "big" }, problem.about),
      problem.checked && element("b", { class: "tick", title: "Corrected by your checks" }, " ✓"),
      small(` (${problem.between})`),
    ),
    element("span", { class: "gauge", "aria-hidden": true }, bar(problem.high), bar(problem.value)),
  );
}

const row = (attributes, ...cells) => element("button", { class: "row", tabindex: -1, ...attributes }, ...cells);
const named = (title, under) => element("span", { class: "named" }, element("b", {}, name(title)), under);

let held = [];

function drawList(page) {
  const { overview, selected, words } = page;
  const place = (problem) => ({ "data-problem": problem, "data-id": problem, "aria-current": !words && problem === selected });
  setText($("lead"), overview.lead);
  redraw($("problems"), [overview, selected, Boolean(words)], () => [
    ...overview.problems.map((problem, rank) =>
      element(
        "li",
        {},
        row(
          place(problem.name),
          small(String(rank + 1)),
          named(problem.name, small(name(problem.details.join(" · ")))),
          estimate(problem, overview),
        ),
      ),
    ),
    element(
      "li",
      {},
      row(
        place(overview.left.name),
        element("kbd", {}, "L"),
        named("Under no problem"),
        element("span", { class: "size small muted" }, counted(overview.left.count, "review")),
      ),
    ),
  ]);
  const shown = [overview, page.detail, selected, page.theme, words, page.literal, page.state.llm];
  const scrolled = [$("groups")?.scrollTop, $("reviews")?.scrollTop];
  redraw($("detail"), shown, () => (words ? found(page) : detail(page)));
  // The lists keep their places for as long as they hold the same things.
  const holding = [selected, JSON.stringify([selected, page.theme, words, page.literal])];
  for (const [place, id] of ["groups", "reviews"].entries())
    if ($(id) && holding[place] === held[place]) $(id).scrollTop = scrolled[place] ?? 0;
  held = holding;
}

function detail({ overview, detail, selected, theme, state }) {
  const problem = overview.problems.find(({ name }) => name === selected);
  const needs = problem?.needs && ` To check it, ${counted(problem.needs, "checked review")} must be read again.`;
  const themeTools = () =>
    element(
      "div",
      { class: "choices" },
      control("Make it a problem", "promote", "P"),
      control("Move to…", "merge", "M"),
      problem && control("Rename", "rename", "R"),
      control("Drop", "drop", "D"),
    );
  const themes = detail.themes.map((each) =>
    element(
      "li",
      {},
      row(
        { "data-theme": each.name, "data-id": each.name, "aria-current": each.name === theme },
        named(each.name, element("q", { class: "muted", dir: "auto" }, each.quote)),
        small(counted(each.count, "review")),
      ),
      each.name === theme && themeTools(),
    ),
  );
  const tool = (label, command, key) => control(label, `whole ${command}`, theme ? "" : key);
  return [
    element("h2", {}, name(problem ? selected : "Complaints under no problem")),
    problem?.description && paragraph(name(problem.description)),
    paragraph(
      problem
        ? `Found in ${counted(problem.count, "review")}.${needs || ""}`
        : "In groups by meaning, the largest first. Give each a place, or leave it here.",
    ),
    problem &&
      element(
        "div",
        { class: "choices" },
        control("Teach", "teach", "T"),
        tool("Rename", "rename", "R"),
        tool("Merge into…", "merge", "M"),
        control("Split", "split", "S"),
        tool("Drop", "drop", "D"),
        state.llm && control("Have it reread", "reread", "A"),
      ),
    themes.length && element("h3", {}, `${counted(themes.length, problem ? "theme" : "group")} `, element("kbd", {}, theme ? "←" : "→")),
    element("ul", { id: "groups" }, ...themes),
    element("h3", {}, theme ? `Reviews under ${quoted(theme)}` : "Reviews, the most typical first"),
    reviews(detail),
  ];
}

function found({ overview, detail: { meaning, words: literally }, words, literal: asked }) {
  const place = (name) => (name === overview.left.name ? "under no problem" : name ? `under ${quoted(name)}` : "dropped");
  const sources = meaning.sources.map((source) => `${source.count} ${place(source.name)}`);
  const literal = asked || !meaning.count;
  const [other, count] = literal ? ["by meaning", meaning.count] : ["with these words", literally.count];
  return [
    element("h2", {}, name(words)),
    paragraph(
      `As a problem, this would take ${counted(meaning.count, "review")} by meaning`,
      sources.length ? `: ${sources.join(", ")}.` : ".",
    ),
    element(
      "div",
      { class: "choices" },
      control("Add as a problem", "add", "Enter", "button primary"),
      count && control(`Show the ${count.toLocaleString("en")} ${other}`, "literal"),
      control("Back", "leave", "Esc"),
    ),
    element("h3", {}, literal ? "Any review with these words" : "Complaints, the nearest first"),
    reviews(literal ? literally : meaning),
  ];
}

const marked = ({ parts: [before, words, after], question }) => [
  question && small(name(question)),
  before,
  element("mark", {}, words),
  after,
];

function reviews({ count, reviews }) {
  const items = reviews.map((each) => element("li", { class: "review", dir: "auto", title: `Review ${each.id}` }, ...marked(each)));
  return element(
    "div",
    { id: "reviews" },
    count ? element("ul", {}, ...items) : paragraph("None."),
    count > items.length && control(`Show more of the ${count.toLocaleString("en")}`, "more", "+"),
  );
}

function drawText(key, nodes) {
  redraw($("text"), key, () => {
    requestAnimationFrame(() => {
      $("text").scrollTop = 0;
      $("text").querySelector("mark")?.scrollIntoView({ block: "nearest" });
    });
    return nodes;
  });
}

/** The problems in the order that they had on entering, so that an answer moves no row. */
const inOrder = ({ overview, order = [] }) =>
  overview.problems.toSorted((one, other) => order.indexOf(one.name) - order.indexOf(other.name));

const meaningOf = ({ description, details }) => description || details.join(" · ");

const drawProgress = (title, value, max, advice) =>
  redraw($("ask-progress"), [title, value, max, advice], () => [
    element("h3", {}, title),
    element("progress", { max, value, "aria-label": title }),
    element("p", { class: value < max ? "small muted" : "small" }, advice),
  ]);

function drawTeaching(page) {
  const { overview, selected, asked: review } = page;
  const { answers, ...problem } = overview.problems.find(({ name }) => name === selected);
  setText($("ask-title"), `Does this review complain of ${quoted(selected)}?`);
  setText($("ask-about"), meaningOf(problem));
  drawText(["teach", review], review ? marked(review) : ["No review is left to ask about."]);
  redraw($("ask-tools"), ["teach", Boolean(review)], () => [
    ...(review ? [control("Yes", "yes", "Y", "button"), control("No", "no", "N", "button"), control("Skip", "skip", "S")] : []),
    control("Next problem", "onward", "→"),
  ]);
  const advice =
    answers < ENOUGH_ANSWERS
      ? "These are the reviews that the model is least sure of. Judge the whole review, and only this problem."
      : "That is enough for this problem. More answers teach less.";
  const found = (each) => [each.answers && counted(each.answers, "answer"), `${each.count.toLocaleString("en")} found`];
  drawProgress(`${answers} of ${ENOUGH_ANSWERS} answers`, answers, ENOUGH_ANSWERS, advice);
  redraw($("ask-side"), [overview, selected, page.order], () =>
    inOrder(page).map((each, rank) =>
      row(
        { "data-problem": each.name, "aria-current": each.name === selected },
        small(String(rank + 1)),
        named(each.name, small(found(each).filter(Boolean).join(" · "))),
        estimate(each, overview),
      ),
    ),
  );
}

function checkingAdvice({ checks: { done, fewest, more, gain, enough } }) {
  if (!more) return "Every review is checked, so these are your own counts.";
  if (done < fewest)
    return `Reviews are drawn at random, and the model's reading is hidden. The counts are corrected from ${fewest} on.`;
  if (gain === null) return "A problem is corrected once every checked review has been asked about it.";
  if (enough) return `More checking is not worth it: ${more} more would narrow the ranges by less than a point.`;
  return `${more} more would make the ranges ${Math.round(100 * gain)}% narrower.`;
}

function drawChecking({ overview, asked, ticked }) {
  const { done, fewest, more, enough } = overview.checks;
  const again = "You have checked this one. Only what has changed since is asked.";
  setText($("ask-title"), asked ? "What does this review complain of?" : "Every review is checked");
  setText($("ask-about"), asked?.again ? again : asked ? "Tick every problem that it raises." : "");
  drawText(["check", asked?.key], asked ? [asked.question && small(name(asked.question)), asked.text] : []);
  const action = ticked.length ? "Save" : "None of these";
  redraw($("ask-tools"), [Boolean(asked), ticked], () => [
    asked && control(action, "confirm", "Enter", "button primary"),
    small(ticked.map(quoted).join(", ")),
  ]);
  const goal = enough ? done : done < fewest ? fewest : done + more;
  drawProgress(`${counted(done, "review")} checked`, done, goal, checkingAdvice(overview));
  const tick = (each, place) => {
    const problem = overview.problems.find(({ name }) => name === each);
    const state = asked?.asked.includes(each) ? { "aria-pressed": ticked.includes(each) } : { disabled: "" };
    return row(
      { "data-tick": each, "data-id": each, tabindex: 0, title: meaningOf(problem), ...state },
      element("kbd", {}, TICK_KEYS[place]?.toUpperCase() ?? "⇥"),
      named(each, small(problem.needs ? `${problem.needs} to read again` : name(meaningOf(problem)))),
      estimate(problem, overview),
    );
  };
  redraw($("ask-side"), [overview, asked, ticked], () => keyed(overview).map(tick));
}
