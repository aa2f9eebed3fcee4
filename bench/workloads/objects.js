// Objects, closures, maps and JSON under a JIT, which writes and rewrites code as it goes.
let state = 7;
const next = () => (state = (Math.imul(state, 1103515245) + 12345) >>> 1) >>> 8;

class Circle {
  constructor(radius) { this.radius = radius; }
  area() { return 3 * this.radius * this.radius; }
}
class Box {
  constructor(width, height) { this.width = width; this.height = height; }
  area() { return this.width * this.height; }
}

let checksum = 0;
for (let round = 0; round < 35; round++) {
  const shapes = Array.from({ length: 30000 }, () =>
    next() % 2 ? new Circle(next() % 50) : new Box(next() % 50, next() % 50));
  shapes.sort((a, b) => a.area() - b.area());
  const byArea = new Map();
  for (const shape of shapes) byArea.set(shape.area(), (byArea.get(shape.area()) ?? 0) + 1);
  checksum += JSON.parse(JSON.stringify(shapes.slice(0, 5000))).length + byArea.size;
}
console.log(checksum);
