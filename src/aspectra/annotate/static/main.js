// Joins keys and clicks to commands, and draws the page after each.

import { Desk } from "./desk.js";
import { editDetails, pickAspect, renameAspect } from "./dialogs.js";
import { $, READING_MS, setText } from "./dom.js";
import { drawEditor } from "./editor.js";
import { canWait, commandFor, showKeys } from "./keys.js";
import { drawModel, drawProgress } from "./progress.js";
import { connectSteering, drawSpotChecks, drawSteering } from "./steering.js";
import { drawSpansBelow, takeClicked, takeDragged } from "./text.js";

const POLL_MS = 1500;

const desk = new Desk();
// Commands that are with the server, the last of them, and the keys and clicks that wait for them.
let waiting = 0;
let turn = Promise.resolve();
let held = [];
let lastKey = null;
// The command that brought up the review in hand and when that appeared, until any other command comes.
let arrival = null;
// What stopped the last command, and what stops the server from answering.
let failure = null;
let outage = null;

function draw() {
  const notice = failure ?? outage;
  $("notice").hidden = !notice || Boolean(document.querySelector("dialog[open]"));
  setText($("notice"), notice ?? "");
  if (!desk.state) return;
  setText($("status"), desk.status);
  drawProgress(desk.state);
  drawEditor(desk);
  drawSpansBelow();
  const { model, spot_checks: checks } = desk.state;
  $("side").hidden = !model && !checks;
  $("model").hidden = $("steering").hidden = !model;
  $("spot-checks").hidden = !checks;
  if (checks) drawSpotChecks(checks, act);
  if (model) {
    drawModel(model);
    drawSteering(desk.state, steer);
  }
}

/** Runs a command that needs the server, after any before it. Resolves to what went wrong, if anything did. */
function act(command) {
  waiting++;
  document.body.ariaBusy = "true";
  return (turn = turn.then(async () => {
    let problem = null;
    try {
      await desk.sendDrafts();
      await command();
    } catch (error) {
      problem = error.message;
      desk.status = "";
      // They were meant for what would have come next.
      held = [];
      arrival = null;
      if (!document.querySelector("dialog[open]")) scrollTo(0, 0);
    }
    failure = problem;
    await refresh();
    draw();
    if (arrival) arrival.time ??= performance.now();
    waiting--;
    while (!waiting && held.length) held.shift()();
    if (!waiting) document.body.ariaBusy = "false";
    return problem;
  }));
}

const steer = (change) =>
  act(async () => {
    await change();
    desk.status = `Saved to ${desk.state.files.aspects}`;
  });

async function refresh() {
  try {
    await desk.refresh();
    outage = null;
  } catch (error) {
    outage = error.message;
  }
}

async function poll() {
  if (!waiting && !document.hidden) {
    await refresh();
    // A failure here is an outage, which the next refresh reports.
    if (!outage && desk.state.model) await desk.lookForSuggestions().catch(() => {});
    if (!outage) desk.sendDrafts();
    if (!waiting) draw();
  }
  setTimeout(poll, POLL_MS);
}

const editing = (change) => () => desk.edit(change);

/** A command that does one thing to the selected words, and another, or nothing, among the ticks. */
const either = (marking, ticking) => () => (desk.ticking ? ticking?.() : marking());

const needing = (has, message) => (command) => () => {
  if (desk.draft && !has(desk.draft)) throw new Error(message);
  if (desk.draft) command();
};
const withSpan = needing((draft) => draft.span, "Give the selection an aspect first.");
const withTick = needing((draft) => draft.tickOf(draft.ticked), "Tick an aspect first.");

const useAspect = (name) => desk.edit((draft) => (desk.ticking ? draft.tick(name) : draft.setAspect(name)));

const sentiment = (sentiment) =>
  either(
    withSpan(
      editing((draft) => {
        draft.describe({ sentiment });
        draft.step(1);
      }),
    ),
    withTick(editing((draft) => draft.feel(sentiment))),
  );

const step = (direction) =>
  either(
    editing((draft) => draft.step(direction)),
    editing((draft) => {
      const names = desk.state.aspects.map(({ name }) => name);
      draft.ticked = names[names.indexOf(draft.ticked) + direction] ?? draft.ticked;
    }),
  );

const marking = (change) => either(editing(change));

