// Builds the page of a driver's run: how it ended, its findings, the timeline and the coverage.
"use strict";

function addOutcome(report) {
  const facts = [`simulated in ${report.mode} mode`, ...(report.options.set ?? []),
                 `vnpu ${report.version}`];
  document.body.append(element("h1", {}, document.title),
                       element("p", {className: "caption"}, facts.join(" · ")));
  if (report.failure) document.body.append(element("p", {className: "alert"}, report.failure));
  const share = (label, {exercised, total}) => figure(label, `${exercised} of ${total}`, "exercised");
  const {fields, values, interrupts} = report.coverage.summary;
  document.body.append(element(
    "section", {id: "figures", className: "figures"},
    figure("Result", report.passed ? "passed" : "FAILED",
           report.outcome === "exited" ? `exit code ${report.exit_code}` : report.outcome,
           report.passed ? palette.green : palette.red),
    figure("Simulated", duration(report.simulated_us), `jobs: ${count(report.job_count)}`),
    share("Register fields", fields), share("Values", values),
    share("Interrupt sources", interrupts)));
}

function addDriverFindings({findings, hazards}) {
  const card = section("findings", "Findings", findings.length === 0 ? "No checker found a mistake." : "");
  const entry = (title, detail, lines) => card.append(element(
    "div", {className: "finding"}, element("div", {}, title, element("br"), detail),
    element("div", {}, ...lines.filter(Boolean).map((line) => element("p", {}, line)))));
  for (const each of findings) {
    entry(each.check, `${each.severity}, ${duration(each.time_us)}`,
          [each.problem, each.firmware, each.subject, `Fix: ${each.fix}`,
           each.count > 1 && `${count(each.count)} times`]);
  }
  for (const {kind, message} of hazards?.errors ?? []) entry(kind, "hazard", [message]);
  for (const sentence of hazards?.undecided ?? []) entry("undecided", "hazard", [sentence]);
}

function addCoverage({fields, interrupts}) {
  const counted = (heading, title) => ({heading, title, value: (row) => row[heading], show: count});
  sortableTable(section("interrupts", "Interrupt sources"), [
    {heading: "source", value: (row) => row.name}, counted("fired", "by the device itself"),
    counted("forced", "through interrupt.test"), counted("signalled", "it drove the line"),
    counted("cleared", "through interrupt.state"),
  ], interrupts);
  const listed = (values) =>
    values.map((value) => (value > 9 ? `0x${value.toString(16)}` : value)).join(", ");
  const card = section("coverage", "Register coverage",
                       "The cores, and the elements of an array, count as one.");
  const choice = card.appendChild(element(
    "select", {ariaLabel: "fields"}, element("option", {}, "all fields"),
    element("option", {}, "those with something missing")));
  const keep = sortableTable(card, [
    {heading: "field", value: (row) => row.name},
    {heading: "exercised", value: (row) => (row.exercised ? "yes" : "no")},
    counted("reads"), counted("writes"),
    {heading: "values read", value: (row) => listed(row.values_read)},
    {heading: "values written", value: (row) => listed(row.values_written)},
    {heading: "missing values", value: (row) => row.missing_values.join(", ")},
  ], fields);
  choice.onchange = () =>
    keep((row) => choice.selectedIndex === 0 || !row.exercised || row.missing_values.length > 0);
}

addOutcome(data.report);
addDriverFindings(data.report);
if (data.timeline?.cycles > 0) addTimeline(data.timeline, data.roofs);
addCoverage(data.report.coverage);
