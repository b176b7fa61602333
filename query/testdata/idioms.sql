-- Forms of SQL that warehouse benchmarks and BI tools use, over the tables of exactTables. DuckDB gives the answers.

-- Reports that compare periods and channels.
WITH totals AS (SELECT k, year(ts) AS y, sum(x) AS total, 's' AS kind FROM t GROUP BY 1, 2 UNION ALL SELECT k, 2023 + h % 2, sum(q), 'w' FROM m GROUP BY 1, 2)
SELECT a.k FROM totals a, totals b, totals c WHERE a.k = b.k AND a.k = c.k AND a.kind = 's' AND b.kind = 's' AND c.kind = 'w' AND a.y = 2023 AND b.y = 2023 + 1
  AND CASE WHEN a.total > 0 THEN b.total / a.total ELSE NULL END > CASE WHEN c.total > 0 THEN 1 / c.total ELSE 0.0 END;
WITH returned AS (SELECT k, g, sum(i) AS total FROM t GROUP BY k, g)
SELECT one.k, one.g FROM returned one, a WHERE one.total > (SELECT avg(total) * 1.2 FROM returned two WHERE one.g = two.g) AND a.k = one.k AND region = 'north';
SELECT region, g, sum(x) AS revenue, sum(x) * 100.0000 / sum(sum(x)) OVER (PARTITION BY region) AS ratio FROM t, a
WHERE t.k = a.k AND d BETWEEN CAST('2023-11-20' AS date) AND (CAST('2023-11-20' AS date) + INTERVAL '30' DAY) GROUP BY region, g;
SELECT sum(i) AS total, region, g, grouping(region) + grouping(g) AS level,
  rank() OVER (PARTITION BY grouping(region) + grouping(g), CASE WHEN grouping(g) = 0 THEN region END ORDER BY sum(i) DESC) AS place
