-- Claims, takeovers and heartbeats. They keep to the rules at the head of jobs.sql.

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
