// What differential.tsv says of the gene that is looked up.
const findings = dataOf("findings");
const numbers = Object.entries(findings.numbers).map(([name, text]) => [name, text.replaceAll("inf", "Infinity").split(" ")]);

lookUpGenes((gene) => {
  byId("gene-found").hidden = gene === undefined;
  if (gene === undefined) return;
  const values = Object.fromEntries(numbers.map(([name, column]) => [name, Number(column[gene])]));
  for (const cell of byId("gene-found").querySelectorAll("[data-column]")) {
    const value = values[cell.dataset.column];
    cell.textContent = Number.isNaN(value) ? "–" : numeral(value);
  }
  const applies = [findings.call[gene], ...["is_bound", "composition_effect"].filter((flag) => findings[flag].includes(gene))];
  for (const sentence of byId("gene-found").querySelectorAll("[data-if]")) sentence.hidden = !applies.includes(sentence.dataset.if);
  byId("gene-contrast").textContent = findings.group?.[gene]
    ? `The fold changes are of its strongest contrast, ${findings.group[gene]} against ${findings.against[gene]}; contrasts.tsv has the others.`
    : "";
  byId("gene-numbers").hidden = findings.call[gene] === "not expressed";
});
