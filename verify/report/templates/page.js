// Conveniences only: the page reads in full without them.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const make = (name, properties) => Object.assign(document.createElement(name), properties);

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target?.scrollIntoView();
}

function sortable(table) {
  const heads = all("th", table);
  heads.forEach((head, column) => {
    const button = make("button", { textContent: head.textContent });
    head.replaceChildren(button);
    button.onclick = () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      const numeric = head.classList.contains("n");
      const key = (row) => numeric ? parseFloat(row.cells[column].dataset.v) : row.cells[column].textContent;
      const order = (a, b) => numeric ? isNaN(a) - isNaN(b) || sign * ((a > b) - (a < b)) : sign * a.localeCompare(b);
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      table.tBodies[0].append(...all("tbody tr", table).sort((a, b) => order(key(a), key(b))));
    };
  });
}

function standAlone(svg) {
  const copy = svg.cloneNode(true);
  const add = (name) => copy.appendChild(document.createElementNS(svg.namespaceURI, name));
  add("style").textContent = document.getElementById("figure-style").textContent;
  add("defs").append(...all("use", svg).map((use) => document.getElementById(use.href.baseVal.slice(1)).cloneNode(true)));
  all("a", copy).forEach((link) => link.removeAttribute("href"));
  return new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
}

for (const svg of all("svg[data-file]")) {
  const link = make("a", { textContent: "SVG", download: svg.dataset.file, href: "#top" });
  link.onclick = () => { link.href = URL.createObjectURL(standAlone(svg)); };
  svg.closest("figure").querySelector("figcaption").append(link);
}
all("table.sortable").forEach(sortable);
all(".tools").forEach((tools) => { tools.hidden = false; });
document.getElementById("filter")?.addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const row of all("#table tbody tr")) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
});
document.getElementById("unfold")?.addEventListener("change", ({ target }) => {
  all("details").forEach((fold) => { fold.open = target.checked; });
});
addEventListener("hashchange", reveal);
reveal();
