// Draws each `.drawing` from its `data-graph`. Names reach the page only as text nodes.
const LETTER = 7.2, NODE_HEIGHT = 26, ROW = 78;

function shape(parent, tag, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

// The end of a path or an address tells most.
function short(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  return text.includes("/") ? "…" + letters.slice(1 - most).join("") : letters.slice(0, most - 1).join("") + "…";
}

function steps(start, size, edges) {
  const found = Array(size).fill(size);
  found[start] = 0;
  for (let round = 0; round < size; round++) {
    for (const {ends: [a, b]} of edges) {
      found[a] = Math.min(found[a], found[b] + 1);
      found[b] = Math.min(found[b], found[a] + 1);
    }
  }
  return found;
}

// The first edge's ends stand at the foot of an arch, and the others along it, each near its own.
function layout(nodes, edges, width) {
  const [left, right] = edges[0].ends, rest = edges.slice(1);
  const fromLeft = steps(left, nodes.length, rest), fromRight = steps(right, nodes.length, rest);
  const lean = index => fromLeft[index] / (fromLeft[index] + fromRight[index]);
  const inner = nodes.map((_, index) => index).filter(index => index !== left && index !== right);
  inner.sort((a, b) => lean(a) - lean(b));
  const rise = ROW * (inner.length > 2 ? 2.1 : inner.length ? 1.35 : 0.6), floor = rise + 22;
  const margin = Math.max(nodes[left].width, nodes[right].width) / 2 + 6;
  const places = new Map([[right, [width - margin, floor]], [left, [margin, floor]]]);
  inner.forEach((index, place) => {
    const share = (place + 1) / (inner.length + 1), half = nodes[index].width / 2 + 2;
    const x = width / 2 - (width / 2 - margin) * Math.cos(Math.PI * share) * 1.15;
    const lift = inner.length > 2 ? Math.sin(Math.PI * share) ** 2 * 0.75 + 0.25 : 1;
    places.set(index, [Math.min(Math.max(x, half), width - half), floor - rise * lift]);
  });
  return [places, floor + 40];
}

function arrow(svg, edge, [x1, y1], [x2, y2], bend, target, most) {
  const group = shape(svg, "g", {class: `edge ${edge.style}`});
  const length = Math.hypot(x2 - x1, y2 - y1), side = (x1 - x2 || y1 - y2) < 0 ? 1 : -1;
  const reach = length ? 0 : 70;  // of a loop
  const dx = length ? side * bend * (y1 - y2) / length : 0, dy = length ? side * bend * (x2 - x1) / length : -60;
  const along = share => [x1 + share * (x2 - x1) + dx, y1 + share * (y2 - y1) + dy];
  const [[xa, ya], [xb, yb]] = [along(1 / 3), along(2 / 3)];
  const at = t => [[x1, xa - reach, xb + reach, x2], [y1, ya, yb, y2]].map(([a, b, c, d]) =>
    (1 - t) ** 3 * a + 3 * t * (1 - t) ** 2 * b + 3 * t * t * (1 - t) * c + t ** 3 * d);
  const isInside = ([x, y]) => Math.abs(x - x2) < target.width / 2 + 2 && Math.abs(y - y2) < NODE_HEIGHT / 2 + 2;
  let tip = 1;
  while (tip > 0.55 && isInside(at(tip))) tip -= 0.005;
  const [[x, y], [xBefore, yBefore], [xMiddle, yMiddle]] = [at(tip), at(tip - 0.01), at(0.5)];
  const turn = Math.atan2(y - yBefore, x - xBefore) * 180 / Math.PI;
  shape(group, "path", {d: `M${x1} ${y1}C${xa - reach} ${ya} ${xb + reach} ${yb} ${x2} ${y2}`});
  shape(group, "polygon", {points: "0,0 -10,-4.5 -10,4.5", transform: `translate(${x} ${y}) rotate(${turn})`});
  shape(group, "text", {x: xMiddle, y: yMiddle}, short(edge.name, most));
  shape(group, "title", {}, edge.name);
}

function draw(element) {
  const {nodes, edges} = JSON.parse(element.dataset.graph);
  if (!edges.length || element.firstChild) return;
  const width = Math.min(Math.max(element.clientWidth, 340), 700), most = Math.floor(width / 60) + 12;
  for (const node of nodes) {
    node.shown = short(node.name, most);
    node.width = Math.max([...node.shown].length * LETTER + 18, NODE_HEIGHT);
  }
  const [places, height] = layout(nodes, edges, width);
  const svg = shape(element, "svg", {viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "The facts as a graph"});
  const drawn = new Map();
  edges.forEach(edge => {
    const [a, b] = edge.ends, pair = [a, b].sort().join(), earlier = drawn.get(pair) ?? 0;
    drawn.set(pair, earlier + 1);
    const bend = pair === [...edges[0].ends].sort().join() ? 26 - 30 * earlier : (-1) ** earlier * 34 * Math.ceil(earlier / 2);
    arrow(svg, edge, places.get(a), places.get(b), bend, nodes[b], most);
  });
  nodes.forEach((node, index) => {
    const [x, y] = places.get(index), group = node.link ? shape(svg, "a", {href: node.link, tabindex: -1}) : shape(svg, "g", {});
    shape(group, "rect", {x: x - node.width / 2, y: y - NODE_HEIGHT / 2, width: node.width, height: NODE_HEIGHT, rx: NODE_HEIGHT / 2});
    shape(group, "text", {x, y}, node.shown);
    shape(group, "title", {}, node.name);
  });
}

// A closed section may hold thousands.
function drawVisible(root) {
  for (const element of root.querySelectorAll(".drawing:empty")) if (!element.closest("details:not([open])")) draw(element);
}

document.addEventListener("toggle", event => drawVisible(event.target), true);
drawVisible(document);
