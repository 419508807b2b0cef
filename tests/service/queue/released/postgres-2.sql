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


--
-- Name: tidepool_check_node(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_check_node() RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  needed integer := (SELECT max(version) FROM tidepool_schema);
BEGIN
  IF coalesce(nullif(current_setting('tidepool.schema_version', true), '')::integer, 1) < needed THEN
    RAISE 'a newer Tidepool has migrated the database to version %; upgrade this node', needed;
  END IF;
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
  PERFORM tidepool_check_node();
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
-- Name: tidepool_refuse_older_node(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.tidepool_refuse_older_node() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
  PERFORM tidepool_check_node();
  RETURN NULL;
END $$;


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
    request_hash bytea NOT NULL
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

INSERT INTO public.tidepool_counters VALUES (true, 27, 1, 1798754857946, 0);


--
-- Data for Name: tidepool_events; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_events VALUES (1, 'job.queued', 1798754847984, '455ca652ae24e7553b0cd126', '{"id":"455ca652ae24e7553b0cd126","state":"queued","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"trim":{"start_seconds":0.5},"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"local.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"team":"néws"},"webhook":{"url":"http://127.0.0.1:43603/up","state":"waiting","attempts":0,"last_error":null,"next_attempt_at":null},"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71595194,"planned_bytes":72049850,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:27.983Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (2, 'job.running', 1798754848203, '455ca652ae24e7553b0cd126', '{"id":"455ca652ae24e7553b0cd126","state":"running","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"trim":{"start_seconds":0.5},"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"local.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"team":"néws"},"webhook":{"url":"http://127.0.0.1:43603/up","state":"waiting","attempts":0,"last_error":null,"next_attempt_at":null},"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71595194,"planned_bytes":72049850,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:27.983Z","started_at":"2026-12-31T22:07:28.202Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (3, 'job.succeeded', 1798754848941, '455ca652ae24e7553b0cd126', '{"id":"455ca652ae24e7553b0cd126","state":"succeeded","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"trim":{"start_seconds":0.5},"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"local.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"team":"néws"},"webhook":{"url":"http://127.0.0.1:43603/up","state":"pending","attempts":0,"last_error":null,"next_attempt_at":"2026-12-31T22:07:28.940Z"},"progress":{"fraction":1,"percent":100,"frames":88,"frames_per_second":159.13,"position_seconds":3.523,"elapsed_seconds":0.553,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71595194,"planned_bytes":72049850,"basis":"measured","peak_bytes":63119360,"accounted_peak_bytes":71595194,"observed_peak_bytes":63119360},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"local.mp4","size_bytes":338791,"frames":88}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:27.983Z","started_at":"2026-12-31T22:07:28.202Z","finished_at":"2026-12-31T22:07:28.940Z"}');
INSERT INTO public.tidepool_events VALUES (4, 'job.queued', 1798754849224, '02c53ac6edd8cab4e2e86421', '{"id":"02c53ac6edd8cab4e2e86421","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"password.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"0":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","1":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","2":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","3":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","4":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:29.223Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (5, 'job.running', 1798754849548, '02c53ac6edd8cab4e2e86421', '{"id":"02c53ac6edd8cab4e2e86421","state":"running","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"password.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"0":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","1":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","2":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","3":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","4":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:29.223Z","started_at":"2026-12-31T22:07:29.548Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (6, 'job.succeeded', 1798754850420, '02c53ac6edd8cab4e2e86421', '{"id":"02c53ac6edd8cab4e2e86421","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"password.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"0":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","1":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","2":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","3":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","4":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":173.01,"position_seconds":4.023,"elapsed_seconds":0.578,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":67276800,"accounted_peak_bytes":76732157,"observed_peak_bytes":67276800},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"password.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:29.223Z","started_at":"2026-12-31T22:07:29.548Z","finished_at":"2026-12-31T22:07:30.419Z"}');
INSERT INTO public.tidepool_events VALUES (7, 'job.queued', 1798754850658, 'b6b700b6321982ce78ac28dc', '{"id":"b6b700b6321982ce78ac28dc","state":"queued","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"failed.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71450493,"planned_bytes":71905149,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:30.657Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (8, 'job.running', 1798754850866, 'b6b700b6321982ce78ac28dc', '{"id":"b6b700b6321982ce78ac28dc","state":"running","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"failed.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71450493,"planned_bytes":71905149,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:30.657Z","started_at":"2026-12-31T22:07:30.865Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (9, 'job.failed', 1798754851279, 'b6b700b6321982ce78ac28dc', '{"id":"b6b700b6321982ce78ac28dc","state":"failed","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"failed.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71450493,"planned_bytes":71905149,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":{"code":"input_truncated","message":"the input is truncated: it has 44643 of 178574 bytes. Set allow_truncated to transcode what there is","retryable":false,"field":"/input"},"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:30.657Z","started_at":"2026-12-31T22:07:30.865Z","finished_at":"2026-12-31T22:07:31.279Z"}');
INSERT INTO public.tidepool_events VALUES (10, 'job.queued', 1798754851484, '3d01daf808b86d35d49dcb02', '{"id":"3d01daf808b86d35d49dcb02","state":"queued","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":true,"allow_damaged":false,"outputs":[{"path":"truncated.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71450493,"planned_bytes":71905149,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:31.483Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (11, 'job.running', 1798754851658, '3d01daf808b86d35d49dcb02', '{"id":"3d01daf808b86d35d49dcb02","state":"running","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":true,"allow_damaged":false,"outputs":[{"path":"truncated.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71450493,"planned_bytes":71905149,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:31.483Z","started_at":"2026-12-31T22:07:31.658Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (12, 'job.succeeded', 1798754852129, '3d01daf808b86d35d49dcb02', '{"id":"3d01daf808b86d35d49dcb02","state":"succeeded","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":true,"allow_damaged":false,"outputs":[{"path":"truncated.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":21,"frames_per_second":100,"position_seconds":0.863,"elapsed_seconds":0.21,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71450493,"planned_bytes":71905149,"basis":"measured","peak_bytes":63049728,"accounted_peak_bytes":71450493,"observed_peak_bytes":63049728},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"truncated.mp4","size_bytes":82261,"frames":21}],"warnings":[{"code":"input_truncated","message":"the input is truncated, and 3.26 s are lost: the video has its end missing from 0.78 s to 3.94 s; audio track 0 has its end missing from 0.79 s to 4.04 s; the video has 1 frame that cannot be decoded from 0.98 s to 1.02 s; the file has 133931 bytes missing at 1.02 s"}],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:31.483Z","started_at":"2026-12-31T22:07:31.658Z","finished_at":"2026-12-31T22:07:32.129Z"}');
INSERT INTO public.tidepool_events VALUES (13, 'job.queued', 1798754852388, 'f62a41f6254b1b7be176b982', '{"id":"f62a41f6254b1b7be176b982","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"deleted.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:32.387Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (14, 'job.running', 1798754852606, 'f62a41f6254b1b7be176b982', '{"id":"f62a41f6254b1b7be176b982","state":"running","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"deleted.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:32.387Z","started_at":"2026-12-31T22:07:32.606Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (15, 'job.succeeded', 1798754853388, 'f62a41f6254b1b7be176b982', '{"id":"f62a41f6254b1b7be176b982","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"deleted.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":184.84,"position_seconds":4.023,"elapsed_seconds":0.541,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":67518464,"accounted_peak_bytes":76732157,"observed_peak_bytes":67518464},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"deleted.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:32.387Z","started_at":"2026-12-31T22:07:32.606Z","finished_at":"2026-12-31T22:07:33.388Z"}');
INSERT INTO public.tidepool_events VALUES (16, 'job.deleted', 1798754853466, 'f62a41f6254b1b7be176b982', '{"id":"f62a41f6254b1b7be176b982","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"deleted.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":184.84,"position_seconds":4.023,"elapsed_seconds":0.541,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":67518464,"accounted_peak_bytes":76732157,"observed_peak_bytes":67518464},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"deleted.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:32.387Z","started_at":"2026-12-31T22:07:32.606Z","finished_at":"2026-12-31T22:07:33.388Z"}');
INSERT INTO public.tidepool_events VALUES (17, 'job.queued', 1798754853873, 'df6c316dd435e8e2c3fad575', '{"id":"df6c316dd435e8e2c3fad575","state":"queued","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"typed.m3u8","video":{"codec":"h264","speed":"ultrafast"},"audio":{"codec":"aac","channels":2},"subtitles":true,"renditions":[{"height":720,"bitrate_kbps":2800,"speed":"ultrafast"},{"height":480,"bitrate_kbps":1400,"speed":"ultrafast"},{"height":360,"bitrate_kbps":800,"speed":"ultrafast"}],"segment_seconds":6,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"},"renditions":[{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"}],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":73844362,"planned_bytes":74299018,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 480x360, which is made at the source''s 320x240 instead"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 960x720, which is larger than the source"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 640x480, which is larger than the source"}],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:33.873Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (18, 'job.running', 1798754854065, 'df6c316dd435e8e2c3fad575', '{"id":"df6c316dd435e8e2c3fad575","state":"running","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"typed.m3u8","video":{"codec":"h264","speed":"ultrafast"},"audio":{"codec":"aac","channels":2},"subtitles":true,"renditions":[{"height":720,"bitrate_kbps":2800,"speed":"ultrafast"},{"height":480,"bitrate_kbps":1400,"speed":"ultrafast"},{"height":360,"bitrate_kbps":800,"speed":"ultrafast"}],"segment_seconds":6,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"},"renditions":[{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"}],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":73844362,"planned_bytes":74299018,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 480x360, which is made at the source''s 320x240 instead"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 960x720, which is larger than the source"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 640x480, which is larger than the source"}],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:33.873Z","started_at":"2026-12-31T22:07:34.065Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (19, 'job.succeeded', 1798754854921, 'df6c316dd435e8e2c3fad575', '{"id":"df6c316dd435e8e2c3fad575","state":"succeeded","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"typed.m3u8","video":{"codec":"h264","speed":"ultrafast"},"audio":{"codec":"aac","channels":2},"subtitles":true,"renditions":[{"height":720,"bitrate_kbps":2800,"speed":"ultrafast"},{"height":480,"bitrate_kbps":1400,"speed":"ultrafast"},{"height":360,"bitrate_kbps":800,"speed":"ultrafast"}],"segment_seconds":6,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":170.94,"position_seconds":4.023,"elapsed_seconds":0.585,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"},"renditions":[{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"}],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":73844362,"planned_bytes":74299018,"basis":"measured","peak_bytes":63873024,"accounted_peak_bytes":73844362,"observed_peak_bytes":63873024},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"typed.m3u8","size_bytes":464976,"frames":100}],"warnings":[{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 480x360, which is made at the source''s 320x240 instead"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 960x720, which is larger than the source"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 640x480, which is larger than the source"}],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:33.873Z","started_at":"2026-12-31T22:07:34.065Z","finished_at":"2026-12-31T22:07:34.921Z"}');
INSERT INTO public.tidepool_events VALUES (20, 'job.queued', 1798754855445, '25db1a64ed11230dc78fd70e', '{"id":"25db1a64ed11230dc78fd70e","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"query.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":{"url":"http://127.0.0.1:43603/down","state":"waiting","attempts":0,"last_error":null,"next_attempt_at":null},"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:35.444Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (21, 'job.running', 1798754855732, '25db1a64ed11230dc78fd70e', '{"id":"25db1a64ed11230dc78fd70e","state":"running","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"query.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":{"url":"http://127.0.0.1:43603/down","state":"waiting","attempts":0,"last_error":null,"next_attempt_at":null},"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:35.444Z","started_at":"2026-12-31T22:07:35.732Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (22, 'job.succeeded', 1798754856645, '25db1a64ed11230dc78fd70e', '{"id":"25db1a64ed11230dc78fd70e","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"query.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":{"url":"http://127.0.0.1:43603/down","state":"pending","attempts":0,"last_error":null,"next_attempt_at":"2026-12-31T22:07:36.645Z"},"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":156.49,"position_seconds":4.023,"elapsed_seconds":0.639,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":67284992,"accounted_peak_bytes":76732157,"observed_peak_bytes":67284992},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"query.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:35.444Z","started_at":"2026-12-31T22:07:35.732Z","finished_at":"2026-12-31T22:07:36.645Z"}');
INSERT INTO public.tidepool_events VALUES (23, 'job.queued', 1798754856864, '209e6bd097e0b99c4c31981f', '{"id":"209e6bd097e0b99c4c31981f","state":"queued","waiting":null,"request":{"input":"long.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"running.mp4","video":{"height":720,"speed":"slow"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":960,"height":720,"bit_depth":8,"quality":23,"speed":"slow","lookahead":50,"b_frames":3,"ref_frames":5,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":267949579,"planned_bytes":271070731,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:36.863Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (24, 'job.running', 1798754857083, '209e6bd097e0b99c4c31981f', '{"id":"209e6bd097e0b99c4c31981f","state":"running","waiting":null,"request":{"input":"long.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"running.mp4","video":{"height":720,"speed":"slow"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":960,"height":720,"bit_depth":8,"quality":23,"speed":"slow","lookahead":50,"b_frames":3,"ref_frames":5,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":267949579,"planned_bytes":271070731,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:36.863Z","started_at":"2026-12-31T22:07:37.083Z","finished_at":null}');
INSERT INTO public.tidepool_events VALUES (25, 'job.queued', 1798754857612, 'be8ec41a42603c1619869e56', '{"id":"be8ec41a42603c1619869e56","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":3,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"queued.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:37.612Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (26, 'job.queued', 1798754857947, '439f4b4a5d930012b0713e5e', '{"id":"439f4b4a5d930012b0713e5e","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"cancelled.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:37.946Z","started_at":null,"finished_at":null}');
INSERT INTO public.tidepool_events VALUES (27, 'job.cancelled', 1798754857969, '439f4b4a5d930012b0713e5e', '{"id":"439f4b4a5d930012b0713e5e","state":"cancelled","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"cancelled.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":{"code":"cancelled","message":"the job was cancelled","retryable":false},"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:37.946Z","started_at":null,"finished_at":"2026-12-31T22:07:37.969Z"}');


--
-- Data for Name: tidepool_idempotency_keys; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_idempotency_keys VALUES (1, '\x6c6f63616c', '\x7368613235363a39616664396263333032393562303334613161633963323731303432343439323133316337656331323631616636656531346663393261333738373862623661');
INSERT INTO public.tidepool_idempotency_keys VALUES (2, '\x70617373776f7264', '\x7368613235363a35323961306166343432376237376664623663616530336430306135326362333333616236383963643566373565316566636131323031346435373138316364');
INSERT INTO public.tidepool_idempotency_keys VALUES (3, '\x6661696c6564', '\x7368613235363a30643266376335356465353965313335643863666363306138326361633061303235653664383863303162313061313064373364316636623234326336326539');
INSERT INTO public.tidepool_idempotency_keys VALUES (4, '\x7472756e6361746564', '\x7368613235363a31633335373338356561646332663037306264353736343133336233316365663130323938623937376234636431383366346563663764353434343633623132');
INSERT INTO public.tidepool_idempotency_keys VALUES (6, '\x7479706564', '\x7368613235363a33383665636662343466653062663731653733653961643932353766373538653434346239323638366664376534626436333230636237663235633737326662');
INSERT INTO public.tidepool_idempotency_keys VALUES (7, '\x7175657279', '\x7368613235363a33353832366538626132353737613066313735386139323664376665363432643730663438663164333839636239373739343439313163306333333936623730');
INSERT INTO public.tidepool_idempotency_keys VALUES (8, '\x72756e6e696e67', '\x7368613235363a38633735306561373734373333646135613039333436666662613231333565336364386262303535626566393932663235613732636138396264653235613533');
INSERT INTO public.tidepool_idempotency_keys VALUES (9, '\x717565756564', '\x7368613235363a61356338396161303835373361626561393366643331303864353333383066373938636139333131306139663363343039623336623437336531346261386337');
INSERT INTO public.tidepool_idempotency_keys VALUES (10, '\x63616e63656c6c6564', '\x7368613235363a39373866393166303031356633356532353361313166656161303661613532376138613339303836323836336132353363616565343466316334646631353666');


--
-- Data for Name: tidepool_jobs; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (1, '455ca652ae24e7553b0cd126', 'succeeded', 5, 1798754847983, 1798754848940, '{"id":"455ca652ae24e7553b0cd126","state":"succeeded","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"trim":{"start_seconds":0.5},"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"local.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"team":"néws"},"webhook":{"url":"http://127.0.0.1:43603/up","state":"delivered","attempts":1,"last_error":null,"next_attempt_at":null},"progress":{"fraction":1,"percent":100,"frames":88,"frames_per_second":159.13,"position_seconds":3.523,"elapsed_seconds":0.553,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71595194,"planned_bytes":72049850,"basis":"measured","peak_bytes":63119360,"accounted_peak_bytes":71595194,"observed_peak_bytes":63119360},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"local.mp4","size_bytes":338791,"frames":88}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:27.983Z","started_at":"2026-12-31T22:07:28.202Z","finished_at":"2026-12-31T22:07:28.940Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (2, '02c53ac6edd8cab4e2e86421', 'succeeded', 5, 1798754849223, 1798754850419, '{"id":"02c53ac6edd8cab4e2e86421","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"password.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{"0":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","1":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","2":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","3":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx","4":"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":173.01,"position_seconds":4.023,"elapsed_seconds":0.578,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":67276800,"accounted_peak_bytes":76732157,"observed_peak_bytes":67276800},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"password.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:29.223Z","started_at":"2026-12-31T22:07:29.548Z","finished_at":"2026-12-31T22:07:30.419Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (3, 'b6b700b6321982ce78ac28dc', 'failed', 5, 1798754850657, 1798754851279, '{"id":"b6b700b6321982ce78ac28dc","state":"failed","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"failed.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71450493,"planned_bytes":71905149,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":{"code":"input_truncated","message":"the input is truncated: it has 44643 of 178574 bytes. Set allow_truncated to transcode what there is","retryable":false,"field":"/input"},"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:30.657Z","started_at":"2026-12-31T22:07:30.865Z","finished_at":"2026-12-31T22:07:31.279Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (4, '3d01daf808b86d35d49dcb02', 'succeeded', 5, 1798754851483, 1798754852129, '{"id":"3d01daf808b86d35d49dcb02","state":"succeeded","waiting":null,"request":{"input":"cut.mp4","engine":"auto","priority":0,"fit":false,"allow_truncated":true,"allow_damaged":false,"outputs":[{"path":"truncated.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":21,"frames_per_second":100,"position_seconds":0.863,"elapsed_seconds":0.21,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":71450493,"planned_bytes":71905149,"basis":"measured","peak_bytes":63049728,"accounted_peak_bytes":71450493,"observed_peak_bytes":63049728},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"truncated.mp4","size_bytes":82261,"frames":21}],"warnings":[{"code":"input_truncated","message":"the input is truncated, and 3.26 s are lost: the video has its end missing from 0.78 s to 3.94 s; audio track 0 has its end missing from 0.79 s to 4.04 s; the video has 1 frame that cannot be decoded from 0.98 s to 1.02 s; the file has 133931 bytes missing at 1.02 s"}],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:31.483Z","started_at":"2026-12-31T22:07:31.658Z","finished_at":"2026-12-31T22:07:32.129Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (6, 'df6c316dd435e8e2c3fad575', 'succeeded', 5, 1798754853873, 1798754854921, '{"id":"df6c316dd435e8e2c3fad575","state":"succeeded","waiting":null,"request":{"input":"clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"typed.m3u8","video":{"codec":"h264","speed":"ultrafast"},"audio":{"codec":"aac","channels":2},"subtitles":true,"renditions":[{"height":720,"bitrate_kbps":2800,"speed":"ultrafast"},{"height":480,"bitrate_kbps":1400,"speed":"ultrafast"},{"height":360,"bitrate_kbps":800,"speed":"ultrafast"}],"segment_seconds":6,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":170.94,"position_seconds":4.023,"elapsed_seconds":0.585,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"},"renditions":[{"codec":"h264","width":320,"height":240,"bit_depth":8,"bitrate_kbps":800,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":150,"threads":3,"rate_control":"vbr"}],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":73844362,"planned_bytes":74299018,"basis":"measured","peak_bytes":63873024,"accounted_peak_bytes":73844362,"observed_peak_bytes":63873024},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"typed.m3u8","size_bytes":464976,"frames":100}],"warnings":[{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 480x360, which is made at the source''s 320x240 instead"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 960x720, which is larger than the source"},{"code":"rendition_dropped","message":"left out of ''typed.m3u8'': 640x480, which is larger than the source"}],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:33.873Z","started_at":"2026-12-31T22:07:34.065Z","finished_at":"2026-12-31T22:07:34.921Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (9, 'be8ec41a42603c1619869e56', 'queued', 5, 1798754857612, NULL, '{"id":"be8ec41a42603c1619869e56","state":"queued","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":3,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"queued.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:37.612Z","started_at":null,"finished_at":null,"whole_input":"http://user:needed@127.0.0.1:43603/clip.mkv"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (10, '439f4b4a5d930012b0713e5e', 'cancelled', 5, 1798754857946, 1798754857969, '{"id":"439f4b4a5d930012b0713e5e","state":"cancelled","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"cancelled.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":{"code":"cancelled","message":"the job was cancelled","retryable":false},"previous_error":null,"node":null,"attempts":0,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:37.946Z","started_at":null,"finished_at":"2026-12-31T22:07:37.969Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (7, '25db1a64ed11230dc78fd70e', 'succeeded', 5, 1798754855444, 1798754856645, '{"id":"25db1a64ed11230dc78fd70e","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"query.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":{"url":"http://127.0.0.1:43603/down","state":"pending","attempts":1,"last_error":"the receiver answered 500","next_attempt_at":"2026-12-31T22:07:38.289Z"},"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":156.49,"position_seconds":4.023,"elapsed_seconds":0.639,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":67284992,"accounted_peak_bytes":76732157,"observed_peak_bytes":67284992},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"query.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:35.444Z","started_at":"2026-12-31T22:07:35.732Z","finished_at":"2026-12-31T22:07:36.645Z"}');
INSERT INTO public.tidepool_jobs OVERRIDING SYSTEM VALUE VALUES (8, '209e6bd097e0b99c4c31981f', 'running', 5, 1798754856863, NULL, '{"id":"209e6bd097e0b99c4c31981f","state":"running","waiting":null,"request":{"input":"long.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"running.mp4","video":{"height":720,"speed":"slow"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":null,"progress":{"fraction":0,"percent":0,"frames":0,"frames_per_second":0,"position_seconds":0,"elapsed_seconds":0,"remaining_seconds":null},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":960,"height":720,"bit_depth":8,"quality":23,"speed":"slow","lookahead":50,"b_frames":3,"ref_frames":5,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":267949579,"planned_bytes":271070731,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:36.863Z","started_at":"2026-12-31T22:07:37.083Z","finished_at":null}');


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

INSERT INTO public.tidepool_nodes VALUES ('one', '\x66613865633633336363313034633265', '\x7b22726f6c65223a22616c6c222c2276657273696f6e223a22302e312e30222c22656e67696e6573223a5b22736f667477617265225d2c22686f7374223a7b226c696d69745f6279746573223a313037333734313832342c22617661696c61626c655f6279746573223a3730373232363130317d2c22646576696365223a7b226c696d69745f6279746573223a302c22617661696c61626c655f6279746573223a307d2c226d61785f6a6f6273223a312c226a6f6273223a5b22323039653662643039376530623939633463333139383166225d2c2270726f626c656d223a6e756c6c2c226173736573736f72223a226f6e65203137393837353438353532303520313037333734313832342030222c226861735f647261696e6564223a66616c73657d', false, '2026-12-31 22:07:37.281796+00', '2026-12-31 22:07:52.281796+00', '-infinity');


--
-- Data for Name: tidepool_paths; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_paths VALUES ('\x742f8bde66da9d1df89d083e3927660eb737b3f2b955194c83567dc4750447cc', true, 8);
INSERT INTO public.tidepool_paths VALUES ('\x02814a885cccb0eec45e945f9d660ea30a03c5bdac6d990cd9c7a468208de1ac', true, 9);


--
-- Data for Name: tidepool_queue; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_queue VALUES (8, '209e6bd097e0b99c4c31981f', 'running', 0, 1798754856863, 'auto', 267949579, 0, '{}', DEFAULT, 1, false, 'one', 1, '2026-12-31 22:07:52.281796+00', 14949226469465, '\x7b2270726f6772657373223a7b226672616374696f6e223a302c2270657263656e74223a302c226672616d6573223a302c226672616d65735f7065725f7365636f6e64223a302c22706f736974696f6e5f7365636f6e6473223a302c22656c61707365645f7365636f6e6473223a302c2272656d61696e696e675f7365636f6e6473223a6e756c6c7d2c22656666656374697665223a7b22656e67696e65223a22736f667477617265222c22726561736f6e223a226e6f2047505520686f6e6f75727320746865206a6f623b206e6f74206f6e2061204750552c2073696e6365206e6f2047505520776974682061205641206472697665722077617320666f756e64222c22646576696365223a6e756c6c2c226465636f646572223a226c65616e646563222c22656e636f646572223a226c65616e78323634656e63222c226f757470757473223a5b7b22766964656f223a7b22636f646563223a2268323634222c227769647468223a3936302c22686569676874223a3732302c226269745f6465707468223a382c227175616c697479223a32332c227370656564223a22736c6f77222c226c6f6f6b6168656164223a35302c22625f6672616d6573223a332c227265665f6672616d6573223a352c226b65796672616d655f696e74657276616c223a3235302c2274687265616473223a337d2c2272656e646974696f6e73223a5b5d2c22617564696f223a5b5d2c227375627469746c6573223a5b5d7d5d2c2261646a7573746d656e7473223a5b5d7d2c226d656d6f7279223a7b22686f7374223a7b22666c6f6f725f6279746573223a3236373934393537392c22706c616e6e65645f6279746573223a3237313037303733312c226261736973223a22657374696d61746564222c227065616b5f6279746573223a302c226163636f756e7465645f7065616b5f6279746573223a302c226f627365727665645f7065616b5f6279746573223a6e756c6c7d2c22646576696365223a7b22666c6f6f725f6279746573223a302c22706c616e6e65645f6279746573223a302c226261736973223a22657374696d61746564222c227065616b5f6279746573223a302c226163636f756e7465645f7065616b5f6279746573223a302c226f627365727665645f7065616b5f6279746573223a6e756c6c7d7d2c226f757470757473223a5b5d2c227761726e696e6773223a5b5d2c2277616974735f666f72223a6e756c6c7d');
INSERT INTO public.tidepool_queue VALUES (9, 'be8ec41a42603c1619869e56', 'queued', -3, 1798754857612, 'auto', 76732157, 0, '{}', DEFAULT, 0, false, NULL, 0, NULL, NULL, NULL);


--
-- Data for Name: tidepool_schema; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_schema VALUES (1);
INSERT INTO public.tidepool_schema VALUES (2);


--
-- Data for Name: tidepool_webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

INSERT INTO public.tidepool_webhooks VALUES ('25db1a64ed11230dc78fd70e', '\x687474703a2f2f3132372e302e302e313a34333630332f646f776e', 'pending', 1, '\x74686520726563656976657220616e73776572656420353030', 1798754858289, '-infinity', 22, 'job.succeeded', 1798754856645, '{"id":"25db1a64ed11230dc78fd70e","state":"succeeded","waiting":null,"request":{"input":"http://127.0.0.1:43603/clip.mkv","engine":"auto","priority":0,"fit":false,"allow_truncated":false,"allow_damaged":false,"outputs":[{"path":"query.mp4","video":{"speed":"ultrafast"},"audio":{},"subtitles":true,"overwrite":false}]},"labels":{},"webhook":{"url":"http://127.0.0.1:43603/down","state":"pending","attempts":0,"last_error":null,"next_attempt_at":"2026-12-31T22:07:36.645Z"},"progress":{"fraction":1,"percent":100,"frames":100,"frames_per_second":156.49,"position_seconds":4.023,"elapsed_seconds":0.639,"remaining_seconds":0},"effective":{"engine":"software","reason":"no GPU honours the job; not on a GPU, since no GPU with a VA driver was found","device":null,"decoder":"leandec","encoder":"leanx264enc","outputs":[{"video":{"codec":"h264","width":320,"height":240,"bit_depth":8,"quality":23,"speed":"ultrafast","lookahead":0,"b_frames":0,"ref_frames":1,"keyframe_interval":250,"threads":3},"renditions":[],"audio":[{"track":0,"codec":"aac","channels":1,"sample_rate":44100,"bitrate_kbps":64}],"subtitles":[]}],"adjustments":[]},"memory":{"host":{"floor_bytes":76732157,"planned_bytes":77186813,"basis":"measured","peak_bytes":67284992,"accounted_peak_bytes":76732157,"observed_peak_bytes":67284992},"device":{"floor_bytes":0,"planned_bytes":0,"basis":"estimated","peak_bytes":0,"accounted_peak_bytes":0,"observed_peak_bytes":null}},"outputs":[{"path":"query.mp4","size_bytes":382426,"frames":100}],"warnings":[],"error":null,"previous_error":null,"node":"one","attempts":1,"crashes":0,"interruptions":0,"created_at":"2026-12-31T22:07:35.444Z","started_at":"2026-12-31T22:07:35.732Z","finished_at":"2026-12-31T22:07:36.645Z"}');
INSERT INTO public.tidepool_webhooks VALUES ('455ca652ae24e7553b0cd126', '\x687474703a2f2f3132372e302e302e313a34333630332f75703f6b3d76', 'delivered', 1, '\x', NULL, '-infinity', 3, 'job.succeeded', 1798754848941, NULL);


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
-- Name: tidepool_nodes tidepool_older_nodes_have_no_heartbeat; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER tidepool_older_nodes_have_no_heartbeat BEFORE INSERT ON public.tidepool_nodes FOR EACH STATEMENT EXECUTE FUNCTION public.tidepool_refuse_older_node();


--
-- Name: tidepool_idempotency_keys tidepool_older_nodes_store_no_request; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER tidepool_older_nodes_store_no_request BEFORE INSERT ON public.tidepool_idempotency_keys FOR EACH STATEMENT EXECUTE FUNCTION public.tidepool_refuse_older_node();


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


