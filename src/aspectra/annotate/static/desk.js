// The work of one tab: the review in hand, the way back through earlier ones, saving, and undo.

import { call, getReview, nextReview, Outbox, putReview } from "./api.js";
import { Draft, sameMarks } from "./draft.js";

export class Desk {
  /** What the server said last about aspects, progress and the model. */
  state = null;
  /** The review in hand, or null once there is none left. */
  draft;
  status = "";
  /** Whether aspects are given to the whole review, and not to its words. */
  ticking = false;

  #outbox;
  #drafts = new Map();
  #trail = [];
  #place = -1;
  #undos = [];
  #asked = 0;
  #renames = 0;

  get canUndo() {
    return this.#undos.length > 0;
  }
  get canGoBack() {
    return this.#place > 0;
  }
  get isLatest() {
    return this.#place >= this.#trail.length - 1;
  }
  get hasUnsentWork() {
    return this.#outbox?.isEmpty === false;
  }

  async start() {
    await this.refresh();
    this.ticking = this.state.checking;
    this.#outbox = new Outbox(this.state.files.id);
    await this.#outbox.flush();
    this.#trail = await call("saved");
    await this.#advance();
    if (this.draft?.edited) this.status = "Your unconfirmed marks are back";
  }

  /** Resolves once the server has had the chance to take all unconfirmed marks. */
  async sendDrafts() {
    await this.#outbox?.flush();
  }

  async refresh() {
    const turn = ++this.#asked;
    const state = await call("state");
    // A slow answer must not replace a newer one.
    if (turn === this.#asked || !this.state) this.state = state;
  }

  /** Suggestions that arrive while a review is open wait to be asked for, or Enter could save them unseen. */
  async lookForSuggestions() {
    const draft = this.draft;
    if (!draft || draft.revision) return;
    const renames = this.#renames;
    const { suggestions } = await getReview(draft.key);
    if (!draft.revision && renames === this.#renames) draft.offered = suggestions;
  }

  async takeSuggestions() {
    if (!this.draft || !this.state.model) return;
    await this.refresh();
    await this.lookForSuggestions();
    const before = this.draft.marks;
    if (!this.draft.revision) this.edit((draft) => draft.fill(draft.offered));
    if (this.draft.revision) this.status = "A saved review gets no suggestions";
    else if (!sameMarks(before, this.draft.marks)) this.status = "These are the latest suggestions";
    else
      this.status = this.state.model.busy ? "The model is still learning" : "The model suggests nothing new";
  }

  /** Applies a change to the review in hand, so that it can be undone. */
  edit(change) {
    const draft = this.draft;
    if (!draft) return;
    const { marks, selection, ticked, taken } = draft;
    change(draft);
    if (draft.spans === marks.spans && draft.ticks === marks.ticks) return;
    this.#undos.push({ draft, undo: () => Object.assign(draft, { marks, selection, ticked, taken }) });
    this.#outbox.add(draft);
  }

  async confirm() {
    if (!this.draft) return;
    await this.#save();
    await this.#forward();
  }

  async skip() {
    const draft = this.draft;
    if (!draft) return;
    await this.#saveCorrection();
    if (!draft.revision) {
      await call("skip", { key: draft.key });
      this.status = `Skipped review ${draft.id}${draft.edited ? ". Its marks are kept, but not saved" : ""}`;
      const undo = async () => {
        await call("skip", { key: draft.key, skipped: false });
        this.status = `Took back the skip of review ${draft.id}`;
      };
      this.#undos.push({ draft, undo });
    }
    await this.#forward();
  }

  async back() {
    if (!this.canGoBack) return;
    await this.#saveCorrection();
    await this.#visit(this.#place - 1);
  }

  async latest() {
    await this.#saveCorrection();
    const last = this.#drafts.get(this.#trail.at(-1));
    if (last && !last.revision && !this.isLatest) await this.#visit(this.#trail.length - 1);
    else if (!this.draft || !this.isLatest) await this.#advance();
  }

  async revisitSkipped() {
    await call("unskip_all");
    await this.#advance();
  }

  async extendSample() {
    if (!this.state.more || this.draft) return;
    await call("extend_sample");
    await this.#advance();
  }

  async undo() {
    const last = this.#undos.at(-1);
    if (!last) return;
    this.draft = last.draft;
    this.#place = this.#trail.indexOf(last.draft.key);
    await this.#guarded(last.draft, last.undo);
    this.#undos.pop();
    this.#outbox.add(last.draft);
  }

  async renameAspect(old, typed) {
    const name = await call("rename_aspect", { aspect: old, to: typed });
    await this.#renamed(old, name);
  }

  async removeAspect(name) {
    await call("rename_aspect", { aspect: name, to: null });
    await this.#renamed(name, null);
  }

  async #renamed(old, name) {
    this.#undos = [];
    this.#renames++;
    for (const draft of this.#drafts.values()) draft.renameAspect(old, name);
    for (const draft of this.#drafts.values()) {
      if (draft.revision && (draft === this.draft || draft.edited)) {
        // The rename gave its line a new revision. Take that only if nothing else about it has changed.
        const review = await getReview(draft.key);
        if (sameMarks(review, draft.saved)) draft.revision = review.revision;
      }
      if (draft.edited) this.#outbox.add(draft);
    }
  }

  async #save() {
    const draft = this.draft;
    const { revision, saved, marks, untouched, taken } = draft;
    await this.#guarded(draft, async () => draft.load(await putReview(draft, marks)));
    const what = revision ? "your correction of review" : "review";
    this.status = `Saved ${what} ${draft.id} to ${this.state.files.annotations}`;
    const undo = async () => {
      if (revision) draft.load(await putReview(draft, saved));
      else await call("retract", { key: draft.key, revision: draft.revision });
      Object.assign(draft, { marks, untouched, saved, taken, offered: taken });
      if (!revision) draft.revision = null;
      this.status = `Took back the confirmation of review ${draft.id}`;
    };
    this.#undos.push({ draft, undo });
  }

  /** The user has read a saved review already, so a change to it needs no second confirmation. */
  async #saveCorrection() {
    if (this.draft?.revision && this.draft.edited) await this.#save();
  }

  /** Runs a write. If newer work is on disk, that is shown instead, and the user's own is an undo away. */
  async #guarded(draft, write) {
    try {
      await write();
    } catch (error) {
      const review = error.conflict && (await getReview(draft.key));
      if (review && review.revision !== draft.revision) {
        this.#forget(draft.key);
        this.edit(() => draft.load(review));
        error.message += " The newer version is shown. Undo brings yours back.";
      }
      error.message = `Not saved. ${error.message}`;
      throw error;
    }
  }

  async #forward() {
    await (this.isLatest ? this.#advance() : this.#visit(this.#place + 1));
  }

  async #advance() {
    const review = await nextReview();
    if (review) this.#trail = [...this.#trail.filter((key) => key !== review.key), review.key];
    this.#place = review ? this.#trail.length - 1 : this.#trail.length;
    this.draft = review && this.#open(review);
  }

  async #visit(place) {
    this.draft = this.#open(await getReview(this.#trail[place]));
    this.#place = place;
  }

  #open(review) {
    const known = this.#drafts.get(review.key);
    if (known && (known.edited || known.revision === review.revision)) return known;
    this.#forget(review.key);
    this.#drafts.set(review.key, new Draft(review));
    return this.#drafts.get(review.key);
  }

  #forget(key) {
    this.#undos = this.#undos.filter(({ draft }) => draft.key !== key);
  }
}
