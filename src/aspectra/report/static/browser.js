// The review browser. The address holds its filters, so a link sets them and Back restores them.

const PAGE_SIZE = 10;
const ADDRESS = "#reviews?";

const reviews = JSON.parse(document.getElementById("review-data").textContent);
const form = document.getElementById("filters");
const list = document.getElementById("review-list");
const moreButton = document.getElementById("more-reviews");
const clearButton = document.getElementById("clear-filters");
const topicSwitch = document.getElementById("show-topics");
const controls = [...form.querySelectorAll("[name]")];

let filter = {};
let patterns = [];
let matching = [];

/** One span must meet all three conditions, as in the counts, so that a figure and its list agree. */
function isChosen({ aspect, theme, sentiment, request }) {
  if (filter.aspect && aspect !== Number(filter.aspect)) return false;
  if (filter.theme && theme !== (filter.theme === "none" ? -1 : Number(filter.theme))) return false;
  return !filter.sentiment || (filter.sentiment === "request" ? request : sentiment === filter.sentiment);
}

function matches(review) {
  if (filter.review) return filter.review.split(" ").includes(String(review.n));
  for (const name in filter) {
    if (name.startsWith("group") && review.groups?.[name.slice("group".length)] !== filter[name]) return false;
  }
  if (filter.from && !(review.date >= filter.from)) return false;
  if (filter.to && !(review.date <= filter.to)) return false;
  if ((filter.aspect || filter.theme || filter.sentiment) && !review.spans.map(readSpan).some(isChosen)) return false;
  return patterns.every((pattern) => (review.folded ??= fold(review.text)).search(pattern) >= 0);
}

function drawReview(review) {
  const chosen = (spans) => spanMarks(spans.map(readSpan).filter(isChosen));
  const marks = topicSwitch.checked ? topicMarks(review.words) : chosen(review.spans);
  let body = drawText(review.text, marks, patterns);
  if (review.gold) {
    const annotated = drawText(review.text, chosen(review.gold.spans), patterns, review.gold.unscored);
    body = element(
      "div",
      { className: "pair" },
      element("div", { className: "predicted" }, element("h4", {}, "Model"), body),
      element("div", { className: "annotated" }, element("h4", {}, "Annotated"), annotated),
    );
  }
  const key = topicSwitch.checked && drawTopicKey(review.words);
  const header = element(
    "header",
    {},
    ...(review.groups ?? []).map((name, i) => name && element("bdi", { className: i ? "" : "entity" }, name)),
    "rating" in review && element("span", {}, `Rated ${review.rating}`),
    review.date && element("time", {}, review.date),
    element("bdi", { className: "id" }, `#${review.id}`),
  );
  return element("article", { className: "review" }, header, element("div", {}, body, key));
}

function showUpTo(count) {
  for (const review of matching.slice(list.childElementCount, count)) list.append(drawReview(review));
  moreButton.hidden = list.childElementCount === matching.length;
}

function counted(count) {
  return `${count.toLocaleString("en")} ${count === 1 ? "review" : "reviews"}`;
}

function followAddress() {
  const query = location.hash.startsWith(ADDRESS) ? location.hash.slice(ADDRESS.length) : "";
  filter = Object.fromEntries(new URLSearchParams(query));
  for (const control of controls) {
    // Setting a field to what it holds would still disturb a half-typed date or word.
    if (control.value !== (filter[control.name] ?? "")) control.value = filter[control.name] ?? "";
  }
  patterns = searchPatterns(filter.search ?? "");
  matching = reviews.filter(matches);

  const total = Number(filter.of);
  const share = query ? `${matching.length.toLocaleString("en")} of ` : "";
  document.getElementById("review-count").textContent = share + counted(reviews.length);
  document.getElementById("review-total").textContent =
    total > matching.length ? `listed here. The figure counts ${counted(total)}, which the workbook holds.` : "";
  clearButton.hidden = !query;
  list.replaceChildren();
  showUpTo(PAGE_SIZE);
}

function addressOfForm() {
  const chosen = controls.filter((control) => control.value).map((control) => [control.name, control.value]);
  return ADDRESS + new URLSearchParams(chosen);
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  if (target === topicSwitch) {
    const shown = list.childElementCount;
    list.replaceChildren();
    showUpTo(shown);
    return;
  }
  // A theme belongs to one aspect, so the two filters together would mostly find nothing.
  const { aspect, theme } = form.elements;
  if (target === theme && theme.value !== "none") aspect.value = "";
  if (target === aspect && theme.value !== "none") theme.value = "";
  // Each choice is a step for Back, but not each letter.
  if (target.tagName === "SELECT" || !filter[target.name]) location.hash = addressOfForm();
  else location.replace(addressOfForm());
  followAddress();
});
moreButton.addEventListener("click", () => showUpTo(list.childElementCount + 3 * PAGE_SIZE));
clearButton.addEventListener("click", () => {
  location.hash = ADDRESS;
  form.elements.search.focus();
});
document.addEventListener("click", (event) => {
  const link = event.target.closest(`a[href^="${ADDRESS}"]`);
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // In this order, so that Back returns to where the link was.
  location.hash = link.getAttribute("href");
  followAddress();
  form.scrollIntoView();
  form.focus({ preventScroll: true });
});
// A link to another section leaves the list as it is.
addEventListener("hashchange", () => (!location.hash || location.hash.startsWith(ADDRESS)) && followAddress());

form.hidden = false;
followAddress();
if (location.hash.startsWith(ADDRESS)) form.scrollIntoView();
