// Builds elements. Children that are strings become text nodes, so data never turns into markup.

export const byId = id => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(child => child !== false && child != null));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// Fills an element with radio buttons. Each option is a value and its label.
export function radios(id, options, chosen, choose) {
  byId(id).replaceChildren(...options.map(([value, label]) =>
    html('label', {}, html('input', {type: 'radio', name: id, value, checked: value === chosen, onchange: () => choose(value)}), label)));
}

// A browser may refuse storage, and the page works without it.
export function recall(key) {
  try { return JSON.parse(localStorage.getItem(`glimpse.${key}`)); } catch { return null; }
}

export function remember(key, value) {
  try { localStorage.setItem(`glimpse.${key}`, JSON.stringify(value)); } catch { /* as above */ }
}
