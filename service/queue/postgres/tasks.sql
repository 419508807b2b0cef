-- The tasks of unfinished jobs, new in version 3. Each claim leaves a dead entry at the head of an index, so the
-- table is vacuumed early.
CREATE TABLE tidepool_tasks (
  id           text COLLATE "C" NOT NULL,
  number       integer NOT NULL DEFAULT 0,
  state        text NOT NULL DEFAULT 'queued',
  sequence     bigint NOT NULL,
  -- Minus the priority, so that the line is in ascending order of this, the sequence and the number.
  rank         bigint NOT NULL,
  created_at   bigint NOT NULL,
  engine       text COLLATE "C" NOT NULL,
  host_floor   bigint NOT NULL,
  device_floor bigint NOT NULL,
  gpu          text COLLATE "C" NOT NULL DEFAULT '',
  integrated   integer NOT NULL DEFAULT 0,
  assessments  text COLLATE "C" NOT NULL DEFAULT '{}',
  shape        bigint GENERATED ALWAYS AS (hashtextextended(
                 engine || ' ' || host_floor::text || ' ' || device_floor::text || ' ' || gpu || assessments, 0)) STORED,
  cancelling   integer NOT NULL DEFAULT 0,
  node         text COLLATE "C",
  claim        bigint NOT NULL DEFAULT 0,
  -- '-infinity' once the holder has restarted.
  lease_until  timestamptz,
  -- Orders the holder's writes.
  turn         bigint,
  progress     text,
  PRIMARY KEY (id, number)
) WITH (fillfactor = 80, vacuum_index_cleanup = on, vacuum_truncate = off, autovacuum_vacuum_cost_delay = 0,
        autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
CREATE INDEX tidepool_tasks_in_line ON tidepool_tasks (rank, sequence, number) WHERE node IS NULL;
CREATE INDEX tidepool_tasks_by_shape ON tidepool_tasks (shape, rank, sequence, number) WHERE node IS NULL;
CREATE INDEX tidepool_tasks_by_node ON tidepool_tasks (node) WHERE node IS NOT NULL;
