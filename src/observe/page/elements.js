// Makes the elements that both views of the page are built from.
const KINDS = {"porep-c2": "PoRep", "snap-update": "SnapDeals", "window-post": "WindowPoSt",
               "winning-post": "WinningPoSt"};

// Children that are strings become text, so nothing that a caller sent is ever markup.
function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Makes an element equal to `wanted` by changing only what differs, so that a selection survives.
// A child with a data-key keeps its node wherever it comes to stand. The others pair up in order.
function update(element, wanted) {
  const keyed = parent => new Map([...parent.childNodes].map(
    (node, index) => [node.nodeName + (node.dataset?.key ?? " " + index), node]));
  const olds = keyed(element);
  const news = keyed(wanted);
  for (const [key, node] of olds) if (!news.has(key)) node.remove();
  let next = element.firstChild;
  for (const [key, node] of news) {
    const old = olds.get(key);
    // Moving a node would clear a selection in it, so the others move around that node.
    if (old === next || old?.contains(getSelection().anchorNode)) next = old.nextSibling;
    else element.insertBefore(old ?? node, next);
    if (!old || old.isEqualNode(node)) continue;
    if (old.nodeType === Node.TEXT_NODE) {
      old.data = node.data;
      continue;
    }
    for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
    for (const {name, value} of node.attributes) old.setAttribute(name, value);
    update(old, node);
  }
}
const show = (id, ...children) => update(document.getElementById(id), make("div", {}, ...children));
const faint = text => make("span", {class: "faint"}, text);
const kind = name => name === null ? "" : make("span", {class: "kind", "data-kind": name}, KINDS[name]);
const text = value => make("td", {class: "text"}, value);
const link = (href, ...children) => make("a", {href}, ...children);
const search = (filters, ...children) => link("?" + new URLSearchParams(filters), ...children);
const bytes = n => n >= 2 ** 30 ? (n / 2 ** 30).toFixed(1) + " GiB" : (n / 2 ** 20).toFixed(0) + " MiB";

function time(seconds) {
  if (seconds < 0.0995) return Math.round(1000 * seconds) + " ms";
  if (seconds < 100) return seconds.toFixed(seconds < 10 ? 2 : 1) + " s";
  const [size, large, small, count] = seconds < 3600 ? [1, "min", "s", 60]
                                    : seconds < 172800 ? [60, "h", "min", 60] : [3600, "days", "h", 24];
  const whole = Math.round(seconds / size);
  return `${Math.floor(whole / count)} ${large} ${whole % count} ${small}`;
}

// Each row is an array that holds a key, which no other row has, and then its cells.
// A row that has a link of the class `opener` follows it wherever the row is clicked.
function table(heads, rows, otherwise) {
  if (rows.length === 0) return faint(otherwise);
  const cell = (value, column) => {
    const element = value.tagName === "TD" ? value : make("td", {}, value);
    element.dataset.head = heads[column];
    return element;
  };
  const row = ([key, ...cells]) => {
    const element = make("tr", {"data-key": key}, ...cells.map(cell));
    if (element.querySelector(".opener")) element.className = "opens";
    return element;
  };
  return make("table", {}, make("tr", {class: "heads"}, ...heads.map(head => make("th", {}, head))),
              ...rows.map(row));
}

document.addEventListener("click", event => {
  if (event.target.closest("a") || !getSelection().isCollapsed) return;
  event.target.closest("tr.opens")?.querySelector(".opener").click();
});

const openerOf = (id, label) => make("a", {href: "?id=" + id, class: "opener"}, label);
const minerOf = item => item.miner === null ? "" : "f0" + item.miner;
const outcomeOf = (item, outcome) => make("span", {class: outcome}, outcome + (item.repeat ? " (a repeat)" : ""));

// A number above 2^53 would be rounded, so a miner's or a sector's is kept as its digits.
const parse = json => JSON.parse(json.replace(/([{,]\s*"(?:miner|sector)":\s*)(\d+)/g, '$1"$2"'));
