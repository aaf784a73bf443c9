"use strict";
const form = document.getElementById("filters");
const search = form.querySelector("[type=search]");
const cards = [...document.querySelectorAll("article")];
const wording = new Map();

function words(card) {
  if (!wording.has(card)) {
    const parts = card.querySelectorAll("header, .claim, .erratum, .warning, .witness, .evidence, :scope > .message");
    const latex = card.querySelectorAll(".inline, .display");
    const text = [...[...parts].map((part) => part.textContent), ...[...latex].map((formula) => formula.title)];
    wording.set(card, text.join(" ").toLowerCase());
  }
  return wording.get(card);
}

function filter() {
  const verdicts = [...form.querySelectorAll(":checked")].map((box) => box.value);
  const wanted = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const card of cards) {
    card.hidden = !verdicts.includes(card.dataset.verdict) || !wanted.every((word) => words(card).includes(word));
  }
  for (const pointer of document.querySelectorAll("[data-for]")) {
    pointer.classList.toggle("out", document.getElementById(pointer.dataset.for).hidden);
  }
  for (const group of document.querySelectorAll(".part, section")) {
    group.hidden = !group.querySelector("article:not([hidden]), .node[data-for]:not(.out)");
  }
  const shown = cards.filter((card) => !card.hidden).length;
  form.querySelector("output").value = shown === cards.length ? "" : `${shown} of ${cards.length} shown`;
}

function save(card) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([card.querySelector(".source").textContent, "\n"]));
  link.download = `${card.querySelector("h3").textContent}_counterexample.py`;
  link.click();
}

function pickOut({ target }) {
  const name = target.closest(".node")?.dataset.for;
  for (const arrow of target.closest(".part").querySelectorAll(".arrow")) {
    arrow.classList.toggle("out", Boolean(name) && !arrow.dataset.ends.split(" ").includes(name));
  }
}

for (const part of document.querySelectorAll(".part")) {
  part.addEventListener("pointerover", pickOut);
  part.addEventListener("focusin", pickOut);
}
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("pageshow", filter);
document.addEventListener("click", ({ target }) => {
  if (target.matches(".save")) save(target.closest("article"));
  // A link to a card that is filtered out would lead nowhere.
  const address = target.closest("a")?.getAttribute("href");
  if (address?.startsWith("#") && document.getElementById(address.slice(1))?.hidden) {
    form.reset();
    filter();
  }
});
