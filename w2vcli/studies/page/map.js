// The map: its points and labels, zooming and panning, and what lies under the pointer.

import { shortened } from "./data.js";
import { address, addressOf } from "./route.js";
import { press, stamp, styled, symbolPicture } from "./symbols.js";

const [canvas, names, tip] = ["canvas", "names", "tip"].map((id) => document.getElementById(id));
const context = canvas.getContext("2d");
const WHOLE = { x: 0.5, y: 0.5, zoom: 1 };
const CELL = 6; // pixels; labels do not share a cell
const camera = { ...WHOLE };
let scene; // the view, the grouping, `chosen` rows as flags, `marked` rows, and the `row` that is selected
let image;
let size = { width: 1, height: 1 };
let waiting = false;

const unitPixels = () => 0.92 * Math.min(size.width, size.height) * camera.zoom;
const screenX = (row) => size.width / 2 + (scene.view.places[2 * row] - camera.x) * unitPixels();
const screenY = (row) => size.height / 2 + (scene.view.places[2 * row + 1] - camera.y) * unitPixels();
const isActive = (row) => !scene.chosen || scene.chosen[row] || scene.marked.includes(row);
const isVisible = (x, y) => x > -8 && y > -8 && x < size.width + 8 && y < size.height + 8;

function drawPoints() {
  const { view, grouping, chosen } = scene;
  const [ratio, pixels] = [canvas.width / size.width, new Uint32Array(image.data.buffer).fill(0)];
  const radius = Math.min(Math.max((0.42 * unitPixels()) / Math.sqrt(view.count), 1.5), 5.5);
  const stamps = grouping.groups.map((group) => stamp(group.symbol, Math.round(2 * radius * ratio) / 2));
  for (let row = view.count - 1; row >= 0; row--) {
    const [x, y] = [screenX(row), screenY(row)];
    if (!isVisible(x, y)) continue;
    const opacity = chosen && !chosen[row] ? 36 : 255;
    press(pixels, canvas.width, stamps[grouping.groupOf[row]], Math.round(x * ratio), Math.round(y * ratio), opacity);
  }
  context.putImageData(image, 0, 0);
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
}

/** Returns a function that takes a box for a label, and says whether it was free. */
function freeSpace() {
  const columns = Math.ceil(size.width / CELL);
  const taken = new Uint8Array(columns * Math.ceil(size.height / CELL));
  return (x, y, width, height) => {
    if (x < 0 || y < 0 || x + width >= size.width || y + height >= size.height) return false;
    const [left, right, top, bottom] = [x, x + width, y, y + height].map((edge) => Math.floor(edge / CELL));
    for (let line = top; line <= bottom; line++) {
      for (let at = line * columns + left; at <= line * columns + right; at++) if (taken[at]) return false;
    }
    for (let line = top; line <= bottom; line++) taken.fill(1, line * columns + left, line * columns + right + 1);
    return true;
  };
}

/** A name that has no room shrinks to its number, and never leaves its own points. */
function placeNames(take) {
  for (const { group, link, words } of scene.names) {
    const [x, y] = [screenX(group.anchor), screenY(group.anchor)];
    const width = context.measureText(link.textContent).width + 30;
    const dy = [0, -12, 12].find((own) => take(x - width / 2, y + own - 9, width, 18));
    words.hidden = dy === undefined;
    link.hidden = words.hidden && !take(x - 16, y - 7, 32, 14);
    link.style.transform = `translate(${x}px, ${y + (dy ?? 0)}px)`;
  }
}

function drawLabel(row, take, corners) {
  const [x, y] = [screenX(row), screenY(row)];
  if (!isVisible(x, y)) return false;
  const text = shortened(scene.view.titles?.[row] || scene.view.texts?.[row] || scene.view.keys[row], 28);
  const width = corners.length > 1 ? context.measureText(text).width : 7 * text.length;
  for (const [side, dy] of corners) {
    const left = side > 0 ? x + 8 : x - 8 - width;
    if (take(left, y + dy - 6, width, 12)) {
      context.strokeText(text, left, y + dy);
      context.fillText(text, left, y + dy);
      return true;
    }
  }
  return false;
}

function draw() {
  waiting = false;
  drawPoints();
  const [take, ink, paper] = [freeSpace(), styled("ink"), styled("paper")];
  Object.assign(context, { textBaseline: "middle", lineJoin: "round", fillStyle: ink, strokeStyle: ink });
  for (const row of scene.marked) {
    context.lineWidth = row === scene.row ? 3 : 1.5;
    context.beginPath();
    context.arc(screenX(row), screenY(row), row === scene.row ? 8 : 6, 0, 2 * Math.PI);
    context.stroke();
  }
  Object.assign(context, { font: "600 13px system-ui", lineWidth: 3, strokeStyle: paper });
  const corners = [0, -16, 16, -32, 32].flatMap((dy) => [1, -1].map((side) => [side, dy]));
  for (const row of scene.marked) drawLabel(row, take, corners);
  placeNames(take);
  context.font = "12px system-ui";
  const { view } = scene;
  const room = Math.min(((size.width * size.height) / 20000) * camera.zoom, 160);
  let left = view.name === "words" || view.titles || camera.zoom > 4 ? room : 0;
  for (let row = 0, tried = 0; row < view.count && left > 0 && tried < 1500; row++) {
    if (!isVisible(screenX(row), screenY(row)) || !isActive(row) || scene.marked.includes(row)) continue;
    left -= drawLabel(row, take, corners.slice(0, 1));
    tried++;
  }
}

function redraw() {
  if (!waiting && scene && image) {
    waiting = true;
    requestAnimationFrame(draw);
  }
}

