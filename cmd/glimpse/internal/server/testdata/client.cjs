// Drives the server with node's pg.
const assert = require('node:assert/strict');
const {Client} = require('pg');
const Cursor = require('pg-cursor');

(async () => {
  const client = new Client({ssl: {rejectUnauthorized: false}, options: '-c glimpse.error=5%'});
  await client.connect();
  const at = new Date('2024-01-31T05:00:00.250Z');
  const {rows} = await client.query('SELECT id, score, price, ok, at FROM kinds WHERE at = $1 AND id = ANY($2) AND ok = $3 AND score > $4', [at, [1, 3], true, 1]);
  assert.deepEqual(rows, [{id: '1', score: 1.5, price: '19.99', ok: true, at}]);
  assert.equal((await client.query('SELECT count(*) FROM kinds')).rows[0].count, '3');

  const [, estimate] = await client.query(`SET glimpse.intervals = on; ${process.env.ESTIMATED}`);
  assert.equal(estimate.rows[0].mean_status, 'met');
  await assert.rejects(client.query('SELECT nope FROM kinds'), {code: '42703', position: '8'});

  const cursor = client.query(new Cursor('SELECT id FROM events WHERE id >= $1', [10]));
  assert.deepEqual([await cursor.read(2), await cursor.read(1)], [[{id: '10'}, {id: '11'}], [{id: '12'}]]);
  await cursor.close();
  assert.equal((await client.query({name: 'one', text: 'SELECT $1::int AS n', values: [7]})).rows[0].n, '7');
  await client.end();
})();
