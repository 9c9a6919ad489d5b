// The top of a timed run's page: the findings, and the way from the roofline to the simulation.
"use strict";

// A label, a colour and a meaning for each key of a `gap`.
const gapCauses = {
  padding: ["padding", palette.sky, "partly filled tiles of the matrix array"],
  weight_loads: ["weight loads", "#3b528b", "the array waits for its next weights"],
  conversion: ["conversion", "#a6cee3", "the array waits while sums become outputs"],
  start_up: ["start-up", palette.yellow, "the fixed cost of each command"],
  bank_conflicts: ["bank conflicts", "#7b3294", "engines want the same VTCM bank"],
  vector_overhead: ["vector overhead", palette.green, "vector work beyond the graph's arithmetic"],
  vector_products: ["vector products", "#005a32", "MACs that run on the vector units"],
  layout: ["layout", palette.purple, "copying and reordering on the chip"],
  waiting_for_data: ["waiting for data", palette.orange, "for weights, inputs and outputs"],
  spills: ["spills", palette.red, "for tensors that do not fit in VTCM"],
  rereads: ["rereads", "#fdae6b", "for weights and inputs that are read again"],
  short_runs: ["short runs", "#8c510a", "for transfers in pieces too small to stream"],
  commands: ["commands", "#59636e", "starting the job, and fetching and issuing commands"],
  other_cores: ["other cores", "#80cdc1", "uneven shares, and waiting for other cores"],
  unexplained: ["unexplained", palette.ink, "waits that lead to no working engine"],
  hidden: ["hidden", "#c9d1d9", "work of the roofline that overlapped other layers"],
};
const kLayersInChart = 14;

/** The label of the largest cause in a `gap`; null if there is none. */
function mainCause(gap = {}) {
  const [cause, cycles] = Object.entries(gap).reduce((a, b) => (b[1] > a[1] ? b : a), ["", 0]);
  return cycles > 0 ? gapCauses[cause][0] : null;
}

function gainOf({change, gain_cycles: gain, what_if: run}, cycles) {
  const amount = (saved) => `${count(Math.abs(saved))} cycles (${percent(Math.abs(saved) / cycles)})`;
  const parts = [change ? element("code", {}, change) : "Removing it",
                 ` should save about ${amount(gain)}.`];
  if (run) {
    parts.push(" ", element("b", {}, run.error ? `It could not be run: ${run.error}.` :
      `When run, it ${run.gain_cycles < 0 ? "cost" : "saved"} ${amount(run.gain_cycles)}.`));
  }
  return parts;
}

/** `job` has `cycles`, `roofline`, `diagnosis` and `layers`, as the report of a run has. */
function addDiagnosis(id, heading, job, showLayer) {
  const roofline = job.roofline.layer_cycles;
  const costliest = job.layers.reduce((a, b) => (b.cycles > a.cycles ? b : a));
  const card = section(id, heading, `${count(job.cycles)} cycles` +
    (roofline > 0 ? `, ${(job.cycles / roofline).toFixed(2)} times the layers' roofline` : "") +
    `. The costliest layer is ${costliest.name}, with ${percent(costliest.cycles / job.cycles)} of them.`);
  const named = ({index, name, cycles}, place) => [
    place > 0 ? ", " : "",
    element("span", showLayer ? {className: "link", onclick: () => showLayer(index)} : {}, name),
    ` (${count(cycles)})`,
  ];
  for (const finding of job.diagnosis) {
    const shown = finding.layers.slice(0, 3);
    const more = finding.layer_count - shown.length;
    card.append(element(
      "div", {className: "finding"},
      element("div", {}, element("b", {}, percent(finding.cycles / job.cycles)),
              finding.kind.replaceAll("_", " ")),
      element("div", {},
              element("p", {}, finding.cause[0].toUpperCase() + finding.cause.slice(1), "."),
              element("p", {className: "caption"}, "In ", ...shown.flatMap(named),
                      more > 0 ? ` and ${more} more.` : "."),
              element("p", {}, `Try ${finding.advice}.`),
              element("p", {}, ...gainOf(finding, job.cycles)))));
  }
}

