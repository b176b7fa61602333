-- The tables of the join benchmark: a year of a shop's orders, with n items in all.
-- A few products, stores and customers have most of the sales, and amounts have a long tail.
-- Every value is a function of the row number, so one DuckDB version always gives the same tables.
-- Use: duckdb orders.duckdb -cmd "SET VARIABLE n = 30000000" -f orders.sql
CREATE OR REPLACE TEMP MACRO unit(i, salt) AS (hash(hash(i * 256 + salt))::DOUBLE + 1) / 1.8446744073709556e19;
CREATE OR REPLACE TEMP MACRO gauss(i, salt) AS sqrt(-2 * ln(unit(i, salt))) * cos(2 * pi() * unit(i, salt + 100));
CREATE OR REPLACE TEMP MACRO zipf(i, salt, n) AS floor(pow(n + 1, unit(i, salt)))::INTEGER;
-- Milder than zipf, which on both sides of a join would give trillions of pairs.
CREATE OR REPLACE TEMP MACRO lean(i, salt, n) AS 1 + floor(n * pow(unit(i, salt), 1.5))::INTEGER;
SET VARIABLE orders = getvariable('n') // 4;
SET VARIABLE customers = getvariable('n') // 100;
SET VARIABLE products = getvariable('n') // 1500;
SET VARIABLE stores = least(400, getvariable('products'));

CREATE OR REPLACE TABLE stores AS
SELECT
    i::INTEGER AS store_id,
    ['north', 'south', 'east', 'west', 'centre'][zipf(i, 1, 5)] AS region
FROM range(1, getvariable('stores') + 1) AS r(i);

CREATE OR REPLACE TABLE products AS
SELECT
    i::INTEGER AS product_id,
    'category_' || lpad(zipf(i, 2, 12)::VARCHAR, 2, '0') AS category
FROM range(1, getvariable('products') + 1) AS r(i);

CREATE OR REPLACE TABLE customers AS
SELECT
    i::INTEGER AS customer_id,
    ['consumer', 'small business', 'corporate', 'education', 'government'][zipf(i, 3, 5)] AS segment
FROM range(1, getvariable('customers') + 1) AS r(i);

-- Guests, who place 3% of the orders, have no customer_id.
CREATE OR REPLACE TABLE orders AS
SELECT
    i AS order_id,
    DATE '2025-01-01' + (i * 365 // getvariable('orders'))::INTEGER AS ordered,
    CASE WHEN unit(i, 4) >= 0.03 THEN lean(i, 5, getvariable('customers')) END AS customer_id,
    ['web', 'app', 'phone'][zipf(i, 6, 3)] AS channel,
    round(exp(1.5 + 0.6 * gauss(i, 7)), 2) AS shipping
FROM range(getvariable('orders')) AS r(i);

-- Each 32 items are shared unevenly among eight orders.
CREATE OR REPLACE TABLE items AS
SELECT
    order_id, product_id, zipf(order_id, 8, getvariable('stores')) AS store_id, quantity,
    round(quantity * exp(3 + 0.8 * gauss(product_id, 9) + 0.3 * gauss(i, 10)), 2) AS amount,
    unit(i, 11) < 0.05 AS returned
FROM (
    SELECT
        i, (i // 32 * 8 + zipf(i, 12, 8) - 1) % getvariable('orders') AS order_id,
        zipf(i, 13, getvariable('products')) AS product_id, zipf(i, 14, 6) AS quantity
    FROM range(getvariable('n')) AS r(i)
);

-- The most reviewed products are not the best sellers.
CREATE OR REPLACE TABLE reviews AS
SELECT
    getvariable('products') + 1 - lean(i, 15, getvariable('products')) AS product_id,
    lean(i, 16, getvariable('customers')) AS customer_id,
    6 - zipf(i, 17, 5) AS stars
FROM range(getvariable('n') // 30) AS r(i);

-- The star, joined beforehand.
CREATE OR REPLACE TABLE sales AS
SELECT items.*, category, region FROM items JOIN products USING (product_id) JOIN stores USING (store_id);
