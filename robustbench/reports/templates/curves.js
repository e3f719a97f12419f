// Draws the charts of charts.py, with the values at one noise level written under each plot.

const FRAME = { width: 260, height: 190, left: 46, right: 252, top: 6, bottom: 156 };
const MARKER_RADIUS = 3.2;

function marker({ marker: corners, colour }, x, y) {
  if (!corners.length) return svg("circle", { cx: x, cy: y, r: MARKER_RADIUS, fill: colour });
  const points = corners.map(([across, down]) => `${x + MARKER_RADIUS * across},${y + MARKER_RADIUS * down}`);
  return svg("polygon", { points: points.join(" "), fill: colour });
}

function stroke({ colour, dashes }, points) {
  const pattern = dashes.map((length) => 1.8 * length).join(" ") || "none";
  return svg("polyline", { points, fill: "none", stroke: colour, "stroke-width": 1.8, "stroke-dasharray": pattern });
}

const swatch = (style) =>
  svg("svg", { width: 30, height: 12, "aria-hidden": true }, stroke(style, "0,6 26,6"), marker(style, 13, 6));

const share = (axis, value) => (value - axis.low) / (axis.high - axis.low);
const xOf = (panel, value) => FRAME.left + (FRAME.right - FRAME.left) * share(panel.x, value);
const yOf = (panel, value) => FRAME.bottom - (FRAME.bottom - FRAME.top) * share(panel.y, value);

function drawAxes(panel) {
  const middle = (FRAME.top + FRAME.bottom) / 2;
  return [
    svg("text", { x: (FRAME.left + FRAME.right) / 2, y: FRAME.height - 4 }, panel.x.label),
    svg("text", { transform: `translate(10 ${middle}) rotate(-90)` }, panel.y.label),
    ...panel.x.ticks.map(([value, label]) => svg("text", { x: xOf(panel, value), y: FRAME.bottom + 14 }, label)),
    ...panel.y.ticks.flatMap(([value, label]) => [
      svg("path", { d: `M${FRAME.left} ${yOf(panel, value)}H${FRAME.right}`, stroke: value ? "#e4e4e4" : "#777" }),
      svg("text", { x: FRAME.left - 3, y: yOf(panel, value) + 3, class: "end" }, label),
    ]),
  ];
}

function drawSeries(panel, { style, points }) {
  const path = (column) =>
    points.filter((point) => point[column] != null).map((point) => [xOf(panel, point[0]), yOf(panel, point[column])]);
  const highestSeeds = path(5);
  return [
    svg("polygon", { points: [...path(2), ...path(3).reverse()].join(" "), fill: style.colour, opacity: 0.18 }),
    stroke(style, path(1).join(" ")),
    ...path(4).map((lowest, i) => svg("path", { d: `M${lowest}L${highestSeeds[i]}`, stroke: style.colour, class: "seeds" })),
    ...path(1).map(([x, y]) => marker(style, x, y)),
  ];
}

function pointText([, value, low, high, lowestSeed, highestSeed], { decimals, perCent }) {
  const show = (number) =>
    (perCent === undefined ? number.toFixed(decimals) : `${(100 * number).toFixed(1)}%`).replace("-", "−");
  if (value === null) return "n/a";
  const bounds = low === high ? "" : ` [${show(low)}, ${show(high)}]`;
  const seeds = lowestSeed == null ? "" : `, seeds ${show(lowestSeed)} to ${show(highestSeed)}`;
  return show(value) + bounds + seeds;
}

// A plot is a slider over the noise levels, so that touch, the mouse and the keyboard all reach its values.
function listenToPlot(plot, panel) {
  const last = data.levels.length - 1;
  const moveTo = (position) => change({ at: data.levels[Math.max(0, Math.min(last, position))] }, plot, "at");
  plot.addEventListener("keydown", (event) => {
    const now = Number(plot.getAttribute("aria-valuenow"));
    const moves = { ArrowLeft: now - 1, ArrowDown: now - 1, ArrowRight: now + 1, ArrowUp: now + 1, Home: 0, End: last };
    if (!(event.key in moves) || event.altKey || event.metaKey) return;
    event.preventDefault();
    moveTo(moves[event.key]);
  });
  const point = (event) => {
    const box = plot.getBoundingClientRect();
    const x = ((event.clientX - box.left) * FRAME.width) / box.width;
    const distances = data.levels.map((p) => Math.abs(xOf(panel, p) - x));
    const nearest = distances.indexOf(Math.min(...distances));
    if (nearest !== Number(plot.getAttribute("aria-valuenow"))) moveTo(nearest);
  };
  plot.addEventListener("click", point);
  plot.addEventListener("pointermove", (event) => event.buttons && point(event));
}

function drawPanel(panel) {
  const explanation = data.noises.find((noise) => noise.label === panel.title).explanation;
  const caption = html("figcaption", {}, panel.title, html("small", {}, explanation));
  if (!panel.series.length) return html("figure", {}, caption, html("p", { class: "note" }, panel.note));
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${FRAME.width} ${FRAME.height}`, "aria-hidden": true },
    ...drawAxes(panel),
    svg("path", { class: "cursor", stroke: "#555", "stroke-dasharray": "2 2" }),
    ...panel.series.flatMap((series) => drawSeries(panel, series)),
  );
  const slider = { role: "slider", tabindex: 0, "aria-valuemin": 0, "aria-valuemax": data.levels.length - 1 };
  const label = `Noise level at which to read ${panel.y.label} under ${panel.title}`;
  const plot = html("div", { class: "plot", "aria-label": label, ...slider }, drawing);
  listenToPlot(plot, panel);
  return html("figure", {}, caption, plot, html("ul", { class: "readout" }));
}

function showValues(figure, panel, position, format) {
  const p = data.levels[position];
  const values = panel.series.map((series) => `${series.label}: ${pointText(series.points[position], format)}`);
  figure.querySelector(".cursor").setAttribute("d", `M${xOf(panel, p)} ${FRAME.top}V${FRAME.bottom}`);
  filled(figure.querySelector(".plot"), { "aria-valuenow": position, "aria-valuetext": `p = ${p}. ${values.join("; ")}` }, []);
  figure.querySelector(".readout").replaceChildren(
    html("li", { class: "note" }, `At p = ${p}:`),
    ...panel.series.map((series, i) => html("li", {}, swatch(series.style), values[i])),
  );
}

const middleLevel = Math.ceil((data.levels.length - 1) / 3);

renderers.push(() => {
  const position = chosenLevel("at", middleLevel);
  for (const plots of all("[data-chart]").filter((each) => !each.closest("[hidden]"))) {
    const { panels } = data.charts[plots.dataset.chart];
    if (!plots.children.length) plots.append(...panels.map(drawPanel));
    for (const [i, panel] of panels.entries()) {
      if (panel.series.length) showValues(plots.children[i], panel, position, plots.dataset);
    }
  }
});
