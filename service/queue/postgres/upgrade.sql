-- Takes the tables from version 1 or 2 to version 3. It runs after tasks.sql and before procedures.sql.
DO $$
BEGIN
  DROP VIEW tidepool_records, tidepool_members CASCADE;
  EXECUTE (SELECT 'DROP FUNCTION ' || string_agg(p.oid::regprocedure::text, ', ') || ' CASCADE'
           FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
           WHERE proname LIKE 'tidepool\_%' AND nspname = current_schema());
  DROP TYPE tidepool_record, tidepool_offer;

  -- Version 1 kept each key's whole request, which may hold a password. Unlike an UPDATE, this writes the table to a
  -- new file, so no dead row keeps a request.
  IF (SELECT max(version) FROM tidepool_schema) = 1 THEN
    ALTER TABLE tidepool_idempotency_keys
      ALTER request TYPE bytea USING convert_to('sha256:' || encode(sha256(request), 'hex'), 'UTF8');
    ALTER TABLE tidepool_idempotency_keys RENAME request TO request_hash;
  END IF;
END $$;

-- The lock keeps an older node from changing a row after it is copied.
LOCK TABLE tidepool_queue;
INSERT INTO tidepool_tasks (id, state, sequence, rank, created_at, engine, host_floor, device_floor, cancelling, node,
                            claim, lease_until)
  SELECT id, state, sequence, rank, created_at, engine, host_floor, device_floor, cancelling::integer, node, claim,
         lease_until
  FROM tidepool_queue;
DROP TABLE tidepool_queue CASCADE;

ALTER TABLE tidepool_jobs RENAME form TO reply_version;
ALTER TABLE tidepool_jobs ADD reply text;
-- The new name also stops older nodes from calling webhooks whose outcome they could not store.
ALTER TABLE tidepool_webhooks RENAME reserved_until TO lease_until;
