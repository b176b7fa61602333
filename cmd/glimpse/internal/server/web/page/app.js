// Ties the editor, the controls and the answer to the server.

import * as answer from './answer.js';
import {ask, get, post} from './api.js';
import {byId, html, radios, recall, remember} from './dom.js';
import * as editor from './editor.js';
import {rowCount} from './format.js';
import {examples, showHistory, showTables} from './sidebar.js';

const mostRows = 5000; // that the page asks for; a download has all

const bound = {error: '5%', confidence: '95%'};
let asked = null; // the request whose answer is shown
let running = null; // the AbortController of the call under way

// Makes one call at a time: a new one cancels the last.
async function attempt(doing, call) {
  running?.abort();
  const mine = running = new AbortController();
  const slow = setTimeout(() => { byId('cancel').hidden = false; }, 150);
  byId('failure').hidden = true;
  byId('status').textContent = doing;
  byId('answer').setAttribute('aria-busy', true);
  try {
    byId('status').textContent = await call(mine.signal);
  } catch (error) {
    if (running === mine) showFailure(error);
  } finally {
    clearTimeout(slow);
    if (running === mine) {
      running = null;
      if (document.activeElement === byId('cancel')) byId('run').focus();
      byId('cancel').hidden = true;
      byId('answer').setAttribute('aria-busy', false);
    }
  }
}

function showFailure(error) {
  byId('failure').textContent = error.name === 'AbortError' ? 'Cancelled.' : error.message;
  byId('failure').hidden = false;
  byId('status').textContent = '';
}

function run() {
  const sql = editor.text();
  if (sql.trim() === '') return;
  const request = {sql, clause: bound.error === 'exact' ? '' : `WITH ERROR ${bound.error} CONFIDENCE ${bound.confidence}`};
  editor.closeList();
  editor.markFault(0);
  history.replaceState(null, '', `${location.href.split('#')[0]}#${new URLSearchParams({sql, ...bound})}`);
  byId('answer').classList.add('stale');
  const show = result => {
    if (asked !== request) answer.clear();
    asked = request;
    answer.add(result);
  };
  attempt('Running', async signal => {
    try {
      const result = await ask({...request, progressive: true, max_rows: mostRows}, signal, show);
      show(result);
      showHistory(open, sql);
      explain();
      return rowCount(result.rows.length);
    } catch (error) {
      if (error.position && editor.text() === sql) editor.markFault(error.position, error.length);
      throw error;
    }
  });
}

function open(sql) {
  editor.setText(sql);
  byId('sql').scrollIntoView({block: 'nearest'});
  run();
}

async function explain() {
  if (!byId('plan').open) return;
  const request = asked;
  const text = await ask({...request, sql: `EXPLAIN ${request.sql.replace(/^\s*explain(\s+analyze)?\b/i, '')}`})
    .then(plan => plan.rows.map(row => row.join(' ')).join('\n'), error => error.message);
  if (request === asked) byId('explanation').textContent = text;
}

const compare = () => attempt('Running the exact query', async signal => {
  answer.compare(await ask({...asked, exact: true, max_rows: mostRows}, signal));
  return 'The exact answer is shown beside the estimate';
});

const download = () => attempt('Downloading', async signal => {
  const file = URL.createObjectURL(await (await post({...asked, format: 'csv'}, signal)).blob());
  html('a', {href: file, download: 'glimpse.csv'}).click();
  setTimeout(() => URL.revokeObjectURL(file), 60000);
  return 'Downloaded';
});

// Browsers lend the clipboard only to pages on loopback or under TLS.
async function copyLink() {
  const link = location.origin + location.pathname + location.hash;
  const copied = await navigator.clipboard?.writeText(link).then(() => true, () => false);
  byId('status').textContent = byId('link').textContent = copied ? 'Copied' : 'It is in the address bar';
  setTimeout(() => { byId('link').textContent = 'Copy link'; }, 2000);
}

function showBound() {
  const offer = (part, values) => radios(part, [...new Set([...values, bound[part]])].map(value => [value, value === 'exact' ? 'Exact' : value]), bound[part], value => {
    bound[part] = value;
    enable();
    run();
  });
  const enable = () => byId('confidence').querySelectorAll('input').forEach(input => { input.disabled = bound.error === 'exact'; });
  offer('error', ['exact', '1%', '2%', '5%', '10%']);
  offer('confidence', ['90%', '95%', '99%']);
  enable();
}

// Returns whether the address holds a query.
function openLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  for (const part in bound) bound[part] = link.get(part) || bound[part];
  showBound();
  if (link.has('sql')) open(link.get('sql'));
  return link.has('sql');
}

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
  const dark = theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  byId('theme').textContent = dark ? 'Light' : 'Dark';
}

function toggleTheme() {
  const theme = byId('theme').textContent.toLowerCase();
  remember('theme', theme);
  setTheme(theme);
}

for (const [id, action] of Object.entries({run, compare, download, link: copyLink, theme: toggleTheme, cancel: () => running?.abort()})) {
  byId(id).addEventListener('click', action);
}
byId('plan').addEventListener('toggle', explain);
addEventListener('hashchange', openLink);
addEventListener('keydown', event => {
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    run();
  } else if (event.key === 'Escape') {
    running?.abort();
  }
});

setTheme(recall('theme'));
showHistory(open);
try {
  const [{tables, views = []}, {words, error, confidence}] = await Promise.all([get('tables'), get('editor')]);
  tables.sort((a, b) => b.rows - a.rows);
  tables.push(...views.map(view => ({...view, isView: true, families: []})));
  Object.assign(bound, error && {error}, confidence && {confidence});
  editor.teach(words, tables);
  showTables(tables, open);
  if (!openLink() && tables.length > 0 && editor.text() === '') open(examples(tables[0])[0][1]);
} catch (error) {
  showFailure(error);
}
