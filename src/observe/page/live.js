// Draws /status: the header, which both views have, and the view of the present.
const SPAN = 40;
const MOST_ROWS = 10;
const PROOF_ROWS = 5;
const TIERS = {hot: "all on the device", warm: "partly in host memory", cold: "partly in the file"};
const WAITS = {reader: "its request to be read", key: "its key", memory: "host memory",
               threads: "the host's threads", device: "a device"};

let hasHistory = false;
const entry = (item, label) => hasHistory && item.id ? openerOf(item.id, label) : label;
const sectorOf = item => item.sector ?? (item.faulty_count > 0 ? `${item.faulty_count} faulty` : "");

function bar(task) {
  const start = Math.min(task.started_secs_ago, SPAN);
  const end = task.ended_secs_ago ?? 0;
  const width = 100 * (start - end) / SPAN;
  const label = String(task.partition ?? "\u03a3");
  const what = task.partition === null ? "sums" : "partition " + task.partition;
  return make("div", {class: task.partition === null ? "task sums" : "task",
                      "data-kind": task.proof_kind,
                      title: `${task.job_id}: ${what}, ${time(task.started_secs_ago - end)}`,
                      style: `right: ${100 * end / SPAN}%; width: ${width}%`},
              width > 0.85 * label.length ? label : "");
}

// Each kind has a track of its own, with the sums below the partitions, so no task hides another.
function device(worker, tasks) {
  const own = tasks.filter(task => task.worker_id === worker.worker_id && task.ended_secs_ago < SPAN);
  const tracks = Object.keys(KINDS).flatMap(name => {
    const bars = own.filter(task => task.proof_kind === name).map(bar);
    return bars.length > 0 ? [make("div", {"data-key": name}, kind(name), make("div", {class: "track"}, ...bars))] : [];
  });
  return make("div", {}, make("div", {}, `Device ${worker.worker_id}: ${worker.name} `, faint(worker.state)),
              ...tracks.length > 0 ? tracks : [make("div", {class: "track"})]);
}

function job(item) {
  const parts = item.partitions.map(part => make("span", {
    class: "part", "data-kind": item.proof_kind, "data-state": part.state,
    title: `partition ${part.index}: ${part.state}`}));
  const state = item.state === "waiting" ? `waiting for ${WAITS[item.waiting_for]}` : outcomeOf(item, item.state);
  return [item.number, text(item.job_id), kind(item.proof_kind), minerOf(item), sectorOf(item), state,
          make("span", {}, ...parts), entry(item, time(item.started_secs_ago - (item.ended_secs_ago ?? 0)))];
}

// Every running job is shown, and first. A long queue hides neither them nor a PoSt that waits.
function showJobs(all) {
  const waits = item => item.state === "waiting";
  const isPost = item => item.proof_kind.endsWith("-post");
  const waiting = [...all.filter(item => waits(item) && isPost(item)),
                   ...all.filter(item => waits(item) && !isPost(item))];
  const ended = all.filter(item => item.ended_secs_ago !== null).reverse();
  const shown = [...all.filter(item => item.state === "running"), ...waiting.slice(0, MOST_ROWS),
                 ...ended.slice(0, MOST_ROWS)];
  const more = [[waiting, "waiting"], [ended, "ended"]].filter(([list]) => list.length > MOST_ROWS)
    .map(([list, word]) => `${list.length - MOST_ROWS} more ${word}`);
  show("jobs", table(["Request", "Kind", "Miner", "Sector", "State", "Partitions", "Time"],
                     shown.map(job), "None in the last half minute."), faint(more.join(", ")));
}

// Returns a proof's time without its waits for other jobs and for its key.
const workOf = proof => Math.max(proof.total_ms - proof.waited_ms, 0) / 1000;
const median = values => values.sort((a, b) => a - b)[values.length >> 1];

// The dots are in order and evenly spaced, so a pause of days takes no room from them.
function chart(circuit) {
  const {sample, circuit_id: name} = circuit;
  const top = 1.1 * Math.max(...sample.map(workOf), 0.001);
  const ago = proof => time(proof.secs_ago) + " ago";
  const dot = (proof, place) => make(hasHistory ? "a" : "span", {
    class: "dot", "data-key": proof.index, href: "?id=" + proof.id, tabindex: -1,
    title: `${proof.job_id}: ${time(workOf(proof))}`,
    style: `right: ${100 * (sample.length - 1 - place) / Math.max(sample.length - 1, 1)}%; ` +
           `bottom: ${100 * workOf(proof) / top}%`});
  const summary = circuit.earlier_ms === null ? time(median(sample.slice(-MOST_ROWS).map(workOf)))
    : `${time(circuit.lately_ms / 1000)}, earlier ${time(circuit.earlier_ms / 1000)}`;
  const rows = sample.slice(-PROOF_ROWS).reverse().map(proof => [
    proof.index, entry(proof, ago(proof)), text(proof.job_id), time(workOf(proof)), time(proof.waited_ms / 1000)]);
  return make("div", {"data-key": name, "data-kind": circuit.proof_kind},
              kind(circuit.proof_kind), ` ${name}: lately ${summary}`,
              make("div", {class: "chart"}, ...sample.map(dot)),
              make("div", {class: "axis"}, faint(ago(sample[0])), faint("0 to " + time(top)), faint(ago(sample.at(-1)))),
              table(["When", "Request", "Proving", "Waiting"], rows, ""),
              hasHistory ? search({circuit: name, outcome: "completed"}, "Earlier proofs of " + name) : "");
}

