// The page of fusionerr.plot.explore. It looks values up in the tables that Python wrote, and
// computes none. A table holds decimal logarithms, so that values below 1e-308 keep their digits.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
for (const rule of data.models.flatMap((model) => model.rules)) {
  const text = atob(rule.logs);
  rule.logs = new Float64Array(new Uint8Array(text.length).map((_, at) => text.charCodeAt(at)).buffer);
}

const HOME = { eye: { x: 1.05, y: 1.68, z: 0.25 }, center: { x: 0, y: 0, z: -0.14 }, up: { x: 0, y: 0, z: 1 } };
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#444" };
const MESH = 26; // the most points along a sheet's edge
const GRID = "#e3e6ea";
const CONFIG = { displayModeBar: false, responsive: true, plotGlPixelRatio: Math.min(devicePixelRatio, 2) };

let model; // the one that is shown
let point = []; // the chosen index on each of its axes
let pair = [0, 1]; // the axes that span the surface
let pending = false; // whether a frame has been asked for
let surfaceTimer, drawnSlice;
const switchedOff = new Set(); // names of rules

// Values

const isLog = () => byId("log").checked;
const shownRules = () => model.rules.filter((rule) => !switchedOff.has(rule.name));

/** The place in a table of the point with these indices. The first axis runs fastest. */
function place(indices) {
  return model.axes.reduceRight((at, axis, a) => at * axis.values.length + indices[a], 0);
}

/** A rule's height at the point with these indices, and the text that the cursor shows there. */
function sample(rule, indices) {
  const log = rule.logs[place(indices)];
  const where = model.axes.map((axis, a) => `${axis.name} = ${axis.values[indices[a]]}`);
  const text = [`${rule.name}: ${formatted(log)}`, where.join(", ")].map(forPlotly).join("<br>");
  return { z: isLog() ? (Number.isFinite(log) ? log : NaN) : 10 ** log, text };
}

/** Points as Plotly takes them, with a list for each property. */
const listed = (points) => Object.fromEntries(["x", "y", "z", "text"].map((key) => [key, points.map((each) => each[key])]));

/** Five significant digits of the value that has this logarithm. */
function formatted(log) {
  if (Number.isNaN(log)) return "unknown";
  if (log === -Infinity) return "0";
  if (log >= -3) return (10 ** log).toPrecision(5);
  const power = Math.floor(log);
  const [digits, carry] = (10 ** (log - power)).toExponential(4).split("e");
  return `${digits}e${power + Number(carry)}`;
}

// Text. Names are the user's, so they are never read as markup, by the browser or by Plotly.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const forPlotly = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

// Controls

function showModel(chosen) {
  model = chosen;
  point = model.axes.map((axis, a) =>
    Math.min(point[a] ?? Math.round((axis.values.length - 1) * (a === 1 ? 0.55 : 0.3)), axis.values.length - 1));
  document.title = byId("title").textContent = `${model.title} · ${data.label}`;
  byId("sliders").replaceChildren(...model.axes.map(slider));
  byId("ranking").replaceChildren(...model.rules.map(row));
  byId("formulas").replaceChildren(...model.rules.map(card));
  const pairs = model.axes.flatMap((_, a) => model.axes.map((_, b) => [a, b]).slice(a + 1));
  byId("pair").replaceChildren(...pairs.map(([a, b]) =>
    new Option(`${model.axes[a].name} and ${model.axes[b].name}`, `${a},${b}`)));
  byId("pair").value = pair.join();
  update();
}

function slider(axis, a) {
  const input = element("input", { type: "range", min: 0, max: axis.values.length - 1, value: point[a] });
  const output = element("output");
  const show = () => (output.value = input.ariaValueText = String(axis.values[point[a]]));
  input.ariaLabel = axis.label;
  input.oninput = () => {
    point[a] = input.valueAsNumber;
    show();
    update();
  };
  show();
  return element("label", { htmlFor: (input.id = `slider-${a}`) }, axis.label, output, input);
}

function row(rule) {
  const box = element("input", { type: "checkbox", checked: !switchedOff.has(rule.name) });
  box.style.accentColor = rule.color;
  box.onchange = () => {
    switchedOff[box.checked ? "delete" : "add"](rule.name);
    update();
  };
  const name = element("th", { scope: "row" }, element("label", {}, box, rule.name));
  return (rule.row = element("tr", {}, name, element("td")));
}

