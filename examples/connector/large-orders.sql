-- Copies the large orders from one spool to another, each exactly once:
--   asof run examples/connector/large-orders.sql --var OUT=/tmp/large --state /tmp/large-state
CREATE TABLE orders (id BIGINT, amount DECIMAL(10, 2))
WITH ('connector' = './spool.mjs', 'path' = 'orders');

CREATE TABLE large (id BIGINT, amount DECIMAL(10, 2))
WITH ('connector' = './spool.mjs', 'path' = '${OUT}');

INSERT INTO large SELECT * FROM orders WHERE amount >= 100;
