-- The session record of one project. model.py explains the columns.
-- Names are blobs, because a file name need not be valid UTF-8.
CREATE TABLE versions (
    name BLOB, kind TEXT, content TEXT, mode INT, inode INT, size INT, mtime INT, ctime INT,
    committed INT, in_git INT, pending INT, shared INT, problem TEXT, sample TEXT,
    born INT, ended INT, made_by INT, ended_by INT, session TEXT, turn INT, id INTEGER PRIMARY KEY
);
CREATE INDEX versions_by_name ON versions (name, ended);
CREATE INDEX versions_by_content ON versions (content);
CREATE INDEX versions_by_birth ON versions (born) WHERE born > 0;
CREATE INDEX versions_by_end ON versions (ended) WHERE ended IS NOT NULL;
CREATE INDEX versions_pending ON versions (id) WHERE pending AND ended IS NULL;
CREATE INDEX versions_to_poll ON versions (id)
    WHERE ended IS NULL AND kind = 'file' AND (shared OR NOT committed);
CREATE INDEX versions_in_git ON versions (kind) WHERE ended IS NULL AND kind IN ('ref', 'staged');

CREATE TABLE checkpoints (
    id TEXT, created REAL, head TEXT, branch TEXT, call INT, number INTEGER PRIMARY KEY
);
CREATE INDEX checkpoints_by_id ON checkpoints (id);

CREATE TABLE calls (
    session TEXT, state TEXT, turn INT, started REAL, checkpoint INT, details TEXT,
    id INTEGER PRIMARY KEY AUTOINCREMENT
);
CREATE INDEX calls_by_checkpoint ON calls (checkpoint);
CREATE INDEX calls_unfinished ON calls (state) WHERE state != 'finished';

CREATE TABLE turns (
    session TEXT, host TEXT, started REAL, last_active REAL, checkpoint INT, is_over INT,
    outside TEXT, id INTEGER PRIMARY KEY AUTOINCREMENT
);
CREATE INDEX turns_by_session ON turns (session);

CREATE TABLE losses (
    version INTEGER PRIMARY KEY, how TEXT, call INT, checkpoint INT, weight INT, told INT,
    restored INT
);
CREATE INDEX losses_by_checkpoint ON losses (checkpoint);
CREATE INDEX losses_untold ON losses (call) WHERE weight = 2 AND NOT told;

-- Small contents are compressed in `data`. Larger ones are files, and `data` is NULL.
CREATE TABLE contents (key TEXT PRIMARY KEY, size INT, data BLOB);
-- The files of each repository's HEAD.
CREATE TABLE head_files (name BLOB PRIMARY KEY, blob TEXT) WITHOUT ROWID;
-- The commits and stashes that hold only one turn's own work.
CREATE TABLE own_commits (id TEXT PRIMARY KEY, call INT) WITHOUT ROWID;
-- The files that another plugin handed over, until they have been looked at again.
CREATE TABLE handed_over (name BLOB PRIMARY KEY, command TEXT, time REAL) WITHOUT ROWID;
-- Single values, as JSON.
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
