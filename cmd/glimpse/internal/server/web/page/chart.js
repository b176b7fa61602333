// Draws a result: lines with bands along time, bars with whiskers for groups, and gauges for a single row.

import {svg} from './dom.js';
import {compact, estimate, exact, holds, isAggregate, isNumeric, isTime, plain} from './format.js';

const mostBars = 40, mostSeries = 8, mostDots = 120;
const day = 86400000;

export const measuresOf = result => result.columns.flatMap((column, i) => isNumeric(column.type) && isAggregate(result.rows[0]?.[i] ?? null) ? [i] : []);
const keysOf = result => result.columns.flatMap((_, i) => isAggregate(result.rows[0][i]) ? [] : [i]);
export const isSingleRow = result => result.rows.length === 1 && keysOf(result).length === 0;

// NULL, nan and inf have no place on an axis.
const numberOf = value => value === null || value === undefined || !Number.isFinite(Number(value)) ? null : Number(value);
const timeOf = text => Date.parse(text.length > 10 ? `${text.replace(' ', 'T')}Z` : text);
const clip = (text, length) => text.length > length ? `${text.slice(0, length - 1)}…` : text;
const valuesOf = ({cell, truth}) => [cell.value, cell.low, cell.high, truth].map(numberOf).filter(x => x !== null);

// Returns a function from values to pixels, with round ticks that enclose the values.
function scale(values, from, to, tickCount) {
  let low = Math.min(...values), high = Math.max(...values);
  if (!(low < high)) [low, high] = Number.isFinite(low) && low !== 0 ? [low - Math.abs(low) / 10, low + Math.abs(low) / 10] : [0, 1];
  const rough = (high - low) / tickCount, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  const first = Math.floor(low / step), steps = Math.max(1, Math.ceil(high / step) - first);
  const place = x => from + (to - from) * Math.max(0, Math.min(1, (x / step - first) / steps));
  const spell = x => step >= Math.abs(x) / 100 && Math.abs(x) >= 1e4 ? compact(x) : exact(x);
  return Object.assign(place, {ticks: Array.from({length: steps + 1}, (_, i) => (first + i) * step).map(x => [x, spell(x)])});
}

const tip = ({label, cell, truth}) => svg('title', {},
  `${label}: ${estimate(cell).join(' ')} (${cell.status})${truth === undefined ? '' : `; exactly ${exact(truth)}`}`);

const diamond = (item, x, y) => numberOf(item.truth) !== null &&
  svg('path', {class: holds(item.cell, item.truth) ? 'truth' : 'truth missed', d: `M${x},${y - 5.5}l5.5,5.5l-5.5,5.5l-5.5,-5.5z`});

// A whisker runs to the edge, without a cap, where its end is unknown.
function whisker({status, value, low, high}, x, y) {
  if (status === 'exact' || numberOf(value) === null) return false;
  const cap = end => numberOf(end) === null ? '' : `M${x(end)},${y - 5}v10`;
  return svg('path', {class: 'whisker', d: `M${x(numberOf(low) ?? -Infinity)},${y}H${x(numberOf(high) ?? Infinity)}${cap(low)}${cap(high)}`});
}

function bars(items, width) {
  const step = items.length > 14 ? 22 : 29, height = items.length * step, letter = 7.4;
  const labelLength = Math.min(Math.max(...items.map(item => item.label.length)), Math.floor(width * 0.3 / letter));
  const labelEnd = (labelLength + 2) * letter; // with room for letters that are wider than most
  const x = scale([0, ...items.flatMap(valuesOf)], labelEnd + 10, width - 20, width / 130);
  return svg('svg', {width, height: height + 22},
    x.ticks.flatMap(([tick, text]) => [svg('path', {class: 'grid', d: `M${x(tick)},0V${height}`}), svg('text', {class: 'middle', x: x(tick), y: height + 13}, text)]),
    items.map((item, i) => {
      const y = (i + 0.5) * step, end = x(numberOf(item.cell.value) ?? 0);
      return svg('g', {class: item.cell.status}, tip(item),
        svg('text', {class: 'label', x: labelEnd, y}, clip(item.label, labelLength)),
        svg('rect', {class: 'bar', x: Math.min(x(0), end), y: y - step / 2 + 4, width: Math.abs(end - x(0)), height: step - 8, rx: 3}),
        whisker(item.cell, x, y), diamond(item, x(item.truth), y));
    }));
}

// Each gauge has an axis of its own, a tenth of the value or more on either side.
function gauges(items, width) {
  const across = Math.max(1, Math.min(items.length, Math.floor(width / 260))), cellWidth = Math.min(520, width / across), cellHeight = 118;
  return svg('svg', {width, height: Math.ceil(items.length / across) * cellHeight}, items.map((item, i) => {
    const value = numberOf(item.cell.value), [shown, interval] = estimate(item.cell);
    const x = scale([...valuesOf(item), value * 0.9, value * 1.1], 16, cellWidth - 48, 3);
    return svg('g', {class: item.cell.status, transform: `translate(${i % across * cellWidth},${Math.floor(i / across) * cellHeight})`}, tip(item),
      svg('text', {y: 9}, clip(item.label, 36)),
      svg('text', {y: 36}, svg('tspan', {class: 'large'}, shown), svg('tspan', {dx: 8}, interval)),
      value !== null && [
        ...x.ticks.flatMap(([tick, text]) => [svg('path', {class: 'grid', d: `M${x(tick)},62v20`}), svg('text', {class: 'middle', x: x(tick), y: 94}, text)]),
        whisker(item.cell, x, 72), svg('circle', {class: 'point', cx: x(value), cy: 72, r: 4.5}), diamond(item, x(item.truth), 72),
      ]);
  }));
}

