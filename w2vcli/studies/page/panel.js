// The panel beside the map. Each kind of selection gives its `parts`, and the rows that the map should stress.

import { counted, element, excerpt, heading, link, paragraph, quiet, subheading, table } from "./elements.js";
import { address, addressOf } from "./route.js";
import { symbolPicture } from "./symbols.js";

const capital = (text) => text[0].toUpperCase() + text.slice(1);
const groupLink = (group, ...more) =>
  link(address({ group: group.number }), symbolPicture(group), `${group.number}`, ...more);

function described(group) {
  if (!group.words) return group.name;
  const line = ([language, words]) => element("div", {}, language ? `${language}: ` : "", words.join(", "));
  return Object.entries(group.words).map(line);
}

/** Each item is a row and perhaps a cosine. */
function rowTable({ view, grouping }, items, terms = []) {
  const name = ([row]) =>
    row < view.count
      ? [
          link(addressOf(row), view.title(row)),
          view.texts && element("div", { className: "quiet" }, excerpt(view.texts[row], terms)),
        ]
      : [view.keys[row], element("span", { className: "quiet" }, " (not on the map)")];
  const groupOf = ([row]) => (row < view.count ? groupLink(grouping.groups[grouping.groupOf[row]]) : "");
  const columns = [
    [capital(view.noun), "", (item) => name(item).filter(Boolean)],
    view.counts && ["Count", "number", ([row]) => view.counts[row]?.toLocaleString("en")],
    items[0]?.length > 1 && ["Cosine", "number", ([, cosine]) => cosine.toFixed(4)],
    [capital(grouping.name), "group", groupOf],
  ];
  return table(columns.filter(Boolean), items);
}

function analogyForm(words = ["", "", ""]) {
  const [a, b, c] = ["man", "king", "woman"].map((placeholder, at) =>
    element("input", {
      placeholder,
      value: words[at],
      required: true,
      ariaLabel: `Word ${"ABC"[at]} of the analogy`,
      autocapitalize: "off",
    }),
  );
  const form = element("form", { id: "analogy" }, a, "is to", b, "as", c, element("button", {}, "is to?"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = address({ a: a.value, b: b.value, c: c.value });
  });
  return form;
}

function overview({ view, grouping }) {
  const columns = [
    [capital(grouping.name), "group", groupLink],
    ["Size", "number", (group) => group.size.toLocaleString("en")],
    [grouping.name === "topic" ? "Typical words" : "Name", "", described],
  ];
  const parts = [
    heading(`${counted(view.count, view.noun)} in ${counted(grouping.groups.length, grouping.name)}`),
    view.notes.map((note) => quiet(note)),
    view.vectors ? [subheading("Try an analogy"), analogyForm(), subheading("Topics")] : [],
    table(columns, grouping.groups),
  ];
  return { parts };
}

function oneGroup(chosen) {
  const { view, grouping, group } = chosen;
  const order = grouping.name === "topic" ? ", the most typical first" : "";
  const parts = [
    heading(symbolPicture(group), `${capital(grouping.name)} ${group.number}`),
    element("div", {}, described(group)),
    quiet(`${counted(group.members.length, view.noun)}${order}`),
    rowTable(
      chosen,
      group.members.map((row) => [row]),
    ),
  ];
  return { parts, chosen: group.members };
}

function oneRow(chosen) {
  const { view, grouping, group, row } = chosen;
  const [near, own] = [view.neighbours(row), grouping.groups[grouping.groupOf[row]]];
  const facts = [
    view.counts && `count ${view.counts[row].toLocaleString("en")}`,
    view.name === "words" && `rank ${(row + 1).toLocaleString("en")}`,
    view.title(row) !== view.keys[row] && `id ${view.keys[row]}`,
    view.labels?.[row] && view.labels[row] !== own.name && `label ${view.labels[row]}`,
  ];
  const parts = [
    heading(view.title(row)),
    quiet(facts.filter(Boolean).join(" · ")),
    paragraph(`${capital(grouping.name)} `, groupLink(own, ` ${own.name}`)),
    view.texts?.[row] ? element("div", { className: "text", tabIndex: 0, dir: "auto" }, view.texts[row]) : [],
    view.name === "docs" ? view.notes.map((note) => quiet(note)) : [],
    subheading(`Nearest ${view.noun}s`),
    near.length ? rowTable(chosen, near) : paragraph("Nothing is near it: it has a zero vector, or stands alone."),
    view.vectors ? [subheading("Try an analogy"), analogyForm([view.keys[row], "", ""])] : [],
  ];
  return { parts, chosen: group?.members, marked: [row, ...near.map(([other]) => other)] };
}

function matches(chosen) {
  const { view, query } = chosen;
  const { rows, terms } = view.search(query);
  const parts = [
    heading(`${counted(rows.length, view.noun)} with “${query}”`),
    view.notes.map((note) => quiet(note)),
    rowTable(
      chosen,
      rows.map((row) => [row]),
      terms,
    ),
  ];
  return { parts, chosen: rows };
}

function oneAnalogy(chosen) {
  const { view, analogy } = chosen;
  const rows = analogy.map((word) => view.find(word));
  const parts = [heading(`${analogy[0]} is to ${analogy[1]} as ${analogy[2]} is to …`), analogyForm(analogy)];
  if (rows.includes(undefined)) {
    return { parts: [...parts, paragraph(`“${analogy[rows.indexOf(undefined)]}” is not among the page’s words.`)] };
  }
  const answers = view.analogy(...rows);
  parts.push(quiet("Among the words on the map, from rounded vectors."), rowTable(chosen, answers));
  return { parts, marked: [...answers.slice(0, 3).map(([row]) => row), ...rows] };
}

export function panelFor(chosen) {
  const { row, analogy, query, group, grouping } = chosen;
  const kind = row !== undefined ? oneRow : (analogy && oneAnalogy) || (query && matches) || (group && oneGroup);
  if (!kind) return overview(chosen);
  const { parts, ...stress } = kind(chosen);
  return { parts: [paragraph(link(address(), `← All ${grouping.name}s`)), ...parts], ...stress };
}
