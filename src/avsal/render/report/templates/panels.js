// The lists of models and cues, the key, and the words on the picture.

const cuePanels = [...document.querySelectorAll(".cues")];

function showChoice() {
  const check = (panel, index) => panel.querySelectorAll("input").forEach((input, at) => { input.checked = at === index; });
  check(byId("models"), chosen.model);
  check(cuePanels[chosen.model], chosen.layer);
  cuePanels.forEach((panel, index) => { panel.hidden = index !== chosen.model; });
  byId("showing").textContent = `Predicted by “${model().name}”` + (chosen.layer ? ` · ${layer().label} cue alone` : "");
  byId("show-faces").closest(".entry").hidden = !model().faces;

  const works = { "next-model": data.models.length > 1, "next-cue": model().cues.length };
  for (const hint of byId("keys").querySelectorAll("[data-control]")) {
    const { control } = hint.dataset;
    hint.hidden = !(works[control] ?? LANES[control].exists());
  }
}

function showShares(tick) {
  const rows = cuePanels[chosen.model].querySelectorAll(".choice");
  model().layers.forEach(({ shares }, index) => {
    const meter = rows[index]?.querySelector(".now");
    if (!meter) return;
    meter.style.setProperty("--share", shares[tick]);
    meter.textContent = percent(shares[tick]);
  });
}

function explainEmptyLayer(tick) {
  const { shown, needsSound, whenEmpty } = layer(), note = byId("empty");
  note.hidden = !shown || shown.some(([first, end]) => first <= tick && tick < end);
  if (note.hidden) return;
  const reason = needsSound && !data.heard ? "This cue needs sound, and the models had none." : whenEmpty;
  note.querySelector("span").textContent = `${shown.length ? "Empty at this moment" : "Empty throughout"}. ${reason}`;
  note.querySelector("button").hidden = !shown.length;
}

// The middle of the next stretch in which the layer shows, since it is faint at the ends.
function whereLayerShows() {
  const [first, end] = layer().shown.find(([start]) => start > tickNow()) ?? layer().shown[0];
  return data.ticks[Math.floor((first + end - 1) / 2)];
}
