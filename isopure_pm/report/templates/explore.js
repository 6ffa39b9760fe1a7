// The tumours' levels of a gene, and their make-up. report/purity/explore.py packs the numbers.
const { tumours, totals, parts, sources, hasSds, kept, genesPerBlock, decades, ...data } = dataOf("explore-data");
const FIRST_ROWS = 10, MORE_ROWS = 500, MOST_DOTS = 600;
const whole = (number) => number.toLocaleString("en");
const solved = tumours.filter((tumour) => !tumour.withheld), withheld = tumours.filter((tumour) => tumour.withheld);

async function codesIn(packed) {
  const bytes = new Uint8Array(await unpacked(packed).arrayBuffer()), codes = new Uint16Array(bytes.length / 2);
  for (let at = 0; at < codes.length; at++) codes[at] = bytes[at] | (bytes[codes.length + at] << 8);
  return codes;
}
const decoded = (code) => code && Number(`${100 + ((code - 1) % 900)}e${Math.floor((code - 1) / 900) - decades - 2}`);
// The first and last codes also stand for all that lies beyond them.
const [least, most] = [1, 1 + 1800 * decades].map(decoded);
const shown = (value, format = numeral) => (value === least ? "≤" : value === most ? "≥" : "") + format(value);

// The tumours that the field names: one if it is named in full, and undefined while the field is empty.
function namedTumours() {
  const query = tidy(byId("tumour-query").value), fold = (name) => name.toUpperCase().replace(/[\s._-]+/g, "-");
  if (!query) return undefined;
  const tests = [(name) => name === query, (name) => fold(name) === fold(query), (name) => fold(name).includes(fold(query))];
  return new Set(tests.map((test) => tumours.filter((tumour) => test(tumour.name))).find((found) => found.length));
}

function pickTumour(tumour) {
  byId("tumour-query").value = tumour.name;
  byId("tumour-query").dispatchEvent(new Event("input"));
}

// Only some rows are in the page at a time, so the table sorts them itself. A row with an `excuse` has no numbers.
class TumourTable {
  constructor(id, columns, { sortedBy, decorate, afterShowing }) {
    Object.assign(this, { columns, sortedBy, decorate, afterShowing, sign: -1, holder: byId(id) });
    const table = add(add(this.holder, "div", { class: "scroll" }), "table"), head = add(add(table, "thead"), "tr");
    add(head, "th", {}, "Tumour");
    for (const column of columns) {
      column.header = add(head, "th", { class: "number", ...(column.colour && { style: `--colour: ${column.colour}` }) });
      add(add(column.header, "button", { type: "button" }), "bdi", {}, column.name);
      column.header.onclick = () => {
        this.sign = this.sortedBy === column ? -this.sign : -1;
        this.sortedBy = column;
        this.show(this.rows);
      };
    }
    this.body = add(table, "tbody");
    this.foot = add(this.holder, "p");
  }

  show(rows, room = FIRST_ROWS) {
    const { sortedBy, sign } = this, named = namedTumours(), order = (a, b) => sign * (sortedBy.value(a) - sortedBy.value(b));
    this.rows = rows;
    this.sorted = sortedBy ? [...rows].sort(order) : rows;
    for (const { header } of this.columns) header.ariaSort = header === sortedBy?.header ? (sign < 0 ? "descending" : "ascending") : null;
    const present = new Set(rows.map((row) => row.tumour));
    const excused = [...(named ?? withheld)].filter((tumour) => !present.has(tumour)).map((tumour) => ({ tumour, excuse: this.excuse(tumour) }));
    const listed = [...this.sorted.filter((row) => named?.has(row.tumour) ?? true), ...excused];
    this.holder.hidden = !listed.length;
    this.body.replaceChildren();
    this.foot.replaceChildren();
    for (const row of listed.slice(0, room)) this.addRow(row);
    if (listed.length > room) {
      this.foot.append(`The first ${whole(room)} of ${whole(listed.length)}. `);
      const words = listed.length > room + MORE_ROWS ? `Show ${MORE_ROWS} more` : "Show all";
      add(this.foot, "button", { type: "button", class: "choice screen-only" }, words).onclick = () => {
        this.show(rows, room + MORE_ROWS);
        this.body.rows[room].querySelector("button").focus();
      };
    }
    this.afterShowing?.();
  }

