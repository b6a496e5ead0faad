// The chart of signals over time. Each zoom redraws it from the stored points, a few to a pixel.
"use strict";

const INK = "#1b1f24", SIGNAL = "#14508c", CHANGE = "#8f2d00", GRID = "#e6e9ed";
// Regimes differ in name, lightness and pattern, and so never in colour alone.
const REGIME_FILLS = ["#e4edf7", "#f0c080", "#b5dcc8", "#c3a9cf", "#f7f0c0", "#aab4bf"];
const REGIME_PATTERNS = ["", "/", ".", "\\", "x", "|"];
const SYMBOLS = {change: "triangle-down", drift: "circle-open", event: "diamond", label: "triangle-up-open", alarm: "star"};
const COLOURS = {change: CHANGE, drift: "#444", event: "#5c2483", label: "#000", alarm: "#000"};
const MOST_RULES = 80, FAR = 10;
const LAYOUT = {font: {family: "system-ui, sans-serif", size: 12, color: INK}, hovermode: "closest"};
const CONFIG = {displayModeBar: false, showSendToCloud: false, showTips: false, responsive: true};
// On a touch screen, a drag must scroll the page.
const DRAG = matchMedia("(pointer: coarse)").matches ? false : "zoom";

function unpack(text) {
  const raw = atob(text), bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
  const all = new Float64Array(bytes.buffer), half = all.length / 2;
  return broken(all.subarray(0, half), all.subarray(half));
}

// A missing value in each hole of the clock, which a line would seem to fill. See plot/legibility.py.
function broken(x, y) {
  const steps = x.subarray(1).map((at, i) => at - x[i]), forward = steps.filter(step => step > 0).sort();
  const least = Math.max(FAR * forward[forward.length >> 1], (x.at(-1) - x[0]) / 300), line = {x: [], y: []};
  x.forEach((at, i) => {
    line.x.push(at);
    line.y.push(y[i]);
    if (steps[i] > Math.max(least, FAR * steps[i - 1], FAR * steps[i + 1])) {
      line.x.push(at + steps[i] / 2);
      line.y.push(NaN);
    }
  });
  return line;
}

// The range of an axis. It leaves out the few values, such as a logger's -9999, that would flatten the rest.
function rangeOf(values, whole = false) {
  let known = Float64Array.from(values.filter(Number.isFinite)).sort();
  const few = Math.max(1, Math.floor(0.02 * known.length)), low = known[few], high = known.at(-1 - few);
  if (!whole && known.length >= 20 && low < high) {
    known = known.filter(y => y >= low - FAR * (high - low) && y <= high + FAR * (high - low));
  }
  const least = known[0] ?? 0, most = known.at(-1) ?? 1;
  const margin = 0.06 * (most - least) || 0.06 * Math.abs(most) || 1;
  return [least - margin, most + margin];
}

// An arrow at the edge for each value beyond the range. The furthest on each side is written out.
function offScale({x, y}, [low, high]) {
  const wild = [...y.keys()].filter(i => y[i] !== null && (y[i] < low || y[i] > high));
  const values = wild.map(i => y[i]), said = values.map(value => `${+value.toPrecision(10)}, off the scale`);
  const furthest = [Math.min(low, ...values), Math.max(high, ...values)].map(end => values.indexOf(end));
  return {
    x: wild.map(i => x[i]), y: values.map(value => value < low ? low : high), name: "off scale", mode: "markers+text",
    marker: {color: INK, size: 8, symbol: values.map(value => value < low ? "triangle-down" : "triangle-up")},
    text: said.map((words, k) => furthest.includes(k) ? words : ""), hovertext: said, hoverinfo: "x+text",
    textposition: wild.map(i => `${y[i] < low ? "top" : "bottom"} ${i < y.length / 2 ? "right" : "left"}`),
    cliponaxis: false,
  };
}

