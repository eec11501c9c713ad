// What the reader has done so far, and its copy in the browser's storage.

const STORAGE_KEY = `osda-review-${run.key}`;
const given = new Map(run.given);
const audited = new Set(run.audit);
const groupOfRow = new Map(run.groups.flatMap((group, place) => group.rows.map(row => [row, place])));
const views = [];

// `labels` go by row: an empty one leaves its item out, and ACCEPTED stands for the item's proposal. `groups` holds names
// as typed, by the group's place. `meant` lists the names that the reader kept though they are nearly another.
const ACCEPTED = true;
const freshWork = () => ({ labels: {}, groups: {}, meant: [], stop: run.slider.own, saved: null });
let isStored = true;
let work = storedWork();

function storedWork() {
  try {
    return { ...freshWork(), ...JSON.parse(localStorage.getItem(STORAGE_KEY)) };
  } catch {
    isStored = false;
    return freshWork();
  }
}

/** Run `edit` on the work, store the result, and redraw. */
function change(edit) {
  edit();
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(work));
    isStored = true;
  } catch {
    isStored = false;
  }
  redraw();
}

let groupNames = [];

function redraw() {
  const names = [...run.classes, run.unknown];
  groupNames = run.groups.map((_, place) => {
    const typed = work.groups[place]?.trim() ?? "";
    return typed && (spellingOf(typed, names) ?? names[names.push(typed) - 1]);
  });
  views.forEach(draw => draw());
}

/** Call `draw` now and after every change. */
function view(draw) {
  views.push(draw);
  draw();
}

/** The model's answer for an item to teach with. Once its group has a name, "unknown" would teach against that name. */
const proposalFor = row => groupNames[run.items[row].group] || run.items[row].predicted;

/** The label that this item was given by itself, on this page or in an earlier round. */
const ownLabelOf = row => (work.labels[row] === ACCEPTED ? proposalFor(row) : work.labels[row] ?? given.get(run.items[row].id));

/** The label that the saved file gives this item, or an empty one. */
const labelOf = row => ownLabelOf(row) ?? groupNames[groupOfRow.get(row)] ?? "";

const namesOfRun = new Set([...run.classes, run.unknown, ""]);
const isNew = name => !namesOfRun.has(name);

/** The classes that the reader has added, by naming a group or an item. */
function newNames(exceptGroup) {
  const names = [...groupNames.filter((_, place) => place !== exceptGroup), ...Object.values(work.labels)];
  return [...new Set(names)].filter(name => name !== ACCEPTED && isNew(name));
}

// The same page in another tab.
addEventListener("storage", event => {
  if (event.key !== STORAGE_KEY) return;
  work = storedWork();
  redraw();
});
redraw();
