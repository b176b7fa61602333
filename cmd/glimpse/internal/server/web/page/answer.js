// Shows the estimates of one query as they come, its answer, and the exact answer beside it.

import {draw, isSingleRow, measuresOf} from './chart.js';
import {byId, html, radios} from './dom.js';
import {compact, count, duration, estimate, exact, holds, isAggregate, isNumeric, percent, plain} from './format.js';

const mostTableRows = 500;
// Estimates come faster than an eye can follow, so the chart dwells on each. The table never waits.
const dwellMilliseconds = 130;

let looks = [], drawn = -1, dwelling = null;
let measure, truth = null, truthRows = new Map();

const keyOf = row => JSON.stringify(row.filter(cell => !isAggregate(cell)));
const truthOf = row => truthRows.get(keyOf(row));
const cellsOf = result => result.rows.flat().filter(isAggregate);

export function clear() {
  clearTimeout(dwelling);
  [looks, drawn, dwelling, truth, truthRows] = [[], -1, null, null, new Map()];
}

export function add(result) {
  looks.push(result);
  byId('answer').hidden = false;
  byId('answer').classList.remove('stale');
  byId('compare').hidden = !cellsOf(result).some(cell => cell.status !== 'exact');
  showText(result);
  if (dwelling === null) drawNext();
  else showLooks();
}

export function compare(exactResult) {
  truth = exactResult;
  truthRows = new Map(truth.rows.map(row => [keyOf(row), row]));
  showLook(looks.length - 1);
}

function drawNext() {
  dwelling = null;
  if (drawn === looks.length - 1) return;
  drawn = matchMedia('(prefers-reduced-motion: reduce)').matches ? looks.length - 1 : Math.max(drawn + 1, looks.length - 6);
  showChart();
  showLooks();
  dwelling = setTimeout(drawNext, dwellMilliseconds);
}

function showLook(look) {
  clearTimeout(dwelling);
  [drawn, dwelling] = [look, null];
  showText(looks[look]);
  showChart();
  if (!byId('looks').contains(document.activeElement)) showLooks();
}

function showLooks() {
  byId('growth').hidden = looks.length < 2;
  radios('looks', looks.map((look, i) => [i, compact(look.plan.rows_read) + (i === looks.length - 1 ? ' rows' : '')]), drawn, showLook);
}

function showText(result) {
  showFigures(result);
  byId('notes').hidden = result.notes.length === 0;
  byId('notes').replaceChildren(...result.notes.map(note => html('li', {}, note)));
  const remark = result.rows.length === 0 ? 'No rows.'
    : result.rows.length > mostTableRows && `The table stops at ${mostTableRows} rows. The CSV has them all.`;
  byId('rows').replaceChildren(table(result), remark ? html('p', {}, remark) : '');
}

const routes = {
  sample: 'Sample', statistics: 'Statistics', base: 'Base rows', 'sample+base': 'Sample and base rows', tablesample: 'Table sample',
};

function showFigures(result) {
  const {plan} = result;
  const figure = (title, value, detail, kind) => html('div', {class: kind}, html('dt', {}, title), html('dd', {}, value, detail ? html('small', {}, detail) : ''));
  const share = plan.rows_total > 0 && `${percent(Number((plan.rows_read / plan.rows_total).toPrecision(2)))} of ${compact(plan.rows_total)}`;
  const family = plan.family && (plan.family.length ? `by ${plan.family.join(', ')}` : 'uniform');
  byId('figures').replaceChildren(
    figure(result.interim ? 'Time so far' : 'Time', duration(result.elapsed_ms)),
    ...plan.source in routes ? [figure('Rows read', count(plan.rows_read), share), figure('From', routes[plan.source], family)] : [],
    ...truth ? comparison(result).map(parts => figure(...parts)) : []);
}

