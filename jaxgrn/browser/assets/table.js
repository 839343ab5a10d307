// The edge table: sorted, searched, and shown a page at a time.

const PAGE_ROWS = 20;
const SIGN_MARKS = { 1: "+", "-1": "−" };

function edgeCell(column, value) {
  if (column === "source" || column === "target") return textCell(index.genes[value]);
  if (column === "sign") return element("td", {}, SIGN_MARKS[value] ?? "");
  if (column === "selected") return element("td", {}, value ? "✓" : "");
  return scoreCell(value, column);
}

function geneMatcher(query) {
  const whole = /^"(.*)"$/s.exec(query);
  return whole ? (gene) => gene === whole[1] : (gene) => gene.toLowerCase().includes(query.toLowerCase());
}

// Returns a function that lists the edges of one gene.
function setUpTable(edges) {
  const columns = ["source", "target", ...index.scores];
  const everyRow = range(edges.source.length);
  let sorted = everyRow;
  let found = sorted;
  let first = 0;

  function show(from) {
    first = from;
    const page = found.slice(first, first + PAGE_ROWS);
    byId("table").tBodies[0].replaceChildren(
      ...page.map((row) => element("tr", {}, ...columns.map((column) => edgeCell(column, edges[column][row])))),
    );
    byId("rows").textContent = found.length
      ? `${grouped(first + 1)} to ${grouped(first + page.length)} of ${grouped(found.length)}`
      : "No edge here has a gene of that name.";
    byId("previous").disabled = first === 0;
    byId("next").disabled = first + PAGE_ROWS >= found.length;
  }

  function search() {
    const matches = index.genes.map(geneMatcher(byId("search").value.trim()));
    found = sorted.filter((row) => matches[edges.source[row]] || matches[edges.target[row]]);
    show(0);
  }

  // Genes are numbered in the order of their names, so they sort as numbers too.
  function sortBy(column, header) {
    const before = header.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : ["source", "target", "p", "q"].includes(column);
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const values = edges[column];
    sorted = everyRow.toSorted((a, b) =>
      Number.isNaN(values[a]) - Number.isNaN(values[b]) || (ascending ? 1 : -1) * (values[a] - values[b]));
    search();
  }

  const headers = columns.map((column, place) => {
    const button = element("button", { onclick: () => sortBy(column, headers[place]) }, scoreLabel(column));
    return element("th", { className: place < 2 ? "text" : "" }, button);
  });
  byId("table").tHead.rows[0].append(...headers);
  byId("search").oninput = search;
  byId("previous").onclick = () => show(first - PAGE_ROWS);
  byId("next").onclick = () => show(first + PAGE_ROWS);
  search();
  return (gene) => {
    byId("search").value = `"${gene}"`;
    search();
  };
}
