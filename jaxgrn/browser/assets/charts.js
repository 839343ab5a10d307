// What the charts share. The colours stay distinct in the common kinds of colour blindness.

const INK = "#1f2933";
const GREY = "#8b95a1";
const BLUE = "#0072b2";
const VERMILION = "#d55e00";
const CONFIDENCE = [[0, "#8c3a04"], [0.25, "#e69f00"], [0.5, "#f7f7f7"], [0.75, "#4a9bd1"], [1, "#08386b"]];
const COLOUR_BAR = { thickness: 10, outlinewidth: 0, xpad: 4, ypad: 0 };
const LEGEND = { orientation: "h", x: 0, y: 1, yanchor: "bottom" };

// Plotly reads some HTML in labels and hovers, so every name goes through this.
const plain = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const axis = (title, more = {}) => ({
  title: { text: title, standoff: 6 }, automargin: true, zeroline: false, gridcolor: "#eef1f4", ...more,
});

async function chart(id, traces, layout, onClick) {
  const common = {
    font: { family: "system-ui, sans-serif", size: 12, color: INK },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    hovermode: "closest",
    showlegend: false,
  };
  // The buttons are listed, since some of Plotly's own lead to its website.
  const buttons = layout.xaxis.fixedrange ? ["toImage"] : ["toImage", "zoom2d", "pan2d", "resetScale2d"];
  const config = { responsive: true, displaylogo: false, modeBarButtons: [buttons] };
  byId(id).classList.add("chart");
  const drawn = await Plotly.react(id, traces, { ...common, ...layout }, config);
  drawn.removeAllListeners("plotly_click");
  if (onClick) drawn.on("plotly_click", (event) => onClick(event.points[0]));
}

// Plotly does not turn arrowheads when a chart changes shape, so networks keep theirs.
const SAME_SCALE = { scaleanchor: "x" };

// Edges, each a pair of places, with heads that stop `standoff` pixels short.
function arrows(edges, { color, width = 1.5, dash = "solid", standoff, name }) {
  const along = (i) => edges.flatMap(([from, to]) => [from[i], to[i], null]);
  const size = edges.flatMap(() => [0, 6 + 2.5 * width, 0]);
  return {
    name, x: along(0), y: along(1), mode: "lines+markers", hoverinfo: "skip",
    line: { color, width, dash },
    marker: { color, size, symbol: "arrow", angleref: "previous", standoff, opacity: 1, line: { width: 0 } },
  };
}
