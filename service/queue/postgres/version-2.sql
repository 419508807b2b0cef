-- Keeps a hash of each idempotency key's request, which may hold a password, and shuts older nodes out. Those would
-- store requests whole again, and would claim jobs with fields that they cannot read.

-- Each connection says which version its node knows. Nodes that know version 1 say nothing.
CREATE FUNCTION tidepool_check_node() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  needed integer := (SELECT max(version) FROM tidepool_schema);
BEGIN
  IF coalesce(nullif(current_setting('tidepool.schema_version', true), '')::integer, 1) < needed THEN
    RAISE 'a newer Tidepool has migrated the database to version %; upgrade this node', needed;
  END IF;
END $$;

CREATE FUNCTION tidepool_refuse_older_node() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM tidepool_check_node();
  RETURN NULL;
END $$;

-- Every heartbeat is an INSERT. Without heartbeats an older node is not ready, and its leases run out.
CREATE TRIGGER tidepool_older_nodes_have_no_heartbeat BEFORE INSERT ON tidepool_nodes
  EXECUTE FUNCTION tidepool_refuse_older_node();

-- Claims and takeovers both end here. A trigger would have to lock the queue, which could deadlock with running nodes.
CREATE OR REPLACE FUNCTION tidepool_lease(job bigint, holder text, lease interval) RETURNS SETOF tidepool_records
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM tidepool_check_node();
  UPDATE tidepool_queue SET node = holder, claim = claim + 1, lease_until = clock_timestamp() + lease,
      turn = NULL, news = NULL
    WHERE sequence = job;
  RETURN QUERY SELECT * FROM tidepool_records WHERE sequence = job;
END $$;

-- Unlike an UPDATE, this writes the table to a new file, so no dead row keeps a request.
ALTER TABLE tidepool_idempotency_keys
  ALTER request TYPE bytea USING convert_to('sha256:' || encode(sha256(request), 'hex'), 'UTF8');
-- Under the old name, an older node would compare a request with its hash and report a conflict.
ALTER TABLE tidepool_idempotency_keys RENAME request TO request_hash;
CREATE TRIGGER tidepool_older_nodes_store_no_request BEFORE INSERT ON tidepool_idempotency_keys
  EXECUTE FUNCTION tidepool_refuse_older_node();
