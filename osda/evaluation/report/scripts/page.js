// The run's data, and a few helpers for the document. Users' text only ever becomes text nodes.

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const run = JSON.parse(one("#run-data").textContent);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const number = count => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const signed = change => (change ? `${change > 0 ? "+" : "−"}${number(Math.abs(change))}` : "");
const kindOf = label => (label === run.unknown ? "unknown" : "known");
const tag = label => make("b", { className: `tag ${kindOf(label)}` }, label);

// A screen reader announces a live region again even if the same text is put in it.
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

document.documentElement.classList.add("live");
