--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: tidepool_offer; Type: TYPE; Schema: public; Owner: -
--

CREATE TYPE public.tidepool_offer AS (
	assessor text,
	engines text[],
	last_rank bigint,
	host_limit bigint,
	device_limit bigint,
	host_largest bigint,
	device_largest bigint,
	host_room bigint,
	device_room bigint
);


--
-- Name: tidepool_record; Type: TYPE; Schema: public; Owner: -
--

CREATE TYPE public.tidepool_record AS (
	id text,
	state text,
	document text,
	shown text,
	form integer,
	created_at bigint,
	finished_at bigint,
	priority bigint,
	engine text,
	host_floor bigint,
	device_floor bigint,
	written_at bigint
);


--
-- Name: tidepool_announce(text, public.tidepool_record, integer); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_announce(what text, job public.tidepool_record, queued_change integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: tidepool_beat(boolean, text, bytea, bytea, interval, text[], bigint[], bytea[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_beat(joining boolean, holder text, new_instance bytea, new_report bytea, lease interval, ids text[], numbers bigint[], texts bytea[]) RETURNS TABLE(what text, job text, number bigint)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: tidepool_cancel(public.tidepool_record, bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_cancel(job public.tidepool_record, revision_read bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: tidepool_jobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tidepool_jobs (
    sequence bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    form integer NOT NULL,
    created_at bigint NOT NULL,
    finished_at bigint,
    document text NOT NULL
);


--
-- Name: tidepool_queue; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tidepool_queue (
    sequence bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL,
    rank bigint NOT NULL,
    created_at bigint NOT NULL,
    engine text NOT NULL,
    host_floor bigint NOT NULL,
    device_floor bigint NOT NULL,
    assessments jsonb DEFAULT '{}'::jsonb NOT NULL,
    shape bigint GENERATED ALWAYS AS (hashtextextended(((((engine || ' '::text) || (host_floor)::text) || ' '::text) || (device_floor)::text), jsonb_hash_extended(assessments, (0)::bigint))) STORED,
    revision bigint DEFAULT 0 NOT NULL,
    cancelling boolean DEFAULT false NOT NULL,
    node text COLLATE pg_catalog."C",
    claim bigint DEFAULT 0 NOT NULL,
    lease_until timestamp with time zone,
    turn bigint,
    news bytea
)
WITH (fillfactor='80', vacuum_index_cleanup='on', vacuum_truncate=off, autovacuum_vacuum_cost_delay='0', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');


--
-- Name: tidepool_webhooks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tidepool_webhooks (
    job_id text NOT NULL COLLATE pg_catalog."C",
    url bytea NOT NULL,
    state text DEFAULT 'waiting'::text NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    last_error bytea DEFAULT '\x'::bytea NOT NULL,
    next_attempt_at bigint,
    reserved_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    event_id bigint,
    event_type text,
    event_time bigint,
    event_job text
);


--
-- Name: tidepool_records; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.tidepool_records AS
 SELECT w.url,
    w.state AS webhook_state,
    w.attempts,
    w.last_error,
    w.next_attempt_at,
    j.id,
    j.document,
    j.sequence,
    j.state,
    j.form,
    q.cancelling,
    q.claim,
    q.revision
   FROM ((public.tidepool_jobs j
     LEFT JOIN LATERAL ( SELECT tidepool_webhooks.job_id,
            tidepool_webhooks.url,
            tidepool_webhooks.state,
            tidepool_webhooks.attempts,
            tidepool_webhooks.last_error,
            tidepool_webhooks.next_attempt_at,
            tidepool_webhooks.reserved_until,
            tidepool_webhooks.event_id,
            tidepool_webhooks.event_type,
            tidepool_webhooks.event_time,
            tidepool_webhooks.event_job
           FROM public.tidepool_webhooks
          WHERE (tidepool_webhooks.job_id = j.id)
         LIMIT 1) w ON (true))
     LEFT JOIN LATERAL ( SELECT tidepool_queue.sequence,
            tidepool_queue.id,
            tidepool_queue.state,
            tidepool_queue.rank,
            tidepool_queue.created_at,
            tidepool_queue.engine,
            tidepool_queue.host_floor,
            tidepool_queue.device_floor,
            tidepool_queue.assessments,
            tidepool_queue.shape,
            tidepool_queue.revision,
            tidepool_queue.cancelling,
            tidepool_queue.node,
            tidepool_queue.claim,
            tidepool_queue.lease_until,
            tidepool_queue.turn,
            tidepool_queue.news
           FROM public.tidepool_queue
          WHERE (tidepool_queue.sequence = j.sequence)
         LIMIT 1) q ON (true));


--
-- Name: tidepool_claim(public.tidepool_offer, text, interval); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_claim(offer public.tidepool_offer, holder text, lease interval) RETURNS SETOF public.tidepool_records
    LANGUAGE plpgsql
    SET enable_sort TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: tidepool_drop_webhook(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_drop_webhook() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
  DELETE FROM tidepool_webhooks WHERE job_id = old.id AND state <> 'pending';
  RETURN NULL;
END $$;


--
-- Name: tidepool_first(public.tidepool_offer, bigint[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_first(offer public.tidepool_offer, skipped bigint[] DEFAULT '{}'::bigint[]) RETURNS public.tidepool_queue
    LANGUAGE plpgsql STABLE
    SET enable_sort TO 'off'
    SET enable_incremental_sort TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: tidepool_hold(public.tidepool_record, bigint, bigint, boolean); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_hold(job public.tidepool_record, lease bigint, new_turn bigint, publishes boolean) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: tidepool_insert(public.tidepool_record, bytea[], bytea[], bytea, bytea, bytea, bigint, bytea[], integer[], integer[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_insert(job public.tidepool_record, label_names bytea[], label_values bytea[], new_key bytea, new_request bytea, webhook bytea, max_queued bigint, outputs bytea[], places integer[], lengths integer[], OUT refusal text, OUT other_id text, OUT other_state text, OUT output integer) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: tidepool_is_final(text); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_is_final(state text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN (state <> ALL (ARRAY['queued'::text, 'running'::text]));


--
-- Name: tidepool_label(bytea, bytea); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_label(name bytea, value bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    RETURN sha256((sha256(name) || value));


--
-- Name: tidepool_lease(bigint, text, interval); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_lease(job bigint, holder text, lease interval) RETURNS SETOF public.tidepool_records
    LANGUAGE plpgsql
    AS $$
BEGIN
  UPDATE tidepool_queue SET node = holder, claim = claim + 1, lease_until = clock_timestamp() + lease,
      turn = NULL, news = NULL
    WHERE sequence = job;
  RETURN QUERY SELECT * FROM tidepool_records WHERE sequence = job;
END $$;


--
-- Name: tidepool_counters; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tidepool_counters (
    single boolean DEFAULT true NOT NULL,
    last_event bigint DEFAULT 0 NOT NULL,
    queued bigint DEFAULT 0 NOT NULL,
    newest bigint,
    disorder bigint DEFAULT 0 NOT NULL,
    CONSTRAINT tidepool_counters_single_check CHECK (single)
)
WITH (autovacuum_vacuum_scale_factor='0', vacuum_truncate=off);


--
-- Name: tidepool_lock_counters(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_lock_counters() RETURNS void
    LANGUAGE sql
    RETURN pg_advisory_xact_lock(('01010100011010010110010001100101'::"bit")::integer, ('public.tidepool_counters'::regclass)::integer);


--
-- Name: tidepool_need(public.tidepool_queue, public.tidepool_offer, text, bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_need(entry public.tidepool_queue, offer public.tidepool_offer, domain text, planned bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN ((entry).assessments ? (offer).assessor) THEN ((((entry).assessments -> (offer).assessor) -> domain))::bigint WHEN ((((entry).host_floor > (offer).host_limit) OR ((entry).device_floor > (offer).device_limit)) AND (((entry).host_floor > (offer).host_largest) OR ((entry).device_floor > (offer).device_largest) OR ((entry).assessments <> '{}'::jsonb))) THEN (0)::bigint ELSE planned END;


--
-- Name: tidepool_note_attempt(text, text, bigint, bytea, bigint, text); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_note_attempt(job text, new_state text, made bigint, error bytea, next_at bigint, new_document text) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: tidepool_paths_of(bytea[], integer[], integer[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_paths_of(outputs bytea[], places integer[], lengths integer[]) RETURNS TABLE(place integer, hash bytea, whole boolean)
    LANGUAGE sql IMMUTABLE
    AS $$
  SELECT place, sha256(substr(outputs[place + 1], 1, size)), size = length(outputs[place + 1])
  FROM unnest(places, lengths) AS given (place, size)
$$;


--
-- Name: tidepool_place_after(bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_place_after(until bigint) RETURNS bigint
    LANGUAGE sql STABLE
    RETURN COALESCE((SELECT tidepool_jobs.sequence FROM public.tidepool_jobs WHERE (tidepool_jobs.created_at >= (tidepool_place_after.until + (SELECT tidepool_counters.disorder FROM public.tidepool_counters))) ORDER BY tidepool_jobs.created_at LIMIT 1), '9223372036854775807'::bigint);


--
-- Name: tidepool_place_before(bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_place_before(since bigint) RETURNS bigint
    LANGUAGE sql STABLE
    RETURN COALESCE((SELECT tidepool_jobs.sequence FROM public.tidepool_jobs WHERE (tidepool_jobs.created_at < (tidepool_place_before.since - (SELECT tidepool_counters.disorder FROM public.tidepool_counters))) ORDER BY tidepool_jobs.created_at DESC LIMIT 1), (0)::bigint);


--
-- Name: tidepool_release(public.tidepool_record, bigint, text); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_release(job public.tidepool_record, lease bigint, assessments text) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: tidepool_remove(public.tidepool_record); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_remove(job public.tidepool_record) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
  DELETE FROM tidepool_jobs WHERE id = job.id AND tidepool_is_final(state);
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  PERFORM tidepool_announce('deleted', job, 0);
  RETURN true;
END $$;


--
-- Name: tidepool_store(public.tidepool_record, public.tidepool_queue); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_store(job public.tidepool_record, entry public.tidepool_queue) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: tidepool_suits(public.tidepool_queue, public.tidepool_offer); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_suits(entry public.tidepool_queue, offer public.tidepool_offer) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN (((entry).engine = ANY ((offer).engines)) AND ((entry).rank <= (offer).last_rank) AND (public.tidepool_need(entry, offer, 'host'::text, (entry).host_floor) <= (offer).host_room) AND (public.tidepool_need(entry, offer, 'device'::text, (entry).device_floor) <= (offer).device_room) AND ((((entry).assessments -> (offer).assessor) -> 'refusal'::text) IS NULL));


--
-- Name: tidepool_take_over(text, interval); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_take_over(holder text, lease interval) RETURNS SETOF public.tidepool_records
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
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


--
-- Name: tidepool_update(public.tidepool_record); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_update(job public.tidepool_record, OUT refusal text, OUT final_state text) RETURNS record
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: tidepool_events; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tidepool_events (
    id bigint NOT NULL,
    type text NOT NULL,
    "time" bigint NOT NULL,
    job_id text NOT NULL,
    job text NOT NULL
);


--
-- Name: tidepool_idempotency_keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tidepool_idempotency_keys (
    sequence bigint NOT NULL,
    key bytea NOT NULL,
    request bytea NOT NULL
);


--
-- Name: tidepool_jobs_sequence_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.tidepool_jobs ALTER COLUMN sequence ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tidepool_jobs_sequence_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: tidepool_labels; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tidepool_labels (
    label bytea NOT NULL,
    sequence bigint NOT NULL
);


--
-- Name: tidepool_nodes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tidepool_nodes (
    name text NOT NULL COLLATE pg_catalog."C",
    instance bytea NOT NULL,
    report bytea NOT NULL,
    drained boolean DEFAULT false NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    alive_until timestamp with time zone NOT NULL,
    back_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', vacuum_truncate=off);


--
-- Name: tidepool_members; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.tidepool_members AS
 SELECT tidepool_nodes.name,
    tidepool_nodes.instance,
    tidepool_nodes.report,
    tidepool_nodes.drained,
    tidepool_nodes.seen_at,
    tidepool_nodes.alive_until,
    tidepool_nodes.back_at
   FROM public.tidepool_nodes
  WHERE (tidepool_nodes.seen_at > (now() - '01:00:00'::interval));


--
-- Name: tidepool_paths; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tidepool_paths (
    hash bytea NOT NULL,
    whole boolean NOT NULL,
    sequence bigint NOT NULL
);


--
-- Name: tidepool_schema; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tidepool_schema (
    version integer NOT NULL
);


--
-- Data for Name: tidepool_counters; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_counters VALUES (true, 27, 1, 1798709613311, 0);


--
-- Data for Name: tidepool_events; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_events VALUES (1, 'job.queued', 1798709608155, 'b58dd17d6d0ca42b1c35d014', '{"id":"b58dd17d6d0ca42b1c35d014","state":"queued","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"trim":{"start_seconds":0.5},"allow_truncated":false,"outputs":[{"path":"local.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"team":"néws"},"webhook":{"url":"http://127.0.0.1:40331/up","state":"waiting","attempts":0,"last_error":null,"next_attempt_at":null},"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:28.155Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (2, 'job.running', 1798709608261, 'b58dd17d6d0ca42b1c35d014', '{"id":"b58dd17d6d0ca42b1c35d014","state":"running","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"trim":{"start_seconds":0.5},"allow_truncated":false,"outputs":[{"path":"local.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"team":"néws"},"webhook":{"url":"http://127.0.0.1:40331/up","state":"waiting","attempts":0,"last_error":null,"next_attempt_at":null},"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:28.155Z","started_at":"2026-12-31T09:33:28.261Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (3, 'job.succeeded', 1798709608544, 'b58dd17d6d0ca42b1c35d014', '{"id":"b58dd17d6d0ca42b1c35d014","state":"succeeded","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"trim":{"start_seconds":0.5},"allow_truncated":false,"outputs":[{"path":"local.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"team":"néws"},"webhook":{"url":"http://127.0.0.1:40331/up","state":"pending","attempts":0,"last_error":null,"next_attempt_at":"2026-12-31T09:33:28.543Z"},"progress":{"fraction":1,"percent":100,"frames":88,"frames_per_second":560.51,"position_seconds":3.523,"elapsed_seconds":0.157,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":64421888,"accounted_peak_bytes":113552302,"observed_peak_bytes":64421888},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"local.mp4","size_bytes":338791,"frames":88}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:28.155Z","started_at":"2026-12-31T09:33:28.261Z","finished_at":"2026-12-31T09:33:28.543Z"}');
INSERT INTO public.tidepool_events VALUES (4, 'job.queued', 1798709608702, '9f93fdea3681364686337911', '{"id":"9f93fdea3681364686337911","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"password.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"0":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","1":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","2":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","3":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","4":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:28.701Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (5, 'job.running', 1798709608825, '9f93fdea3681364686337911', '{"id":"9f93fdea3681364686337911","state":"running","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"password.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"0":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","1":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","2":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","3":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","4":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:28.701Z","started_at":"2026-12-31T09:33:28.825Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (6, 'job.succeeded', 1798709609224, '9f93fdea3681364686337911', '{"id":"9f93fdea3681364686337911","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"password.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"0":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","1":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","2":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","3":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","4":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":442.48,"position_seconds":4.023,"elapsed_seconds":0.226,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":68403200,"accounted_peak_bytes":120196676,"observed_peak_bytes":68403200},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"password.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:28.701Z","started_at":"2026-12-31T09:33:28.825Z","finished_at":"2026-12-31T09:33:29.224Z"}');
INSERT INTO public.tidepool_events VALUES (7, 'job.queued', 1798709609397, '491b78648645a83e60e2fda9', '{"id":"491b78648645a83e60e2fda9","state":"queued","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"failed.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:29.397Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (8, 'job.running', 1798709609517, '491b78648645a83e60e2fda9', '{"id":"491b78648645a83e60e2fda9","state":"running","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"failed.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:29.397Z","started_at":"2026-12-31T09:33:29.517Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (9, 'job.failed', 1798709609728, '491b78648645a83e60e2fda9', '{"id":"491b78648645a83e60e2fda9","state":"failed","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"failed.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":{"code":"input_truncated","message":"the input is truncated: it has 44643 of 178574 bytes","retryable":false,"field":"/input"},"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:29.397Z","started_at":"2026-12-31T09:33:29.517Z","finished_at":"2026-12-31T09:33:29.728Z"}');
INSERT INTO public.tidepool_events VALUES (10, 'job.queued', 1798709609833, '9ac34aa954b9932e1759ebd7', '{"id":"9ac34aa954b9932e1759ebd7","state":"queued","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":true,"outputs":[{"path":"truncated.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:29.832Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (11, 'job.running', 1798709609955, '9ac34aa954b9932e1759ebd7', '{"id":"9ac34aa954b9932e1759ebd7","state":"running","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":true,"outputs":[{"path":"truncated.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:29.832Z","started_at":"2026-12-31T09:33:29.955Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (12, 'job.succeeded', 1798709610135, '9ac34aa954b9932e1759ebd7', '{"id":"9ac34aa954b9932e1759ebd7","state":"succeeded","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":true,"outputs":[{"path":"truncated.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":21,"frames_per_second":241.38,"position_seconds":0.863,"elapsed_seconds":0.087,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":64598016,"accounted_peak_bytes":113552302,"observed_peak_bytes":64598016},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"truncated.mp4","size_bytes":82261,"frames":21}],"warnings":[{"code":"input_truncated","message":"the input is truncated: its header promises 4.0 s, and what can be decoded ends at 0.9 s"}],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:29.832Z","started_at":"2026-12-31T09:33:29.955Z","finished_at":"2026-12-31T09:33:30.135Z"}');
INSERT INTO public.tidepool_events VALUES (13, 'job.queued', 1798709610305, 'd0d0c551ae944cc07e345ebe', '{"id":"d0d0c551ae944cc07e345ebe","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"deleted.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:30.305Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (14, 'job.running', 1798709610443, 'd0d0c551ae944cc07e345ebe', '{"id":"d0d0c551ae944cc07e345ebe","state":"running","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"deleted.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:30.305Z","started_at":"2026-12-31T09:33:30.443Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (15, 'job.succeeded', 1798709610718, 'd0d0c551ae944cc07e345ebe', '{"id":"d0d0c551ae944cc07e345ebe","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"deleted.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":584.8,"position_seconds":4.023,"elapsed_seconds":0.171,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":68575232,"accounted_peak_bytes":120196676,"observed_peak_bytes":68575232},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"deleted.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:30.305Z","started_at":"2026-12-31T09:33:30.443Z","finished_at":"2026-12-31T09:33:30.718Z"}');
INSERT INTO public.tidepool_events VALUES (16, 'job.deleted', 1798709610765, 'd0d0c551ae944cc07e345ebe', '{"id":"d0d0c551ae944cc07e345ebe","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"deleted.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":584.8,"position_seconds":4.023,"elapsed_seconds":0.171,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":68575232,"accounted_peak_bytes":120196676,"observed_peak_bytes":68575232},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"deleted.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:30.305Z","started_at":"2026-12-31T09:33:30.443Z","finished_at":"2026-12-31T09:33:30.718Z"}');
INSERT INTO public.tidepool_events VALUES (17, 'job.queued', 1798709610965, 'ff7c5c499529c8b3e8b18a3b', '{"id":"ff7c5c499529c8b3e8b18a3b","state":"queued","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"typed.m3u8","video":{"codec":"h264","speed":"ultrafast"},"audio":{"codec":"aac","channels":2},"subtitles":true,"renditions":[{"height":720,"bitrate_kbps":2800,"speed":"ultrafast"},{"height":480,"bitrate_kbps":1400,"speed":"ultrafast"},{"height":360,"bitrate_kbps":800,"speed":"ultrafast"}],"segment_seconds":6,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"},"renditions":[{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"}],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":119374320,"planned_bytes":119828976,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 480x360, which is made at the source''s 320x240 instead"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 960x720, which is larger than the source"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 640x480, which is larger than the source"}],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:30.965Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (18, 'job.running', 1798709611103, 'ff7c5c499529c8b3e8b18a3b', '{"id":"ff7c5c499529c8b3e8b18a3b","state":"running","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"typed.m3u8","video":{"codec":"h264","speed":"ultrafast"},"audio":{"codec":"aac","channels":2},"subtitles":true,"renditions":[{"height":720,"bitrate_kbps":2800,"speed":"ultrafast"},{"height":480,"bitrate_kbps":1400,"speed":"ultrafast"},{"height":360,"bitrate_kbps":800,"speed":"ultrafast"}],"segment_seconds":6,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"},"renditions":[{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"}],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":119374320,"planned_bytes":119828976,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 480x360, which is made at the source''s 320x240 instead"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 960x720, which is larger than the source"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 640x480, which is larger than the source"}],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:30.965Z","started_at":"2026-12-31T09:33:31.103Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (19, 'job.succeeded', 1798709611377, 'ff7c5c499529c8b3e8b18a3b', '{"id":"ff7c5c499529c8b3e8b18a3b","state":"succeeded","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"typed.m3u8","video":{"codec":"h264","speed":"ultrafast"},"audio":{"codec":"aac","channels":2},"subtitles":true,"renditions":[{"height":720,"bitrate_kbps":2800,"speed":"ultrafast"},{"height":480,"bitrate_kbps":1400,"speed":"ultrafast"},{"height":360,"bitrate_kbps":800,"speed":"ultrafast"}],"segment_seconds":6,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":526.32,"position_seconds":4.023,"elapsed_seconds":0.19,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"},"renditions":[{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"}],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":119374320,"planned_bytes":119828976,"peak_bytes":64634880,"accounted_peak_bytes":119374320,"observed_peak_bytes":64634880},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"typed.m3u8","size_bytes":464955,"frames":100}],"warnings":[{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 480x360, which is made at the source''s 320x240 instead"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 960x720, which is larger than the source"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 640x480, which is larger than the source"}],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:30.965Z","started_at":"2026-12-31T09:33:31.103Z","finished_at":"2026-12-31T09:33:31.377Z"}');
INSERT INTO public.tidepool_events VALUES (20, 'job.queued', 1798709611791, 'c72c271bd7f2b055fb535556', '{"id":"c72c271bd7f2b055fb535556","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"query.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":{"url":"http://127.0.0.1:40331/down","state":"waiting","attempts":0,"last_error":null,"next_attempt_at":null},"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:31.791Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (21, 'job.running', 1798709611945, 'c72c271bd7f2b055fb535556', '{"id":"c72c271bd7f2b055fb535556","state":"running","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"query.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":{"url":"http://127.0.0.1:40331/down","state":"waiting","attempts":0,"last_error":null,"next_attempt_at":null},"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:31.791Z","started_at":"2026-12-31T09:33:31.945Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (22, 'job.succeeded', 1798709612406, 'c72c271bd7f2b055fb535556', '{"id":"c72c271bd7f2b055fb535556","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"query.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":{"url":"http://127.0.0.1:40331/down","state":"pending","attempts":0,"last_error":null,"next_attempt_at":"2026-12-31T09:33:32.406Z"},"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":373.13,"position_seconds":4.023,"elapsed_seconds":0.268,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":68747264,"accounted_peak_bytes":120196676,"observed_peak_bytes":68747264},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"query.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:31.791Z","started_at":"2026-12-31T09:33:31.945Z","finished_at":"2026-12-31T09:33:32.406Z"}');
INSERT INTO public.tidepool_events VALUES (23, 'job.queued', 1798709612563, '7dc1eddcb630c60db8883949', '{"id":"7dc1eddcb630c60db8883949","state":"queued","waiting":null,"request":{"input":"long.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"running.mp4","video":{"height":720,"speed":"slow"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":960,"height":720,"bit_depth":8,"quality":23,"speed":"slow","lookahead":50,"b_frames":3,"ref_frames":5,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":293024668,"planned_bytes":296145820,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:32.563Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (24, 'job.running', 1798709612719, '7dc1eddcb630c60db8883949', '{"id":"7dc1eddcb630c60db8883949","state":"running","waiting":null,"request":{"input":"long.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"running.mp4","video":{"height":720,"speed":"slow"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":960,"height":720,"bit_depth":8,"quality":23,"speed":"slow","lookahead":50,"b_frames":3,"ref_frames":5,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":293024668,"planned_bytes":296145820,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:32.563Z","started_at":"2026-12-31T09:33:32.719Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (25, 'job.queued', 1798709612973, 'b6ca0962bae912f87b84cd78', '{"id":"b6ca0962bae912f87b84cd78","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":3,"fit":false,"allow_truncated":false,"outputs":[{"path":"queued.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:32.973Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (26, 'job.queued', 1798709613311, '05711ac48fca2937bdfbc854', '{"id":"05711ac48fca2937bdfbc854","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"cancelled.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:33.311Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (27, 'job.cancelled', 1798709613322, '05711ac48fca2937bdfbc854', '{"id":"05711ac48fca2937bdfbc854","state":"cancelled","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"cancelled.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":{"code":"cancelled","message":"the job was cancelled","retryable":false},"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:33.311Z","started_at":null,"finished_at":"2026-12-31T09:33:33.322Z"}');


--
-- Data for Name: tidepool_idempotency_keys; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_idempotency_keys VALUES (1, '\x6c6f63616c', '\x7b22696e707574223a22636c69702e6d6b76222c226c6162656c73223a7b227465616d223a226ec3a97773227d2c226f757470757473223a5b7b2270617468223a226c6f63616c2e6d7034222c22766964656f223a7b227370656564223a22756c74726166617374227d7d5d2c227472696d223a7b2273746172745f7365636f6e6473223a302e357d2c22776562686f6f6b223a22687474703a2f2f3132372e302e302e313a34303333312f75703f6b3d76227d');
INSERT INTO public.tidepool_idempotency_keys VALUES (2, '\x70617373776f7264', '\x7b22696e707574223a22687474703a2f2f757365723a7370656e742d70617373776f7264403132372e302e302e313a34303333312f636c69702e6d6b76222c226c6162656c73223a7b2230223a2278787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878222c2231223a2278787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878222c2232223a2278787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878222c2233223a2278787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878222c2234223a2278787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878227d2c226f757470757473223a5b7b2270617468223a2270617373776f72642e6d7034222c22766964656f223a7b227370656564223a22756c74726166617374227d7d5d7d');
INSERT INTO public.tidepool_idempotency_keys VALUES (3, '\x6661696c6564', '\x7b22696e707574223a226375742e6d7034222c226f757470757473223a5b7b2270617468223a226661696c65642e6d7034222c22766964656f223a7b227370656564223a22756c74726166617374227d7d5d7d');
INSERT INTO public.tidepool_idempotency_keys VALUES (4, '\x7472756e6361746564', '\x7b22616c6c6f775f7472756e6361746564223a747275652c22666974223a66616c73652c22696e707574223a226375742e6d7034222c226f757470757473223a5b7b2270617468223a227472756e63617465642e6d7034222c22766964656f223a7b227370656564223a22756c74726166617374227d7d5d7d');
INSERT INTO public.tidepool_idempotency_keys VALUES (6, '\x7479706564', '\x7b22616c6c6f775f7472756e6361746564223a66616c73652c22656e67696e65223a226175746f222c22666974223a66616c73652c22696e707574223a22636c69702e6d6b76222c226c6162656c73223a7b7d2c226f757470757473223a5b7b22617564696f223a7b226368616e6e656c73223a322c22636f646563223a22616163227d2c226f7665727772697465223a66616c73652c2270617468223a2274797065642e6d337538222c2272656e646974696f6e73223a5b7b22626974726174655f6b627073223a323830302c22686569676874223a3732302c227370656564223a22756c74726166617374227d2c7b22626974726174655f6b627073223a313430302c22686569676874223a3438302c227370656564223a22756c74726166617374227d2c7b22626974726174655f6b627073223a3830302c22686569676874223a3336302c227370656564223a22756c74726166617374227d5d2c227365676d656e745f7365636f6e6473223a362c227375627469746c6573223a747275652c22766964656f223a7b22636f646563223a2268323634222c227370656564223a22756c74726166617374227d7d5d2c227072696f72697479223a307d');
INSERT INTO public.tidepool_idempotency_keys VALUES (7, '\x7175657279', '\x7b22696e707574223a22687474703a2f2f3132372e302e302e313a34303333312f636c69702e6d6b763f7369676e61747572653d7370656e742d7175657279222c226f757470757473223a5b7b2270617468223a2271756572792e6d7034222c22766964656f223a7b227370656564223a22756c74726166617374227d7d5d2c22776562686f6f6b223a22687474703a2f2f3132372e302e302e313a34303333312f646f776e227d');
INSERT INTO public.tidepool_idempotency_keys VALUES (8, '\x72756e6e696e67', '\x7b22696e707574223a226c6f6e672e6d6b76222c226f757470757473223a5b7b2270617468223a2272756e6e696e672e6d7034222c22766964656f223a7b22686569676874223a3732302c227370656564223a22736c6f77227d7d5d7d');
INSERT INTO public.tidepool_idempotency_keys VALUES (9, '\x717565756564', '\x7b22696e707574223a22687474703a2f2f757365723a6e6565646564403132372e302e302e313a34303333312f636c69702e6d6b76222c226f757470757473223a5b7b2270617468223a227175657565642e6d7034222c22766964656f223a7b227370656564223a22756c74726166617374227d7d5d2c227072696f72697479223a337d');
INSERT INTO public.tidepool_idempotency_keys VALUES (10, '\x63616e63656c6c6564', '\x7b22696e707574223a22687474703a2f2f757365723a7370656e742d63616e63656c6c6564403132372e302e302e313a34303333312f636c69702e6d6b76222c226f757470757473223a5b7b2270617468223a2263616e63656c6c65642e6d7034222c22766964656f223a7b227370656564223a22756c74726166617374227d7d5d7d');


--
-- Data for Name: tidepool_jobs; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (1, 'b58dd17d6d0ca42b1c35d014', 'succeeded', 3, 1798709608155, 1798709608543, '{"id":"b58dd17d6d0ca42b1c35d014","state":"succeeded","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"trim":{"start_seconds":0.5},"allow_truncated":false,"outputs":[{"path":"local.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"team":"néws"},"webhook":{"url":"http://127.0.0.1:40331/up","state":"delivered","attempts":1,"last_error":null,"next_attempt_at":null},"progress":{"fraction":1,"percent":100,"frames":88,"frames_per_second":560.51,"position_seconds":3.523,"elapsed_seconds":0.157,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":64421888,"accounted_peak_bytes":113552302,"observed_peak_bytes":64421888},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"local.mp4","size_bytes":338791,"frames":88}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:28.155Z","started_at":"2026-12-31T09:33:28.261Z","finished_at":"2026-12-31T09:33:28.543Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (2, '9f93fdea3681364686337911', 'succeeded', 3, 1798709608701, 1798709609224, '{"id":"9f93fdea3681364686337911","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"password.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"0":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","1":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","2":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","3":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","4":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":442.48,"position_seconds":4.023,"elapsed_seconds":0.226,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":68403200,"accounted_peak_bytes":120196676,"observed_peak_bytes":68403200},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"password.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:28.701Z","started_at":"2026-12-31T09:33:28.825Z","finished_at":"2026-12-31T09:33:29.224Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (3, '491b78648645a83e60e2fda9', 'failed', 3, 1798709609397, 1798709609728, '{"id":"491b78648645a83e60e2fda9","state":"failed","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"failed.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":{"code":"input_truncated","message":"the input is truncated: it has 44643 of 178574 bytes","retryable":false,"field":"/input"},"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:29.397Z","started_at":"2026-12-31T09:33:29.517Z","finished_at":"2026-12-31T09:33:29.728Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (4, '9ac34aa954b9932e1759ebd7', 'succeeded', 3, 1798709609832, 1798709610135, '{"id":"9ac34aa954b9932e1759ebd7","state":"succeeded","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":true,"outputs":[{"path":"truncated.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":21,"frames_per_second":241.38,"position_seconds":0.863,"elapsed_seconds":0.087,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":113552302,"planned_bytes":114006958,"peak_bytes":64598016,"accounted_peak_bytes":113552302,"observed_peak_bytes":64598016},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"truncated.mp4","size_bytes":82261,"frames":21}],"warnings":[{"code":"input_truncated","message":"the input is truncated: its header promises 4.0 s, and what can be decoded ends at 0.9 s"}],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:29.832Z","started_at":"2026-12-31T09:33:29.955Z","finished_at":"2026-12-31T09:33:30.135Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (6, 'ff7c5c499529c8b3e8b18a3b', 'succeeded', 3, 1798709610965, 1798709611377, '{"id":"ff7c5c499529c8b3e8b18a3b","state":"succeeded","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"typed.m3u8","video":{"codec":"h264","speed":"ultrafast"},"audio":{"codec":"aac","channels":2},"subtitles":true,"renditions":[{"height":720,"bitrate_kbps":2800,"speed":"ultrafast"},{"height":480,"bitrate_kbps":1400,"speed":"ultrafast"},{"height":360,"bitrate_kbps":800,"speed":"ultrafast"}],"segment_seconds":6,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":526.32,"position_seconds":4.023,"elapsed_seconds":0.19,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"},"renditions":[{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"}],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":119374320,"planned_bytes":119828976,"peak_bytes":64634880,"accounted_peak_bytes":119374320,"observed_peak_bytes":64634880},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"typed.m3u8","size_bytes":464955,"frames":100}],"warnings":[{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 480x360, which is made at the source''s 320x240 instead"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 960x720, which is larger than the source"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 640x480, which is larger than the source"}],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:30.965Z","started_at":"2026-12-31T09:33:31.103Z","finished_at":"2026-12-31T09:33:31.377Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (8, '7dc1eddcb630c60db8883949', 'running', 3, 1798709612563, NULL, '{"id":"7dc1eddcb630c60db8883949","state":"running","waiting":null,"request":{"input":"long.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"running.mp4","video":{"height":720,"speed":"slow"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":960,"height":720,"bit_depth":8,"quality":23,"speed":"slow","lookahead":50,"b_frames":3,"ref_frames":5,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":293024668,"planned_bytes":296145820,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:32.563Z","started_at":"2026-12-31T09:33:32.719Z","finished_at":null}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (7, 'c72c271bd7f2b055fb535556', 'succeeded', 3, 1798709611791, 1798709612406, '{"id":"c72c271bd7f2b055fb535556","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"query.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":{"url":"http://127.0.0.1:40331/down","state":"pending","attempts":1,"last_error":"the receiver answered 500","next_attempt_at":"2026-12-31T09:33:34.084Z"},"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":373.13,"position_seconds":4.023,"elapsed_seconds":0.268,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":68747264,"accounted_peak_bytes":120196676,"observed_peak_bytes":68747264},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"query.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:31.791Z","started_at":"2026-12-31T09:33:31.945Z","finished_at":"2026-12-31T09:33:32.406Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (9, 'b6ca0962bae912f87b84cd78', 'queued', 3, 1798709612973, NULL, '{"id":"b6ca0962bae912f87b84cd78","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":3,"fit":false,"allow_truncated":false,"outputs":[{"path":"queued.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:32.973Z","started_at":null,"finished_at":null,"whole_input":"http://user:needed@127.0.0.1:40331/clip.mkv"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (10, '05711ac48fca2937bdfbc854', 'cancelled', 3, 1798709613311, 1798709613322, '{"id":"05711ac48fca2937bdfbc854","state":"cancelled","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"cancelled.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":{"code":"cancelled","message":"the job was cancelled","retryable":false},"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:33.311Z","started_at":null,"finished_at":"2026-12-31T09:33:33.322Z"}');


--
-- Data for Name: tidepool_labels; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_labels VALUES ('\xc256a181c93c3df426bf99598bda79526c591447db689b698197f383a37ecbf0', 1);
INSERT INTO public.tidepool_labels VALUES ('\x0fd3c8bb803f9de74bb9615a1bf661dfc6acb389967828b9fb14133074b56419', 2);
INSERT INTO public.tidepool_labels VALUES ('\x572f5ccaee5afd7a1de1a496c4513de85f80d21dc59464c95578417747bd69a6', 2);
INSERT INTO public.tidepool_labels VALUES ('\xaa2eae528ff9c505848899f8e6306aaf7687120b419d7e2717c4cc5cef6451d9', 2);
INSERT INTO public.tidepool_labels VALUES ('\x6c9a8d1a4f3d9302c4a85a0a87dadb189b1d9d9ba415ec7d43f4851fe2a43837', 2);
INSERT INTO public.tidepool_labels VALUES ('\xcb205d5975570bfdd0e6770ba252eec4702e3286a60cbd412182de4ea6a9e919', 2);


--
-- Data for Name: tidepool_nodes; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_nodes VALUES ('one', '\x35623333383936363938303033323864', '\x7b22726f6c65223a22616c6c222c2276657273696f6e223a22302e312e30222c22656e67696e6573223a5b22736f667477617265225d2c22686f7374223a7b226c696d69745f6279746573223a313037333734313832342c22617661696c61626c655f6279746573223a313030363633323936307d2c22646576696365223a7b226c696d69745f6279746573223a302c22617661696c61626c655f6279746573223a307d2c226d61785f6a6f6273223a312c226a6f6273223a5b5d2c2270726f626c656d223a6e756c6c2c226173736573736f72223a226f6e65203137393837303936313136363120313037333734313832342030222c226861735f647261696e6564223a66616c73657d', false, '2026-12-31 09:33:32.691859+00', '2026-12-31 09:33:47.691859+00', '-infinity');


--
-- Data for Name: tidepool_paths; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_paths VALUES ('\x742f8bde66da9d1df89d083e3927660eb737b3f2b955194c83567dc4750447cc', true, 8);
INSERT INTO public.tidepool_paths VALUES ('\x02814a885cccb0eec45e945f9d660ea30a03c5bdac6d990cd9c7a468208de1ac', true, 9);


--
-- Data for Name: tidepool_queue; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_queue VALUES (8, '7dc1eddcb630c60db8883949', 'running', 0, 1798709612563, 'auto', 293024668, 0, '{}', DEFAULT, 1, false, 'one', 1, '2026-12-31 09:33:47.691859+00', 1448738926185, NULL);
INSERT INTO public.tidepool_queue VALUES (9, 'b6ca0962bae912f87b84cd78', 'queued', -3, 1798709612973, 'auto', 120196676, 0, '{}', DEFAULT, 0, false, NULL, 0, NULL, NULL, NULL);


--
-- Data for Name: tidepool_schema; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_schema VALUES (1);


--
-- Data for Name: tidepool_webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_webhooks VALUES ('c72c271bd7f2b055fb535556', '\x687474703a2f2f3132372e302e302e313a34303333312f646f776e', 'pending', 1, '\x74686520726563656976657220616e73776572656420353030', 1798709614084, '-infinity', 22, 'job.succeeded', 1798709612406, '{"id":"c72c271bd7f2b055fb535556","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:40331/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"outputs":[{"path":"query.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":{"url":"http://127.0.0.1:40331/down","state":"pending","attempts":0,"last_error":null,"next_attempt_at":"2026-12-31T09:33:32.406Z"},"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":373.13,"position_seconds":4.023,"elapsed_seconds":0.268,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":120196676,"planned_bytes":120651332,"peak_bytes":68747264,"accounted_peak_bytes":120196676,"observed_peak_bytes":68747264},"device":{"floor_bytes":0,"planned_bytes":0,"peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"query.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T09:33:31.791Z","started_at":"2026-12-31T09:33:31.945Z","finished_at":"2026-12-31T09:33:32.406Z"}');
INSERT INTO public.tidepool_webhooks VALUES ('b58dd17d6d0ca42b1c35d014', '\x687474703a2f2f3132372e302e302e313a34303333312f75703f6b3d76', 'delivered', 1, '\x', NULL, '-infinity', 3, 'job.succeeded', 1798709608544, NULL);


--
-- Name: tidepool_jobs_sequence_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.tidepool_jobs_sequence_seq', 10, true);


--
-- Name: tidepool_counters tidepool_counters_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_counters
    ADD CONSTRAINT tidepool_counters_pkey PRIMARY KEY (single);


--
-- Name: tidepool_events tidepool_events_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_events
    ADD CONSTRAINT tidepool_events_pkey PRIMARY KEY (id);


--
-- Name: tidepool_idempotency_keys tidepool_idempotency_keys_key_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_idempotency_keys
    ADD CONSTRAINT tidepool_idempotency_keys_key_key UNIQUE (key);


--
-- Name: tidepool_idempotency_keys tidepool_idempotency_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_idempotency_keys
    ADD CONSTRAINT tidepool_idempotency_keys_pkey PRIMARY KEY (sequence);


--
-- Name: tidepool_jobs tidepool_jobs_id_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_jobs
    ADD CONSTRAINT tidepool_jobs_id_key UNIQUE (id);


--
-- Name: tidepool_jobs tidepool_jobs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_jobs
    ADD CONSTRAINT tidepool_jobs_pkey PRIMARY KEY (sequence);


--
-- Name: tidepool_labels tidepool_labels_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_labels
    ADD CONSTRAINT tidepool_labels_pkey PRIMARY KEY (label, sequence);


--
-- Name: tidepool_nodes tidepool_nodes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_nodes
    ADD CONSTRAINT tidepool_nodes_pkey PRIMARY KEY (name);


--
-- Name: tidepool_paths tidepool_paths_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_paths
    ADD CONSTRAINT tidepool_paths_pkey PRIMARY KEY (hash, whole, sequence);


--
-- Name: tidepool_queue tidepool_queue_id_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_queue
    ADD CONSTRAINT tidepool_queue_id_key UNIQUE (id);


--
-- Name: tidepool_queue tidepool_queue_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_queue
    ADD CONSTRAINT tidepool_queue_pkey PRIMARY KEY (sequence);


--
-- Name: tidepool_schema tidepool_schema_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_schema
    ADD CONSTRAINT tidepool_schema_pkey PRIMARY KEY (version);


--
-- Name: tidepool_webhooks tidepool_webhooks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_webhooks
    ADD CONSTRAINT tidepool_webhooks_pkey PRIMARY KEY (job_id);


--
-- Name: tidepool_jobs_by_creation; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tidepool_jobs_by_creation ON public.tidepool_jobs USING btree (created_at);


--
-- Name: tidepool_jobs_by_end; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tidepool_jobs_by_end ON public.tidepool_jobs USING btree (finished_at) WHERE (finished_at IS NOT NULL);


--
-- Name: tidepool_jobs_by_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tidepool_jobs_by_state ON public.tidepool_jobs USING btree (state, sequence);


--
-- Name: tidepool_labels_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tidepool_labels_by_job ON public.tidepool_labels USING btree (sequence);


--
-- Name: tidepool_paths_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tidepool_paths_by_job ON public.tidepool_paths USING btree (sequence);


--
-- Name: tidepool_queue_by_node; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tidepool_queue_by_node ON public.tidepool_queue USING btree (node) WHERE (node IS NOT NULL);


--
-- Name: tidepool_queue_by_shape; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tidepool_queue_by_shape ON public.tidepool_queue USING btree (shape, rank, sequence) WHERE ((node IS NULL) AND (state = 'queued'::text));


--
-- Name: tidepool_queue_in_line; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tidepool_queue_in_line ON public.tidepool_queue USING btree (rank, sequence) WHERE ((node IS NULL) AND (state = 'queued'::text));


--
-- Name: tidepool_webhooks_by_next_attempt; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tidepool_webhooks_by_next_attempt ON public.tidepool_webhooks USING btree (next_attempt_at) WHERE (next_attempt_at IS NOT NULL);


--
-- Name: tidepool_jobs tidepool_webhooks_go_with_their_jobs; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER tidepool_webhooks_go_with_their_jobs AFTER DELETE ON public.tidepool_jobs FOR EACH ROW EXECUTE FUNCTION public.tidepool_drop_webhook();


--
-- Name: tidepool_idempotency_keys tidepool_idempotency_keys_sequence_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_idempotency_keys
    ADD CONSTRAINT tidepool_idempotency_keys_sequence_fkey FOREIGN KEY (sequence) REFERENCES public.tidepool_jobs(sequence) ON DELETE CASCADE;


--
-- Name: tidepool_labels tidepool_labels_sequence_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_labels
    ADD CONSTRAINT tidepool_labels_sequence_fkey FOREIGN KEY (sequence) REFERENCES public.tidepool_jobs(sequence) ON DELETE CASCADE;


--
-- Name: tidepool_paths tidepool_paths_sequence_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tidepool_paths
    ADD CONSTRAINT tidepool_paths_sequence_fkey FOREIGN KEY (sequence) REFERENCES public.tidepool_queue(sequence) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--


