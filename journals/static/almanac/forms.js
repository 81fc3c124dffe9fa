// What holds for every form that changes something: it is sent once, as it was shown, and nothing typed is lost.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const addresses = document.currentScript.dataset;
const FORMS = ":is(#content, .almanac) form:is([method=post], [hx-post])";
// The hidden fields that say what a form was opened on.
const VERSION = ["opened", "revision"];
const BUSY_MILLISECONDS = 5000;

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

function say(text, ...controls) {
  const shown = document.getElementById("form-notice");
  if (shown?.textContent.startsWith(text)) return; // a part that refreshes itself may ask every second
  shown?.remove();
  const close = element("button", { className: "btn", onclick: () => notice.remove() }, "Close");
  const parts = [element("p", {}, text), element("p", { className: "row" }, ...controls, close)];
  const body = element("div", { className: "notice is-warn", role: "alert" }, ...parts);
  const notice = element("div", { id: "form-notice", className: "almanac" }, body);
  document.body.append(notice);
}

function saySignedOut() {
  const link = element("a", { className: "btn", href: addresses.signIn, target: "_blank" }, "Sign in");
  say("Your session has expired, and nothing was sent. Sign in in a new tab, then come back and try again.", link);
}

// Back. A browser would refill a new page by position, pairing old fields with a new version and moving ticks
// to other rows. Here the fields go back by name, together with the version that they were typed over.

const isTick = (field) => ["checkbox", "radio"].includes(field.type);
const keyOf = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);
const formKey = (form) => form.id || `${form.getAttribute("action")} ${draftFields(form)[0]?.name}`;
const draftFields = (form) =>
  all("input[name], select[name], textarea[name]", form).filter(
    (field) => VERSION.includes(field.name) || !["hidden", "file", "password"].includes(field.type),
  );

function valueOf(field) {
  if (field.multiple) return [...field.selectedOptions].map((option) => option.value);
  return isTick(field) ? field.checked : field.value;
}

function fill(field, value) {
  if (field.multiple) [...field.options].forEach((option) => (option.selected = value.includes(option.value)));
  else field[isTick(field) ? "checked" : "value"] = value;
}

function keepDraft(form) {
  const draft = Object.fromEntries(draftFields(form).map((field) => [keyOf(field), valueOf(field)]));
  history.replaceState({ ...history.state, drafts: { ...history.state?.drafts, [formKey(form)]: draft } }, "");
}

function restoreDraft(form) {
  const draft = history.state?.drafts?.[formKey(form)] ?? {};
  for (const field of draftFields(form)) if (keyOf(field) in draft) fill(field, draft[keyOf(field)]);
}

// A browser allows few changes to its history a second, so typing is kept once it rests, or the page is left.
let edited, resting;
function keepEdited() {
  clearTimeout(resting);
  if (edited) keepDraft(edited);
  edited = null;
}

addEventListener("input", ({ target }) => {
  if (!target.form?.matches(FORMS)) return;
  if (edited !== target.form) keepEdited();
  edited = target.form;
  clearTimeout(resting);
  resting = setTimeout(keepEdited, 400);
});
addEventListener("beforeunload", keepEdited);

addEventListener("htmx:load", () => all(FORMS).forEach((form) => form.setAttribute("autocomplete", "off")));

addEventListener("pageshow", ({ persisted }) => {
  for (const form of all(FORMS)) {
    form.removeAttribute("aria-busy");
    form.querySelector("[name=once]")?.remove();
  }
  if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") all(FORMS).forEach(restoreDraft);
  else if (!persisted && history.state?.drafts) history.replaceState({ ...history.state, drafts: {} }, "");
  dispatchEvent(new Event("almanac:filled"));
});

// Sending

function isUnsaved(form) {
  const opened = JSON.parse(form.querySelector("[name=opened]")?.value || "null") ?? {};
  return draftFields(form).some((field) => {
    if (field.matches(":disabled") || field.type === "radio" || typeof opened[field.name] !== "string") return false;
    if (field.options && ![...field.options].some((option) => option.value === opened[field.name])) return false;
    const text = isTick(field) ? (field.checked ? "on" : "") : field.value;
    return text.trim() !== opened[field.name].replaceAll("\r\n", "\n").trim();
  });
}

// Any other button acts on what is stored, which is then not what the screen shows.
function ignoresEdits(form, button) {
  const isOwn = (other) => other === form && !button?.hasAttribute("formaction");
  return all(FORMS).some((other) => !isOwn(other) && isUnsaved(other));
}

async function renewSession(form) {
  const answer = await fetch(addresses.session, { redirect: "manual" }).catch(() => null);
  if (answer?.type === "opaqueredirect") saySignedOut();
  else if (!answer?.ok) say("The server did not answer, and nothing was sent. What you typed is still here.");
  else form.querySelector("[name=csrfmiddlewaretoken]").value = await answer.text();
  return answer?.ok;
}

// The server does once whatever comes twice with the same value here.
function markOnce(form) {
  const value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  if (!form.querySelector("[name=once]")) form.append(element("input", { type: "hidden", name: "once", value }));
}

let cleared, lastButton;

async function send(event) {
  const { target: form, submitter: button } = event;
  if (form === cleared || !form.matches(FORMS)) return;
  event.preventDefault();
  event.stopPropagation();
  if (form.ariaBusy && button === lastButton) return;
  if (ignoresEdits(form, button)) {
    const discard = element("a", { className: "btn", href: location.pathname + location.search }, "Discard them");
    return say("This page has changes that are not saved, and that button would act without them. Save them first.", discard);
  }
  const question = button?.dataset.confirm ?? form.dataset.confirm;
  if (question && !confirm(question)) return;

  document.getElementById("form-notice")?.remove();
  [form.ariaBusy, lastButton] = ["true", button];
  keepEdited();
  if (!(await renewSession(form))) return form.removeAttribute("aria-busy");
  markOnce(form);
  // A part that refreshes itself may have replaced the form meanwhile.
  if (!form.isConnected) document.querySelector("#content").append(Object.assign(form, { hidden: true }));
  cleared = form;
  form.requestSubmit(button);
  cleared = null;
  // A download leaves the page where it is.
  setTimeout(() => form.removeAttribute("aria-busy"), BUSY_MILLISECONDS);
}

// While capturing, so that it comes before htmx.
addEventListener("submit", send, true);
addEventListener("htmx:afterRequest", ({ detail }) => {
  if (!detail.xhr.getResponseHeader("HX-Redirect")) detail.elt.removeAttribute("aria-busy");
});