FROM t JOIN a USING (k) GROUP BY ROLLUP (region, g) ORDER BY level DESC, CASE WHEN level = 0 THEN region END, place;
WITH v AS (SELECT g, year(ts) y, month(ts) mo, sum(x) s, avg(sum(x)) OVER (PARTITION BY g, year(ts)) mean, rank() OVER (PARTITION BY g ORDER BY year(ts), month(ts)) rn FROM t GROUP BY g, year(ts), month(ts))
SELECT v.g, v.mo, v.s, earlier.s psum, later.s nsum FROM v, v earlier, v later WHERE v.g = earlier.g AND v.g = later.g AND v.rn = earlier.rn + 1 AND v.rn = later.rn - 1 AND abs(v.s - v.mean) / v.mean > 0.1;
SELECT CASE WHEN (SELECT count(*) FROM t WHERE i BETWEEN 1 AND 20) > 20 THEN (SELECT avg(x) FROM t WHERE i BETWEEN 1 AND 20) ELSE (SELECT avg(z) FROM t) END bucket FROM r WHERE n = 1;
SELECT region, count(*) cnt1, count(*) cnt2 FROM a WHERE EXISTS (SELECT * FROM t WHERE t.k = a.k AND b) AND (EXISTS (SELECT * FROM m, r WHERE m.k = a.k AND q = n) OR NOT EXISTS (SELECT * FROM m WHERE m.k = a.k)) GROUP BY region;
SELECT count(*) FROM ((SELECT DISTINCT g, h FROM t) EXCEPT (SELECT DISTINCT g, h FROM m) EXCEPT (SELECT region, n FROM r)) cool;
SELECT count(*) FROM (SELECT DISTINCT g, k FROM t INTERSECT SELECT DISTINCT g, k FROM m INTERSECT SELECT 'ant', k FROM a) hot LIMIT 100;
WITH s AS (SELECT k, d, sum(sum(i)) OVER (PARTITION BY k ORDER BY d ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) running FROM t WHERE b GROUP BY k, d),
w AS (SELECT k, d, sum(sum(i)) OVER (PARTITION BY k ORDER BY d ROWS UNBOUNDED PRECEDING) running FROM t WHERE NOT b GROUP BY k, d)
SELECT sum(CASE WHEN s.k IS NOT NULL AND w.k IS NULL THEN 1 ELSE 0 END), max(coalesce(s.running, 0) - w.running) FROM s FULL OUTER JOIN w ON (s.k = w.k AND s.d = w.d);
SELECT * FROM (SELECT avg(x) lp, count(x) cnt, count(DISTINCT x) cntd FROM t WHERE h BETWEEN 0 AND 1 AND (x BETWEEN 8 AND 8 + 100 OR i BETWEEN 459 AND 459 + 1000)) b1, (SELECT avg(x) lp2 FROM t WHERE h = 2) b2;
SELECT CAST(am AS decimal(15, 4)) / CAST(pm AS decimal(15, 4)) ratio FROM (SELECT count(*) am FROM t WHERE hour(ts) < 9) "at", (SELECT count(*) pm FROM t WHERE hour(ts) > 19) pt;
SELECT count(DISTINCT one.id) AS "order count", sum(x) AS "total cost" FROM t one WHERE EXISTS (SELECT * FROM m two WHERE one.k = two.k AND one.h <> two.h) AND NOT EXISTS (SELECT * FROM e WHERE e.k = one.k);
SELECT DISTINCT (region) FROM a one WHERE (SELECT count(*) AS n FROM m WHERE (k = one.k AND (g = 'ant' OR g = 'bee')) OR (k = one.k AND q > 5)) > 0;
SELECT g, stdev, mean, CASE mean WHEN 0 THEN NULL ELSE stdev / mean END cov FROM (SELECT g, stddev_samp(i) * 1.000 stdev, avg(i) mean FROM t GROUP BY g) foo WHERE CASE mean WHEN 0 THEN 0 ELSE stdev / mean END > 1;
SELECT segment, count(*), segment * 50 AS base FROM (SELECT CAST(round(sum(x) / 5000) AS int) AS segment FROM t WHERE month(ts) BETWEEN (SELECT DISTINCT n + 1 FROM r WHERE n = 1) AND (SELECT DISTINCT n + 3 FROM r WHERE n = 1) GROUP BY k) segments GROUP BY segment;
SELECT substr(region, 1, 2), 'a' || ',' || 'b' AS carriers, concat(concat(coalesce(g, ''), ', '), region) AS name, sum(CASE WHEN (d - DATE '2023-11-14' <= 10) THEN 1 ELSE 0 END) AS "10 days" FROM t, a WHERE t.k = a.k GROUP BY substr(region, 1, 2), g, region;
SELECT up.rnk, up.k, down.k FROM (SELECT k, rank() OVER (ORDER BY mean ASC) rnk FROM (SELECT k, avg(i) mean FROM t GROUP BY k HAVING avg(i) > 0.9 * (SELECT avg(i) FROM t WHERE g IS NULL GROUP BY g)) v1) up,
  (SELECT k, rank() OVER (ORDER BY avg(i) DESC) rnk FROM t GROUP BY k) down WHERE up.rnk = down.rnk AND up.rnk < 11;
SELECT channel, id, sum(sales), sum(returns_) FROM (SELECT 'store' AS channel, concat('s', k) AS id, x AS sales, CAST(0 AS decimal(7, 2)) AS returns_ FROM t UNION ALL SELECT 'web', NULL, 0, q FROM m) x GROUP BY ROLLUP (channel, id);
SELECT g, sum(i) FROM t, a WHERE (t.k = a.k AND region = 'north' AND x BETWEEN 100.00 AND 150.00) OR (t.k = a.k AND region IN ('east', 'west') AND x > 50) GROUP BY g HAVING sum(i) > (50 / 100.0) * (SELECT * FROM (SELECT max(q) FROM m));
SELECT g, sum(x) FROM t, a WHERE t.k = a.k AND (substring(s, 1, 6) IN ('/api/1', '/img/2') OR a.k IN (SELECT k FROM m WHERE q IN (2, 3))) GROUP BY g;
SELECT b.k, b.k, a.k, a.region FROM a, a b WHERE a.k = b.k + 1 ORDER BY a.k, b.k;
SELECT one.g, min(two.g) FROM (SELECT g, g AS same FROM m) one, m two WHERE one.same = two.g GROUP BY one.g;
SELECT c1, c2, count(*) FROM (SELECT region AS c1, region AS c2 FROM r) GROUP BY ROLLUP (c1, c2);
SELECT sum(i * h) AS revenue, year(ts) y, a.region FROM t, a, r WHERE t.k = a.k AND a.region = r.region AND g BETWEEN 'ant' AND 'cat' AND (n = 0 OR n = 1) GROUP BY year(ts), a.region;

