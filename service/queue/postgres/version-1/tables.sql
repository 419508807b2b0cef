-- What is stored. A `bigint` time is in milliseconds since 1970 by a node's clock, and a `timestamptz` is by
-- the server's.

CREATE TABLE tidepool_jobs (
  sequence    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  id          text COLLATE "C" NOT NULL UNIQUE,
  state       text COLLATE "C" NOT NULL,
  form        integer NOT NULL,
  created_at  bigint NOT NULL,
  finished_at bigint,
  document    text NOT NULL
);
CREATE INDEX tidepool_jobs_by_state ON tidepool_jobs (state, sequence);
CREATE INDEX tidepool_jobs_by_creation ON tidepool_jobs (created_at);
CREATE INDEX tidepool_jobs_by_end ON tidepool_jobs (finished_at) WHERE finished_at IS NOT NULL;

-- A name and its value are one column, so that the planner can tell a rare pair from a common one.
CREATE FUNCTION tidepool_label(name bytea, value bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
  RETURN sha256(sha256(name) || value);

CREATE TABLE tidepool_labels (
  label    bytea NOT NULL,
  sequence bigint NOT NULL REFERENCES tidepool_jobs ON DELETE CASCADE,
  PRIMARY KEY (label, sequence)
);
CREATE INDEX tidepool_labels_by_job ON tidepool_labels (sequence);

CREATE TABLE tidepool_idempotency_keys (
  sequence bigint PRIMARY KEY REFERENCES tidepool_jobs ON DELETE CASCADE,
  key      bytea NOT NULL UNIQUE,
  request  bytea NOT NULL
);

-- One row. It stays locked from an event to its commit, so events appear in the order of their ids.
CREATE TABLE tidepool_counters (
  single     boolean PRIMARY KEY DEFAULT true CHECK (single),
  last_event bigint NOT NULL DEFAULT 0,
  queued     bigint NOT NULL DEFAULT 0,
  -- The latest time at which a job was created, and the most by which a job's was before that of an earlier
  -- one. Within that, a time is a place in the sequence.
  newest     bigint,
  disorder   bigint NOT NULL DEFAULT 0
) WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = off);
INSERT INTO tidepool_counters DEFAULT VALUES;

-- Those who wait for this lock are woken one by one. Waiting for the row would wake them all at each commit.
CREATE FUNCTION tidepool_lock_counters() RETURNS void LANGUAGE sql
  RETURN pg_advisory_xact_lock(x'54696465'::integer, 'tidepool_counters'::regclass::integer);

CREATE TABLE tidepool_events (
  id     bigint PRIMARY KEY,
  type   text NOT NULL,
  time   bigint NOT NULL,
  job_id text NOT NULL,
  job    text NOT NULL
);

-- The event is copied here while the call is owed.
CREATE TABLE tidepool_webhooks (
  job_id          text COLLATE "C" PRIMARY KEY,
  url             bytea NOT NULL,
  state           text NOT NULL DEFAULT 'waiting',
  attempts        bigint NOT NULL DEFAULT 0,
  last_error      bytea NOT NULL DEFAULT '',
  next_attempt_at bigint,
  reserved_until  timestamptz NOT NULL DEFAULT '-infinity',
  event_id        bigint,
  event_type      text,
  event_time      bigint,
  event_job       text
);
CREATE INDEX tidepool_webhooks_by_next_attempt ON tidepool_webhooks (next_attempt_at)
  WHERE next_attempt_at IS NOT NULL;

CREATE FUNCTION tidepool_drop_webhook() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM tidepool_webhooks WHERE job_id = old.id AND state <> 'pending';
  RETURN NULL;
END $$;
CREATE TRIGGER tidepool_webhooks_go_with_their_jobs AFTER DELETE ON tidepool_jobs
  FOR EACH ROW EXECUTE FUNCTION tidepool_drop_webhook();

