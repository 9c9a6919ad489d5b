// The report's plots of the layers: the roofline, and the estimate against the simulation.
"use strict";

// By a layer's phase if it has one, else by what bounds it.
const groupColours = {
  matrix: palette.blue, vector: palette.green, ddr: palette.orange, dma: palette.red,
  sequencer: palette.purple, prompt: palette.blue, tokens: palette.orange,
  encoder: palette.green,
};
const ddrBytes = (part) => (part.ddr ? part.ddr.read_bytes + part.ddr.write_bytes : 0);

function layerHover(layer, ...lines) {
  return [`<b>${plain(shortName(layer.name, 80))}</b>`, ...lines].join("<br>");
}

function onLayerClick(holder, action) {
  holder.on("plotly_click", ({points: [{customdata}]}) => customdata != null && action(customdata));
}

/** A layer's own time has its prefetch in it, or its point could lie above the memory roof. */
function ownCycles(layer) {
  const {expected_cycles = 0, compute_cycles = 0, data_movement_cycles = 0} = layer.estimate ?? {};
  return layer.active_cycles ?? Math.max(expected_cycles, compute_cycles, data_movement_cycles);
}

function addRoofline(parent, layers, wholes, roofs, showLayer) {
  const operations = (part) => 2 * part.macs + (part.vector_operations ?? 0);
  const working = layers.filter((layer) => ownCycles(layer) > 0);
  const computing = working.filter((layer) => operations(layer) > 0);
  const card = section("roofline", "Roofline", computing.length === 0 ? "No layer computes." :
    "Each layer's operations over the time that any engine spent on it, its prefetch included. " +
    "A larger mark has more of the run's cycles. A diamond has vector work and no MACs, a cross " +
    "along the bottom only moves data, and marks at the right edge need no DDR.", parent);
  if (computing.length === 0) return;

  const intensity = (part) => operations(part) / ddrBytes(part);
  const rate = (part, cycles) => (operations(part) * roofs.clock_hz) / cycles / 1e12;
  const lowest = computing.reduce((a, layer) => Math.min(a, rate(layer, ownCycles(layer))), Infinity);
  const tops = (part, cycles) => rate(part, cycles) || lowest / 2;
  const slope = roofs.ddr_bytes_per_s / 1e12;
  const peaks = Object.values(roofs.tops);
  const symbolOf = (layer) => (layer.macs > 0 ? "circle" : operations(layer) > 0 ? "diamond" : "x");
  const known = [...[...working, ...wholes].map(intensity), ...peaks.map((peak) => peak / slope)]
    .filter((value) => value > 0 && Number.isFinite(value));
  if (known.length === 0) known.push(1);
  const left = known.reduce((a, b) => Math.min(a, b)) / 2;
  const right = known.reduce((a, b) => Math.max(a, b)) * 3;
  const x = (part) =>
    (ddrBytes(part) > 0 ? Math.max(intensity(part), left * 1.3) : right / 1.3);
  const most = working.reduce((a, layer) => Math.max(a, layer.share), 1e-9);

  const lines = peaks.map((peak) => ({
    x: [left, peak / slope, right], y: [left * slope, peak, peak], mode: "lines",
    line: {color: palette.ink, width: 1.5}, showlegend: false, hoverinfo: "skip",
  }));
  const groupOf = (layer) => layer.phase || layer.bound_by;
  const marks = [...new Set(working.map(groupOf))].sort().map((key) => {
    // The legend shows the first mark.
    const group = working.filter((layer) => groupOf(layer) === key).sort((a, b) => b.macs - a.macs);
    return {
      name: group[0].phase || (key ? `bound by ${key}` : "layers"),
      mode: "markers", hoverinfo: "text",
      x: group.map(x), y: group.map((layer) => tops(layer, ownCycles(layer))),
      customdata: group.map((layer) => layer.index),
      hovertext: group.map((layer) => layerHover(
        layer, `${rounded(rate(layer, ownCycles(layer)))} TOPS`,
        `${count(layer.macs)} MACs, ${bytes(ddrBytes(layer))} of DDR`,
        `${percent(layer.share)} of the cycles`)),
      marker: {
        color: groupColours[key] ?? palette.grey, opacity: 0.7, line: {color: "white", width: 1},
        size: group.map((layer) => 6 + 14 * Math.sqrt(layer.share / most)),
        symbol: group.map(symbolOf),
      },
    };
  });
  const model = {
    name: "whole model", mode: "markers", text: wholes.map(({name}) => name),
    x: wholes.map(x), y: wholes.map((whole) => tops(whole, whole.cycles)),
    marker: {symbol: "star", size: 15, color: palette.ink},
    hovertemplate: "%{text}: %{y:.3g} TOPS at %{x:.3g} operations a byte<extra></extra>",
  };
  const label = (text, atX, atY, xanchor) =>
    ({text, x: Math.log10(atX), y: Math.log10(atY), xanchor, yanchor: "bottom", showarrow: false});
  const midway = Math.sqrt(left * Math.min(right, ...peaks.map((peak) => peak / slope)));
  onLayerClick(plot(card, [...lines, ...marks, model], {
    height: 430,
    xaxis: {type: "log", dtick: 1, title: {text: "operations for each byte of DDR"},
            range: [left, right].map(Math.log10)},
    yaxis: {type: "log", dtick: 1, exponentformat: "none", title: {text: "TOPS"}},
    annotations: [
      label(`DDR ${rounded(slope * 1000)} GB/s`, midway, midway * slope, "right"),
      ...Object.entries(roofs.tops).map(([type, peak]) =>
        label(`${type} ${rounded(peak)} TOPS`, right, peak, "right")),
    ],
  }), showLayer);
}