-- Logs of a web site.
SELECT k, extract(minute FROM ts) AS m, s, COUNT(*) FROM t GROUP BY k, m, s ORDER BY COUNT(*) DESC, 1, 2, 3 LIMIT 10;
SELECT REGEXP_REPLACE(s, '^/(?:api\.)?([^/]+)/.*$', '\1') AS key, AVG(STRLEN(s)) AS l, COUNT(*) AS c, MIN(s) FROM t WHERE s <> '' GROUP BY key HAVING COUNT(*) > 10;
SELECT 1, s, COUNT(*) AS c FROM t GROUP BY 1, s ORDER BY c DESC, s LIMIT 10 OFFSET 20;
SELECT i, i - 1, i - 2, COUNT(*) AS c, SUM(i + 1), SUM(i + 2) FROM t GROUP BY i, i - 1, i - 2;
SELECT CASE WHEN (h = 1 AND k = 0) THEN s ELSE '' END AS Src, COUNT(*) AS Views FROM t WHERE d >= '2023-11-20' AND s NOT LIKE '%.img.%' AND h IN (-1, 1) GROUP BY Src;
SELECT DATE_TRUNC('minute', ts) AS M, COUNT(*) FROM t GROUP BY DATE_TRUNC('minute', ts) ORDER BY DATE_TRUNC('minute', ts) LIMIT 10 OFFSET 1000;
SELECT AVG(big), COUNT(DISTINCT big), SUM(big) FROM t;

