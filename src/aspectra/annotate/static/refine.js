// The refining page: where the user is, and the commands that keys and clicks ask for.

import { call } from "./api.js";
import { $, quoted, READING_MS, setText } from "./dom.js";
import { keyName } from "./keys.js";
import { askName, askProblem, askReread, askSplit, showKeys, showReport } from "./refine-dialogs.js";
import { draw, keyed, TICK_KEYS } from "./refine-draw.js";

const POLL_MS = 700;
const TYPING_MS = 200;

/** `asked` is the review in hand while teaching or checking, and `words` what the search box holds. */
const page = { view: "list", selected: null, theme: null, words: "", pages: 1, skipped: [], ticked: [] };
let waiting = 0;
let turn = Promise.resolve();
let failure = null;
let outage = null;
// The last command that moved on to another review, and when that review appeared.
let arrival = {};

const names = () => page.overview.problems.map(({ name }) => name);
const problem = () => page.overview.problems.find(({ name }) => name === page.selected);

function show() {
  const notice = failure ?? outage ?? page.state?.problem;
  $("notice").hidden = !notice || $("dialog").open;
  setText($("notice"), notice ?? "");
  draw(page);
}

/** Runs a command after any before it, and draws the page. Resolves to what went wrong, if anything did. */
function act(command) {
  waiting++;
  document.body.ariaBusy = "true";
  return (turn = turn.then(async () => {
    failure = null;
    try {
      await command();
    } catch (error) {
      failure = error.message;
      page.status = "";
      if (error.conflict) await reload().catch(() => {});
    }
    const problem = failure;
    if ($("dialog").open) failure = null;
    show();
    if (!--waiting) document.body.ariaBusy = "false";
    return problem;
  }));
}

/** Fetches all that is shown. Nothing but a command of the user's calls this, so nothing moves by itself. */
async function reload(wanted = page.view) {
  const state = await call("state");
  const overview = await call("overview");
  const listed = [...overview.problems.map(({ name }) => name), overview.left.name];
  const known = listed.includes(page.selected);
  const place = page.overview ? Math.max(names().indexOf(page.selected), 0) : 0;
  const selected = known ? page.selected : listed[Math.min(place, listed.length - 1)];
  const view = wanted === "teach" && !known ? "list" : wanted;
  const asking = { teach: () => call("question", { problem: selected, skipped: page.skipped }), check: () => call("next_check") };
  const asked = await asking[view]?.();
  Object.assign(page, { state, overview, selected, view, asked, ticked: [] });
  if (view === "list") await loadDetail();
}

async function loadDetail() {
  const { selected: problem, theme, words, pages } = page;
  page.detail = await (words ? call("search", { words, pages }) : call("detail", { problem, theme, pages }));
  if (!page.detail.themes?.some(({ name }) => name === theme)) page.theme = null;
}

async function select(selected, theme = null, words = "") {
  if (!words) $("words").value = "";
  Object.assign(page, { selected, theme, words, pages: 1, literal: page.literal && Boolean(words) });
  await loadDetail();
  show();
  reveal();
}

function reveal() {
  const current = [...document.querySelectorAll(".panes:not([hidden]) [aria-current=true]")];
  for (const row of current) row.scrollIntoView({ block: "nearest" });
  if (!page.words && page.view === "list") current.at(-1)?.focus();
}

/** Saves a change. The page then shows `selected`, and the theme that has taken the changed one's place. */
async function change(action, given, selected = page.selected) {
  const place = page.detail.themes?.findIndex(({ name }) => name === page.theme) ?? -1;
  const stays = selected === page.selected;
  await call(action, given);
  $("words").value = "";
  Object.assign(page, { selected: selected.trim().replace(/\s+/g, " "), theme: null, words: "", pages: 1 });
  await reload();
  page.status = page.state.undo;
  if (stays && place >= 0) await select(page.selected, (page.detail.themes[place] ?? page.detail.themes.at(-1))?.name);
  requestAnimationFrame(reveal);
}

const edit = (kind, given, selected) => change("edit", { kind, arguments: given }, selected);
/** An edit of the chosen problem, or of its chosen theme. */
const editChosen = (kind, given, selected) =>
  edit(kind, { problem: page.selected, ...(["move", "promote"].includes(kind) && { theme: page.theme }), ...given }, selected);

