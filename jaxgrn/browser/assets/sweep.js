// The page of a sweep: the choice of levels, the landscapes, and one point's scores.

const SCORES = ["iw", "nw", "es", "ers"];
const FACTORS = {
  method: "Method", motif: "Motif", gate: "Gate", stimulated: "Stimulus to", profile: "Profile",
  hidden_node: "Hidden node", noise: "Noise", interval: "Interval",
};
const UNSAID = { profile: "step", hidden_node: "no" }; // If they are the only level.
const { levels } = index;
const edges = levels.source
  .flatMap((source, s) => levels.target.map((target, t) => ({ s, t, ends: [source, target] })))
  .filter(({ ends }) => ends[0] !== ends[1]);
const menus = {};
let choices = 0;

function levelLabel(level) {
  if (typeof level === "boolean") return level ? "yes" : "no";
  return typeof level === "number" ? String(Number(level.toPrecision(3))) : level;
}

function addMenu(parent, name, title, labels, first = 0) {
  const options = labels.map((label) => element("option", {}, label));
  menus[name] = element("select", { id: name, disabled: labels.length < 2, onchange: () => choose({}) }, ...options);
  menus[name].selectedIndex = first;
  const label = element("label", {}, element("span", {}, ...title), menus[name]);
  if (labels.length > 1 || labels[0] !== UNSAID[name]) byId(parent).append(label);
}

function choose(places) {
  for (const [name, place] of Object.entries(places)) menus[name].selectedIndex = place;
  // A held arrow key outruns the drawing, so choices that it has left are skipped.
  const choice = ++choices;
  update(() => choice === choices && draw());
}

// The axes count points, since k may be spaced in any way, and may be 0.
function kineticAxis(name) {
  const count = levels[name].length;
  const tickvals = range(count).filter((i) => i % Math.ceil(count / 5) === 0);
  const ticktext = tickvals.map((i) => levelLabel(levels[name][i]));
  return axis(`k<sub>${name.at(-1).toUpperCase()}</sub>`, {
    tickvals, ticktext, ticks: "outside", ticklen: 3, range: [-0.5, count - 0.5], showgrid: false, fixedrange: true,
  });
}

function drawLandscape(score, values, heaviest, at) {
  const overGrid = (cell) =>
    levels.k_b.map((_, b) => levels.k_a.map((_, a) => cell(values[a * levels.k_b.length + b], a, b)));
  const trace = {
    type: "heatmap",
    z: overGrid((value) => (Number.isNaN(value) ? null : value)),
    text: overGrid((value, a, b) =>
      `${scoreLabel(score)} ${spelt(value, score)}<br>k<sub>A</sub> ${levelLabel(levels.k_a[a])}, k<sub>B</sub> ${levelLabel(levels.k_b[b])}`),
    hoverinfo: "text",
    zmin: 0,
    zmax: isShare(score) ? 1 : heaviest || 1,
    colorscale: isShare(score) ? CONFIDENCE : "Viridis",
    colorbar: { ...COLOUR_BAR, ...(isShare(score) && { tickvals: [0, 0.25, 0.5, 0.75, 1] }) },
  };
  const outline = (color, width) => ({
    type: "rect", x0: at.k_a - 0.5, x1: at.k_a + 0.5, y0: at.k_b - 0.5, y1: at.k_b + 0.5, line: { color, width },
  });
  const layout = {
    xaxis: kineticAxis("k_a"), yaxis: kineticAxis("k_b"), plot_bgcolor: "#b9bec5",
    shapes: [outline("white", 4), outline("black", 2)],
  };
  return chart(score, [trace], layout, ({ x, y }) => choose({ k_a: x, k_b: y }));
}

// Unlike `scrollIntoView`, this leaves the page where it is.
function reveal(row, box) {
  const isSeen = row.offsetTop - box.scrollTop >= row.offsetHeight &&
    row.offsetTop + row.offsetHeight <= box.scrollTop + box.clientHeight;
  if (!isSeen) box.scrollTop = row.offsetTop - box.clientHeight / 2;
}

function listScores(at, scoresOf, isTrue, exists) {
  const rows = edges.map((edge, place) => {
    const row = element("tr", { onclick: () => choose({ edge: place }), hidden: !edge.ends.every(exists) },
      textCell(arrowed(...edge.ends)), textCell(isTrue(edge) ? "✓" : ""),
      ...SCORES.map((score) => scoreCell(scoresOf(score, edge), score)));
    row.setAttribute("aria-current", place === at.edge);
    return row;
  });
  byId("scores").tBodies[0].replaceChildren(...rows);
  reveal(rows[at.edge], byId("scores").parentElement);
}

async function draw() {
  const at = Object.fromEntries(Object.entries(menus).map(([name, menu]) => [name, menu.selectedIndex]));
  const level = (name) => levels[name][at[name]];
  const arrays = await readBlock(["scores", ...index.scoreBlock.map((factor) => at[factor])].join("-"));
  const landscape = (score, { s, t }) =>
    readRow(arrays, score, ((s * levels.target.length + t) * levels.motif.length + at.motif) * levels.gate.length + at.gate);
  const exists = (gene) => gene !== index.hidden || level("hidden_node");
  // The stimulus causes the nodes that it reaches, though no motif lists those edges.
  const isTrue = ({ s, t, ends: [source, target] }) =>
    source === index.hidden
      ? exists(source) && level("stimulated").includes(target)
      : index.truth[at.motif][s][t];
  const edge = edges[at.edge];
  const point = at.k_a * levels.k_b.length + at.k_b;

  const shown = Object.fromEntries(SCORES.map((score) => [score, landscape(score, edge)]));
  // IW and NW share a scale, so that they can be compared by eye.
  const weights = [...shown.iw, ...shown.nw].filter(Number.isFinite);
  const heaviest = weights.reduce((a, b) => Math.max(a, b), 0);
  const verdict = `${isTrue(edge) ? "a true edge" : "not an edge"} of ${level("motif")}`;
  byId("edge-title").replaceChildren(
    `${arrowed(...edge.ends)} `, element("small", {}, verdict, weights.length ? "" : "; it has no scores here"),
  );

  listScores(at, (score, other) => landscape(score, other)[point], isTrue, exists);

  const genes = [...new Set([...levels.source, ...levels.target])].filter(exists);
  await Promise.all([
    ...SCORES.map((score) => drawLandscape(score, shown[score], heaviest, at)),
    drawMotif(genes, edges.filter(isTrue).map(({ ends }) => ends), edge.ends, isTrue(edge)),
    drawCourses(at, level, point, edge.ends),
  ]);
}

for (const [name, title] of Object.entries(FACTORS)) {
  addMenu("factors", name, [title], levels[name].map(levelLabel));
}
const firstTrue = edges.findIndex(({ s, t }) => index.truth[0][s][t]);
addMenu("factors", "edge", ["Edge"], edges.map(({ ends }) => arrowed(...ends)), Math.max(firstTrue, 0));
for (const name of ["k_a", "k_b"]) {
  const title = ["k", element("sub", {}, name.at(-1).toUpperCase())];
  addMenu("point", name, title, levels[name].map(levelLabel), Math.floor(levels[name].length / 2));
}
update(draw);
