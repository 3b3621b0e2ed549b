// The table of rules. Names reach the page only as text nodes.
const PAGE = 50, WIDTH = 300, HEIGHT = 130;
const rules = JSON.parse(document.getElementById("data").textContent);
const search = document.getElementById("search"), more = document.getElementById("more");
const headings = [...document.querySelectorAll("#rules th[data-key]")];
let shown = PAGE;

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
function draw(cell, {nodes, edges}) {
  const svg = shape(cell, "svg", {width: WIDTH, height: HEIGHT, class: "body"});
  const places = nodes.map((_, index) => {
    const angle = Math.PI * (index < 2 ? index : (index - 1) / (nodes.length - 1));
    return [WIDTH / 2 - (WIDTH / 2 - 40) * Math.cos(angle), HEIGHT - 24 - (HEIGHT - 40) * Math.sin(angle)];
  });
  const drawn = new Map();
  const middles = edges.map(([, a, b], index) => {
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
  middles.forEach(([x, y], index) => label(svg, x, y, edges[index][0]));
}

function render() {
  const words = search.value.toLowerCase().split(/\s+/);
  const found = rules.filter(({rule, shape, origin, nodes}) => {
    const text = [rule, shape, origin, ...nodes].join(" ").toLowerCase();
    return words.every(word => text.includes(word));
  });
  const body = document.querySelector("#rules tbody");
  body.replaceChildren();
  for (const rule of found.slice(0, shown)) {
    const row = body.insertRow();
    draw(row.insertCell(), rule);
    for (const heading of headings) {
      const cell = row.insertCell(), key = heading.dataset.key;
      cell.className = heading.className;
      cell.appendChild(document.createElement(key === "rule" ? "code" : "span")).textContent = rule[key];
    }
  }
  document.getElementById("count").textContent = `${found.length} found`;
  more.hidden = found.length <= shown;
}

for (const heading of headings) {
  heading.addEventListener("click", () => {
    const key = heading.dataset.key, sign = heading.ariaSort === "descending" ? 1 : -1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    rules.sort((a, b) => sign * ((a[key] > b[key]) - (a[key] < b[key])));
    render();
  });
}
search.addEventListener("input", () => { shown = PAGE; render(); });
more.addEventListener("click", () => { shown += PAGE; render(); });
render();
