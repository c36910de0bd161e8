"use strict";

{
  const form = document.getElementById("publish");
  const chooser = form.elements.file;
  const zone = form.querySelector(".drop");
  const label = form.querySelector("[data-chosen]");
  const invitation = label.textContent;
  const progress = form.querySelector("progress");
  const [problem, preview, button] = ["problem", "preview", "send"].map((id) => document.getElementById(id));
  let request = null;
  let offeredVersion = "";

  // One that the author typed stays, unless it is taken.
  function offerVersion(version, { isTaken = false } = {}) {
    const field = form.elements.version;
    if (isTaken || field.value === offeredVersion) field.value = version;
    offeredVersion = version;
  }

  function complain(detail, hint) {
    const notice = document.getElementById("problem-template").content.cloneNode(true);
    notice.querySelector("strong").textContent = detail;
    notice.querySelector("p + p").textContent = hint;
    problem.replaceChildren(notice);
    problem.scrollIntoView({ block: "nearest" });
  }

  function complainOfSize() {
    complain(
      `The file is larger than this hub's limit of ${form.dataset.largestText}.`,
      "Leave out what the environment does not need, or ask the operator to raise ROLLYARD_UPLOAD_MB.",
    );
  }

  function complainOf({ status, responseText }) {
    if (status === 413 && !responseText.includes("quota")) return complainOfSize();
    try {
      const { code, detail, hint } = JSON.parse(responseText);
      const free = code === "version_taken" && hint.match(/as version (\S+)\.$/)?.[1];
      if (free) offerVersion(free, { isTaken: true });
      complain(detail, free ? `The version is now set to ${free}. Press Publish to go on.` : hint);
    } catch {
      complain("This form has expired.", "Reload the page and try again.");
    }
  }

  // Checked here too, because a browser that is refused in mid-upload may never read the reason.
  const isTooLarge = () => chooser.files[0]?.size > Number(form.dataset.largest);
  const isTable = ({ name }) => form.dataset.tables.split(",").some((end) => name.toLowerCase().endsWith(end));

  function setBusy(busy) {
    progress.hidden = !busy;
    progress.removeAttribute("value");
    button.disabled = busy;
    preview.setAttribute("aria-busy", busy);
  }

  // Not fetch, which cannot say how much has been uploaded.
  function send(address, fields, done) {
    request?.abort();
    problem.replaceChildren();
    setBusy(true);
    const sent = (request = new XMLHttpRequest());
    sent.upload.onprogress = ({ loaded, total }) => {
      if (loaded < total) progress.value = loaded / total;
      else progress.removeAttribute("value");
    };
    sent.onload = () => {
      setBusy(false);
      if (sent.status !== 200) complainOf(sent);
      // The new release's page, or the login page for a login that has ended.
      else if (new URL(sent.responseURL).pathname !== address) location.assign(sent.responseURL);
      else done(sent.responseText);
    };
    sent.onerror = () => {
      setBusy(false);
      complain("The upload did not reach the hub.", "If the file has changed since you chose it, choose it again.");
    };
    sent.open("POST", address);
    sent.send(fields);
  }

  // Once the hub has a table, its id goes in place of the file.
  function fields() {
    const all = new FormData(form);
    if (all.has("upload")) all.delete("file");
    return all;
  }

  function showPreview(html) {
    const focused = document.activeElement.id;
    const wasOpen = preview.querySelector("details")?.open;
    preview.innerHTML = html;
    preview.querySelector("details").open ||= wasOpen;
    if (focused) document.getElementById(focused)?.focus();
    const { name, version } = preview.firstElementChild.dataset;
    form.elements.name.placeholder = name;
    if (version) offerVersion(version);
  }

  function showChoice() {
    const [file] = chooser.files;
    request?.abort();
    setBusy(false);
    label.textContent = file?.name ?? invitation;
    zone.classList.toggle("chosen", Boolean(file));
    form.elements.name.placeholder = "";
    offerVersion("");
    problem.replaceChildren();
    preview.replaceChildren();
    if (isTooLarge()) complainOfSize();
    else if (file && isTable(file)) send(form.dataset.preview, fields(), showPreview);
  }

  chooser.addEventListener("change", showChoice);

  preview.addEventListener("change", ({ target }) => {
    if (target.matches("[data-no-preview]")) return;
    const chosen = fields();
    // Read another way, the file may have other columns, and another column has other splits.
    const forget = (selector) => preview.querySelectorAll(selector).forEach(({ name }) => chosen.delete(name));
    if (target.matches("[data-reading]")) forget("[data-column], [name=held_out]");
    if (target.name === "split") forget("[name=held_out]");
    if (target.name === "answer") forget("[name=public_columns]");
    if (target.name === "verifier") forget("[data-of-verifier]");
    send(form.dataset.preview, chosen, showPreview);
  });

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
      complain("That is not a single file.", "Zip the folder, and drop the zip.");
      return;
    }
    chooser.files = files;
    showChoice();
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const unsettled = document.getElementById("table-problem");
    if (isTooLarge()) complainOfSize();
    else if (unsettled) unsettled.focus();
    else send(location.pathname, fields());
  });
}