// Plotly would show a number of milliseconds in the reader's time zone, and shows text as written.
function written(axis, x) {
  return axis.dated && x !== null ? new Date(Math.round(x)).toISOString().slice(0, -1) : x;
}

function timeAxis(axis) {
  const hoverformat = axis.dated ? (axis.daily ? "%Y-%m-%d" : "%Y-%m-%d %H:%M:%S.%f") : ".12~g";
  return {type: axis.dated ? "date" : "linear", hoverformat, gridcolor: GRID, zeroline: false,
          tickangle: 0, automargin: true, exponentformat: "none"};
}

// The lowest and highest point in each pixel of the view, and the nearest beyond its edges.
function inView({x, y}, from, to, pixels) {
  const line = {x: [], y: []}, scale = pixels / (to - from);
  const pixelOf = i => Math.max(-1, Math.min(pixels + 1, Math.floor((x[i] - from) * scale)));
  const seen = [];
  for (let start = 0, stop; start < x.length; start = stop) {
    const pixel = pixelOf(start);
    let low = start, high = start;
    for (stop = start + 1; stop < x.length && pixelOf(stop) === pixel; stop++) {
      if (y[stop] < y[low] || Number.isNaN(y[low])) low = stop;
      if (y[stop] > y[high] || Number.isNaN(y[high])) high = stop;
    }
    const inside = pixel >= 0 && pixel <= pixels;
    for (const i of new Set(inside ? [Math.min(low, high), Math.max(low, high)] : [start, stop - 1])) {
      line.x.push(x[i]);
      line.y.push(Number.isNaN(y[i]) ? null : y[i]);
      if (inside) seen.push(y[i]);
    }
  }
  return {line, seen};
}

// A value between missing ones has no line through it, so it needs a dot.
function isolated({x, y}) {
  const alone = (_, i) => y[i] !== null && (y[i - 1] ?? null) === null && (y[i + 1] ?? null) === null;
  return {x: x.filter(alone), y: y.filter(alone)};
}

function uprights(xs, [low, high]) {
  return {x: xs.flatMap(x => [x, x, null]), y: xs.flatMap(() => [low, high, null])};
}

function boxes(spans, [low, high]) {
  return {x: spans.flatMap(([a, b]) => [a, a, b, b, null]),
          y: spans.flatMap(() => [low, high, high, low, null]), fill: "toself", line: {width: 0}};
}

class Timeline {
  constructor(figure, outline, points, onMark) {
    Object.assign(this, {figure, outline, points, onMark, view: null, chosen: null});
    this.plot = figure.querySelector(".plot");
    this.marks = outline.marks.map(([style, at, low, high, text, panels], number) =>
      ({style, at, low, high, text, panels, number}));
    const [first, last] = outline.extent;
    this.extent = [first, last > first ? last : first + 1];
    this.regimeNames = [...new Set(outline.regimes.map(([, name]) => name))].sort();
    for (const button of figure.querySelectorAll("[data-move]")) {
      button.addEventListener("click", () => this.move(button.dataset.move));
    }
  }

  move(how) {
    const [from, to] = this.view ?? this.extent, quarter = (to - from) / 4;
    const [early, late] = {in: [1, -1], out: [-2, 2], left: [-2, -2], right: [2, 2], all: [0, 0]}[how];
    return this.show(how === "all" ? this.extent : [from + early * quarter, to + late * quarter]);
  }

  focus(number) {
    const mark = (this.chosen = this.marks[number]);
    const whole = this.extent[1] - this.extent[0];
    const reach = Math.max(1.5 * Math.abs(mark.high - mark.low), Math.min(150 * this.outline.step, whole / 8));
    return this.show([Math.min(mark.low, mark.at) - reach, Math.max(mark.high, mark.at) + reach]);
  }

