// One review while it is being marked: its spans, its ticks and the selection.
// It knows nothing of the page or the server.

import { Words } from "./words.js";

export const sameRange = (one, other) => one.start === other?.start && one.end === other?.end;
export const overlap = (one, other) => one.start < other.end && other.start < one.end;
const byStart = (one, other) => one.start - other.start;

const FIELDS = ["start", "end", "aspect", "sentiment", "request", "fine_labels", "rationales"];
const inShort = ({ spans, ticks }) => JSON.stringify([spans, ticks], FIELDS);
export const sameMarks = (one, other) => inShort(one) === inShort(other);

export class Draft {
  /** The ticked aspect that a sentiment goes to. */
  ticked = null;
  /** The spans around the selected one before it was first resized, so that they return as it retreats. */
  #resizing = null;

  constructor(review) {
    Object.assign(this, { key: review.key, id: review.id, text: review.text, taught: review.taught });
    this.words = new Words(review.text);
    this.clauses = this.words.widened(review.clauses);
    this.load(review);
    this.fill(review.suggestions);
    if (!review.revision) this.ticks = review.suggested_ticks;
    this.untouched = this.marks;
    if (review.draft) this.marks = review.draft;
    this.selection = this.units()[0] ?? null;
  }

  /** Spans mark words, and ticks name aspects of the review as a whole. Both lists are replaced, never changed. */
  get marks() {
    return { spans: this.spans, ticks: this.ticks };
  }

  set marks({ spans, ticks }) {
    Object.assign(this, { spans, ticks });
  }

  /** Takes what is on disk. */
  load({ revision, spans, ticks }) {
    this.revision = revision;
    this.marks = this.saved = this.untouched = { spans, ticks };
    this.offered = this.taken = [];
  }

  /** Replaces the suggestions that the user has not touched. New ones must lie clear of the user's own. */
  fill(suggestions) {
    const span = this.span;
    this.spans = this.#filled(suggestions);
    this.offered = this.taken = suggestions;
    if (span && !this.span) this.selection = this.units().find((unit) => unit.end > span.start) ?? span;
  }

  /** Whether the model has changed its mind, in a way that would show. */
  get hasNews() {
    const differ = (spans, others) => !sameMarks({ spans }, { spans: others });
    return differ(this.offered, this.taken) && differ(this.#filled(this.offered), this.spans);
  }

  #filled(suggestions) {
    const own = this.spans.filter((span) => !span.suggested);
    const clear = suggestions.filter((suggestion) => !own.some((span) => overlap(span, suggestion)));
    return [...own, ...clear.map((span) => ({ ...span, suggested: true }))].sort(byStart);
  }

  get edited() {
    return !sameMarks(this.marks, this.untouched);
  }

  get isEmpty() {
    return this.spans.length + this.ticks.length === 0;
  }

  tickOf(aspect) {
    return this.ticks.find((tick) => tick.aspect === aspect);
  }

  tick(aspect) {
    this.ticked = aspect;
    if (!this.tickOf(aspect)) this.ticks = [...this.ticks, { aspect, sentiment: null }];
  }

  /** A review can both praise an aspect and complain of it, so those two add up. */
  feel(sentiment) {
    const old = this.tickOf(this.ticked).sentiment;
    const opposite = { positive: "negative", negative: "positive" }[sentiment];
    const tick = { aspect: this.ticked, sentiment: opposite && old === opposite ? "mixed" : sentiment };
    this.ticks = this.ticks.map((other) => (other.aspect === tick.aspect ? tick : other));
  }

  untick() {
    this.ticks = this.ticks.filter((tick) => tick.aspect !== this.ticked);
  }

  /** The span that is selected, as a whole. */
  get span() {
    return this.spans.find((span) => sameRange(span, this.selection));
  }

  /** What the arrow keys step through: the spans, and what they leave of each clause. */
  units() {
    const units = [...this.spans];
    for (const clause of this.clauses) {
      let start = clause.start;
      for (const span of this.spans.filter((span) => overlap(span, clause))) {
        units.push(this.words.within({ start, end: span.start }));
        start = span.end;
      }
      units.push(this.words.within({ start, end: clause.end }));
    }
    return units.filter(Boolean).sort(byStart);
  }

  step(direction) {
    if (!this.selection) return;
    const { start, end } = this.selection;
    const units = this.units();
    const unit =
      direction > 0 ? units.find((unit) => unit.end > end) : units.findLast((unit) => unit.start < start);
    this.selection = unit ?? this.selection;
  }

