-- All JSON is stored by field name from this format on. `request` has the name of its type.
ALTER TABLE runs ADD COLUMN flags TEXT;  -- JSON
ALTER TABLE runs ADD COLUMN typed_secrets TEXT;  -- JSON; NULL for a run of 0.1.0

-- A prompt loop of the earlier version may still have the store open.
CREATE TRIGGER runs_have_flags BEFORE INSERT ON runs WHEN new.flags IS NULL
BEGIN
    SELECT RAISE(ABORT, 'ro was upgraded meanwhile. Start it again.');
END;
