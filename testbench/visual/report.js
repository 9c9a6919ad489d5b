// Builds the page of `vnpu run` and `vnpu estimate`.
"use strict";

const peakUses = {
  useful: ["Useful work", palette.blue, "the model's MACs, at the peak rate"],
  padding: ["Padding", palette.sky, "partly filled tiles, pipeline fill and conversion"],
  data: ["Waiting for data", palette.orange, "DMA has yet to bring or take operands"],
  vector: ["Vector work", palette.green, "the matrix unit waits for the vector units"],
  scheduling: ["Scheduling", palette.grey, "issuing commands, or waiting for another core"],
};

function figure(label, value, detail, colour = null) {
  return element("div", colour ? {style: `border-top: 3px solid ${colour}; padding-top: 4px`} : {},
                 label, element("b", {}, value), element("small", {}, detail));
}

function addHeading(report) {
  const facts = [
    report.mode ? `simulated in ${report.mode} mode` : "estimated, not simulated",
    ...(report.options.set ?? []), `vnpu ${report.version}`,
    ...(report.model.hash ? [`model ${report.model.hash.slice(0, 19)}`] : []),
  ];
  document.body.append(element("h1", {}, document.title),
                       element("p", {className: "caption"}, facts.join(" · ")));
  const alerts = [
    [report.estimate?.within_range, "The simulation is outside the estimated range: distrust both."],
    [report.check?.outputs.every((output) => output.matches),
     "The outputs differ from the reference interpreter's."],
    [report.expect?.passed, "The tensors differ from the given files."],
    [report.hazards?.passed, "The program has hazards."],
  ];
  for (const [, text] of alerts.filter(([passed]) => passed === false)) {
    document.body.append(element("p", {className: "alert"}, text));
  }
}

function addFigures(report, whole, roofs) {
  const {memory, estimate} = report;
  const figures = [];
  if (whole.cycles) {
    const runUs = (whole.cycles / roofs.clock_hz) * 1e6;
    const latencyUs = report.latency_us ?? estimate.latency_us;
    figures.push(
      figure("Latency", latencyUs < 1e4 ? `${latencyUs.toFixed(1)} µs` : `${rounded(latencyUs / 1e3)} ms`,
             `${rounded(latencyUs - runUs)} µs of it is launch overhead`),
      figure("Cycles", count(whole.cycles), `at ${rounded(roofs.clock_hz / 1e9)} GHz`),
      figure("Compute", `${rounded((2 * report.macs) / runUs / 1e6)} TOPS`,
             `${count(report.macs)} MACs`));
  }
  figures.push(
    figure("DDR traffic", bytes(ddrBytes(report)), `${bytes(memory.unavoidable_bytes)} unavoidable`),
    figure("VTCM peak", bytes(memory.peak_vtcm_bytes),
           `of ${bytes(report.program.fingerprint.vtcm_bytes)}; ` +
           (memory.fits ? "nothing spills" : `${bytes(memory.spill_bytes)} spill`)));
  document.body.append(element("section", {id: "figures", className: "figures"}, ...figures));
}

function addPeakUses(peakCycles, peakTops) {
  const total = sum(Object.values(peakCycles));
  const card = section(
    "peak", peakTops ? `Where the peak of ${rounded(peakTops)} TOPS went` : "Where the peak went",
    "Each cycle of each core's matrix unit, by what it did or what it waited for.");
  const uses = Object.entries(peakUses).map(([use, [label, colour, meaning]]) =>
    ({label, colour, meaning, share: peakCycles[use] / total}));
  card.append(
    element("div", {className: "shares"}, ...uses.map(({label, colour, share}) =>
      element("div", {title: label, style: `flex: ${share}; background: ${colour}`}))),
    element("div", {className: "figures"}, ...uses.map(({label, colour, meaning, share}) =>
      figure(label, percent(share) + (peakTops ? ` · ${(share * peakTops).toFixed(peakTops < 10 ? 2 : 1)} TOPS` : ""),
             meaning, colour))));
}

function addSpills({spills, spill_free_vtcm_bytes: enough}) {
  const card = section("spills", "Spills", "Tensors that visit DDR between two layers." +
    (enough ? ` None would with ${bytes(enough)} of usable VTCM.` : ""));
  sortableTable(card, [
    {heading: "tensor", value: (spill) => spill.tensor},
    {heading: "size", value: (spill) => spill.bytes, show: bytes},
    {heading: "why", value: (spill) => spill.reason,
     show: (reason) => element("span", {title: reason}, reason)},
  ], spills);
}

function addDetails(report) {
  const card = section("details", "Notes");
  const list = (lines) => element("ul", {}, ...lines.map((line) => element("li", {}, line)));
  card.append(list(report.notes));
  const folded = {
    "Losses of precision": report.narrowings,
    "Optimisations": report.compiler.optimisations.map(
      ({name, enabled, effect}) => `${name}: ${enabled ? effect : "disabled"}`),
    "Options": Object.entries(report.options).map(([name, values]) => `--${name} ${values.join(" ")}`),
    "Target, in bytes, hertz and seconds":
      Object.entries(report.resolved_target).map(([key, value]) => `${key} = ${value}`),
  };
  for (const [title, lines] of Object.entries(folded).filter(([, lines]) => lines.length > 0)) {
    card.append(element("details", {}, element("summary", {}, `${title} (${lines.length})`),
                        list(lines)));
  }
}

function addReport({report, roofs, timeline}) {
  const timed = report.mode !== "functional";
  const cycles = timed ? report.cycles ?? report.estimate.expected_cycles : null;
  const whole = {macs: report.macs, ddr: report.ddr, cycles};
  const layers = report.layers.map((layer, index) => ({
    ...timeline?.layers[index], ...layer, index, arithmetic: roofs.layers[index],
    cycles: timed ? layer.cycles : null,
    share: timed ? (layer.cycles ?? layer.estimate.expected_cycles) / cycles : null,
  }));

  addHeading(report);
  addFigures(report, whole, roofs);
  if (timeline) addPeakUses(timeline.peak_cycles, report.macs > 0 && report.peak_tops);
  const pair = document.body.appendChild(element("div", {className: "pair"}));
  const showLayer = timeline && addTimeline(timeline, roofs);
  if (timed) addRoofline(pair, layers, whole, roofs, showLayer ?? (() => {}));
  if (timed && report.estimate) addEstimate(pair, layers, report, showLayer ?? (() => {}));
  addLayerTable(layers, showLayer);
  if (report.memory.spills.length > 0) addSpills(report.memory);
  addDetails(report);
}

addReport(data);
