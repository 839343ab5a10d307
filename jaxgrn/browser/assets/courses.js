// A sweep's network, and its trajectories at one point.

const NODES = {
  A: { place: [-1, 2], color: BLUE, symbol: "circle" },
  B: { place: [1, 2], color: "#e69f00", symbol: "square" },
  C: { place: [0, 1], color: "#009e73", symbol: "diamond" },
  D: { place: [-1, 0], color: "#cc79a7", symbol: "triangle-up" },
  E: { place: [1, 0], color: "#56b4e9", symbol: "triangle-down" },
  [index.hidden]: { place: [0, 3], color: GREY },
};

function drawMotif(genes, trueEdges, chosen, chosenIsTrue) {
  // Each edge keeps to its own side, clear of its reverse.
  const places = (edge) => {
    const [[x0, y0], [x1, y1]] = edge.map((gene) => NODES[gene].place);
    const aside = 0.06 / Math.hypot(x1 - x0, y1 - y0);
    const [dx, dy] = [aside * (y1 - y0), aside * (x0 - x1)];
    return [[x0 + dx, y0 + dy], [x1 + dx, y1 + dy]];
  };
  const nodes = {
    x: genes.map((gene) => NODES[gene].place[0]),
    y: genes.map((gene) => NODES[gene].place[1]),
    text: genes, mode: "markers+text", hoverinfo: "skip",
    marker: { size: 28, color: "white", line: { width: 3, color: genes.map((gene) => NODES[gene].color) } },
  };
  const traces = [
    arrows(trueEdges.map(places), { color: GREY, standoff: 16 }),
    arrows([places(chosen)], { color: INK, width: 3, dash: chosenIsTrue ? "solid" : "dot", standoff: 16 }),
    nodes,
  ];
  const hidden = { visible: false, fixedrange: true };
  return chart("motif-chart", traces, {
    xaxis: { ...hidden, range: [-1.4, 1.4] },
    yaxis: { ...hidden, ...SAME_SCALE, range: [-0.4, genes.includes(index.hidden) ? 3.4 : 2.4] },
  });
}

// `at` holds the place of each factor's chosen level, and `level` gives that level.
async function drawCourses(at, level, point, ends) {
  const note = byId("courses-note");
  if (!index.courses) {
    note.textContent = "This result has no trajectories.";
    return;
  }
  const { block, times, genes, spans, stimuli } = index.courses;
  const arrays = await readBlock(["courses", ...block.map((factor) => at[factor])].join("-"));
  const noise = level("noise");
  const errors = noise > 0 && "error.low" in arrays ? readRow(arrays, "error", 0) : null;
  const traces = genes.flatMap((gene, g) => {
    const row = point * genes.length + g;
    const clean = readRow(arrays, "level", row);
    const { color, symbol } = NODES[gene];
    const isEnd = ends.includes(gene);
    const common = { x: times, name: gene, legendgroup: gene, yhoverformat: ".4g" };
    const seen = errors ? clean.map((y, t) => y * (1 + noise * errors[row * times.length + t])) : clean;
    return [
      { ...common, y: clean, mode: "lines", line: { color, width: isEnd ? 3 : 1 }, showlegend: false, hoverinfo: "skip" },
      { ...common, y: seen, mode: "markers", marker: { color, symbol, size: isEnd ? 8 : 6 } },
    ];
  });
  const stimulus = stimuli[at.profile];
  if (stimulus) {
    traces.push({
      x: times, y: stimulus, mode: "lines", line: { color: GREY, dash: "dot", width: 1.5 },
      name: level("hidden_node") ? `stimulus (${index.hidden})` : "stimulus",
    });
  }
  const span = spans[level("interval")];
  const unused = [[times[0], span[0]], [span.at(-1), times.at(-1)]].filter(([from, to]) => from < to);
  note.textContent = [
    errors ? "Marks are the noisy data that the method saw, and lines are noise-free." : "Levels are noise-free.",
    unused.length ? "The shaded times were not used." : "",
    stimulus ? "" : "The stimulus is not drawn, since a result does not keep a custom profile's shape.",
    "Double-click a node in the legend to see it alone.",
  ].join(" ");
  await chart("courses", traces, {
    xaxis: axis("time"), yaxis: axis("level"), showlegend: true, legend: LEGEND, hovermode: "x unified",
    shapes: unused.map(([x0, x1]) => ({
      type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, fillcolor: GREY, opacity: 0.16, line: { width: 0 },
    })),
  });
}
