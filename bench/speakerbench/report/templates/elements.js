// Finding and making elements. Users' text only ever becomes a text node or an attribute.

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const maker = (namespace) => (tag, attributes, ...children) => {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
};
const html = maker("http://www.w3.org/1999/xhtml");
const svg = maker("http://www.w3.org/2000/svg");

// An element's JSON, parsed when it is first needed.
function stored(element, name) {
  element.parsed ??= {};
  return (element.parsed[name] ??= JSON.parse(element.dataset[name]));
}
