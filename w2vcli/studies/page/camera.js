// Which part of the map is in sight. The map is a unit square, and the screen is measured in pixels.

export const WHOLE = { x: 0.5, y: 0.5, zoom: 1 };
const MOST_ZOOM = 400;
const MAP_SHARE = 0.92; // of the canvas's shorter side, which the whole map fills
const FRAMED_SHARE = 0.8; // of that, which framed points fill, so that their labels have room
const FRAMED_POINTS_ACROSS = 5; // a frame shows at least the room of so many evenly spread points

export const camera = { ...WHOLE };
export const size = { width: 1, height: 1 };

const clamped = (value, least, most) => Math.min(Math.max(value, least), most);

export const unitPixels = () => MAP_SHARE * Math.min(size.width, size.height) * camera.zoom;

export function onScreen({ places }, row) {
  return {
    x: size.width / 2 + (places[2 * row] - camera.x) * unitPixels(),
    y: size.height / 2 + (places[2 * row + 1] - camera.y) * unitPixels(),
  };
}

export function isInSight({ x, y }, margin = 0) {
  return x >= -margin && y >= -margin && x <= size.width + margin && y <= size.height + margin;
}

export function pan(dx, dy) {
  camera.x = clamped(camera.x - dx / unitPixels(), 0, 1);
  camera.y = clamped(camera.y - dy / unitPixels(), 0, 1);
}

/** What lies at the point `fixed` stays there. */
export function zoomBy(factor, fixed = { x: size.width / 2, y: size.height / 2 }) {
  const before = camera.zoom;
  camera.zoom = clamped(before * factor, 1, MOST_ZOOM);
  const growth = camera.zoom / before - 1;
  pan((size.width / 2 - fixed.x) * growth, (size.height / 2 - fixed.y) * growth);
}

function rangeOf(values) {
  const least = Math.min(...values);
  const most = Math.max(...values);
  return { middle: (least + most) / 2, extent: most - least };
}

/** The camera that has every one of these rows in sight, on a screen of any shape. */
export function framing({ places, count }, rows) {
  const across = rangeOf(rows.map((row) => places[2 * row]));
  const down = rangeOf(rows.map((row) => places[2 * row + 1]));
  const fittingZoom = FRAMED_SHARE / Math.max(across.extent, down.extent);
  const zoom = Math.min(fittingZoom, Math.sqrt(count) / FRAMED_POINTS_ACROSS);
  return zoom > 1 ? { x: across.middle, y: down.middle, zoom } : WHOLE;
}
