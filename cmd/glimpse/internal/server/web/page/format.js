// Spells numbers and cells.

export const isNumeric = type => type === 'int' || type === 'float' || type.startsWith('decimal');
export const isTime = type => type === 'date' || type === 'timestamp';
export const isAggregate = cell => cell !== null && typeof cell === 'object';

const spell = (x, options) => x.toLocaleString('en-US', options);
export const count = n => spell(n);
export const compact = n => spell(n, {notation: 'compact', maximumSignificantDigits: 3});
export const rowCount = (n, spelling = count) => `${spelling(n)} ${n === 1 ? 'row' : 'rows'}`;
export const percent = share => spell(share, {style: 'percent', maximumSignificantDigits: 4});
export const duration = ms => ms < 1000 ? `${spell(ms, {maximumSignificantDigits: ms < 10 ? 2 : 3})} ms` : `${(ms / 1000).toFixed(1)} s`;

export const plain = value => value === null ? 'NULL' : String(value);

export function exact(value) {
  if (typeof value !== 'number') return plain(value);
  return spell(value, Math.abs(value) >= 1000 ? {maximumFractionDigits: 2} : {maximumSignificantDigits: 6});
}

// Returns an aggregate's value and its interval, in as many digits as the interval deserves. Rounding only widens it.
export function estimate({value, low, high, status}) {
  if (status === 'exact') return [exact(value), ''];
  if (typeof value !== 'number' || low === null || high === null || !(high > low)) {
    return [value === null ? '?' : exact(value), `[${low === null ? '?' : exact(low)}, ${high === null ? '?' : exact(high)}]`];
  }
  const below = value - low, above = high - value, reach = Math.max(below, above);
  const digits = Math.min(15, Math.max(0, 1 - Math.floor(Math.log10(reach)))), scale = 10 ** digits;
  const fixed = (x, round) => spell(round(x * scale) / scale, {minimumFractionDigits: digits, maximumFractionDigits: digits});
  const rounding = Math.abs(value - Math.round(value * scale) / scale);
  const lopsided = Math.min(below, above) < 0.7 * reach;
  return [fixed(value, Math.round), lopsided ? `[${fixed(low, Math.floor)}, ${fixed(high, Math.ceil)}]` : `± ${fixed(reach + rounding, Math.ceil)}`];
}

// Whether an estimate's interval holds the exact value. Exact sums may differ in their last bits.
export function holds(cell, truth) {
  if (cell.status === 'exact' || truth === null) return cell.value === truth || Math.abs(cell.value - truth) <= 1e-9 * Math.abs(truth);
  return (cell.low === null || cell.low <= truth) && (cell.high === null || truth <= cell.high);
}