function pan(dx, dy) {
  camera.x = Math.min(Math.max(camera.x - dx / unitPixels(), 0), 1);
  camera.y = Math.min(Math.max(camera.y - dy / unitPixels(), 0), 1);
  tip.hidden = true;
  redraw();
}

/** The point at (x, y) stays where it is. */
function zoomBy(factor, x = size.width / 2, y = size.height / 2) {
  const before = camera.zoom;
  camera.zoom = Math.min(Math.max(before * factor, 1), 400);
  const growth = camera.zoom / before - 1;
  pan((size.width / 2 - x) * growth, (size.height / 2 - y) * growth);
}

/** Move so that most of these rows are in sight, around the first. */
function frame(rows) {
  const { places, count } = scene.view;
  const [x, y] = [places[2 * rows[0]], places[2 * rows[0] + 1]];
  const reaches = rows.map((row) => Math.max(Math.abs(places[2 * row] - x), Math.abs(places[2 * row + 1] - y)));
  const reach = reaches.sort((a, b) => a - b)[Math.floor(0.75 * rows.length)];
  const zoom = Math.min(0.4 / reach, Math.sqrt(count) / 5);
  Object.assign(camera, zoom > 1.3 ? { x, y, zoom } : WHOLE);
}

function nameOnMap(group) {
  const [link, words] = [document.createElement("a"), document.createElement("span")];
  words.textContent = ` · ${shortened(group.name, 26)}`;
  Object.assign(link, { href: address({ group: group.number }), tabIndex: -1, draggable: false }); // the list has it too
  link.append(symbolPicture(group), `${group.number}`, words);
  return { group, link, words };
}

export const cameraNow = () => ({ ...camera });

export function showMap({ view, grouping, group, row }, { chosen, marked = [] }, keptCamera) {
  const isNewView = scene?.view !== view;
  const named = (group ? [group] : grouping.groups.slice(0, 100)).filter((own) => own.members.length);
  scene = { view, grouping, row, marked: marked.filter((own) => own < view.count), names: named.map(nameOnMap) };
  if (chosen) scene.chosen = new Uint8Array(view.count);
  for (const own of chosen ?? []) scene.chosen[own] = 1;
  names.replaceChildren(...scene.names.map(({ link }) => link));
  if (keptCamera) Object.assign(camera, keptCamera);
  else if (scene.marked.length) frame(scene.marked);
  else if (isNewView || !group || !isVisible(screenX(group.anchor), screenY(group.anchor)))
    Object.assign(camera, WHOLE);
  tip.hidden = true;
  redraw();
}

function rowAt(x, y) {
  let [found, least] = [undefined, 12];
  for (let row = 0; row < scene.view.count; row++) {
    const distance = Math.hypot(screenX(row) - x, screenY(row) - y);
    if (distance < least && isActive(row)) [found, least] = [row, distance];
  }
  return found;
}

function hover(x, y) {
  const row = rowAt(x, y);
  tip.hidden = row === undefined;
  canvas.style.cursor = tip.hidden ? "" : "pointer";
  if (tip.hidden) return;
  const text = scene.view.texts?.[row];
  tip.textContent = shortened(scene.view.title(row), 80) + (text ? `: ${shortened(text, 160)}` : "");
  tip.style.left = `${Math.max(Math.min(x + 14, size.width - tip.offsetWidth), 0)}px`;
  tip.style.top = `${y + 14 + tip.offsetHeight > size.height ? y - 14 - tip.offsetHeight : y + 14}px`;
}

const pointers = new Map();
let travelled = 0;

canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  travelled = pointers.size ? Number.POSITIVE_INFINITY : 0;
  pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
});
canvas.addEventListener("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
  if (!pointers.has(pointerId)) return hover(x, y);
  const [lastX, lastY] = pointers.get(pointerId);
  const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
  const from = (ownX, ownY) => Math.hypot(ownX - other[0], ownY - other[1]) || 1;
  pointers.set(pointerId, [x, y]);
  travelled += Math.hypot(x - lastX, y - lastY);
  if (other) zoomBy(from(x, y) / from(lastX, lastY), ...other);
  else pan(x - lastX, y - lastY);
});
canvas.addEventListener("pointerup", ({ offsetX, offsetY }) => {
  const row = travelled < 5 ? rowAt(offsetX, offsetY) : undefined;
  if (row !== undefined) location.hash = addressOf(row);
});
canvas.addEventListener("lostpointercapture", ({ pointerId }) => pointers.delete(pointerId));
canvas.addEventListener("pointerleave", () => {
  tip.hidden = true;
});
canvas.parentElement.addEventListener(
  "wheel",
  (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), event.clientX - left, event.clientY - top);
  },
  { passive: false },
);

const KEYS = {
  ArrowLeft: () => pan(60, 0),
  ArrowRight: () => pan(-60, 0),
  ArrowUp: () => pan(0, 60),
  ArrowDown: () => pan(0, -60),
  "+": () => zoomBy(1.5),
  "=": () => zoomBy(1.5),
  "-": () => zoomBy(1 / 1.5),
  0: () => {
    Object.assign(camera, WHOLE);
    redraw();
  },
};

canvas.addEventListener("keydown", (event) => {
  if (event.key in KEYS && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    KEYS[event.key]();
  }
});
for (const button of document.querySelectorAll("#zoom button")) {
  button.addEventListener("click", KEYS[button.dataset.key]);
}
new ResizeObserver(() => {
  size = { width: canvas.clientWidth || 1, height: canvas.clientHeight || 1 };
  const ratio = Math.min(Math.max(devicePixelRatio, 1), 2);
  image = new ImageData(Math.round(size.width * ratio), Math.round(size.height * ratio));
  Object.assign(canvas, { width: image.width, height: image.height });
  redraw();
}).observe(canvas);
