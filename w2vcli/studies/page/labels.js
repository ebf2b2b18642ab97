// Text on the map: the groups' names, which are links above the canvas, and the points' labels, which are drawn on it.

import { camera, isInSight, onScreen, size } from "./camera.js";
import { shortened } from "./data.js";
import { address } from "./route.js";
import { symbolPicture } from "./symbols.js";

const NAME_CHARACTERS = 26;
const NAME_NUDGES = [0, -9, 9]; // pixels down; under half of a name's height, so that it still covers its anchor
const LABEL_CHARACTERS = 28;
const LABEL_HEIGHT = 15;
const LABEL_GAP = 9; // pixels between a point and its label
const MARKED_LABEL_LINES = [0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5, -6, 6]; // above and below its point, in a crowd
const PIXELS_PER_LABEL = 20000; // of the whole map; zooming in brings more labels
const MOST_LABELS_DRAWN = 160;
const MOST_LABELS_TRIED = 1500;
const ZOOM_FOR_OPENINGS = 4; // from which documents that have no titles are labelled with their first words

export function boxAround({ x, y }, width, height) {
  return { left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 };
}

export const isInBox = ({ x, y }, box) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;

const boxesOverlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** The room for text in one drawing of the map. */
export class Room {
  constructor(taken) {
    this.taken = taken;
  }

  /** Take the box, if it is wholly in sight and free, and say whether it was. */
  take(box) {
    const fits = box.left >= 0 && box.top >= 0 && box.right <= size.width && box.bottom <= size.height;
    if (!fits || this.taken.some((other) => boxesOverlap(box, other))) return false;
    this.taken.push(box);
    return true;
  }
}

/** A group's name on the map. Where room is short, it shrinks to its first word, and then to its number. */
export class GroupName {
  constructor(group) {
    this.group = group;
    this.words = document.createElement("span");
    this.link = document.createElement("a");
    this.link.href = address({ group: group.number });
    this.link.tabIndex = -1; // the panel has the same link
    this.link.draggable = false;
    this.link.append(symbolPicture(group), `${group.number}`, this.words);
  }

  /** Its wordings, from the longest, each with its size. The link must be in the document. */
  measuredWordings() {
    const names = [this.group.name, this.group.name.split(", ")[0]].filter(Boolean);
    const texts = [...names.map((name) => ` · ${shortened(name, NAME_CHARACTERS)}`), ""];
    return texts.map((text) => {
      this.words.textContent = text;
      return { text, width: this.link.offsetWidth + 2, height: this.link.offsetHeight + 2 };
    });
  }

  /** The longest wording that has room on one of the group's anchors, and where. */
  freePlace(view, room) {
    const anchors = this.group.anchors.map((row) => onScreen(view, row)).filter((point) => isInSight(point));
    for (const { text, width, height } of this.wordings) {
      for (const anchor of anchors) {
        const x = Math.min(Math.max(anchor.x, width / 2), size.width - width / 2);
        const centres = NAME_NUDGES.map((nudge) => ({ x, y: anchor.y + nudge }));
        const centre = centres.find((point) => room.take(boxAround(point, width, height)));
        if (centre) return { text, centre };
      }
    }
    return undefined;
  }

  place(view, room) {
    this.wordings ??= this.measuredWordings();
    const found = this.freePlace(view, room);
    this.link.hidden = !found;
    if (!found) return;
    this.words.textContent = found.text;
    this.link.style.transform = `translate(${found.centre.x}px, ${found.centre.y}px)`;
  }
}

/** The label of a row, on the first of these lines and sides that has room, or undefined. */
function freeLabel(context, view, row, room, lines, sides) {
  const point = onScreen(view, row);
  const text = shortened(view.titles?.[row] || view.texts?.[row] || view.keys[row], LABEL_CHARACTERS);
  const { width } = context.measureText(text);
  for (const line of lines) {
    for (const side of sides) {
      const centre = { x: point.x + side * (LABEL_GAP + width / 2), y: point.y + line * (LABEL_HEIGHT + 1) };
      const box = boxAround(centre, width, LABEL_HEIGHT);
      if (room.take(box)) return { row, text, point, centre, box };
    }
  }
  return undefined;
}

/** A marked row's label may stand some way off. */
export function markedLabels(context, view, rows, room) {
  const inSight = rows.filter((row) => isInSight(onScreen(view, row)));
  return inSight.map((row) => freeLabel(context, view, row, room, MARKED_LABEL_LINES, [1, -1])).filter(Boolean);
}

/** Labels for the first of the rows that `isWanted` and that have room beside them. */
export function plainLabels(context, view, isWanted, room) {
  if (view.name === "docs" && !view.titles && camera.zoom <= ZOOM_FOR_OPENINGS) return [];
  const most = Math.min(((size.width * size.height) / PIXELS_PER_LABEL) * camera.zoom, MOST_LABELS_DRAWN);
  const found = [];
  let tried = 0;
  for (let row = 0; row < view.count && found.length < most && tried < MOST_LABELS_TRIED; row++) {
    if (!isWanted(row) || !isInSight(onScreen(view, row))) continue;
    const label = freeLabel(context, view, row, room, [0], [1]);
    if (label) found.push(label);
    tried++;
  }
  return found;
}
