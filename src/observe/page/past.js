// Draws /history: a search and its pages, or one job. The page's own query holds the filters.
const PAGE_ROWS = 25;
const OUTCOMES = ["completed", "failed", "skipped", "cancelled", "interrupted", "refused", "abandoned"];
const STAGES = ["total", "work", "read", "key", "queue", "witness", "quotient", "sums", "verify"];
const STAGE_NOTES = {work: "without its waits", key: "waiting for the key", queue: "waiting for its turn"};

const filters = Object.fromEntries([...new URLSearchParams(location.search)].filter(([, value]) => value !== ""));

function prepareSearch() {
  const form = document.getElementById("search");
  const fields = form.elements;
  fields.kind.append(...Object.entries(KINDS).map(([value, name]) => make("option", {value}, name)));
  fields.outcome.append(...OUTCOMES.map(name => make("option", {}, name)));
  for (const [name, value] of Object.entries(filters)) {
    const field = fields.namedItem(name);
    // An address may use a name that the list lacks, such as "window" for "window-post".
    if (field?.options && ![...field.options].some(one => one.value === value)) field.append(make("option", {}, value));
    if (field) field.value = value;
  }
  form.addEventListener("submit", event => {
    event.preventDefault();
    const given = [...new FormData(form)].filter(([, value]) => value.trim() !== "");
    location.assign("?" + (given.length > 0 ? new URLSearchParams(given) : "history"));
  });
}

const section = (title, ...children) => make("section", {}, make("h2", {}, title), ...children);
const facts = pairs => make("dl", {}, ...pairs.filter(([, value]) => value !== "" && value !== null)
  .flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
const dateOf = job => job.ended?.slice(0, 19).replace("T", " ") ?? "unknown";
const stageTime = (job, name) => name in job.times_ms ? time(job.times_ms[name] / 1000) : "";
const quoted = path => /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;

function sectorsOf(job) {
  if (job.sector_count <= 1) return job.sector ?? "";
  const faulty = job.faulty_count > 3 ? job.faulty_count + " faulty"
                                      : "faulty: " + job.faulty_sectors.map(one => one.sector).join(", ");
  return job.sector_count + " sectors" + (job.faulty_count > 0 ? "; " + faulty : "");
}

// A search for one sector says what became of that sector, which may have been sound in a job that failed.
function causeOf(job) {
  if (!filters.sector || job.faulty_count === 0) return job.error ?? "";
  const own = job.faulty_sectors.find(one => one.sector === filters.sector.trim().replace(/^0+(?=.)/, ""));
  return own ? `sector ${own.sector} is faulty` + (own.cause ? ": " + own.cause : "") : "other sectors were faulty";
}

function list({jobs, has_more}) {
  const rows = jobs.map(job => [
    job.id, openerOf(job.id, dateOf(job)), kind(job.proof_kind), minerOf(job),
    make("td", {class: "wraps"}, sectorsOf(job)), outcomeOf(job, job.outcome), stageTime(job, "work"),
    stageTime(job, "total"), text(job.request_id), text(causeOf(job))]);
  const {before, ...first} = filters;
  return [section(
    filters.circuit ? "Past jobs of " + filters.circuit : "Past jobs",
    table(["Ended (UTC)", "Kind", "Miner", "Sector", "Outcome", "Proving", "Total", "Request", "Cause"], rows,
          "No job in the history matches."),
    make("nav", {}, ...before ? [search({history: "", ...first}, "Newest")] : [],
         has_more && jobs.length > 0 ? search({...filters, before: jobs.at(-1).id}, "Older") : faint(rows.length > 0 ? "There are no older ones." : "")))];
}

function faults(job) {
  const rows = job.faulty_sectors.map(({sector, cause}) => [
    sector, search({sector, ...job.miner && {miner: minerOf(job)}}, sector),
    job.miner ? `s-t0${job.miner}-${sector}` : "", text(cause ?? "An earlier release did not keep the cause.")]);
  return section("Faulty sectors", table(["Sector", "Name of its files", "Cause"], rows, ""));
}

function commands(job) {
  if (job.request_file === null) return section("Repeating it", faint("Its request was not saved, or has been removed."));
  const file = quoted(job.request_file);
  return section("Repeating it",
                 make("p", {}, "On the daemon's machine, this sends the request again, and raises no alert:"),
                 make("pre", {}, "sudo cuzk-bench single --request " + file),
                 make("p", {}, "This checks each of its sectors, and needs no daemon:"),
                 make("pre", {}, "sudo cuzk-bench inspect " + file));
}

function details(job) {
  const parts = Object.keys(job.times_ms).filter(name => !STAGES.includes(name) && job.times_ms[name] > 0);
  const times = [...STAGES, ...parts].filter(name => name in job.times_ms).map(name => [
    name, make("span", {}, stageTime(job, name) + " ", faint(parts.includes(name) ? "on the device" : STAGE_NOTES[name] ?? ""))]);
  const age = job.ended === null ? "" : `, ${time(Math.max(Date.now() - Date.parse(job.ended), 0) / 1000)} ago`;
  const hasEnded = !["unfinished", "interrupted"].includes(job.outcome);
  return [
    section(job.number === null ? "A call of " + job.method : "Job " + job.number, facts([
      ["Outcome", outcomeOf(job, job.outcome)], ["Cause", job.error],
      [hasEnded ? "Ended" : "Arrived", dateOf(job) + " UTC" + age],
      ["Kind", kind(job.proof_kind)], ["Circuit", job.circuit_id], ["Miner", minerOf(job)], ["Sector", sectorsOf(job)],
      ["Request", job.request_id && search({request_id: job.request_id}, job.request_id)]])),
    job.faulty_count > 0 ? faults(job) : "",
    job.outcome === "failed" ? commands(job) : "",
    times.length === 0 ? "" : make(
      "div", {class: "pair"},
      section("Stage times", facts(times),
              job.outcome === "completed" ? "" : make("p", {}, faint("Only the total has a step that did not finish."))),
      section("What may explain them", facts([["other jobs ran too", job.had_company ? "yes" : "no"],
                                              ...Object.entries(job.conditions)])))];
}

async function showPast() {
  show("past", section("Past jobs", faint("Searching\u2026")));
  try {
    const query = Object.entries({limit: PAGE_ROWS, ...filters}).map(pair => pair.map(encodeURIComponent).join("="));
    const answer = await fetch("history?" + query.join("&"));
    if (!answer.ok) throw new Error(await answer.text());
    const found = parse(await answer.text());
    show("past", ...filters.id && found.jobs.length > 0 ? details(found.jobs[0]) : list(found));
  } catch (error) {
    show("past", section("Past jobs", make("span", {class: "failed"}, "The search failed: " + error.message)));
  }
}
