// Shows whatever the address selects.

import { title, views } from "./data.js";
import { element } from "./elements.js";
import { showMap } from "./map.js";
import { panelFor } from "./panel.js";
import { address, selection } from "./route.js";
import { arrange } from "./symbols.js";

const byId = (id) => document.getElementById(id);

function viewLink(view, isShown) {
  const properties = { href: address({ view: view.name, colour: "topic" }), ariaCurrent: isShown ? "page" : null };
  return element("a", properties, view.name === "docs" ? "Documents" : "Words");
}

function show() {
  const chosen = selection();
  const { view, grouping } = chosen;
  arrange(view, grouping);
  const { parts, ...stress } = panelFor(chosen);
  byId("panel").replaceChildren(...parts.flat());
  byId("panel").scrollTop = 0;
  byId("views").replaceChildren(...[...views.values()].map((own) => viewLink(own, own === view)));
  const prompt = view.name === "docs" ? "Search the documents" : "Type a word";
  Object.assign(byId("query"), { value: chosen.query, placeholder: prompt, ariaLabel: prompt });
  byId("colouring").hidden = !view.labels;
  byId("colour").value = grouping.name;
  document.title = `${byId("panel").querySelector("h2").textContent} · ${title}`;
  showMap(chosen, stress);
}

byId("title").textContent = title;
byId("find").addEventListener("submit", (event) => {
  event.preventDefault();
  const [{ view }, typed] = [selection(), byId("query").value];
  const row = view.name === "words" ? view.find(typed) : undefined;
  location.hash = address(row === undefined ? { find: typed.trim() || undefined } : { key: view.keys[row] });
});
byId("colour").addEventListener("change", ({ target }) => {
  const { view, row, query } = selection();
  location.hash = address({ colour: target.value, key: view.keys[row], find: query || undefined });
});
addEventListener("hashchange", () => {
  show();
  // The link that had the focus is gone, and the keyboard should go on from the new panel.
  if (document.activeElement === document.body) byId("panel").querySelector("h2").focus({ preventScroll: true });
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
show();
