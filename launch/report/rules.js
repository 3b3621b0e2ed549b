// Searches the rules of a report.
const search = document.getElementById("search");

search.addEventListener("input", () => {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let found = 0;
  for (const section of document.querySelectorAll("#rules > details")) {
    const rows = [...section.querySelectorAll(".rule")];
    for (const row of rows) {
      const text = row.querySelector("code").textContent.toLowerCase();
      row.hidden = !words.every(word => text.includes(word));
    }
    const own = rows.filter(row => !row.hidden).length;
    section.hidden = !own;
    section.open = words.length > 0 && found < 50;
    drawVisible(section);
    found += own;
  }
  document.getElementById("count").textContent = words.length ? `${found} found` : "";
});
