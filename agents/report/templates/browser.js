{
  const byId = (name) => document.getElementById(`browser-${name}`);
  const runs = JSON.parse(byId("data").textContent);
  const symbols = (message) => message.split(" ").filter(Boolean);

  const addMessage = (row, message, own, other) => {
    const cell = row.insertCell();
    cell.className = "message";
    for (const symbol of symbols(message)) {
      const chip = document.createElement("span");
      chip.className = "symbol";
      chip.classList.toggle("own", symbols(own).includes(symbol));
      chip.classList.toggle("other", symbols(other).includes(symbol));
      chip.textContent = symbol;
      cell.append(chip, " ");
    }
  };

  const showEntity = () => {
    const examples = runs[byId("run").value].entities[byId("entity").value];
    byId("rows").replaceChildren();
    for (const [relation, role, phrase, other, otherRole, otherPhrase, sentence] of examples) {
      const row = byId("rows").insertRow();
      row.insertCell().textContent = relation;
      row.insertCell().textContent = role;
      addMessage(row, phrase, phrase, "");
      row.insertCell().textContent = `${otherRole} ${other}`;
      addMessage(row, otherPhrase, "", otherPhrase);
      addMessage(row, sentence, phrase, otherPhrase);
    }
  };

  // The entity stays when the run changes, so that two languages can be compared.
  const showRun = () => {
    const chosen = byId("entity").value;
    const options = Object.entries(runs[byId("run").value].entities).map(([entity, examples]) => {
      const roles = [...new Set(examples.map((example) => example[1]))].join(", ");
      return new Option(`${entity}, as ${roles}`, entity, false, entity === chosen);
    });
    byId("entity").replaceChildren(...options);
    showEntity();
  };

  byId("run").append(...runs.map((run, place) => new Option(run.name, place)));
  byId("run").addEventListener("change", showRun);
  byId("entity").addEventListener("change", showEntity);
  showRun();
}
