// The top and the foot of a report: its heading, figures, the account of the peak, and notes.
"use strict";

const peakUses = {
  useful: ["Useful work", palette.blue, "the model's MACs, at the peak rate"],
  padding: ["Padding and stalls", palette.sky, "partly filled tiles, weight loads and conversion"],
  start_up: ["Start-up", palette.yellow, "filling and draining the pipeline"],
  data: ["Waiting for data", palette.orange, "DMA has yet to bring or take operands"],
  vector: ["Vector work", palette.green, "the matrix unit waits for the vector units"],
  scheduling: ["Scheduling", palette.grey, "issuing commands, or waiting for another core"],
};

function figure(label, value, detail, colour = null) {
  return element("div", colour ? {style: `border-top: 3px solid ${colour}; padding-top: 4px`} : {},
                 label, element("b", {}, value), element("small", {}, detail));
}

const durationFormat = new Intl.NumberFormat("en", {maximumSignificantDigits: 4});
const duration = (us) =>
  (us < 1e3 ? `${durationFormat.format(us)} µs` : `${durationFormat.format(us / 1e3)} ms`);

function addHeading(report) {
  const facts = [
    report.mode ? `simulated in ${report.mode} mode` :
      report.estimate ? "estimated, not simulated" :
      report.program ? "compiled, not simulated" : "the roofline alone",
    ...(report.options.set ?? []), `vnpu ${report.version}`,
    ...(report.model.hash ? [`model ${report.model.hash.slice(0, 19)}`] : []),
  ];
  document.body.append(element("h1", {}, document.title),
                       element("p", {className: "caption"}, facts.join(" · ")));
  if (report.trust) {
    document.body.append(
      element("p", {id: "trust", className: "caption"}, `Trust: ${report.trust.statement}.`));
  }
  const estimated =
    [report, report.encoder, report.cross_attention, report.prefill, ...(report.by_context ?? [])];
  const alerts = [
    [estimated.every((part) => part?.estimate?.within_range !== false),
     "The simulation is outside the estimated range: distrust both."],
    [report.check?.outputs.every((output) => output.matches),
     "The outputs differ from the reference interpreter's."],
    [report.check?.passes?.passed, `The pass ${report.check?.passes?.pass} changes the outputs.`],
    ...(report.warnings ?? []).map((warning) => [false, `Warning: ${warning}.`]),
    [report.expect?.passed, "The tensors differ from the given files."],
    [report.side_by_side?.same_outputs, "The jobs that ran side by side gave different outputs."],
    [report.hazards?.passed, "The program has hazards."],
  ];
  for (const [, text] of alerts.filter(([passed]) => passed === false)) {
    document.body.append(element("p", {className: "alert"}, text));
  }
}

/** `subject` is such as " on the prompt". */
function addPeakUses(id, subject, jobs, peakTops) {
  const cyclesOf = (use) => sum(jobs.map((job) => job.peak_cycles[use]));
  const total = sum(Object.keys(peakUses).map(cyclesOf));
  const card = section(
    id, `Where the peak ${peakTops ? `of ${rounded(peakTops)} TOPS ` : ""}went${subject}`,
    "Each cycle of each core's matrix unit, by what it did or what it waited for.");
  const uses = Object.entries(peakUses).map(([use, [label, colour, meaning]]) =>
    ({label, colour, meaning, share: cyclesOf(use) / total}));
  card.append(
    element("div", {className: "shares"}, ...uses.map(({label, colour, share}) =>
      element("div", {title: label, style: `flex: ${share}; background: ${colour}`}))),
    element("div", {className: "figures"}, ...uses.map(({label, colour, meaning, share}) =>
      figure(label, percent(share) + (peakTops ? ` · ${(share * peakTops).toFixed(peakTops < 10 ? 2 : 1)} TOPS` : ""),
             meaning, colour))));
}

function addDetails(report) {
  const card = section("details", "Notes");
  const list = (lines) => element("ul", {}, ...lines.map((line) => element("li", {}, line)));
  card.append(list(report.notes));
  const folded = {
    "Losses of precision": report.narrowings,
    "Structures found": (report.patterns ?? []).map(
      ({kind, node, detail}) => `${kind} at ${node}${detail ? `: ${detail}` : ""}`),
    "Optimisations": (report.compiler?.optimisations ?? []).map(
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
