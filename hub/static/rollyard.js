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

function setUpPublishing(form) {
  const chooser = form.elements.file;
  const zone = form.querySelector(".drop");
  const label = form.querySelector("[data-chosen]");
  const invitation = label.textContent;
  const progress = form.querySelector("progress");
  const problem = document.getElementById("problem");

  function complain(detail, hint) {
    const notice = document.getElementById("problem-template").content.cloneNode(true);
    notice.querySelector("strong").textContent = detail;
    notice.querySelector("p + p").textContent = hint;
    problem.replaceChildren(notice);
  }

  function complainOfSize() {
    complain(
      `The file is larger than this hub's limit of ${form.dataset.largestText}.`,
      "Leave out what the environment does not need, or ask the operator to raise ROLLYARD_UPLOAD_MB.",
    );
  }

  // Checked here too, because a browser that is refused in mid-upload may never read the reason.
  const isTooLarge = () => chooser.files[0]?.size > Number(form.dataset.largest);

  function showChoice() {
    label.textContent = chooser.files[0]?.name ?? invitation;
    zone.classList.toggle("chosen", chooser.files.length > 0);
    problem.replaceChildren();
    if (isTooLarge()) complainOfSize();
  }

  chooser.addEventListener("change", showChoice);

  // The whole page takes the drop, or a near miss would make the browser open the file.
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.add("over");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    const { files, items } = event.dataTransfer;
    if (!files.length) return;
    event.preventDefault();
    zone.classList.remove("over");
    if (files.length > 1 || items[0].webkitGetAsEntry()?.isDirectory) {
      complain("That is not a single archive.", "Zip the folder that holds server.py, and drop the zip.");
      return;
    }
    chooser.files = files;
    showChoice();
  });

  form.addEventListener("htmx:beforeRequest", (event) => {
    if (isTooLarge()) {
      event.preventDefault();
      complainOfSize();
      return;
    }
    problem.replaceChildren();
    progress.hidden = false;
  });
  form.addEventListener("htmx:xhr:progress", ({ detail }) => {
    if (detail.total) progress.value = detail.loaded / detail.total;
  });
  form.addEventListener("htmx:beforeSwap", (event) => {
    const { status, responseURL } = event.detail.xhr;
    // A login that has ended redirects the upload to another page.
    if (status === 200 && new URL(responseURL).pathname === location.pathname) return;
    event.preventDefault();
    if (status === 413) complainOfSize();
    else if (status >= 500) complain("The hub failed.", "Its operator's log has the cause.");
    else complain("This form has expired.", "Reload the page and try again.");
  });
  form.addEventListener("htmx:afterRequest", () => (progress.hidden = true));
  form.addEventListener("htmx:sendError", () =>
    complain("The upload did not reach the hub.", "If the file has changed since you chose it, choose it again."),
  );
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

// So that reloading does not send the form again and make a second token.
if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);

document.querySelectorAll("#publish").forEach(setUpPublishing);
document.querySelectorAll("#log").forEach(follow);
