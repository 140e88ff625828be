// Which key runs which command, and the list of them that `?` shows.

import { $, element } from "./dom.js";
import { isRightToLeft } from "./text.js";

// Each row: its keys with their commands, how the keys are shown, and what they do.
const KEYS = [
  [
    { ArrowLeft: "previous", ArrowRight: "next", ArrowUp: "previous", ArrowDown: "next" },
    "← →",
    "Previous or next clause",
  ],
  [{ "Shift+ArrowLeft": "shorter", "Shift+ArrowRight": "longer" }, "Shift ← →", "Move the end by a word"],
  [
    { "Shift+ArrowUp": "clauseShorter", "Shift+ArrowDown": "clauseLonger" },
    "Shift ↑ ↓",
    "Move the end by a clause",
  ],
  [{ ",": "startEarlier", ".": "startLater" }, ", .", "Move the start by a word"],
  [{}, "1 … 9 0", "Give it an aspect"],
  [{ a: "pick" }, "A", "Add an aspect, or find one by name"],
  [{ p: "positive", o: "neutral", n: "negative" }, "P O N", "Positive, neutral or negative, and move on"],
  [{ q: "request" }, "Q", "It is a request, or it is not"],
  [{ w: "whole" }, "W", "Tick aspects for the whole review, or mark words"],
  [{ " ": "same" }, "Space", "The same as the span before, and move on"],
  [{ d: "details" }, "D", "Fine labels and rationales"],
  [{ x: "unmark", Backspace: "unmark", Delete: "unmark" }, "X", "Unmark the selection"],
  [{ c: "clear" }, "C", "Unmark the whole review"],
  [{ g: "fill" }, "G", "Take the model's latest suggestions"],
  [{ Enter: "confirm" }, "Enter", "Save all that is marked, and go on"],
  [{ s: "skip" }, "S", "Skip this review"],
  [{ b: "back", l: "latest" }, "B L", "Back one review, or on to the latest"],
  [{ m: "more" }, "M", "At a sample's end, check 100 more"],
  [{ z: "undo", "Ctrl+z": "undo" }, "Z", "Undo, a confirmation too"],
  [{ r: "rename" }, "R", "Rename, merge or remove an aspect"],
  [{ t: "steer", Escape: "leave" }, "T Esc", "To the steering panel, and back"],
  [{ "?": "help" }, "?", "This list"],
];
const COMMANDS = Object.assign({}, ...KEYS.map(([keys]) => keys));
const MIRRORED = { ArrowLeft: "ArrowRight", ArrowRight: "ArrowLeft" };
const PLACES = { Comma: ",", Period: ".", Space: " " };

export function keyName({ key, code, shiftKey, ctrlKey, metaKey }) {
  const control = ctrlKey || metaKey ? "Ctrl+" : "";
  // Digits need Shift on some layouts, and other scripts have no Latin letters: there, a key's place counts.
  if (/^Digit\d$/.test(code) && key !== "?") return control + code.at(-1);
  // So it does for an input method, which calls every key "Process".
  const byPlace = key === "Process" || (key.length === 1 && key > "~");
  let name = byPlace ? (PLACES[code] ?? code.replace("Key", "")) : key;
  if (name.length === 1) name = name.toLowerCase();
  if (name in MIRRORED && isRightToLeft()) name = MIRRORED[name];
  return control + (shiftKey && (control || name.startsWith("Arrow")) ? "Shift+" : "") + name;
}

/** The command that a key press asks for: a name, an aspect's slot, or undefined if it is the browser's. */
export function commandFor(event, target = event.target) {
  const { key, altKey, isComposing, repeat } = event;
  if (!key || altKey || isComposing || document.querySelector("dialog[open]")) return undefined;
  if (key !== "Escape" && target.matches("input, select")) return undefined;
  if (["Enter", " "].includes(key) && target.matches("button, summary")) return undefined;
  const name = keyName(event);
  const command = /^\d$/.test(name) ? (Number(name) + 9) % 10 : COMMANDS[name];
  // A key that is held down must not run through reviews that nobody has read.
  return repeat && ["confirm", "skip", "undo"].includes(command) ? undefined : command;
}

/** Whether a key is typing, which can wait for the server, and not a shortcut of the browser's. */
export const canWait = ({ key, ctrlKey, metaKey, altKey, isComposing }) =>
  !isComposing &&
  !altKey &&
  (ctrlKey || metaKey ? key === "z" : key?.length === 1 || key in COMMANDS || key === "Process");

/** The terms and descriptions of a list of keys. */
export function keyRows(rows) {
  const cap = (key) => (key === "…" ? key : element("kbd", {}, key));
  return rows.flatMap(([shown, meaning]) => [element("dt", {}, ...shown.split(" ").map(cap)), element("dd", {}, meaning)]);
}

export function showKeys() {
  $("keys").replaceChildren(...keyRows(KEYS.map((row) => row.slice(1))));
  $("help-dialog").showModal();
}
