// The page of `vnpu sweep`: each figure against the main axis, with a line for each combination of
// the other axes.
"use strict";

const mainKey = data.keys[data.main_axis];
const points = data.lines.flatMap((line) => line.points);
const labelOf = (point) => point.values[data.main_axis];
const labels = [...new Set(points.map(labelOf))];

// A key of the target has a scale. An option's values stand at equal distances.
const places = new Map(labels.map((label, index) =>
  [label, points.find((point) => labelOf(point) === label).position ?? index]));
const lowest = Math.min(...places.values());
const isLogarithmic = lowest > 0 && Math.max(...places.values()) >= 16 * lowest;
const kMostTicks = 16;
const ticks = labels.filter((_, index) => index % Math.ceil(labels.length / kMostTicks) === 0);

const cliffShapes = data.cliffs.map(([spilling, fitting]) => ({
  type: "rect", x0: places.get(spilling), x1: places.get(fitting), yref: "paper", y0: 0, y1: 1,
  fillcolor: palette.red, opacity: 0.1, line: {width: 0}, layer: "below",
}));

function curve(line, figure, style = {}) {
  return {
    name: plain(line.name), mode: "lines+markers",
    x: line.points.map((point) => places.get(labelOf(point))), y: line.points.map(figure),
    text: line.points.map((point) => plain(labelOf(point))),
    hovertemplate: "%{text}: %{y:,.4~r}", ...style,
  };
}

function plotFigure(parent, unit, figure, more = []) {
  plot(parent, [...data.lines.map((line) => curve(line, figure)), ...more], {
    showlegend: data.lines.length + more.length > 1, shapes: cliffShapes,
    xaxis: {
      title: {text: plain(mainKey)}, type: isLogarithmic ? "log" : "linear",
      tickvals: ticks.map((label) => places.get(label)), ticktext: ticks.map(plain),
    },
    yaxis: {title: {text: unit}, rangemode: "tozero"},
  });
}

document.body.append(element("h1", {}, data.title));
section("findings", "Findings").append(...data.findings.map((text) => element("p", {}, text)));

const alone = data.lines.length === 1 ? data.lines[0] : null;
if (alone) alone.name = "simulated";
const estimated = (name, dash, figure) =>
  curve(alone, figure, {name, mode: "lines", line: {color: palette.grey, dash, width: 1}});
plotFigure(
  section("cycles", "Cycles", data.cliffs.length ? "The spill cliff is shaded." : ""), "cycles",
  (point) => point.cycles, alone ? [
    estimated("expected", "dash", (point) => point.expected_cycles),
    estimated("lower bound", "dot", (point) => point.lower_cycles),
  ] : []);

const kMiB = 2 ** 20;
const trafficOf = (point) => point.ddr_read_bytes + point.ddr_write_bytes;
const pair = document.body.appendChild(element("div", {className: "pair"}));
plotFigure(section("traffic", "DDR traffic", "", pair), "MiB", (point) => trafficOf(point) / kMiB);
plotFigure(section("spills", "Spills", "", pair), "MiB", (point) => point.spill_bytes / kMiB);
plotFigure(section("latency", "Latency", "", pair), "us", (point) => point.latency_us);
plotFigure(section("utilisation", "Matrix utilisation", "", pair), "%",
  (point) => 100 * point.matrix_utilisation);

sortableTable(section("points", "Points"), [
  ...data.keys.map((key, axis) => ({heading: key, value: (point) => point.values[axis]})),
  {heading: "cycles", value: (point) => point.cycles, show: count},
  {heading: "latency, us", value: (point) => point.latency_us, show: rounded},
  {heading: "TOPS", value: (point) => point.effective_tops, show: rounded},
  {heading: "DDR traffic", value: trafficOf, show: bytes},
  {heading: "spilled", value: (point) => point.spill_bytes, show: bytes},
  {heading: "bound by", value: (point) => point.bound_by},
], points);