  excuse(tumour) {
    if (tumour.withheld) return `No number: ${tumour.withheld}.`;
    return `Not in this page, as it is not among the gene's ${whole(kept)} highest. See cancer_profiles.tsv.`;
  }

  addRow(row) {
    const line = add(this.body, "tr"), name = add(line, "th", { scope: "row" }), button = add(name, "button", { type: "button" });
    add(button, "bdi", {}, row.tumour.name);
    button.onclick = () => {
      pickTumour(row.tumour);
      this.body.querySelector("button").focus();
    };
    if (row.tumour.note) add(name, "small", {}, row.tumour.note);
    if (row.excuse) return add(add(line, "td", { colspan: this.columns.length }), "bdi", {}, row.excuse);
    for (const { name, colour, value, format } of this.columns) {
      add(line, "td", { class: "number", ...(colour && { "data-label": name, style: `--colour: ${colour}` }) }, shown(value(row), format));
    }
    this.decorate?.(name, row);
  }
}

function addBar(parent, pieces) {
  const bar = add(parent, "div", { class: "bar", "aria-hidden": true });
  for (const { colour, share } of pieces) add(bar, "span", { style: `width: ${100 * share}%; background: ${colour}` });
}

const makeUp = codesIn(data.makeUp).then((codes) => {
  const value = (part) => (row) => decoded(codes[part * solved.length + row.place]);
  const columns = parts.map((part, place) => ({ ...part, value: value(place), format: (share) => numeral(100 * share) }));
  const decorate = (cell, row) => addBar(cell, columns.map(({ colour, value }) => ({ colour, share: value(row) })));
  const table = new TumourTable("make-up", columns, { decorate });
  // On paper each share has its own name.
  table.holder.querySelector("thead").className = "screen-only";
  table.show(solved.map((tumour, place) => ({ tumour, place })));
  return table;
});

const levelColumns = [
  { name: "Cancer cells", value: (row) => row.cancer },
  { name: "As measured", value: (row) => row.measured },
  { name: "From cancer", value: (row) => row.share, format: percent },
  hasSds && { name: "SD", value: (row) => row.sd },
  totals && { name: "Per million", value: (row) => row.perMillion },
].filter(Boolean);
const levels = new TumourTable("levels", levelColumns, { sortedBy: levelColumns[0], afterShowing: byId("gene-plot") && drawLevels });

const loaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
async function levelsOf(gene) {
  const block = Math.floor(gene / genesPerBlock), tables = 3 + hasSds + (kept < solved.length);
  // A block is whole once the browser has read past it.
  if (!byId(`block-${block}`)?.nextSibling) await loaded;
  const codes = await codesIn(byId(`block-${block}`).textContent);
  return Array.from({ length: kept }, (_, column) => {
    const code = (table) => codes[(table * codes.length) / tables + (gene % genesPerBlock) * kept + column];
    const place = kept < solved.length ? code(tables - 1) : column;
    const [cancer, measured, share, sd] = [0, 1, 2, 3].slice(0, 3 + hasSds).map(code).map(decoded);
    return { tumour: solved[place], cancer, measured, share, sd, perMillion: totals && (1e6 * cancer) / totals[place] };
  });
}

function drawLevels() {
  const plot = byId("gene-plot"), rows = levels.sorted, named = namedTumours(), height = plot.clientHeight;
  const powers = rows.flatMap((row) => [row.cancer, row.measured]).filter(Boolean).map(Math.log10).sort((a, b) => a - b);
  const high = Math.floor(powers.at(-1) ?? 0) + 1, low = Math.max(Math.floor(powers[0] ?? 0), high - 6);
  const y = (value) => (height * (high - Math.max(Math.log10(value), low))) / (high - low);
  const x = (place) => `${(100 * (place + 0.5)) / rows.length}%`;
  plot.replaceChildren();
  for (let power = low; power <= high; power++) {
    const level = Number(`1e${power}`), label = power < -4 || power > 6 ? `1e${power}` : level.toLocaleString("en", { maximumFractionDigits: 4 });
    add(plot, "line", { x2: "100%", y1: y(level), y2: y(level), stroke: "#dde2e6" });
    add(plot, "text", { x: -6, y: y(level) + 4, "text-anchor": "end" }, (power === low ? "≤ " : "") + label);
  }
  add(plot, "text", { x: "50%", y: height + 22, "text-anchor": "middle" }, `${whole(rows.length)} tumours, in the table's order`);
  const step = Math.ceil(rows.length / MOST_DOTS), r = rows.length > 60 ? 2 : 4;
  const dots = (wanted, level, look) => rows.forEach((row, place) => wanted(row, place) && add(plot, "circle", { cx: x(place), cy: y(row[level]), r, ...look }));
  const isNamed = (row) => named?.size <= MOST_DOTS && named.has(row.tumour), isDrawn = (row, place) => place % step === 0 || isNamed(row);
  dots(isDrawn, "measured", { fill: "#8a949d" });
  dots(isDrawn, "cancer", { fill: parts[0].colour });
  dots(isNamed, "cancer", { r: 7, fill: "none", stroke: "#1d2329", "stroke-width": 2 });
  plot.onclick = ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    pickTumour(rows[Math.min(Math.max(Math.floor((rows.length * (clientX - left)) / width), 0), rows.length - 1)].tumour);
  };
}

