// Calls to the server. It counts offsets in code points and JavaScript in UTF-16 units, so they change here.

const token = new URLSearchParams(location.search).get("token");

const UNREACHABLE =
  "The server does not answer. Run the same command again and open the address it prints: your work will be there.";

export const address = (path) => `${path}?${new URLSearchParams({ token })}`;

/** Calls the server's action of this name. */
export async function call(name, given = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(given) };
  const response = await fetch(address(`api/${name}`), options).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response.json();
  throw Object.assign(new Error(await response.text()), { conflict: response.status === 409 });
}

const moved = (ranges, to) =>
  ranges.map((range) => ({ ...range, start: to(range.start), end: to(range.end) }));

/** The UTF-16 offset of each code point, and of the text's end. */
function unitOffsets(text) {
  const offsets = [0];
  for (const character of text) offsets.push(offsets.at(-1) + character.length);
  return offsets;
}

function received(review) {
  if (!review) return null;
  const offsets = unitOffsets(review.text);
  const convert = (ranges) => moved(ranges, (point) => offsets[point]);
  const { clauses, spans, suggestions, draft } = review;
  return {
    ...review,
    clauses: convert(clauses),
    spans: convert(spans),
    suggestions: convert(suggestions),
    draft: draft && { ...draft, spans: convert(draft.spans) },
  };
}

export const nextReview = () => call("next_review").then(received);

export const getReview = (key) => call("review", { key }).then(received);

function sent({ text, revision }, { spans, ticks }) {
  const points = new Map(unitOffsets(text).map((unit, point) => [unit, point]));
  return { revision, ticks, spans: moved(spans, (unit) => points.get(unit)) };
}

/** Resolves only once the marks are on disk. */
export const putReview = (draft, marks) =>
  call("confirm", { key: draft.key, draft: sent(draft, marks) }).then(received);

/** Sends unconfirmed marks to the server, in order. While it is away, they wait in the browser. */
export class Outbox {
  #name;
  #waiting;
  #sending = Promise.resolve();

  constructor(file) {
    this.#name = `aspectra drafts ${file}`;
    this.#waiting = this.#stored();
  }

  get isEmpty() {
    return Object.keys(this.#waiting).length === 0;
  }

  add(draft) {
    this.#waiting[draft.key] = draft.edited ? sent(draft, draft.marks) : null;
    this.#store(draft.key);
    this.flush();
  }

  /** Never fails: an outage is reported by whatever asks the server next. */
  flush() {
    const send = async () => {
      for (const [key, marks] of Object.entries(this.#waiting)) {
        await call("keep_draft", { key, draft: marks });
        if (this.#waiting[key] !== marks) continue;
        delete this.#waiting[key];
        this.#store(key);
      }
    };
    return (this.#sending = this.#sending.then(send).catch(() => {}));
  }

  // A browser may be set to keep nothing. Marks then outlive a restart only if the server got them.
  #stored() {
    try {
      return JSON.parse(localStorage.getItem(this.#name)) ?? {};
    } catch {
      return {};
    }
  }

  #store(key) {
    try {
      localStorage.setItem(this.#name, JSON.stringify({ ...this.#stored(), [key]: this.#waiting[key] }));
    } catch {}
  }
}