/** A change of view is the moment at which a refit's counts can come in without moving anything. */
async function enter(view) {
  await call("catch_up");
  Object.assign(page, { skipped: [], status: "" });
  await reload(view);
  page.order = names();
  show();
  reveal();
  if (view !== "list") $("asking").focus();
}

function step(direction) {
  const list = page.theme ? page.detail.themes.map(({ name }) => name) : [...names(), page.overview.left.name];
  const next = list[list.indexOf(page.theme ?? page.selected) + direction];
  if (next) return page.theme ? select(page.selected, next) : select(next);
}

const ofProblem = (command) => () => problem() && !page.words && command();
const ofEither = (ofTheme, whole) => () => (page.theme ? ofTheme() : ofProblem(whole)());
const others = () => page.detail.nearest;
const scroll = (direction) => () => {
  const pane = page.view === "list" ? $("reviews") : $("text");
  pane.scrollBy(0, 0.85 * direction * pane.clientHeight);
};

async function answer(yes) {
  if (!page.asked) return;
  await call("edit", { kind: "teach", arguments: { problem: page.selected, answers: { [page.asked.number]: yes } } });
  await reload();
  page.status = page.state.undo;
}

/** The problems keep their order while the user goes through them. */
async function teach(selected) {
  if (!selected) return;
  const { order } = Object.assign(page, { selected });
  await enter("teach");
  page.order = order;
}

const COMMANDS = {
  previous: () => step(-1),
  next: () => step(1),
  into: () => page.detail.themes?.length && !page.theme && select(page.selected, page.detail.themes[0].name),
  leave: () => (page.view === "list" ? select(page.selected) : enter("list")),
  left: () => select(page.overview.left.name).then(COMMANDS.into),
  down: scroll(1),
  up: scroll(-1),
  more: () => (page.pages++, loadDetail()),
  literal: () => (page.literal = !page.literal),
  rename: ofEither(
    () => problem() && askName(`Rename ${quoted(page.theme)}`, "Rename", { name: page.theme }, act, (name) => editChosen("move", { name, to: page.selected })),
    () => askName(`Rename ${quoted(page.selected)}`, "Rename", problem(), act, (name, description) => editChosen("rename", { name, description }, name)),
  ),
  merge: ofEither(
    () => askProblem(`Move ${quoted(page.theme)} to`, "Move", others(), act, (to) => editChosen("move", { to })),
    () => askProblem(`Merge ${quoted(page.selected)} into`, "Merge", others(), act, (to) => editChosen("merge", { to }, to)),
  ),
  drop: ofEither(() => editChosen("move"), () => editChosen("merge")),
  promote: () =>
    page.theme &&
    askName(`Make a problem of ${quoted(page.theme)}`, "Add", { name: page.theme }, act, (name) =>
      editChosen("promote", { name }, problem() ? name : page.selected),
    ),
  split: ofProblem(() => askSplit(page.selected, page.state.llm, act, (parts) => editChosen("split", { parts }, parts[0].name))),
  add: () =>
    page.words &&
    askName("Add a problem", "Add", { name: page.words }, act, (name) =>
      edit("add", { name, description: name === page.words ? "" : page.words }, name),
    ),
  reread: ofProblem(
    () =>
      page.state.llm &&
      askReread(page.selected, page.state.llm, act, async () => {
        setText($("ok"), "Reading…");
        await change("llm_reread", { problem: page.selected }).finally(() => setText($("ok"), "Send them"));
      }),
  ),
  teach: ofProblem(() => enter("teach")),
  yes: () => answer(true),
  no: () => answer(false),
  skip: () => page.asked && (page.skipped.push(page.asked.number), reload()),
  onward: () => teach(page.order[page.order.indexOf(page.selected) + 1]),
  backward: () => teach(page.order[page.order.indexOf(page.selected) - 1]),
  check: () => enter("check"),
  async confirm() {
    if (!page.asked) return;
    await call("check", { key: page.asked.key, asked: page.asked.asked, ticked: page.ticked });
    page.status = `Saved: ${page.ticked.map(quoted).join(", ") || "none of these"}`;
    await reload();
  },
  async undo() {
    if (!page.state.undo) return;
    page.status = `Undone: ${await call("undo")}`;
    await reload();
    requestAnimationFrame(reveal);
  },
  update: () => enter("list"),
  async report() {
    page.status = "Writing the report…";
    show();
    while ((page.state = await call("state")).busy) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const path = await call("write_report");
    await enter("list");
    showReport(path);
  },
  help: showKeys,
};

