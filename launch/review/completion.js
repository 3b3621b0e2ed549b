// Completes names: a whole field with an entity, or the word at the cursor of a query.
const NAMES = document.currentScript.dataset.names;

function wordAt(field) {
  const before = field.value.slice(0, field.selectionStart);
  if (field.dataset.complete === "entity") return {start: 0, end: field.value.length, text: field.value, kind: "entity"};
  const last = [...before.matchAll(/'(?:[^'\\]|\\.)*'?|[^\s(),']+|[\s(),]/g)];
  const word = last.pop(), depth = last.reduce((sum, [each]) => sum + (each === "(") - (each === ")"), 0);
  if (!word || /^'.*'$/.test(word[0])) return {text: ""};
  return {start: word.index, end: before.length, text: word[0].replace(/^'/, ""), kind: depth > 0 ? "entity" : "relation"};
}

function complete(field, number) {
  const box = document.createElement("div"), list = document.createElement("ul");
  box.className = "completing";
  field.replaceWith(box);
  box.append(field, list);
  Object.assign(list, {id: `names-${number}`, role: "listbox", hidden: true});
  field.role = "combobox";
  field.setAttribute("aria-controls", list.id);
  if (field.autofocus) field.focus({preventScroll: true});
  field.autofocus = false;
  let options = [], active = -1, latest = 0;

  function show(found, chosen = -1) {
    [options, active] = [found, chosen];
    list.replaceChildren();
    options.forEach((option, index) => {
      const item = Object.assign(add(list, "li", option.name), {id: `${list.id}-${index}`, role: "option", ariaSelected: index === active});
      item.addEventListener("mousedown", event => { event.preventDefault(); take(option); });
    });
    list.hidden = !options.length;
    field.ariaExpanded = options.length > 0;
    field.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function close() {
    latest++;
    show([]);
  }

  function take(option) {
    const {start, end, kind} = wordAt(field), isQuery = field.dataset.complete === "query";
    field.setRangeText(isQuery ? option.quoted + (kind === "relation" ? "(" : "") : option.name, start, end, "end");
    close();
    if ("submits" in field.dataset) field.form.requestSubmit();
  }

  field.addEventListener("input", async () => {
    const {text, kind} = wordAt(field), own = ++latest;
    if (text.trim().length < 2) return show([]);
    const found = await fetch(`${NAMES}&${new URLSearchParams({text, kind, of: field.dataset.of ?? ""})}`).then(each => each.json()).catch(() => []);
    if (own === latest) show(found);
  });
  field.addEventListener("blur", close);
  field.addEventListener("keydown", event => {
    const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
    if (!options.length) return;
    if (step) show(options, active < 0 && step < 0 ? options.length - 1 : (active + step + options.length) % options.length);
    else if (event.key === "Escape") close();
    else if (event.key === "Tab" && !event.shiftKey && (active >= 0 || field.dataset.complete === "query")) take(options[Math.max(active, 0)]);
    else if (event.key === "Enter" && active >= 0) take(options[active]);
    else return;
    event.preventDefault();
  });
}

document.querySelectorAll("[data-complete]").forEach(complete);
