// The refining page's dialogs. `act` runs a change, and hands back what went wrong, if anything did.

import { address, call } from "./api.js";
import { $, counted, element, quoted, setText } from "./dom.js";
import { keyRows } from "./keys.js";

const note = (...content) => element("p", { class: "small muted" }, ...content);
const input = (name, value, more) =>
  element("input", { name, value, type: "text", dir: "auto", maxlength: 200, autocomplete: "off", ...more });
const field = (label, name, value, more) => element("label", {}, label, input(name, value, more));

/** It stays open with the message if `submit` fails, so that nothing typed is lost. */
function open(title, action, fields, act, submit) {
  const form = $("dialog").querySelector("form");
  setText($("dialog-title"), title);
  setText($("ok"), action);
  complain("");
  $("fields").replaceChildren(...fields.filter(Boolean));
  form.querySelector("[data-close]").hidden = !submit;
  form.querySelector("[data-close]").onclick = () => $("dialog").close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (!submit) return $("dialog").close();
    const failure = await act(async () => {
      // A second press comes after the first has closed the dialog.
      if (!$("dialog").open) return;
      await submit(form.elements);
      $("dialog").close();
    });
    complain(failure);
  };
  $("dialog").showModal();
  form.querySelector("input")?.select();
}

const complain = (failure) => setText($("dialog").querySelector(".problem"), failure ?? "");

/** Asks for a name, and with `description` for that too. */
export function askName(title, action, { name, description }, act, submit) {
  const fields = [
    field("Name", "title", name, { required: "" }),
    description !== undefined && field("A note on what it means, for teaching and checking", "meaning", description, { maxlength: 1000 }),
  ];
  open(title, action, fields, act, ({ title, meaning }) => submit(title.value, meaning?.value ?? ""));
}

export function askProblem(title, action, names, act, submit) {
  const options = names.map((name, place) => new Option(name, name, false, place === 0));
  const size = Math.max(2, Math.min(names.length, 12));
  const list = element("select", { name: "to", size, required: "", "aria-label": title }, ...options);
  // A list box does not submit its form by itself.
  list.ondblclick = () => list.form.requestSubmit();
  list.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    list.form.requestSubmit();
  };
  open(title, action, [list, note("Choose with the arrows, or type a name's first letters.")], act, ({ to }) => submit(to.value));
}

export async function askSplit(problem, llm, act, submit) {
  let parts = await call("parts", { problem, count: 2 });
  if (parts.length < 2) throw new Error(`${quoted(problem)} has too few complaints to split.`);
  const rows = element("div", { id: "parts" });
  const drawParts = () =>
    rows.replaceChildren(
      ...parts.map(({ name, words, count, quote }, place) =>
        element(
          "div",
          { class: "part" },
          input(`name${place}`, name, { required: "", "aria-label": `Name of part ${place + 1}` }),
          input(`words${place}`, words, { maxlength: 1000, "aria-label": `Words of part ${place + 1}` }),
          note(`${counted(count, "review")}: `, element("q", { dir: "auto" }, quote)),
        ),
      ),
    );
  const offer = (label, ask) => {
    const propose = async () => {
      parts = await ask();
      drawParts();
    };
    const onclick = async ({ target }) => {
      complain("");
      setText(target, `${label}…`);
      complain(await act(propose));
      setText(target, label);
      rows.querySelector("input").select();
    };
    return element("button", { type: "button", class: "button", onclick }, label);
  };
  const offers = [2, 3, 4].map((count) => offer(`${count} parts`, () => call("parts", { problem, count })));
  const asking = llm && offer(`Ask ${llm.name}`, () => call("llm_parts", { problem }));
  drawParts();
  const fields = [
    note("Name each part. To divide the complaints another way, describe the parts in your own words."),
    rows,
    element("div", { class: "choices" }, ...offers, asking),
  ];
  const typed = (fields) =>
    parts.map((part, place) => {
      const [name, words] = [fields[`name${place}`].value, fields[`words${place}`].value];
      return !part.centre || words !== part.words ? { name, description: words } : { name, centre: part.centre };
    });
  open(`Split ${quoted(problem)}`, "Split", fields, act, (fields) => submit(typed(fields)));
}

export function askReread(problem, llm, act, submit) {
  const text = `${llm.name} will read the ${llm.reviews} reviews that the model is least sure of, with contact details masked, and the model will learn from its answers for this problem.`;
  open(`Have ${quoted(problem)} reread`, "Send them", [element("p", {}, text)], act, submit);
  $("ok").focus();
}

export function showReport(path) {
  const link = element("a", { href: address("report"), target: "_blank", rel: "noopener", class: "button primary" }, "Open the report");
  const text = element("p", {}, "It is saved as ", element("code", {}, path), ", one file that you can mail.");
  open("The report is ready", "Close", [text, link, note("Press Ctrl-C in the terminal when you are done.")]);
}

const KEYS = [
  ["↑ ↓", "Previous or next problem, or theme"],
  ["→ ←", "Into a problem's themes, and back"],
  ["L", "What is left: complaints under no problem"],
  ["/", "Describe a problem to add, or search"],
  ["R M D", "Rename; merge or move; drop"],
  ["S P", "Split a problem; make a problem of a theme"],
  ["T", "Teach the problem by Y and N; → goes on to the next"],
  ["A", "With --llm, have the language model give the answers"],
  ["C", "Check the counts on random reviews"],
  ["PgDn PgUp +", "Scroll the reviews; show more"],
  ["U", "Show the counts of the latest refit"],
  ["Z", "Undo"],
  ["G", "Get the report"],
];

export const showKeys = () => open("Keys", "Close", [element("dl", { id: "keys" }, ...keyRows(KEYS))]);
