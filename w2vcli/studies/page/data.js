// The words and the documents, as `content.py` wrote them, and the questions that they can answer.

const stored = JSON.parse(document.getElementById("data").textContent);
const MOST_LABELS = 29; // the rarer ones share a group, so that each group has a symbol of its own

function decoded(text, Type) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Type(bytes.buffer);
}

export function shortened(text, most) {
  const line = text
    .slice(0, 4 * most)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > most ? `${line.slice(0, most)}…` : line;
}

function labelGroups(labels) {
  const members = new Map();
  labels.forEach((label, row) => {
    if (!members.has(label)) members.set(label, []);
    members.get(label).push(row);
  });
  const groups = [...members].map(([label, rows]) => ({ name: label || "(no label)", members: rows }));
  groups.sort((a, b) => b.members.length - a.members.length);
  if (groups.length > MOST_LABELS + 1) {
    const others = groups.splice(MOST_LABELS);
    groups.push({ name: `(${others.length} other labels)`, members: others.flatMap((group) => group.members) });
  }
  return groups.map((group) => ({ ...group, size: group.members.length }));
}

class View {
  constructor(name, given) {
    Object.assign(this, given, { name });
    this.places = Float32Array.from(decoded(given.places, Uint16Array), (value) => value / 65535);
    this.count = this.places.length / 2;
    this.near = decoded(given.near, Uint32Array);
    this.cosines = decoded(given.cosines, Int16Array);
    this.rows = new Map(given.keys.map((key, row) => [key, row]));
    const named = (topic) => ({ ...topic, name: Object.values(topic.words)[0].slice(0, 2).join(", ") });
    this.groupings = { topic: this.grouping("topic", given.topics.map(named)) };
    if (given.labels) this.groupings.label = this.grouping("label", labelGroups(given.labels));
  }

  grouping(name, groups) {
    const groupOf = new Int32Array(this.count);
    groups.forEach((group, index) => {
      group.number = index + 1;
      group.kind = name;
      for (const row of group.members) groupOf[row] = index;
    });
    return { name, groups, groupOf };
  }

  title(row) {
    return this.titles?.[row] || this.keys[row];
  }

  /** Pairs of a row and its cosine. */
  neighbours(row) {
    const each = this.empty.includes(row) ? 0 : this.near.length / this.count;
    return Array.from({ length: each }, (_, at) => [this.near[row * each + at], this.cosines[row * each + at] / 1e4]);
  }

  /** a is to b as c is to these: the ten rows nearest b - a + c, on unit vectors. */
  analogy(a, b, c) {
    this.codes ??= decoded(this.vectors, Int8Array);
    const size = this.codes.length / this.count;
    const vector = (row) => this.codes.subarray(row * size, (row + 1) * size);
    const dot = (first, second) => first.reduce((sum, value, at) => sum + value * second[at], 0);
    const length = (values) => Math.sqrt(dot(values, values)) || 1;
    const probe = new Float32Array(size);
    for (const [row, sign] of [
      [a, -1],
      [b, 1],
      [c, 1],
    ]) {
      const scale = sign / length(vector(row));
      for (let at = 0; at < size; at++) probe[at] += scale * vector(row)[at];
    }
    const others = [...this.rows.values()].filter((row) => ![a, b, c].includes(row));
    const probeLength = length(probe);
    const scored = others.map((row) => [row, dot(probe, vector(row)) / length(vector(row)) / probeLength]);
    return scored.sort((first, second) => second[1] - first[1]).slice(0, 10);
  }
}

export const plainCharacters = stored.plainCharacters;
export const title = stored.title;
export const views = new Map(Object.entries(stored.views).map(([name, given]) => [name, new View(name, given)]));
export const firstView = views.get(stored.first) ?? views.get("words");