const COMMANDS = {
  previous: step(-1),
  next: step(1),
  shorter: marking((draft) => draft.moveEndByWord(-1)),
  longer: marking((draft) => draft.moveEndByWord(1)),
  clauseShorter: marking((draft) => draft.moveEndByClause(-1)),
  clauseLonger: marking((draft) => draft.moveEndByClause(1)),
  startEarlier: marking((draft) => draft.moveStartByWord(-1)),
  startLater: marking((draft) => draft.moveStartByWord(1)),
  same: either(
    editing((draft) => draft.continueSpan()),
    () => desk.draft?.ticked && useAspect(desk.draft.ticked),
  ),
  unmark: editing((draft) => (desk.ticking ? draft.untick() : draft.unmark())),
  clear: editing((draft) => (draft.marks = { spans: [], ticks: [] })),
  whole: () => (desk.ticking = !desk.ticking),
  request: either(withSpan(editing((draft) => draft.describe({ request: !draft.span.request })))),
  fill: () => act(() => desk.takeSuggestions()),
  positive: sentiment("positive"),
  neutral: sentiment("neutral"),
  negative: sentiment("negative"),
  details: either(withSpan(() => editDetails(desk, act))),
  pick: () => pickAspect(desk, act, useAspect),
  rename: () => renameAspect(desk, act),
  confirm: () => act(() => desk.confirm()),
  skip: () => act(() => desk.skip()),
  back: () => act(() => desk.back()),
  latest: () => act(() => desk.latest()),
  revisit: () => act(() => desk.revisitSkipped()),
  more: () => act(() => desk.extendSample()),
  undo: () => act(() => desk.undo()),
  steer: () => $("steer-words").focus(),
  leave: () => $("text").focus(),
  help: showKeys,
};

/** `command` is a name in COMMANDS, or an aspect's slot. `time` is when the user asked for it. */
function run(command, time) {
  if (!desk.state) return;
  const movesOn = ["confirm", "skip"].includes(command);
  if (movesOn && arrival && time < arrival.time + (command === arrival.command ? READING_MS : 0)) return;
  arrival = movesOn ? { command } : null;
  failure = null;
  if (!desk.ticking) takeDragged(desk.draft);
  const aspect = desk.state.aspects.find(({ slot }) => slot === command);
  try {
    if (typeof command === "string") COMMANDS[command]();
    else if (aspect) useAspect(aspect.name);
  } catch (error) {
    failure = error.message;
  }
  draw();
}

/** Does what a key would have done, had it not been held back. An earlier one may have opened a dialog. */
function replay(event) {
  const focused = document.activeElement;
  const command = commandFor(event, focused);
  if (command !== undefined) run(command, event.timeStamp);
  else if (event.key === "Escape") focused.closest("dialog")?.close();
  else if (focused.matches("input") && !event.ctrlKey && !event.metaKey) {
    if (event.key === "Enter") focused.form.requestSubmit(focused.form.querySelector("button:not([type])"));
    else if (event.key === "Backspace") focused.value = focused.value.slice(0, -1);
    else if (event.key.length === 1)
      focused.setRangeText(event.key, focused.selectionStart, focused.selectionEnd, "end");
    focused.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

document.addEventListener("keydown", (event) => {
  // Enter twice in a dialog is one answer, and not also a confirmation of the review behind it.
  const again = event.key === "Enter" && lastKey === "Enter";
  lastKey = event.key;
  if (waiting && canWait(event)) {
    event.preventDefault();
    if (!again && !event.repeat) held.push(() => replay(event));
    return;
  }
  const command = commandFor(event);
  if (command === undefined) return;
  event.preventDefault();
  if (!waiting) run(command, event.timeStamp);
});

const CONTROLS = "[data-command], [data-aspect]";

document.addEventListener("click", ({ target, timeStamp }) => {
  const control = target.closest(CONTROLS)?.dataset;
  lastKey = null;
  if (!control) return;
  const go = () => run(control.command ?? Number(control.aspect), timeStamp);
  if (waiting) held.push(go);
  else go();
});

// A clicked button takes neither the focus, which would capture Enter, nor the selection that it acts on.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest(CONTROLS)) event.preventDefault();
});

document.addEventListener("mouseup", ({ target, button }) => {
  if (button !== 0 || waiting || !desk.draft || desk.ticking) return;
  if (target.closest(`${CONTROLS}, dialog`)) return;
  if (!takeDragged(desk.draft)) takeClicked(desk.draft, target);
  draw();
});

for (const change of ["scroll", "resize"]) addEventListener(change, drawSpansBelow);

addEventListener("beforeunload", (event) => {
  if (desk.hasUnsentWork) event.preventDefault();
});

connectSteering(steer);
await act(() => desk.start());
setTimeout(poll, POLL_MS);
