// A textarea with colours, completion and a mark under an error.

import {byId, html} from './dom.js';

const area = byId('sql'), painted = byId('painted'), list = byId('suggestions');
const pieces = /(--.*|\/\*[^]*?(?:\*\/|$))|('[^']*'?)|("[^"]*"?)|(\d[\d.]*)|([\p{L}_][\p{L}\p{N}_]*)|[^]/gu;
const mostSuggestions = 8;

let keywords = new Set(), functions = new Set(), tables = [];
let fault = null; // the start and end of the marked text
let suggestions = [], chosen = 0, browsed = false;

export function teach(words, knownTables) {
  keywords = new Set(words.filter(word => word === word.toUpperCase()));
  functions = new Set(words.filter(word => !keywords.has(word)));
  tables = knownTables;
  paint();
}

export const quoted = name =>
  /^[a-z_]\w*$/i.test(name) && !keywords.has(name.toUpperCase()) ? name : `"${name.replaceAll('"', '""')}"`;

export const text = () => area.value;

export function setText(sql) {
  area.value = sql;
  fault = null;
  closeList();
  paint();
}

export function insert(sql, from = area.selectionStart) {
  area.focus();
  area.setSelectionRange(from, area.selectionEnd);
  document.execCommand('insertText', false, sql); // the one way that keeps undo working
  closeList();
}

// The server counts characters from 1, and JavaScript counts UTF-16 units.
export function markFault(position, length = 0) {
  const characters = [...area.value], offset = n => characters.slice(0, n).join('').length;
  const start = Math.min(offset(position - 1), area.value.trimEnd().length - 1);
  fault = position ? [start, Math.max(start + 1, offset(position - 1 + length))] : null;
  paint();
}

function classOf([, comment, string, , number, word], next) {
  if (word && next === '(' && functions.has(word.toLowerCase())) return 'function';
  if (word && keywords.has(word.toUpperCase()) && !tables.some(table => table.columns.some(column => column.name === word))) return 'keyword';
  return comment ? 'comment' : string ? 'string' : number ? 'number' : null;
}

function paint() {
  const copy = document.createDocumentFragment();
  let mark;
  for (const piece of area.value.matchAll(pieces)) {
    const end = piece.index + piece[0].length, kind = classOf(piece, area.value[end]);
    if (fault && end > fault[0] && piece.index < fault[1]) (mark ??= copy.appendChild(html('mark'))).append(piece[0]);
    else copy.append(kind ? html('span', {class: kind}, piece[0]) : piece[0]);
  }
  painted.replaceChildren(copy, '\n');
  painted.normalize();
  area.setAttribute('aria-invalid', fault !== null);
}

// Returns the word that ends at the caret, or null inside a string or a comment.
function typedWord() {
  const last = [...area.value.slice(0, area.selectionStart).matchAll(pieces)].at(-1);
  return last?.[1] || last?.[2] ? null : last?.[5] ?? '';
}

function candidates(before) {
  const names = tables.map(table => [table.name, quoted(table.name), 'table']);
  if (/\b(from|join)\s+$/i.test(before)) return names;
  const mentioned = tables.filter(table => area.value.toLowerCase().includes(table.name.toLowerCase()));
  return [
    ...(mentioned.length ? mentioned : tables).flatMap(table => table.columns.map(column => [column.name, quoted(column.name), column.type])),
    ...names, ...[...keywords].map(word => [word, word, '']), ...[...functions].map(word => [word, `${word}(`, 'function']),
  ];
}

function suggest(evenWithoutWord) {
  const word = typedWord()?.toLowerCase();
  if (word === undefined || word === '' && !evenWithoutWord) return closeList();
  const start = area.selectionStart - word.length;
  const matching = candidates(area.value.slice(0, start)).filter(([name]) => name.toLowerCase().startsWith(word) && name.length > word.length);
  suggestions = [...new Map(matching.map(candidate => [candidate[1], candidate])).values()].slice(0, mostSuggestions)
    .map(([name, sql, kind]) => ({name, kind, accept: () => insert(sql, start)}));
  chosen = 0;
  browsed = false;
  drawList();
  placeList(start);
}

// Finds the place of an offset on the screen from the painted copy.
function placeList(offset) {
  const walker = document.createTreeWalker(painted, NodeFilter.SHOW_TEXT), range = new Range();
  while (walker.nextNode() && offset >= walker.currentNode.length) offset -= walker.currentNode.length;
  range.setStart(walker.currentNode, offset);
  range.setEnd(walker.currentNode, offset + 1);
  const at = range.getBoundingClientRect(), frame = painted.getBoundingClientRect();
  list.style.left = `${Math.max(0, Math.min(at.left - frame.left - 13, frame.width - list.offsetWidth))}px`;
  list.style.top = `${at.bottom - frame.top + 4}px`;
}

function drawList() {
  list.hidden = suggestions.length === 0;
  list.replaceChildren(...suggestions.map(({name, kind, accept}, i) => html('li', {
    id: `suggestion-${i}`, role: 'option', 'aria-selected': String(i === chosen),
    onmousedown: event => { event.preventDefault(); accept(); },
  }, name, html('small', {}, kind))));
  area.setAttribute('aria-activedescendant', list.hidden ? '' : `suggestion-${chosen}`);
}

export function closeList() {
  suggestions = [];
  drawList();
}

area.addEventListener('input', event => {
  fault = null;
  paint();
  if (event.inputType === 'insertText' && event.data?.length === 1 || !list.hidden) suggest(false);
});
area.addEventListener('blur', closeList);
area.addEventListener('click', closeList);
area.addEventListener('keydown', event => {
  const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (event.ctrlKey && event.key === ' ') {
    suggest(true);
  } else if (list.hidden || event.ctrlKey || event.metaKey) {
    return;
  } else if (step) {
    chosen = (chosen + step + suggestions.length) % suggestions.length;
    browsed = true;
    drawList();
  } else if (event.key === 'Tab' && !event.shiftKey || event.key === 'Enter' && browsed) {
    suggestions[chosen].accept();
  } else if (event.key === 'Escape') {
    closeList();
  } else {
    if (['ArrowLeft', 'ArrowRight', 'Home', 'End'].includes(event.key)) closeList();
    return;
  }
  event.preventDefault();
  event.stopPropagation();
});
