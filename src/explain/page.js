// Links the three panes of a function: choosing a line marks all that come from the same source line.
function choose(line) {
  const panes = line.closest(".panes");
  for (const old of panes.querySelectorAll(".chosen, .cursor")) old.classList.remove("chosen", "cursor");
  line.classList.add("cursor");
  for (const pane of panes.querySelectorAll(".pane")) {
    const related = "line" in line.dataset ? pane.querySelectorAll(`[data-line="${line.dataset.line}"]`) : [];
    for (const each of related) each.classList.add("chosen");
    const shown = pane.contains(line) ? line : related[0];
    const top = shown ? shown.offsetTop - pane.scrollTop : 0;
    if (top < 0 || top > pane.clientHeight - 30) pane.scrollTop = shown.offsetTop - pane.clientHeight / 3;
  }
}

function chooseTarget() {
  const line = document.getElementById(location.hash.slice(1));
  if (line?.closest(".pane")) choose(line);
}

document.addEventListener("click", (event) => {
  const line = event.target.closest(".pane > div");
  if (line) choose(line);
});

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".pane")) return;
  const lines = [...event.target.querySelectorAll(":scope > div")];
  const next = lines[lines.findIndex((line) => line.classList.contains("cursor")) + step];
  if (next) choose(next);
  event.preventDefault();
});

addEventListener("hashchange", chooseTarget);
chooseTarget();
