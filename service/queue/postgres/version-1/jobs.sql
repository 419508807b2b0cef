-- Writing jobs. Each write is one statement, so no lock outlasts it. Rows are locked in this order: a node, the
-- queue, a job, the counters. A function that can refuse returns the code of the error, and otherwise NULL.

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