function comparison(result) {
  const verdicts = result.rows.filter(truthOf).flatMap(row => row.flatMap((cell, i) => isAggregate(cell) ? [holds(cell, truthOf(row)[i].value)] : []));
  const shown = new Set(result.rows.map(keyOf)), absent = truth.rows.filter(row => !shown.has(keyOf(row))).length;
  const factor = truth.elapsed_ms / result.elapsed_ms;
  return [
    ['Exact answer', duration(truth.elapsed_ms), factor >= 2 && `${count(Math.round(factor))}× as long`, 'exact'],
    ['Intervals that hold it', `${verdicts.filter(Boolean).length} of ${verdicts.length}`, absent > 0 && `${count(absent)} of its rows are not here`, 'exact'],
  ];
}

function table({columns, rows}) {
  const aggregated = i => isAggregate(rows[0]?.[i] ?? null), compared = i => truth !== null && aggregated(i);
  const midnights = columns.map(({type}, i) => type === 'timestamp' && !aggregated(i) && rows.every(row => row[i]?.endsWith(' 00:00:00') ?? true));
  const align = i => isNumeric(columns[i].type) ? 'numeric' : '';
  const valueCell = (cell, i) => {
    if (!isAggregate(cell)) return html('td', {class: cell === null ? `${align(i)} null` : align(i)}, plain(midnights[i] ? cell?.split(' ')[0] ?? null : cell));
    const [value, interval] = estimate(cell);
    return [
      html('td', {class: `${align(i)} ${cell.status}`, title: `${cell.status}: ${plain(cell.value)}`}, value),
      html('td', {class: `interval ${cell.status}`}, cell.status === 'met' ? interval : `${interval} ${cell.status}`.trim()),
    ];
  };
  const truthCell = (row, i) => {
    const value = truthOf(row)?.[i].value;
    if (value === undefined) return html('td', {class: `${align(i)} null`}, 'no such row');
    return holds(row[i], value) ? html('td', {class: `${align(i)} inside`}, `${exact(value)} ✓`) : html('td', {class: `${align(i)} missed`}, `${exact(value)} ✗`);
  };
  return html('table', {},
    html('thead', {}, html('tr', {}, columns.flatMap(({name}, i) =>
      [html('th', {class: align(i)}, name), aggregated(i) && html('th', {class: 'interval', 'aria-label': 'interval'}), compared(i) && html('th', {class: align(i)}, 'exactly')]))),
    html('tbody', {}, rows.slice(0, mostTableRows).map(row => html('tr', {}, row.flatMap((cell, i) => [valueCell(cell, i), compared(i) && truthCell(row, i)].flat())))));
}

function showChart(keepChoice) {
  const result = looks[drawn], measures = result ? measuresOf(result) : [];
  byId('figure').hidden = measures.length === 0;
  if (measures.length === 0) return;
  if (!measures.includes(measure)) [measure] = measures;
  byId('measure').hidden = isSingleRow(result);
  if (!keepChoice) {
    radios('measure', measures.map(i => [i, result.columns[i].name]), measure, chosen => {
      measure = chosen;
      showChart(true);
    });
  }
  const {picture, names = [], remark} = draw(result, measure, truthOf, byId('chart').clientWidth);
  picture.setAttribute('role', 'img');
  picture.setAttribute('aria-label', `Chart of ${result.columns[measure].name}. The table below has the same values.`);
  byId('chart').replaceChildren(picture);

  const {relative_error: error, confidence} = result.plan, statuses = new Set(cellsOf(result).map(cell => cell.status));
  const meanings = {
    exact: 'Exact', met: error ? `Met: within ${percent(error)} at ${percent(confidence)} confidence` : 'Met: an estimate and its interval',
    unmet: 'Unmet: wider than asked',
  };
  byId('legend').replaceChildren(...[
    ...names.map((name, i) => [`series-${i}`, name]),
    ...Object.entries(meanings).filter(([status]) => statuses.has(status) && (names.length === 0 || status === 'unmet')),
    truth && ['truth', 'Exact answer'], remark && ['remark', remark],
  ].filter(Boolean).map(([kind, text]) => html('li', {class: kind}, text)));
}

addEventListener('resize', () => looks.length > 0 && showChart(true));