function describeTumours() {
  const named = namedTumours(), [tumour] = named ?? [], query = tidy(byId("tumour-query").value), answer = byId("tumour-answer");
  const row = named?.size === 1 && !byId("gene-found").hidden && levels.rows.find((each) => each.tumour === tumour);
  // Levels that are alike in three digits share their places.
  const rank = (level) => {
    const first = 1 + levels.rows.filter((other) => other[level] > row[level]).length;
    const last = levels.rows.filter((other) => other[level] >= row[level]).length;
    return first === last ? whole(first) : `${whole(first)} to ${whole(last)}`;
  };
  if (!named) return answer.replaceChildren();
  if (!named.size) answer.textContent = `No tumour has “${query}” in its name. `;
  else if (named.size > 1) answer.textContent = `${whole(named.size)} tumours have “${query}” in their names. `;
  else if (!row || solved.length === 1) answer.textContent = `Only ${tumour.name} is listed. `;
  else {
    const atEqualTotals = totals && kept === solved.length ? `, and number ${rank("perMillion")} per million` : "";
    answer.textContent = `${tumour.name} is number ${rank("cancer")} of ${whole(solved.length)} by the level in its cancer cells${atEqualTotals}. `;
  }
  add(answer, "button", { type: "button", class: "choice screen-only" }, "All tumours").onclick = () => {
    pickTumour({ name: "" });
    answer.tabIndex = -1;
    answer.focus();
  };
}

const geneCodes = codesIn(data.genes), undetermined = new Set(data.undetermined);
function describeGene(gene, codes) {
  const [share, ...rest] = Array.from({ length: 1 + sources.length }, (_, table) => decoded(codes[(table * codes.length) / (1 + sources.length) + gene]));
  byId("gene-summary").textContent = `${solved.length > 1 ? "In the median tumour" : "In this tumour"}, ${shown(share, percent)} of what was measured comes from cancer cells. `
    + (kept < solved.length ? `Only its ${whole(kept)} highest tumours are below. ` : "")
    + (undetermined.has(gene) ? "The data say little of its level in them: genes.tsv has it as not determined." : "");
  const others = sources.map((source, place) => ({ ...source, share: (1 - share) * rest[place] })), holder = byId("gene-sources");
  holder.replaceChildren();
  addBar(holder, [{ ...parts[0], share }, ...others]);
  const legend = add(holder, "p"), key = ({ name, colour }, amount) => add(legend, "span", { class: "key", style: `--colour: ${colour}` }, `${name} ${amount}`);
  key({ ...parts[0], name: "cancer" }, shown(share, percent));
  for (const other of others) if (other.share >= 0.0005) key(other, `${(100 * other.share).toFixed(1)}%`);
}

let wanted;
lookUpGenes(async (gene) => {
  wanted = gene;
  // Another gene's numbers never stand under this one's name.
  byId("gene-found").hidden = true;
  describeTumours();
  if (gene === undefined) return;
  const found = await Promise.all([levelsOf(gene), geneCodes]).catch(() => undefined);
  if (wanted !== gene) return;
  if (!found) return byId("gene-answer").append(". Its values are missing, as this file is damaged or cut short. Copy it again.");
  byId("gene-found").hidden = false;
  describeGene(gene, found[1]);
  levels.show(found[0]);
  describeTumours();
});
byId("tumour-query").addEventListener("input", () => {
  if (!byId("gene-found").hidden) levels.show(levels.rows);
  describeTumours();
  makeUp.then((table) => table.show(table.rows));
});
