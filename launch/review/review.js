// Sends decisions, loads the slow parts of a page, and gives the buttons their keys.
const UNREACHABLE = "The page's command has ended, so nothing was saved. Start it again, and open its new address.";
let isSending = false;

function add(parent, tag, text) {
  const node = parent.appendChild(document.createElement(tag));
  node.textContent = text;
  return node;
}

function complain(form, {message, before, at, after}) {
  const alert = form.querySelector(".alert") ?? document.getElementById("alert");
  alert.textContent = message;
  alert.hidden = false;
  const field = form.querySelector("textarea");
  if (field && at) {
    const text = add(alert, "pre", before);
    add(text, "mark", at);
    text.append(after);
    field.focus();
    field.setSelectionRange(before.length, before.length + at.length);
  }
}

// The page is loaded again only once the server has the decision on its disk.
async function send(form, button) {
  isSending = true;
  try {
    const response = await fetch(form.getAttribute("action"), {method: "POST", body: new URLSearchParams(new FormData(form, button))});
    if (response.ok) return location.reload();
    const isPlaced = response.headers.get("Content-Type") === "application/json";
    complain(form, isPlaced ? await response.json() : {message: await response.text()});
  } catch {
    complain(form, {message: UNREACHABLE});
  }
  isSending = false;
  document.body.classList.remove("waiting");
}

// Status 204 means that nothing has changed, and 205 that the whole page has.
async function fill(element, address) {
  const response = await fetch(address).catch(() => new Response(UNREACHABLE, {status: 503}));
  if (response.status === 205) return location.reload();
  if (!response.ok) {
    element.replaceChildren();
    add(element, "p", await response.text()).className = "alert";
  } else if (response.status === 200) {
    element.innerHTML = await response.text();
    drawVisible(element);
  }
  return response.ok;
}

function loadVisible(root) {
  for (const element of root.querySelectorAll("[data-load]")) {
    if (element.closest("details:not([open])")) continue;
    fill(element, element.dataset.load);
    delete element.dataset.load;
  }
}

async function poll(element) {
  if (await fill(element, element.dataset.poll)) setTimeout(poll, 700, element);
}

document.addEventListener("submit", event => {
  document.body.classList.add("waiting");
  if (event.target.method !== "post") return;
  event.preventDefault();
  if (!isSending) send(event.target, event.submitter);
});

document.addEventListener("change", ({target}) => {
  if (!target.form?.matches("[data-auto]")) return;
  for (const other of target.form.querySelectorAll("select")) other.disabled = other !== target;
  target.form.requestSubmit();
});

document.addEventListener("click", ({target}) => {
  const opened = document.getElementById(target.closest("[data-opens]")?.dataset.opens);
  if (opened) {
    opened.hidden = false;
    opened.querySelector("input:not([type=hidden])").focus();
  }
  if (target.matches("[data-toggles]")) {
    const boxes = [...target.form.querySelectorAll("[type=checkbox]")], checked = !boxes.every(box => box.checked);
    for (const box of boxes) box.checked = checked;
  }
});

document.addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.defaultPrevented) return;
  if (event.target.matches("input:not([type=checkbox]), textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  // On a list, a key could mean any of its rows.
  const owners = document.querySelectorAll(":is(header, .card, footer) [data-key]");
  const owner = [...owners].find(each => each.dataset.key === event.key);
  if (owner && !isSending) {
    event.preventDefault();
    owner.click();
  }
});

document.addEventListener("toggle", event => loadVisible(event.target), true);
addEventListener("pageshow", event => event.persisted && location.reload());
loadVisible(document);
document.querySelectorAll("[data-poll]").forEach(poll);
