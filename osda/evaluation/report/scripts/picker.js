// The dialog that shows one item at a time and takes its label, by a tap or by typing.

const MOST_OPTIONS = 40;
const picker = one("#picker");
const entry = one("input", picker);
const optionList = one("[role=listbox]", picker);
const byName = new Intl.Collator("en", { numeric: true }).compare;
const sortedClasses = [...run.classes].sort(byName);

// `sheet` holds `rows`, and the dialog shows the one at `place`. Enter takes the option at `active`.
let visit = null;

function openPicker(sheet, row) {
  const rows = all("[data-item]", sheet).map(element => Number(element.dataset.item));
  visit = { sheet, rows, options: [], active: -1 };
  showItem(Math.max(rows.indexOf(row), 0));
  picker.showModal();
  focusEntry();
}

// On a phone the keyboard would cover the options, so it waits to be asked for.
const focusEntry = () => (matchMedia("(pointer: coarse)").matches ? picker : entry).focus();
const currentRow = () => visit.rows[visit.place];

function showItem(place) {
  visit.place = place;
  const row = currentRow();
  const item = run.items[row];
  const says = ["The model says ", tag(proposalFor(row)), ` with a confidence of ${item.confidence}.`];
  one("h2", picker).textContent = `${visit.sheet.dataset.sheet} · ${place + 1} of ${visit.rows.length}`;
  one(".shown", picker).replaceChildren(...enlarged(row), make("p", { className: "id" }, `id ${item.id}`));
  one(".says", picker).replaceChildren(...(audited.has(row) ? ["What is this item?"] : says));
  one("[data-step='-1']", picker).disabled = place === 0;
  one("[data-step='1']", picker).disabled = place === visit.rows.length - 1;
  const isInGroup = visit.sheet.matches(".group");
  const clear = one(".clear", picker);
  clear.textContent = !isInGroup ? "No label" : work.labels[row] !== undefined ? "Back in group" : "Leave out";
  clear.hidden = !isInGroup && !labelOf(row);
  entry.value = "";
  showOptions();
}

function enlarged(row) {
  const { text, cells } = run.items[row];
  const image = one(`[data-item="${row}"] img`, visit.sheet);
  if (image) return [image.cloneNode()];
  if (text) return [make("blockquote", {}, text)];
  const pair = (cell, place) => make("div", {}, make("dt", {}, run.columns[place]), make("dd", {}, cell));
  return cells ? [make("dl", { className: "cells" }, ...cells.map(pair))] : [];
}

function showOptions() {
  const row = currentRow();
  const typed = entry.value.trim();
  const added = newNames().sort(byName);
  const names = [run.unknown, ...added, ...sortedClasses];
  let offered = names;
  let slip;
  if (typed) {
    const key = keyOf(typed);
    const same = spellingOf(typed, names);
    const containing = names.filter(name => keyOf(name).includes(key));
    visit.resembled = same === undefined ? nearMissOf(typed, names) : undefined;
    slip = containing.length ? undefined : visit.resembled; // the start of a name is no slip yet
    offered = [same, ...containing.filter(name => keyOf(name).startsWith(key)), ...containing, visit.resembled];
    visit.fresh = same === undefined ? typed : undefined;
  } else {
    // An audit's options keep one order, which says nothing of the model's answer.
    const likeliest = audited.has(row) ? [] : [labelOf(row), proposalFor(row), run.items[row].otherwise];
    offered = [...likeliest, ...names];
    visit.fresh = undefined;
  }
  offered = [...new Set(offered.filter(Boolean))];
  visit.options = [...offered.slice(0, MOST_OPTIONS), ...(visit.fresh ? [visit.fresh] : [])];
  optionList.replaceChildren(...visit.options.map(option));

  const hint = one(".hint", picker);
  const more = offered.length - MOST_OPTIONS;
  hint.classList.toggle("caution", Boolean(slip));
  say(hint, slip ? `“${typed}” is very like “${slip}”. Did you mean that?` : more > 0 ? `Type to find ${number(more)} more.` : "");
  activate(typed || !audited.has(row) ? 0 : visit.options.indexOf(work.labels[row]));
}

function option(name, place) {
  const isFresh = name === visit.fresh;
  const properties = { id: `option-${place}`, className: isFresh ? "fresh" : kindOf(name), onclick: () => answer(name) };
  const element = make("li", properties, isFresh ? `New class “${name}”` : name);
  element.setAttribute("role", "option");
  element.classList.toggle("current", name === labelOf(currentRow()));
  return element;
}

function activate(place) {
  visit.active = place;
  [...optionList.children].forEach((element, other) => element.setAttribute("aria-selected", other === place));
  entry.setAttribute("aria-activedescendant", place < 0 ? "" : `option-${place}`);
  optionList.children[place]?.scrollIntoView({ block: "nearest" });
}

/** A queue goes on to its next item that has no answer. Elsewhere one item is all that the reader came for. */
function answer(label) {
  change(() => {
    const row = currentRow();
    work.labels[row] = run.teach.includes(row) && label === proposalFor(row) ? ACCEPTED : label;
    if (label === visit.fresh && visit.resembled) work.meant.push(label, visit.resembled);
  });
  const next = visit.rows.findIndex((row, place) => place > visit.place && !work.labels[row]);
  if (next < 0 || !visit.sheet.matches("[data-queue]")) return picker.close();
  showItem(next);
  focusEntry();
}

function step(by) {
  if (visit.rows[visit.place + by] !== undefined) showItem(visit.place + by);
  focusEntry();
}

entry.oninput = showOptions;
entry.onkeydown = event => {
  if (event.isComposing) return;
  const size = visit.options.length;
  if (event.key === "Enter" && visit.active >= 0 && !event.repeat) answer(visit.options[visit.active]);
  else if (event.key === "ArrowDown") activate((visit.active + 1) % size);
  else if (event.key === "ArrowUp") activate((Math.max(visit.active, 0) + size - 1) % size);
  else if (event.key === "ArrowRight" && !entry.value) step(1);
  else if (event.key === "ArrowLeft" && !entry.value) step(-1);
  else if (event.key !== "Enter") return;
  event.preventDefault();
};
all("[data-step]", picker).forEach(button => (button.onclick = () => step(Number(button.dataset.step))));
one(".close", picker).onclick = () => picker.close();
one(".clear", picker).onclick = () => {
  const row = currentRow();
  const returns = visit.sheet.matches(".group") && work.labels[row] !== undefined;
  change(() => (returns ? delete work.labels[row] : (work.labels[row] = "")));
  picker.close();
};
