// Draws each chart as it comes into view, and links the tables to the charts.
"use strict";

const pending = new Map();
const watcher = new IntersectionObserver(
  entries => entries.filter(entry => entry.isIntersecting).forEach(entry => drawNow(entry.target)),
  {rootMargin: "400px"});

function drawLater(plot, draw) {
  pending.set(plot, draw);
  watcher.observe(plot);
}

function drawNow(plot) {
  const draw = pending.get(plot);
  pending.delete(plot);
  watcher.unobserve(plot);
  return draw?.();
}

function drawSides(plot, axis, {name, points, means}) {
  const sides = points.map(unpack), colours = ["#7b848e", SIGNAL], at = written(axis, sides[1].x[0]);
  const range = rangeOf(sides.flatMap(side => side.y));
  const traces = sides.flatMap(({x, y}, k) => {
    const line = {x: Array.from(x, t => written(axis, t)), y: Array.from(y, v => Number.isNaN(v) ? null : v)};
    return [
      {...line, mode: "lines", line: {color: colours[k], width: 1}, hoverinfo: "x+y"},
      {...isolated(line), mode: "markers", marker: {color: colours[k], size: 4}, hoverinfo: "skip"},
      {x: [line.x[0], line.x.at(-1)], y: [means[k], means[k]], mode: "lines", hoverinfo: "skip",
       line: {color: INK, width: 1.5, dash: "dash"}},
      offScale(line, range),
    ];
  });
  const caption = (text, xanchor) => ({text, x: at, y: 1, yref: "paper", xanchor, yanchor: "bottom", showarrow: false});
  return Plotly.newPlot(plot, traces, {
    ...LAYOUT, showlegend: false, dragmode: false, margin: {l: 48, r: 8, t: 22, b: 36},
    xaxis: {...timeAxis(axis), nticks: 5, fixedrange: true},
    yaxis: {title: {text: name, standoff: 4}, range, gridcolor: GRID, zeroline: false, automargin: true, fixedrange: true},
    shapes: [{type: "line", x0: at, x1: at, y0: 0, y1: 1, yref: "paper", line: {color: CHANGE, width: 2}}],
    annotations: [caption("before ", "right"), caption(" after", "left")],
  }, CONFIG);
}

async function drawCurves(plot, {data, layout}, onTrace) {
  for (const name of ["xaxis", "yaxis"]) Object.assign(layout[name], {gridcolor: GRID, zeroline: false, automargin: true});
  const legend = {orientation: "h", y: 1.02, yanchor: "bottom", maxheight: 0.3};
  await Plotly.newPlot(plot, data, {...LAYOUT, dragmode: DRAG, legend, margin: {l: 52, r: 8, t: 8, b: 48}, ...layout}, CONFIG);
  plot.on("plotly_click", ({points: [point]}) => onTrace(point.data.meta));
}

function setUp(section, outline, points) {
  const rows = [...section.querySelectorAll("tr[data-mark], tr[data-trace]")];
  const curves = [...section.querySelectorAll(".curves .plot")];
  const choose = row => {
    for (const other of rows) other.removeAttribute("aria-current");
    row?.setAttribute("aria-current", "true");
    return row;
  };
  const reveal = element => element?.scrollIntoView({block: "nearest"});
  const stress = name => Promise.all(curves.map(async plot => {
    await drawNow(plot);
    await Plotly.restyle(plot, {opacity: plot.data.map(t => name === null || t.meta === name ? 1 : 0.15)});
  }));

  let timeline;
  if (outline.axis) {
    const onMark = number => reveal(choose(rows.find(row => row.dataset.mark === String(number))));
    timeline = new Timeline(section.querySelector(".timeline"), outline, points, onMark);
    drawLater(timeline.plot, () => timeline.show());
    section.querySelectorAll(".sides .plot").forEach((plot, k) =>
      drawLater(plot, () => drawSides(plot, outline.axis, outline.sides[k])));
  }
  curves.forEach((plot, k) => drawLater(plot, () => drawCurves(plot, outline.figures[k], name => {
    reveal(choose(rows.find(row => row.dataset.trace === name)));
    stress(name);
  })));
  for (const row of rows) {
    row.addEventListener("click", () => {
      if (row.dataset.mark !== undefined) {
        timeline.focus(Number(choose(row).dataset.mark));
        timeline.figure.scrollIntoView({block: timeline.figure.offsetHeight > innerHeight ? "start" : "nearest"});
      } else {
        stress(choose(row.hasAttribute("aria-current") ? null : row)?.dataset.trace ?? null);
        reveal(curves[0]);
      }
    });
  }
}

{
  const [outlines, points] = ["outlines", "points"].map(id => JSON.parse(document.getElementById(id).textContent));
  document.querySelectorAll(".result").forEach((section, k) => setUp(section, outlines[k], points[k]));
  addEventListener("beforeprint", () => [...pending.keys()].forEach(drawNow));
}
