// Joins keys and clicks to commands, and draws the page after each.

import { Desk } from "./desk.js";
import { editDetails, pickAspect, renameAspect } from "./dialogs.js";
import { $, setText } from "./dom.js";
import { drawEditor } from "./editor.js";
import { commandFor, showKeys } from "./keys.js";
import { drawModel, drawProgress } from "./progress.js";
import { connectSteering, drawSteering } from "./steering.js";
import { drawSpansBelow, takeClicked, takeDragged } from "./text.js";

const POLL_MS = 1500;

const desk = new Desk();
let waiting = false;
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
  $("side").hidden = !desk.state.model;
  if (desk.state.model) {
    drawModel(desk.state.model);
    drawSteering(desk.state, steer);
  }
}

/** Runs a command that needs the server. Keys wait meanwhile, since the review under them may change. */
async function act(command) {
  if (waiting) return null;
  waiting = true;
  document.body.ariaBusy = "true";
  failure = null;
  try {
    await command();
  } catch (error) {
    failure = error.message;
    desk.status = "";
    if (!document.querySelector("dialog[open]")) scrollTo(0, 0);
  }
  await refresh();
  waiting = false;
  document.body.ariaBusy = "false";
  draw();
  return failure;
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
    if (!waiting) draw();
  }
  setTimeout(poll, POLL_MS);
}

const editing = (change) => () => desk.edit(change);

const withSpan = (command) => () => {
  if (desk.draft?.span) command();
  else if (desk.draft) failure = "Give the selection an aspect first.";
};

const sentiment = (sentiment) =>
  withSpan(
    editing((draft) => {
      draft.describe({ sentiment });
      draft.step(1);
    }),
  );

const COMMANDS = {
  previous: editing((draft) => draft.step(-1)),
  next: editing((draft) => draft.step(1)),
  shorter: editing((draft) => draft.moveEndByWord(-1)),
  longer: editing((draft) => draft.moveEndByWord(1)),
  clauseShorter: editing((draft) => draft.moveEndByClause(-1)),
  clauseLonger: editing((draft) => draft.moveEndByClause(1)),
  startEarlier: editing((draft) => draft.moveStartByWord(-1)),
  startLater: editing((draft) => draft.moveStartByWord(1)),
  same: editing((draft) => draft.continueSpan()),
  unmark: editing((draft) => draft.unmark()),
  clear: editing((draft) => (draft.spans = [])),
  fill: editing((draft) => draft.fill(draft.offered)),
  positive: sentiment("positive"),
  neutral: sentiment("neutral"),
  negative: sentiment("negative"),
  details: withSpan(() => editDetails(desk, act)),
  pick: () => pickAspect(desk, act),
  rename: () => renameAspect(desk, act),
  confirm: () => act(() => desk.confirm()),
  skip: () => act(() => desk.skip()),
  back: () => act(() => desk.back()),
  latest: () => act(() => desk.latest()),
  revisit: () => act(() => desk.revisitSkipped()),
  undo: () => act(() => desk.undo()),
  steer: () => $("steer-words").focus(),
  leave: () => $("text").focus(),
  help: showKeys,
};

/** `command` is a name in COMMANDS, or an aspect's index. */
function run(command) {
  if (waiting || !desk.state) return;
  failure = null;
  takeDragged(desk.draft);
  const aspect = desk.state.aspects[command];
  if (typeof command === "string") COMMANDS[command]();
  else if (aspect) desk.edit((draft) => draft.setAspect(aspect.name));
  draw();
}

document.addEventListener("keydown", (event) => {
  const command = commandFor(event);
  if (command === undefined) return;
  event.preventDefault();
  run(command);
});

const CONTROLS = "[data-command], [data-aspect]";

document.addEventListener("click", ({ target }) => {
  const control = target.closest(CONTROLS)?.dataset;
  if (control) run(control.command ?? Number(control.aspect));
});

// A clicked button takes neither the focus, which would capture Enter, nor the selection that it acts on.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest(CONTROLS)) event.preventDefault();
});

document.addEventListener("mouseup", ({ target, button }) => {
  if (button !== 0 || waiting || !desk.draft || target.closest(`${CONTROLS}, dialog`)) return;
  if (!takeDragged(desk.draft)) takeClicked(desk.draft, target);
  draw();
});

for (const change of ["scroll", "resize"]) addEventListener(change, drawSpansBelow);

addEventListener("beforeunload", (event) => {
  if (desk.hasUnsavedWork) event.preventDefault();
});

connectSteering(steer);
await act(() => desk.start());
setTimeout(poll, POLL_MS);
