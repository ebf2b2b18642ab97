// Where the reader was at each step of the browser's history: the map's camera, and the place in the panel.

import { showRows } from "./elements.js";
import { cameraNow } from "./map.js";
import { selection } from "./route.js";

const panel = document.getElementById("panel");
const placeOfVisit = new Map();
const placeOfSelection = new Map(); // at the latest visit to each
let presentVisit;

const linksInPanel = () => [...panel.querySelectorAll("a")];

/** The parts of the address that say what is selected, whatever the colours. */
function selectionParts() {
  const asked = new URLSearchParams(location.hash.slice(1));
  if (asked.has("group") && !asked.has("of")) asked.set("of", asked.get("colour") ?? "topic");
  asked.set("view", selection().view.name);
  asked.delete("colour");
  asked.sort();
  return asked.toString().split("&");
}

function leave(visit) {
  const place = {
    camera: cameraNow(),
    rowCount: panel.querySelectorAll("tbody tr").length,
    scrollTop: panel.scrollTop,
    focusedLink: linksInPanel().indexOf(document.activeElement),
  };
  placeOfVisit.set(visit.id, place);
  placeOfSelection.set(visit.parts.join("&"), place);
}

/**
 * Call this when the address has changed, and before the page does. It returns the place to go back to, if any:
 * after Back or Forward, a change of colours, or a step out, such as from a hit to its list.
 */
export function beginVisit() {
  const previous = presentVisit;
  if (history.state === null) history.replaceState(Math.random(), ""); // a count would start again on a reload
  presentVisit = { id: history.state, parts: selectionParts() };
  if (!previous) return undefined;
  leave(previous);
  if (placeOfVisit.has(presentVisit.id)) return placeOfVisit.get(presentVisit.id);
  const addsNothing = presentVisit.parts.every((part) => previous.parts.includes(part));
  return addsNothing ? placeOfSelection.get(presentVisit.parts.join("&")) : undefined;
}

export function returnPanelTo({ rowCount, scrollTop, focusedLink }) {
  showRows(panel.querySelector("tbody"), rowCount);
  linksInPanel()[focusedLink]?.focus({ preventScroll: true });
  panel.scrollTop = scrollTop;
}
