// Small behaviours, switched on by data attributes. Unfold brings htmx, and forms.js is loaded first.

function showTicks(form) {
  const everything = form.querySelector("[name=all]")?.checked;
  const ticked = all("[data-row]:checked", form).length;
  all("[data-ticked]", form).forEach((note) => (note.textContent = everything || !ticked ? "" : `${ticked} selected`));
  all("[data-needs-ticked]", form).forEach((button) => (button.disabled = !everything && !ticked));
}

function tick(box) {
  if (box.matches("[data-tick-page], [name=all]")) {
    all("[data-row], [data-tick-page]", box.form).forEach((other) => (other.checked = box.checked));
  }
  // Unticking any row must not leave "all matches" on, which would still include it.
  if (!box.checked) all("[data-tick-page], [name=all]", box.form).forEach((other) => (other.checked = false));
  showTicks(box.form);
}

function showFieldsOfAction() {
  const action = document.querySelector("#id_action")?.value;
  all("[data-actions]").forEach((field) => {
    field.hidden = !field.dataset.actions.split(" ").includes(action);
    all("input, textarea", field).forEach((input) => (input.disabled = field.hidden));
  });
}

addEventListener("almanac:filled", () => {
  all("[data-ticked]").forEach((note) => showTicks(note.closest("form")));
  showFieldsOfAction();
});

addEventListener("change", ({ target }) => {
  if (target.matches("[data-row], [data-tick-page], [name=all]")) tick(target);
  if (target.id === "id_action") showFieldsOfAction();
});

addEventListener("input", ({ target }) => {
  const outdated = target.name !== "reason" && target.form?.dataset.clears;
  if (outdated) document.getElementById(outdated).replaceChildren();
});

addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches(".one-line")) event.preventDefault();
});

// In a narrow window a row is stacked, and each cell shows its column's heading.
function labelCells() {
  for (const table of all("table.rows")) {
    const headings = all("thead th", table).map((heading) => heading.textContent.trim());
    for (const cell of all("td:not([colspan])", table)) {
      if (headings[cell.cellIndex] && cell.textContent.trim()) cell.dataset.label = headings[cell.cellIndex];
    }
  }
}

addEventListener("htmx:load", labelCells);

addEventListener("click", async ({ target }) => {
  all("details.menu[open]").forEach((menu) => (menu.open = menu.contains(target)));
  if (target.matches("[data-back]")) history.back();
  if (target.dataset.copy) {
    await navigator.clipboard.writeText(document.getElementById(target.dataset.copy).textContent);
    target.textContent = "Copied";
  }
});

// A part of a page is redirected only to the sign-in page, which must not land inside a panel.
addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.xhr.status === 200 && detail.xhr.responseText.includes('id="login-form"')) {
    detail.shouldSwap = false;
    saySignedOut();
  }
});

// A browser refuses to send a file that has changed on disk since it was chosen.
async function changedFile(form) {
  for (const input of all("input[type=file]", form)) {
    for (const file of input.files) {
      if (await file.slice(0, 1).arrayBuffer().catch(() => null)) continue;
      input.value = "";
      return `${file.name} has changed since you chose it. Choose it again.`;
    }
  }
}

for (const failure of ["htmx:responseError", "htmx:sendError"]) {
  addEventListener(failure, async ({ detail }) => {
    if (detail.elt.matches("[data-keeps-trying]")) return;
    const cause = detail.xhr.status ? `answered ${detail.xhr.status} ${detail.xhr.statusText}` : "did not answer";
    const notice = Object.assign(document.createElement("p"), { className: "notice is-bad", role: "alert" });
    const isExplained = detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
    notice.textContent = isExplained ? detail.xhr.responseText : (await changedFile(detail.elt)) || `The server ${cause}.`;
    detail.target.replaceChildren(notice);
  });
}
