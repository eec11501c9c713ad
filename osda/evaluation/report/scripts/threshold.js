// The threshold's slider, and the counts that follow it.

const slider = one("#cut input");
const chosenThreshold = () => (work.stop === run.slider.own ? null : run.slider.thresholds[work.stop]);

slider.oninput = () => change(() => (work.stop = slider.valueAsNumber));
one("#cut .reset").onclick = () => {
  change(() => (work.stop = run.slider.own));
  slider.focus();
};

const marker = one("#cut .cut");
const ownThreshold = marker.textContent;

view(() => {
  const { own, unknown, classes, thresholds } = run.slider;
  const { stop } = work;
  const place = stop / (thresholds.length - 1);
  const caption = chosenThreshold() ? `threshold ${chosenThreshold()}` : ownThreshold;
  slider.value = stop;
  slider.setAttribute("aria-valuetext", `${caption}: ${number(unknown[stop])} unknown`);
  marker.style.left = `${100 * place}%`;
  marker.className = `cut ${place > 0.5 ? "to-left" : "to-right"}`;
  marker.firstChild.textContent = caption;
  all("#cut .bars i").forEach((bar, at, bars) => (bar.className = at + 0.5 > place * bars.length ? "unknown" : "known"));
  one("#cut .reset").disabled = stop === own;

  const line = (name, counts) => {
    const cells = [name, number(counts[stop]), signed(counts[stop] - counts[own])];
    return make("tr", {}, ...cells.map(cell => make("td", {}, cell)));
  };
  const named = unknown.map(count => run.size - count);
  one("#cut .sides").replaceChildren(
    line(tag(run.unknown), unknown),
    line(make("b", { className: "tag known" }, "a known class"), named),
  );
  one("#cut .movers").replaceChildren(...classes.map(([name, counts]) => line(name, counts)));
});
