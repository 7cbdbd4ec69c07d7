BEGIN TRANSACTION;
CREATE TABLE calls (
    session TEXT, state TEXT, turn INT, started REAL, checkpoint INT, details TEXT,
    id INTEGER PRIMARY KEY AUTOINCREMENT
);
INSERT INTO "calls" VALUES('session-1','finished',1,1.79890954423850846287e+09,1,'{"command": "make tidy", "host": "", "agent": "", "tool_id": "", "key": "d8dbb4372180ab8d", "named": {}, "is_precise": false, "is_shell": true, "runs_git": false, "applies_stash": false, "is_undo": false}',1);
CREATE TABLE checkpoints (
    id TEXT, created REAL, head TEXT, branch TEXT, call INT, number INTEGER PRIMARY KEY
);
INSERT INTO "checkpoints" VALUES('0e4cdf39',1.79890954423844599721e+09,NULL,NULL,1,1);
INSERT INTO "checkpoints" VALUES('ebbf6f62',1.79890954450541019436e+09,NULL,NULL,NULL,2);
CREATE TABLE contents (key TEXT PRIMARY KEY, size INT, data BLOB);
INSERT INTO "contents" VALUES('68c1cc93043ae07e04391baa3235afea3d4a8219',22,X'78012BC94855C8CFCBA95448CE2FA8E4020027640509');
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
INSERT INTO "facts" VALUES('bytes','22');
INSERT INTO "facts" VALUES('mirrors_pruned','1798909544.238724');
INSERT INTO "facts" VALUES('pruned','[1798909544.2389567, 22]');
INSERT INTO "facts" VALUES('scanned','true');
CREATE TABLE handed_over (name BLOB PRIMARY KEY, command TEXT, time REAL) WITHOUT ROWID;
CREATE TABLE head_files (name BLOB PRIMARY KEY, blob TEXT) WITHOUT ROWID;
CREATE TABLE losses (
    version INTEGER PRIMARY KEY, how TEXT, call INT, checkpoint INT, weight INT, told INT,
    restored INT
);
INSERT INTO "losses" VALUES(1,'deleted',1,1,2,1,0);
CREATE TABLE own_commits (id TEXT PRIMARY KEY, call INT) WITHOUT ROWID;
CREATE TABLE turns (
    session TEXT, host TEXT, started REAL, last_active REAL, checkpoint INT, is_over INT,
    outside TEXT, id INTEGER PRIMARY KEY AUTOINCREMENT
);
INSERT INTO "turns" VALUES('session-1','',1.79890954423850846287e+09,1.79890954423850846287e+09,1,0,'[]',1);
CREATE TABLE versions (
    name BLOB, kind TEXT, content TEXT, mode INT, inode INT, size INT, mtime INT, ctime INT,
    committed INT, in_git INT, pending INT, shared INT, problem TEXT, sample TEXT,
    born INT, ended INT, made_by INT, ended_by INT, session TEXT, turn INT, id INTEGER PRIMARY KEY
);
INSERT INTO "versions" VALUES(X'6E6F7465732E6D64','file','68c1cc93043ae07e04391baa3235afea3d4a8219',33188,6112673,14,1798909543069108329,1798909543069108329,0,0,0,0,'','',0,2,NULL,1,'',NULL,1);
CREATE INDEX versions_by_name ON versions (name, ended);
CREATE INDEX versions_by_content ON versions (content);
CREATE INDEX versions_by_birth ON versions (born) WHERE born > 0;
CREATE INDEX versions_by_end ON versions (ended) WHERE ended IS NOT NULL;
CREATE INDEX versions_pending ON versions (id) WHERE pending AND ended IS NULL;
CREATE INDEX versions_to_poll ON versions (id)
    WHERE ended IS NULL AND kind = 'file' AND (shared OR NOT committed);
CREATE INDEX versions_in_git ON versions (kind) WHERE ended IS NULL AND kind IN ('ref', 'staged');
CREATE INDEX checkpoints_by_id ON checkpoints (id);
CREATE INDEX calls_by_checkpoint ON calls (checkpoint);
CREATE INDEX calls_unfinished ON calls (state) WHERE state != 'finished';
CREATE INDEX turns_by_session ON turns (session);
CREATE INDEX losses_by_checkpoint ON losses (checkpoint);
CREATE INDEX losses_untold ON losses (call) WHERE weight = 2 AND NOT told;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',1);
INSERT INTO "sqlite_sequence" VALUES('calls',1);
COMMIT;
PRAGMA user_version = 2;
