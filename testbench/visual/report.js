// Builds the page of `vnpu run` and `vnpu estimate`, and that of Session::inspect.
"use strict";

function addFigures(report, whole, roofs) {
  const {memory, estimate} = report;
  const figures = [];
  if (whole.cycles) {
    const runUs = (whole.cycles / roofs.clock_hz) * 1e6;
    const latencyUs = report.latency_us ?? estimate.latency_us;
    figures.push(
      figure("Latency", duration(latencyUs),
             `${rounded(latencyUs - runUs)} µs of it is launch overhead`),
      figure("Cycles", count(whole.cycles), `at ${rounded(roofs.clock_hz / 1e9)} GHz`),
      figure("Compute", `${rounded((2 * report.macs) / runUs / 1e6)} TOPS`,
             `${count(report.macs)} MACs`));
  }
  if (report.ddr) {
    figures.push(figure("DDR traffic", bytes(ddrBytes(report)),
                        `${bytes(memory.unavoidable_bytes)} unavoidable`));
  }
  figures.push(
    figure("VTCM peak", bytes(memory.peak_vtcm_bytes),
           `of ${bytes(report.program.fingerprint.vtcm_bytes)}; ` +
           (memory.fits ? "nothing spills" : `${bytes(memory.spill_bytes)} spill`)));
  document.body.append(element("section", {id: "figures", className: "figures"}, ...figures));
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

function addReport({report, roofs, timeline}) {
  const timed = report.mode ? report.mode !== "functional" : "estimate" in report;
  const cycles = timed ? report.cycles ?? report.estimate.expected_cycles : null;
  const whole = {
    name: "whole model", macs: report.macs, ddr: report.ddr, cycles,
    vector_operations: sum(report.layers.map((layer) => layer.vector_operations ?? 0)),
  };
  const layers = report.layers.map((layer, index) => ({
    ...timeline?.layers[index], ...layer, index, arithmetic: roofs.layers[index],
    cycles: timed ? layer.cycles : null,
    share: timed ? (layer.cycles ?? layer.estimate.expected_cycles) / cycles : null,
  }));

  addHeading(report);
  addFigures(report, whole, roofs);
  if (report.diagnosis) addGap(report, timeline && ((index) => showLayer(index)));
  if (timeline) addPeakUses("peak", "", timeline.jobs, report.macs > 0 && report.peak_tops);
  const pair = document.body.appendChild(element("div", {className: "pair"}));
  const showLayer = timeline && addTimeline(timeline, roofs);
  if (timed) addRoofline(pair, layers, [whole], roofs, showLayer ?? (() => {}));
  if (timed && report.estimate) addEstimate(pair, layers, report, showLayer ?? (() => {}));
  addLayerTable(layers, showLayer);
  if (timed) addTotals(layers);
  if (report.memory.spills.length > 0) addSpills(report.memory);
  if (report.energy) addEnergy(report);
  addDetails(report);
}

/** Of `vnpu estimate --roofline`, where each layer lies on its roof. */
function addRooflineAlone({report, roofs}) {
  const cycles = report.roofline.layer_cycles;
  const unavoidable = (part) => ({read_bytes: part.unavoidable_bytes ?? 0, write_bytes: 0});
  const layers = report.layers.map((layer, index) => ({
    ...layer, index, arithmetic: roofs.layers[index], bound_by: layer.roofline.bound_by,
    active_cycles: layer.roofline.cycles, share: layer.roofline.cycles / Math.max(cycles, 1),
  }));
  addHeading(report);
  document.body.append(element(
    "section", {id: "figures", className: "figures"},
    figure("Roofline", count(cycles), "cycles, layer by layer"),
    figure("Time", duration((cycles / roofs.clock_hz) * 1e6), "without launch overhead"),
    figure("Compute", count(report.macs), "MACs"),
    figure("DDR traffic", bytes(report.memory.unavoidable_bytes), "unavoidable")));
  addRoofline(document.body, layers.map((layer) => ({...layer, ddr: unavoidable(layer)})),
              [{name: "whole model", macs: report.macs, ddr: unavoidable(report.memory), cycles}],
              roofs, () => {});
  addLayerTable(layers, null);
  addTotals(layers);
  addDetails(report);
}

(data.report.program ? addReport : addRooflineAlone)(data);
