// Searches and draws the rules. Names reach the page only as text nodes.
const WIDTH = 260, HEIGHT = 110;
const search = document.getElementById("search");
const sections = [...document.querySelectorAll("#rules details")];

function shape(parent, tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return parent.appendChild(node);
}

function label(parent, x, y, text) {
  const letters = [...text];
  shape(parent, "text", {x, y}).textContent = letters.length > 16 ? "…" + letters.slice(-15).join("") : text;
}

// The head's two terms stand at the foot of an arch, and the others along it.
function draw(row) {
  const {nodes, edges} = JSON.parse(row.dataset.graph);
  const names = [...row.querySelectorAll("b")].map(name => name.textContent.replace(/^'|'$/g, ""));
  const svg = shape(row.insertCell(), "svg", {width: WIDTH, height: HEIGHT, class: "body"});
  const places = nodes.map((_, index) => {
    const angle = Math.PI * (index < 2 ? index : (index - 1) / (nodes.length - 1));
    return [WIDTH / 2 - (WIDTH / 2 - 40) * Math.cos(angle), HEIGHT - 24 - (HEIGHT - 40) * Math.sin(angle)];
  });
  const drawn = new Map();
  const middles = edges.map(([a, b], index) => {
    const pair = [a, b].sort().join(), earlier = drawn.get(pair) ?? 0;
    drawn.set(pair, earlier + 1);
    const [[x1, y1], [x2, y2]] = [places[a], places[b]];
    const x = (x1 + x2) / 2, y = (y1 + y2) / 2 + (index ? 0 : 28) - 30 * earlier;
    shape(svg, "path", {d: `M${x1} ${y1}Q${x} ${y} ${x2} ${y2}`, class: index ? "" : "head"});
    return [x, (y1 + y2) / 4 + y / 2];
  });
  places.forEach(([cx, cy], index) => {
    shape(svg, "circle", {cx, cy, r: 9});
    label(svg, cx, cy, nodes[index]);
  });
  middles.forEach(([x, y], index) => label(svg, x, y, names[index]));
}

const rowsOf = section => [...section.querySelectorAll("tbody tr")];

function drawIfOpen(section) {
  if (section.open && !section.querySelector("svg")) rowsOf(section).forEach(draw);
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let found = 0;
  for (const section of sections) {
    for (const row of rowsOf(section)) {
      const text = row.querySelector("code").textContent.toLowerCase();
      row.hidden = !words.every(word => text.includes(word));
    }
    const own = rowsOf(section).filter(row => !row.hidden).length;
    section.hidden = !own;
    section.open = words.length > 0 && found < 50;
    drawIfOpen(section);
    found += own;
  }
  document.getElementById("count").textContent = words.length ? `${found} found` : "";
}

for (const section of sections) {
  section.addEventListener("toggle", () => drawIfOpen(section));
  drawIfOpen(section);
}
search.addEventListener("input", filter);