  async show([from, to] = this.view ?? this.extent) {
    const [first, last] = this.extent, {axis} = this.outline;
    const width = Math.min(Math.max(to - from, 4 * this.outline.step), last - first);
    from = Math.max(first, Math.min((from + to - width) / 2, last - width));
    this.view = [from, from + width];
    const fresh = !this.panels;
    this.panels ??= this.points.map(unpack);
    const {traces, layout} = this.compose();
    for (const trace of traces) trace.x = trace.x.map(x => written(axis, x));
    const ends = this.view.map(x =>
      axis.dated ? written(axis, x).slice(0, axis.daily ? 10 : 19).replace("T", " ") : +x.toPrecision(7));
    this.figure.querySelector("output").textContent = `Showing ${ends[0]} to ${ends[1]}`;
    await Plotly.react(this.plot, traces, layout, {...CONFIG, doubleClick: false});
    if (fresh) this.listen();
  }

  listen() {
    const {dated} = this.outline.axis;
    const read = end => {
      if (!dated) return end;
      const [day, time = "00:00"] = end.split(/[ T]/);
      return Date.parse(`${day}T${time.padEnd(5, ":00")}Z`);
    };
    this.plot.on("plotly_relayout", change => {
      const zoomed = Object.keys(change).some(key => key.startsWith("xaxis.range"));
      this.show(zoomed ? this.plot.layout.xaxis.range.map(read) : this.view);
    });
    this.plot.on("plotly_doubleclick", () => this.move("all"));
    this.plot.on("plotly_click", ({points: [point]}) => {
      if (point.customdata === undefined) return;
      this.chosen = this.marks[point.customdata];
      this.show();
      this.onMark(point.customdata);
    });
  }

  compose() {
    const {axis, names} = this.outline, [from, to] = this.view;
    const pixels = Math.max(this.plot.clientWidth - 60, 200), height = this.plot.clientHeight - 62;
    const columns = Math.round(pixels / Math.max(1, names.length / 4)), taken = new Set();
    const marks = this.marks.filter(mark => {
      if (Math.max(mark.high, mark.at) < from || Math.min(mark.low, mark.at) > to) return false;
      const key = `${mark.style} ${mark.panels} ${Math.round((mark.at - from) / (to - from) * pixels / 4)}`;
      return !taken.has(key) && taken.add(key);
    });
    const banded = this.outline.regimes.length > 0, top = 1 - (banded ? 56 : 34) / height;
    const layout = {
      ...LAYOUT, showlegend: false, dragmode: DRAG, annotations: [], margin: {l: 52, r: 8, t: 2, b: 60},
      xaxis: {...timeAxis(axis), range: this.view.map(x => written(axis, x)), anchor: `y${names.length + 1}`,
              title: {text: axis.label, standoff: 6}, nticks: Math.round(pixels / 90) + 1},
      yaxis: {domain: [top, 1], range: [banded ? 0 : 22, 56], visible: false, fixedrange: true},
    };
    const traces = [...this.regimeBand(pixels), ...this.pins(marks, pixels)];
    names.forEach((name, panel) => {
      const {line, seen} = inView(this.panels[panel], from, to, columns), yaxis = `y${panel + 2}`;
      const range = rangeOf(seen, panel >= this.outline.signals);  // A score's peaks are its point.
      const upper = top * (1 - panel / names.length) - 20 / height;
      layout[`yaxis${panel + 2}`] = {
        domain: [Math.max(top * (1 - (panel + 1) / names.length), 0), upper], range, fixedrange: true,
        gridcolor: GRID, zeroline: false, nticks: 5, automargin: true, hoverformat: ".10~g"};
      layout.annotations.push({text: `<b>${name}</b>`, xref: "paper", yref: "paper", x: 0, y: upper,
                               xanchor: "left", yanchor: "bottom", showarrow: false, borderpad: 0});
      for (const trace of this.panel(panel, line, range, marks)) traces.push({...trace, yaxis});
    });
    return {traces: traces.filter(t => t.x.length).map(t => ({mode: "lines", hoverinfo: "skip", ...t})), layout};
  }

