// Saves rows as a CSV file.

/**
 * A spreadsheet runs a cell that starts like a formula, so an apostrophe goes before it.
 * Some split cells at semicolons, tabs and line ends, whatever the quotes say.
 * @param {string | number} value
 */
function csvCell(value) {
  const text = String(value).replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${text.replaceAll('"', '""')}"`;
}

/** @param {string} name @param {(string | number)[][]} rows */
function saveCsv(name, rows) {
  // Without the byte order mark, Excel does not read UTF-8.
  const lines = ["\uFEFF", ...rows.map((row) => `${row.map(csvCell).join(",")}\r\n`)];
  const url = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  h("a", { href: url, download: `${name.replace(/[^\w.-]+/g, "_").slice(-120)}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
