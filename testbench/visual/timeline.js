// The report's views over time: the engines, VTCM and DDR, which zoom together.
"use strict";

// Layers take the two shades in turn.
const engineShades = {
  jobs: [palette.ink, "#59636e"], layers: ["#6e7781", "#afb8c1"],
  sequencer: [palette.purple, "#e0aec9"], matrix: [palette.blue, palette.sky],
  vector: [palette.green, "#66cdb0"], dma: [palette.orange, "#f3ca6b"],
};
const contentsStyles = {
  free: ["#ffffff"], weights: [palette.orange, "#f3ca6b", "weights"],
  input: [palette.green, "#66cdb0", "input"], result: [palette.blue, palette.sky, "a layer's result"],
  cache: [palette.purple, "#e0aec9", "keys and values"],
  spilled: ["#c1121f", "#e5484d", "result that spills to DDR"],
  filled: ["#7b3294", "#b58ad0", "filled back from DDR"],
};
const trafficColours = {
  weights: palette.orange, inputs: palette.green, outputs: palette.blue, spills: "#c1121f",
  fills: "#7b3294", cache: palette.purple,
};
const timeMargin = {l: 104, r: 16, t: 6, b: 24};
const kBandwidthPoints = 400;

/** Plots of [0, cycles] that share their range, with a tooltip for what is under the pointer. */
class TimePlots {
  constructor(cycles) {
    this.cycles = cycles;
    this.range = [0, cycles];
    this.holders = [];
    this.listeners = [];
    this.tooltip = document.body.appendChild(element("div", {className: "tooltip", hidden: true}));
  }

  /** `describe(cycle, y)` gives the tooltip's lines. */
  add(parent, traces, layout, describe) {
    const holder = plot(parent, traces, {
      margin: timeMargin, showlegend: false, hovermode: false, ...layout,
      xaxis: {range: [...this.range], minallowed: 0, maxallowed: this.cycles, showgrid: false},
      yaxis: {fixedrange: true, ...layout.yaxis},
    }, {doubleClick: false, displayModeBar: false});
    holder.on("plotly_relayout", () => this.zoom(holder.layout.xaxis.range));
    holder.on("plotly_doubleclick", () => this.zoom([0, this.cycles]));
    holder.onmousemove = (event) => this.point(holder, event, describe);
    holder.onmouseleave = () => (this.tooltip.hidden = true);
    this.holders.push(holder);
    return holder;
  }

  zoom([begin, end]) {
    if (begin === this.range[0] && end === this.range[1]) return;
    this.range = [begin, end];
    this.holders.forEach((holder) => Plotly.relayout(holder, {"xaxis.range": [begin, end]}));
    this.listeners.forEach((listener) => listener());
  }

  /** Scales the range about its middle, then moves it by a share of its length. */
  move(scale, shift) {
    const [begin, end] = this.range;
    const length = Math.min(Math.max((end - begin) * scale, 8), this.cycles);
    const wanted = (begin + end - length) / 2 + shift * length;
    const first = Math.min(Math.max(wanted, 0), this.cycles - length);
    this.zoom([first, first + length]);
  }

  point(holder, {clientX, clientY}, describe) {
    const box = holder.getBoundingClientRect();
    const {l, r, t, b} = timeMargin;
    const across = (clientX - box.left - l) / (box.width - l - r);
    const up = (box.bottom - b - clientY) / (box.height - t - b);
    const at = ([first, last], share) => first + share * (last - first);
    const lines = Math.min(across, up) >= 0 && Math.max(across, up) < 1 &&
      describe(at(this.range, across), at(holder.layout.yaxis.range, up));
    this.tooltip.hidden = !lines;
    if (!lines) return;
    this.tooltip.textContent = lines.join("\n");
    const room = document.documentElement.clientWidth - this.tooltip.offsetWidth - 8;
    this.tooltip.style.left = `${Math.min(clientX + 14, room)}px`;
    this.tooltip.style.top = `${clientY - this.tooltip.offsetHeight - 10}px`;
  }
}

