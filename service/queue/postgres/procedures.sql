-- The views and procedures. An upgrade drops the old ones and runs this file again.
--
-- Each write is one statement, so a node that is paused or cut off holds no lock. Rows are locked in this order: a
-- node, a task, a job, the counters. A procedure that can refuse returns a row with the error's code, and otherwise
-- no row. Arguments are passed by name. Durations are in milliseconds.

-- LIMIT makes the join a lookup. A join that was planned for an empty table would read all of a large one.
CREATE VIEW tidepool_job_rows AS
  SELECT j.*, url, w.state AS webhook_state, attempts, last_error, next_attempt_at FROM tidepool_jobs j
    LEFT JOIN LATERAL (SELECT * FROM tidepool_webhooks WHERE job_id = j.id LIMIT 1) w ON true;

CREATE VIEW tidepool_task_rows AS
  SELECT id, engine, host_floor, device_floor, gpu, integrated, assessments, number, state, sequence, rank, node, claim,
         cancelling, progress
  FROM tidepool_tasks;

CREATE VIEW tidepool_claimed_rows AS
  SELECT t.*, (SELECT document FROM tidepool_jobs WHERE sequence = t.sequence),
         (SELECT url FROM tidepool_webhooks WHERE job_id = t.id)
  FROM tidepool_task_rows t;

CREATE VIEW tidepool_deliveries AS
  SELECT event_id, event_type, event_time, job_id, event_job, url, state, attempts, last_error, next_attempt_at
  FROM tidepool_webhooks WHERE lease_until < now();

CREATE VIEW tidepool_members AS
  SELECT name, report, drained, alive_until >= now() AS alive, (extract(epoch FROM seen_at) * 1000)::bigint AS seen
  FROM tidepool_nodes WHERE seen_at > now() - interval '1 hour';

