// Conveniences for the rest of the page, all of which can be read without them.

function sortRows(heading) {
  const table = heading.closest("table");
  const byName = heading.cellIndex === 0;
  const current = heading.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : !byName;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const sign = descending ? -1 : 1;
  // In either direction, figures that rest on little come after the sound ones, and empty cells last.
  const doubt = (cell) => ("value" in cell.dataset ? Number(cell.classList.contains("thin")) : 2);
  const compare = (a, b) => doubt(a) - doubt(b) || sign * (a.dataset.value - b.dataset.value) || 0;
  const cells = [...table.tBodies[0].rows].map((row) => row.cells[heading.cellIndex]);
  table.tBodies[0].append(...cells.sort(compare).map((cell) => cell.parentElement));
}

// Not a <button>, which Chromium leaves blank in the headings that it repeats on each printed page.
for (const heading of document.querySelectorAll('.sortable th[scope="col"]')) {
  const button = element("span", { role: "button", tabIndex: 0 }, ...heading.childNodes);
  heading.append(button);
  button.addEventListener("click", () => sortRows(heading));
  button.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    sortRows(heading);
  });
}

// Headings stick to their table's box, which scrolls sideways, so they must be told how far the page hides it.
addEventListener("scroll", () => {
  const top = Math.max(document.querySelector("nav").getBoundingClientRect().bottom, 0);
  for (const box of document.querySelectorAll(".scroll")) {
    box.style.setProperty("--covered", `${Math.max(top - box.getBoundingClientRect().top, 0)}px`);
  }
});

for (const link of document.querySelectorAll('a[href^="#aspect-"]')) {
  link.addEventListener("click", () => (document.querySelector(`${link.hash} > details`).open = true));
}

const sectionWatcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      document.querySelector(`nav a[href="#${target.id}"]`).ariaCurrent = isIntersecting ? "true" : null;
    }
  },
  { rootMargin: "-20% 0px -79%" },
);
for (const section of document.querySelectorAll("main > section")) sectionWatcher.observe(section);