function addEngines(card, plots, timeline) {
  const tracks = timeline.tracks.filter(({slices}) => slices.length > 0).map((track) => ({
    ...track,
    slices: track.slices.map(([begin, end, work, wait, layer, name, offset, parts, releasedBy]) =>
      ({begin, end, work, wait, layer, name, offset, parts, releasedBy})),
  }));
  if (timeline.jobs.length > 1) {
    tracks.unshift({name: "jobs", engine: "jobs", slices: timeline.jobs.map(
      ({phase, begin, end}, layer) => ({begin, end, work: end - begin, layer, phase}))});
  }
  tracks.unshift(...timeline.lanes.filter(({spans}) => spans.length > 0).map(({name, spans}) => ({
    name, engine: "jobs",
    slices: spans.map(([begin, end, label], layer) => ({begin, end, work: end - begin, layer, label})),
  })));
  // One trace of outlines for each colour, as a shape for each slice would be far slower.
  const traces = new Map();
  function rectangle(colour, {begin, end}, low, high) {
    if (!traces.has(colour)) {
      traces.set(colour, {x: [], y: [], mode: "none", fill: "toself", fillcolor: colour,
                          line: {simplify: false}});
    }
    traces.get(colour).x.push(begin, end, end, begin, null);
    traces.get(colour).y.push(low, low, high, high, null);
  }
  tracks.forEach(({engine, slices}, row) => slices.forEach((slice) => {
    const height = (cycles) => (0.8 * cycles) / (slice.end - slice.begin);
    const top = row + 0.4 - height(slice.work);
    const shades = engineShades[engine] ?? engineShades.layers;
    if (slice.work > 0) rectangle(shades[slice.layer % 2], slice, row + 0.4, top);
    if (slice.wait > 0) rectangle(palette.pale, slice, top, top - height(slice.wait));
  }));

  function describe(cycle, y) {
    const track = tracks[Math.round(y)];
    const slice = track?.slices.find(({begin, end}) => begin <= cycle && cycle < end);
    if (!slice) return null;
    const span = `${count(slice.end - slice.begin)} cycles from ${count(slice.begin)}`;
    if (slice.label) return [`${track.name}: ${slice.label}`, span];
    if (track.engine === "jobs") return [`job ${slice.layer}: ${slice.phase}`, span];
    let what = `${slice.name} at offset 0x${slice.offset.toString(16)}`;
    if (slice.parts > 1) {
      what = `${count(slice.parts)} slices: ${count(slice.work)} cycles of work, ` +
        `${count(slice.wait)} of waiting`;
    } else if (slice.releasedBy >= 0) {
      what = `waits for ${timeline.tracks[slice.releasedBy].name}`;
    }
    return [timeline.layers[slice.layer].name,
            ...(track.engine === "layers" ? [] : [`${track.name}: ${what}`]), span];
  }

  card.append(element("h3", {}, "Engines"), legend([
    [palette.blue, "at work; the shade changes with the layer"],
    [palette.pale, "waiting for another engine"]]));
  plots.add(card, [...traces.values()], {
    height: 30 + tracks.length * (tracks.length > 24 ? 14 : 21),
    yaxis: {range: [tracks.length - 0.5, -0.5], showgrid: false, tickfont: {size: 11},
            tickvals: tracks.map((_, row) => row), ticktext: tracks.map(({name}) => name)},
  }, describe);
}

function addVtcm(card, plots, timeline) {
  const styles = timeline.contents.map((name) => contentsStyles[name]);
  const colours = styles.flatMap(([dark, light = dark]) => [dark, light]);
  const unit = timeline.vtcm[0].row_bytes >= 8192 ? [2 ** 20, " MiB"] : [2 ** 10, " KiB"];
  const rowHeight = timeline.vtcm[0].row_bytes / unit[0];
  let map = timeline.vtcm[0];

  function* runs(row) {
    for (let at = 0, first = 0; at < row.length; first += row[at], at += 3) {
      yield {first, last: first + row[at], contents: row[at + 1], layer: row[at + 2]};
    }
  }
  function picture() {
    // The map ends with the core's last use of VTCM, which may be long before the run's end.
    const columns = Math.max(2, ...map.rows.map((row) => [...runs(row)].at(-1)?.last ?? 0));
    const z = map.rows.map((row) => {
      const cells = new Uint8Array(columns);
      for (const run of runs(row)) cells.fill(2 * run.contents + (run.layer % 2), run.first, run.last);
      return cells;
    });
    return {
      type: "heatmap", z, x0: map.column_cycles / 2, dx: map.column_cycles, y0: rowHeight / 2,
      dy: rowHeight, zmin: 0, zmax: colours.length - 1, zsmooth: "fast", showscale: false,
      colorscale: colours.map((colour, index) => [index / (colours.length - 1), colour]),
    };
  }
  function describe(cycle, y) {
    const column = cycle / map.column_cycles;
    const row = Math.floor(y / rowHeight);
    const run = [...runs(map.rows[row] ?? [])].find(({last}) => column < last);
    return run?.contents > 0 && [
      timeline.layers[run.layer].name, styles[run.contents][2],
      `at 0x${Math.floor((row + 0.5) * map.row_bytes).toString(16)}, for about ` +
      `${count((run.last - run.first) * map.column_cycles)} cycles`];
  }

  const present = new Set(timeline.vtcm.flatMap(
    ({rows}) => rows.flatMap((row) => [...runs(row)].map(({contents}) => contents))));
  card.append(element("h3", {}, "VTCM, by address"), legend(styles
    .filter((_, contents) => contents > 0 && present.has(contents))
    .map(([colour, , text]) => [colour, text])));
  if (timeline.vtcm.length > 1) {
    card.append(element("select", {ariaLabel: "core", onchange: ({target}) => {
      map = timeline.vtcm[target.selectedIndex];
      Plotly.react(holder, [picture()], holder.layout);
    }}, ...timeline.vtcm.map((_, core) => element("option", {}, `core ${core}`))));
  }
  const holder = plots.add(card, [picture()], {
    height: 286, yaxis: {range: [0, map.rows.length * rowHeight], ticksuffix: unit[1]},
  }, describe);
}

