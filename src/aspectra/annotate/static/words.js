// Word boundaries in any script, so that a selection never cuts a word or an emoji.

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const WORDLIKE = /[\p{L}\p{N}\p{Sc}\p{So}%\p{Extended_Pictographic}]/u;
const LETTER = /[\p{L}\p{N}]/u;
// Signs that the segmenter takes apart, but that people write as one word: a row of stars, or a face.
const SIGNS = new RegExp(
  [
    /(?:[★☆✩-✰⭑⭒]\ufe0f?)+/u,
    /(?<!\S)\*{2,}(?!\S)/u,
    /[:;=：]['’]?[-^]?(?:[()（）]+|[\[\]DPpOo\/\\|*])(?![\p{L}\p{N}\/])/u,
    /(?<!\S)(?:<\/?3+|\^[_.-]*\^|[->;]_+[-<;])(?![\p{L}\p{N}])/u,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** The direction of most of a text's letters, if it has any. A browser goes by the first, often a brand's. */
export function direction(text) {
  const letters = text.slice(0, 5000).match(/\p{L}/gu);
  if (!letters) return undefined;
  return 2 * letters.filter((letter) => RIGHT_TO_LEFT.test(letter)).length > letters.length ? "rtl" : "ltr";
}

export class Words {
  #signs = new Map();

  constructor(text) {
    this.text = text;
    this.length = text.length;
    this.segments = segmenter.segment(text);
    for (const { index: start, 0: sign } of text.matchAll(SIGNS)) {
      const piece = { start, end: start + sign.length, isWord: true, isSign: true };
      for (let at = start; at < piece.end; at++) this.#signs.set(at, piece);
    }
  }

  at(position) {
    if (this.#signs.has(position)) return this.#signs.get(position);
    const { index, segment } = this.segments.containing(position);
    const isWord = WORDLIKE.test(segment);
    return { start: index, end: index + segment.length, isWord, isSign: isWord && !LETTER.test(segment) };
  }

  /** Clauses with the stars and faces that trail them. Text without a word is one clause. */
  widened(clauses) {
    if (!clauses.length) return [{ start: 0, end: this.length }];
    return clauses.map(({ start, end }, index) => {
      const next = clauses[index + 1]?.start ?? Infinity;
      // A sign that touches the next clause, or opens its line, is that one's bullet.
      const trails = (sign) =>
        sign.end < next && (next === Infinity || !this.text.slice(end, sign.start).includes("\n"));
      for (let sign; (sign = this.after(end))?.isSign && trails(sign);) end = sign.end;
      return { start, end };
    });
  }

  /** The first word that ends after a position. */
  after(position) {
    for (let piece; position < this.length; position = piece.end) {
      piece = this.at(position);
      if (piece.isWord) return piece;
    }
    return null;
  }

  /** The last word that starts before a position. */
  before(position) {
    for (let piece; position > 0; position = piece.start) {
      piece = this.at(position - 1);
      if (piece.isWord) return piece;
    }
    return null;
  }

  /** From the first to the last word that a range touches, if it touches any. */
  around({ start, end }) {
    const first = start < end && this.after(start);
    return first && first.start < end ? { start: first.start, end: this.before(end).end } : null;
  }

  /** What a drag selects: whole words, or else the bare punctuation that it covers. */
  dragged({ start, end }) {
    const covered = this.text.slice(start, end);
    const bare = { start: end - covered.trimStart().length, end: start + covered.trimEnd().length };
    return this.around({ start, end }) ?? (bare.start < bare.end ? bare : null);
  }

  /** A range without the spaces and punctuation at its ends, if anything else is in it. */
  within({ start, end }) {
    const words = this.around({ start, end });
    return words && { start: Math.max(start, words.start), end: Math.min(end, words.end) };
  }
}
