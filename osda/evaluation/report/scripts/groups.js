// Naming a group labels the items on its card. Groups with one name are merged.

for (const card of all("[data-group]")) {
  const place = Number(card.dataset.group);
  const { rows } = run.groups[place];
  const input = one("input", card);
  const merge = one("select", card);
  const status = one(".status", card);
  const otherNames = () => [...newNames(place), run.unknown, ...run.classes];

  input.oninput = () => change(() => (work.groups[place] = input.value));
  input.onfocus = () => one("#names").replaceChildren(...otherNames().map(name => new Option("", name)));

  if (merge) {
    // Filled when it is reached, or a hundred cards would each hold a hundred options.
    merge.onfocus = merge.onpointerenter = () => {
      const named = (group, other) => new Option(`${group.title}${groupNames[other] && `: ${groupNames[other]}`}`, other);
      merge.replaceChildren(merge.options[0], ...run.groups.map(named).filter((_, other) => other !== place));
      merge.value = "";
    };
    merge.onchange = () => {
      if (!merge.value) return;
      const other = Number(merge.value);
      const name = groupNames[other] || groupNames[place] || run.groups[other].title.toLowerCase();
      change(() => (work.groups[place] = work.groups[other] = name));
      merge.value = "";
    };
  }

  view(() => {
    const name = groupNames[place];
    if (input.value !== (work.groups[place] ?? "")) input.value = work.groups[place] ?? "";
    card.classList.toggle("named", Boolean(name));
    const slip = isNew(name) && !work.meant.includes(name) ? nearMissOf(name, otherNames()) : undefined;
    const partners = run.groups.filter((_, other) => other !== place && groupNames[other] === name);
    const merged = partners.length ? `, merged with ${partners.map(group => group.title).join(", ")}` : "";
    const outcome = name === run.unknown ? "Stays unknown" : `${isNew(name) ? "New" : "Known"} class “${name}”${merged}`;
    const taught = counted(rows.filter(row => labelOf(row) === name).length, "item");
    const text = slip ? `“${name}” is very like “${slip}”. ` : name && `${outcome}: ${taught} labelled.`;
    if (status.firstChild?.data === text) return;
    const choice = (caption, edit) => make("button", { onclick: () => (change(edit), input.focus()) }, caption);
    const use = choice(`Use “${slip}”`, () => (work.groups[place] = slip));
    const keep = choice("Keep mine", () => work.meant.push(name, slip));
    status.classList.toggle("caution", Boolean(slip));
    status.replaceChildren(text, ...(slip ? [use, " ", keep] : []));
  });
}

if (run.groups.length) {
  view(() => say(one("#bar [data-done=groups]"), `${groupNames.filter(Boolean).length}/${run.groups.length}`));
}
