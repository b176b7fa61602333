// The tables, the examples made from them, and the history.

import {byId, html, recall, remember} from './dom.js';
import {insert, quoted} from './editor.js';
import {compact, count, isNumeric, isTime, rowCount} from './format.js';

const mostRemembered = 30;

// Returns titles and SQL. Columns with a family make the best groups, and numbers that are no keys the best measures.
export function examples(table) {
  const from = `FROM ${quoted(table.name)}`;
  const stratified = column => table.families.some(family => family.columns.includes(column.name));
  const groups = [...table.columns.filter(column => stratified(column) && !isTime(column.type)),
    ...table.columns.filter(column => !stratified(column) && ['string', 'bool'].includes(column.type))];
  const numbers = table.columns.filter(column => isNumeric(column.type) && !stratified(column) && !/(^|_)(id|year|month|day)$|key$/i.test(column.name))
    .sort((a, b) => (a.type === 'int') - (b.type === 'int'));
  const [group, other = group] = groups.map(column => column.name), [number, amount = number] = numbers.map(column => column.name);
  const time = table.columns.find(column => isTime(column.type))?.name;
  const period = unit => `date_trunc('${unit}', ${quoted(time)}) AS ${unit}`;
  return [
    group && number && [`Median ${number} by ${group}`,
      `SELECT ${quoted(group)}, median(${quoted(number)}) AS median\n${from}\nGROUP BY 1 ORDER BY 2 DESC LIMIT 30`],
    time && number && [`Average ${number} by week`, `SELECT ${period('week')}, avg(${quoted(number)}) AS average\n${from}\nGROUP BY 1 ORDER BY 1`],
    time && other && [`Rows by month and ${other}`, `SELECT ${period('month')}, ${quoted(other)}, count(*) AS total\n${from}\nGROUP BY 1, 2 ORDER BY 1, 2`],
    number && [`Percentiles of ${number}`,
      `SELECT ${[50, 90, 99].map(p => `quantile_cont(${quoted(number)}, ${p / 100}) AS p${p}`).join(',\n       ')}\n${from}`],
    other && amount && [`Total ${amount} by ${other}`,
      `SELECT ${quoted(other)}, sum(${quoted(amount)}) AS total\n${from}\nGROUP BY 1 ORDER BY 2 DESC LIMIT 30`],
    group && !number && [`Rows by ${group}`, `SELECT ${quoted(group)}, count(*) AS total\n${from}\nGROUP BY 1 ORDER BY 2 DESC LIMIT 30`],
    [`First rows of ${table.name}`, `SELECT * ${from} LIMIT 100`],
  ].filter(Boolean);
}

const queryItem = (title, sql, open) => html('li', {}, html('button', {type: 'button', title: sql, onclick: () => open(sql)}, title));

// The examples are those of the table that was opened last.
export function showTables(tables, open) {
  const showExamples = table => byId('examples').replaceChildren(...examples(table).map(([title, sql]) => queryItem(title, sql, open)));
  byId('tables').replaceChildren(...tables.map((table, i) =>
    html('details', {name: 'table', open: i === 0, ontoggle: event => event.target.open && showExamples(table)},
      html('summary', {}, table.name, html('small', {}, table.isView ? 'view' : rowCount(table.rows, compact))),
      html('ul', {}, table.columns.map(({name, type}) => html('li', {},
        html('button', {type: 'button', title: `Insert ${name}`, onclick: () => insert(quoted(name))}, html('span', {}, name), html('small', {}, type))))),
      !table.isView && html('div', {class: 'families'}, html('small', {}, 'Families of samples'), table.families.map(family =>
        html('span', {title: `${count(family.rows)} rows in ${count(family.strata)} strata`}, family.columns.join(', ') || 'uniform'))))));
  if (tables.length === 0) byId('tables').append(html('p', {}, 'The store has no tables yet. Make one with glimpse build or glimpse demo, and reload.'));
}

export function showHistory(open, newest) {
  let history = recall('history') ?? [];
  if (newest) history = [newest, ...history.filter(sql => sql !== newest)].slice(0, mostRemembered);
  remember('history', history);
  byId('past').hidden = history.length === 0;
  byId('history').replaceChildren(...history.map(sql => queryItem(sql.replace(/\s+/g, ' '), sql, open)));
}

byId('forget').addEventListener('click', () => {
  remember('history', []);
  showHistory();
  byId('sql').focus();
});