function card(rule) {
  const { svg, text, assumed } = rule.formula;
  const src = svg && `data:image/svg+xml,${encodeURIComponent(svg)}`;
  const caption = element("figcaption", {}, rule.name, element("small", {}, assumed ? `for ${assumed}` : ""));
  const shown = svg ? element("img", { src, alt: text }) : element("code", {}, text);
  rule.card = element("figure", {}, caption, element("div", {}, shown));
  // A long formula takes a whole row, and scrolls there if it must.
  shown.onload = () => rule.card.classList.toggle("wide", shown.naturalWidth > 480);
  rule.card.style.borderColor = rule.color;
  return rule.card;
}

/** The table follows at once, and the plots at the next frame, however many events come before it. */
function update() {
  const at = place(point);
  // Rules that are equal but for rounding keep their order, and an unknown value comes last.
  const rank = ({ logs }) =>
    Number.isNaN(logs[at]) ? Infinity : (data.greatestFirst ? -1 : 1) * logs[at].toPrecision(10);
  const rows = model.rules.toSorted((one, other) => rank(one) - rank(other) || 0).map((rule) => rule.row);
  if (rows.some((each, i) => each !== byId("ranking").children[i])) byId("ranking").append(...rows);
  for (const rule of model.rules) {
    rule.row.lastChild.textContent = formatted(rule.logs[at]);
    rule.card.hidden = switchedOff.has(rule.name);
  }
  if (!pending) requestAnimationFrame(draw);
  pending = true;
}

// Plots

/** The curves are painted first, since without a graphics card the surface takes far longer. */
function draw() {
  pending = false;
  drawCurves();
  if (model.axes.length < 2) return;
  // A slider along the surface moves only the pin on it, which can wait until the slider rests.
  const slice = JSON.stringify([model.title, pair, isLog(), [...switchedOff], point.filter((_, a) => !pair.includes(a))]);
  clearTimeout(surfaceTimer);
  surfaceTimer = setTimeout(() => {
    drawnSlice = slice;
    drawSurface();
  }, slice === drawnSlice ? 200 : 0);
}

/** The axis of the quantity. On a logarithmic scale the heights are powers of ten. */
function heightAxis(heights) {
  const finite = heights.filter(Number.isFinite);
  const top = finite.reduce((a, b) => Math.max(a, b), -Infinity);
  if (!isLog()) return { range: [0, top > 0 ? 1.03 * top : 1], nticks: 6 };
  const bottom = finite.reduce((a, b) => Math.min(a, b), Infinity);
  const [low, high] = finite.length ? [Math.floor(bottom - 1e-9), Math.ceil(top)] : [-3, 0];
  const powers = { tickprefix: "10<sup>", ticksuffix: "</sup>", exponentformat: "none" };
  // Plotly chooses round ticks, but they must be whole.
  return { range: [low, high + 0.03 * (high - low)], nticks: Math.min(6, high - low), ...powers };
}

/** A panel for each axis, with the curves through the chosen point. */
function drawCurves() {
  const rules = shownRules();
  const { clientWidth, clientHeight } = byId("curves");
  const count = model.axes.length;
  const isRow = clientWidth > 2 * clientHeight;
  const gap = isRow ? 60 / clientWidth : 56 / clientHeight;
  const layout = { margin: { l: 52, r: 12, t: 8, b: 44, autoexpand: false } };
  const traces = model.axes.flatMap(({ values, label }, a) => {
    const [x, n] = [values[point[a]], a ? a + 1 : ""];
    const lines = rules.map((rule) => {
      const { z, text } = listed(values.map((_, i) => sample(rule, point.with(a, i))));
      const line = { color: rule.color, width: 2, dash: rule.dashed ? "5px,4px" : "solid" };
      return { ...hovering(rule), x: values, y: z, text, mode: "lines", line };
    });
    const dots = {
      x: rules.map(() => x), y: lines.map(({ y }) => y[point[a]]), mode: "markers", hoverinfo: "skip",
      marker: { color: rules.map((rule) => rule.color), size: 8 }, cliponaxis: false,
    };
    const start = ((isRow ? a : count - 1 - a) * (1 + gap)) / count;
    const share = [start, Math.min(1, start + (1 + gap) / count - gap)];
    const axis = { gridcolor: GRID, zeroline: false, fixedrange: true, ticklabelstandoff: 3 };
    layout[`xaxis${n}`] = {
      ...axis, anchor: `y${n}`, domain: isRow ? share : [0, 1], range: [values[0], values.at(-1)],
      title: { text: forPlotly(label), standoff: 4 },
    };
    layout[`yaxis${n}`] = {
      ...axis, anchor: `x${n}`, domain: isRow ? [0, 1] : share, ...heightAxis(lines.flatMap(({ y }) => y)),
    };
    return [...lines, dots].map((trace) => ({ ...trace, xaxis: `x${n}`, yaxis: `y${n}` }));
  });
  plot(byId("curves"), traces, layout);
}