// Returns about as many ticks as are wanted, at the starts of months or of round shorter periods.
function timeTicks(first, last, wanted) {
  const rough = (last - first) / wanted, spell = (time, parts) => [time, new Date(time).toLocaleString('en-US', {...parts, timeZone: 'UTC'})];
  const short = [1, 10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86400, 2 * 86400, 7 * 86400, 14 * 86400].map(seconds => seconds * 1000).find(step => step >= rough);
  const ticks = [];
  if (short) {
    for (let time = Math.ceil(first / short) * short; time <= last; time += short) {
      ticks.push(spell(time, time % day === 0 ? {month: 'short', day: 'numeric'} : {timeStyle: short < 60000 ? 'medium' : 'short', hourCycle: 'h23'}));
    }
    return ticks;
  }
  const months = [1, 2, 3, 6].find(step => step * 30 * day >= rough) ?? 12 * Math.ceil(rough / (365 * day));
  for (const at = new Date(new Date(first - first % day).setUTCMonth(0, 1)); at <= last; at.setUTCMonth(at.getUTCMonth() + months)) {
    if (at >= first) ticks.push(spell(+at, months < 12 ? {year: 'numeric', month: 'short'} : {year: 'numeric'}));
  }
  return ticks;
}

function lines(series, width, alongTime) {
  const items = series.flatMap(([, points]) => points), height = 280, left = 56, right = width - 36, bottom = height - 26;
  const places = items.map(item => item.at), first = Math.min(...places), last = Math.max(...places), wanted = Math.max(2, width / 120);
  const x = at => left + (right - left) * (at - first) / (last - first || 1), y = scale(items.flatMap(valuesOf), bottom, 8, 5);
  const ticks = alongTime ? timeTicks(first, last, wanted) : scale(places, 0, 1, wanted).ticks.filter(([at]) => first <= at && at <= last);
  const trace = (points, valueOf) => points.map(point => `${x(point.at)},${y(valueOf(point))}`);
  return svg('svg', {width, height},
    y.ticks.flatMap(([tick, text]) => [svg('path', {class: 'grid', d: `M${left},${y(tick)}H${right}`}), svg('text', {class: 'end', x: left - 10, y: y(tick)}, text)]),
    ticks.map(([at, text]) => svg('text', {class: 'middle', x: x(at), y: height - 8}, text)),
    series.map(([, points], i) => {
      const highs = trace(points, point => numberOf(point.cell.high) ?? Infinity), lows = trace(points, point => numberOf(point.cell.low) ?? -Infinity);
      const known = points.filter(point => numberOf(point.truth) !== null), sparse = points.length <= mostDots;
      const allExact = series.length === 1 && points.every(point => point.cell.status === 'exact');
      return svg('g', {class: allExact ? 'exact' : `series-${i}`},
        svg('polygon', {class: 'band', points: [...highs, ...lows.reverse()].join(' ')}),
        svg('polyline', {class: 'curve', points: trace(points, point => point.cell.value).join(' ')}),
        svg('polyline', {class: 'true-curve', points: trace(known, point => point.truth).join(' ')}),
        points.filter(point => sparse || point.cell.status === 'unmet').map(point =>
          svg('circle', {class: point.cell.status === 'unmet' ? 'point unmet' : 'point', cx: x(point.at), cy: y(point.cell.value), r: 3}, tip(point))),
        sparse && known.map(point => diamond(point, x(point.at), y(point.truth))));
    }));
}

// Returns the picture, the names of its series, and a remark on what it leaves out. truthOf gives a row's exact row.
export function draw(result, measure, truthOf, width) {
  const {columns, rows} = result, keys = keysOf(result);
  const labelOf = (row, of) => of.map(key => plain(row[key])).join(' · ');
  const itemOf = (row, column, label) => ({label, cell: row[column], truth: truthOf(row)?.[column].value});
  if (isSingleRow(result)) return {picture: gauges(measuresOf(result).map(column => itemOf(rows[0], column, columns[column].name)), width)};

  const distinct = key => new Set(rows.map(row => row[key])).size;
  const axis = keys.find(key => isTime(columns[key].type) && distinct(key) > 2) ?? keys.find(key => isNumeric(columns[key].type) && distinct(key) > 15);
  if (axis === undefined) {
    const picture = bars(rows.slice(0, mostBars).map(row => itemOf(row, measure, labelOf(row, keys))), width);
    return {picture, remark: rows.length > mostBars && `The first ${mostBars} rows`};
  }
  const alongTime = isTime(columns[axis].type), others = keys.filter(key => key !== axis);
  const points = rows.filter(row => row[axis] !== null && numberOf(row[measure].value) !== null)
    .map(row => ({...itemOf(row, measure, labelOf(row, keys)), name: labelOf(row, others), at: alongTime ? timeOf(row[axis]) : Number(row[axis])}))
    .filter(point => Number.isFinite(point.at)).sort((a, b) => a.at - b.at);
  const series = [...Map.groupBy(points, point => point.name)], shown = series.slice(0, mostSeries);
  return {
    picture: lines(shown, width, alongTime), names: others.length ? shown.map(([name]) => name) : [],
    remark: series.length > mostSeries && `${mostSeries} of ${series.length} series`,
  };
}
