"use strict";
const PAGE = 50;
const NAMED_CONCEPTS = 3;
const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId("data").textContent);
let matching = [];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function chosenConcept(row) {
  return row.concepts.find(([id]) => String(id) === byId("concept").value);
}

function facts(row) {
  const names = (labels) => labels.join(", ") || "no label";
  const line = element("p", "facts", `Row ${row.row} · ${names(row.prediction)} (${row.confidence}%)`);
  if (row.wrong) line.append(" · ", element("strong", "", `✗ should be ${names(row.label)}`));
  for (const [id] of row.concepts.slice(0, NAMED_CONCEPTS)) {
    const button = element("button", "", byId("concept").options[id + 1].text);
    button.dataset.concept = id;
    line.append(button);
  }
  return line;
}

function text(row) {
  const boxed = chosenConcept(row)?.[1] ?? [];
  const line = element("p", "text");
  line.dir = "auto";
  row.words.forEach((spaced, place) => {
    const word = spaced.split(" ")[0];
    const style = [row.shades[place] && `s${row.shades[place]}`, boxed.includes(place) && "shown"];
    const className = style.filter(Boolean).join(" ");
    line.append(className ? element("span", className, word) : word, spaced.slice(word.length));
  });
  if (row.cut) line.append(element("span", "quiet", " […the model reads no further]"));
  return line;
}

function showMore() {
  const list = byId("rows");
  const next = matching.slice(list.children.length, list.children.length + PAGE);
  list.append(...next.map((row) => element("li", "", text(row), facts(row))));
  byId("more").hidden = list.children.length >= matching.length;
}

function filter() {
  const search = byId("search").value.trim().toLowerCase();
  const [concept, label, wrong] = [byId("concept").value, byId("class").value, byId("wrong").checked];
  matching = rows.filter(
    (row) =>
      (!wrong || row.wrong) &&
      (!label || row.prediction.includes(label)) &&
      (!concept || chosenConcept(row)) &&
      (!search || (row.lower ??= row.words.join("").toLowerCase()).includes(search)),
  );
  const count = (items) => items.length.toLocaleString("en");
  byId("count").textContent = `${count(matching)} of ${count(rows)} texts`;
  byId("rows").replaceChildren();
  showMore();
}

byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", showMore);
document.addEventListener("click", ({ target }) => {
  if (target.dataset.concept === undefined) return;
  byId("concept").value = target.dataset.concept;
  filter();
  byId("texts").scrollIntoView();
});
filter();