/** At most so many evenly spread indices of a list, both ends among them. */
function spaced(list, most) {
  const step = Math.ceil((list.length - 1) / (most - 1));
  return [...list.keys()].filter((at) => at % step === 0 || at === list.length - 1);
}

function drawSurface() {
  const [a, b] = pair;
  const [columns, rows] = pair.map((each) => spaced(model.axes[each].values, MESH));
  const [xs, ys] = [columns.map((i) => model.axes[a].values[i]), rows.map((j) => model.axes[b].values[j])];
  const rules = shownRules();
  const sheets = rules.map((rule) =>
    rows.map((j, row) => columns.map((i, column) => ({ x: xs[column], y: ys[row], ...sample(rule, point.with(a, i).with(b, j)) }))));
  const heights = sheets.map((sheet) => listed(sheet.flat()).z);
  const zaxis = heightAxis(heights.flat());
  // Sheets and lines at one height would flicker through each other, so they are drawn a hair apart.
  const hair = 2e-4 * (zaxis.range[1] - zaxis.range[0]);
  const lifted = (sheet, hairs) => sheet.map((line) => line.map((each) => ({ ...each, z: each.z + hairs * hair })));
  // The sheet that is higher on the whole lies on top there.
  const totals = heights.map((own) => own.reduce((sum, z) => sum + (z || 0), 0));
  // One member's sheet would cover those of the rules that beat it, so beside them it is a net.
  const isNet = rules.map(({ name }) => name === "single" && rules.length > 1);
  const traces = rules.flatMap((rule, r) => {
    const isRepeat = heights.slice(0, r).some((other, o) => !isNet[o] && coincide(other, heights[r]));
    const lines = net(rule, lifted(sheets[r], 16 + r), isNet[r] ? 7 : 2);
    lines.line.dash = isRepeat ? "dash" : "solid";
    return isNet[r] || isRepeat ? [lines] : [lines, mesh(rule, lifted(sheets[r], totals.filter((total) => total < totals[r]).length))];
  });
  const [x, y] = pair.map((each) => model.axes[each].values[point[each]]);
  traces.push({
    type: "scatter3d", hoverinfo: "skip", mode: "lines",
    x: [x, x], y: [y, y], z: zaxis.range, line: { color: "#555", width: 4 },
  });
  // Plotly would clip a line that runs along the very end of an axis.
  const padded = ([low, high]) => ({ range: [low - 0.01 * (high - low), high + 0.01 * (high - low)] });
  const axis = (label, more) =>
    ({ title: { text: forPlotly(label) }, gridcolor: "#ccd1d6", zeroline: false, showspikes: false, nticks: 6, ...more });
  // On a narrow screen the box is smaller, to leave room for its labels.
  const size = Math.min(1, 0.3 + byId("surface").clientWidth / 870);
  plot(byId("surface"), traces, {
    margin: { l: 0, r: 0, t: 0, b: 0 },
    scene: {
      camera: camera(), dragmode: "turntable", aspectmode: "manual", aspectratio: { x: 1.1 * size, y: 0.95 * size, z: 0.95 * size },
      xaxis: axis(model.axes[a].label, padded([xs[0], xs.at(-1)])),
      yaxis: axis(model.axes[b].label, padded([ys[0], ys.at(-1)])),
      zaxis: axis(data.label, { ...zaxis, ...padded(zaxis.range) }),
    },
  });
}

function coincide(one, other) {
  return one.every((z, at) => Object.is(z, other[at]) || Math.abs(z - other[at]) < 1e-9);
}

