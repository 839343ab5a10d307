// The null checks.

function drawHistogram(counts, chanceShares) {
  const width = 1 / counts.length;
  const total = counts.reduce((a, b) => a + b);
  const bars = {
    type: "bar", x: counts.map((_, i) => (i + 0.5) * width), y: counts, marker: { color: "#7db7dc" }, hoverinfo: "text",
    hovertext: counts.map((n, i) => `${grouped(n)} with p from ${(i * width).toFixed(2)} to ${((i + 1) * width).toFixed(2)}`),
  };
  const chance = {
    x: counts.flatMap((_, i) => [i * width, (i + 1) * width]),
    y: chanceShares.flatMap((share) => [share * total, share * total]),
    mode: "lines", line: { color: INK, width: 1.5, dash: "dash" }, hoverinfo: "skip",
  };
  return chart("histogram", [bars, chance], { xaxis: axis("p", { range: [0, 1] }), yaxis: axis("edges"), bargap: 0.06 });
}

function drawDots({ columns: { source, target, iw, nw, es }, total, correlation }) {
  const sample = iw.length < total ? `${grouped(iw.length)} of ${grouped(total)} edges are drawn, picked at random. ` : "";
  byId("dots-note").textContent = `${sample}The correlation over all edges is ${correlation?.toPrecision(2) ?? "undefined"}.`;
  const colours = es && { color: es, colorscale: CONFIDENCE, cmin: 0, cmax: 1, colorbar: { ...COLOUR_BAR, title: { text: "ES" } } };
  const dots = {
    x: nw, y: iw, mode: "markers", hoverinfo: "text",
    text: iw.map((_, i) => `${plain(arrowed(source[i], target[i]))}<br>IW ${spelt(iw[i])}<br>NW ${spelt(nw[i])}`),
    marker: { size: iw.length > 500 ? 5 : 8, color: BLUE, line: { width: 0.4, color: GREY }, ...colours },
  };
  return chart("dots", [dots], { xaxis: axis("NW, mean null weight"), yaxis: axis("IW, inferred weight") });
}
