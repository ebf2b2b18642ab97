// What the pointer, the wheel and the keys do on the map.

import { camera, pan, WHOLE, zoomBy } from "./camera.js";
import { shortened } from "./data.js";
import { canvas, redraw, rowAt } from "./map.js";
import { addressOf, selection } from "./route.js";

const CLICK_TRAVEL = 5; // pixels; a pointer that goes further is dragging
const TIP_GAP = 14; // pixels from the pointer
const TIP_CHARACTERS = { title: 80, text: 160 };
const WHEEL_RATE = { pixel: 0.002, line: 0.06 };
const KEY_STEP = 60; // pixels
const KEY_ZOOM = 1.5;
const KEY_MOVES = {
  ArrowLeft: () => pan(KEY_STEP, 0),
  ArrowRight: () => pan(-KEY_STEP, 0),
  ArrowUp: () => pan(0, KEY_STEP),
  ArrowDown: () => pan(0, -KEY_STEP),
  "+": () => zoomBy(KEY_ZOOM),
  "=": () => zoomBy(KEY_ZOOM),
  "-": () => zoomBy(1 / KEY_ZOOM),
  0: () => Object.assign(camera, WHOLE),
};

const mapArea = document.getElementById("map");
const tip = document.getElementById("tip");
const pressedPointers = new Map(); // where each one last was
let travelled = 0; // by the present or the last gesture

const distanceBetween = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

function pointOf({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

function showMove() {
  tip.hidden = true;
  redraw();
}

function showTip(point) {
  const row = rowAt(point);
  tip.hidden = row === undefined;
  canvas.style.cursor = tip.hidden ? "" : "pointer";
  if (tip.hidden) return;
  const { view } = selection();
  tip.textContent = shortened(view.title(row), TIP_CHARACTERS.title);
  if (view.texts?.[row]) tip.append(`: ${shortened(view.texts[row], TIP_CHARACTERS.text)}`);
  const left = Math.min(point.x + TIP_GAP, canvas.clientWidth - tip.offsetWidth);
  const fitsBelow = point.y + TIP_GAP + tip.offsetHeight <= canvas.clientHeight;
  tip.style.left = `${Math.max(left, 0)}px`;
  tip.style.top = `${fitsBelow ? point.y + TIP_GAP : point.y - TIP_GAP - tip.offsetHeight}px`;
}

/** A gesture may start on the canvas or on a name. */
function startGesture(event) {
  if (event.button !== 0 || event.target.closest("#zoom")) return;
  const isPinch = pressedPointers.size > 0;
  travelled = isPinch ? Number.POSITIVE_INFINITY : 0;
  pressedPointers.set(event.pointerId, pointOf(event));
}

function followGesture(event) {
  const last = pressedPointers.get(event.pointerId);
  if (!last) return;
  const point = pointOf(event);
  const otherFinger = [...pressedPointers.values()].find((pressed) => pressed !== last);
  pressedPointers.set(event.pointerId, point);
  travelled += distanceBetween(point, last);
  if (otherFinger) {
    const spread = (finger) => Math.max(distanceBetween(finger, otherFinger), 1);
    zoomBy(spread(point) / spread(last), otherFinger);
  } else {
    pan(point.x - last.x, point.y - last.y);
  }
  showMove();
}

function endGesture({ pointerId }) {
  pressedPointers.delete(pointerId);
}

function openClicked(event) {
  if (travelled >= CLICK_TRAVEL) {
    event.preventDefault(); // a drag that began on a name does not follow its link
  } else if (event.target === canvas) {
    const row = rowAt(pointOf(event));
    if (row !== undefined) location.hash = addressOf(row);
  }
}

function zoomByWheel(event) {
  event.preventDefault();
  const rate = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? WHEEL_RATE.pixel : WHEEL_RATE.line;
  zoomBy(Math.exp(-event.deltaY * rate), pointOf(event));
  showMove();
}

function moveByKey(key) {
  KEY_MOVES[key]();
  showMove();
}

mapArea.addEventListener("pointerdown", startGesture);
addEventListener("pointermove", followGesture); // on the window, since a gesture may leave the map
addEventListener("pointerup", endGesture);
addEventListener("pointercancel", endGesture);
mapArea.addEventListener("click", openClicked);
mapArea.addEventListener("wheel", zoomByWheel, { passive: false });
canvas.addEventListener("pointermove", (event) => {
  if (!pressedPointers.size) showTip(pointOf(event));
});
canvas.addEventListener("pointerleave", () => {
  tip.hidden = true;
});
canvas.addEventListener("keydown", (event) => {
  if (event.key in KEY_MOVES && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    moveByKey(event.key);
  }
});
for (const button of document.querySelectorAll("#zoom button")) {
  button.addEventListener("click", () => moveByKey(button.dataset.key));
}
