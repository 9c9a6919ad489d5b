// Builds the page of `vnpu generate`.
"use strict";

function addGenerationFigures({prefill, decode, encoder, cross_attention: cross, ...report}) {
  const perToken = decode.bytes_per_token;
  const once = (title, job) => figure(title, duration(job.latency_us),
                                      `once, with ${bytes(sum(Object.values(job.bytes)))} of DDR`);
  const encoderFigures = !encoder ? [] : [
    once("Encoder", encoder), once("Cross-attention cache", cross),
    figure("Cross-attention", percent(decode.cross_attention_cycles / decode.cycles),
           `of a token's cycles; it reads ${bytes(perToken.cross_cache)}`)];
  document.body.append(element(
    "section", {id: "figures", className: "figures"}, ...encoderFigures,
    figure("First token", duration(report.time_to_first_token_us),
           `after ${encoder ? "the encoder and " : ""}a prompt of ${count(prefill.tokens)}`),
    figure("Prompt", `${rounded(prefill.tokens_per_s)} tokens/s`,
           `in chunks of ${count(report.chunk)}`),
    figure("Later tokens", `${rounded(decode.tokens_per_s)} tokens/s`,
           `DDR would allow ${rounded(decode.limit_tokens_per_s)}`),
    figure("DDR for each token", bytes(sum(Object.values(perToken))),
           `${bytes(perToken.weights)} of weights, ${bytes(perToken.cache)} of cache`),
    figure("Cache", bytes(report.cache_bytes), `for a context of ${count(report.context)}`)));
}

function addSpeedByContext(parent, points, roofs) {
  const card = section("contexts", "Speed by context",
                       "Of one token, with the launch overhead. The limit is the rate at which " +
                       "DDR streams the weights and the cache.", parent);
  const rateAt = (key) => points.map(({latency_us, cycles, estimate}) =>
    1 / (latency_us / 1e6 + (estimate[key] - cycles) / roofs.clock_hz));
  const line = (name, y, style) => ({
    name, x: points.map(({context}) => context), y, mode: "lines",
    hovertemplate: "%{y:.4g} tokens/s at %{x}", ...style,
  });
  plot(card, [
    line("slowest estimate", rateAt("upper_cycles"), {line: {width: 0}, showlegend: false}),
    line("estimated range", rateAt("lower_cycles"),
         {line: {width: 0}, fill: "tonexty", fillcolor: "#c6dff0"}),
    line("expected", rateAt("expected_cycles"), {line: {color: palette.blue}}),
    line("limit", points.map((point) => point.limit_tokens_per_s),
         {line: {color: palette.ink, dash: "dash", width: 1}}),
    line("simulated", points.map((point) => point.tokens_per_s),
         {mode: "markers", marker: {color: palette.red, size: 9}}),
  ], {
    height: 430, xaxis: {title: {text: "tokens of context"}},
    yaxis: {title: {text: "tokens a second"}, rangemode: "tozero"},
  });
}

/** The jobs and layers of one phase, and their sums. */
function phaseOf(name, timeline) {
  const jobs = timeline.jobs.filter(({phase}) => phase === name);
  const total = (value) => sum(timeline.layers.filter(({phase}) => phase === name).map(value));
  return {
    name, jobs, cycles: sum(jobs.map(({begin, end}) => end - begin)),
    macs: total(({macs}) => macs), idealCycles: total(({ideal_cycles}) => ideal_cycles),
    ddr: {read_bytes: total(({ddr}) => ddr.read_bytes),
          write_bytes: total(({ddr}) => ddr.write_bytes)},
  };
}

function addPhases(report, roofs, timeline) {
  const phases = new Map([...new Set(timeline.jobs.map(({phase}) => phase))].map(
    (name) => [name, phaseOf(name, timeline)]));
  const firstJobs = {prompt: report.prefill.first_job, tokens: report.decode.first_job,
                     encoder: report.encoder?.first_job,
                     "cross-attention": report.cross_attention?.first_job};
  const described = Object.fromEntries(Object.entries(firstJobs).map(([phase, job]) =>
    [phase, new Map(job?.layers.map((layer) => [layer.name, layer]))]));
  const layers = timeline.layers.map((layer, index) => {
    const {jobs, cycles} = phases.get(layer.phase);
    const {operator, inputs, output, vector_operations: operations = 0} =
      (described[layer.phase] ?? described.tokens).get(layer.name) ?? {};
    return {...layer, index, operator, inputs, output, share: layer.cycles / cycles,
            vector_operations: operations * jobs.length};
  });
  const addGapOf = (phase, heading) => addGap(firstJobs[phase], null, heading, `-${phase}`);
  if (firstJobs.tokens) addGapOf("tokens", "Diagnosis of a later token");
  addGapOf("prompt", "Diagnosis of the prompt's first chunk");
  if (firstJobs.encoder) addGapOf("encoder", "Diagnosis of the encoder");
  const subjects = {encoder: " on the encoder", prompt: " on the prompt",
                    tokens: " on the later tokens"};
  const asked = [...phases.values()].filter(({name}) => name in subjects);
  for (const {name, jobs, macs, idealCycles} of asked) {
    const peakTops = (2 * macs * roofs.cores * roofs.clock_hz) / idealCycles / 1e12;
    addPeakUses(`peak-${name}`, subjects[name], jobs, peakTops);
  }
  const pair = document.body.appendChild(element("div", {className: "pair"}));
  const showLayer = addTimeline(timeline, roofs);
  addRoofline(pair, layers.filter(({phase}) => phase in subjects), asked, roofs, showLayer);
  addSpeedByContext(pair, report.by_context, roofs);
  addLayerTable(layers, showLayer);
  if (firstJobs.tokens) addTotals(firstJobs.tokens.layers, ", for a token");
}

addHeading(data.report);
if (data.timeline) {
  addGenerationFigures(data.report);
  addPhases(data.report, data.roofs, data.timeline);
}
addDetails(data.report);
