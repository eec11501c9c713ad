// The labels file: review.csv as far as it is filled in, with every other label of this page and of earlier rounds.

/** Lines of id, label, predicted and reason. */
function labelLines() {
  const lines = new Map(run.given.map(([id, label]) => [id, [id, label, label, "teach"]]));
  const asked = new Set([...run.teach, ...run.audit]);
  for (const row of new Set([...asked, ...Object.keys(run.items).map(Number)])) {
    const { id, predicted } = run.items[row];
    const label = labelOf(row);
    // A label that came with a group's name is no independent check of the model.
    const isAudit = audited.has(row) && label === (work.labels[row] ?? "");
    if (label || asked.has(row)) lines.set(id, [id, label, predicted, isAudit ? "audit" : "teach"]);
    else lines.delete(id);
  }
  // osda refuses a new name that is nearly another, unless it is marked as meant.
  const meant = new Set([...run.meant, ...work.meant].filter(name => run.added.includes(name) || isNew(name)));
  return [...lines.values()].map(([id, label, ...rest]) => [id, meant.has(label) ? `new: ${label}` : label, ...rest]);
}

/** As in predictions.csv: an apostrophe, which osda takes off again, keeps a spreadsheet from running a formula. */
function csvCell(text) {
  const inert = /^'*[=+\-@\t\r]/.test(text) && !/^'*[-+]?\d+(\.\d+)?$/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]|^ /.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** The name follows from the content, so a command can never pick up an earlier download in the place of the last. */
function labelsFile() {
  const lines = labelLines();
  const text = ["id,label,predicted,reason", ...lines.map(line => line.map(csvCell).join(",")), ""].join("\n");
  let checksum = 0x811c9dc5; // FNV-1a
  for (let place = 0; place < text.length; place++) checksum = Math.imul(checksum ^ text.charCodeAt(place), 0x1000193);
  return {
    name: `labels-${(checksum >>> 8).toString(16).padStart(6, "0")}.csv`,
    content: /[^\0-\x7f]/.test(text) ? `\ufeff${text}` : text, // the mark tells Excel that it is UTF-8
    size: lines.filter(([, label]) => label).length,
  };
}

function download({ name, content }) {
  const href = URL.createObjectURL(new Blob([content], { type: "text/csv;charset=utf-8" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
