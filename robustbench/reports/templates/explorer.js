// Finds, filters and sorts the explorer's segments. A condition is a noise and a level, each given by its position.

const LABEL_LENGTH = 60;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const noisePosition = (label) => data.noises.findIndex((noise) => noise.label === label);

function formOf(segment, { noise, level }) {
  if (!data.noises[noise].has_levels) return segment.forms[segment.levels[noise][0]];
  return segment.forms[level ? segment.levels[noise][level - 1] : 0];
}

// The clean text first, and then the least noise first.
const conditions = data.levels.flatMap((_, level) =>
  data.noises.flatMap(({ has_levels }, noise) => (has_levels || level === 0 ? [{ noise, level }] : [])),
);

const fails = (form, check) =>
  form.outputs.some(({ failed = [] }) => (check === "any" ? failed.length > 0 : failed.includes(check)));
const everFails = (segment, check) => segment.forms.some((form) => fails(form, check));

function loss(segment, form) {
  const clean = segment.forms[0].outputs;
  return mean(form.outputs.map((output, i) => data.metric.sign * (clean[i].score - output.score)));
}

// The share of their words that two outputs do not have in common, as the mean over all pairs of systems.
function disagreement(form) {
  const words = form.outputs.map(({ text }) => new Set(splitOutput(text.toLowerCase()).filter((unit) => unit.trim())));
  const apart = (one, other) => {
    const shared = [...one].filter((word) => other.has(word)).length;
    return one.size + other.size ? 1 - (2 * shared) / (one.size + other.size) : 0;
  };
  return mean(words.flatMap((one, i) => words.slice(i + 1).map((other) => apart(one, other))));
}

const sorts = {};
if (data.segments[0].forms[0].outputs[0].score != null) {
  sorts.loss = { title: "largest loss first", value: loss, text: (value) => `loss ${scoreText(value)}` };
}
if (data.systems.length > 1) {
  const text = (value) => `${Math.round(100 * value)}% of words differ`;
  sorts.disagreement = { title: "systems disagree most first", value: (_, form) => disagreement(form), text };
}

function matches(segment, form, search) {
  const noisy = markedSource(segment.source, form.edits, true).map((part) => part.textContent ?? part).join("");
  const outputs = [...segment.forms[0].outputs, ...form.outputs].map((output) => output.text);
  const plain = (text) => text.normalize("NFC").toLowerCase();
  const texts = [segment.source, noisy, segment.reference ?? "", ...outputs];
  return String(segment.line) === search || texts.some((text) => plain(text).includes(plain(search)));
}

// The condition that picking a segment sets: one in which it fails a check, or a fragile segment's worst.
function ownCondition(segment, present, check, sort) {
  const failing = (label) => [present, ...conditions].find((each) => fails(formOf(segment, each), label)) ?? present;
  if (check) return failing(check);
  if (sort) return present;
  if (!segment.worst) return segment.failing ? failing("any") : present;
  const level = segment.worst.p === null ? present.level : data.levels.indexOf(segment.worst.p);
  return { noise: noisePosition(segment.worst.noise), level };
}

function listSegments(present, search, check, sortName) {
  const sort = sorts[sortName];
  const entries = data.segments
    .filter((segment) => !check || everFails(segment, check))
    .map((segment) => ({ segment, condition: ownCondition(segment, present, check, sort) }))
    .filter(({ segment, condition }) => !search || matches(segment, formOf(segment, condition), search));
  for (const entry of entries) {
    const { segment, condition } = entry;
    entry.value = sort ? sort.value(segment, formOf(segment, condition)) : 0;
    const remark = sort ? sort.text(entry.value) : segment.worst ? "fragile" : segment.failing ? "fails a check" : "";
    const start = Array.from(segment.source).slice(0, LABEL_LENGTH).join("");
    entry.label = remark ? `${segment.line} (${remark}): ${start}` : `${segment.line}: ${start}`;
  }
  return entries.sort((one, other) => other.value - one.value);
}