-- The unfinished jobs. Each claim leaves a dead entry at the head of an index, so it is vacuumed early.
CREATE TABLE tidepool_queue (
  sequence     bigint PRIMARY KEY,
  id           text COLLATE "C" NOT NULL UNIQUE,
  state        text NOT NULL,
  -- Minus the priority, so that the line is in ascending order of this and the sequence.
  rank         bigint NOT NULL,
  created_at   bigint NOT NULL,
  engine       text NOT NULL,
  host_floor   bigint NOT NULL,
  device_floor bigint NOT NULL,
  assessments  jsonb NOT NULL DEFAULT '{}',
  -- Jobs of one shape suit the same offers.
  shape        bigint GENERATED ALWAYS AS (hashtextextended(
                 engine || ' ' || host_floor::text || ' ' || device_floor::text,
                 jsonb_hash_extended(assessments, 0))) STORED,
  -- Counts the writes of the job's document.
  revision     bigint NOT NULL DEFAULT 0,
  cancelling   boolean NOT NULL DEFAULT false,
  node         text COLLATE "C",
  claim        bigint NOT NULL DEFAULT 0,
  -- '-infinity' once the node has started again.
  lease_until  timestamptz,
  -- Of the holder's latest write.
  turn         bigint,
  news         bytea
) WITH (fillfactor = 80, vacuum_index_cleanup = on, vacuum_truncate = off, autovacuum_vacuum_cost_delay = 0,
        autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX tidepool_queue_in_line ON tidepool_queue (rank, sequence)
  WHERE node IS NULL AND state = 'queued';
CREATE INDEX tidepool_queue_by_shape ON tidepool_queue (shape, rank, sequence)
  WHERE node IS NULL AND state = 'queued';
CREATE INDEX tidepool_queue_by_node ON tidepool_queue (node) WHERE node IS NOT NULL;

-- The outputs of unfinished jobs, which are whole, and the folders that they are in.
CREATE TABLE tidepool_paths (
  hash     bytea NOT NULL,
  whole    boolean NOT NULL,
  sequence bigint NOT NULL REFERENCES tidepool_queue ON DELETE CASCADE,
  PRIMARY KEY (hash, whole, sequence)
);
CREATE INDEX tidepool_paths_by_job ON tidepool_paths (sequence);

CREATE TABLE tidepool_nodes (
  name        text COLLATE "C" PRIMARY KEY,
  instance    bytea NOT NULL,
  report      bytea NOT NULL,
  drained     boolean NOT NULL DEFAULT false,
  seen_at     timestamptz NOT NULL,
  alive_until timestamptz NOT NULL,
  -- When it was last heard again after its heartbeat had run out.
  back_at     timestamptz NOT NULL DEFAULT '-infinity'
) WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = off);

CREATE VIEW tidepool_members AS
  SELECT * FROM tidepool_nodes WHERE seen_at > now() - interval '1 hour';

-- The limits make these lookups. Joins that were planned for an empty queue would read all of a long one.
CREATE VIEW tidepool_records AS
  SELECT url, w.state AS webhook_state, attempts, last_error, next_attempt_at,
         j.id, document, j.sequence, j.state, form, cancelling, claim, revision
  FROM tidepool_jobs j
    LEFT JOIN LATERAL (SELECT * FROM tidepool_webhooks WHERE job_id = j.id LIMIT 1) w ON true
    LEFT JOIN LATERAL (SELECT * FROM tidepool_queue WHERE sequence = j.sequence LIMIT 1) q ON true;

-- A job as a node writes it. Events have what is `shown`, which is NULL if it is the same as the document.
CREATE TYPE tidepool_record AS (
  id text, state text, document text, shown text, form integer, created_at bigint, finished_at bigint,
  priority bigint, engine text, host_floor bigint, device_floor bigint, written_at bigint);

-- Places in the sequence: before every job created since a time, and after every job created before it.
CREATE FUNCTION tidepool_place_before(since bigint) RETURNS bigint LANGUAGE sql STABLE RETURN coalesce((
  SELECT sequence FROM tidepool_jobs WHERE created_at < since - (SELECT disorder FROM tidepool_counters)
  ORDER BY created_at DESC LIMIT 1), 0);
CREATE FUNCTION tidepool_place_after(until bigint) RETURNS bigint LANGUAGE sql STABLE RETURN coalesce((
  SELECT sequence FROM tidepool_jobs WHERE created_at >= until + (SELECT disorder FROM tidepool_counters)
  ORDER BY created_at LIMIT 1), 9223372036854775807);