function addWholeRange(card, report) {
  const {lower_cycles: lower, expected_cycles: expected, upper_cycles: upper} = report.estimate;
  const mark = (name, cycles, marker) => ({
    name: `${name} ${count(cycles)}`, x: [cycles], y: [0], mode: "markers", marker,
    hoverinfo: "name", hoverlabel: {namelength: -1},
  });
  const tick = (color) => ({symbol: "line-ns", size: 18, line: {color, width: 3}});
  plot(card, [
    {
      name: `range ${count(lower)} to ${count(upper)}`, type: "bar", orientation: "h", y: [0],
      base: [lower], x: [upper - lower], width: 1, marker: {color: "#c6dff0"}, hoverinfo: "skip",
    },
    mark("expected", expected, tick(palette.blue)),
    ...(report.cycles ? [mark("simulated", report.cycles, {size: 11, color: palette.red})] : []),
    mark("roofline", report.roofline.layer_cycles, tick(palette.grey)),
    mark("all overlaps", report.estimate.full_overlap_cycles, tick(palette.green)),
    mark("none does", report.estimate.no_overlap_cycles, tick(palette.orange)),
  ], {
    height: 140, margin: {l: 64, r: 16, t: 70, b: 24},
    xaxis: {range: [0, 1.04 * Math.max(upper, report.estimate.no_overlap_cycles, report.cycles ?? 0)],
            fixedrange: true},
    yaxis: {range: [-1, 1], tickvals: [0], ticktext: ["model"], showgrid: false, fixedrange: true},
  }, {displayModeBar: false});
}

function addEstimate(parent, layers, report, showLayer) {
  const card = section(
    "estimate", report.cycles ? "Estimate against simulation" : "Estimate",
    "In cycles. The whole model's range is a guarantee. Layers overlap, so a layer whose work " +
    "hides behind another's may lie below its own.", parent);
  addWholeRange(card, report);
  const each = (value) => layers.map(value);
  const shared = {
    x: each((layer) => layer.index), customdata: each((layer) => layer.index), hoverinfo: "text",
    showlegend: false,
    hovertext: each((layer) => layerHover(
      layer, `range ${count(layer.estimate.lower_cycles)} to ${count(layer.estimate.upper_cycles)}`,
      `expected ${count(layer.estimate.expected_cycles)}`,
      report.cycles ? `simulated ${count(layer.cycles)}` : "")),
  };
  const size = layers.length > 200 ? 3 : 5;
  onLayerClick(plot(card, [
    {
      ...shared, type: "bar", marker: {color: "#c6dff0"},
      base: each(({estimate}) => estimate.lower_cycles),
      y: each(({estimate}) => estimate.upper_cycles - estimate.lower_cycles),
    },
    {
      ...shared, mode: "markers", y: each(({estimate}) => estimate.expected_cycles),
      marker: {symbol: "line-ew", size: size + 1, line: {color: palette.blue, width: 2}},
    },
    {...shared, mode: "markers", y: each(({cycles}) => cycles), marker: {size, color: palette.red}},
  ], {
    height: 310, xaxis: {title: {text: "layer, in program order"}, showgrid: false},
    yaxis: {rangemode: "tozero"},
  }), showLayer);
}
