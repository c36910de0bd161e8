// A tool's input, read from its form. It stays JSON text throughout, as JavaScript rounds long numbers.

const NUMBER = /^([+-]?)0*(\d*)(?:\.(\d*))?([eE][+-]?\d+)?$/;

export class Unfit extends Error {
  constructor(control, message) {
    super(message);
    this.control = control;
  }
}

export const quoted = (text) => JSON.stringify(text.toWellFormed?.() ?? text);
export const object = (pairs) => `{${pairs.map(([name, value]) => `${quoted(name)}: ${value}`).join(", ")}}`;

const own = (field, selector) => field.querySelector(`:scope > ${selector}, :scope > label > ${selector}`);

export function input(form) {
  const raw = form.querySelector("[data-raw]:enabled textarea");
  if (!raw) return properties(form.querySelector("[data-fields]"));
  const text = json(raw) ?? "{}";
  if (!text.startsWith("{")) throw new Unfit(raw, "A tool's input is a JSON object.");
  return text;
}

function properties(fieldset) {
  const pairs = [...fieldset.children].map((field) => [field.dataset.name, value(field)]);
  return object(pairs.filter(([, value]) => value !== undefined));
}

// Undefined for a field that is left out.
function value(field) {
  if (own(field, "[data-null]")?.checked) return "null";
  const isRequired = "required" in field.dataset;
  const control = own(field, "[data-value]");
  const parts = own(field, "[data-parts]");
  switch (field.dataset.kind) {
    case "object":
      return parts.disabled ? undefined : properties(parts);
    case "array": {
      const items = [...parts.children].map((item) => value(item.firstElementChild) ?? "null");
      return items.length || isRequired ? `[${items.join(", ")}]` : undefined;
    }
    case "string":
      return control.value || isRequired ? quoted(control.value) : undefined;
    case "choice":
      return control.value || undefined;
    case "json":
      return json(control);
    default:
      return number(control, field.dataset.kind === "integer");
  }
}

function number(control, isWhole) {
  const text = control.value.trim();
  if (!text) return undefined;
  const [match, sign, whole, fraction, exponent] = NUMBER.exec(text) ?? [];
  if (!match || !/^[+-]?\.?\d/.test(text) || (isWhole && (fraction || exponent))) {
    throw new Unfit(control, isWhole ? "Enter a whole number." : "Enter a number, such as 2.5.");
  }
  return `${sign.replace("+", "")}${whole || 0}${fraction ? `.${fraction}` : ""}${exponent ?? ""}`;
}

function json(control) {
  const text = control.value.trim();
  try {
    if (text) JSON.parse(text);
  } catch ({ message }) {
    throw new Unfit(control, `This is not JSON. Text needs "quotes". ${message}`);
  }
  return text || undefined;
}

export function complain(error) {
  if (!(error instanceof Unfit)) throw error;
  const { control } = error;
  control.setCustomValidity(error.message);
  control.reportValidity();
  control.form.addEventListener("input", () => control.setCustomValidity(""), { once: true });
}

export function clear(form) {
  if (form.querySelector("[data-raw]:enabled")) return;
  form.reset();
  for (const item of form.querySelectorAll(".tool-item")) item.remove();
  for (const box of form.querySelectorAll("[data-include], [data-null]")) showOrHide(box.closest(".tool-field"));
}

function enable(element, isOn) {
  element.disabled = element.hidden = !isOn;
}

function showOrHide(field) {
  const isOn = !own(field, "[data-null]")?.checked && (own(field, "[data-include]")?.checked ?? true);
  for (const part of ["[data-value]", "[data-parts]", "[data-add]"].map((selector) => own(field, selector))) {
    if (part) enable(part, isOn);
  }
}

function editAsJson(box) {
  const raw = box.form.querySelector("[data-raw]");
  try {
    if (box.checked) raw.querySelector("textarea").value = input(box.form);
  } catch (error) {
    box.checked = false;
    complain(error);
  }
  enable(raw, box.checked);
  enable(box.form.querySelector("[data-fields]"), !box.checked);
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-include], [data-null]")) showOrHide(target.closest(".tool-field"));
  if (target.matches("[data-as-json]")) editAsJson(target);
});

document.addEventListener("click", ({ target }) => {
  const field = target.closest(".tool-field");
  if (target.matches("[data-add]")) {
    const parts = own(field, "[data-parts]");
    parts.append(own(field, "template").content.cloneNode(true));
    parts.lastElementChild.querySelector("[data-value], button").focus();
  } else if (target.matches("[data-remove]")) {
    target.parentElement.remove();
    own(field, "[data-add]").focus();
  }
});
