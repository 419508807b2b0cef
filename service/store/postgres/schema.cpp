#include "service/store/postgres/schema.h"

#include <array>

#include <fmt/core.h>

#include "service/jobs/errors.h"

namespace tidepool::store {
namespace {

/// "Tidepool", as the key of an advisory lock.
constexpr std::int64_t migration_lock = 0x54696465706f6f6c;

/// Step N takes a schema from version N to N + 1. Add steps; never change one that was released.
///
/// A `bigint` time is in milliseconds since 1970 by a node's clock, and a `timestamptz` is by the server's.
/// Each write is one statement, so no lock outlasts it. Rows are locked in this order: a node, the queue, a
/// job, the counters. A function that can refuse returns the code of the error, and otherwise NULL.
constexpr std::array migrations{R"sql(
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

CREATE FUNCTION tidepool_is_final(state text) RETURNS boolean LANGUAGE sql IMMUTABLE
  RETURN state NOT IN ('queued', 'running');

CREATE FUNCTION tidepool_announce(what text, job tidepool_record, queued_change integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  event tidepool_events := ROW(0, 'job.' || what, job.written_at, job.id, coalesce(job.shown, job.document));
BEGIN
  PERFORM tidepool_lock_counters();
  UPDATE tidepool_counters SET last_event = last_event + 1, queued = queued + queued_change WHERE single
    RETURNING last_event INTO STRICT event.id;
  INSERT INTO tidepool_events VALUES (event.*);
  DELETE FROM tidepool_events WHERE id = event.id - 10000;
  IF what <> 'deleted' AND tidepool_is_final(what) THEN
    UPDATE tidepool_webhooks SET state = 'pending', next_attempt_at = event.time, event_id = event.id,
        event_type = event.type, event_time = event.time, event_job = event.job
      WHERE job_id = event.job_id;
    IF FOUND THEN
      NOTIFY tidepool, 'delivery';
    END IF;
  END IF;
END $$;

-- Each output, and each folder above it, is given as the output's place in `outputs` and a length.
CREATE FUNCTION tidepool_paths_of(outputs bytea[], places integer[], lengths integer[])
RETURNS TABLE (place integer, hash bytea, whole boolean) LANGUAGE sql IMMUTABLE AS $$
  SELECT place, sha256(substr(outputs[place + 1], 1, size)), size = length(outputs[place + 1])
  FROM unnest(places, lengths) AS given (place, size)
$$;

CREATE FUNCTION tidepool_insert(
  job tidepool_record, label_names bytea[], label_values bytea[], new_key bytea, new_request bytea,
  webhook bytea, max_queued bigint, outputs bytea[], places integer[], lengths integer[],
  OUT refusal text, OUT other_id text, OUT other_state text, OUT output integer)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  waiting bigint;
  added bigint;
BEGIN
  -- One job is inserted at a time. It waits for no other row, so it may take this lock out of order.
  PERFORM tidepool_lock_counters();
  SELECT queued INTO waiting FROM tidepool_counters WHERE single;
  IF EXISTS (SELECT FROM tidepool_jobs WHERE id = job.id) THEN
    refusal := 'repeated';
    RETURN;
  END IF;
  SELECT 'idempotency_conflict', (SELECT id FROM tidepool_jobs WHERE sequence = k.sequence)
    INTO refusal, other_id FROM tidepool_idempotency_keys k WHERE key = new_key;
  IF FOUND THEN
    RETURN;
  END IF;
  IF waiting >= max_queued THEN
    refusal := 'queue_full';
    RETURN;
  END IF;
  SELECT 'output_conflict', holder.id, holder.state, mine.place INTO refusal, other_id, other_state, output
    FROM tidepool_paths_of(outputs, places, lengths) mine,
      LATERAL (SELECT sequence FROM tidepool_paths WHERE hash = mine.hash AND whole >= (NOT mine.whole)
               ORDER BY whole, sequence LIMIT 1) theirs,
      LATERAL (SELECT id, state FROM tidepool_queue WHERE sequence = theirs.sequence LIMIT 1) holder
    ORDER BY theirs.sequence, mine.place LIMIT 1;
  IF FOUND THEN
    RETURN;
  END IF;

  INSERT INTO tidepool_jobs (id, state, form, created_at, finished_at, document)
    VALUES (job.id, job.state, job.form, job.created_at, job.finished_at, job.document)
    RETURNING sequence INTO added;
  UPDATE tidepool_counters
    SET newest = greatest(newest, job.created_at), disorder = greatest(disorder, newest - job.created_at)
    WHERE single;
  INSERT INTO tidepool_labels
    SELECT tidepool_label(name, value), added FROM unnest(label_names, label_values) AS given (name, value);
  IF new_key IS NOT NULL THEN
    INSERT INTO tidepool_idempotency_keys VALUES (added, new_key, new_request);
  END IF;
  IF webhook IS NOT NULL THEN
    INSERT INTO tidepool_webhooks (job_id, url) VALUES (job.id, webhook);
  END IF;
  IF NOT tidepool_is_final(job.state) THEN
    INSERT INTO tidepool_queue (sequence, id, state, rank, created_at, engine, host_floor, device_floor)
      VALUES (added, job.id, job.state, -job.priority, job.created_at, job.engine, job.host_floor,
              job.device_floor);
    INSERT INTO tidepool_paths
      SELECT DISTINCT hash, whole, added FROM tidepool_paths_of(outputs, places, lengths);
    NOTIFY tidepool, 'work';
  END IF;
  PERFORM tidepool_announce(job.state, job, (job.state = 'queued')::integer);
END $$;

-- `entry` is the job's row of the queue, locked, with any changes to its lease that are to be stored too.
CREATE FUNCTION tidepool_store(job tidepool_record, entry tidepool_queue) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF tidepool_is_final(job.state) THEN
    DELETE FROM tidepool_queue WHERE sequence = entry.sequence;
  ELSE
    UPDATE tidepool_queue SET state = job.state, rank = -job.priority, engine = job.engine,
        host_floor = job.host_floor, device_floor = job.device_floor, revision = revision + 1,
        assessments = entry.assessments, node = entry.node, lease_until = entry.lease_until,
        turn = entry.turn, news = entry.news
      WHERE sequence = entry.sequence;
    IF job.state = 'queued' AND entry.node IS NULL THEN
      NOTIFY tidepool, 'work';
    END IF;
  END IF;
  UPDATE tidepool_jobs SET state = job.state, form = job.form, finished_at = job.finished_at,
      document = job.document
    WHERE sequence = entry.sequence;
  IF job.state <> entry.state THEN
    PERFORM tidepool_announce(job.state, job,
                              (job.state = 'queued')::integer - (entry.state = 'queued')::integer);
  END IF;
END $$;

-- It refuses with 'job_not_found', 'cancelled', or 'job_finished' and the state.
CREATE FUNCTION tidepool_update(job tidepool_record, OUT refusal text, OUT final_state text)
LANGUAGE plpgsql AS $$
DECLARE
  entry tidepool_queue;
BEGIN
  SELECT * INTO entry FROM tidepool_queue WHERE id = job.id FOR UPDATE;
  IF NOT FOUND THEN
    SELECT state INTO final_state FROM tidepool_jobs WHERE id = job.id;
    refusal := CASE WHEN NOT FOUND THEN 'job_not_found' WHEN final_state <> job.state THEN 'job_finished' END;
  ELSIF entry.cancelling AND job.state = 'queued' THEN
    refusal := 'cancelled';
  ELSE
    PERFORM tidepool_store(job, entry);
  END IF;
END $$;

-- A call that its node gave up on may arrive after a later one. It has a lower turn, and does nothing.
CREATE FUNCTION tidepool_hold(job tidepool_record, lease bigint, new_turn bigint, publishes boolean)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  entry tidepool_queue;
BEGIN
  SELECT * INTO entry FROM tidepool_queue WHERE id = job.id FOR UPDATE;
  IF entry.node IS NULL OR entry.claim <> lease THEN
    RETURN 'lease_lost';
  ELSIF entry.cancelling AND (publishes OR job.state = 'queued') THEN
    RETURN 'cancelled';
  ELSIF entry.turn IS NULL OR entry.turn <= new_turn THEN
    entry.turn := new_turn;
    PERFORM tidepool_store(job, entry);
  END IF;
  RETURN NULL;
END $$;

CREATE FUNCTION tidepool_release(job tidepool_record, lease bigint, assessments text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  entry tidepool_queue;
BEGIN
  SELECT * INTO entry FROM tidepool_queue q WHERE id = job.id FOR UPDATE;
  IF entry.node IS NULL OR entry.claim <> lease THEN
    RETURN 'lease_lost';
  ELSIF entry.cancelling AND job.state = 'queued' THEN
    RETURN 'cancelled';
  END IF;
  entry.assessments := CASE entry.state WHEN 'running' THEN '{}' ELSE entry.assessments END
                       || assessments::jsonb;
  entry.node := NULL;
  entry.lease_until := NULL;
  entry.turn := NULL;
  entry.news := NULL;
  PERFORM tidepool_store(job, entry);
  RETURN NULL;
END $$;

-- `job` is what the revision that was read becomes if it is still queued. False if it has changed since.
CREATE FUNCTION tidepool_cancel(job tidepool_record, revision_read bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  entry tidepool_queue;
BEGIN
  SELECT * INTO entry FROM tidepool_queue WHERE id = job.id FOR UPDATE;
  IF entry.state = 'running' THEN
    UPDATE tidepool_queue SET cancelling = true WHERE sequence = entry.sequence;
  ELSIF entry.revision = revision_read THEN
    PERFORM tidepool_store(job, entry);
  ELSE
    RETURN false;
  END IF;
  IF entry.node IS NOT NULL THEN
    NOTIFY tidepool, 'orders';
  END IF;
  RETURN true;
END $$;

CREATE FUNCTION tidepool_remove(job tidepool_record) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM tidepool_jobs WHERE id = job.id AND tidepool_is_final(state);
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  PERFORM tidepool_announce('deleted', job, 0);
  RETURN true;
END $$;

-- A node that was paused may report an attempt that another has made again. Then only success counts.
CREATE FUNCTION tidepool_note_attempt(job text, new_state text, made bigint, error bytea, next_at bigint,
                                      new_document text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  job_is_kept boolean;
BEGIN
  PERFORM FROM tidepool_jobs WHERE id = job FOR UPDATE;
  job_is_kept := FOUND;
  UPDATE tidepool_webhooks SET state = new_state, attempts = made, last_error = error,
      reserved_until = '-infinity', next_attempt_at = CASE new_state WHEN 'pending' THEN next_at END,
      event_job = CASE new_state WHEN 'pending' THEN event_job END
    WHERE job_id = job AND state = 'pending' AND (attempts < made OR new_state = 'delivered');
  IF FOUND AND job_is_kept THEN
    UPDATE tidepool_jobs SET document = coalesce(new_document, document) WHERE id = job;
  ELSIF FOUND AND new_state <> 'pending' THEN
    DELETE FROM tidepool_webhooks WHERE job_id = job;
  END IF;
END $$;

CREATE TYPE tidepool_offer AS (
  assessor text, engines text[], last_rank bigint, host_limit bigint, device_limit bigint,
  host_largest bigint, device_largest bigint, host_room bigint, device_room bigint);

CREATE FUNCTION tidepool_need(entry tidepool_queue, offer tidepool_offer, domain text, planned bigint)
RETURNS bigint LANGUAGE sql IMMUTABLE RETURN CASE
  WHEN (entry).assessments ? (offer).assessor THEN ((entry).assessments -> (offer).assessor -> domain)::bigint
  WHEN ((entry).host_floor > (offer).host_limit OR (entry).device_floor > (offer).device_limit)
    AND ((entry).host_floor > (offer).host_largest OR (entry).device_floor > (offer).device_largest
         OR (entry).assessments <> '{}') THEN 0
  ELSE planned END;

CREATE FUNCTION tidepool_suits(entry tidepool_queue, offer tidepool_offer) RETURNS boolean
LANGUAGE sql IMMUTABLE RETURN (entry).engine = ANY ((offer).engines) AND (entry).rank <= (offer).last_rank
  AND tidepool_need(entry, offer, 'host', (entry).host_floor) <= (offer).host_room
  AND tidepool_need(entry, offer, 'device', (entry).device_floor) <= (offer).device_room
  AND (entry).assessments -> (offer).assessor -> 'refusal' IS NULL;

-- The first free job that suits an offer; NULL if there is none. It looks at the head of the line, and then
-- at the first job of each shape. It walks the line only where shapes are too many for that.
CREATE FUNCTION tidepool_first(offer tidepool_offer, skipped bigint[] DEFAULT '{}') RETURNS tidepool_queue
LANGUAGE plpgsql STABLE
SET enable_sort = off SET enable_incremental_sort = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  best tidepool_queue;
  head record;
  past bigint;
BEGIN
  SELECT (entry).* INTO best FROM (
      SELECT q AS entry FROM tidepool_queue q WHERE node IS NULL AND state = 'queued'
      ORDER BY rank, sequence LIMIT 50) front
    WHERE tidepool_suits(entry, offer) AND (entry).sequence <> ALL (skipped) LIMIT 1;
  IF FOUND THEN
    RETURN best;
  END IF;
  FOR shapes IN 1..1000 LOOP
    SELECT q AS entry, shape, rank, sequence, tidepool_suits(q, offer) AS suits INTO head
      FROM tidepool_queue q
      WHERE node IS NULL AND state = 'queued' AND shape >= coalesce(past + 1, -9223372036854775807)
        AND sequence <> ALL (skipped)
      ORDER BY shape, rank, sequence LIMIT 1;
    IF NOT FOUND THEN
      RETURN best;
    ELSIF head.suits AND (best.id IS NULL OR (head.rank, head.sequence) < (best.rank, best.sequence)) THEN
      best := head.entry;
    END IF;
    past := head.shape;
  END LOOP;
  SELECT * INTO best FROM tidepool_queue q
    WHERE node IS NULL AND state = 'queued' AND tidepool_suits(q, offer) AND sequence <> ALL (skipped)
    ORDER BY rank, sequence LIMIT 1;
  RETURN best;
END $$;

CREATE FUNCTION tidepool_lease(job bigint, holder text, lease interval) RETURNS SETOF tidepool_records
LANGUAGE plpgsql AS $$
BEGIN
  UPDATE tidepool_queue SET node = holder, claim = claim + 1, lease_until = clock_timestamp() + lease,
      turn = NULL, news = NULL
    WHERE sequence = job;
  RETURN QUERY SELECT * FROM tidepool_records WHERE sequence = job;
END $$;

-- If others are taking the first job, it tries those just behind, and then searches again without that one.
CREATE FUNCTION tidepool_claim(offer tidepool_offer, holder text, lease interval)
RETURNS SETOF tidepool_records LANGUAGE plpgsql
SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  skipped bigint[] := '{}';
  start tidepool_queue;
  job bigint;
BEGIN
  -- The node may have yet to hear of it.
  IF EXISTS (SELECT FROM tidepool_nodes WHERE name = holder AND drained) THEN
    RETURN;
  END IF;
  LOOP
    start := tidepool_first(offer, skipped);
    IF start.id IS NULL THEN
      RETURN;
    END IF;
    SELECT near.sequence INTO job FROM (
        SELECT sequence FROM tidepool_queue
        WHERE node IS NULL AND state = 'queued' AND (rank, sequence) >= (start.rank, start.sequence)
        ORDER BY rank, sequence LIMIT 100) near,
      -- IS TRUE keeps the planner from reading the whole of a partial index here.
      LATERAL (SELECT FROM tidepool_queue q
               WHERE q.sequence = near.sequence AND (node IS NULL AND state = 'queued') IS TRUE
                 AND tidepool_suits(q, offer) FOR UPDATE SKIP LOCKED) locked
      LIMIT 1;
    EXIT WHEN FOUND;
    skipped := skipped || start.sequence;
  END LOOP;
  RETURN QUERY SELECT * FROM tidepool_lease(job, holder, lease);
END $$;

-- If the taker could not reach the server, perhaps no holder could, so they are given time as after a start.
CREATE FUNCTION tidepool_take_over(holder text, lease interval) RETURNS SETOF tidepool_records
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  moment timestamptz := clock_timestamp();
  settled boolean := pg_postmaster_start_time() + lease <= moment AND NOT EXISTS (
    SELECT FROM tidepool_nodes WHERE name = holder AND (alive_until < moment OR back_at + lease > moment));
  job bigint;
BEGIN
  SELECT sequence INTO job FROM tidepool_queue
    WHERE node IS NOT NULL AND lease_until < moment AND (settled OR lease_until = '-infinity')
    ORDER BY rank, sequence LIMIT 1 FOR UPDATE SKIP LOCKED;
  IF FOUND THEN
    RETURN QUERY SELECT * FROM tidepool_lease(job, holder, lease);
  END IF;
END $$;

-- Each row is an order: 'drain', 'lost' or 'cancelled'; or the only one is 'node_name_taken'.
CREATE FUNCTION tidepool_beat(joining boolean, holder text, new_instance bytea, new_report bytea,
                              lease interval, ids text[], numbers bigint[], texts bytea[])
RETURNS TABLE (what text, job text, number bigint) LANGUAGE plpgsql AS $$
DECLARE
  moment timestamptz := clock_timestamp();
  drain boolean;
  cancelled boolean;
BEGIN
  DELETE FROM tidepool_nodes WHERE name = holder AND seen_at <= moment - interval '1 hour';
  INSERT INTO tidepool_nodes AS known (name, instance, report, seen_at, alive_until)
    VALUES (holder, new_instance, new_report, moment, moment + lease)
    ON CONFLICT (name) DO UPDATE SET instance = new_instance, report = new_report, seen_at = moment,
      alive_until = moment + lease,
      back_at = CASE WHEN joining THEN '-infinity' WHEN known.alive_until < moment THEN moment
                     ELSE known.back_at END
    WHERE known.instance = new_instance OR known.alive_until < moment
    RETURNING drained INTO drain;
  IF NOT FOUND THEN
    RETURN QUERY VALUES ('node_name_taken', NULL, NULL::bigint);
    RETURN;
  ELSIF drain THEN
    RETURN QUERY VALUES ('drain', NULL, NULL::bigint);
  END IF;
  IF joining THEN
    DELETE FROM tidepool_nodes WHERE name IN (
      SELECT name FROM tidepool_nodes WHERE seen_at <= moment - interval '1 hour' FOR UPDATE SKIP LOCKED);
    UPDATE tidepool_queue SET lease_until = '-infinity' WHERE node = holder;
    IF FOUND THEN
      NOTIFY tidepool, 'work';
    END IF;
  ELSE
    -- The next heartbeat makes up for one that a crash has lost.
    PERFORM set_config('synchronous_commit', 'off', true);
  END IF;
  FOR i IN 1..cardinality(ids) LOOP
    UPDATE tidepool_queue SET lease_until = moment + lease, news = coalesce(nullif(texts[i], ''), news)
      WHERE id = ids[i] AND claim = numbers[i] AND node IS NOT DISTINCT FROM holder
      RETURNING cancelling INTO cancelled;
    IF NOT FOUND OR cancelled THEN
      RETURN QUERY VALUES (CASE WHEN cancelled THEN 'cancelled' ELSE 'lost' END, ids[i], numbers[i]);
    END IF;
  END LOOP;
END $$;
)sql"};

static_assert(jobs::events_kept == 10'000, "a new step must tell tidepool_announce");

Result<std::int64_t> version_of(Postgres& database) {
  const Result<Rows> found = database.script(
      "SELECT current_schema(), current_setting('server_encoding'), EXISTS (SELECT FROM pg_tables"
      " WHERE schemaname = current_schema() AND tablename = 'tidepool_schema')",
      {});
  if (!found) {
    return fail(found.error());
  }
  const Row& row = found->at(0);
  if (row[0].empty()) {
    return fail(errc::store_failed, "no schema on its search_path exists and may be used");
  }
  if (row[1] != "UTF8" && row[1] != "SQL_ASCII") {
    return fail(errc::store_failed, fmt::format("its encoding is {}, and must be UTF8", row[1]));
  }
  if (row[2] == "f") {
    return 0;
  }
  return database.script("SELECT max(version) FROM tidepool_schema", {}).map([](const Rows& rows) {
    return std::max<std::int64_t>(to_integer(rows.at(0)[0]).value_or(0), 0);
  });
}

/// It does nothing if another node has taken the step meanwhile.
Result<Rows> take_step(Postgres& database, std::int64_t from) {
  return database.script(fmt::format(R"(
    SET LOCAL statement_timeout = '55s';
    SELECT pg_advisory_xact_lock({0});
    CREATE TABLE IF NOT EXISTS tidepool_schema (version integer PRIMARY KEY);
    DO $step$ BEGIN
      INSERT INTO tidepool_schema VALUES ({1}) ON CONFLICT DO NOTHING;
      IF FOUND THEN
        EXECUTE $sql${2}$sql$;
      END IF;
    END $step$)",
                                     migration_lock, from + 1, migrations.at(from)),
                         {Postgres::Clock::now() + std::chrono::minutes{1}});
}

}  // namespace

Result<> migrate(Postgres& database) {
  while (true) {
    const Result<std::int64_t> version = version_of(database);
    if (!version) {
      return fail(version.error());
    }
    if (*version >= std::ssize(migrations)) {
      return *version == std::ssize(migrations) ? Result<>{} : newer_schema(*version, migrations.size());
    }
    if (const Result<Rows> taken = take_step(database, *version); !taken) {
      return fail(taken.error());
    }
  }
}

}  // namespace tidepool::store
