// The address holds the whole selection, so links, the back button and a copied address need no other code.

import { firstView, views } from "./data.js";

/** `group` and `row` are undefined unless one is chosen. */
export function selection() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const view = views.get(asked.get("view")) ?? firstView;
  const grouping = (asked.get("colour") === "label" && view.groupings.label) || view.groupings.topic;
  return {
    view,
    grouping,
    group: grouping.groups[Number(asked.get("group")) - 1],
    row: view.rows.get(asked.get("key")),
    query: asked.get("find") ?? "",
    analogy: view.vectors && asked.has("a") ? ["a", "b", "c"].map((name) => asked.get(name) ?? "") : undefined,
  };
}

/** The address of `wanted`, in the present view and colouring unless it names others. */
export function address(wanted = {}) {
  const { view, grouping } = selection();
  const parts = { view: view.name, colour: grouping.name, ...wanted };
  if (parts.colour === "topic") delete parts.colour;
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value !== undefined))}`;
}

/** The address of a row, which keeps the chosen group if the row is one of its members. */
export function addressOf(row) {
  const { view, grouping, group } = selection();
  return address({
    group: grouping.groupOf[row] + 1 === group?.number ? group.number : undefined,
    key: view.keys[row],
  });
}
