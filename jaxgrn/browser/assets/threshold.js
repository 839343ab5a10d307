// The network of the edges that pass a threshold on one score.

const MAX_LABELLED = 120;
const FIRST_EDGES = 25; // Drawn at first, for a score with no customary threshold.
const SIGN_STYLES = [
  { sign: 1, name: "positive", color: BLUE },
  { sign: -1, name: "negative", color: VERMILION, dash: "dash" },
  { sign: 0, name: "no sign", color: GREY },
];

function drawNetwork(edges, rows, places, onGene) {
  const ends = (row) => [edges.source[row], edges.target[row]];
  const genes = [...new Set(rows.flatMap(ends))];
  const roomy = genes.length <= 40;
  const size = roomy ? 13 : 8;
  const lines = SIGN_STYLES.map((style) => {
    const own = rows.filter((row) => (Math.sign(edges.sign?.[row]) || 0) === style.sign);
    const look = { ...style, width: roomy ? 1.6 : 1, standoff: size / 2 + 1 };
    return arrows(own.map((row) => ends(row).map((gene) => places[gene])), look);
  });
  // Nearer the target, so that an edge and its reverse each have their own hover.
  const nearHead = (i) => rows.map((row) => 0.35 * places[edges.source[row]][i] + 0.65 * places[edges.target[row]][i]);
  const hovers = {
    x: nearHead(0), y: nearHead(1), mode: "markers", marker: { opacity: 0, color: INK }, showlegend: false, hoverinfo: "text",
    text: rows.map((row) => [
      plain(arrowed(...ends(row).map((gene) => index.genes[gene]))),
      ...index.rankings.map(({ score }) => `${scoreLabel(score)} ${spelt(edges[score][row], score)}`),
    ].join("<br>")),
  };
  const nodes = {
    x: genes.map((gene) => places[gene][0]), y: genes.map((gene) => places[gene][1]),
    text: genes.map((gene) => plain(index.genes[gene])), customdata: genes, hoverinfo: "text",
    mode: genes.length <= MAX_LABELLED ? "markers+text" : "markers", showlegend: false, cliponaxis: false,
    textposition: "top center", textfont: { size: roomy ? 12 : 10, shadow: "auto" },
    marker: { size, color: "white", line: { width: 1.5, color: INK } },
  };
  // The view holds the whole layout, so that genes stay put as edges are added.
  const extent = (i) => {
    const all = Object.values(places).map((place) => place[i]);
    const [low, high] = [Math.min(...all), Math.max(...all)];
    const margin = 0.06 * (high - low) + 0.1;
    return { visible: false, range: [low - margin, high + margin] };
  };
  const layout = { xaxis: extent(0), yaxis: { ...extent(1), ...SAME_SCALE }, showlegend: true, legend: LEGEND };
  return chart("network", [...lines, hovers, nodes], layout, ({ customdata }) => {
    if (customdata !== undefined) onGene(index.genes[customdata]);
  });
}

function setUpThreshold(edges, onGene) {
  const [menu, slider, box] = ["ranking", "slider", "threshold"].map(byId);
  let ranking, stops, threshold;
  const passes = (value) => (ranking.lowIsBest ? value <= threshold : value >= threshold);

  function draw() {
    const { score, lowIsBest, rows, layouts } = ranking;
    const values = edges[score];
    const count = values.filter(passes).length;
    const drawn = rows.filter((row) => passes(values[row]));
    // Cut edges have the worst q, so they can pass on q only if every kept edge does.
    const isExact = !index.isCut || (score === "q" && count < values.length);
    const rule = `${scoreLabel(score)} ${lowIsBest ? "≤" : "≥"} ${spelt(threshold, score)}`;
    byId("passing").textContent = count
      ? `${isExact ? "" : "At least "}${grouped(count)} ${count === 1 ? "edge has" : "edges have"} ${rule}` +
        (drawn.length < count ? `; the best ${drawn.length} are drawn.` : ".")
      : `No edge here has ${rule}. Loosen the threshold to see the best ones.`;
    return drawNetwork(edges, drawn, layouts.find(([most]) => most >= drawn.length)[1], onGene);
  }

  function setThreshold(value, from) {
    threshold = value;
    if (from !== box) box.value = Number(value.toPrecision(3));
    if (from !== slider) slider.value = stops.filter(passes).length - 1;
    // A dragged slider outruns the drawing, so thresholds that it has left are skipped.
    update(() => value === threshold && draw());
  }

  function chooseRanking() {
    ranking = index.rankings[menu.selectedIndex];
    const values = ranking.rows.map((row) => edges[ranking.score][row]);
    stops = [...new Set(values)];
    // The place before the first stop is for a threshold that no edge passes.
    Object.assign(slider, { min: -1, max: stops.length - 1 });
    byId("bound").textContent = ranking.lowIsBest ? "At most" : "At least";
    setThreshold(ranking.lowIsBest ? index.defaultQ : values.slice(0, FIRST_EDGES).at(-1));
  }

  menu.append(...index.rankings.map(({ score }) => element("option", {}, scoreLabel(score))));
  menu.onchange = chooseRanking;
  slider.oninput = () => setThreshold(stops[Math.max(slider.valueAsNumber, 0)], slider);
  box.oninput = () => Number.isFinite(box.valueAsNumber) && setThreshold(box.valueAsNumber, box);
  chooseRanking();
}
