"use strict";

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A hub on plain HTTP has no clipboard API.
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// Keep the end of the log in view, unless the reader has scrolled up.
function follow(log) {
  let height = (log.scrollTop = log.scrollHeight);
  new MutationObserver(() => {
    if (log.scrollTop + log.clientHeight >= height - 24) log.scrollTop = log.scrollHeight;
    height = log.scrollHeight;
  }).observe(log, { childList: true });
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A poll replaces these, and a reader who has scrolled one should not lose their place.
document.addEventListener("htmx:beforeSwap", ({ target }) => {
  for (const { id, scrollTop } of target.querySelectorAll("[data-keeps-scroll]")) {
    const restore = () => document.getElementById(id)?.scrollTo({ top: scrollTop });
    document.addEventListener("htmx:afterSwap", restore, { once: true });
  }
});

// So that reloading does not send the form again and make a second token.
if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);

document.querySelectorAll("#log").forEach(follow);