-- What BI tools write.
SELECT "source"."g" AS "g", "source"."count" AS "count" FROM (SELECT "t"."g" AS "g", COUNT(*) AS "count" FROM "t" GROUP BY "t"."g" ORDER BY "t"."g" ASC) AS "source" WHERE "source"."count" > 5 LIMIT 1048575;
SELECT CAST(DATE_TRUNC('week', CAST((ts + INTERVAL '1 day') AS timestamp)) + INTERVAL '-1 day' AS date) AS "ts", SUM(COUNT(*)) OVER (ORDER BY CAST(DATE_TRUNC('week', CAST((ts + INTERVAL '1 day') AS timestamp)) + INTERVAL '-1 day' AS date) ASC ROWS UNBOUNDED PRECEDING) FROM t
GROUP BY CAST(DATE_TRUNC('week', CAST((t.ts + INTERVAL '1 day') AS timestamp)) + INTERVAL '-1 day' AS date);
SELECT (FLOOR(((x - -100.0) / 125.0)) * 125.0) + -100.0 AS x, COUNT(*) FROM t GROUP BY (FLOOR(((t.x - -100.0) / 125.0)) * 125.0) + -100.0 ORDER BY (FLOOR(((t.x - -100.0) / 125.0)) * 125.0) + -100.0 ASC;
SELECT "A - K"."region" AS "A - K__region", CAST(SUM(CASE WHEN b THEN 1 ELSE 0.0 END) AS double) / NULLIF(COUNT(*), 0), PERCENTILE_CONT(0.5) within group (ORDER BY x) FROM t LEFT JOIN a AS "A - K" ON t.k = "A - K".k WHERE (g <> 'ant' OR g IS NULL) AND LOWER(s) LIKE '%api%' GROUP BY 1;
SELECT COALESCE(NULLIF(MOD(CAST(extract(dow from ts) AS integer) + 1, 7), 0), 7) AS day, count(distinct k) FROM t GROUP BY 1;
SELECT TRUE AS "_" FROM t WHERE 1 <> 1 LIMIT 0;
SELECT DATE_TRUNC('month', ts) AS __timestamp, t.g AS g, sum(x) AS "SUM(x)" FROM t JOIN (SELECT g AS g__, sum(x) AS mme_inner__ FROM t GROUP BY g ORDER BY mme_inner__ DESC LIMIT 3) AS series_limit ON t.g = g__
WHERE ts >= TIMESTAMP '2024-01-01 00:00:00.000000' GROUP BY DATE_TRUNC('month', ts), t.g ORDER BY "SUM(x)" DESC LIMIT 10000;
SELECT COUNT(*) AS rowcount FROM (SELECT g FROM (SELECT * FROM t -- a note
) AS virtual_table GROUP BY g LIMIT 50000) AS rowcount_qry;
SELECT * FROM (SELECT *, DENSE_RANK() OVER (ORDER BY z___min_rank) AS z___pivot_row_rank, RANK() OVER (PARTITION BY z__pivot_col_rank ORDER BY z___min_rank) AS z__pivot_col_ordering, CASE WHEN z___min_rank = z___rank THEN 1 ELSE 0 END AS z__is_highest
  FROM (SELECT *, MIN(z___rank) OVER (PARTITION BY "t.g") AS z___min_rank FROM (SELECT *, RANK() OVER (ORDER BY CASE WHEN z__pivot_col_rank = 1 THEN (CASE WHEN "t.count" IS NOT NULL THEN 0 ELSE 1 END) ELSE 2 END, "t.count" DESC, z__pivot_col_rank, "t.g") AS z___rank
    FROM (SELECT *, DENSE_RANK() OVER (ORDER BY CASE WHEN "t.h" IS NULL THEN 1 ELSE 0 END, "t.h") AS z__pivot_col_rank FROM (SELECT t.h AS "t.h", t.g AS "t.g", COUNT(*) AS "t.count" FROM t GROUP BY 1, 2) ww) bb WHERE z__pivot_col_rank <= 16384) aa) xx) zz
WHERE (z__pivot_col_rank <= 50 OR z__is_highest = 1) AND (z___pivot_row_rank <= 500 OR z__pivot_col_ordering = 1);
SELECT region, COALESCE(CAST((SUM(DISTINCT (CAST(FLOOR(COALESCE(v, 0) * (1000000 * 1.0)) AS DECIMAL(38, 0))) + a.k * 1000000007) - SUM(DISTINCT a.k * 1000000007)) AS DOUBLE PRECISION) / CAST((1000000 * 1.0) AS DOUBLE PRECISION), 0) FROM t JOIN a ON a.k = t.k GROUP BY 1;
SELECT (CASE WHEN b THEN 'Yes' ELSE 'No' END), COUNT(CASE WHEN (((ts) >= ((SELECT (DATE_TRUNC('day', TIMESTAMP '2024-06-01 10:00:00') + (-6 || ' day')::INTERVAL))))) THEN 1 ELSE NULL END) FROM t GROUP BY 1 FETCH NEXT 500 ROWS ONLY;
SELECT SUM(1) AS "cnt:t", MIN(g) AS "TEMP(attr:g)(1)" FROM t HAVING (COUNT(1) > 0);
SELECT t.g, sum(x) FROM t INNER JOIN (SELECT g, count(*) n FROM t GROUP BY 1) t0 ON (t.g IS NOT DISTINCT FROM t0.g) CROSS JOIN (SELECT max(ts) latest FROM t HAVING COUNT(1) > 0) t1 WHERE ts > latest - INTERVAL 7 DAY GROUP BY 1;