function miner(item) {
  const verdict = (good, label, problem) => make(
    "div", {}, make("span", {class: good ? "ready" : "unready"}, label), " ", faint(problem));
  const states = !item.answers ? [verdict(false, "not connected", item.problem)] : item.workers.map(
    one => verdict(one.joined, one.role + (one.joined ? ": joined" : ": not joined"), one.problem));
  return [item.address, make("span", {}, item.actor, " ", faint(item.address)),
          make("td", {class: "text"}, ...states),
          ...[item.calls_to_prove, item.calls_to_return, item.skipped_sectors, item.failed_posts].map(String)];
}

function circuit(item) {
  const lacksDevice = !item.provable && ["ready", "loading"].includes(item.state);
  const why = item.gone ? "it has been in use, but its files are gone"
            : lacksDevice ? "no device in service can prove it" : item.reason;
  return [item.circuit_id, item.circuit_id + (item.required ? ", required" : ""),
          make("span", {class: item.provable && !item.gone ? "ready" : "unready"}, item.state), text(why)];
}

function meter(label, used, total) {
  return make("div", {}, label + " ", faint(`${bytes(used)} of ${bytes(total)}`),
              make("div", {class: "track meter"}, make("div", {style: `width: ${100 * used / total}%`})));
}

function key(item) {
  return [item.circuit_id, item.circuit_id + (item.test_key ? ", test key" : "") + (item.prepared ? ", prepared" : ""),
          bytes(item.bytes), TIERS[item.tier], item.last_used_secs_ago > 0 ? time(item.last_used_secs_ago) : "in use"];
}

function losses(items, more) {
  const rows = items.map(item => [
    item.id ?? `preload ${items.length - items.indexOf(item)}`, entry(item, time(item.secs_ago) + " ago"),
    item.method ? `${item.method}, ${item.outcome}` : item.number ? outcomeOf(item, item.outcome) : "",
    text(item.job_id), kind(item.proof_kind), minerOf(item), sectorOf(item), text(item.message)]);
  return [table(["When", "Outcome", "Request", "Kind", "Miner", "Sector", "Cause"], rows, "None."),
          hasHistory && rows.length > 0 ? make("p", {}, search({outcome: more}, `All ${more} ones`)) : ""];
}

function showState(state, isWell) {
  show("state", state);
  document.getElementById("state").className = isWell ? "ready" : "unready";
  document.title = isWell ? "cuzk" : "cuzk: " + state;
}

function drawHeader({state, problems, counters, build, uptime_secs}) {
  const count = problems.length === 1 ? "1 problem" : `${problems.length} problems`;
  showState(problems.length > 0 ? `${state}, with ${count}` : state, state === "ready" && problems.length === 0);
  show("totals", `${counters.total_completed} completed, ${counters.total_failed} failed, ` +
                 `${counters.queue_depth} waiting, ${counters.refused_calls} refused, ` +
                 `${counters.abandoned_calls} abandoned`);
  show("build", `up ${time(uptime_secs)}, version ${build.version}, commit ${build.commit}`);
  show("problems", ...problems.map(item => make(
    "div", {}, item.message + ". ", item.link ? link("./" + item.link, "Details") : "")));
}

function drawPresent(status) {
  const workers = status.gpu_workers;
  hasHistory = status.history_problem === null;
  show("devices", ...workers.map(worker => device(worker, status.timeline)),
       make("div", {class: "axis"}, faint(SPAN + " s ago"), faint("A number is a partition; \u03a3 is a job's sums."),
            faint("now")));
  document.getElementById("miners").parentElement.hidden = status.miners.length === 0;
  show("miners", table(["Miner", "Workers", "To prove", "To return", "Skipped sectors", "Failed PoSts"],
                       status.miners.map(miner), ""));
  showJobs(status.pipelines);
  show("failures", ...losses(status.failures, "failed"));
  show("times", ...status.proofs.length > 0 ? status.proofs.map(chart) : [faint("No proof has been made yet.")]);
  show("memory", meter("Host budget", status.memory.used_bytes, status.memory.total_bytes),
       ...workers.filter(worker => worker.vram_total_bytes > 0).map(worker => meter(
         `Card of device ${worker.worker_id}`, worker.vram_total_bytes - worker.vram_free_bytes,
         worker.vram_total_bytes)));
  show("keys", table(["Circuit", "Size", "Points", "Idle"], status.allocations.srs.map(key), "None is loaded."));
  show("circuits", table(["Circuit", "Key", "Why"], status.circuits.map(circuit),
                         "No key is in the folder."));
  show("lost", ...losses(status.lost_calls, "refused"));
}

let lastAnswer = null;

// `why` is null while the daemon answers.
function showSilence(why) {
  document.body.classList.toggle("stale", why !== null);
  document.getElementById("silence").hidden = why === null;
  if (why === null) return;
  showState("no answer", false);
  show("silence", why, lastAnswer ? ` The figures below are ${time((Date.now() - lastAnswer) / 1000)} old.` : "");
}

async function poll(showsPresent) {
  let why = "The daemon does not answer.";
  try {
    const answer = await fetch("status", {signal: AbortSignal.timeout(3000)});
    const body = await answer.text();
    if (answer.status === 403) why = `The daemon refuses to give its status: ${body.trim()}.`;
    const status = parse(body);
    drawHeader(status);
    if (showsPresent) drawPresent(status);
    // The browser looked for the address's section before any section had its contents.
    if (lastAnswer === null) document.getElementById(location.hash.slice(1))?.scrollIntoView();
    lastAnswer = Date.now();
    why = null;
  } catch {
    // `why` already gives the cause.
  }
  showSilence(why);
  setTimeout(poll, 1000, showsPresent);
}
