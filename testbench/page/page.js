// What every page shares. Text enters the document only as text nodes, and Plotly only through
// plain(), so a name is never read as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// Okabe and Ito's palette, which readers with colour blindness can tell apart.
const palette = {
  blue: "#0072b2", orange: "#e69f00", green: "#009e73", red: "#d55e00", sky: "#56b4e9",
  purple: "#cc79a7", yellow: "#f0e442", grey: "#8c959f", pale: "#e3e7ec", ink: "#1f2328",
};

/** element("p", {className: "note"}, "text", child, ...) */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Adds a card with a heading and a caption to the page, or to `parent`. */
function section(id, heading, caption = "", parent = document.body) {
  return parent.appendChild(element(
    "section", {id}, element("h2", {}, heading), element("p", {className: "caption"}, caption)));
}

/** Plotly reads tags and entities in titles, labels and hover text. */
function plain(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Draws Plotly's `traces` in a new child of `parent`, and returns that child. */
function plot(parent, traces, layout = {}, config = {}) {
  const axis = {gridcolor: "#eef1f4", zeroline: false, linecolor: "#d0d7de", showline: true};
  const holder = parent.appendChild(element("div", {className: "plot"}));
  holder.style.height = `${layout.height ?? 380}px`;
  Plotly.newPlot(holder, traces, {
    font: {family: getComputedStyle(document.body).fontFamily, size: 12, color: palette.ink},
    colorway: Object.values(palette),
    margin: {l: 64, r: 16, t: 28, b: 44},
    legend: {orientation: "h", x: 0, y: 1, yanchor: "bottom"},
    hovermode: "closest",
    hoverlabel: {align: "left", bgcolor: "white"},
    ...layout,
    xaxis: {...axis, ...layout.xaxis},
    yaxis: {...axis, ...layout.yaxis},
  }, {
    responsive: true, displaylogo: false, showTips: false,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]], ...config,
  });
  return holder;
}

/** A row of swatches, from [colour, text] pairs. */
function legend(entries) {
  return element("div", {className: "legend"}, ...entries.map(([colour, text]) =>
    element("span", {}, element("i", {style: `background: ${colour}`}), text)));
}

const kTableRowsShown = 500;

/**
 * A table that sorts by a click on a heading. A column has `heading` and `value(row)`, and may have
 * `show(value, row)`, which gives text or an element, and `title`. A null value sorts last.
 * Returns a function that keeps only the rows that pass a test.
 */
function sortableTable(parent, columns, rows, onClick = null) {
  const body = element("tbody");
  const more = element("button", {onclick: () => fill(Infinity)});
  const isText = columns.map(({value}) => rows.some((row) => typeof value(row) === "string"));
  const collator = new Intl.Collator("en", {numeric: true});
  let sorted = rows;
  let passes = () => true;

  function cell(row, {value, show = String}, index) {
    const content = value(row) == null ? "" : show(value(row), row);
    return element("td", {className: isText[index] ? "text" : ""}, content);
  }
  function fill(limit = kTableRowsShown) {
    const kept = sorted.filter(passes);
    body.replaceChildren(...kept.slice(0, limit).map((row) => element(
      "tr", onClick ? {className: "link", onclick: () => onClick(row)} : {},
      ...columns.map((column, index) => cell(row, column, index)))));
    more.textContent = `Show all ${count(kept.length)} rows`;
    more.hidden = kept.length <= limit;
  }
  function sortBy(index) {
    const before = headings[index].ariaSort;
    const rising = before ? before === "descending" : isText[index];
    headings.forEach((heading) => (heading.ariaSort = null));
    headings[index].ariaSort = rising ? "ascending" : "descending";
    const compare = isText[index] ? collator.compare : (a, b) => a - b;
    sorted = [...rows].sort((left, right) => {
      const [a, b] = [left, right].map((row) => columns[index].value(row));
      return (a == null) - (b == null) || (rising ? 1 : -1) * compare(a, b);
    });
    fill();
  }
  const headings = columns.map(({heading, title = ""}, index) => element(
    "th", {className: isText[index] ? "text" : "", title, onclick: () => sortBy(index)},
    element("button", {}, heading)));

  const head = element("thead", {}, element("tr", {}, ...headings));
  parent.append(element("div", {className: "scroll"}, element("table", {}, head, body)), more);
  fill();
  return (test) => {
    passes = test;
    fill();
  };
}

const countFormat = new Intl.NumberFormat("en", {maximumFractionDigits: 0});
const roundedFormat = new Intl.NumberFormat("en", {maximumSignificantDigits: 3});

const count = (value) => countFormat.format(value);
const rounded = (value) => roundedFormat.format(value);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const shortName = (name, most) => (name.length > most ? `…${name.slice(1 - most)}` : name);

function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 4);
  return `${rounded(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}