  moveEndByWord(direction) {
    if (!this.selection) return;
    const { start, end } = this.selection;
    const word =
      direction > 0 ? this.words.after(end) : this.words.before(this.words.before(end)?.start ?? 0);
    // After the last word comes whatever else the review ends with.
    const rest = direction > 0 ? this.text.trimEnd().length : undefined;
    this.#resize(start, word?.end ?? rest);
  }

  moveStartByWord(direction) {
    if (!this.selection) return;
    const { start, end } = this.selection;
    const word =
      direction > 0 ? this.words.after(this.words.after(start)?.end ?? end) : this.words.before(start);
    this.#resize(word?.start, end);
  }

  moveEndByClause(direction) {
    if (!this.selection) return;
    const { start, end } = this.selection;
    const ends = this.clauses.map((clause) => this.words.within(clause)?.end);
    this.#resize(start, direction > 0 ? ends.find((at) => at > end) : ends.findLast((at) => at < end));
  }

  setAspect(aspect) {
    if (!this.selection) return;
    const { start, end } = this.selection;
    const plain = { sentiment: null, request: false, fine_labels: [], rationales: [] };
    this.#put({ ...plain, ...this.span, start, end, aspect });
  }

  /** Stretches the span before the selection over it, since a subject often runs on for several clauses. */
  continueSpan() {
    const isBefore = (unit) => unit.start < this.selection?.start;
    const span = this.spans.findLast(isBefore);
    if (!span) return;
    // Unmarked text in between stays unmarked.
    const start = span === this.units().findLast(isBefore) ? span.start : this.selection.start;
    this.selection = { start, end: this.selection.end };
    this.#put({ ...span, ...this.selection });
    this.step(1);
  }

  /** Changes the selected span's sentiment, request, fine labels or rationales. */
  describe(details) {
    this.#put({ ...this.span, ...details });
  }

  unmark() {
    if (this.selection) this.spans = this.#without(this.selection);
  }

  /** A name of null removes the aspect. Ticks of two aspects that merge add up, as they do on the server. */
  renameAspect(old, name) {
    const renamed = (list) =>
      list
        .map((each) => (each.aspect === old ? { ...each, aspect: name } : each))
        .filter((each) => each.aspect);
    const joined = (ticks) =>
      [...new Set(ticks.map((tick) => tick.aspect))].map((aspect) => {
        const has = (sentiment) =>
          ticks.some((tick) => tick.aspect === aspect && tick.sentiment === sentiment);
        const strongest = ["mixed", "negative", "positive", "neutral"].find(has) ?? null;
        return { aspect, sentiment: has("positive") && has("negative") ? "mixed" : strongest };
      });
    for (const version of ["marks", "saved", "untouched"])
      this[version] = { spans: renamed(this[version].spans), ticks: joined(renamed(this[version].ticks)) };
    for (const list of ["offered", "taken"]) this[list] = renamed(this[list]);
    if (this.ticked === old) this.ticked = name;
  }

  /** Moves the selection's ends, and with them those of a selected span. */
  #resize(start, end) {
    if (!(start < end)) return;
    const span = this.span;
    const selection = { start, end };
    if (span) {
      const goesOn = this.#resizing?.result === this.spans && this.#resizing.selection === this.selection;
      const others = goesOn ? this.#resizing.others : this.spans.filter((other) => other !== span);
      const isLost = (other) => other.aspect !== span.aspect && !this.#without(selection, [other]).length;
      if (others.some(isLost))
        throw new Error("A span of another aspect is in the way. To take its words, unmark it first.");
      this.spans = others;
      this.#put({ ...span, ...selection });
      this.#resizing = { others, result: this.spans, selection };
    }
    this.selection = selection;
  }

  /** Spans never overlap, so the others give way. */
  #put(span) {
    this.spans = [...this.#without(span), { ...span, suggested: undefined }].sort(byStart);
  }

  #without(range, spans = this.spans) {
    return spans.flatMap((span) => {
      if (!overlap(span, range)) return [span];
      const rest = [
        { start: span.start, end: range.start },
        { start: range.end, end: span.end },
      ];
      return rest
        .map((part) => this.words.within(part))
        .filter(Boolean)
        .map((part) => ({ ...span, ...part }));
    });
  }
}
