// The review form's keys. Each control names its own in `data-key`, and all work by Tab too.

const form = document.getElementById("review");
const { blame, flag_task: flagTask } = form.elements;

function chooseNext(question) {
  const answers = [...question.elements];
  answers[(answers.findIndex((answer) => answer.checked) + 1) % answers.length].checked = true;
}

function press(control) {
  if (control.matches("fieldset")) chooseNext(control);
  else if (control.matches("textarea")) control.focus();
  else control.click();
}

function actionFor({ key, target, shiftKey }) {
  if (target.matches("textarea, input[type=number]") && key === "Escape") return () => target.blur();
  // Elsewhere, Enter follows a link, opens a fold or zooms a picture.
  const mayBeTaken = target.matches("a, button, summary, [data-zoom], input[type=number]");
  if (key === "Enter") return !shiftKey && !mayBeTaken && (() => form.requestSubmit());
  if (target.matches("textarea, input[type=number]")) return null;
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  return control && (() => press(control));
}

document.addEventListener("keydown", (event) => {
  // A held key would pass judgement on episodes that nobody has read.
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});

// A task is flagged only where the environment is blamed.
form.addEventListener("change", ({ target }) => {
  if (target === flagTask && flagTask.checked) blame.value = "environment";
  else if (flagTask && blame.value !== "environment") flagTask.checked = false;
});