  panel(panel, line, range, marks) {
    const score = panel >= this.outline.signals, color = score ? "#3d454d" : SIGNAL, [from, to] = this.view;
    // A wall of lines would hide the signal, and the pins above still show where the marks are.
    const here = style => {
      const own = marks.filter(m => m.style === style && (score || (m.panels?.includes(panel) ?? true)));
      return own.length > MOST_RULES ? [] : own;
    };
    const spans = style => boxes(here(style).filter(m => m.high > m.low).map(m => [m.low, m.high]), range);
    const rules = style => uprights(here(style).map(m => m.at), range);
    return [
      {...uprights(this.chosen ? [this.chosen.at] : [], range), line: {color: "#ffd75e", width: 9}},
      {...spans("change"), fillcolor: "#f6cfae"},
      {...spans("event"), fillcolor: "#e6dcf0"},
      {...rules("drift"), line: {color: COLOURS.drift, width: 1.5, dash: "dot"}},
      {...rules("change"), line: {color: CHANGE, width: here("change").length > 20 ? 1 : 2}},
      {...line, name: "signal", line: {color, width: 1, simplify: false}, hoverinfo: "x+y"},
      {...isolated(line), name: "isolated", mode: "markers", marker: {color, size: 4}},
      offScale({x: line.x, y: line.y.map((y, i) => line.x[i] >= from && line.x[i] <= to ? y : null)}, range),
    ];
  }

  // The row of symbols that link to the table. Numbers are left off where they would collide.
  pins(marks, pixels) {
    const [from, to] = this.view, labelled = [];
    const taken = new Set(), pinned = marks.filter(mark => {
      const key = `${mark.style} ${Math.round((mark.at - from) / (to - from) * pixels / 4)}`;
      return mark.style in SYMBOLS && mark.at >= from && mark.at <= to && !taken.has(key) && taken.add(key);
    });
    const text = pinned.map(mark => {
      const at = (mark.at - from) / (to - from) * pixels;
      if (!mark.text || labelled.some(other => Math.abs(other - at) < 10 + 7 * mark.text.length)) return "";
      labelled.push(at);
      return mark.text;
    });
    pinned.reverse();  // The most important are drawn last, on top.
    text.reverse();
    const marker = {size: pinned.length > 60 ? 6 : 11, symbol: pinned.map(m => SYMBOLS[m.style]),
                    color: pinned.map(m => COLOURS[m.style]), line: {width: 1}, opacity: 1};
    return [{x: pinned.map(m => m.at), y: pinned.map(() => 31), customdata: pinned.map(m => m.number),
             name: "pins", mode: "markers+text", text, textposition: "top center", marker, cliponaxis: false,
             hovertext: pinned.map(m => `${m.style} ${m.text}`), hoverinfo: "x+text"}];
  }

  regimeBand(pixels) {
    const [from, to] = this.view, {regimes} = this.outline;
    const spans = REGIME_FILLS.map(() => []), names = {x: [], y: [], text: [], mode: "text", name: "regimes"};
    regimes.forEach(([start, name], i) => {
      const a = Math.max(start, from), b = Math.min(regimes[i + 1]?.[0] ?? this.extent[1], to);
      const pixel = x => Math.round((x - from) / (to - from) * pixels);
      if (pixel(b) <= pixel(a)) return;
      spans[this.regimeNames.indexOf(name) % spans.length].push([a, b]);
      if ((b - a) / (to - from) * pixels < 11 * name.length) return;
      names.x.push((a + b) / 2);
      names.y.push(11);
      names.text.push(`<b>${name}</b>`);
    });
    const fills = spans.map((some, k) => ({
      ...boxes(some, [1, 21]), fillcolor: REGIME_FILLS[k],
      fillpattern: {shape: REGIME_PATTERNS[k], bgcolor: REGIME_FILLS[k], fgcolor: "#fff", solidity: 0.25}}));
    return [...fills, names];
  }
}
