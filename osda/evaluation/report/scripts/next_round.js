// The button that saves the labels, and the commands that use them.

const nextRound = one("#next");
const hasWork = () => [work.labels, work.groups].some(done => Object.keys(done).length);

function showCommand(name, template, file) {
  const { blanks } = run.commands;
  const text = template.replace(blanks.file, file.name).replace(blanks.threshold, chosenThreshold());
  const words = text.split(/( )/).map(word => (word === " " ? word : make("span", {}, word)));
  one(`[data-command=${name}] pre`).replaceChildren(...words);
}

view(() => {
  const file = labelsFile();
  const { adapt, adaptAtThreshold, adaptUnlabelled, evaluate, predict } = run.commands;
  const isSaved = work.saved === file.name;
  const isMoved = Boolean(chosenThreshold());
  showCommand("adapt", !isMoved ? adapt : file.size ? adaptAtThreshold : adaptUnlabelled, file);
  showCommand("evaluate", evaluate, file);
  showCommand("predict", predict, file);
  one("[data-command=evaluate]").hidden = !run.audit.some(row => work.labels[row]);
  one("[data-command=predict]").hidden = !isMoved;
  one("[data-command=adapt]").hidden = !file.size && !isMoved;
  one(".idle", nextRound).hidden = file.size > 0;
  one(".filed", nextRound).hidden = !file.size;
  one(".unstored", nextRound).hidden = isStored;
  one(".discard", nextRound).hidden = !hasWork() && !isMoved;
  say(one(".file", nextRound), file.name);
  say(one(".state", nextRound), isSaved ? `You saved ${counted(file.size, "label")} as` : `Save your ${counted(file.size, "label")} as`);
  one("#save").disabled = !file.size;
  one("#save").classList.toggle("saved", isSaved);
  say(one("#save"), !file.size ? "Save labels" : `${isSaved ? "✓ Saved" : "Save"} ${counted(file.size, "label")}`);
});

one("#save").onclick = () => {
  const file = labelsFile();
  download(file);
  change(() => (work.saved = file.name));
  nextRound.focus({ preventScroll: true });
  nextRound.scrollIntoView();
};

one(".discard", nextRound).onclick = () => {
  if (confirm("Discard all that you did on this page? Files that you saved stay.")) change(() => (work = freshWork()));
};

for (const button of all("[data-command] button")) {
  const command = one("pre", button.closest("[data-command]"));
  button.onclick = async () => {
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(command.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
}

addEventListener("beforeunload", event => {
  if (!isStored && hasWork() && work.saved !== labelsFile().name) event.preventDefault();
});
