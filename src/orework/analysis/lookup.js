// The look-up page. Users' text enters the page only as text nodes, so it can never become markup.
"use strict";

const { products, customers, bundles, segmentBundles, segments } = JSON.parse(
  document.getElementById("data").textContent,
);
const [search, matches, answer] = ["search", "matches", "answer"].map((id) =>
  document.getElementById(id),
);
const MOST_MATCHES = 8;
const MOST_RELATIVES = 6;

const productOf = new Map(products.map((product) => [product.id, product]));
const segmentOf = new Map(segments.map((segment) => [segment.segment, segment]));
const entries = [
  ...products.map((row) => entry(row, row.name, `Product ${row.id}`, showProduct)),
  ...customers.map((row) => entry(row, row.id, "Customer", showCustomer)),
];

function entry(row, name, kind, show) {
  const keys = [name, row.id].map((text) => text.toLowerCase());
  return { name, kind, keys, show: () => show(row) };
}

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function button(text, action) {
  const node = element("button", element("bdi", text));
  node.addEventListener("click", action);
  return node;
}

function link(id) {
  const product = productOf.get(id);
  return product ? button(product.name, () => showProduct(product)) : element("bdi", id);
}

function links(ids) {
  return ids.flatMap((id, place) => (place ? [" + ", link(id)] : [link(id)]));
}

function line(parts, ...remark) {
  return element("li", ...parts, element("small", ...remark));
}

function list(heading, lines) {
  return lines.length ? [element("h3", heading), element("ul", ...lines)] : [];
}

function whole(number) {
  return number.toLocaleString("en", { maximumFractionDigits: 0 });
}

function counted(number, noun) {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function bundleLine({ antecedent, consequent, confidence, lift, count }) {
  return line(
    [...links(antecedent), " → ", ...links(consequent)],
    `${whole(100 * confidence)}% of the time, ${lift.toFixed(1)} times the usual,`,
    ` in ${counted(count, "order")}`,
  );
}

function familyLines(family, except) {
  const members = products.filter((other) => other.family === family && other !== except);
  const ids = members.slice(0, MOST_RELATIVES).map((other) => other.id);
  const remark = ids.flatMap((id, place) => [place ? ", " : "Such as ", link(id)]);
  return family == null ? [] : [line([element("bdi", family)], ...remark)];
}

function show(title, facts, ...parts) {
  const note = element("p", facts.filter(Boolean).join(" · "));
  note.className = "ow-note";
  answer.replaceChildren(element("h2", element("bdi", title)), note, ...parts.flat());
  answer.hidden = false;
  matches.replaceChildren();
}

function showProduct(product) {
  const own = bundles.filter((bundle) => bundle.antecedent[0] === product.id);
  const revenue = product.revenue != null && `revenue ${whole(product.revenue)}`;
  show(
    product.name,
    [`Product ${product.id}`, counted(product.lines, "order line"), revenue],
    list("Bundles", own.map(bundleLine)),
    list("Family", familyLines(product.family, product)),
    list("Offer to its buyers", (product.offers ?? []).map((id) => line([link(id)]))),
  );
}

function showCustomer(customer) {
  const segment = segmentOf.get(customer.segment);
  const theirs = segmentBundles.filter((bundle) => bundle.group === segment?.name);
  const earlier = customer.earlier && customer.earlier !== segment?.name;
  const reason = (id) => (id == null ? ["A current best-seller"] : ["Because of ", link(id)]);
  const offers = (customer.offers ?? []).map((id, place) =>
    line([link(id)], ...reason(customer.reasons[place])),
  );
  const facts =
    segment &&
    `${counted(customer.frequency, "order")}, the last ${counted(customer.recency, "day")} ago.` +
      (earlier ? ` Before, one of the ${customer.earlier}.` : "");
  const revenue = customer.revenue != null && `spent ${whole(customer.revenue)}`;
  show(
    customer.id,
    ["Customer", counted(customer.lines, "order line"), revenue],
    list("Segment", segment ? [line([segment.name], facts)] : []),
    list("Offers", offers),
    list("Favourite family", familyLines(customer.family)),
    list("Bundles of this segment", theirs.map(bundleLine)),
  );
}

function find() {
  const wanted = search.value.trim().toLowerCase();
  const words = wanted.split(/\s+/);
  const isExact = (each) => each.keys.includes(wanted);
  const fits = (each) => words.every((word) => each.keys.some((key) => key.includes(word)));
  const found = wanted ? entries.filter(fits) : [];
  return [...found.filter(isExact), ...found.filter((each) => !isExact(each))];
}

search.addEventListener("input", () => {
  const found = find();
  const shown = found.slice(0, MOST_MATCHES);
  matches.replaceChildren(...shown.map((each) => line([button(each.name, each.show)], each.kind)));
  if (search.value.trim() && !found.length) matches.append(line(["Nothing has that name or id."]));
});
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter") find()[0]?.show();
});