-- What analysts write.
SELECT day::DATE, coalesce(n, 0) FROM generate_series(DATE '2023-11-10', DATE '2023-11-20', INTERVAL 1 DAY) AS days(day) LEFT JOIN (SELECT d, count(*) n FROM t GROUP BY d) ON d = day;
SELECT d, avg(sum(x)) OVER (ORDER BY d RANGE BETWEEN INTERVAL 6 DAYS PRECEDING AND CURRENT ROW), sum(x) / lag(sum(x)) OVER (ORDER BY d) - 1 FROM t GROUP BY d;
SELECT k, id, count(*) OVER (PARTITION BY k ORDER BY ts RANGE INTERVAL '1 month' PRECEDING), median(x) OVER w, mode(h ORDER BY h) OVER (PARTITION BY k), stddev(i) OVER w FROM t WINDOW w AS (PARTITION BY k ORDER BY id ROWS 4 PRECEDING);
SELECT id, sum(i) OVER (ORDER BY x DESC RANGE BETWEEN 2.5 PRECEDING AND 1 FOLLOWING), percent_rank() OVER (ORDER BY y), cume_dist() OVER (PARTITION BY g ORDER BY x), count(*) OVER (ORDER BY d RANGE 3 PRECEDING) FROM t;
SELECT k, count(DISTINCT visit) FROM (SELECT k, sum(fresh) OVER (PARTITION BY k ORDER BY ts) visit FROM (SELECT k, ts, CASE WHEN ts - lag(ts) OVER (PARTITION BY k ORDER BY ts) > INTERVAL 3 DAY THEN 1 ELSE 0 END fresh FROM t)) GROUP BY k;
WITH firsts AS (SELECT s, min(date_trunc('month', ts)) cohort FROM t GROUP BY s) SELECT cohort, date_diff('month', cohort, ts) age, count(DISTINCT s) FROM t JOIN firsts USING (s) GROUP BY ALL;
SELECT g, k, sum(i) total FROM t GROUP BY g, k QUALIFY row_number() OVER (PARTITION BY g ORDER BY total DESC, k) <= 3;
SELECT a.k, top.id FROM a, LATERAL (SELECT id FROM t WHERE t.k = a.k ORDER BY x DESC, id LIMIT 2) top;
SELECT a.k, top.id FROM a LEFT JOIN LATERAL (SELECT id FROM t WHERE t.k = a.k ORDER BY id LIMIT 1) top ON true;
SELECT id FROM t WHERE (k, x) IN (SELECT k, max(x) FROM t GROUP BY k);
SELECT quartile, min(x), max(x) FROM (SELECT x, ntile(4) OVER (ORDER BY x) quartile FROM t WHERE x IS NOT NULL) GROUP BY 1;
SELECT band.name, count(t.id) FROM (VALUES ('low', 0, 100), ('high', 100, 1000)) band(name, lo, hi) LEFT JOIN t ON x >= lo AND x < hi GROUP BY 1;
SELECT k, first(g ORDER BY ts), arg_max(s, ts), string_agg(DISTINCT g, ', ' ORDER BY g), regr_slope(x, epoch(ts)) FROM t GROUP BY k;
SELECT n, string_agg(region, '>') OVER (ORDER BY n), first(region) OVER (ORDER BY n DESC), arg_max(n, region) OVER (ORDER BY n ROWS 1 PRECEDING), sum(n) FILTER (WHERE n > 1) OVER () FROM r;
SELECT k, sum(x) AS total, total / count(*) AS mean FROM t GROUP BY k HAVING total > ALL (SELECT v * 3000 FROM a WHERE v IS NOT NULL) ORDER BY mean;
WITH priced AS MATERIALIZED (SELECT k, CAST(x AS DECIMAL(12, 2)) p FROM t) SELECT k, sum(p), avg(p), max(p), sum(p * (1 - 0.05)), sum(sum(p)) OVER (ORDER BY k), stddev(p) FROM priced GROUP BY k;
FROM r SELECT region, n ORDER BY ALL;
SELECT * FROM r NATURAL FULL JOIN (SELECT DISTINCT region FROM a);
SELECT * FROM r UNION ALL BY NAME SELECT k AS n, v FROM a;
