// The side panels: aspects and themes to name, words to turn into seeds and links, and themes to check.

import { call } from "./api.js";
import { checkTheme, nameDiscovered } from "./dialogs.js";
import { $, counted, element, isolated, READING_MS, redraw, setText, splitWords } from "./dom.js";
import { colour } from "./text.js";

const LINKS = { must_link: ["Must link", " = "], cannot_link: ["Cannot link", " ≠ "] };
const DOUBLE_CLICK_PIXELS = 8;
const KINDS = { complaint: "complaints", praise: "praise" };

// The text field is the one list of picked words, whether they were clicked or typed.
const picked = () => splitWords($("steer-words").value);

/** `save` runs a request that changes the aspects file, and then draws the page again. */
export function connectSteering(save) {
  $("steer-words").oninput = showPicked;
  $("steer").onsubmit = (event) => {
    event.preventDefault();
    const kind = event.submitter.value;
    const words = picked();
    save(async () => {
      if (kind === "seeds") await call("add_aspect", { aspect: $("steer-aspect").value, words });
      else await call("link", { kind, words });
      $("steer-words").value = "";
      $("text").focus({ preventScroll: true });
    });
  };
}

export function drawSteering({ aspects, discovered, themes, links, files }, save) {
  setText($("aspects-file"), files.aspects);
  const menu = $("steer-aspect");
  const names = aspects.map(({ name }) => name);
  redraw(menu, names, () => names.map((name) => new Option(name, name, false, name === menu.value)));
  menu.hidden = menu.nextElementSibling.hidden = names.length === 0;
  redraw($("topics"), [aspects, discovered, links], () => [
    ...group(
      "Discovered",
      discovered.map((aspect) => discoveredRow(aspect, save)),
    ),
    ...group(
      "Your aspects",
      aspects.map((aspect) => namedRow(aspect, aspects, save)),
    ),
    ...group(
      "Links",
      links.map((link) => linkRow(link, save)),
    ),
  ]);
  $("themes").hidden = themes.length === 0;
  redraw($("theme-list"), themes, () => themes.map((theme) => themeRow(theme, save)));
  showPicked();
}

export function drawSpotChecks({ busy, themes, file, problem }, act) {
  setText($("spot-file"), file);
  const idle = themes.length
    ? "Do a theme's spans fit its name? Say yes or no to ten random ones."
    : "None found.";
  setText($("spot-state"), problem ?? (busy ? "Finding each theme's spans…" : idle));
  redraw($("spot-themes"), themes, () =>
    themes.map(({ name, aspect, checked, fitted }) =>
      element(
        "li",
        { class: "topic-head" },
        named(name, [isolated(aspect), checked && `${fitted} of ${checked} fitted`]),
        link("Check", `Check ${name}`, () => act(() => checkTheme(name, act))),
      ),
    ),
  );
}

const named = (name, details) =>
  element(
    "div",
    { class: "named" },
    element("bdi", {}, name),
    element("span", { class: "muted" }, details.filter(Boolean).join(" · ")),
  );

const link = (text, label, onclick) =>
  element("button", { class: "quiet link", "data-id": label, "aria-label": label, onclick }, text);

function themeRow(theme, save) {
  const { name, aspect, kind, share, quote } = theme;
  const details = [isolated(aspect), KINDS[kind], `${(100 * share).toFixed(1)}% of reviews`];
  return element(
    "li",
    {},
    element(
      "div",
      { class: "topic-head" },
      named(name, details),
      link("Make an aspect", `Make an aspect of ${name}`, () => nameDiscovered(theme, save)),
    ),
    quote && element("q", { dir: "auto" }, quote),
  );
}

function showPicked() {
  const words = picked();
  $("steer-actions").disabled = words.length === 0;
  for (const chip of $("topics").querySelectorAll("[aria-pressed]")) {
    chip.setAttribute("aria-pressed", words.includes(chip.textContent));
  }
}

const group = (title, rows) => (rows.length ? [element("h3", {}, title), element("ul", {}, ...rows)] : []);

const row = (heading, chips) =>
  element(
    "li",
    {},
    element("div", { class: "topic-head" }, ...heading),
    element("div", { class: "words" }, ...chips),
  );

function discoveredRow(aspect, save) {
  const { name, share, words } = aspect;
  return row(
    [
      element("bdi", {}, name),
      element("span", { class: "muted", title: "Its share of the text" }, `${Math.round(100 * share)}%`),
      link("Name it", `Name ${name}`, () => nameDiscovered(aspect, save)),
    ],
    words.map((word) => wordChip(word, name)),
  );
}

function namedRow({ name, spans, seeds, words, suggested_seeds: suggested }, aspects, save) {
  const offers = suggested.filter((word) => !seeds.includes(word));
  const offerChip = (word) => {
    const label = `Add the seed ${word} to ${name}`;
    const onclick = once(() => save(() => call("add_aspect", { aspect: name, words: [word] })));
    const attributes = { class: "word offer", title: label, "aria-label": label, onclick };
    return element("button", attributes, "+ ", element("bdi", {}, word));
  };
  const seedChip = (word) =>
    element(
      "span",
      { class: "seed", title: "A seed word" },
      wordChip(word, name),
      removeButton(`Remove the seed ${word}`, () =>
        save(() => call("remove_seeds", { aspect: name, words: [word] })),
      ),
    );
  return row(
    [
      element("span", { class: `swatch ${colour(name, aspects)}` }),
      element("bdi", {}, name),
      element("span", { class: "muted" }, counted(spans, "span")),
    ],
    [
      ...seeds.map(seedChip),
      ...words.filter((word) => ![...seeds, ...offers].includes(word)).map((word) => wordChip(word, name)),
      ...offers.map(offerChip),
    ],
  );
}

function linkRow({ kind, words }, save) {
  const [title, sign] = LINKS[kind];
  return element(
    "li",
    { class: "topic-head" },
    element("span", { class: "muted" }, title),
    element("bdi", {}, words.join(sign)),
    removeButton(`Remove the link ${words.join(", ")}`, () =>
      save(() => call("link", { kind, words, linked: false })),
    ),
  );
}

function wordChip(word, owner) {
  const onclick = () => {
    const words = picked();
    $("steer-words").value = (
      words.includes(word) ? words.filter((other) => other !== word) : [...words, word]
    ).join(", ");
    showPicked();
  };
  return element(
    "button",
    { class: "word", dir: "auto", "data-id": `${owner} ${word}`, "aria-pressed": false, onclick },
    word,
  );
}

const removeButton = (label, onclick) =>
  element("button", { class: "remove", "aria-label": label, title: label, onclick: once(onclick) }, "×");

let clicked = {};

/** A click that removes its button puts the next one under the mouse, where a double click would hit it. */
const once = (change) => async (event) => {
  const near = Math.hypot(event.x - clicked.x, event.y - clicked.y) < DOUBLE_CLICK_PIXELS;
  if (near && event.timeStamp < clicked.drawn + READING_MS) return;
  clicked = { x: event.x, y: event.y, drawn: Infinity };
  await change();
  clicked.drawn = performance.now();
};
