// The report's views of the layers: the roofline, the estimate against the simulation, the table.
"use strict";

// By a layer's phase if it has one, else by what bounds it.
const groupColours = {
  matrix: palette.blue, vector: palette.green, ddr: palette.orange, dma: palette.red,
  sequencer: palette.purple, prompt: palette.blue, tokens: palette.orange,
};
const ddrBytes = (part) => (part.ddr ? part.ddr.read_bytes + part.ddr.write_bytes : 0);

function layerHover(layer, ...lines) {
  const name = layer.name.length > 80 ? `…${layer.name.slice(-80)}` : layer.name;
  return [`<b>${plain(name)}</b>`, ...lines].join("<br>");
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
  const working = layers.filter((layer) => layer.macs > 0 && ownCycles(layer) > 0);
  const card = section("roofline", "Roofline", working.length === 0 ? "No layer multiplies." :
    "Each layer's MACs over the time that any engine spent on it, its prefetch included. " +
    "A larger mark has more of the run's cycles; a triangle needs no DDR at all.", parent);
  if (working.length === 0) return;

  const intensity = (part) => (2 * part.macs) / ddrBytes(part);
  const tops = (macs, cycles) => (2 * macs * roofs.clock_hz) / cycles / 1e12;
  const slope = roofs.ddr_bytes_per_s / 1e12;
  const peaks = Object.values(roofs.tops);
  const known = [...[...working, ...wholes].map(intensity), ...peaks.map((peak) => peak / slope)]
    .filter(Number.isFinite);
  const left = known.reduce((a, b) => Math.min(a, b)) / 2;
  const right = known.reduce((a, b) => Math.max(a, b)) * 3;
  const x = (part) => Math.min(intensity(part), right / 1.3);
  const most = working.reduce((a, layer) => Math.max(a, layer.share), 1e-9);

  const lines = peaks.map((peak) => ({
    x: [left, peak / slope, right], y: [left * slope, peak, peak], mode: "lines",
    line: {color: palette.ink, width: 1.5}, showlegend: false, hoverinfo: "skip",
  }));
  const groupOf = (layer) => layer.phase || layer.bound_by;
  const marks = [...new Set(working.map(groupOf))].sort().map((key) => {
    const group = working.filter((layer) => groupOf(layer) === key);
    return {
      name: group[0].phase || (key ? `bound by ${key}` : "layers"),
      mode: "markers", hoverinfo: "text",
      x: group.map(x), y: group.map((layer) => tops(layer.macs, ownCycles(layer))),
      customdata: group.map((layer) => layer.index),
      hovertext: group.map((layer) => layerHover(
        layer, `${rounded(tops(layer.macs, ownCycles(layer)))} TOPS`,
        `${count(layer.macs)} MACs, ${bytes(ddrBytes(layer))} of DDR`,
        `${percent(layer.share)} of the cycles`)),
      marker: {
        color: groupColours[key] ?? palette.grey, opacity: 0.7, line: {color: "white", width: 1},
        size: group.map((layer) => 6 + 14 * Math.sqrt(layer.share / most)),
        symbol: group.map((layer) => (ddrBytes(layer) > 0 ? "circle" : "triangle-right")),
      },
    };
  });
  const model = {
    name: "whole model", mode: "markers", text: wholes.map(({name}) => name),
    x: wholes.map(x), y: wholes.map(({macs, cycles}) => tops(macs, cycles)),
    marker: {symbol: "star", size: 15, color: palette.ink},
    hovertemplate: "%{text}: %{y:.3g} TOPS at %{x:.3g} operations a byte<extra></extra>",
  };
  const label = (text, atX, atY, xanchor) =>
    ({text, x: Math.log10(atX), y: Math.log10(atY), xanchor, yanchor: "bottom", showarrow: false});
  const midway = Math.sqrt((left * Math.min(...peaks)) / slope);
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
    mark("roofline", report.roofline.cycles, tick(palette.grey)),
  ], {
    height: 120, margin: {l: 64, r: 16, t: 50, b: 24},
    xaxis: {range: [0, 1.04 * Math.max(upper, report.cycles ?? 0)], fixedrange: true},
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

function addLayerTable(layers, showLayer) {
  const card = section("layers", "Layers", "Click a heading to sort" +
    (showLayer ? ", or a row to find the layer in the timeline." : "."));
  const named = (name, {onnx_nodes: nodes}) => element(
    "span", {title: [name, ...nodes.filter((node) => node !== name)].join("\n")}, name,
    element("small", {}, nodes.length > 1 ? ` +${nodes.length - 1}` : ""));
  const columns = [
    {heading: "#", value: (layer) => layer.index},
    {heading: "phase", value: (layer) => layer.phase || null},
    {heading: "ONNX name", value: (layer) => layer.name, show: named,
     title: "+N: nodes fused with it"},
    {heading: "cycles", value: (layer) => layer.cycles, show: count},
    {heading: "share", value: (layer) => layer.share, show: percent},
    {heading: "expected", value: (layer) => layer.estimate?.expected_cycles, show: count},
    {heading: "bound by", value: (layer) => layer.bound_by},
    {heading: "type", value: (layer) => layer.arithmetic},
    {heading: "split", value: (layer) => layer.split || null, title: "over the cores"},
    {heading: "MACs", value: (layer) => layer.macs, show: count},
    {heading: "padding", show: percent, title: "of the matrix unit's time on this layer",
     value: (layer) => (layer.matrix_cycles > 0 && layer.macs > 0 ?
       Math.max(0, 1 - layer.ideal_cycles / layer.matrix_cycles) : null)},
    {heading: "DDR read", value: (layer) => layer.ddr?.read_bytes, show: bytes},
    {heading: "DDR written", value: (layer) => layer.ddr?.write_bytes, show: bytes},
  ].filter(({value}) => layers.some((layer) => value(layer) != null));
  const search = card.appendChild(
    element("input", {type: "search", placeholder: "Find an ONNX node", ariaLabel: "ONNX node"}));
  const keep = sortableTable(card, columns, layers, showLayer && ((row) => showLayer(row.index)));
  search.oninput = () => keep((layer) => [layer.name, ...layer.onnx_nodes].some(
    (name) => name.toLowerCase().includes(search.value.toLowerCase())));
}
