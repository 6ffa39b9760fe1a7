// Finds a page's gene by any name that isopure-pm reads. Names only ever enter the page as text.
const byId = (id) => document.getElementById(id);
const dataOf = (id) => JSON.parse(byId(id).textContent);

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function unpacked(base64) {
  const letters = atob(base64), bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

const threeDigits = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
function numeral(value) {
  const size = Math.abs(value);
  if (!size) return "0";
  return (size >= 1e-4 && size < 1e9) || size === Infinity ? threeDigits.format(value) : value.toExponential(2);
}
const percent = (share) => `${numeral(100 * share)}%`;

const tidy = (name) => name.normalize("NFC").replace(/[\u200b\ufeff]/g, "").trim();
// As in data/genes/keys.py, with a short cut for plain names. R turns HLA-A into HLA.A.
const keyOf = (name) => /^(?!X\d)[A-Z\d-]+$/i.test(name) ? name.toUpperCase() : tidy(name).toUpperCase()
  .replace(/^(ENS[A-Z]*\d+)\.\d+(?:_\d+)?(?=_PAR_Y$|$)/, "$1")
  .replace(/^(\d+)\.0+$/, "$1")
  .replace(/^X(?=\d+_|\d{7})|_PM(?=_)|^([NX][MR]_\d+)\.\d+$/g, "$1")
  .replaceAll(".", "-");

// An ID, and then the parts of a joined one. Numbered IDs outlast symbols, so they go first.
function spellings(id) {
  const parts = id.replace(/^(ENSG\d{11})(?:\.\d+)?[_: ](?!PAR_Y)|[_: ](?=ENSG\d)/gi, "$1|").split("|").map(tidy);
  const trust = (part) => (/^ENS[A-Z]*\d/i.test(part) ? 2 : /^\d+$/.test(part) ? 1 : 0);
  return parts.length > 1 ? [id, ...parts.filter((part) => /[^?-]/.test(part)).sort((a, b) => trust(b) - trust(a))] : [id];
}

class NameIndex extends Map {
  note(name, value) {
    if (!name) return;
    const key = keyOf(name);
    this.get(key)?.push(value) ?? this.set(key, [value]);
  }
  find(name) {
    return this.get(keyOf(name)) ?? [];
  }
}

// Gives the lines of a shipped table that have a name in their first `columns`. Searching its text is quicker than indexing it.
async function catalogue(packed, columns) {
  const text = await unpacked(packed).text(), keys = text.toUpperCase().replaceAll(".", "-").replace(/\s/g, " ");
  return (name) => {
    const key = keyOf(name), lines = [];
    for (let at = text.indexOf("\n"); key && (at = keys.indexOf(` ${key} `, at) + 1); ) {
      lines.push(text.slice(text.lastIndexOf("\n", at) + 1, text.indexOf("\n", at)).split("\t"));
    }
    return lines.filter((cells) => cells.slice(0, columns).join(" ").split(" ").some((each) => keyOf(each) === key));
  };
}

async function geneFinder({ ids, symbols, orthologues, inputIds, clinicalNames, humanTable, mouseTable }) {
  const [own, byOrthologue, clinical] = [new NameIndex(), new NameIndex(), new NameIndex()];
  const [human, mouse] = await Promise.all([catalogue(humanTable, 4), catalogue(mouseTable, 2)]);
  ids.forEach((id, row) => spellings(id).forEach((name) => own.note(name, row)));
  symbols.forEach((symbol, row) => own.note(symbol, row));
  // Of a transcript's joined ID, the later parts include its length, which would pass for an Entrez ID.
  for (const [id, row] of inputIds) new Set([id, id.split("|")[0]]).forEach((name) => own.note(name, row));
  for (const [symbol, name] of clinicalNames) clinical.note(name, symbol);
  orthologues?.forEach((symbol, row) => byOrthologue.note(symbol, row));

  const meaning = (name) => {
    const ofHumans = [...human(name).map(([, symbol]) => symbol), ...clinical.find(name.replace(/[\s_.-]/g, ""))];
    // Only its letter case tells a mouse's symbol from a human one.
    const ofMice = mouse(name).filter(([symbol]) => !ofHumans.length || symbol === name);
    const known = orthologues ? ofMice.map(([symbol]) => symbol) : [...ofHumans, ...ofMice.map(([, , orthologue]) => orthologue)];
    const rows = [...own.find(name), ...known.flatMap((symbol) => own.find(symbol))];
    if (!ofMice.length) rows.push(...ofHumans.flatMap((symbol) => byOrthologue.find(symbol)));
    return {
      rows: [...new Set(rows)].filter((row) => row !== null).sort((a, b) => (ids[b] === name) - (ids[a] === name)),
      isKnown: rows.length + ofHumans.length + ofMice.length > 0,
      symbol: known[0] || ofHumans[0],
    };
  };
  const shortNames = ids.map((id, row) => (symbols[row] ?? id).toUpperCase());
  return {
    find(query) {
      const meanings = spellings(query).map(meaning);
      return meanings.find((each) => each.rows.length) ?? meanings.find((each) => each.isKnown) ?? meanings[0];
    },
    beginningWith(query) {
      const start = query.toUpperCase(), rows = [...ids.keys()].filter((row) => shortNames[row].startsWith(start));
      return rows.sort((a, b) => shortNames[a].length - shortNames[b].length || (shortNames[a] < shortNames[b] ? -1 : 1));
    },
  };
}

// `show` is given the row of each gene that is asked for, or undefined where there is none.
function lookUpGenes(show) {
  const MOST_CHOICES = 8;
  const names = dataOf("gene-names"), { ids, symbols, orthologues } = names;
  const [field, answer, choices] = ["query", "answer", "choices"].map((part) => byId(`gene-${part}`));
  const finding = geneFinder(names);
  const titleOf = (row) => (symbols[row] && symbols[row] !== ids[row] ? `${symbols[row]} (${ids[row]})` : ids[row]);

  const offer = (words, rows) => {
    if (rows.length) choices.append(words);
    for (const row of rows.slice(0, MOST_CHOICES)) {
      const isShared = rows.some((other) => other !== row && symbols[other] === symbols[row]);
      add(choices, "button", { type: "button", class: "choice" }, isShared ? titleOf(row) : (symbols[row] ?? ids[row])).onclick = () => {
        field.value = ids[row];
        // The button is about to go. The field would bring up a phone's keyboard.
        answer.tabIndex = -1;
        answer.focus();
        run();
      };
    }
  };

  async function lookUp() {
    const finder = await finding, query = tidy(field.value);
    const { rows: [row, ...others], isKnown, symbol } = finder.find(query);
    answer.replaceChildren();
    choices.replaceChildren();
    if (row !== undefined) {
      add(answer, "strong", {}, titleOf(row));
      if (orthologues?.[row]) answer.append(`, the orthologue of the human ${orthologues[row]}`);
      if (![ids[row], symbols[row] ?? ""].map(keyOf).includes(keyOf(query))) answer.append(`, for “${query}”`);
      offer("It may also mean: ", others);
    } else if (query) {
      const named = `“${query}”${symbol && keyOf(symbol) !== keyOf(query) ? ` (${symbol})` : ""}`;
      answer.append(isKnown
        ? `${named} is a known name, but this result lacks that gene.`
        : `No gene is called ${named}, in this result or among the protein-coding genes of humans and mice.`);
      offer("Names that begin so: ", finder.beginningWith(query));
    }
    await show(row);
  }

  // For screen readers: the answer is not whole until every look-up has ended.
  let running = 0;
  const run = async () => {
    answer.ariaBusy = ++running > 0;
    try { await lookUp(); } finally { answer.ariaBusy = --running > 0; }
  };
  field.addEventListener("input", run);
  run();
}