const EVERYWHERE = { z: "undo", "Ctrl+z": "undo", Escape: "leave", PageDown: "down", PageUp: "up", "?": "help" };
const KEYS = {
  list: {
    ...{ ArrowUp: "previous", ArrowDown: "next", ArrowRight: "into", ArrowLeft: "leave", l: "left", "+": "more" },
    ...{ r: "rename", m: "merge", d: "drop", p: "promote", s: "split", t: "teach", a: "reread" },
    ...{ c: "check", u: "update", g: "report" },
  },
  teach: { y: "yes", n: "no", s: "skip", ArrowRight: "onward", ArrowLeft: "backward", ArrowDown: "down", ArrowUp: "up" },
  check: { Enter: "confirm", ArrowDown: "down", ArrowUp: "up" },
};

function tick(name) {
  if (!page.asked?.asked.includes(name)) return;
  page.ticked = page.ticked.includes(name) ? page.ticked.filter((other) => other !== name) : [...page.ticked, name];
  if (arrival.shown < Infinity) arrival = {};
}

/** `time` is when the user asked. Nothing is answered or dropped unseen, by a double press or a held key. */
async function run(command, time) {
  if (!["yes", "no", "skip", "confirm", "drop"].includes(command)) return act(COMMANDS[command]);
  if (time < arrival.shown + (command === arrival.command ? READING_MS : 0)) return;
  const mine = (arrival = { command, shown: Infinity });
  await act(COMMANDS[command]);
  mine.shown = performance.now();
}

document.addEventListener("keydown", (event) => {
  const { target, key, altKey, isComposing, repeat, timeStamp } = event;
  if (!page.overview || !key || altKey || isComposing || $("dialog").open) return;
  if (target === $("words") && !["Escape", "PageDown", "PageUp"].includes(key)) return;
  if (["Enter", " "].includes(key) && target.matches("[data-command]")) return;
  // The slash is a shifted digit on many layouts.
  const name = ["/", "+"].includes(key) ? key : keyName(event);
  const command = KEYS[page.view][name] ?? EVERYWHERE[name];
  const ticked = page.view === "check" && keyed(page.overview)[TICK_KEYS.indexOf(name)];
  if (!command && !ticked && (name !== "/" || page.view !== "list")) return;
  event.preventDefault();
  if (repeat && (waiting || !["previous", "next", "up", "down"].includes(command))) return;
  if (command) run(command, timeStamp);
  else if (!ticked) $("words").select();
  else if (arrival.shown !== Infinity) act(() => tick(ticked));
});

const CONTROLS = "[data-command], [data-problem], [data-theme], [data-tick]";

document.addEventListener("click", ({ target, timeStamp }) => {
  const { command, problem, theme, tick: ticked } = target.closest(CONTROLS)?.dataset ?? {};
  // A problem's own buttons act on it even while one of its themes is chosen.
  if (command?.startsWith("whole ")) act(() => select(page.selected));
  if (command) run(command.split(" ").at(-1), timeStamp);
  if (problem) act(() => (page.view === "teach" ? teach : select)(problem));
  if (theme) act(() => select(page.selected, theme === page.theme ? null : theme));
  if (ticked) act(() => tick(ticked));
});

// A clicked button does not take the focus, which would capture Enter.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest(CONTROLS)) event.preventDefault();
});

let typing;
const search = () => select(page.selected, null, $("words").value.trim());
$("words").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => $("words").value.trim() !== page.words && act(search), TYPING_MS);
};
$("search").onsubmit = (event) => {
  event.preventDefault();
  act(() => search().then(COMMANDS.add));
};
$("dialog").onclose = () => page.overview && reveal();

async function poll() {
  if (!waiting) {
    try {
      const state = await call("state");
      if (!waiting) page.state = state;
      outage = null;
    } catch (error) {
      outage = error.message;
    }
    if (page.state?.ready && !page.overview) await act(() => enter("list"));
    if (!waiting) show();
  }
  setTimeout(poll, POLL_MS);
}

poll();
