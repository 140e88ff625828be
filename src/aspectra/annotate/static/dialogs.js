// The dialogs. `act` and `save` run a change as a command does, and hand back what went wrong, if anything did.

import { call } from "./api.js";
import { $, counted, isolated, READING_MS, setText, splitWords } from "./dom.js";
import { keyName } from "./keys.js";

const plain = (name) => name.normalize("NFKC").toLowerCase().split(/\s+/).filter(Boolean).join(" ");

/** Shows a dialog. It stays open with the message if `submit` fails, so that nothing typed is lost. */
function open(id, act, { prepare, update, submit }) {
  const dialog = $(id);
  const form = dialog.querySelector("form");
  const problem = form.querySelector(".problem");
  form.reset();
  problem.textContent = "";
  prepare?.(form.elements);
  form.oninput = () => update?.(form.elements);
  form.oninput();
  form.querySelector("[data-close]").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    const failure = await act(async () => {
      // A second click comes after the first has closed the dialog.
      if (!dialog.open) return;
      await submit(form.elements, event.submitter);
      dialog.close();
      // Not back to the button that opened it, or Enter would open it again instead of confirming.
      $("text").focus({ preventScroll: true });
    });
    problem.textContent = failure ?? "";
  };
  dialog.showModal();
}

/** Gives the selection a new aspect, or one that has no number key. */
export function pickAspect(desk, act, use) {
  const names = desk.state.aspects.map(({ name }) => name);
  const same = (typed) => names.find((name) => plain(name) === plain(typed));
  // A longer name is only offered: "wine" may well be meant beside "wine list".
  const longer = (typed) =>
    plain(typed) && !same(typed) && names.find((name) => plain(name).startsWith(plain(typed)));
  open("pick-dialog", act, {
    update({ aspect: { value }, ok, complete }) {
      ok.textContent = same(value) ? `Use ${isolated(same(value))}` : `Add ${isolated(value.trim())}`;
      complete.hidden = !longer(value);
      complete.firstChild.textContent = `Use ${isolated(longer(value))}`;
    },
    async submit({ aspect: { value }, complete }, button) {
      const known = button === complete ? longer(value) : same(value);
      use(known || (await call("add_aspect", { aspect: value })));
    },
  });
}

export function renameAspect(desk, act) {
  const { aspects } = desk.state;
  if (!aspects.length) return;
  open("rename-dialog", act, {
    prepare({ aspect }) {
      const current = desk.ticking ? desk.draft?.ticked : desk.draft?.span?.aspect;
      aspect.replaceChildren(...aspects.map(({ name }) => new Option(name, name, false, name === current)));
    },
    update({ aspect, to, ok, discard, effect }) {
      const { name, spans } = aspects[aspect.selectedIndex];
      const target = aspects.find((other) => other.name !== name && plain(other.name) === plain(to.value));
      ok.textContent = target ? "Merge" : "Rename";
      discard.hidden = spans > 0;
      effect.textContent = target
        ? `Its seeds and ${counted(spans, "saved span")} move to ${isolated(target.name)}. This cannot be undone.`
        : `It has ${counted(spans, "saved span")}. Give another aspect's name to merge the two.`;
    },
    submit: ({ aspect, to, discard }, button) =>
      button === discard ? desk.removeAspect(aspect.value) : desk.renameAspect(aspect.value, to.value),
  });
}

export function editDetails(desk, act) {
  const { span, text } = desk.draft;
  const lists = ["fine_labels", "rationales"];
  open("details-dialog", act, {
    prepare(fields) {
      fields.quote.textContent = text.slice(span.start, span.end);
      for (const list of lists) fields[list].value = span[list].join(", ");
    },
    submit(fields) {
      // A list that wasn't touched stays as it is, even if its items hold commas.
      const changed = lists.filter((list) => fields[list].value !== span[list].join(", "));
      desk.edit((draft) =>
        draft.describe(Object.fromEntries(changed.map((list) => [list, splitWords(fields[list].value)]))),
      );
    },
  });
}

/** Makes a discovered aspect or a theme one of the user's aspects. */
export function nameDiscovered({ name, words }, save) {
  open("name-dialog", save, {
    prepare(fields) {
      fields.aspect.value = name;
      fields.aspect.select();
      fields.words.value = words.join(", ");
    },
    submit: (fields) =>
      call("add_aspect", { aspect: fields.aspect.value, words: splitWords(fields.words.value) }),
  });
}

/** Asks of a few of a theme's spans whether they fit it. Each answer is saved at once. */
export async function checkTheme(theme, act) {
  const questions = await call("theme_questions", { theme });
  if (!questions.length) throw new Error(`Every span found of “${isolated(theme)}” is checked already.`);
  const dialog = $("check-dialog");
  const problem = dialog.querySelector(".problem");
  const answers = [];

  function draw() {
    const question = questions[answers.length];
    const fitted = `${answers.filter(Boolean).length} of ${answers.length} fitted`;
    setText($("check-count"), question ? `${answers.length + 1} of ${questions.length}` : fitted);
    for (const part of ["before", "text", "after"]) setText($(`check-${part}`), question?.[part] ?? "");
    for (const node of dialog.querySelectorAll("[data-asking]")) node.hidden = !question;
    dialog.querySelector("[data-key=b]").disabled = answers.length === 0;
    (question ? dialog : dialog.querySelector("button")).focus();
    $("check-text").scrollIntoView({ block: "nearest" });
  }

  async function answer(fits) {
    const question = questions[answers.length];
    if (!question) return;
    await call("check_theme", { theme, id: question.id, text: question.text, fits });
    answers.push(fits);
  }

  const STEPS = { y: () => answer(true), n: () => answer(false), b: () => answers.pop() };
  // The last key, and from when it may be pressed again.
  let last = {};
  async function step(key, time) {
    if (time < last.shown + (key === last.key && key !== "b" ? READING_MS : 0)) return;
    last = { key, shown: Infinity };
    const failure = await act(async () => {
      await STEPS[key]();
      draw();
    });
    last.shown = performance.now();
    problem.textContent = failure ?? "";
  }

  dialog.onkeydown = (event) => {
    const key = keyName(event);
    if (!Object.hasOwn(STEPS, key)) return;
    event.stopPropagation();
    if (!event.repeat) step(key, event.timeStamp);
  };
  dialog.onclick = ({ target, timeStamp }) => {
    const key = target.closest("[data-key]")?.dataset.key;
    if (key) step(key, timeStamp);
  };
  dialog.onclose = () => $("text").focus({ preventScroll: true });
  setText($("check-theme"), theme);
  problem.textContent = "";
  dialog.showModal();
  draw();
}
