-- A prompt loop or a hook of 0.1.0 may still have the store open. It must not write format 1.

CREATE TRIGGER runs_in_format_2 BEFORE INSERT ON runs WHEN new.flags IS NULL
BEGIN
    SELECT RAISE(ABORT, 'ro was upgraded meanwhile. Start it again.');
END;

CREATE TRIGGER plans_in_format_2 BEFORE UPDATE OF approval ON plans WHEN json_type(new.approval) = 'array'
BEGIN
    SELECT RAISE(ABORT, 'ro was upgraded meanwhile. Start it again.');
END;

CREATE TRIGGER turns_in_format_2 BEFORE INSERT ON turns WHEN json_type(new.turn) = 'array'
BEGIN
    SELECT RAISE(ABORT, 'ro was upgraded meanwhile. Start it again.');
END;

CREATE TRIGGER findings_in_format_2 BEFORE INSERT ON findings WHEN json_type(new.finding) = 'array'
BEGIN
    SELECT RAISE(ABORT, 'ro was upgraded meanwhile. Start it again.');
END;