function presentCondition() {
  return { noise: noisePosition(choose("noise", data.main_noise)), level: chosenLevel("p", middleLevel) };
}

function showCondition({ noise, level }) {
  const { label, explanation, has_levels: hasLevels } = data.noises[noise];
  byId("level").hidden = !hasLevels;
  control("p").value = level;
  control("p").setAttribute("aria-valuetext", data.levels[level]);
  byId("level").querySelector("output").value = data.levels[level];
  const name = hasLevels ? `${label} at the noise level p = ${data.levels[level]}.` : `${label}.`;
  byId("explanation").textContent = `${name} ${explanation}`;
}

function renderExplorer() {
  const present = presentCondition();
  const search = settings.get("search") ?? "";
  if (control("search").value !== search) control("search").value = search;
  const entries = listSegments(present, search.trim(), choose("failed"), choose("sort"));
  offer(control("segment"), entries.map(({ segment, label }) => [segment.line, label]));
  // It opens on an ordinary segment that the noise has changed, if there is one.
  const changed = entries.map(({ segment }) => segment).filter((segment) => formOf(segment, present).edits.length);
  const opening = changed.find((segment) => !segment.worst && !segment.failing) ?? changed[0];
  const isNarrowed = search || control("failed").value || control("sort").value;
  const line = choose("segment", isNarrowed ? null : String(opening?.line));
  const segment = entries.find((entry) => String(entry.segment.line) === line)?.segment;
  showCondition(present);
  byId("explored").replaceChildren(...(segment ? segmentRows(segment, formOf(segment, present)) : []));
  const found = segment ? `${control("segment").selectedIndex + 1} of ${entries.length}` : "No segment matches.";
  if (byId("found").textContent !== found) byId("found").textContent = found;
}

// Lists the segments as the controls now say, and picks one by its line. Without a line, it picks the first.
function pick(line, gesture = null) {
  const [search, failed, sort] = ["search", "failed", "sort"].map((name) => control(name).value);
  const entries = listSegments(presentCondition(), search.trim(), failed, sort);
  const entry = entries.find(({ segment }) => String(segment.line) === line) ?? entries[0];
  const values = { search, failed, sort };
  if (entry) {
    const { noise, level } = entry.condition;
    Object.assign(values, { segment: entry.segment.line, noise: data.noises[noise].label, p: data.levels[level] });
  }
  change(values, control("segment"), gesture);
}

function setUpExplorer() {
  const counted = Object.entries({ any: "Any check", ...data.checks })
    .map(([label, title]) => [label, title, data.segments.filter((segment) => everFails(segment, label)).length])
    .filter(([, , count]) => count > 0);
  offer(control("failed"), [["", "all segments"], ...counted.map(([label, title, count]) => [label, `${title} (${count})`])]);
  offer(control("sort"), [["", "unsorted"], ...Object.entries(sorts).map(([name, { title }]) => [name, title])]);
  offer(control("noise"), data.noises.map(({ label }) => [label, label]));
  for (const select of [control("failed"), control("sort")]) {
    select.parentElement.hidden = select.options.length < 2;
    select.addEventListener("input", () => pick(null));
  }
  control("search").addEventListener("input", () => pick(null, "search"));
  control("segment").addEventListener("input", () => pick(control("segment").value));
  const keepSegment = (values, gesture) => change({ segment: control("segment").value, ...values }, control("noise"), gesture);
  control("noise").addEventListener("input", () => keepSegment({ noise: control("noise").value }));
  control("p").addEventListener("input", () => keepSegment({ p: data.levels[control("p").value] }, "p"));
  for (const button of all("[data-step]")) {
    button.addEventListener("click", () => {
      const { options, selectedIndex } = control("segment");
      const position = (selectedIndex + Number(button.dataset.step) + options.length) % options.length;
      if (options.length) pick(options[position].value);
    });
  }
  renderers.push(renderExplorer);
}

setUpExplorer();
