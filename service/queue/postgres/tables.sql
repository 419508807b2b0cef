-- The tables of a new database, apart from those in tasks.sql. A `bigint` time is in milliseconds since 1970 by a
-- node's clock, and a `timestamptz` is by the server's clock.

CREATE TABLE tidepool_jobs (
  sequence      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  id            text COLLATE "C" NOT NULL UNIQUE,
  state         text COLLATE "C" NOT NULL,
  reply_version integer NOT NULL,
  created_at    bigint NOT NULL,
  finished_at   bigint,
  -- The stored form.
  document      text NOT NULL,
  -- A finished job's API JSON, cached for lists.
  reply         text
);
CREATE INDEX tidepool_jobs_by_state ON tidepool_jobs (state, sequence);
CREATE INDEX tidepool_jobs_by_creation ON tidepool_jobs (created_at);
CREATE INDEX tidepool_jobs_by_end ON tidepool_jobs (finished_at) WHERE finished_at IS NOT NULL;

-- A name and its value are hashed into one column, so that the planner can tell a rare pair from a common one.
CREATE TABLE tidepool_labels (
  label    bytea NOT NULL,
  sequence bigint NOT NULL REFERENCES tidepool_jobs ON DELETE CASCADE,
  PRIMARY KEY (label, sequence)
);
CREATE INDEX tidepool_labels_by_job ON tidepool_labels (sequence);

CREATE TABLE tidepool_idempotency_keys (
  sequence     bigint PRIMARY KEY REFERENCES tidepool_jobs ON DELETE CASCADE,
  key          bytea NOT NULL UNIQUE,
  request_hash bytea NOT NULL
);

-- The hashes of unfinished jobs' outputs, which are `whole`, and of the folders above them.
CREATE TABLE tidepool_paths (
  hash     bytea NOT NULL,
  whole    boolean NOT NULL,
  sequence bigint NOT NULL,
  PRIMARY KEY (hash, whole, sequence)
);
CREATE INDEX tidepool_paths_by_job ON tidepool_paths (sequence);

-- Has one row, which stays locked from an event until its commit, so events appear in the order of their ids.
CREATE TABLE tidepool_counters (
  single     boolean PRIMARY KEY DEFAULT true CHECK (single),
  last_event bigint NOT NULL DEFAULT 0,
  queued     bigint NOT NULL DEFAULT 0,
  -- The latest creation time of any job, and the most by which a job's time was before that of an earlier job.
  -- Within that error, a time can be converted to a sequence number.
  newest     bigint,
  disorder   bigint NOT NULL DEFAULT 0
) WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = off);
INSERT INTO tidepool_counters DEFAULT VALUES;

CREATE TABLE tidepool_events (
  id     bigint PRIMARY KEY,
  type   text NOT NULL,
  time   bigint NOT NULL,
  job_id text NOT NULL,
  job    text NOT NULL
);

-- The event is copied here while the call is pending, since the call may outlast both the event and the job.
CREATE TABLE tidepool_webhooks (
  job_id          text COLLATE "C" PRIMARY KEY,
  url             bytea NOT NULL,
  state           text NOT NULL DEFAULT 'waiting',
  attempts        bigint NOT NULL DEFAULT 0,
  last_error      bytea NOT NULL DEFAULT '',
  next_attempt_at bigint,
  lease_until     timestamptz NOT NULL DEFAULT '-infinity',
  event_id        bigint,
  event_type      text,
  event_time      bigint,
  event_job       text
);
CREATE INDEX tidepool_webhooks_by_next_attempt ON tidepool_webhooks (next_attempt_at)
  WHERE next_attempt_at IS NOT NULL;

CREATE TABLE tidepool_nodes (
  name        text COLLATE "C" PRIMARY KEY,
  instance    bytea NOT NULL,
  report      bytea NOT NULL,
  drained     boolean NOT NULL DEFAULT false,
  seen_at     timestamptz NOT NULL,
  alive_until timestamptz NOT NULL,
  -- When the node last came back after its heartbeat had expired.
  back_at     timestamptz NOT NULL DEFAULT '-infinity'
) WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = off);
