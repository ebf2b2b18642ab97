// The address holds the whole selection, so links, the back button and a copied address need no other code.

import { firstView, views } from "./data.js";

const askedFor = () => new URLSearchParams(location.hash.slice(1));
const groupingNamed = (view, name) => (name === "label" && view.groupings.label) || view.groupings.topic;

/** `grouping` gives the colours. `group` and `row` are undefined unless one is chosen; `group` may be of any kind. */
export function selection() {
  const asked = askedFor();
  const view = views.get(asked.get("view")) ?? firstView;
  const grouping = groupingNamed(view, asked.get("colour"));
  const { groups } = groupingNamed(view, asked.get("of") ?? grouping.name);
  const row = view.rows.get(asked.get("key"));
  return {
    view,
    grouping,
    group: groups[Number(asked.get("group")) - 1],
    row,
    isReading: asked.has("read") && Boolean(view.texts?.[row]),
    query: asked.get("find") ?? "",
    analogy: view.vectors && asked.has("a") ? ["a", "b", "c"].map((name) => asked.get(name) ?? "") : undefined,
  };
}

/** The address of `wanted`, in the present view and colouring unless it names others. */
export function address(wanted = {}) {
  const { view, grouping } = selection();
  const parts = { view: view.name, colour: grouping.name, ...wanted };
  if (parts.of === parts.colour) delete parts.of;
  if (parts.colour === "topic") delete parts.colour;
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value !== undefined))}`;
}

/** The present address, but for these changes. */
export function changedAddress(changes) {
  return address({ ...Object.fromEntries(askedFor()), of: selection().group?.kind, ...changes });
}

export const addressOfGroup = (group) => address({ group: group.number, of: group.kind });

/** The address of a row. It keeps the search, the wide reader, and the chosen group if the row is a member. */
export function addressOf(row) {
  const { view, group, query, isReading } = selection();
  const isMember = group && view.groupings[group.kind].groupOf[row] + 1 === group.number;
  return address({
    ...(isMember ? { group: group.number, of: group.kind } : {}),
    find: query || undefined,
    key: view.keys[row],
    read: isReading ? "wide" : undefined,
  });
}