function addBandwidth(card, plots, timeline, roofs) {
  const kinds = Object.keys(timeline.traffic).filter((kind) => timeline.traffic[kind].some(Boolean));
  const peak = roofs.ddr_bytes_per_s / 1e9;
  const groupSize = () =>
    Math.ceil((plots.range[1] - plots.range[0]) / timeline.bin_cycles / kBandwidthPoints);
  function rate(kind, group, size) {
    const moved = sum(timeline.traffic[kind].slice(group * size, (group + 1) * size));
    return (moved * roofs.clock_hz) / (size * timeline.bin_cycles) / 1e9;
  }
  function series() {
    const size = groupSize();
    const length = Math.ceil(timeline.cycles / (size * timeline.bin_cycles)) + 1;
    return kinds.map((kind) => ({
      x: Array.from({length}, (_, group) => group * size * timeline.bin_cycles),
      y: Array.from({length}, (_, group) => rate(kind, group, size)),
      stackgroup: "all", line: {shape: "hv", width: 0}, fillcolor: trafficColours[kind],
      mode: "lines",
    }));
  }
  function describe(cycle) {
    const size = groupSize();
    const group = Math.floor(cycle / (size * timeline.bin_cycles));
    return [`at cycle ${count(cycle)}`,
            ...kinds.map((kind) => `${kind}: ${rounded(rate(kind, group, size))} GB/s`)];
  }

  card.append(element("h3", {}, "DDR bandwidth"),
              legend([...kinds.map((kind) => [trafficColours[kind], kind]),
                      [palette.ink, `peak, ${rounded(peak)} GB/s`]]));
  const holder = plots.add(card, series(), {
    height: 170, yaxis: {range: [0, 1.15 * peak], ticksuffix: " GB/s"},
    shapes: [{type: "line", xref: "paper", x0: 0, x1: 1, y0: peak, y1: peak,
              line: {color: palette.ink, width: 1, dash: "dash"}}],
  }, describe);
  plots.listeners.push(() => Plotly.react(holder, series(), holder.layout));
}

/** Returns a function that zooms to a layer. */
function addTimeline(timeline, roofs) {
  const merged = timeline.resolution_cycles === 0 ? "" :
    ` The run is long, so commands within ${count(timeline.resolution_cycles)} cycles are drawn ` +
    "together, at the height of their share.";
  const card = section("timeline", "Timeline",
                       `In cycles. Drag to zoom, and double-click to see it all.${merged}`);
  const plots = new TimePlots(timeline.cycles);
  const shown = element("span", {className: "caption"});
  const button = (text, scale, shift) =>
    element("button", {onclick: () => plots.move(scale, shift)}, text);
  card.append(button("Zoom in", 0.5, 0), button("Zoom out", 2, 0), button("Earlier", 1, -0.5),
              button("Later", 1, 0.5), button("All", Infinity, 0), shown);
  const worked = timeline.tracks.flatMap(({slices}) => slices.length > 0 ? [slices[0][0], slices.at(-1)[1]] : []);
  if (timeline.lanes.length > 0 && worked.length > 0) {  // a driver may take long to start the device
    const onclick = () => plots.zoom([Math.min(...worked), Math.max(...worked)]);
    shown.before(element("button", {onclick}, "Device at work"));
  }
  const showRange = () => {
    const [begin, end] = plots.range;
    shown.textContent = `cycles ${count(begin)} to ${count(end)}: ` +
      duration(((end - begin) / roofs.clock_hz) * 1e6);
  };
  plots.listeners.push(showRange);
  showRange();
  addEngines(card, plots, timeline);
  addVtcm(card, plots, timeline);
  addBandwidth(card, plots, timeline, roofs);

  return (index) => {
    const {begin, end} = timeline.layers[index];
    if (begin < 0) return;
    const margin = Math.max((end - begin) / 10, 8);
    plots.zoom([Math.max(begin - margin, 0), Math.min(end + margin, timeline.cycles)]);
    card.scrollIntoView();
  };
}
