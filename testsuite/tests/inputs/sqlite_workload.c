// crate: libsqlite3-sys 0.35.0
// sources: sqlite3/sqlite3.c
// include: sqlite3
// flags: -DSQLITE_ENABLE_MATH_FUNCTIONS -DSQLITE_ENABLE_FTS5 -DSQLITE_ENABLE_RTREE
#include <stdio.h>

#include "sqlite3.h"

static const char workload[] =
    "PRAGMA journal_mode = WAL;"
    "CREATE TABLE item(id INTEGER PRIMARY KEY, kind INT, name TEXT COLLATE NOCASE, price REAL, data BLOB);"
    "WITH RECURSIVE n(i, x) AS (SELECT 1, 7 UNION ALL SELECT i + 1, x * 48271 % 2147483647 FROM n WHERE i < 4000)"
    " INSERT INTO item SELECT i, x % 17, printf('%c%x word%d', 65 + x % 26, x, x % 50), x % 9999 / 8.0,"
    " zeroblob(x % 900) FROM n;"
    "CREATE INDEX by_name ON item(name, price DESC);"
    "CREATE TABLE log(id, change);"
    "CREATE TRIGGER audit AFTER UPDATE ON item BEGIN INSERT INTO log VALUES(new.id, new.price - old.price); END;"
    "BEGIN; UPDATE item SET price = price * 1.5 WHERE kind IN (3, 5); SAVEPOINT s; DELETE FROM item; ROLLBACK TO s;"
    "DELETE FROM item WHERE id % 7 = 0; COMMIT; ANALYZE;"
    "SELECT kind, count(*), sum(price), round(avg(length(data)), 3), min(name), max(name) FROM item GROUP BY kind;"
    "SELECT count(*), total(change) FROM item JOIN log USING (id) WHERE name LIKE '%a%word1_';"
    "SELECT id, rank() OVER w, sum(price) OVER w FROM item WINDOW w AS (PARTITION BY kind ORDER BY name) LIMIT 20;"
    "SELECT a.kind, count(*) FROM item a JOIN item b ON a.price = b.price AND a.id < b.id GROUP BY 1 ORDER BY 2, 1;"
    "SELECT json_group_array(json_object('id', id, 'p', price)) ->> '$[3]' FROM item WHERE name GLOB 'Q*';"
    "SELECT 9223372036854775807 + 1, -7 / 2, 1 << 62, 1e300 * 10, CAST('12abc' AS INT), hex('é'), sqrt(2), 0.1 + 0.2;"
    "SELECT date('2000-02-28', '+2 days'), strftime('%j %s', '1999-12-31 23:59:59'), printf('%,d %.3e', 1e7, 1.5);"
    "CREATE VIRTUAL TABLE search USING fts5(name); INSERT INTO search SELECT name FROM item;"
    "SELECT count(*) FROM search WHERE search MATCH 'word1* NOT word12';"
    "CREATE VIRTUAL TABLE box USING rtree(id, low, high); INSERT INTO box SELECT id, price, price + kind FROM item;"
    "SELECT count(*), sum(id) FROM box WHERE low > 100 AND high < 400;"
    "VACUUM; PRAGMA integrity_check;";

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *db;
  remove("workload.db");
  if (sqlite3_open("workload.db", &db) || sqlite3_exec(db, workload, print_row, NULL, NULL)) {
    puts(sqlite3_errmsg(db));
    return 1;
  }
  return sqlite3_close(db);
}
