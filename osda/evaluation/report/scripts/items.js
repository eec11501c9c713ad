// Each shown item's label, and the progress of the two queues: the items to teach with, and the audit.

for (const element of all("[data-item]")) {
  const row = Number(element.dataset.item);
  const { id } = run.items[row];
  const sheet = element.closest("[data-sheet]");
  const open = one(".open", element);
  const accept = one(".accept", element);
  const prompt = open.textContent;

  open.onclick = () => openPicker(sheet, row);
  if (accept) accept.onclick = () => change(() => (work.labels[row] = ownLabelOf(row) === proposalFor(row) ? undefined : ACCEPTED));

  let drawn;
  view(() => {
    // A group's name is on its card, so its items show only how they differ from it.
    const label = ownLabelOf(row) ?? "";
    const proposal = proposalFor(row);
    const isLeftOut = sheet.matches(".group") && work.labels[row] === "";
    const state = JSON.stringify([label, proposal, isLeftOut]);
    if (state === drawn) return;
    drawn = state;
    if (accept) one(".tag", element).replaceWith(tag(proposal));
    const isAccepted = Boolean(accept) && label === proposal;
    const shown = isLeftOut ? (element.matches(".sheet > *") ? "out" : "left out") : isAccepted ? "" : label;
    element.classList.toggle("labelled", Boolean(label));
    element.classList.toggle("left-out", isLeftOut);
    accept?.setAttribute("aria-pressed", isAccepted);
    open.className = `open scripted ${shown ? `set ${kindOf(label)}` : ""}`;
    open.replaceChildren(make("span", {}, shown || prompt));
    open.setAttribute("aria-label", `${shown || prompt}: item ${id}`);
  });
}

for (const sheet of all("[data-queue]")) {
  const rows = run[sheet.dataset.queue];
  const start = one(".start", sheet);
  start.onclick = () => openPicker(sheet, rows.find(row => !work.labels[row]));
  view(() => {
    const done = rows.filter(row => work.labels[row]).length;
    one("progress", sheet).value = done;
    say(one(".done", sheet), `${done} of ${rows.length} answered`);
    say(start, !done ? "Start" : done < rows.length ? "Continue" : "Look again");
    say(one(`#bar [data-done=${sheet.dataset.queue}]`), `${done}/${rows.length}`);
  });
}

// A running tally would steer the answers still to come, so it waits for the last one.
if (run.audit.length) {
  const asModelCould = label => (run.classes.includes(label) ? label : run.unknown);
  view(() => {
    const agreed = run.audit.filter(row => asModelCould(work.labels[row]) === run.items[row].predicted).length;
    const tally = `The model agrees with you on ${agreed} of ${run.audit.length}. Save, and osda evaluate gives the scores with their intervals.`;
    say(one("#audit .tally"), run.audit.every(row => work.labels[row]) ? tally : "");
  });
}