CREATE FUNCTION tidepool_label(name bytea, value bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
  RETURN sha256(sha256(name) || value);

-- Waiters for this lock are woken one at a time. Waiting for the row would wake all of them at each commit.
CREATE FUNCTION tidepool_lock_counters() RETURNS void LANGUAGE sql
  RETURN pg_advisory_xact_lock(x'54696465'::integer, 'tidepool_counters'::regclass::integer);

-- Each connection states the schema version that its node knows.
CREATE FUNCTION tidepool_refuse_older_node() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF coalesce(nullif(current_setting('tidepool.schema_version', true), '')::integer, 1) < 3 THEN
    RAISE 'a newer Tidepool has migrated the database to version 3; upgrade this node';
  END IF;
END $$;

-- The heartbeat of versions 1 and 2. It exists only to tell such a node why it no longer works.
CREATE FUNCTION tidepool_beat(boolean, text, bytea, bytea, interval, text[], bigint[], bytea[]) RETURNS void
  LANGUAGE sql RETURN tidepool_refuse_older_node();

-- Jobs.

-- Adds the event for a job's new state. If that state is final, the job's webhook call becomes due.
CREATE FUNCTION tidepool_announce(_id text, _state text, _reply text, _now bigint, _queued_change integer)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  event tidepool_events := ROW(0, 'job.' || _state, _now, _id, _reply);
BEGIN
  PERFORM tidepool_lock_counters();
  UPDATE tidepool_counters SET last_event = last_event + 1, queued = queued + _queued_change WHERE single
    RETURNING last_event INTO STRICT event.id;
  INSERT INTO tidepool_events VALUES (event.*);
  DELETE FROM tidepool_events WHERE id = event.id - 10000;
  IF _state IN ('succeeded', 'failed', 'cancelled') THEN
    UPDATE tidepool_webhooks SET state = 'pending', next_attempt_at = _now, event_id = event.id,
        event_type = event.type, event_time = _now, event_job = _reply
      WHERE job_id = _id;
    IF FOUND THEN
      NOTIFY tidepool, 'delivery';
    END IF;
  END IF;
END $$;

-- Adds a job. A refusal names the other job, its state and the index of the output, where they apply.
CREATE FUNCTION tidepool_insert(
  _id text, _state text, _document text, _reply text, _reply_version integer, _created_at bigint, _finished_at bigint,
  _now bigint, _rank bigint, _engine text, _host_floor bigint, _device_floor bigint, _gpu text, _integrated integer,
  _labels text, _key bytea, _request_hash bytea, _webhook bytea, _paths text, _max_queued bigint)
RETURNS TABLE (refusal text, other_id text, other_state text, output text)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  added bigint;
BEGIN
  -- Jobs are inserted one at a time. This waits for no other row, so it may take the lock out of order.
  PERFORM tidepool_lock_counters();
  RETURN QUERY (
    SELECT 'repeated', '', '', '' FROM tidepool_jobs WHERE id = _id
    UNION ALL SELECT 'idempotency_conflict', (SELECT id FROM tidepool_jobs WHERE sequence = k.sequence), '', ''
      FROM tidepool_idempotency_keys k WHERE key = _key
    UNION ALL SELECT 'queue_full', '', '', '' FROM tidepool_counters WHERE single AND queued >= _max_queued
    UNION ALL (SELECT 'output_conflict', holder.id, holder.state, mine ->> 2
      FROM jsonb_array_elements(_paths::jsonb) mine,
        LATERAL (SELECT sequence FROM tidepool_paths WHERE hash = decode(mine ->> 0, 'hex') AND whole >= (mine ->> 1 = '0')
                 ORDER BY whole, sequence LIMIT 1) theirs,
        LATERAL (SELECT id, state FROM tidepool_jobs WHERE sequence = theirs.sequence LIMIT 1) holder
      ORDER BY theirs.sequence, mine -> 2)) LIMIT 1;
  IF FOUND THEN
    RETURN;
  END IF;

  INSERT INTO tidepool_jobs (id, state, reply_version, created_at, finished_at, document, reply)
    VALUES (_id, _state, _reply_version, _created_at, _finished_at, _document, CASE WHEN _state <> 'queued' THEN _reply END)
    RETURNING sequence INTO added;
  UPDATE tidepool_counters SET newest = greatest(newest, _created_at), disorder = greatest(disorder, newest - _created_at)
    WHERE single;
  INSERT INTO tidepool_labels SELECT tidepool_label(decode(given ->> 0, 'hex'), decode(given ->> 1, 'hex')), added
    FROM jsonb_array_elements(_labels::jsonb) given;
  IF _key IS NOT NULL THEN
    INSERT INTO tidepool_idempotency_keys VALUES (added, _key, _request_hash);
  END IF;
  IF _webhook IS NOT NULL THEN
    INSERT INTO tidepool_webhooks (job_id, url) VALUES (_id, _webhook);
  END IF;
  IF _state = 'queued' THEN
    INSERT INTO tidepool_tasks (id, sequence, rank, created_at, engine, host_floor, device_floor, gpu, integrated)
      VALUES (_id, added, _rank, _created_at, _engine, _host_floor, _device_floor, _gpu, _integrated);
    INSERT INTO tidepool_paths
      SELECT DISTINCT decode(mine ->> 0, 'hex'), mine ->> 1 = '1', added FROM jsonb_array_elements(_paths::jsonb) mine;
    NOTIFY tidepool, 'work';
  END IF;
  PERFORM tidepool_announce(_id, _state, _reply, _now, (_state = 'queued')::integer);
END $$;

-- Stores a job and one of its tasks, if the task's lease is the given one. The lease ends unless the job is running.
-- A call that its node gave up on may arrive after a later call. It then has a lower turn, and does nothing.
CREATE FUNCTION tidepool_update(
  _id text, _state text, _document text, _reply text, _reply_version integer, _finished_at bigint, _now bigint,
  _number integer, _node text, _claim bigint, _turn bigint, _only_if_queued boolean, _yields_to_cancel boolean,
  _host_floor bigint, _device_floor bigint, _gpu text, _integrated integer, _assessments text)
RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  task tidepool_tasks;
  old_state text;
BEGIN
  SELECT * INTO task FROM tidepool_tasks WHERE id = _id AND number = _number FOR UPDATE;
  IF NOT FOUND OR task.claim <> _claim OR task.node IS DISTINCT FROM _node
      OR (_only_if_queued AND task.state <> 'queued') THEN
    RETURN NEXT 'lease_lost';
    RETURN;
  ELSIF task.cancelling = 1 AND _yields_to_cancel THEN
    RETURN NEXT 'cancelled';
    RETURN;
  ELSIF _state = 'running' AND task.turn > _turn THEN
    RETURN;
  END IF;

  IF _finished_at IS NOT NULL THEN
    DELETE FROM tidepool_tasks WHERE id = _id;
    DELETE FROM tidepool_paths WHERE sequence = task.sequence;
  ELSE
    UPDATE tidepool_tasks SET state = _state, host_floor = _host_floor, device_floor = _device_floor, gpu = _gpu,
        integrated = _integrated, assessments = _assessments, turn = _turn,
        node = CASE _state WHEN 'running' THEN node END, progress = CASE _state WHEN 'running' THEN progress END
      WHERE id = _id AND number = _number;
  END IF;
  IF _state = 'queued' THEN
    NOTIFY tidepool, 'work';
  ELSIF _only_if_queued AND _node IS NOT NULL THEN
    NOTIFY tidepool, 'heartbeat';
  END IF;
  SELECT state INTO old_state FROM tidepool_jobs WHERE sequence = task.sequence;
  UPDATE tidepool_jobs SET state = _state, reply_version = _reply_version, finished_at = _finished_at,
      document = _document, reply = CASE WHEN _finished_at IS NOT NULL THEN _reply END
    WHERE sequence = task.sequence;
  IF _state <> old_state THEN
    PERFORM tidepool_announce(_id, _state, _reply, _now, (_state = 'queued')::integer - (old_state = 'queued')::integer);
  END IF;
END $$;

-- Marks a job's running tasks for their nodes to stop, and returns a row for each.
CREATE FUNCTION tidepool_cancel_running(_id text) RETURNS SETOF integer LANGUAGE sql AS $$
  SELECT pg_notify('tidepool', 'heartbeat');
  UPDATE tidepool_tasks SET cancelling = 1 WHERE id = _id AND state = 'running' RETURNING 1;
$$;

-- Deletes a finished job. `_state` names the event.
CREATE FUNCTION tidepool_remove(_id text, _state text, _reply text, _now bigint) RETURNS SETOF text
LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM tidepool_jobs WHERE id = _id;
  IF FOUND THEN
    PERFORM tidepool_announce(_id, _state, _reply, _now, 0);
  ELSE
    RETURN NEXT 'job_not_found';
  END IF;
END $$;

-- Deletes old jobs, and returns a row for each.
CREATE FUNCTION tidepool_prune(_before bigint, _count bigint) RETURNS SETOF integer LANGUAGE sql AS $$
  DELETE FROM tidepool_jobs WHERE sequence = ANY (ARRAY(
    SELECT sequence FROM tidepool_jobs WHERE finished_at < _before ORDER BY finished_at LIMIT _count
    FOR UPDATE SKIP LOCKED)) RETURNING 1;
$$;

CREATE FUNCTION tidepool_try_writing() RETURNS void LANGUAGE sql AS $$
  UPDATE tidepool_schema SET version = version WHERE version = 3;
$$;

-- Tasks.

CREATE FUNCTION tidepool_front(_count bigint) RETURNS SETOF tidepool_task_rows
LANGUAGE plpgsql STABLE SET enable_sort = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  RETURN QUERY SELECT * FROM tidepool_task_rows WHERE node IS NULL ORDER BY rank, sequence, number LIMIT _count;
END $$;

-- Skips through the index from one shape to the next.
CREATE FUNCTION tidepool_first_of_each_shape() RETURNS SETOF tidepool_task_rows
LANGUAGE plpgsql STABLE SET enable_sort = off SET enable_incremental_sort = off AS $$
BEGIN
  RETURN QUERY WITH RECURSIVE heads AS (
      (SELECT * FROM tidepool_tasks WHERE node IS NULL ORDER BY shape, rank, sequence, number LIMIT 1)
      UNION ALL SELECT following.* FROM heads, LATERAL (
        SELECT * FROM tidepool_tasks WHERE node IS NULL AND shape > heads.shape
        ORDER BY shape, rank, sequence, number LIMIT 1) following)
    SELECT id, engine, host_floor, device_floor, gpu, integrated, assessments, number, state, sequence, rank, node, claim,
           cancelling, progress
    FROM heads ORDER BY rank, sequence, number;
END $$;

-- Leases a task that the caller has locked.
CREATE FUNCTION tidepool_lease(_id text, _number integer, _node text, _duration bigint)
RETURNS SETOF tidepool_claimed_rows LANGUAGE plpgsql AS $$
BEGIN
  PERFORM tidepool_refuse_older_node();
  UPDATE tidepool_tasks SET node = _node, claim = claim + 1, turn = NULL, progress = NULL,
      lease_until = clock_timestamp() + _duration * interval '1 millisecond'
    WHERE id = _id AND number = _number;
  RETURN QUERY SELECT * FROM tidepool_claimed_rows WHERE id = _id AND number = _number;
END $$;

-- Leases the first of the given tasks that is free and that no other node is claiming.
CREATE FUNCTION tidepool_claim(_choices text, _node text, _duration bigint) RETURNS SETOF tidepool_claimed_rows
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  task record;
BEGIN
  -- IS TRUE keeps the planner from reading the whole of a partial index. The node may not yet know that it is drained.
  SELECT locked.* INTO task FROM jsonb_array_elements(_choices::jsonb) choice, LATERAL (
      SELECT id, number FROM tidepool_tasks
      WHERE id = choice ->> 0 AND number = (choice -> 1)::integer AND (node IS NULL) IS TRUE FOR UPDATE SKIP LOCKED) locked
    WHERE NOT EXISTS (SELECT FROM tidepool_nodes WHERE name = _node AND drained) LIMIT 1;
  IF FOUND THEN
    -- If a crash of the server loses the claim, the node finds out at its next write, before the task starts.
    PERFORM set_config('synchronous_commit', 'off', true);
    RETURN QUERY SELECT * FROM tidepool_lease(task.id, task.number, _node, _duration);
  END IF;
END $$;

-- Leases a task whose lease has expired. If the server has just started, or the caller could not reach it, perhaps no
-- holder could either, so the holders get one more lease's time.
CREATE FUNCTION tidepool_take_over(_node text, _duration bigint) RETURNS SETOF tidepool_claimed_rows
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  moment timestamptz := clock_timestamp();
  grace interval := _duration * interval '1 millisecond';
  settled boolean := pg_postmaster_start_time() + grace <= moment AND NOT EXISTS (
    SELECT FROM tidepool_nodes WHERE name = _node AND (alive_until < moment OR back_at + grace > moment));
  task record;
BEGIN
  SELECT id, number INTO task FROM tidepool_tasks
    WHERE node IS NOT NULL AND lease_until < moment AND (settled OR lease_until = '-infinity')
    ORDER BY rank, sequence LIMIT 1 FOR UPDATE SKIP LOCKED;
  IF FOUND THEN
    RETURN QUERY SELECT * FROM tidepool_lease(task.id, task.number, _node, _duration);
  END IF;
END $$;

-- Nodes.

-- Each row is 'drain', or 'lost' or 'cancelled' with the index of a renewal; or the only row is 'node_name_taken'.
CREATE FUNCTION tidepool_heartbeat(_node text, _instance bytea, _report bytea, _renewals text, _duration bigint,
                                   _joining boolean)
RETURNS TABLE (what text, renewal bigint) LANGUAGE plpgsql AS $$
DECLARE
  moment timestamptz := clock_timestamp();
  expiry timestamptz := moment + _duration * interval '1 millisecond';
  drain boolean;
  given jsonb;
  cancelled integer;
BEGIN
  PERFORM tidepool_refuse_older_node();
  DELETE FROM tidepool_nodes WHERE name = _node AND seen_at <= moment - interval '1 hour';
  INSERT INTO tidepool_nodes AS known (name, instance, report, seen_at, alive_until)
    VALUES (_node, _instance, _report, moment, expiry)
    ON CONFLICT (name) DO UPDATE SET instance = _instance, report = _report, seen_at = moment, alive_until = expiry,
      back_at = CASE WHEN _joining THEN '-infinity' WHEN known.alive_until < moment THEN moment ELSE known.back_at END
    WHERE known.instance = _instance OR known.alive_until < moment
    RETURNING drained INTO drain;
  IF NOT FOUND THEN
    RETURN QUERY VALUES ('node_name_taken', NULL::bigint);
    RETURN;
  ELSIF drain THEN
    RETURN QUERY VALUES ('drain', NULL::bigint);
  END IF;
  IF _joining THEN
    DELETE FROM tidepool_nodes WHERE name IN (
      SELECT name FROM tidepool_nodes WHERE seen_at <= moment - interval '1 hour' FOR UPDATE SKIP LOCKED);
    UPDATE tidepool_tasks SET lease_until = '-infinity' WHERE node = _node;
  ELSE
    -- The next heartbeat makes up for one that a crash of the server loses.
    PERFORM set_config('synchronous_commit', 'off', true);
  END IF;
  FOR given, renewal IN SELECT value, ordinality - 1 FROM jsonb_array_elements(_renewals::jsonb) WITH ORDINALITY LOOP
    UPDATE tidepool_tasks SET lease_until = expiry, progress = coalesce(nullif(given ->> 3, ''), progress)
      WHERE id = given ->> 0 AND number = (given -> 1)::integer AND claim = (given -> 2)::bigint
        AND node IS NOT DISTINCT FROM _node
      RETURNING cancelling INTO cancelled;
    IF NOT FOUND OR cancelled = 1 THEN
      what := CASE cancelled WHEN 1 THEN 'cancelled' ELSE 'lost' END;
      RETURN NEXT;
    END IF;
  END LOOP;
END $$;

CREATE FUNCTION tidepool_leave(_node text, _instance bytea) RETURNS void LANGUAGE sql AS $$
  DELETE FROM tidepool_nodes WHERE name = _node AND instance = _instance;
$$;

-- Returns a row if the node is known.
CREATE FUNCTION tidepool_set_drained(_node text, _drained boolean) RETURNS SETOF integer LANGUAGE sql AS $$
  SELECT pg_notify('tidepool', 'heartbeat');
  UPDATE tidepool_members SET drained = _drained WHERE name = _node RETURNING 1;
$$;

-- Webhooks.

-- Keeps other nodes from making this attempt, and returns a row unless one of them has it already.
CREATE FUNCTION tidepool_reserve_delivery(_id text, _attempts bigint, _duration bigint) RETURNS SETOF integer
LANGUAGE sql AS $$
  UPDATE tidepool_webhooks SET lease_until = now() + _duration * interval '1 millisecond'
    WHERE job_id = _id AND state = 'pending' AND attempts = _attempts AND lease_until < now() RETURNING 1;
$$;

-- A node that was paused may report an attempt that another node has since repeated. Then only a success counts.
CREATE FUNCTION tidepool_note_attempt(_id text, _state text, _attempts bigint, _error bytea, _next_at bigint)
RETURNS void LANGUAGE sql AS $$
  SELECT FROM tidepool_jobs WHERE id = _id FOR UPDATE;
  UPDATE tidepool_webhooks SET state = _state, attempts = _attempts, last_error = _error, lease_until = '-infinity',
      next_attempt_at = _next_at, event_job = CASE _state WHEN 'pending' THEN event_job END
    WHERE job_id = _id AND state = 'pending' AND (attempts < _attempts OR _state = 'delivered');
  DELETE FROM tidepool_webhooks
    WHERE job_id = _id AND state <> 'pending' AND NOT EXISTS (SELECT FROM tidepool_jobs WHERE id = _id);
$$;

CREATE FUNCTION tidepool_drop_webhook() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM tidepool_webhooks WHERE job_id = old.id AND state <> 'pending';
  RETURN NULL;
END $$;
CREATE TRIGGER tidepool_webhooks_go_with_their_jobs AFTER DELETE ON tidepool_jobs
  FOR EACH ROW EXECUTE FUNCTION tidepool_drop_webhook();
