// The report's view of energy: by component, and the layers that take most.
"use strict";

const kEnergyLayersShown = 15;

function addEnergy({energy, layers}) {
  const active = (name) => (part) => part.components[name].active_uj;
  const parts = [
    ["Matrix unit", palette.blue, active("matrix")], ["Vector units", palette.green, active("vector")],
    ["VTCM", palette.sky, active("vtcm")], ["Link", palette.purple, active("link")],
    ["DDR", palette.orange, active("ddr")], ["Idle power", palette.grey, (part) => part.idle_uj],
  ].filter(([, , of]) => of(energy) > 0);
  const joules = (uj) => (uj < 1e3 ? `${rounded(uj)} µJ` : `${rounded(uj / 1e3)} mJ`);
  const most = [...layers].sort((a, b) => b.energy.total_uj - a.energy.total_uj)
    .slice(0, kEnergyLayersShown);

  const card = section(
    "energy", `Energy: ${joules(energy.total_uj)} at ${rounded(energy.average_mw / 1e3)} W`,
    `Counted events times the target's energy for each, plus idle power. It is ${energy.caveat}.`);
  card.append(
    element("div", {className: "figures"}, ...parts.map(([label, colour, of]) =>
      figure(label, percent(of(energy) / energy.total_uj), joules(of(energy)), colour))),
    element("h3", {}, "The layers that take most"));
  const rows = most.map((_, index) => index);
  plot(card, parts.map(([label, color, of]) => ({
    type: "bar", orientation: "h", name: label, marker: {color},
    x: most.map((layer) => of(layer.energy)), y: rows, hovertemplate: "%{x:,.3~r} µJ",
  })), {
    barmode: "stack", showlegend: false, height: 80 + 20 * most.length,
    xaxis: {title: {text: "µJ"}},
    yaxis: {
      autorange: "reversed", automargin: true, tickvals: rows,
      ticktext: most.map(({name}) => plain(shortName(name, 50))),
    },
  });
}
