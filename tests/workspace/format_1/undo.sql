PRAGMA user_version = 1;
CREATE TABLE changes (id INTEGER PRIMARY KEY AUTOINCREMENT, time, run, folder, name, change);
CREATE TABLE copies (id INTEGER PRIMARY KEY, time, data);
INSERT INTO changes VALUES (1, 1798872000.0, 'r', CAST('{root}' AS BLOB), CAST('a.txt' AS BLOB), '{"name": "a.txt",
 "before": "cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4",
 "after": ["11507a0e2f5e69d5dfa40a62a1bd7b6ee57e6bcd85c67c9b8431b36fff21c437"],
 "moved_to": null, "mode": 420, "link": "", "marked": false}');
INSERT INTO copies VALUES (1, 1798872000.0, CAST('old' AS BLOB));