function paled(color) {
  const channels = color.match(/\w\w/g).map((hex) => Math.round(255 - 0.42 * (255 - parseInt(hex, 16))));
  return `rgb(${channels})`;
}

/** A sheet of triangles, with gaps where a corner has no height. */
function mesh(rule, sheet) {
  const { x, y, z, text } = listed(sheet.flat());
  const [i, j, k, width] = [[], [], [], sheet[0].length];
  for (let at = 0; at < z.length - width; at++) {
    const [next, above] = [at + 1, at + width];
    if (next % width && [at, next, above, above + 1].every((corner) => Number.isFinite(z[corner]))) {
      i.push(at, next), j.push(next, above + 1), k.push(above, above);
    }
  }
  const known = z.find(Number.isFinite);
  return {
    ...hovering(rule), type: "mesh3d", color: paled(rule.color), visible: i.length > 0,
    x, y, z: z.map((h) => (Number.isFinite(h) ? h : known)), text,
    i, j, k, lighting: { ambient: 0.88, diffuse: 0.3, specular: 0, fresnel: 0 },
  };
}

/** So many lines of a sheet in each direction. Two are its edges. */
function net(rule, sheet, count) {
  const across = spaced(sheet, count).map((j) => sheet[j]);
  const along = spaced(sheet[0], count).map((i) => sheet.map((line) => line[i]));
  // An empty point parts each line from the next.
  const points = [...across, ...along].flatMap((line) => [...line, {}]);
  const line = { color: rule.color, width: count > 2 ? 2 : 4 };
  return { ...hovering(rule), type: "scatter3d", mode: "lines", ...listed(points), line };
}

/** The settings by which a rule's trace shows its `text` under the cursor. */
function hovering({ name, color }) {
  return { name, hoverinfo: "text", hoverlabel: { bgcolor: "#fff", bordercolor: color, font: FONT, align: "left" } };
}

function plot(target, traces, layout) {
  Plotly.react(target, traces, { font: FONT, showlegend: false, hovermode: "closest", ...layout }, CONFIG);
}

// The camera

/** Where the camera is now. Plotly's layout does not record a turn by touch, but its scene does. */
function camera() {
  return byId("surface")._fullLayout?.scene?._scene?.getCamera() ?? structuredClone(HOME);
}

// For each key: the turn about the vertical, the rise, and the factor of the distance.
const KEYS = {
  ArrowLeft: [0.15, 0, 1], ArrowRight: [-0.15, 0, 1], ArrowUp: [0, 0.1, 1], ArrowDown: [0, -0.1, 1],
  "+": [0, 0, 0.9], "=": [0, 0, 0.9], "-": [0, 0, 1 / 0.9],
};

function turned([turn, rise, factor]) {
  const view = camera();
  const { x, y, z } = view.eye;
  const azimuth = Math.atan2(y, x) + turn;
  const elevation = Math.max(-1.5, Math.min(1.5, Math.atan2(z, Math.hypot(x, y)) + rise));
  const distance = factor * Math.hypot(x, y, z);
  const level = distance * Math.cos(elevation);
  const eye = { x: level * Math.cos(azimuth), y: level * Math.sin(azimuth), z: distance * Math.sin(elevation) };
  return { ...view, eye };
}

byId("surface").onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in KEYS || event.key === "Home")) return;
  event.preventDefault();
  const view = event.key === "Home" ? structuredClone(HOME) : turned(KEYS[event.key]);
  Plotly.relayout(byId("surface"), { "scene.camera": view });
};

// Start. The models of one page have equally many axes.

const [{ axes }] = data.models;
byId("models").append(...data.models.map((each, m) => element("label", {},
  element("input", { type: "radio", name: "model", checked: !m, onchange: () => showModel(each) }), ` ${each.title}`)));
byId("models").hidden = data.models.length < 2;
byId("span").hidden = axes.length < 3;
byId("scene").hidden = axes.length < 2;
document.querySelector("main").classList.toggle("flat", axes.length < 2);
byId("curves").style.setProperty("--panels", axes.length);
addEventListener("resize", update);
byId("quantity").textContent = data.noun;
byId("log").checked = data.log;
byId("log").onchange = update;
byId("pair").onchange = () => {
  pair = byId("pair").value.split(",").map(Number);
  update();
};
showModel(data.models[0]);
