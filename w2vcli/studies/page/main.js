// Shows whatever the address selects.

import { title, views } from "./data.js";
import { element } from "./elements.js";
import { showMap } from "./map.js";
import { panelFor } from "./panel.js";
import { showNextMatch } from "./reader.js";
import { address, changedAddress, selection } from "./route.js";
import { rowOfKey } from "./search.js";
import { arrange } from "./symbols.js";
import { beginVisit, returnPanelTo } from "./visits.js";

const byId = (id) => document.getElementById(id);

function viewLink(view, isShown) {
  const properties = { href: address({ view: view.name, colour: "topic" }), ariaCurrent: isShown ? "page" : null };
  return element("a", properties, view.name === "docs" ? "Documents" : "Words");
}

function showHeader({ view, grouping, query }) {
  byId("views").replaceChildren(...[...views.values()].map((other) => viewLink(other, other === view)));
  const prompt = view.name === "docs" ? "Search the documents" : "Type a word";
  Object.assign(byId("query"), { value: query, placeholder: prompt, ariaLabel: prompt });
  byId("colouring").hidden = !view.labels;
  byId("colour").value = grouping.name;
}

function showPanel(parts, keptPlace) {
  byId("panel").replaceChildren(...parts.flat());
  byId("panel").scrollTop = 0;
  if (keptPlace) returnPanelTo(keptPlace);
  else showNextMatch("nearest");
  document.title = `${byId("panel").querySelector("h2").textContent} · ${title}`;
}

function show() {
  const keptPlace = beginVisit();
  const chosen = selection();
  const { view, grouping, group } = chosen;
  arrange(view, grouping);
  const { parts, ...stress } = panelFor(chosen);
  document.body.classList.toggle("reading", chosen.isReading);
  showHeader(chosen);
  showPanel(parts, keptPlace);
  // The map names only groups that have a colour. The members of any other are still stressed.
  const colouredGroup = group?.kind === grouping.name ? group : undefined;
  showMap({ ...chosen, group: colouredGroup }, stress, keptPlace?.camera);
}

byId("title").textContent = title;
byId("find").addEventListener("submit", (event) => {
  event.preventDefault();
  const { view } = selection();
  const typed = byId("query").value;
  const row = view.name === "words" ? rowOfKey(view, typed) : undefined;
  location.hash = address(row === undefined ? { find: typed.trim() || undefined } : { key: view.keys[row] });
});
byId("colour").addEventListener("change", ({ target }) => {
  location.hash = changedAddress({ colour: target.value });
});
addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && selection().isReading) location.hash = changedAddress({ read: undefined });
});
addEventListener("hashchange", () => {
  show();
  // The link that had the focus is gone, and the keyboard should go on from the new panel.
  if (document.activeElement === document.body) byId("panel").querySelector("h2").focus({ preventScroll: true });
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
show();
