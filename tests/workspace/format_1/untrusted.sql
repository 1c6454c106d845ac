PRAGMA user_version = 1;
CREATE TABLE marks (folded BLOB, path BLOB, cover TEXT, PRIMARY KEY (folded, path, cover)) WITHOUT ROWID;
INSERT INTO marks VALUES (CAST('{folded}/page.txt' AS BLOB), CAST('{root}/page.txt' AS BLOB), '');
