// The map: what is drawn on it, and what lies under the pointer.

import { camera, framing, isInSight, onScreen, size, unitPixels, WHOLE } from "./camera.js";
import { boxAround, GroupName, isInBox, markedLabels, plainLabels, Room } from "./labels.js";
import { press, stamp, styled } from "./symbols.js";

const MOST_NAMES = 100;
const MARKED_HITS = 10; // of a search, the best
const POINT_SHARE = 0.42; // a point's radius, of the distance between evenly spread points
const POINT_RADIUS = { least: 1.5, most: 5.5, leastForHit: 4 };
const RING_RADIUS = { marked: 6, selected: 8 };
const DIMMED_OPACITY = 36; // of 255
const POINTER_REACH = 12; // pixels

export const canvas = document.getElementById("canvas");
const context = canvas.getContext("2d");
let scene; // what `sceneOf` gives
let drawnLabels = [];
let image;
let isDrawingDue = false;

const isActive = (row) => !scene.chosen || scene.chosen.has(row) || scene.marked.has(row);
const pixelRatio = () => canvas.width / size.width;

function pointRadius() {
  const radius = (POINT_SHARE * unitPixels()) / Math.sqrt(scene.view.count);
  return Math.min(Math.max(radius, POINT_RADIUS.least), POINT_RADIUS.most);
}

function drawPoints() {
  const { view, grouping } = scene;
  const ratio = pixelRatio();
  const pixels = new Uint32Array(image.data.buffer).fill(0);
  const stampsOf = (radius) => grouping.groups.map(({ symbol }) => stamp(symbol, Math.round(2 * radius * ratio) / 2));
  const dimmed = { stamps: stampsOf(pointRadius()), opacity: DIMMED_OPACITY };
  const activeRadius = scene.isSearch ? Math.max(pointRadius(), POINT_RADIUS.leastForHit) : pointRadius();
  const active = { stamps: stampsOf(activeRadius), opacity: 255 };
  for (let row = view.count - 1; row >= 0; row--) {
    const point = onScreen(view, row);
    if (!isInSight(point, POINT_RADIUS.most)) continue;
    const { stamps, opacity } = isActive(row) ? active : dimmed;
    const x = Math.round(point.x * ratio);
    const y = Math.round(point.y * ratio);
    press(pixels, canvas.width, stamps[grouping.groupOf[row]], x, y, opacity);
  }
  context.putImageData(image, 0, 0);
}

/** Returns the box that the ring fills. */
function drawRing(row) {
  const point = onScreen(scene.view, row);
  const radius = row === scene.row ? RING_RADIUS.selected : RING_RADIUS.marked;
  context.strokeStyle = styled("ink");
  context.lineWidth = row === scene.row ? 3 : 1.5;
  context.beginPath();
  context.arc(point.x, point.y, radius, 0, 2 * Math.PI);
  context.stroke();
  return boxAround(point, 2 * radius, 2 * radius);
}

/** A line from a point to its label, if that is not beside it. */
function drawLeader({ point, centre, box }) {
  if (centre.y === point.y) return;
  context.strokeStyle = styled("quiet");
  context.lineWidth = 1;
  context.beginPath();
  context.moveTo(point.x, point.y);
  context.lineTo(centre.x > point.x ? box.left : box.right, centre.y);
  context.stroke();
}

function drawTexts(labels) {
  context.fillStyle = styled("ink");
  context.strokeStyle = styled("paper");
  context.lineWidth = 3;
  context.lineJoin = "round";
  context.textAlign = "center";
  context.textBaseline = "middle";
  for (const { text, centre } of labels) {
    context.strokeText(text, centre.x, centre.y);
    context.fillText(text, centre.x, centre.y);
  }
}

function boxOfButtons() {
  const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = document.getElementById("zoom");
  return { left: offsetLeft, right: offsetLeft + offsetWidth, top: offsetTop, bottom: offsetTop + offsetHeight };
}

/** Room goes first to the marked rows, then to the groups' names, and last to the other labels. */
function draw() {
  isDrawingDue = false;
  const { view, marked } = scene;
  drawPoints();
  context.setTransform(pixelRatio(), 0, 0, pixelRatio(), 0, 0);
  const rings = [...marked].map(drawRing);
  const room = new Room([boxOfButtons(), ...rings]);
  context.font = "600 13px system-ui";
  const stressed = markedLabels(context, view, [...marked], room);
  for (const label of stressed) drawLeader(label);
  drawTexts(stressed);
  for (const name of scene.names.toReversed()) name.place(view, room); // a small group has the fewest places
  context.font = "12px system-ui";
  const plain = plainLabels(context, view, (row) => isActive(row) && !marked.has(row), room);
  drawTexts(plain);
  drawnLabels = [...stressed, ...plain];
}

export function redraw() {
  if (isDrawingDue || !scene || !image) return;
  isDrawingDue = true;
  requestAnimationFrame(draw);
}

/** The row whose label is at this point, or else the nearest point within reach, or undefined. */
export function rowAt(point) {
  const label = drawnLabels.find(({ box }) => isInBox(point, box));
  if (label) return label.row;
  let nearest;
  let least = POINTER_REACH;
  for (let row = 0; row < scene.view.count; row++) {
    const { x, y } = onScreen(scene.view, row);
    const distance = Math.hypot(x - point.x, y - point.y);
    if (distance < least && isActive(row)) {
      nearest = row;
      least = distance;
    }
  }
  return nearest;
}

/** All but the `chosen` rows are dimmed, and the `marked` ones get a ring and a label. `framed` must be in sight. */
function sceneOf({ view, grouping, group, row, query }, { chosen, marked }) {
  const isSearch = Boolean(query && chosen && !marked);
  const named = group ? [group] : grouping.groups.slice(0, MOST_NAMES);
  return {
    view,
    grouping,
    row,
    isSearch,
    chosen: chosen && new Set(chosen),
    marked: new Set(isSearch ? chosen.slice(0, MARKED_HITS) : marked),
    framed: isSearch ? chosen : (marked ?? []),
    names: named.filter(({ members }) => members.length).map((namedGroup) => new GroupName(namedGroup)),
  };
}

/** A group that is chosen while it is in sight leaves the camera where it is. */
function cameraFor(group, isNewView) {
  if (scene.framed.length) return framing(scene.view, scene.framed);
  const staysPut = !isNewView && group?.anchors.some((row) => isInSight(onScreen(scene.view, row)));
  return staysPut ? camera : WHOLE;
}

export const cameraNow = () => ({ ...camera });

/** `keptCamera` is one that `cameraNow` gave. Without it, the map moves to what is stressed. */
export function showMap(selected, stress, keptCamera) {
  const isNewView = scene?.view !== selected.view;
  scene = sceneOf(selected, stress);
  drawnLabels = [];
  Object.assign(camera, keptCamera ?? cameraFor(selected.group, isNewView));
  document.getElementById("names").replaceChildren(...scene.names.map((name) => name.link));
  document.getElementById("tip").hidden = true;
  redraw();
}

new ResizeObserver(() => {
  size.width = canvas.clientWidth || 1;
  size.height = canvas.clientHeight || 1;
  const ratio = Math.min(Math.max(devicePixelRatio, 1), 2);
  image = new ImageData(Math.round(size.width * ratio), Math.round(size.height * ratio));
  canvas.width = image.width;
  canvas.height = image.height;
  redraw();
}).observe(canvas);
