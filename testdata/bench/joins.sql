-- One query a line, over the tables of orders.sql: two stars, each also on the pre-joined table,
-- the chain, a many-to-many join and a many-to-many chain.
SELECT p.category, sum(i.amount) FROM items i JOIN products p ON p.product_id = i.product_id JOIN stores s ON s.store_id = i.store_id WHERE s.region = 'north' GROUP BY p.category;
SELECT category, sum(amount) FROM sales WHERE region = 'north' GROUP BY category;
SELECT s.region, sum(i.amount) FROM items i JOIN products p ON p.product_id = i.product_id JOIN stores s ON s.store_id = i.store_id WHERE p.category = 'category_01' GROUP BY s.region;
SELECT region, sum(amount) FROM sales WHERE category = 'category_01' GROUP BY region;
SELECT c.segment, sum(i.amount) FROM items i JOIN orders o ON o.order_id = i.order_id JOIN customers c ON c.customer_id = o.customer_id WHERE o.channel = 'web' GROUP BY c.segment;
SELECT r.stars, count(*), sum(i.amount) FROM items i JOIN reviews r ON r.product_id = i.product_id WHERE i.returned GROUP BY r.stars;
SELECT sum(o.shipping) FROM items i JOIN reviews r ON r.product_id = i.product_id JOIN orders o ON o.customer_id = r.customer_id WHERE i.returned AND r.stars = 1;
