// Drawing a review's text with its spans, word topics and search hits. Text only ever becomes text nodes.
// Offsets count code points while JavaScript counts UTF-16 units, so texts are split with Array.from.

const legend = JSON.parse(document.getElementById("legend-data").textContent);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

/** What a search compares: case, accents and the shape of quotation marks and hyphens don't count. */
function fold(text) {
  const plain = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replaceAll("ς", "σ");
  return plain.replace(/[‘’‛ʼ`′]/g, "'").replace(/[“”„]/g, '"').replace(/[‐‑]/g, "-");
}

// Scripts that have no spaces, or that join small words to the front of others.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan", "Arabic", "Hebrew"];
const LETTER = String.raw`(?![${UNSPACED.map((script) => String.raw`\p{scx=${script}}`).join("")}])[\p{L}\p{N}]`;

/** A pattern for each typed word. It matches from the start of a word: "delay" finds "delayed", "rice" not "price". */
function searchPatterns(query) {
  const words = fold(query).split(/\s+/).filter(Boolean);
  return words.map((word) => {
    const start = new RegExp(`^${LETTER}`, "u").test(word) ? `(?<!${LETTER})` : "";
    return new RegExp(start + word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "gu");
  });
}

/** For each character, whether one of the patterns matches there. */
function findHits(characters, patterns) {
  const hits = new Uint8Array(characters.length);
  if (!patterns.length) return hits;
  const pieces = characters.map(fold);
  const origins = pieces.flatMap((piece, position) => Array(piece.length).fill(position));
  for (const pattern of patterns) {
    for (const { 0: word, index } of pieces.join("").matchAll(pattern)) {
      hits.fill(1, origins[index], origins[index + word.length] ?? characters.length);
    }
  }
  return hits;
}

/** A span of the data, whose last number holds its sentiment and whether it is a request. */
function readSpan([start, end, aspect, theme, says]) {
  return { start, end, aspect, theme, sentiment: Object.keys(legend.signs)[says % 4], request: says >= 4 };
}

function colourClass(aspect) {
  return aspect === null ? "" : `c${aspect % legend.colours}`;
}

// A mark is a range of the text, with a function that wraps the range's nodes in an element.

function spanMarks(spans) {
  return spans.map(({ start, end, aspect, theme, sentiment, request }) => ({
    start,
    end,
    wrap(content) {
      const name = legend.themes[theme] ?? legend.aspects[aspect];
      const sign = sentiment && `\u00a0${legend.signs[sentiment]}`;
      const tag = element("span", { className: "tag" }, element("bdi", {}, name), sign, request && "\u00a0request");
      return element("mark", { className: `span ${colourClass(aspect)}` }, content, tag);
    },
  }));
}

/** `numbers` holds three for each word: its distance from the last word, its length and its topic. */
function topicMarks(numbers) {
  const marks = [];
  for (let i = 0, end = 0; i < numbers.length; i += 3) {
    const start = end + numbers[i];
    const topic = numbers[i + 2];
    end = start + numbers[i + 1];
    marks.push({ start, end, wrap: (content) => topicWord(content, topic) });
  }
  return marks;
}

function topicWord(content, topic) {
  const [aspect] = legend.topics[topic];
  const word = element("span", { className: `word ${colourClass(aspect)}`, title: describeTopic(topic) }, content);
  word.dataset.topic = topic;
  return word;
}

function describeTopic(topic) {
  const [aspect, words] = legend.topics[topic];
  return `${legend.aspects[aspect] ?? "no aspect"}: ${words.join(", ")}`;
}

/** What the topic numbers in a review stand for, since a phone has no pointer to hover with. */
function drawTopicKey(numbers) {
  const topics = [...new Set(numbers.filter((_, i) => i % 3 === 2))].sort((a, b) => a - b);
  const entry = (topic) => element("span", {}, element("b", {}, `${topic} `), element("bdi", {}, describeTopic(topic)));
  return element("p", { className: "topics" }, ...topics.map(entry));
}

const HIT = 1;
const UNSCORED = 2;

/** A paragraph of the text with its marks, which are in order and don't overlap. */
function drawText(text, marks, patterns, unscored = []) {
  const characters = Array.from(text);
  const flags = findHits(characters, patterns);
  for (const [start, end] of unscored) for (let i = start; i < end; i++) flags[i] |= UNSCORED;

  function stretch(start, end) {
    const nodes = document.createDocumentFragment();
    while (start < end) {
      let stop = start + 1;
      while (stop < end && flags[stop] === flags[start]) stop++;
      const piece = characters.slice(start, stop).join("");
      if (flags[start] & HIT) nodes.append(element("span", { className: "found" }, piece));
      else if (flags[start]) nodes.append(element("span", { className: "unscored", title: "Not scored" }, piece));
      else nodes.append(piece);
      start = stop;
    }
    return nodes;
  }

  const paragraph = element("p", { className: "text", dir: "auto", lang: legend.language });
  let position = 0;
  for (const { start, end, wrap } of marks) {
    paragraph.append(stretch(position, start), wrap(stretch(start, end)));
    position = end;
  }
  paragraph.append(stretch(position, characters.length));
  return paragraph;
}