function addWaterfall(parent, id, job) {
  const card = section(id, "From the roofline to the simulation",
                       "In cycles: the sum of the layers' rooflines, and what each cause adds.",
                       parent);
  let reached = job.roofline.layer_cycles;
  const steps = Object.entries(job.roofline.gap).filter(([, cycles]) => cycles !== 0)
    .sort((a, b) => b[1] - a[1]).map(([cause, cycles]) => {
      const [label, colour, meaning] = gapCauses[cause];
      reached += cycles;
      return {label, colour, meaning, cycles, base: reached - cycles,
              text: `${cycles > 0 ? "+" : "−"}${count(Math.abs(cycles))}`};
    });
  const whole = (label, cycles, meaning) =>
    ({label, cycles, meaning, base: 0, colour: palette.blue, text: count(cycles)});
  const bars = [whole("roofline", job.roofline.layer_cycles, "each layer on paper, added up"),
                ...steps, whole("simulated", job.cycles, "from the doorbell to the interrupt")];
  const each = (key) => bars.map((bar) => bar[key]);
  const ends = bars.map(({base, cycles}) => Math.max(base, base + cycles));
  plot(card, [{
    type: "bar", orientation: "h", y: each("label"), x: each("cycles"), base: each("base"),
    marker: {color: each("colour")}, hoverinfo: "text",
    hovertext: bars.map(({label, meaning, cycles}) =>
      `<b>${label}</b>: ${meaning}<br>${percent(Math.abs(cycles) / job.cycles)} of the cycles`),
  }], {
    height: 400, margin: {l: 110, r: 16, t: 12, b: 30}, showlegend: false,
    xaxis: {range: [0, 1.2 * Math.max(...ends)]}, yaxis: {autorange: "reversed", showgrid: false},
    annotations: bars.map(({label, text}, index) =>
      ({x: ends[index], y: label, text, xanchor: "left", showarrow: false})),
  }, {displayModeBar: false});
}

/** The part of a layer's roofline that other layers hid is left out, so a bar is its cycles. */
function addCostliestLayers(parent, id, job, showLayer) {
  const layers = job.layers.map((layer, index) => ({...layer, index}))
    .sort((a, b) => b.cycles - a.cycles).slice(0, kLayersInChart);
  const card = section(id, "The costliest layers",
                       `${layers.length} of ${count(job.layers.length)}, with ` +
                       `${percent(sum(layers.map(({cycles}) => cycles)) / job.cycles)} of the cycles.`,
                       parent);
  const places = layers.map((layer, place) => place);
  const part = (name, color, cyclesOf) => ({
    name, type: "bar", orientation: "h", y: places, x: layers.map(cyclesOf), marker: {color},
    customdata: layers.map(({index}) => index), hoverinfo: "text",
    hovertext: layers.map((layer) =>
      layerHover(layer, `${name}: ${count(cyclesOf(layer))} of ${count(layer.cycles)} cycles`)),
  });
  const parts = [
    part("roofline", palette.blue, ({roofline}) => roofline.cycles + roofline.gap.hidden),
    ...Object.entries(gapCauses).map(([cause, [label, colour]]) =>
      part(label, colour, ({roofline}) => roofline.gap[cause])),
  ].filter(({x}) => x.some((cycles) => cycles > 0));
  onLayerClick(plot(card, parts, {
    height: 400, barmode: "stack", showlegend: false, margin: {l: 64, r: 16, t: 12, b: 30},
    yaxis: {autorange: "reversed", showgrid: false, automargin: true, tickvals: places,
            ticktext: layers.map(({name}) => plain(shortName(name, 40)))},
  }, {displayModeBar: false}), showLayer ?? (() => {}));
  card.append(legend(parts.map(({name, marker}) => [marker.color, name])));
}

/** `suffix` tells the sections of a language model's phases apart. */
function addGap(job, showLayer, heading = "Diagnosis", suffix = "") {
  addDiagnosis(`diagnosis${suffix}`, heading, job, showLayer);
  const pair = document.body.appendChild(element("div", {className: "pair"}));
  addWaterfall(pair, `waterfall${suffix}`, job);
  addCostliestLayers(pair, `costliest${suffix}`, job, showLayer);
}
