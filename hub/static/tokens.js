// The token view. One token is current: the last that was pointed at, linked to or moved to.

const TOKEN = "[data-id]";
const list = document.querySelector("#tokens");
const inspector = document.querySelector("#inspector");
let current;

const place = (token) =>
  Number(token.parentElement.dataset.start) + [...token.parentElement.children].indexOf(token);

// The blocks in which the tokens stand, in order.
const blocks = () => [...list.querySelectorAll("[data-start]")];

function tokenAt(at) {
  const block = blocks().findLast(({ dataset }) => dataset.start <= at);
  return block?.children[at - block.dataset.start];
}

function spelling(token) {
  const parts = [...token.childNodes].map(({ nodeName, textContent }) =>
    nodeName === "SMALL" && textContent.length > 1 ? `⟨${textContent}⟩` : textContent,
  );
  return parts.join("").replaceAll("\n", "").replaceAll(" ", "·");
}

function facts(token) {
  const { id, logprob, again } = token.dataset;
  const labels = [...token.closest(".run").querySelector(".role").children];
  const chance = Number((100 * Math.exp(logprob)).toPrecision(3));
  return [
    `token ${place(token).toLocaleString("en")}`,
    `id ${id}`,
    logprob && `log-probability ${logprob} (${chance}%)`,
    labels.map((label) => label.textContent).join(", "),
    again && `encoded again: ${again}`,
  ].filter(Boolean);
}

const element = (name, textContent) => Object.assign(document.createElement(name), { textContent });

function inspect(token) {
  if (!token || token === current) return;
  current?.classList.remove("current");
  (current = token).classList.add("current");
  const told = facts(token).map((fact) => element("span", fact));
  inspector.replaceChildren(element("code", spelling(token)), ...told);
}

function goTo(token, block) {
  inspect(token);
  list.focus({ preventScroll: true });
  token.scrollIntoView({ block });
}

// The first token of the run before or after this one's.
function nextRun(token, by) {
  const runs = [...list.querySelectorAll(".run")];
  return runs[runs.indexOf(token.closest(".run")) + by]?.querySelector(TOKEN);
}

const MOVES = {
  ArrowLeft: (token) => tokenAt(place(token) - 1),
  ArrowRight: (token) => tokenAt(place(token) + 1),
  ArrowUp: (token) => nextRun(token, -1),
  ArrowDown: (token) => nextRun(token, 1),
};

if (list) {
  // Not on pointerover, which also fires when the keys scroll tokens under a resting pointer.
  for (const type of ["pointermove", "click"])
    list.addEventListener(type, ({ target }) => inspect(target.closest(TOKEN)));

  list.addEventListener("focus", () => inspect(current ?? list.querySelector(TOKEN)));

  list.addEventListener("keydown", (event) => {
    if (event.target !== list || event.altKey || event.ctrlKey || event.metaKey) return;
    const token = MOVES[event.key]?.(current);
    if (!token) return;
    event.preventDefault();
    goTo(token, "nearest");
  });

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-at]");
    const token = link && !event.ctrlKey && !event.metaKey && tokenAt(Number(link.dataset.at));
    if (!token) return;
    event.preventDefault();
    history.replaceState(null, "", link.href);
    goTo(token, "center");
  });

  const chosen = document.querySelector(".family [aria-current]");
  if (chosen) chosen.parentElement.scrollTop = chosen.offsetTop - chosen.parentElement.clientHeight / 2;

  const at = new URLSearchParams(location.search).get("at");
  const linked = at && tokenAt(Number(at));
  if (linked) goTo(linked, "center");
}
