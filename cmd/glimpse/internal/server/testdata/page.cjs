// Drives the page in the Chromium that the argument names.
const assert = require('node:assert/strict');
const {readFileSync} = require('node:fs');
const {chromium} = require('playwright-core');

const {PAGE, PGPASSWORD, ESTIMATED, ENDLESS, GLIMPSE_TEST_SCREENSHOTS} = process.env;

(async () => {
  const browser = await chromium.launch({executablePath: process.argv[2], args: ['--disable-quic']});
  try {
    await drive(await browser.newPage({ignoreHTTPSErrors: true, httpCredentials: {username: 'ada', password: PGPASSWORD}, viewport: {width: 1280, height: 900}}));
  } finally {
    await browser.close();
  }
})();

async function drive(page) {
  const troubles = [];
  page.on('pageerror', error => troubles.push(error.message));
  page.on('dialog', dialog => troubles.push(dialog.message()));
  page.on('request', request => request.url().startsWith(PAGE) || troubles.push(request.url()));
  const settled = () => page.waitForSelector('#answer[aria-busy=false]', {state: 'attached'});
  const lastLook = () => page.waitForSelector('#looks label:last-child :checked', {state: 'attached'});
  const count = selector => page.locator(selector).count();
  const shoot = name => GLIMPSE_TEST_SCREENSHOTS && page.screenshot({path: `${GLIMPSE_TEST_SCREENSHOTS}/${name}.png`, fullPage: true});
  const run = async sql => {
    await page.fill('#sql', sql);
    await page.keyboard.press('Control+Enter');
    await settled();
  };

  // It opens with the tables, and an example answered.
  await page.goto(PAGE);
  await settled();
  assert.match(await page.innerText('#tables'), /events.*150K rows.*city.*string.*uniform.*city.*kinds/s);
  for (const example of await page.locator('#examples button').all()) {
    await example.click();
    await settled();
    assert.equal(await page.isVisible('#failure'), false, await example.innerText());
  }

  // Bars narrow as the sample grows, and the exact answer is laid over them.
  await run(`${ESTIMATED} WITH ERROR 2%`);
  await lastLook();
  const whiskerWidth = async () => (await page.locator('#chart .whisker').first().boundingBox()).width;
  const narrow = await whiskerWidth();
  await page.locator('#looks input').first().check();
  assert.ok(await whiskerWidth() > narrow);
  assert.ok(await count('#chart .unmet .bar') > 0 && await count('td.unmet') > 0);
  await shoot('unmet');
  await page.click('#compare');
  await settled();
  assert.deepEqual([await count('#chart .met .bar'), await count('#chart .truth'), await count('td.inside, td.missed')], [3, 3, 3]);
  assert.match(await page.innerText('#figures'), /Rows read.*of 150K.*Sample.*Exact answer.*\d of 3/s);
  await page.click('#plan summary');
  await page.waitForSelector('#explanation:has-text("city")');
  await shoot('bars');

  const [download] = await Promise.all([page.waitForEvent('download'), page.click('#download')]);
  assert.match(readFileSync(await download.path(), 'utf8'), /^city,mean,mean_low,mean_high\nLima,/);

  // Time is drawn as lines with bands. The link restores the query and its bound.
  const monthly = 'SELECT day, city, avg(x) FROM events WHERE ok GROUP BY ALL';
  await run(monthly);
  await page.check('#error [value="10%"]');
  await settled();
  await lastLook();
  assert.equal(await count('#chart .band'), 3);
  await page.emulateMedia({colorScheme: 'dark'});
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await settled();
  assert.deepEqual([await page.inputValue('#sql'), await page.isChecked('#error [value="10%"]')], [monthly, true]);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), 'rgb(14, 16, 23)');
  await lastLook();
  await shoot('lines');

  // The keyboard alone completes a query, and leaves the editor.
  await page.fill('#sql', '');
  await page.keyboard.type('SELECT nam');
  await shoot('completion');
  await page.keyboard.press('Tab');
  await page.keyboard.type(', count(*) FROM kin');
  await page.keyboard.press('Tab');
  await page.keyboard.type(' GROUP BY 1');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await settled();
  assert.equal(await page.inputValue('#sql'), 'SELECT name, count(*) FROM kinds GROUP BY 1');
  assert.equal(await count('#chart .exact .bar'), 3);

  // Data stays text.
  assert.match(await page.innerText('#rows'), /<img src=x onerror=alert\(1\)>/);
  assert.equal(await count('main img'), 0);

  await run("SELECT '😀', nope FROM kinds");
  assert.match(await page.innerText('#failure'), /unknown column "nope"/);
  assert.equal(await page.innerText('#painted mark'), 'nope');

  await page.fill('#sql', `/* glimpse: exact */ ${ENDLESS}`);
  await page.click('#run');
  await page.click('#cancel');
  await page.waitForSelector('#failure:has-text("Cancelled")');

  await page.setViewportSize({width: 360, height: 720});
  await page.locator('#history button').last().click();
  await settled();
  assert.equal(await page.inputValue('#sql'), monthly);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await shoot('narrow');
  assert.deepEqual(troubles, []);
}
