-- All JSON is stored by field name from this format on. `request` has the name of its type.
ALTER TABLE runs ADD COLUMN flags TEXT;  -- JSON
ALTER TABLE runs ADD COLUMN typed_secrets TEXT;  -- JSON; NULL for a run of 0.1.0
ALTER TABLE runs ADD COLUMN max_cost REAL;  -- US dollars; NULL without a limit
