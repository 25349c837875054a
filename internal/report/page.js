"use strict";
const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const signs = { broken: "✗", unknown: "?", ok: "✓", skipped: "–" };
const rank = { broken: 0, unknown: 1, ok: 2, skipped: 3 };
const pageSize = 100, width = 225, gap = 130, row = 54;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}
const html = (tag, style, ...children) => fill(document.createElement(tag), style ? { class: style } : {}, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const place = (at) => (at.file ? `${at.file}:${at.line}` : `${at.object} ${at.field ?? ""}`);

// cut shortens a name. It keeps the start, and the place where it first differs from the most similar of the others.
function cut(text, most, others = []) {
  if (text.length <= most) return text;
  const sharedStart = (other) => [...text].findIndex((letter, i) => letter !== other[i]);
  const differs = Math.max(0, ...others.map(sharedStart)), room = most - 10;
  const from = Math.max(8, differs - 4);
  if (differs < 8 || from + room >= text.length) return `${text.slice(0, 8)}…${text.slice(9 - most)}`;
  return `${text.slice(0, 8)}…${text.slice(from, from + room)}…`;
}

const paths = report.paths.map((path) => ({ ...path, findings: [], namespace: (path.serviceAccount ?? path.workload).namespace }));
report.findings.forEach((finding, i) => {
  finding.line = report.lines[i];
  for (const at of finding.paths) paths[at].findings.push(finding);
});
for (const path of paths) {
  const names = [path.workload?.kind, path.workload?.name, path.serviceAccount?.name, path.namespace, path.identity, path.scope, path.environment];
  path.words = [...names, ...path.findings.map((finding) => finding.rule + finding.message)].join(" ").toLowerCase();
}
paths.sort((a, b) => rank[a.status] - rank[b.status]);

function pathTitle(path) {
  const ref = path.workload ?? path.serviceAccount;
  return `${ref.kind ?? "ServiceAccount"} ${ref.namespace}/${ref.name}${path.environment ? ` [${path.environment}]` : ""}`;
}

function findingCard(finding) {
  const labelled = (label, text) => text && html("p", "", html("span", "dim", label), text);
  return html("div", "card",
    html("p", "", html("b", finding.severity, `${finding.severity}: `), finding.message),
    html("p", "dim", `${place(finding.location)} [${finding.rule}]`),
    ...finding.paths.slice(0, 5).map((at) => html("p", "dim", pathTitle(report.paths[at]))),
    finding.line && html("pre", "", finding.line.trim()),
    finding.mismatch && html("pre", "", `expected: ${finding.mismatch.expected}\nactual:   ${finding.mismatch.actual}`),
    ...finding.related.map((related) => html("p", "dim", `see ${place(related)}: ${related.message}`)),
    labelled("causes: ", finding.symptom), labelled("fix: ", finding.fix));
}

function show(list) {
  byId("detail").replaceChildren(...list.slice(0, 20).flatMap((path) => [
    html("div", "card",
      html("h2", "", html("span", path.status, `${signs[path.status]} `), `${path.workload?.kind ?? "ServiceAccount"} ${path.namespace}/${(path.workload ?? path.serviceAccount).name}`),
      html("p", "dim", [path.environment, path.scope, path.cloud, path.mechanism].filter(Boolean).join(" · ")),
      html("table", "", ...path.links.map((link) => html("tr", "",
        html("td", link.status, `${signs[link.status]} ${link.link}`), html("td", "", link.detail, link.needs && html("div", "dim", `needs ${link.needs}`))))),
      ...path.assumptions.map((text) => html("p", "dim", `assumed: ${text}`))),
    ...path.findings.map(findingCard),
  ]));
}

// Each path is a workload, an account and an identity. A node that several share stands in the row of the first.
function draw(list) {
  const nodes = new Map(), edges = new Map();
  const node = (column, path, index, title, note) => {
    const key = JSON.stringify([column, path.environment, column === 2 ? path.cloud : path.scope, title, note]);
    if (!nodes.has(key)) nodes.set(key, { x: column * (width + gap) + 2, y: 26 + index * row, title, note, paths: [] });
    nodes.get(key).paths.push(path);
    return nodes.get(key);
  };
  const edge = (from, to, links) => {
    const worst = links.reduce((a, b) => (rank[b.status] < rank[a.status] ? b : a));
    const key = [from.x, from.y, to.x, to.y].join();
    if (!edges.has(key) || rank[worst.status] < rank[edges.get(key).worst.status]) edges.set(key, { from, to, worst });
  };
  const noteOf = (path, ...words) => [path.environment, ...words].filter(Boolean).join(" · ");
  list.forEach((path, i) => {
    const links = path.links.filter((link) => link.status === "broken" || !["client", "permission"].includes(link.link));
    const isNear = (link) => ["injection", "client"].includes(link.link);
    const workload = path.workload && node(0, path, i, path.workload.name, noteOf(path, path.workload.kind, path.workload.namespace));
    const account = path.serviceAccount && node(1, path, i, path.serviceAccount.name, noteOf(path, path.serviceAccount.namespace));
    const identity = node(2, path, i, path.identity || "no identity", `${path.cloud} · ${path.mechanism}`);
    if (workload && account) edge(workload, account, links.filter(isNear));
    edge(account || workload, identity, workload && account ? links.filter((link) => !isNear(link)) : links);
  });
  const picture = svg("svg", { viewBox: `0 0 ${3 * width + 2 * gap + 4} ${30 + list.length * row}` },
    ...["WORKLOADS", "SERVICE ACCOUNTS", "IDENTITIES"].map((title, i) => svg("text", { class: "dim", x: i * (width + gap) + 2, y: 14 }, title)));
  for (const { from, to, worst } of edges.values()) {
    const [x1, y1, x2, y2] = [from.x + width, from.y + 21, to.x, to.y + 21], middle = (x1 + x2) / 2;
    picture.append(svg("path", { class: worst.status, d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}` }));
    if (worst.status === "broken") picture.append(svg("text", { class: "mark", x: middle, y: (y1 + y2) / 2 - 6 }, `✗ ${worst.link}`));
  }
  for (const { x, y, title, note, paths } of nodes.values()) {
    const others = [...nodes.values()].filter((other) => other.x === x).map((other) => other.title);
    const group = svg("g", { class: paths[0].status, tabindex: 0, role: "button", transform: `translate(${x} ${y})` }, svg("title", {}, title),
      svg("rect", { width, height: 42, rx: 7 }), svg("text", { x: 10, y: 18 }, cut(title, 28, others)), svg("text", { class: "dim", x: 10, y: 34 }, cut(note, 36)));
    group.onclick = group.onfocus = () => {
      picture.querySelector(".chosen")?.classList.remove("chosen");
      group.classList.add("chosen");
      show(paths);
    };
    picture.append(group);
  }
  byId("graph").replaceChildren(picture);
}

const filters = { status: "All statuses", environment: "All environments", cloud: "All clouds", namespace: "All namespaces" };
let limit = pageSize;

function update() {
  const words = byId("text").value.toLowerCase().split(/\s+/);
  const list = paths.filter((path) => words.every((word) => path.words.includes(word)) &&
    Object.keys(filters).every((field) => !byId(field).value || byId(field).value === path[field]));
  draw(list.slice(0, limit));
  show(list.slice(0, 1));
  byId("shown").textContent = `${Math.min(limit, list.length)} of ${list.length} paths`;
  byId("more").hidden = list.length <= limit;
}

for (const [field, all] of Object.entries(filters)) {
  byId(field).append(new Option(all, ""), ...[...new Set(paths.map((path) => path[field]))].filter(Boolean).sort().map((value) => new Option(value, value)));
}
document.querySelector("header").oninput = () => { limit = pageSize; update(); };
byId("more").onclick = () => { limit += pageSize; update(); };
byId("summary").textContent = report.summary;

// These may be thousands, so they are built when they are opened.
function fold(title, items, build, into = "rest") {
  if (items.length === 0) return;
  const details = html("details", "card", html("summary", "", `${title} (${items.length})`));
  details.addEventListener("toggle", () => items.forEach((item) => details.append(build(item))), { once: true });
  byId(into).append(details);
}

// lead shows the first few items above the paths, and folds the others.
function lead(heading, items, build) {
  if (items.length === 0) return;
  byId("first").append(html("h2", "", heading), ...items.slice(0, 5).map(build));
  fold("More", items.slice(5), build, "first");
}
lead("What is broken", report.findings.filter((finding) => finding.severity === "error"), findingCard);
lead("What to look at", report.findings.filter((finding) => finding.severity === "warning"), findingCard);
for (const { heading, causes } of report.open) {
  lead(heading[0].toUpperCase() + heading.slice(1), causes, (cause) => html("div", "card",
    html("p", "", html("b", "unknown", "? "), cause.paths), html("p", "", html("span", "dim", "needs "), cause.needs),
    ...(cause.settings ?? []).map((line) => html("pre", "", html("span", "dim", "or, in .idpath.yaml: "), line))));
}
fold("Not read or not judged", report.unread, (unread) => html("p", "", `${unread.what} `, html("span", "dim", `(${place(unread.location)}): ${unread.reason}`)));
update();
