// Places a graph's nodes in a box. The same graph always gets the same picture.

const ROUNDS = 300;
const SETTLING_ROUNDS = 80;
const GRAVITY = 1.6;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
// So that a graph of two nodes does not fling them into the corners.
const LONGEST_EDGE = 170;

/** `boxes` are the nodes' `{width, height}`, and `links` pairs of indices. Returns their centres. */
export function layOut(boxes, links, width, height) {
  const points = relaxed(boxes.length, links);
  for (const [axis, size, room] of [
    ["x", "width", width],
    ["y", "height", height],
  ]) {
    const [low, high] = [Math.min, Math.max].map((end) =>
      end(...points.map((point) => point[axis])),
    );
    const free = room - Math.max(...boxes.map((box) => box[size]));
    const scale = Math.min(LONGEST_EDGE, free / (high - low || 1));
    for (const point of points) point[axis] = room / 2 + scale * (point[axis] - (low + high) / 2);
  }
  for (let round = 0; round < SETTLING_ROUNDS; round++) {
    eachPair(points.length, (i, j) => part(points[i], points[j], boxes[i], boxes[j]));
    points.forEach((point, i) => {
      point.x = within(point.x, boxes[i].width / 2, width);
      point.y = within(point.y, boxes[i].height / 2, height);
    });
  }
  return points;
}

/** Fruchterman and Reingold's forces with edges of unit length, and a pull to the middle. */
function relaxed(count, links) {
  const points = Array.from({ length: count }, (_, n) => ({
    x: Math.sqrt(n) * Math.cos(n * GOLDEN_ANGLE),
    y: Math.sqrt(n) * Math.sin(n * GOLDEN_ANGLE),
  }));
  // Links pull less between well-linked nodes, or each group would shrink to a knot.
  const degrees = points.map((_, i) => links.filter((link) => link.includes(i)).length);
  for (let round = 0; round < ROUNDS; round++) {
    const forces = points.map(({ x, y }) => ({ x: -GRAVITY * x, y: -GRAVITY * y }));
    const push = (i, j, strength) => {
      const [dx, dy] = [points[i].x - points[j].x, points[i].y - points[j].y];
      const factor = strength(Math.hypot(dx, dy) || 0.01);
      for (const [force, sign] of [
        [forces[i], 1],
        [forces[j], -1],
      ]) {
        force.x += sign * factor * dx;
        force.y += sign * factor * dy;
      }
    };
    eachPair(count, (i, j) => push(i, j, (distance) => 1 / distance ** 2));
    for (const [i, j] of links)
      push(i, j, (distance) => -distance / Math.min(degrees[i], degrees[j]));
    const reach = 1 - round / ROUNDS;
    forces.forEach(({ x, y }, i) => {
      const step = Math.min(1, reach / (Math.hypot(x, y) || 1));
      points[i].x += step * x;
      points[i].y += step * y;
    });
  }
  return points;
}

/** Moves two overlapping boxes apart, along the axis on which they overlap less. */
function part(a, b, boxA, boxB) {
  const across = (boxA.width + boxB.width) / 2 - Math.abs(a.x - b.x);
  const down = (boxA.height + boxB.height) / 2 - Math.abs(a.y - b.y);
  if (across <= 0 || down <= 0) return;
  const [axis, overlap] = across < down ? ["x", across] : ["y", down];
  const shift = (a[axis] < b[axis] ? -overlap : overlap) / 2;
  a[axis] += shift;
  b[axis] -= shift;
}

function eachPair(count, visit) {
  for (let i = 0; i < count; i++) for (let j = i + 1; j < count; j++) visit(i, j);
}

const within = (value, margin, room) => Math.max(margin, Math.min(room - margin, value));
