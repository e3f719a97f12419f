// Shows each panel of a drawn chart on its own, with a cursor, and writes the values at the cursor under it.

const swatch = ({ colour, sign, dashes }) =>
  html("span", { class: "swatch", "data-sign": sign, style: `color: ${colour}; --dashes: ${dashes}`, "aria-hidden": true });

function pointText([, value, low, high, lowestSeed, highestSeed], { decimals, unit }) {
  const show = (number) => number.toFixed(decimals).replace("-", "−") + unit;
  if (value === null) return "n/a";
  const bounds = low === high || low === null ? "" : ` [${show(low)}, ${show(high)}]`;
  const seeds = lowestSeed == null ? "" : `, seeds ${show(lowestSeed)} to ${show(highestSeed)}`;
  return show(value) + bounds + seeds;
}

const along = (axis, value) => (value - axis.low) / (axis.high - axis.low);

// A plot is a slider over the noise levels, so that touch, the mouse and the keyboard all reach its values.
function listenToPlot(plot, axis) {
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
    const box = plot.querySelector(".track").getBoundingClientRect();
    const distances = data.levels.map((p) => Math.abs(box.left + box.width * along(axis, p) - event.clientX));
    const nearest = distances.indexOf(Math.min(...distances));
    if (nearest !== Number(plot.getAttribute("aria-valuenow"))) moveTo(nearest);
  };
  plot.addEventListener("click", point);
  plot.addEventListener("pointermove", (event) => event.buttons && point(event));
}

function showValues(plot, panel, position) {
  const p = data.levels[position];
  const values = panel.series.map((series) => `${series.label}: ${pointText(series.points[position], panel.y)}`);
  plot.style.setProperty("--cursor", `${100 * along(panel.x, p)}%`);
  filled(plot, { "aria-valuenow": position, "aria-valuetext": `p = ${p}. ${values.join("; ")}` }, []);
  plot.nextElementSibling.replaceChildren(
    html("li", { class: "note" }, `At p = ${p}:`),
    ...panel.series.map((series, i) => html("li", {}, swatch(series.style), values[i])),
  );
}

const middleLevel = Math.ceil((data.levels.length - 1) / 3);

// A chart is unpacked when it first comes into view.
renderers.push(() => {
  for (const chart of all("[data-chart]").filter((each) => !each.closest("[hidden]"))) {
    const plots = all(".plot", chart);
    const panels = data.charts[chart.dataset.chart].panels.filter((panel) => panel.series.length);
    if (!chart.dataset.started) {
      chart.dataset.started = true;
      plots.forEach((plot, i) => listenToPlot(plot, panels[i].x));
      svgAddress(chart.querySelector("[data-svg]").dataset.svg).then((src) => {
        for (const plot of plots) plot.prepend(html("img", { src, alt: "", draggable: false }));
      });
    }
    plots.forEach((plot, i) => showValues(plot, panels[i], chosenLevel("at", middleLevel)));
  }
});
