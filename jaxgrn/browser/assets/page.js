// Helpers for the page itself. A report's scripts are joined into one module.

const byId = (id) => document.getElementById(id);
const index = JSON.parse(byId("index").textContent);
const range = (length) => Array.from({ length }, (_, i) => i);
const grouped = (count) => count.toLocaleString("en-US");
const arrowed = (source, target) => `${source} → ${target}`;
const isShare = (score) => score === "es" || score === "ers";
const scoreLabel = (score) => (/^(iw|nw|es|ers)$/.test(score) ? score.toUpperCase() : score);

// Strings among the children become text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function spelt(value, score) {
  if (!Number.isFinite(value)) return "–";
  if (isShare(score)) return value.toFixed(3);
  if (value === 0) return "0";
  return Math.abs(value) < 1e-3 ? value.toExponential(1) : value.toPrecision(3);
}

const textCell = (text) => element("td", { className: "text", title: text }, text);

function scoreCell(value, score) {
  const cell = element("td", {}, spelt(value, score));
  if (isShare(score) && Number.isFinite(value)) {
    const colour = CONFIDENCE.at(value > 0.5 ? -2 : 1)[1];
    cell.style.background = `color-mix(in srgb, ${colour} ${90 * Math.abs(value - 0.5)}%, white)`;
  }
  return cell;
}

// Runs the updates one after another, and shows a failure in place of a stale page.
let updates = Promise.resolve();
let waiting = 0;
function update(draw) {
  waiting += 1;
  document.body.setAttribute("aria-busy", true);
  updates = updates
    .then(draw)
    .then(() => "", (error) => {
      console.error(error);
      return `This report cannot be shown (${error.message}). It needs a browser from 2023 or later, and the whole file.`;
    })
    .then((message) => {
      byId("status").textContent = message;
      waiting -= 1;
      document.body.setAttribute("aria-busy", waiting > 0);
    });
}
